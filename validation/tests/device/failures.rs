//! Injected failures. Leaks, and objects destroyed while in use, are reported by the layer as the device goes.

use std::collections::BTreeSet;

use rdg::{
    Buffer, ComputePipeline, Error, Features, GpuBuffer, Params, Queue, RasterPipeline, Runtime, Sampled, Sampler,
};

use crate::kit::*;
use crate::shim::{Shim, Trouble};

/// A frame with one of everything, on three queues.
struct Everything {
    paint: RasterPipeline,
    fetch: ComputePipeline,
    adder: ComputePipeline,
    kept: Option<GpuBuffer>,
}

#[derive(Params)]
struct Picture {
    picture: Sampled,
}

impl Everything {
    fn new() -> Everything {
        let fetch = "uniform usampler2D picture; writeonly buffer T { uint at[]; } target;
            void main() { target.at[0] = texelFetch(picture, ivec2(0), 0).x; }";
        Everything { paint: paint(), fetch: compute(fetch), adder: adder(), kept: None }
    }

    /// Returns `value + 1`, twice.
    fn run(&mut self, runtime: &mut Runtime, value: u32) -> rdg::Result<Vec<u32>> {
        runtime.options().timing = true;
        let mut graph = runtime.graph();
        let kept = self.kept.take().map_or_else(|| graph.persistent::<Buffer>("kept", 8), Ok)?;
        let (kept, picture, word) =
            (graph.import(self.kept.insert(kept)), graph.texture("picture", WORDS), graph.buffer("word", 4));
        graph.transfer("upload").on(Queue::Transfer).upload(kept.slice(4..), &[value + 1]);
        graph.raster("paint").color(picture).fullscreen(&self.paint, Value { value });
        let params = (Picture { picture: picture.sampled(Sampler::NEAREST) }, Target { target: word.overwrite() });
        graph.compute("fetch").on(Queue::Compute).dispatch(&self.fetch, params, [1; 3]);
        graph.compute("add").dispatch(&self.adder, addition(word, kept.slice(..4), 1), [1; 3]);
        let result = graph.read_back(kept);
        graph.execute()?;
        runtime.read(result)
    }
}

#[test]
fn running_out_of_memory_at_any_call_is_an_error_and_the_next_frame_runs() {
    let shim = Shim::new();
    // Descriptors are pushed, or else come from pools.
    let victims = &fail_each_call(&shim, Features::empty()) | &fail_each_call(&shim, Features::PUSH_DESCRIPTORS);
    assert!(victims.len() >= 24, "only these calls were made: {victims:?}");
}

/// Returns the names of the calls that were made to fail.
fn fail_each_call(shim: &Shim, without: Features) -> BTreeSet<&'static str> {
    let (mut everything, mut victims) = (Everything::new(), BTreeSet::new());
    let adopt = || shim.adopt_without(without);
    for calls in 0.. {
        shim.cause(Trouble::OutOfMemory(calls));
        let mut errors = Vec::new();
        let mut runtime = adopt().map_err(|error| errors.push(error)).or_else(|()| adopt()).unwrap();
        // Enough frames that each slot records the plan for replay.
        for value in 0..5 {
            let result = everything.run(&mut runtime, value).map_err(|error| errors.push(error));
            assert_eq!(
                result.or_else(|()| everything.run(&mut runtime, value)).unwrap(),
                [value + 1; 2],
                "after {}",
                shim.victim()
            );
        }
        everything.kept = None;
        drop(runtime);
        assert_eq!(shim.messages(), [""; 0], "after {}", shim.victim());
        if shim.cause(Trouble::None) != Trouble::None {
            break;
        }
        // The allocator may try another type of memory, and a failed descriptor pool may be replaced.
        let recovers =
            ["allocate_memory", "map_memory", "allocate_descriptor_sets"].contains(&shim.victim()) && errors.is_empty();
        assert!(recovers || matches!(errors[..], [Error::OutOfMemory(_)]), "{} gave {errors:?}", shim.victim());
        victims.insert(shim.victim());
    }
    victims
}

#[test]
fn a_lost_device_is_an_error_from_then_on_and_never_a_hang() {
    let (shim, mut everything) = (Shim::new(), Everything::new());
    for calls in 0..24 {
        let mut runtime = shim.adopt().unwrap();
        shim.cause(Trouble::Lost(calls));
        let first = (0..10).find_map(|value| everything.run(&mut runtime, value).err());
        let later = [(); 3].map(|()| everything.run(&mut runtime, 0).err());
        assert!(
            later.iter().chain([&first]).all(|error| matches!(error, Some(Error::DeviceLost))),
            "{first:?}, {later:?}"
        );
        everything.kept = None;
    }
}

#[test]
fn the_layer_reports_a_dropped_barrier() {
    let (shim, adder) = (Shim::new(), adder());
    // The first call opens the frame, and the second follows the upload.
    for (trouble, hazards) in [(Trouble::None, 0), (Trouble::NoBarrier(2), 1)] {
        let mut runtime = shim.adopt().unwrap();
        runtime.options().alias = false;
        shim.cause(trouble);
        let mut graph = runtime.graph();
        let [first, second, third] =
            ["first", "second", "third"].map(|name| graph.persistent::<Buffer>(name, 4).unwrap());
        let [first, second, third] = [first, second, third].map(|buffer| graph.import(&buffer));
        graph.fill(first, 1);
        graph.compute("write").dispatch(&adder, addition(first, second, 1), [1; 3]);
        graph.compute("read").dispatch(&adder, addition(second, third, 1), [1; 3]);
        graph.execute().unwrap();
        let messages = shim.messages();
        assert_eq!(messages.len(), hazards, "{messages:?}");
        assert!(messages.iter().all(|message| message.starts_with("SYNC-HAZARD-READ-AFTER-WRITE")), "{messages:?}");
    }
}

#[test]
#[should_panic = "has not been destroyed"]
fn the_harness_fails_a_test_that_leaks() {
    let runtime = rdg_validation::runtime();
    // SAFETY: a semaphore needs nothing, and leaking it harms nothing.
    unsafe { runtime.device().raw().create_semaphore(&Default::default(), None) }.unwrap();
}

#[test]
fn a_pass_that_fails_or_panics_leaves_the_state_as_it_was() {
    let (mut runtime, paint) = (rdg_validation::runtime(), paint());
    let kept = runtime.device().texture("kept", WORDS).unwrap();
    let draw = |runtime: &mut Runtime, value: u32, ending: fn() -> Result<(), rdg::UserError>| {
        let mut graph = runtime.graph();
        let texture = graph.import(&kept);
        graph.raster("paint").color(texture).fullscreen(&paint, Value { value }).run(move |_| ending());
        graph.execute()
    };
    let read = |runtime: &mut Runtime| {
        frame(runtime, |graph| {
            let texture = graph.import(&kept);
            graph.read_back(texture)
        })
    };
    // Each failure comes on a new plan, on one that is recorded for replay, and on one that is replayed.
    for value in 0..4 {
        draw(&mut runtime, value, || Ok(())).unwrap();
        assert_eq!(read(&mut runtime), [value; 16]);
        let state = kept.state();
        let error = draw(&mut runtime, 100, || Err("no fonts".into())).unwrap_err();
        assert!(matches!(&error, Error::Pass { pass, .. } if pass.name == "paint"), "{error}");
        let panics =
            std::panic::AssertUnwindSafe(|| draw(&mut runtime, 200, || std::panic::resume_unwind(Box::new(()))));
        assert!(std::panic::catch_unwind(panics).is_err());
        assert_eq!((kept.state(), read(&mut runtime)), (state, vec![value; 16]));
    }
}
