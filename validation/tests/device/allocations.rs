//! A steady frame allocates nothing, and changing frames hold memory flat.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rdg::{Config, Format, Runtime, Stats, TextureDesc};
use rdg_validation::workloads::{Renderer, Workload};

use crate::kit::*;

thread_local! {
    /// This thread's allocations so far, and the bytes that it has not freed.
    static HEAP: Cell<(u64, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.set((HEAP.get().0 + 1, HEAP.get().1 + layout.size().cast_signed()));
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.set((HEAP.get().0, HEAP.get().1 - layout.size().cast_signed()));
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What must not change in a steady frame.
fn work(runtime: &Runtime) -> [u64; 4] {
    let Stats { compiles, recordings, objects_created, .. } = runtime.stats();
    [compiles, recordings, objects_created, runtime.stats().allocated_bytes]
}

#[test]
fn a_steady_frame_makes_no_object_and_no_heap_allocation() {
    for workload in [Workload::frame(200), Workload::cube_chain(), Workload::deferred(Workload::SMALL)] {
        let mut runtime = rdg_validation::runtime();
        let (mut renderer, warm) = (Renderer::new(&workload).unwrap(), 4 + 3 * workload.period().max(2));
        renderer.run(runtime.graph(), &workload.setup, 0).unwrap();
        (1..warm).for_each(|number| renderer.run(runtime.graph(), &workload.steady, number).unwrap());
        let (before, allocations) = (work(&runtime), HEAP.get().0);
        // Long enough to include a sweep for idle objects.
        (warm..warm + 33).for_each(|number| renderer.run(runtime.graph(), &workload.steady, number).unwrap());
        assert_eq!(HEAP.get().0 - allocations, 0, "{}", workload.name);
        assert_eq!(work(&runtime)[..3], before[..3], "{}", workload.name);
    }
}

/// The most that was held in any of some frames: Vulkan objects, device bytes, plans and heap bytes.
fn most_held(runtime: &mut Runtime, frames: std::ops::Range<u32>, mut run: impl FnMut(&mut Runtime, u32)) -> [u64; 4] {
    frames.fold([0; 4], |most, number| {
        run(runtime, number);
        let stats = runtime.stats();
        let held = [stats.objects_alive, stats.reserved_bytes, stats.cached_plans as u64, HEAP.get().1.max(0) as u64];
        std::array::from_fn(|index| most[index].max(held[index]))
    })
}

fn assert_flat(early: &[u64], late: &[u64]) {
    println!("objects, device bytes, plans, heap bytes: {early:?}, then {late:?}");
    assert!(early.iter().zip(late).all(|(&early, &late)| late <= early + early / 10), "{early:?} grew to {late:?}");
}

fn one_thread() -> rdg_validation::TestRuntime {
    rdg_validation::runtime_with(Config { threads: 1, ..Config::default() })
}

#[test]
fn ten_thousand_changing_frames_hold_memory_flat() {
    let (mut runtime, adder) = (one_thread(), adder());
    let run = |runtime: &mut Runtime, number: u32| {
        let (mut random, mut graph) = (fastrand::Rng::with_seed(number.into()), runtime.graph());
        let desc = TextureDesc::d2(random.u32(1..=16), random.u32(1..=4), Format::R32U);
        let texture = graph.texture(format_args!("texture {number}"), desc);
        graph.clear(texture, [number; 4]);
        let words = graph.buffer("words", desc.packed_bytes(&desc.range()));
        graph.copy(texture, words);
        let sum = (0..random.u32(..3)).fold(words, |words, value| add(&mut graph, &adder, words, value));
        // Each of these is dropped while its frame is in flight.
        match number % 3 {
            0 => _ = graph.read_back(sum),
            1 => _ = graph.export(sum).unwrap(),
            _ => _ = graph.freeze(texture).unwrap(),
        }
        graph.execute().unwrap();
    };
    let early = most_held(&mut runtime, 0..2000, run);
    assert_flat(&early, &most_held(&mut runtime, 2000..10_000, run));
    assert_eq!(runtime.stats().compiles, 10_000);
}

#[test]
fn a_new_size_every_frame_keeps_every_cache_bounded() {
    let (mut runtime, paint, mut history) = (one_thread(), paint(), rdg::History::<rdg::Texture>::new("history"));
    let mut run = |runtime: &mut Runtime, size: u32| {
        let (desc, mut graph) = (TextureDesc::d2(200 + size % 37, 200 + size / 37, Format::R32U), runtime.graph());
        let (picture, history) = (graph.texture("picture", desc), graph.history(&mut history, desc).unwrap());
        graph.raster("paint").color(picture).fullscreen(&paint, Value { value: size });
        graph.copy(picture, history.current);
        graph.execute().unwrap();
    };
    let early = most_held(&mut runtime, 0..500, &mut run);
    assert_flat(&early[..3], &most_held(&mut runtime, 500..1000, &mut run)[..3]);

    (0..300).for_each(|_| run(&mut runtime, 0));
    let (settled, allocations) = (work(&runtime), HEAP.get().0);
    (0..40).for_each(|_| run(&mut runtime, 0));
    assert_eq!((HEAP.get().0, work(&runtime)), (allocations, settled));
    assert!(runtime.stats().objects_alive < early[0] / 4, "what the old sizes needed is freed: {:?}", runtime.stats());
}

/// The compiler remembers some thousands of sizes, so this takes more frames than are worth running on a device.
#[test]
fn a_new_size_every_frame_keeps_the_compiler_bounded() {
    let mut planner = rdg::Planner::new(rdg::Profile::simulated(1));
    let mut held = |size: u32| {
        let mut graph = planner.graph();
        let picture = graph.texture("picture", TextureDesc::d2(1 + size % 200, 1 + size / 200, Format::R32U));
        graph.raster("draw").never_cull().color(picture);
        graph.execute().unwrap();
        HEAP.get().1.max(0) as u64
    };
    let [early, late] = [0..20_000, 20_000..40_000].map(|sizes| sizes.map(&mut held).max().unwrap());
    assert_flat(&[early], &[late]);
}

#[test]
fn a_plan_that_stays_lets_go_of_other_pipelines_that_are_dropped() {
    let source = "#version 460\nwriteonly buffer T { uint at; } target; void main() { target.at = 1; }";
    let shader = rdg_shaders::glsl(rdg::Stage::Compute, source).unwrap();
    let new = || rdg::ComputePipeline::new(&rdg::Shader::new("one", shader.words()).unwrap()).unwrap();
    let (mut planner, kept) = (rdg::Planner::new(rdg::Profile::simulated(1)), [new()]);
    let mut run = |pipelines: &[rdg::ComputePipeline]| {
        let mut graph = planner.graph();
        let word = graph.buffer("word", 4);
        for pipeline in pipelines {
            graph.compute("write").never_cull().dispatch(pipeline, Target { target: word.overwrite() }, [1; 3]);
        }
        graph.execute().unwrap();
    };
    let before = HEAP.get().1;
    let many: Vec<_> = (0..200).map(|_| new()).collect();
    let theirs = HEAP.get().1 - before;
    many.chunks(1).chain([&kept[..]]).for_each(&mut run);
    drop(many);
    (0..40).for_each(|_| run(&kept));
    assert!(HEAP.get().1 - before < theirs / 2, "{} bytes are left of {theirs}", HEAP.get().1 - before);
    assert_eq!((planner.stats().compiles, planner.last_plan().unwrap().passes[0].uses.len()), (201, 1));
}
