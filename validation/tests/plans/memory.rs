//! What aliasing saves, and what it must not cost.

use rdg::{Format, Options, Plan, Queue, TextureDesc};
use rdg_validation::workloads::{Frame, Renderer, Workload};

use crate::kit::*;

/// The most bytes live at once, if each pass runs at `time[pass]`. Taken from the uses, not from the plan's lifetimes.
fn live_peak(plan: &Plan, time: &[Option<usize>]) -> u64 {
    let mut lives = vec![None; plan.resources.len()];
    for (pass, &now) in plan.passes.iter().zip(time).filter_map(|(pass, now)| Some((pass, now.as_ref()?))) {
        for each in &pass.uses {
            let (first, last) = lives[each.resource].unwrap_or((now, now));
            lives[each.resource] = Some((first.min(now), last.max(now)));
        }
    }
    let mut live = vec![0; plan.passes.len() + 2];
    for ((first, last), memory) in lives.iter().zip(&plan.resources).filter_map(|(life, each)| life.zip(each.memory)) {
        live[first..=last].iter_mut().for_each(|bytes| *bytes += memory.size);
    }
    live.into_iter().max().unwrap()
}

/// The most bytes live at once in any execution of a plan for the graphics queue and at most one other.
fn peak_across_queues(plan: &Plan) -> u64 {
    // For each batch of each queue, how many of the other queue's batches it has waited for.
    let (mut waited, mut ends) = ([vec![], vec![]], Vec::new());
    let mut lives = vec![[None::<(usize, usize)>; 2]; plan.resources.len()];
    for submission in &plan.submissions {
        let own = usize::from(submission.queue != Queue::Graphics);
        let after =
            submission.waits.iter().map(|&wait| ends[wait]).chain(waited[own].last().copied()).max().unwrap_or(0);
        for batch in &submission.batches {
            let now = waited[own].len();
            waited[own].push(after);
            for each in batch.groups.iter().flatten().flat_map(|&pass| &plan.passes[pass].uses) {
                lives[each.resource][own].get_or_insert((now, now)).1 = now;
            }
        }
        ends.push(waited[own].len());
    }
    // Graphics runs one batch; the other queue has finished `done` of its own, and begun `begun`.
    let live = |graphics: usize, done: usize, begun: usize| {
        let alive = |[main, side]: &[Option<(usize, usize)>; 2]| {
            let born = main.is_some_and(|life| life.0 <= graphics) || side.is_some_and(|life| life.0 < begun);
            born && (main.is_some_and(|life| life.1 >= graphics) || side.is_some_and(|life| life.1 >= done))
        };
        plan.resources
            .iter()
            .zip(&lives)
            .filter(|(_, life)| alive(life))
            .filter_map(|(each, _)| Some(each.memory?.size))
            .sum::<u64>()
    };
    let moments = waited[0].iter().enumerate().flat_map(|(graphics, &least)| {
        let may_begin = waited[1].partition_point(|&needs| needs <= graphics);
        (least..=may_begin).map(move |done| (graphics, done, may_begin.min(done + 1)))
    });
    moments.map(|(graphics, done, begun)| live(graphics, done, begun)).max().unwrap()
}

fn levels(plan: &Plan) -> Vec<Option<usize>> {
    let mut levels = vec![None; plan.passes.len()];
    for (_, batch) in plan.batches() {
        batch.groups.iter().flatten().for_each(|&pass| levels[pass] = Some(batch.level as usize));
    }
    levels
}

fn depth(plan: &Plan) -> usize {
    levels(plan).into_iter().flatten().max().unwrap()
}

fn in_declared_order(plan: &Plan) -> u64 {
    live_peak(plan, &levels(plan).iter().enumerate().map(|(pass, level)| level.map(|_| pass)).collect::<Vec<_>>())
}

/// Hands the steady frame of each workload, and some changing ones, to `test`, which can plan it with any options.
fn for_each_frame(queues: u32, mut test: impl FnMut(&str, &mut dyn FnMut(Options) -> Plan)) {
    let frames = [20, 200, 2000].map(Workload::frame);
    let deferred = [[1280, 720], [1920, 1080], [3840, 2160]].map(Workload::deferred);
    for workload in frames.into_iter().chain([Workload::cube_chain()]).chain(deferred) {
        let (mut planner, mut renderer) = (rdg_validation::planner(queues), Renderer::new(&workload).unwrap());
        renderer.run(planner.graph(), &workload.setup, 0).unwrap();
        let frames: Vec<Frame> = [workload.steady.clone()]
            .into_iter()
            .chain(
                rdg_validation::random::seeds(if workload.steady.passes.len() > 200 { 2 } else { 20 })
                    .filter_map(|seed| workload.changing(seed)),
            )
            .collect();
        for (index, frame) in frames.iter().enumerate() {
            test(&format!("{} on {queues} queues, frame {index}", workload.name), &mut |options| {
                *planner.options() = options;
                renderer.run(planner.graph(), frame, 1).unwrap();
                planner.last_plan().unwrap()
            });
        }
    }
}

#[test]
fn heaps_are_within_15_percent_of_the_live_peak() {
    for queues in [1, 3] {
        for_each_frame(queues, |name, plan| {
            let plan = plan(Options::default());
            let (heaps, peak) = (plan.transient_bytes(), peak_across_queues(&plan));
            println!("{name}: {heaps} bytes, {:.3} of the peak", heaps as f64 / peak as f64);
            assert!(heaps * 100 <= peak * 115, "{name}: {heaps} bytes of heaps for a peak of {peak}");
        });
    }
}

#[test]
fn aliasing_costs_no_levels_and_reordering_no_memory() {
    for queues in [1, 3] {
        for_each_frame(queues, |name, plan| {
            let (aliased, apart) = (plan(Options::default()), plan(Options { alias: false, ..Options::default() }));
            let (heaps, in_order) = (aliased.transient_bytes(), in_declared_order(&aliased));
            println!(
                "{name}: {} levels for {}; {:.3} of the declared order",
                depth(&aliased),
                depth(&apart),
                heaps as f64 / in_order as f64
            );
            assert!(heaps <= 64 << 20 || heaps * 2 <= in_order * 3, "{name}: {heaps} bytes, and {in_order} in order");
            // Memory comes first, so levels may be added only where the free schedule would break its bound.
            let free = peak_across_queues(&apart);
            let bounded = free > 64 << 20 && free * 2 > in_order * 3;
            assert!(
                bounded || depth(&aliased) * 10 <= depth(&apart) * 11,
                "{name}: {} levels, not {}",
                depth(&aliased),
                depth(&apart)
            );
        });
    }
}

#[test]
fn a_hundred_large_pairs_do_not_all_run_at_once() {
    for format in [Format::RGBA8, Format::RGBA16F, Format::RGBA32F] {
        let plan = plan(|graph| {
            for _ in 0..100 {
                let texture = make(graph, "produce", &[], TextureDesc::d2(2048, 2048, format));
                consume(graph, "consume", texture);
            }
        });
        let one = 2048 * 2048 * u64::from(format.bytes());
        assert_eq!(in_declared_order(&plan), one);
        assert!(plan.transient_bytes() <= (one + one / 2).max(64 << 20), "{format:?}: {}", plan.transient_bytes());
    }
}

#[test]
fn a_hundred_small_pairs_do() {
    let plan = plan(|graph| {
        for _ in 0..100 {
            let texture = make(graph, "produce", &[], COLOR);
            consume(graph, "consume", texture);
        }
    });
    assert_eq!(plan.barrier_calls(), 2);
}

#[test]
fn any_sizes_and_formats_share_memory() {
    let plan = plan(|graph| {
        let first = make(graph, "large", &[], TextureDesc::cube(64, Format::RGBA32F));
        let between = make(graph, "between", &[first], COLOR);
        let last = make(graph, "small", &[between], TextureDesc::d3(9, 7, 5, Format::R8));
        consume(graph, "use", last);
        let buffers = [("wide", 4096), ("middle", 256), ("narrow", 256)].map(|(name, size)| graph.buffer(name, size));
        graph.fill(buffers[0], 0);
        buffers.windows(2).for_each(|pair| _ = graph.transfer("copy").never_cull().copy(pair[0].slice(..256), pair[1]));
    });
    assert!(plan.share_memory("large", "small") && plan.share_memory("wide", "narrow"));
}
