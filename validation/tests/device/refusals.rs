//! Safe calls that Vulkan would not allow are errors, and never reach the driver.

use rdg::ash::vk::{BlendFactor, BlendOp, ColorComponentFlags, StencilOp};
use rdg::{
    Access, Aspects, Blend, Config, DeviceConfig, Features, Format, Geometry, Graph, Layout, Params, Planner, Profile,
    RasterPipeline, RasterState, Runtime, Sampler, Stage, Stages, State, Stencil, TextureDesc, Topology, Uniform,
    Usage, VertexAttribute, VertexBuffer,
};
use rdg_validation::TestRuntime;

use crate::kit::*;

const DEPTH: TextureDesc = TextureDesc::d2(4, 4, Format::D32);
const COLOR: TextureDesc = TextureDesc::d2(4, 4, Format::RGBA8);
const VERTEX: &str = "layout(location = 0) in vec4 place; void main() { gl_Position = place; }";
const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";

#[track_caller]
fn assert_says<T>(result: rdg::Result<T>, words: &str) {
    let error = result.map(drop).expect_err(words).to_string();
    assert!(error.contains(words), "{error}");
}

fn run<'a>(runtime: &'a mut Runtime, declare: impl FnOnce(&mut Graph<'a>)) -> rdg::Result<()> {
    let mut graph = runtime.graph();
    declare(&mut graph);
    graph.execute()
}

fn runtime_without(without: Features) -> TestRuntime {
    rdg_validation::runtime_with(Config { device: DeviceConfig { without, ..Default::default() }, ..Config::default() })
}

fn pipeline(vertex: &str, fragment: &str, state: RasterState) -> rdg::Result<RasterPipeline> {
    let shader = |stage, body| rdg_shaders::glsl(stage, &format!("#version 460\n{body}")).unwrap();
    RasterPipeline::new(&[&shader(Stage::Vertex, vertex), &shader(Stage::Fragment, fragment)], state)
}

fn with_vertices(stride: u32, attributes: &[(u32, u32)]) -> RasterState {
    let attribute = |&(location, offset)| VertexAttribute { location, format: Format::RGBA32F, offset };
    let buffer = VertexBuffer { stride, per_instance: false, attributes: attributes.iter().map(attribute).collect() };
    RasterState { vertices: vec![buffer], ..RasterState::default() }
}

/// Draws a triangle from vertices that start at byte `start`.
fn draw(runtime: &mut Runtime, pipeline: &RasterPipeline, params: impl Params, start: u64) -> rdg::Result<()> {
    run(runtime, |graph| {
        let (target, vertices) = (graph.texture("target", COLOR), graph.buffer_from("vertices", &[0u32; 4096]));
        let mut pass = graph.raster("draw");
        pass.never_cull().color(target).bind(pipeline, params).vertices(0, vertices.slice(start..)).draw(0..3, 0..1);
    })
}

#[test]
fn counts_are_checked_when_a_known_plan_starts_afresh() {
    let (mut runtime, idle) = (rdg_validation::runtime(), compute("void main() {}"));
    let dispatch =
        |graph: &mut Graph, groups| _ = graph.compute("idle").never_cull().dispatch(&idle, (), [0, groups, 1]);
    let large = |graph: &mut Graph| {
        let buffer = graph.buffer("large", 1 << 20);
        graph.transfer("fill").never_cull().fill(buffer, 0);
    };
    run(&mut runtime, large).unwrap();
    // Once the large frame's heap is freed, every plan has to be placed again.
    while runtime.stats().transient_bytes > 0 {
        run(&mut runtime, |graph| dispatch(graph, 1)).unwrap();
        drop(runtime.graph());
    }
    assert_says(run(&mut runtime, |graph| dispatch(graph, u32::MAX)), "work groups");
}

#[test]
fn a_planner_checks_the_counts_of_a_known_plan() {
    let (mut planner, idle) = (Planner::new(Profile::simulated(1)), compute("void main() {}"));
    let [first, second] = [1, u32::MAX].map(|groups| {
        let mut graph = planner.graph();
        graph.compute("idle").never_cull().dispatch(&idle, (), [groups, 1, 1]);
        graph.execute()
    });
    first.unwrap();
    assert_says(second, "work groups");
}

#[test]
fn a_static_texture_is_no_attachment() {
    let mut runtime = rdg_validation::runtime();
    let depth = runtime.static_texture("depth", DEPTH, &[0f32; 16]).unwrap();
    assert_says(run(&mut runtime, |graph| _ = graph.raster("test").never_cull().depth(depth.view().read())), "static");
}

#[test]
fn the_bindless_table_takes_only_what_can_be_sampled() {
    let mut runtime = rdg_validation::runtime();
    let desc = DEPTH.with_usage(Usage::DEPTH_STENCIL | Usage::COPY_DST);
    let depth = runtime.static_texture("depth", desc, &[0f32; 16]).unwrap();
    assert_says(runtime.bindless_index(&depth, Sampler::NEAREST), "SAMPLED");
}

#[test]
fn a_closure_gets_no_view_in_a_format_or_aspect_that_was_not_declared() {
    let mut runtime = rdg_validation::runtime();
    for (format, aspects) in [(Format::R32F, Aspects::COLOR), (Format::R32U, Aspects::empty())] {
        let result = run(&mut runtime, |graph| {
            let words = graph.texture("words", WORDS);
            let other = words.reinterpret(format).aspect(aspects);
            graph.raster("view").never_cull().color(words).run(move |commands| commands.view(other).map(drop));
        });
        assert_says(result, "did not declare");
    }
}

#[test]
fn a_texture_needs_a_usage_that_images_can_have() {
    let runtime = rdg_validation::runtime();
    for desc in [COLOR.with_usage(Usage::UNIFORM), COLOR.with_samples(4).with_usage(Usage::STORAGE)] {
        assert_says(runtime.device().texture("odd", desc), "cannot");
    }
}

#[test]
fn a_state_names_no_stage_of_a_feature_that_is_off() {
    let stages = [
        (Stages::GEOMETRY_SHADER, Features::GEOMETRY),
        (Stages::TESSELLATION_CONTROL_SHADER, Features::TESSELLATION),
        (Stages::TASK_SHADER, Features::MESH_SHADER),
        (Stages::ACCELERATION_BUILD, Features::ACCELERATION),
    ];
    let mut runtime = runtime_without(stages.iter().map(|each| each.1).collect::<Features>() | Features::RAY_QUERY);
    for (stage, _) in stages {
        let result = run(&mut runtime, |graph| {
            let word = graph.buffer_from("word", &[0u32]);
            let state = State::new(stage, Access::SHADER_READ, Layout::Undefined);
            graph.compute("wait").never_cull().require(word.read(), state);
        });
        assert_says(result, "the device lacks");
    }
}

#[test]
fn nothing_is_made_ready_to_present_without_the_extension() {
    let mut runtime = rdg_validation::runtime();
    let kept = runtime.device().texture("kept", COLOR).unwrap();
    let result = run(&mut runtime, |graph| {
        let kept = graph.import(&kept);
        graph.hand_over(kept, State::PRESENT);
    });
    assert_says(result, "the device lacks SWAPCHAIN");
}

#[test]
fn made_up_enumerants_and_flags_are_refused() {
    let plain = || with_vertices(16, &[(0, 0)]);
    let stencil = Some(Stencil { fail: StencilOp::from_raw(8), ..Stencil::write(1) });
    let blend = vec![Blend { mask: ColorComponentFlags::from_raw(16), ..Blend::ADD }];
    for (state, words) in [
        (RasterState { stencil, ..plain() }, "stencil"),
        (RasterState { blend, ..plain() }, "mask"),
        (RasterState { topology: Topology::Patches(0), ..plain() }, "Patches"),
    ] {
        assert_says(pipeline(VERTEX, WHITE, state), words);
    }
    let (stages, access) = (Stages::from_bits_retain(1 << 29), Access::from_bits_retain(1 << 29));
    for state in [State { stages, ..State::ANYTHING }, State { access, ..State::ANYTHING }] {
        let result = run(&mut rdg_validation::runtime(), |graph| {
            let word = graph.buffer_from("word", &[0u32]);
            graph.compute("odd").require(word.read_write(), state);
        });
        assert_says(result, "no stage or access");
    }
}

#[test]
fn a_block_is_matched_to_each_stage_that_has_its_own_types_for_it() {
    #[derive(Params)]
    struct Tints {
        tints: [[f32; 4]; 1],
    }
    let with = |count, main| format!("layout(binding = 0) uniform B {{ vec4 tints[{count}]; }}; {main}");
    let pipeline = pipeline(&with(1, VERTEX), &with(8, WHITE), with_vertices(16, &[(0, 0)])).unwrap();
    assert_says(draw(&mut rdg_validation::runtime(), &pipeline, Tints { tints: [[0.0; 4]] }, 0), "vec4[8]");
}

#[test]
fn a_feature_goes_off_with_those_that_it_needs() {
    for without in [Features::BUFFER_ADDRESS, Features::ACCELERATION] {
        let runtime = runtime_without(without);
        assert_says(runtime.device().acceleration("none", Geometry::Instances(1)), "the device lacks");
        assert!(!runtime.device().profile().features.contains(Features::RAY_QUERY));
    }
}

#[test]
fn a_shader_uses_no_capability_that_is_off() {
    for (extension, value) in [
        ("GL_EXT_shader_explicit_arithmetic_types_int8", "uint(uint8_t(gl_WorkGroupID.x))"),
        ("GL_ARB_shader_group_vote", "uint(anyInvocationARB(gl_WorkGroupID.x > 0))"),
    ] {
        let pipeline = compute(&format!(
            "#extension {extension} : require
            writeonly buffer T {{ uint at; }} target; void main() {{ target.at = {value}; }}"
        ));
        let result = run(&mut rdg_validation::runtime(), |graph| {
            let target = graph.buffer("word", 4).overwrite();
            graph.compute("odd").never_cull().dispatch(&pipeline, Target { target }, [1; 3]);
        });
        assert_says(result, "the device lacks");
    }
}

#[test]
fn vertices_are_aligned_and_within_the_limits() {
    let mut runtime = rdg_validation::runtime();
    let far = VERTEX.replace("= 0", "= 40");
    let cases = [
        (VERTEX, with_vertices(4096, &[(0, 0)]), 0, "stride"),
        (VERTEX, with_vertices(16, &[(0, 4096)]), 0, "offset"),
        (VERTEX, with_vertices(18, &[(0, 0)]), 0, "multiple"),
        (VERTEX, with_vertices(32, &[(0, 2)]), 0, "multiple"),
        (VERTEX, with_vertices(16, &[(0, 0)]), 1, "multiple"),
        (VERTEX, with_vertices(32, &[(0, 0), (0, 16)]), 0, "two"),
        (&far, with_vertices(16, &[(40, 0)]), 0, "location"),
    ];
    for (vertex, state, start, words) in cases {
        assert_says(
            pipeline(vertex, WHITE, state).and_then(|pipeline| draw(&mut runtime, &pipeline, (), start)),
            words,
        );
    }
    draw(&mut runtime, &pipeline(VERTEX, WHITE, with_vertices(16, &[(0, 0)])).unwrap(), (), 4).unwrap();
}

#[test]
fn blending_needs_no_feature_that_is_off() {
    let mut runtime = runtime_without(Features::INDEPENDENT_BLEND);
    let advanced = Blend { color: (BlendFactor::ONE, BlendOp::MULTIPLY_EXT, BlendFactor::ONE), ..Blend::ADD };
    for blend in [Blend::sum(BlendFactor::ONE, BlendFactor::SRC1_COLOR), advanced] {
        let state = RasterState { blend: vec![blend], ..with_vertices(16, &[(0, 0)]) };
        assert_says(pipeline(VERTEX, WHITE, state).and_then(|pipeline| draw(&mut runtime, &pipeline, (), 0)), "blend");
    }
    // The attachment that the shader leaves out has a write mask of its own.
    let white = fullscreen(WHITE, RasterState::default());
    let result = run(&mut runtime, |graph| {
        let [first, second] = ["first", "second"].map(|name| graph.texture(name, COLOR));
        graph.raster("draw").never_cull().color(first).color(second).fullscreen(&white, ());
    });
    assert_says(result, "INDEPENDENT_BLEND");
}

#[test]
fn each_stage_is_fed_by_the_one_before() {
    let mut runtime = rdg_validation::runtime();
    let fragment =
        "layout(location = 1) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";
    let giving =
        |ty| format!("layout(location = 1) out {ty} tint; {}", VERTEX.replace("}", &format!("tint = {ty}(1); }}")));
    for vertex in [VERTEX.to_owned(), giving("uvec4"), giving("vec2")] {
        let pipeline = pipeline(&vertex, fragment, with_vertices(16, &[(0, 0)]));
        assert_says(pipeline.and_then(|pipeline| draw(&mut runtime, &pipeline, (), 0)), "location 1");
    }
}

#[test]
fn each_column_of_a_matrix_and_each_element_of_an_array_has_a_location() {
    let mut runtime = rdg_validation::runtime();
    let vertex = "layout(location = 0) in mat2x4 both; void main() { gl_Position = both[0] + both[1]; }";
    let mut attempt =
        |fragment, attributes| draw(&mut runtime, &pipeline(vertex, fragment, with_vertices(32, attributes))?, (), 0);
    assert_says(attempt(WHITE, &[(0, 0)]), "location 1");
    attempt(WHITE, &[(0, 0), (1, 16)]).unwrap();
    let words = "layout(location = 0) out uvec4 colors[1]; void main() { colors[0] = uvec4(1); }";
    assert_says(attempt(words, &[(0, 0), (1, 16)]), "writes Uint values");
}

#[test]
fn two_stages_cannot_push_different_values_to_one_place() {
    #[derive(Params)]
    struct Both {
        scale: f32,
        grey: f32,
    }
    let vertex =
        format!("layout(push_constant) uniform V {{ float scale; }}; {}", VERTEX.replace("= place", "= scale * place"));
    let fragment = format!("layout(push_constant) uniform F {{ float grey; }}; {}", WHITE.replace("(1)", "(grey)"));
    let mut runtime = rdg_validation::runtime();
    let mut attempt = |fragment: &str| {
        let pipeline = pipeline(&vertex, fragment, with_vertices(16, &[(0, 0)])).unwrap();
        draw(&mut runtime, &pipeline, Both { scale: 1.0, grey: 0.5 }, 0)
    };
    assert_says(attempt(&fragment), "push constants");
    attempt(&fragment.replace("float grey", "layout(offset = 4) float grey")).unwrap();
    attempt(&fragment.replace("float grey", "float scale; float grey")).unwrap();
}

#[test]
fn a_pipeline_and_a_pass_keep_to_the_limits() {
    #[derive(Params)]
    struct Blocks {
        blocks: [Uniform; 16],
    }
    let blocks = compute("uniform B { uint at; } blocks[16]; shared uint sum; void main() { sum = blocks[15].at; }");
    let (deep, paint) = (compute("layout(local_size_z = 64) in; void main() {}"), paint());
    let mut profile = Profile::simulated(1);
    (profile.limits.side_3d, profile.limits.group_size) = (4096, [32; 3]);
    let mut planner = Planner::new(profile);
    let mut refuses = |words, declare: &dyn Fn(&mut Graph)| {
        let mut graph = planner.graph();
        declare(&mut graph);
        assert_says(graph.execute(), words);
    };
    refuses("uniform blocks", &|graph| {
        let block = graph.buffer_from("block", &[0u32; 4]).uniform();
        graph.compute("many").dispatch(&blocks, Blocks { blocks: [block; 16] }, [1; 3]);
    });
    refuses("side of a work group", &|graph| _ = graph.compute("deep").dispatch(&deep, (), [1; 3]));
    refuses("layers", &|graph| {
        let volume = graph.texture("volume", TextureDesc::d3(1, 1, 4096, Format::R32U));
        graph.raster("slices").color(volume);
    });
    refuses("indirect draws", &|graph| {
        let (target, arguments) = (graph.texture("target", WORDS), graph.buffer("arguments", 1 << 31));
        graph.fill(arguments, 0);
        graph.raster("many").color(target).bind(&paint, Value { value: 0 }).draw_indirect(arguments, None);
    });
}

#[test]
fn a_refused_import_leaves_the_owner_its_handle() {
    let (mut runtime, mut planner) = (rdg_validation::runtime(), Planner::new(Profile::simulated(1)));
    let kept = runtime.device().buffer("kept", 4).unwrap();
    let (mut own, mut other) = (runtime.graph(), planner.graph());
    let first = own.import(&kept);
    other.import(&kept);
    assert_eq!(own.import(&kept), first);
    assert_says(other.execute(), "another runtime");
}

#[test]
fn a_closure_gets_the_static_resources_that_its_pass_declared_and_no_others() {
    let mut runtime = rdg_validation::runtime();
    let [declared, other] = [1u32, 2].map(|word| runtime.static_buffer("words", &[word; 4]).unwrap());
    let texture = runtime.static_texture("texels", COLOR, &[0u32; 16]).unwrap();
    let state = State::new(Stages::COMPUTE_SHADER, Access::SHADER_READ, Layout::ShaderRead);
    let mut ask = |buffer: rdg::Buffer| {
        run(&mut runtime, |graph| {
            let (mut pass, texture) = (graph.compute("raw"), texture.view());
            pass.never_cull().require(declared.view().read(), state).require(texture.read(), state);
            pass.run(move |commands| commands.view(texture).and(commands.buffer(buffer)).map(drop));
        })
    };
    ask(declared.view().slice(4..)).unwrap();
    assert_says(ask(other.view()), "did not declare");
}

#[test]
fn no_more_samplers_are_made_than_the_device_allows() {
    #[derive(Params)]
    struct Pictures {
        pictures: [rdg::Sampled; 16],
    }
    let sample = compute(
        "uniform sampler2D pictures[16]; writeonly buffer T { vec4 at; } target;
        void main() { target.at = texture(pictures[15], vec2(0)); }",
    );
    let mut runtime = rdg_validation::runtime();
    // SAFETY: the device is of this instance.
    let properties = unsafe { runtime.device().instance().get_physical_device_properties(runtime.device().physical()) };
    let picture = runtime.static_texture("picture", COLOR, &[0u32; 16]).unwrap();
    let sampler = |number: u32| {
        use rdg::{Filter::*, Wrap::*};
        let wrap = [0, 2, 4].map(|shift| [Repeat, Mirror, Clamp, Border][number as usize >> shift & 3]);
        let [magnify, minify, mip] = [6, 7, 8].map(|shift| [Nearest, Linear][number as usize >> shift & 1]);
        Sampler { magnify, minify, mip, wrap, anisotropy: 1 + (number >> 9) as u8, ..Sampler::LINEAR }
    };
    let mut use_samplers = |numbers: std::ops::Range<u32>| {
        run(&mut runtime, |graph| {
            for first in numbers.clone().step_by(16) {
                let pictures =
                    std::array::from_fn(|index| picture.sampled(sampler((first + index as u32).min(numbers.end - 1))));
                let target = graph.buffer("target", 16).overwrite();
                graph.compute("sample").never_cull().dispatch(
                    &sample,
                    (Pictures { pictures }, Target { target }),
                    [1; 3],
                );
            }
        })
    };
    let limit = properties.limits.max_sampler_allocation_count;
    use_samplers(0..limit).unwrap();
    assert_says(use_samplers(limit..limit + 1), "different samplers");
    use_samplers(0..16).unwrap();
}
