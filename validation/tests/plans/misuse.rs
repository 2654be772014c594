//! Each misuse is a typed error before anything is recorded, and its text is under snapshot.

use rdg::{
    Buffer, ComputePipeline, Face, Format, Graph, Params, Problem, Read, Sampled, Sampler, Texture, TextureDesc, Write,
};

use crate::kit::COLOR;

#[derive(Params)]
struct Blur {
    source: Sampled,
    target: Write<Texture>,
    radius: f32,
}

fn blur_shader() -> ComputePipeline {
    let source = "#version 460
        uniform sampler2D source;
        layout(rgba8) writeonly uniform image2D target;
        uniform Constants { float radius; };
        void main() { imageStore(target, ivec2(0), texture(source, vec2(radius))); }";
    named("blur", source)
}

fn named(name: &str, source: &str) -> ComputePipeline {
    let unnamed = rdg_shaders::glsl(rdg::Stage::Compute, source).unwrap();
    ComputePipeline::new(&rdg::Shader::new(name, unnamed.words()).unwrap()).unwrap()
}

fn blur(source: Texture, target: Texture) -> Blur {
    Blur { source: source.sampled(Sampler::LINEAR), target: target.overwrite(), radius: 1.0 }
}

/// The text of an error, with each source line checked against this file and replaced by the call that stands there.
fn text(error: &rdg::Error) -> String {
    let (message, marker) = (error.to_string(), concat!(file!(), ":"));
    let mut pieces = message.split(marker);
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let (number, rest) = piece.split_once(')').unwrap();
        let line = include_str!("misuse.rs").lines().nth(number.parse::<usize>().unwrap() - 1).unwrap();
        let name = text.rsplit('"').nth(1).unwrap();
        assert!(line.contains(&format!("(\"{name}\"")), "line {number} does not declare {name:?}");
        format!("{text}its line){rest}")
    })
}

/// A test that `$body` is refused with a problem that matches `$problem`.
macro_rules! misuse {
    ($($name:ident: $problem:pat => $body:expr;)*) => {$(
        #[test]
        fn $name() {
            let declare: fn(&mut Graph) = $body;
            let mut planner = rdg_validation::planner(1);
            let mut graph = planner.graph();
            declare(&mut graph);
            let error = graph.execute().unwrap_err();
            assert!(matches!(error.problem(), Some($problem)), "{error:?}");
            assert_eq!(planner.stats().frames, 0);
            insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(text(&error)) });
        }
    )*};
}

/// A source that has been written, and a target.
fn pair(graph: &mut Graph) -> (Texture, Texture) {
    let source = graph.texture("source", COLOR.all_mips());
    graph.clear(source, [0.0; 4]);
    (source, graph.texture("target", COLOR))
}

misuse! {
    unwritten_mip: Problem::ReadBeforeWrite { .. } => |graph| {
        let (chain, target) = (graph.texture("chain", COLOR.with_mips(3)), graph.texture("target", COLOR));
        graph.clear(chain.mip_range(..2), [0.0; 4]);
        graph.compute("blur").dispatch(&blur_shader(), blur(chain, target), [1; 3]);
    };
    unwritten_face: Problem::ReadBeforeWrite { .. } => |graph| {
        let sky = graph.texture("sky", TextureDesc::cube(8, Format::RGBA8));
        Face::ALL[..5].iter().for_each(|&face| graph.clear(sky.face(face), [0.0; 4]));
        _ = graph.transfer("save").read_back(sky);
    };
    sampled_and_written: Problem::Conflict { .. } => |graph| {
        let (source, _) = pair(graph);
        graph.compute("blur").dispatch(&blur_shader(), blur(source, source.mip(1)), [1; 3]);
    };
    mip_out_of_range: Problem::OutOfRange { .. } => |graph| {
        let (source, target) = pair(graph);
        graph.compute("blur").dispatch(&blur_shader(), blur(source.mip(7), target), [1; 3]);
    };
    layer_out_of_range: Problem::OutOfRange { .. } => |graph| {
        let cascades = graph.texture("cascades", TextureDesc::array(8, 8, 4, Format::D32));
        graph.raster("shadow").depth(cascades.layer(4));
    };
    bytes_out_of_range: Problem::OutOfRange { .. } => |graph| {
        let counts = graph.buffer("counts", 64);
        graph.transfer("reset").fill(counts.slice(32..96), 0);
    };
    missing_parameter: Problem::MissingParameter { .. } => |graph| {
        #[derive(Params)]
        struct NoSource { target: Write<Texture>, radius: f32 }
        let (_, target) = pair(graph);
        graph.compute("blur").dispatch(&blur_shader(), NoSource { target: target.overwrite(), radius: 1.0 }, [1; 3]);
    };
    unknown_parameter: Problem::UnknownParameter { .. } => |graph| {
        #[derive(Params)]
        struct Extra { sigma: f32 }
        let (source, target) = pair(graph);
        graph.compute("blur").dispatch(&blur_shader(), (blur(source, target), Extra { sigma: 1.0 }), [1; 3]);
    };
    mistyped_value: Problem::MistypedParameter { .. } => |graph| {
        #[derive(Params)]
        struct WholeRadius { source: Sampled, target: Write<Texture>, radius: u32 }
        let (source, target) = pair(graph);
        let Blur { source, target, .. } = blur(source, target);
        graph.compute("blur").dispatch(&blur_shader(), WholeRadius { source, target, radius: 1 }, [1; 3]);
    };
    mistyped_texture: Problem::MistypedParameter { .. } => |graph| {
        let ((source, _), wide) = (pair(graph), graph.texture("wide", TextureDesc::d2(8, 8, Format::RGBA16F)));
        graph.compute("blur").dispatch(&blur_shader(), blur(source, wide), [1; 3]);
    };
    shader_writes_what_was_declared_as_read: Problem::ParameterAccess { .. } => |graph| {
        #[derive(Params)]
        struct Count { counts: Read<Buffer> }
        let count = named("count", "#version 460\nbuffer Counts { uint total; } counts; void main() { counts.total += 1; }");
        let counts = graph.buffer_from("counts", &[0u32]);
        graph.compute("count").dispatch(&count, Count { counts: counts.read() }, [1; 3]);
    };
    handle_from_another_graph: Problem::ForeignHandle { .. } => |graph| {
        let (foreign, _) = pair(&mut rdg_validation::planner(1).graph());
        let (_, target) = pair(graph);
        graph.compute("blur").dispatch(&blur_shader(), blur(foreign, target), [1; 3]);
    };
    cycle: Problem::Cycle { .. } => |graph| {
        let (source, target) = pair(graph);
        let first = graph.compute("blur").dispatch(&blur_shader(), blur(source, target), [1; 3]).id();
        let second = graph.raster("draw").color(target).id();
        let third = graph.compute("marker").never_cull().after(second).id();
        _ = graph.read_back(target);
        graph.order(third, first);
    };
    attachments_of_different_sizes: Problem::AttachmentMismatch { .. } => |graph| {
        let (source, target) = pair(graph);
        graph.raster("draw").color(target).color(source.mip(1));
    };
    attachments_of_different_sample_counts: Problem::AttachmentMismatch { .. } => |graph| {
        let (_, target) = pair(graph);
        let depth = graph.texture("depth", TextureDesc::d2(64, 64, Format::D32).with_samples(4));
        graph.raster("draw").color(target).depth(depth);
    };
    unsupported_format: Problem::UnsupportedFormat { .. } => |graph| {
        let compressed = graph.texture("compressed", TextureDesc::d2(8, 8, Format::BC7));
        graph.raster("draw").color(compressed);
    };
    empty_texture: Problem::BadSize { .. } => |graph| _ = graph.texture("minimised", TextureDesc::d2(0, 720, Format::RGBA8));
    empty_buffer: Problem::BadSize { .. } => |graph| _ = graph.buffer("lights", 0);
    huge_texture: Problem::BadSize { .. } => |graph| _ = graph.texture("poster", TextureDesc::d2(100_000, 8, Format::RGBA8));
    huge_buffer: Problem::BadSize { .. } => |graph| _ = graph.buffer("points", 1 << 40);
    huge_dispatch: Problem::Limit { .. } => |graph| {
        let (source, target) = pair(graph);
        graph.compute("blur").dispatch(&blur_shader(), blur(source, target), [1 << 20, 1, 1]);
    };
}

#[test]
fn clear_values_and_dispatch_sizes_are_checked_in_new_and_known_frames() {
    let (mut profile, blur_shader) = (rdg::Profile::simulated(1), blur_shader());
    profile.limits.groups = [1 << 20, 100, 100];
    let cases = [
        (1.0, [100, 27, 1], ""),
        (0.0, [1 << 20, 100, 100], ""),
        (1.5, [1; 3], "depth is cleared"),
        (f32::NAN, [1; 3], "depth is cleared"),
        (0.5, [1, 101, 1], "work groups"),
    ];
    let mut known = rdg::Planner::new(profile.clone());
    for (depth, groups, words) in cases {
        for planner in [&mut rdg::Planner::new(profile.clone()), &mut known] {
            let mut graph = planner.graph();
            let (source, target) = (graph.texture("source", COLOR), graph.texture("target", COLOR));
            let plane = graph.texture("depth", TextureDesc { format: Format::D32, ..COLOR });
            graph.raster("draw").color(source.cleared(7.0)).depth(plane.cleared(depth));
            graph.compute("blur").never_cull().dispatch(&blur_shader, blur(source, target), groups);
            let said = graph.execute().err().map(|error| error.to_string()).unwrap_or_default();
            assert!(said.contains(words) && said.is_empty() == words.is_empty(), "{depth}, {groups:?}: {said:?}");
        }
    }
    assert_eq!(known.stats().compiles, 1);
}

#[test]
fn handle_from_the_last_frame() {
    let mut planner = rdg_validation::planner(1);
    let mut stale = None;
    // The frames are alike but for the handle, so that the cached plan must not serve the second.
    let [first, second] = [(); 2].map(|()| {
        let mut graph = planner.graph();
        let (source, target) = pair(&mut graph);
        graph.compute("blur").dispatch(&blur_shader(), blur(*stale.get_or_insert(source), target), [1; 3]);
        graph.execute()
    });
    first.unwrap();
    let error = second.unwrap_err();
    assert!(matches!(error.problem(), Some(Problem::ForeignHandle { .. })));
    insta::assert_snapshot!(text(&error));
}

#[test]
fn vertices_between_a_read_and_a_write_of_storage() {
    #[derive(Params)]
    struct Data<T: Params> {
        data: T,
    }
    let [reader, writer] = ["readonly", "writeonly"].map(|access| {
        let source = format!("#version 460\n{access} buffer B {{ uint at; }} data; void main() {{}}");
        let shader = rdg_shaders::glsl(rdg::Stage::Vertex, &source).unwrap();
        rdg::RasterPipeline::new(&[&shader], Default::default()).unwrap()
    });
    let [without, with] = [false, true].map(|as_vertices| {
        let mut planner = rdg_validation::planner(1);
        let mut graph = planner.graph();
        let (buffer, target) = (graph.buffer("data", 4), graph.texture("target", COLOR));
        graph.fill(buffer, 0);
        let mut pass = graph.raster("draw");
        pass.color(target).bind(&reader, Data { data: buffer.read() });
        if as_vertices {
            pass.vertices(0, buffer);
        }
        pass.bind(&writer, Data { data: buffer.write() });
        graph.execute()
    });
    without.unwrap();
    assert!(matches!(with.unwrap_err().problem(), Some(Problem::Conflict { .. })));
}
