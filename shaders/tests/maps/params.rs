//! A parameter struct that disagrees with its shader is an error that shows both sides.

use bytemuck::{Pod, Zeroable};
use rdg::{Buffer, Graph, Params, Planner, Profile, Read, Value, Write, glam::Vec2};

/// The error of dispatching a shader with these declarations, without the pass's place.
fn complaint<P: Params>(declarations: &str, params: impl FnOnce(Buffer) -> P) -> String {
    let pipeline = rdg_shaders::compute(&format!("#version 460\n{declarations}\nvoid main() {{}}")).unwrap();
    let mut planner = Planner::new(Profile::simulated(1));
    let mut graph: Graph = planner.graph();
    let buffer = graph.buffer_from("data", &[0u32; 16]);
    graph.compute("pass").dispatch(&pipeline, params(buffer), [1; 3]).never_cull();
    let error = graph.execute().unwrap_err();
    assert!(error.to_string().contains("params.rs"), "{error}");
    error.problem().unwrap().to_string().replace("\"inline\"", "S")
}

#[derive(Params)]
struct Scale<T: Params> {
    scale: T,
}

#[test]
fn name() {
    assert_eq!(
        complaint("uniform U { float scale; float bias; };", |_| Scale { scale: 1.0f32 }),
        "shader S needs parameter `bias` (float), which the parameters lack"
    );
    assert_eq!(
        complaint("readonly buffer size { float x; };", |buffer| (
            Scale { scale: 1.0f32 },
            Size { size: buffer.read() }
        )),
        "shader S has no parameter `scale`; it has `size`. Mark the field #[param(optional)] if that is intended"
    );
}

#[derive(Params)]
struct Size {
    size: Read<Buffer>,
}

#[test]
fn value_type() {
    assert_eq!(
        complaint("uniform U { vec3 scale; };", |_| Scale { scale: Vec2::ONE }),
        "parameter `scale` is vec2 in Rust, but vec3 in shader S"
    );
}

#[test]
fn resource_type() {
    assert_eq!(
        complaint("uniform sampler2D scale;", |buffer| Scale { scale: buffer.read() }),
        "parameter `scale` is Read<Buffer> in Rust, but a combined image sampler in shader S"
    );
}

#[test]
fn array_length() {
    assert_eq!(
        complaint("uniform U { vec2 scale[5]; };", |_| Scale { scale: [Vec2::ONE; 6] }),
        "parameter `scale` is vec2[6] in Rust, but vec2[5] in shader S"
    );
}

#[test]
fn access() {
    assert_eq!(
        complaint("buffer scale { float x; };", |buffer| Scale { scale: buffer.read() }),
        "parameter `scale` is declared Read<Buffer>, but is writable (it lacks `readonly`) in shader S"
    );
    assert_eq!(
        complaint("readonly buffer scale { float x; };", |buffer| Scale::<Write<Buffer>> { scale: buffer.write() }),
        "parameter `scale` is declared Write<Buffer>, but is read-only in shader S"
    );
}

#[derive(Clone, Copy, Pod, Zeroable, Value)]
#[repr(C)]
struct Light {
    power: f32,
    position: Vec2,
}

#[test]
fn offset() {
    let shader = "struct Light { float power; vec2 position; }; uniform U { Light scale; };";
    assert_eq!(
        complaint(shader, |_| Scale { scale: Light::zeroed() }),
        "parameter `scale.position` is at offset 4 in Rust, but at offset 8 in shader S"
    );
}

#[test]
fn array_stride() {
    let shader = "layout(std140) uniform scale { layout(offset = 16) float bands[5]; };";
    #[derive(Clone, Copy, Pod, Zeroable, Value)]
    #[repr(C)]
    struct Bands {
        padding: [f32; 4],
        bands: [f32; 5],
    }
    assert_eq!(
        complaint(shader, |_| Scale { scale: Bands::zeroed() }),
        "parameter `scale.bands` is float[5] with stride 4 in Rust, but laid out with stride 16 in shader S"
    );
}
