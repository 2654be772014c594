//! The plan as one page that needs no network. The script only lays out and links; every reason comes from Rust.

use serde::Serialize;

use super::index::Index;
use super::reasons::{Reasons, Section, Subject};
use super::words::{self, shown};
use super::{Placement, Plan};
use crate::model::{Desc, Layout, Queue, Range};

/// The most lines under one heading, which keeps the page linear in the plan.
const LINES: usize = 24;

#[derive(Serialize)]
struct Page<'a> {
    summary: String,
    heaps: &'a [u64],
    batches: Vec<Batch<'a>>,
    passes: Vec<Entry<Option<u32>>>,
    resources: Vec<Entry<Resource<'a>>>,
}

#[derive(Serialize)]
struct Batch<'a> {
    queue: Queue,
    level: u32,
    groups: &'a [Vec<usize>],
    barriers: usize,
}

/// What can be selected.
#[derive(Serialize)]
struct Entry<T> {
    name: String,
    source: String,
    kind: &'static str,
    reasons: Vec<Section>,
    /// The level of a pass, or the rest of a resource.
    more: T,
}

#[derive(Serialize)]
struct Resource<'a> {
    title: String,
    desc: &'a Desc,
    whole: Range,
    memory: Option<Placement>,
    /// By level; at one level, barriers precede uses.
    changes: Vec<Change>,
}

/// From this level on, the range is in this layout. If a pass uses it: the pass, and what it does.
#[derive(Serialize)]
struct Change(u32, Range, Layout, Option<(usize, &'static str)>);

impl Plan {
    /// One self-contained page: passes by queue and level, the lifetimes of resources, the memory map, the state of
    /// each mip and face at each level, and all that [`why`](Self::why) knows, on click.
    pub fn to_html(&self) -> String {
        let reasons = Reasons::new(self, LINES);
        let index = &reasons.index;
        let passes = self.passes.iter().enumerate().map(|(number, pass)| Entry {
            name: index.pass_names[number].to_string(),
            source: shown(&pass.source.to_string()),
            kind: words::kind(pass.kind),
            reasons: reasons.of(Subject::Pass(number)),
            more: index.slots[number].map(|slot| slot.level),
        });
        let resources = self.resources.iter().enumerate().map(|(number, resource)| Entry {
            name: index.resource_names[number].to_string(),
            source: shown(&resource.source.to_string()),
            kind: words::origin(resource.origin),
            reasons: reasons.of(Subject::Resource(number)),
            more: Resource {
                title: resource.desc.to_string(),
                desc: &resource.desc,
                whole: resource.desc.range(),
                memory: resource.memory,
                changes: changes(index, number),
            },
        });
        let batches = self.batches().map(|(queue, batch)| Batch {
            queue,
            level: batch.level,
            groups: &batch.groups,
            barriers: batch.before.len() + batch.after.len(),
        });
        let page = Page {
            summary: self.summary(),
            heaps: &self.heaps,
            batches: batches.collect(),
            passes: passes.collect(),
            resources: resources.collect(),
        };
        // Without `<`, no name can end the script element or open a comment in it.
        let data = serde_json::to_string(&page).expect("a page is plain data").replace('<', "\\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            data = data,
            script = include_str!("page.js")
        )
    }
}

fn changes(index: &Index, resource: usize) -> Vec<Change> {
    let entry = index.plan.resources[resource].entry.iter().map(|rest| Change(0, rest.range, rest.layout, None));
    let barriers = index.resource_barriers[resource].iter().filter_map(|&(slot, barrier)| {
        // A release names the new layout too, but the range is in use in the old one until the level ends.
        let level = barrier.later.and_then(|later| index.slots[later]).filter(|_| barrier.transfer.is_some());
        let transition = barrier.src.layout != barrier.dst.layout;
        transition.then_some(Change(level.unwrap_or(slot).level, barrier.target?.1, barrier.dst.layout, None))
    });
    let uses = index.uses[resource].iter().filter_map(|&(pass, used)| {
        Some(Change(index.slots[pass]?.level, used.range, used.state.layout, Some((pass, words::effect(used.effect)))))
    });
    let mut changes: Vec<Change> = entry.chain(barriers).chain(uses).collect();
    changes.sort_by_key(|change| change.0);
    changes
}
