//! Replay is never stale, and happens whenever it can.

use rdg::ash::vk;
use rdg::{Buffer, Config, Format, Graph, Params, Readback, Rect, Runtime, Sampled, Sampler, TextureDesc, Wrap};
use rdg_validation::workloads::{Renderer, Workload};

use crate::kit::*;

/// Long stretches let each slot record and replay; single frames and returns find what was kept too long.
const STEPS: [u32; 24] = [1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 1, 3, 3, 1, 2, 1, 1, 1, 1, 1, 3, 2];

/// Declares a frame for each step, with frames in flight, and checks each one's words. Returns how many plans it took.
fn follows(runtime: &mut Runtime, mut declare: impl FnMut(&mut Graph, u32) -> (Readback, Vec<u32>)) -> u64 {
    let (compiles, mut replayed) = (runtime.stats().compiles, 0);
    let frames = STEPS.map(|step| {
        let mut graph = runtime.graph();
        let result = declare(&mut graph, step);
        graph.execute().unwrap();
        replayed += usize::from(runtime.stats().passes_recorded == 0);
        result
    });
    for (frame, (readback, expected)) in frames.into_iter().enumerate() {
        assert_eq!(runtime.read::<u32>(readback).unwrap(), expected, "frame {frame}");
    }
    assert!(replayed >= 4, "only {replayed} frames were replayed, so this shows little");
    runtime.stats().compiles - compiles
}

#[test]
fn a_constant_and_an_upload_show_with_no_new_recording() {
    let (mut runtime, adder) = (rdg_validation::runtime(), adder());
    let plans = follows(&mut runtime, |graph, step| {
        let words = graph.buffer_from("words", &[step, 2 * step]);
        let sum = add(graph, &adder, words, 10 * step);
        (graph.read_back(sum), vec![11 * step, 12 * step])
    });
    assert_eq!((plans, runtime.stats().recordings), (1, 3), "the first frame, then one for each slot");
}

#[test]
fn a_push_constant_shows() {
    let push = compute(
        "writeonly buffer T { uint at; } target; layout(push_constant) uniform C { uint value; }; void main() { target.at = value; }",
    );
    let plans = follows(&mut rdg_validation::runtime(), |graph, value| {
        let word = graph.buffer("word", 4);
        graph.compute("push").dispatch(&push, (Target { target: word.overwrite() }, Value { value }), [1; 3]);
        (graph.read_back(word), vec![value])
    });
    assert_eq!(plans, 1);
}

#[test]
fn a_dispatch_size_a_fill_and_a_closure_key_show() {
    let (mut runtime, adder) = (rdg_validation::runtime(), adder());
    for change in 0..3 {
        let plans = follows(&mut runtime, |graph, step| {
            let [groups, fill, keyed] = std::array::from_fn(|index| if index == change { step } else { 1 });
            let (zeros, words, more) =
                (graph.buffer_from("zeros", &[0u32; 3]), graph.buffer("words", 12), graph.buffer("more", 12));
            graph.transfer("fill").fill(words, fill).fill(more, 0);
            let params = |target: Buffer| {
                (Source { source: zeros.read() }, Target { target: target.write() }, Value { value: 7 })
            };
            graph.compute("data").dispatch(&adder, params(words.slice(..8)), [groups.min(2), 1, 1]);
            graph
                .compute("closure")
                .bind(&adder, params(more))
                .run_cached(keyed.into(), move |commands| commands.dispatch([keyed, 1, 1]));
            let both = graph.buffer("both", 24);
            graph.transfer("join").copy(words, both.slice(..12)).copy(more, both.slice(12..));
            let expected = (0..3)
                .map(|at| if at < groups.min(2) { 7 } else { fill })
                .chain((0..3).map(|at| if at < keyed { 7 } else { 0 }));
            (graph.read_back(both), expected.collect())
        });
        assert!(plans <= 1);
    }
}

#[test]
fn a_clear_value_a_viewport_and_a_draw_count_show() {
    let paint = paint();
    for change in 0..3 {
        let plans = follows(&mut rdg_validation::runtime(), |graph, step| {
            let [clear, width, instances] = std::array::from_fn(|index| if index == change { step } else { 1 });
            let row = graph.texture("row", TextureDesc::d2(3, 1, Format::R32U));
            let mut pass = graph.raster("paint");
            pass.color(row.cleared([clear; 4])).viewport(Rect { x: 0, y: 0, width, height: 1 });
            pass.bind(&paint, Value { value: 9 }).draw(0..3, 0..instances % 2);
            (graph.read_back(row), (0..3).map(|x| if x < width && instances % 2 == 1 { 9 } else { clear }).collect())
        });
        assert_eq!(plans, 1);
    }
}

#[derive(Params)]
struct Picture {
    picture: Sampled,
}

/// Samples a row of two texels a quarter past its end.
fn sampler_of_a_row() -> rdg::ComputePipeline {
    compute(
        "uniform usampler2D picture; writeonly buffer T { uint at; } target; void main() { target.at = texture(picture, vec2(1.25, 0.5)).x; }",
    )
}

const ROW: TextureDesc = TextureDesc::d2(2, 1, Format::R32U);

#[test]
fn a_sampler_a_view_and_a_static_texture_show() {
    let (mut runtime, sample) = (rdg_validation::runtime(), sampler_of_a_row());
    let rows = [1u32, 2, 3].map(|step| runtime.static_texture("row", ROW, &[step, 10 * step]).unwrap());
    let array =
        runtime.static_texture("rows", TextureDesc::array(2, 1, 3, Format::R32U), &[1u32, 10, 2, 20, 3, 30]).unwrap();
    let pictures: [&dyn Fn(u32) -> (Sampled, u32); 3] = [
        &|step| {
            [(Wrap::Clamp, 10), (Wrap::Repeat, 1)]
                .map(|(wrap, texel)| (rows[0].sampled(Sampler::NEAREST.wrapped(wrap)), texel))[step as usize % 2]
        },
        &|step| (array.view().layer(step - 1).sampled(Sampler::NEAREST), 10 * step),
        &|step| (rows[step as usize - 1].sampled(Sampler::NEAREST), 10 * step),
    ];
    for picture in pictures {
        follows(&mut runtime, |graph, step| {
            let (word, (picture, expected)) = (graph.buffer("word", 4), picture(step));
            graph.compute("sample").dispatch(
                &sample,
                (Picture { picture }, Target { target: word.overwrite() }),
                [1; 3],
            );
            (graph.read_back(word), vec![expected])
        });
    }
}

#[test]
fn a_replaced_pipeline_shows() {
    let mut current = None;
    follows(&mut rdg_validation::runtime(), |graph, step| {
        // The old one is dropped first, so that the new one may take its address.
        current.take_if(|(made_for, _)| *made_for != step);
        let (_, pipeline) = current.get_or_insert_with(|| {
            let source = format!(
                "#version 460\nwriteonly buffer T {{ uint at; }} target; void main() {{ target.at = {step}; }}"
            );
            (step, rdg::ComputePipeline::new(&rdg_shaders::glsl(rdg::Stage::Compute, &source).unwrap()).unwrap())
        });
        let word = graph.buffer("word", 4);
        graph.compute("write").dispatch(pipeline, Target { target: word.overwrite() }, [1; 3]);
        (graph.read_back(word), vec![step])
    });
}

#[test]
fn a_new_import_with_the_handle_of_a_destroyed_one_shows() {
    // The layer gives every object a new handle, so this needs the bare driver.
    let (mut runtime, adder) = (Runtime::new(Config::default()).unwrap(), adder());
    runtime.on_plan(rdg_validation::prove);
    let (device, mut handles, mut spacers) = (runtime.device().clone(), Vec::<vk::Buffer>::new(), Vec::new());
    for value in 0..40 {
        let kept = device.buffer("kept", 4).unwrap();
        handles.push(kept.raw());
        let mut graph = runtime.graph();
        let word = graph.import(&kept);
        graph.fill(word, value);
        graph.execute().unwrap();
        for _ in 0..4 {
            let sum = frame(&mut runtime, |graph| {
                let word = graph.import(&kept);
                let sum = add(graph, &adder, word, 1);
                graph.read_back(sum)
            });
            assert_eq!(sum, [value + 1]);
        }
        runtime.wait_idle().unwrap();
        drop(kept);
        // This takes the old memory, so that a stale descriptor would not find the new contents there.
        spacers.push(device.texture("spacer", WORDS).unwrap());
    }
    assert!((1..handles.len()).any(|index| handles[..index].contains(&handles[index])), "no handle came back");
}

#[test]
fn frames_that_alternate_are_all_replayed() {
    let (mut runtime, adder) = (rdg_validation::runtime(), adder());
    for number in 0..24 {
        let passes = 1 + number % 3;
        let sum = frame(&mut runtime, |graph| {
            let words = graph.buffer_from("words", &[number]);
            let sum = (0..passes).fold(words, |words, _| add(graph, &adder, words, 100));
            graph.read_back(sum)
        });
        assert_eq!(sum, [number + 100 * passes]);
        assert!(number < 12 || runtime.stats().passes_recorded == 0, "frame {number} was recorded");
    }
    assert_eq!(runtime.stats().compiles, 3);
}

#[test]
fn a_plan_outlasts_the_static_textures_and_pipelines_that_it_does_not_use() {
    let (mut runtime, kept) = (rdg_validation::runtime(), adder());
    let run = |runtime: &mut Runtime, adder: &rdg::ComputePipeline| {
        let words = frame(runtime, |graph| {
            let words = graph.buffer_from("words", &[1u32]);
            let sum = add(graph, adder, words, 2);
            graph.read_back(sum)
        });
        assert_eq!(words, [3]);
    };
    let other = (runtime.static_texture("other", TextureDesc::d2(1, 1, Format::R32U), &[0u32]).unwrap(), adder());
    run(&mut runtime, &other.1);
    run(&mut runtime, &kept);
    let compiles = runtime.stats().compiles;
    drop(other);
    (0..40).for_each(|_| run(&mut runtime, &kept));
    assert_eq!(runtime.stats().compiles, compiles);
}

#[test]
fn what_is_recorded_again_follows_its_imports_buffers_and_failures() {
    #[derive(Params)]
    struct Other {
        other: u32,
    }
    let sum = fullscreen(
        "layout(push_constant) uniform P { uint value; }; layout(set = 1, binding = 0) uniform C { uint other; };
        layout(location = 0) out uint color; void main() { color = value + other; }",
        Default::default(),
    );
    let desc = TextureDesc::d2(2, 1, Format::R32U);
    // The last ring has more images than a segment has recordings.
    for (images, timing) in [(1, false), (3, true), (11, false)] {
        let (mut runtime, mut pending) = (rdg_validation::runtime(), Vec::new());
        runtime.options().timing = timing;
        let mut ring: Vec<_> = (0..images).map(|_| runtime.device().texture("ring", desc).unwrap()).collect();
        for number in 0..120u32 {
            let image = &mut ring[number as usize % images];
            if number % 37 == 36 {
                *image = runtime.device().texture("ring", desc).unwrap();
            }
            let mut graph = runtime.graph();
            if number % 29 == 28 {
                let large = graph.buffer_from("large", &vec![0u32; 20_000 * number as usize]);
                _ = graph.read_back(large);
            }
            let (target, samples) = (graph.import(image), graph.texture("samples", TextureDesc { samples: 4, ..desc }));
            let stencil = graph.texture("stencil", TextureDesc::d2(2, 1, Format::D32S8));
            graph.raster("resolve").color(samples.cleared([number / 2; 4]).resolve_to(target));
            let mut pass = graph.raster("paint");
            pass.color(target).stencil(stencil.cleared((0.0, number))).viewport(Rect {
                x: 0,
                y: 0,
                width: 1,
                height: 1,
            });
            pass.fullscreen(&sum, (Value { value: number / 3 }, Other { other: 1000 * number }));
            let fails = number % 13 == 12;
            graph.compute("closure").never_cull().run(move |_| if fails { Err("no".into()) } else { Ok(()) });
            let results = (number, graph.read_back(target), graph.read_back(stencil.aspect(rdg::Aspects::STENCIL)));
            assert_eq!(graph.execute().is_err(), fails);
            pending.extend((!fails).then_some(results));
        }
        for (number, color, stencil) in pending {
            assert_eq!(runtime.read::<u32>(color).unwrap(), [number / 3 + 1000 * number, number / 2]);
            assert_eq!(runtime.read::<u8>(stencil).unwrap(), [number as u8; 2]);
        }
    }
}

#[test]
fn a_few_closures_do_not_stop_the_rest_from_replaying() {
    let (mut runtime, adder) = (rdg_validation::runtime(), adder());
    for number in 0..8 {
        let calls = std::cell::Cell::new(0);
        let mut graph = runtime.graph();
        let mut word = graph.buffer_from("word", &[0u32]);
        for pass in 0..100 {
            let sum = graph.buffer("sum", 4);
            let mut declared = graph.compute("add");
            match pass % 40 {
                10 => declared.bind(&adder, addition(word, sum, number)).run(|commands| {
                    calls.set(calls.get() + 1);
                    commands.dispatch([1; 3])
                }),
                _ => declared.dispatch(&adder, addition(word, sum, number), [1; 3]),
            };
            word = sum;
        }
        let sum = graph.read_back(word);
        graph.execute().unwrap();
        assert_eq!((runtime.read::<u32>(sum).unwrap(), calls.get()), (vec![100 * number], 3));
        assert!(number < 3 || runtime.stats().passes_recorded == 3, "{:?}", runtime.stats());
    }
}

#[test]
fn a_rotating_target_is_replayed_in_any_order() {
    let (mut runtime, paint) = (rdg_validation::runtime(), paint());
    let targets = [(); 3].map(|()| runtime.device().texture("target", WORDS).unwrap());
    let (mut random, mut expected, mut recorded) = (fastrand::Rng::with_seed(1), [0; 3], 0);
    for value in 0..100 {
        let index = if value < 3 { value as usize } else { random.usize(..3) };
        let mut graph = runtime.graph();
        let target = graph.import(&targets[index]);
        graph.raster("paint").color(target.overwrite()).fullscreen(&paint, Value { value });
        let texels = graph.read_back(target);
        graph.execute().unwrap();
        assert_eq!(runtime.read::<u32>(texels).unwrap(), [value; 16]);
        expected[index] = value;
        recorded += usize::from(runtime.stats().passes_recorded > 0);
    }
    assert!(recorded <= 12, "{recorded} frames were recorded, for three targets in two slots");
    for (target, value) in targets.iter().zip(expected) {
        let texels = frame(&mut runtime, |graph| {
            let target = graph.import(target);
            graph.read_back(target)
        });
        assert_eq!(texels, [value; 16]);
    }
}

#[test]
fn threads_closures_and_replay_give_the_bytes_of_a_naive_run() {
    for workload in [Workload::frame(300), Workload::deferred(Workload::SMALL)] {
        let run = |config: Config, closures: bool| {
            let (mut runtime, mut renderer) = (rdg_validation::runtime_with(config), Renderer::new(&workload).unwrap());
            renderer.closures = closures;
            renderer.run(runtime.graph(), &workload.setup, 0).unwrap();
            let before = runtime.stats().recordings;
            renderer.run(runtime.graph(), &workload.changing(1).unwrap(), 1).unwrap();
            let pieces = runtime.stats().recordings - before;
            (2..7).for_each(|number| renderer.run(runtime.graph(), &workload.steady, number).unwrap());
            (renderer.output(&mut runtime, 6).unwrap(), pieces)
        };
        let (naive, _) = run(Config { threads: 1, options: rdg::Options::NAIVE, ..Config::default() }, true);
        let (threaded, pieces) = run(Config { threads: 4, frames_in_flight: 3, ..Config::default() }, false);
        assert!(threaded == naive, "{} differs", workload.name);
        assert!(pieces > 1 || workload.steady.passes.len() < 200, "a large frame is shared among threads");
    }
}

/// From its second frame on, a runtime has a heap, and places new frames in it by other means than a planner does.
#[test]
fn changing_frames_in_one_heap_give_the_bytes_of_a_naive_run() {
    for workload in [Workload::frame(60), Workload::deferred(Workload::SMALL)] {
        let run = |options: rdg::Options| {
            let mut runtime = rdg_validation::runtime_with(Config { options, ..Config::default() });
            let mut renderer = Renderer::new(&workload).unwrap();
            renderer.run(runtime.graph(), &workload.setup, 0).unwrap();
            renderer.run(runtime.graph(), &workload.steady, 1).unwrap();
            let frame = |number: u32| {
                let mut graph = runtime.graph();
                renderer.declare(&mut graph, &workload.changing(number.into()).unwrap(), number).unwrap();
                let readbacks = renderer.read_back(&mut graph);
                graph.execute().unwrap();
                readbacks.into_iter().map(|each| runtime.read::<u8>(each).unwrap()).collect::<Vec<_>>()
            };
            (2..22).map(frame).collect::<Vec<_>>()
        };
        assert!(run(rdg::Options::default()) == run(rdg::Options::NAIVE), "{} differs", workload.name);
    }
}
