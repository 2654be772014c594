//! The plan as a Graphviz picture.

mod cards;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use self::cards::{Arrow, Cards, Node};
use super::index::Index;
use super::words::{self, shortened, shown};
use super::{Barrier, Origin, PassTime, Plan, Use};
use crate::model::{Queue, Range};

// What one box lists before it says "and more".
const MOST_NAMES: usize = 8;
const MOST_RESOURCES: usize = 24;
const MOST_RANGES: usize = 12;

const RESOURCE_COLORS: [&str; 8] =
    ["#1f6fb2", "#2e7d32", "#8e44ad", "#00838f", "#a0522d", "#c2185b", "#5c6bc0", "#827717"];
const KIND_COLORS: [&str; 3] = ["#cfe3f7", "#d5efd0", "#f7e6c4"];
const BARRIER: &str = "#c62828";
const QUIET: &str = "#666666";
const CULLED: &str = "gray60";

impl Plan {
    /// The plan in Graphviz's language; `dot -Tsvg` draws it.
    ///
    /// A box is a pass, with the ranges that it reads and writes and the barriers that it needs. Passes of one
    /// level that use the same resources share a box, as do transfers of one name. Culled passes are grey and scopes
    /// are clusters. An arrow that others imply is left out.
    pub fn to_dot(&self) -> String {
        self.to_timed_dot(&[])
    }

    /// Like [`to_dot`](Self::to_dot), with the GPU time of each pass. `times` are of a frame that ran this plan.
    pub fn to_timed_dot(&self, times: &[PassTime]) -> String {
        let index = Index::new(self);
        let Cards { cards, ends, arrows } = Cards::new(&index);
        let dump = Dump { times: times.iter().map(|time| (time.pass, time)).collect(), index };

        let frame_time = span(times.iter()).map(|time| format!(", {time} on the GPU")).unwrap_or_default();
        let key = font(BARRIER, 10, "■ barrier") + &font(QUIET, 10, "    dashed: order only    grey: culled");
        let mut lines = vec![
            "digraph frame {".to_owned(),
            format!(
                "graph [fontname=Helvetica fontsize=12 labelloc=t label=<{}{frame_time}<br/>{key}>]",
                self.summary()
            ),
            "graph [nodesep=0.2 ranksep=0.3 newrank=true]".to_owned(),
            "node [fontname=Helvetica fontsize=10 shape=plain]".to_owned(),
            "edge [arrowsize=0.7 penwidth=1.3]".to_owned(),
        ];
        dump.clusters(&cards, &mut lines);
        lines.extend(ends.iter().map(|(&node, resources)| dump.end(node, resources)));
        for (&head, tails) in &arrows {
            lines.extend(tails.iter().map(|(&tail, arrow)| {
                let (color, style) = match *arrow {
                    Arrow::Data(resource) => (color(resource), "solid"),
                    Arrow::Order => (QUIET, "dashed"),
                    Arrow::Culled => (CULLED, "dotted"),
                };
                format!("{} -> {} [color=\"{color}\" style={style}]", id(tail), id(head))
            }));
        }
        lines.join("\n") + "\n}\n"
    }
}

struct Dump<'a> {
    index: Index<'a>,
    times: FxHashMap<usize, &'a PassTime>,
}

impl Dump<'_> {
    /// Adds the cards, each inside the clusters of its scopes.
    fn clusters(&self, cards: &[Vec<usize>], lines: &mut Vec<String>) {
        let plan = self.index.plan;
        let mut members = BTreeMap::<Option<usize>, Vec<String>>::new();
        for (card, passes) in cards.iter().enumerate() {
            let line = format!("{} [label=<{}>]", id(Node::Card(card)), self.card(passes));
            members.entry(plan.passes[passes[0]].scope).or_default().push(line);
        }
        let mut children = BTreeMap::<Option<usize>, Vec<usize>>::new();
        plan.scopes
            .iter()
            .enumerate()
            .for_each(|(number, scope)| children.entry(scope.parent).or_default().push(number));

        lines.extend(members.remove(&None).unwrap_or_default());
        let mut open = vec![children.remove(&None).unwrap_or_default().into_iter()];
        while let Some(siblings) = open.last_mut() {
            let Some(scope) = siblings.next() else {
                open.pop();
                lines.extend(open.last().map(|_| "}".into()));
                continue;
            };
            let label = text(&plan.scopes[scope].name);
            let style = "labeljust=l style=\"rounded,filled\" color=\"#b8bcc4\" fillcolor=\"#5060800c\"";
            lines.push(format!("subgraph cluster_{scope} {{ graph [label=<<b>{label}</b>> {style}]"));
            lines.extend(members.remove(&Some(scope)).unwrap_or_default());
            open.push(children.remove(&Some(scope)).unwrap_or_default().into_iter());
        }
    }

    fn card(&self, passes: &[usize]) -> String {
        let Index { plan, slots, pass_barriers, .. } = &self.index;
        let (first, slot) = (&plan.passes[passes[0]], slots[passes[0]]);
        let ink = |color| if slot.is_some() { color } else { CULLED };

        let names = grouped(passes.iter().map(|&pass| (&plan.passes[pass].name, ())));
        let names = names.into_iter().map(|(name, all)| repeated(name, all.len()));
        let mut facts = vec![slot.map_or("culled".into(), |slot| format!("level {}", slot.level))];
        let asynchronous = slot.filter(|slot| slot.queue != Queue::Graphics);
        facts.push(
            asynchronous.map_or(words::kind(first.kind).into(), |it| format!("{} queue", words::queue(it.queue))),
        );
        let merged = |&pass: &usize| plan.passes[pass].merge.is_some_and(|merge| merge.obstacle.is_none());
        facts.extend(passes.iter().any(merged).then(|| "merged".into()));
        facts.extend(span(passes.iter().filter_map(|pass| self.times.get(pass).copied())));
        let title = font(ink("black"), 12, &capped(names, MOST_NAMES).join("<br/>"));
        let fill = if slot.is_some() { KIND_COLORS[first.kind as usize] } else { "gray95" };
        let facts = font(ink("#444444"), 9, &facts.join(" · "));
        let header = format!("<tr><td colspan=\"2\" bgcolor=\"{fill}\">{title}<br/>{facts}</td></tr>");

        let barriers = passes.iter().flat_map(|&pass| &pass_barriers[pass]);
        let barriers = barriers.map(|&(_, barrier)| (barrier.target.map(|(resource, _)| resource), barrier));
        let mut barriers: BTreeMap<_, _> = grouped(barriers).into_iter().collect();
        let uses = passes.iter().flat_map(|&pass| &plan.passes[pass].uses);
        let mut uses = grouped(uses.map(|used| ((used.effect.writes(), used.resource), used)));
        uses.sort_by_key(|&((writes, _), _)| writes);

        let mut rows = Vec::new();
        for ((writes, resource), uses) in uses {
            let own = |barrier: &mut &Barrier| {
                let overlaps = |range: Range| uses.iter().any(|used| used.range.intersection(&range).is_some());
                barrier.target.is_some_and(|(_, range)| overlaps(range))
            };
            let own: Vec<_> = barriers.entry(Some(resource)).or_default().extract_if(.., own).collect();
            let verb =
                if writes && uses[0].effect.reads() { "updates" } else { ["reads", "writes"][usize::from(writes)] };
            let lines = [vec![self.ranges(&uses, passes, &ink)], marks(&own)].concat();
            rows.push(row(&font(ink(QUIET), 9, verb), &lines));
        }
        for (target, barriers) in barriers.into_iter().filter(|(_, barriers)| !barriers.is_empty()) {
            let name = target.map_or("all memory".into(), |resource| text(&plan.resources[resource].name));
            rows.push(row("", &[vec![font(QUIET, 9, &name)], marks(&barriers)].concat()));
        }
        if rows.len() > MOST_RESOURCES {
            let more = format!("and {} more", rows.len() - MOST_RESOURCES);
            rows.splice(MOST_RESOURCES.., [row("", &[more])]);
        }
        let (border, color) = if asynchronous.is_some() { (3, "#e08a00") } else { (1, ink("#555555")) };
        let frame =
            format!("border=\"{border}\" color=\"{color}\" bgcolor=\"white\" cellborder=\"0\" cellspacing=\"0\"");
        format!("<table {frame} cellpadding=\"2\">{header}{}</table>", rows.concat())
    }

    /// The name of a resource and the parts that `uses` cover; where it first appears, its description too.
    fn ranges(&self, uses: &[&Use], passes: &[usize], ink: &impl Fn(&'static str) -> &'static str) -> String {
        let number = uses[0].resource;
        let resource = &self.index.plan.resources[number];
        let mut ranges: Vec<Range> = uses.iter().map(|used| used.range).collect();
        ranges.sort_by_key(|range| (range.aspects.bits(), range.mip, range.start));
        ranges.dedup_by(|next, joined| joined.contains(next) || (joined.mip == next.mip && joined.join(next)));
        ranges.dedup_by(|next, joined| {
            let same_texels = Range { aspects: next.aspects, ..*joined } == *next;
            if same_texels {
                joined.aspects |= next.aspects;
            }
            same_texels
        });

        let parts = ranges.iter().map(|range| words::part(&resource.desc, range)).filter(|part| !part.is_empty());
        let mut lines: Vec<String> =
            capped(parts, MOST_RANGES).iter().map(|part| font(ink("black"), 9, part)).collect();
        if passes.binary_search(&self.index.uses[number][0].0).is_ok() {
            let lasts = if resource.origin == Origin::Persistent { ", persistent" } else { "" };
            lines.insert(0, font(ink(QUIET), 9, &format!("{}{lasts}", resource.desc)));
        }
        let name = font(ink(color(number)), 10, &format!("<b>{}</b>", text(&resource.name)));
        format!("{name}  {}", lines.join("<br/>"))
    }

    /// The box of resources that enter or leave the frame.
    fn end(&self, node: Node, resources: &[usize]) -> String {
        let leave = matches!(node, Node::Output(_));
        let names = grouped(resources.iter().map(|&number| (&self.index.plan.resources[number].name, number)));
        let entries = names.into_iter().map(|(name, numbers)| {
            let barriers = numbers.iter().flat_map(|&number| &self.index.resource_barriers[number]);
            let closing: Vec<_> = barriers.map(|&(_, it)| it).filter(|it| leave && it.later.is_none()).collect();
            [vec![font(color(numbers[0]), 11, &repeated(name, numbers.len()))], marks(&closing)].concat().join("<br/>")
        });
        let heading = font(QUIET, 9, if leave { "leaves the frame" } else { "from earlier frames" });
        let label = [vec![heading], capped(entries, MOST_RESOURCES)].concat().join("<br/>");
        format!("{} [shape=box style=rounded color=\"{QUIET}\" label=<{label}>]", id(node))
    }
}

fn id(node: Node) -> String {
    match node {
        Node::Input(card) => format!("in{card}"),
        Node::Card(card) => format!("pass{card}"),
        Node::Output(card) => format!("out{card}"),
    }
}

fn color(resource: usize) -> &'static str {
    RESOURCE_COLORS[resource % RESOURCE_COLORS.len()]
}

/// A user's text inside an HTML-like label. Graphviz expands `\N` and its kin there too.
fn text(name: &str) -> String {
    let name = shortened(&shown(name), 64);
    name.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\\', "\\\\")
}

fn repeated(name: &str, count: usize) -> String {
    if count == 1 { format!("<b>{}</b>", text(name)) } else { format!("<b>{} ×{count}</b>", text(name)) }
}

fn font(color: &str, points: u32, markup: &str) -> String {
    format!("<font color=\"{color}\" point-size=\"{points}\">{markup}</font>")
}

fn row(verb: &str, lines: &[String]) -> String {
    let lines = lines.join("<br/>");
    format!("<tr><td align=\"right\" valign=\"top\">{verb}</td><td align=\"left\" balign=\"left\">{lines}</td></tr>")
}

/// A line for each sort of barrier.
fn marks(barriers: &[&Barrier]) -> Vec<String> {
    let describe = |barrier: &Barrier| match (barrier.transfer, words::transition(barrier)) {
        (Some((from, to)), _) => format!("queue family {from} → {to}"),
        (None, Some(transition)) => transition,
        (None, None) => words::hazard(barrier.hazard).into(),
    };
    let sorts = grouped(barriers.iter().map(|barrier| (describe(barrier), ())));
    sorts.into_iter().map(|(sort, _)| font(BARRIER, 9, &format!("■ {sort}"))).collect()
}

/// From the first start to the last end; a sum would count overlapping passes twice.
fn span<'a>(times: impl Iterator<Item = &'a PassTime>) -> Option<String> {
    let (start, end) = times.map(|time| (time.start_ns, time.end_ns)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let micros = (end - start) / 1e3;
    Some(if micros < 1e3 { format!("{micros:.1} µs") } else { format!("{:.2} ms", micros / 1e3) })
}

fn capped(mut lines: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut first: Vec<String> = lines.by_ref().take(most).collect();
    first.extend(Some(lines.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
    first
}

/// The values of each key, with the keys in the order in which they first come.
fn grouped<K: Clone + Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut positions, mut groups) = (BTreeMap::new(), Vec::new());
    for (key, value) in pairs {
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push(value);
    }
    groups
}
