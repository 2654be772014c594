//! Writes a compiled frame out as a [`Plan`].

use super::dependencies::Edge;
use super::{Barrier, Compiled, KEPT, Lowered, OUTPUT, Part, Role, Step};
use crate::graph::{NONE, Span, Structure};
use crate::model::{Layout, Profile, State};
use crate::plan::{self, Fate, Plan};

fn index(index: u32) -> Option<usize> {
    (index != NONE).then_some(index as usize)
}

pub(crate) fn explain(structure: &Structure, compiled: &Compiled, profile: &Profile) -> Plan {
    let scopes = structure
        .scopes
        .iter()
        .map(|scope| plan::Scope { name: structure.name(scope.name).into(), parent: index(scope.parent) });
    let mut resources: Vec<_> =
        (0..structure.resources.len()).map(|index| resource(structure, compiled, index)).collect();
    let persistent = resources.iter_mut().filter(|resource| resource.origin == plan::Origin::Persistent);
    persistent.zip(compiled.exits()).for_each(|(resource, (rests, _))| resource.exit = rests.to_vec());
    for handover in &structure.handovers {
        let binding = &structure.bindings[handover.binding as usize];
        let layout = if binding.range.aspects.is_empty() { Layout::Undefined } else { handover.state.layout };
        let handover =
            plan::Handover { range: binding.range, state: State { layout, ..handover.state }, family: handover.family };
        resources[binding.resource as usize].handovers.push(handover);
    }
    let mut passes: Vec<_> =
        compiled.edges(structure).enumerate().map(|(index, edges)| pass(structure, compiled, index, edges)).collect();
    compiled.merges.iter().for_each(|&(pass, merge)| passes[pass as usize].merge = Some(merge));
    let submissions = compiled.submissions.iter().enumerate().map(|(place, submission)| plan::Submission {
        queue: submission.queue,
        waits: submission.waits.into_iter().filter_map(index).collect(),
        after_earlier_frames: place == 0,
        after_host: submission.after_host,
        batches: batches(compiled, submission.steps),
    });
    Plan {
        version: Plan::VERSION,
        families: profile.families,
        scopes: scopes.collect(),
        passes,
        resources,
        heaps: compiled.heaps.iter().map(|heap| heap.size).collect(),
        submissions: submissions.collect(),
    }
}

fn pass(structure: &Structure, compiled: &Compiled, place: usize, mut edges: Vec<Edge>) -> plan::Pass {
    let (declared, pass) = (&structure.passes[place], &compiled.passes[place]);
    let first_command = declared.first_command as usize;
    let uses = compiled.views_of(place).map(|(each, Part { resource, range })| plan::Use {
        resource: resource as usize,
        range,
        role: compiled.role_name(first_command, each).replace('`', ""),
        state: each.state.state(),
        effect: each.traits.effect(),
        ops: match (each.role, compiled.lowered[first_command + each.command as usize]) {
            (Role::Attachment { .. }, Lowered::Attach(load, store)) => Some((load, store)),
            _ => None,
        },
    });
    // One edge stands for all from a pass: an order-only one if there is one, else one that needs a barrier.
    edges.sort_by_key(|edge| (edge.from, edge.hazard != plan::Hazard::Order, edge.attachment));
    edges.dedup_by_key(|edge| edge.from);
    let edges = edges.iter().map(|edge| plan::Dependency {
        pass: edge.from as usize,
        hazard: edge.hazard,
        resource: index(edge.resource),
    });
    let resource = compiled.cells.get(pass.needed_for as usize).map_or(0, |cell| cell.resource as usize);
    let fate = match pass.needed_by {
        NONE => Fate::Culled,
        KEPT if declared.never_cull => Fate::NeverCull,
        KEPT => Fate::CullingOff,
        OUTPUT => Fate::Output { resource },
        user => Fate::NeededBy { pass: user as usize, resource },
    };
    let crate::error::Place { name, source } = structure.place(&declared.label);
    let (kind, scope) = (declared.kind, index(declared.scope));
    plan::Pass { name, source, kind, scope, fate, uses: uses.collect(), waits_for: edges.collect(), merge: None }
}

fn resource(structure: &Structure, compiled: &Compiled, place: usize) -> plan::Resource {
    let (declared, block) = (&structure.resources[place], &compiled.blocks[place]);
    let crate::error::Place { name, source } = structure.place(&declared.label);
    plan::Resource {
        name,
        source,
        desc: declared.desc(),
        origin: declared.origin,
        usage: block.usage,
        concurrent: declared.concurrent || block.is_shared(),
        gated: declared.gated,
        entry: structure.entry(place).to_vec(),
        exit: Vec::new(),
        handovers: Vec::new(),
        memory: (block.needs.size > 0).then_some(plan::Placement {
            heap: block.heap as usize,
            offset: block.offset,
            size: block.needs.size,
            levels: block.levels,
        }),
    }
}

fn batches(compiled: &Compiled, steps: Span) -> Vec<plan::Batch> {
    let mut batches: Vec<plan::Batch> = Vec::new();
    let call = |call: u32| {
        let mut barriers: Vec<_> = compiled.call(call).map(|each| barrier(compiled, each)).collect();
        barriers.reverse();
        barriers
    };
    for &step in &compiled.steps[steps.get()] {
        let (Step::Before { level, .. } | Step::Group { level, .. } | Step::After { level, .. }) = step;
        if batches.last().is_none_or(|batch| batch.level != level) {
            batches.push(plan::Batch { level, before: Vec::new(), groups: Vec::new(), after: Vec::new() });
        }
        let batch = batches.last_mut().expect("one was just pushed");
        match step {
            Step::Before { call: own, .. } => batch.before = call(own),
            Step::Group { .. } => batch.groups.push(compiled.passes_in(step).collect()),
            Step::After { call: own, .. } => batch.after = call(own),
        }
    }
    batches
}

fn barrier(compiled: &Compiled, barrier: &Barrier) -> plan::Barrier {
    let (Barrier { src, dst, earlier, later, .. }, extent) = (*barrier, compiled.extent_of(barrier));
    let target = extent.map(|extent| (extent.part.resource as usize, extent.part.range));
    let (src, dst, transfer) = (src.state(), dst.state(), extent.and_then(|extent| extent.transfer));
    plan::Barrier { target, src, dst, transfer, hazard: barrier.hazard(), earlier: index(earlier), later: index(later) }
}
