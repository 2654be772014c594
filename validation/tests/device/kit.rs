//! Small shaders and passes that many tests use.

use rdg::{
    Buffer, ComputePipeline, Format, Graph, Params, RasterPipeline, RasterState, Read, Readback, Runtime, TextureDesc,
    Write,
};

pub const WORDS: TextureDesc = TextureDesc::d2(4, 4, Format::R32U);

pub fn compute(body: &str) -> ComputePipeline {
    rdg_shaders::compute(&format!("#version 460\n{body}")).unwrap()
}

pub fn fullscreen(body: &str, state: RasterState) -> RasterPipeline {
    rdg_shaders::fullscreen(&format!("#version 460\n{body}"), state).unwrap()
}

#[derive(Params)]
pub struct Value {
    pub value: u32,
}

#[derive(Params)]
pub struct Target {
    pub target: Write<Buffer>,
}

#[derive(Params)]
pub struct Source {
    pub source: Read<Buffer>,
}

/// Draws `value` to an integer attachment.
pub fn paint() -> RasterPipeline {
    let body = "layout(binding = 0) uniform C { uint value; }; layout(location = 0) out uint color; void main() { color = value; }";
    fullscreen(body, RasterState::default())
}

/// Adds `value` to one word of `source` for each work group.
pub fn adder() -> ComputePipeline {
    compute(
        "readonly buffer S { uint at[]; } source; writeonly buffer T { uint at[]; } target; uniform C { uint value; };
        void main() { target.at[gl_WorkGroupID.x] = source.at[gl_WorkGroupID.x] + value; }",
    )
}

pub fn addition(source: Buffer, target: Buffer, value: u32) -> impl Params {
    (Source { source: source.read() }, Target { target: target.overwrite() }, Value { value })
}

/// A new buffer with `value` added to each word of `source`.
pub fn add(graph: &mut Graph, adder: &ComputePipeline, source: Buffer, value: u32) -> Buffer {
    let target = graph.buffer("sum", source.size());
    graph.compute("add").dispatch(adder, addition(source, target, value), [source.size() as u32 / 4, 1, 1]);
    target
}

/// Executes a frame, and returns the words that it reads back.
pub fn frame(runtime: &mut Runtime, declare: impl FnOnce(&mut Graph) -> Readback) -> Vec<u32> {
    let mut graph = runtime.graph();
    let readback = declare(&mut graph);
    graph.execute().unwrap_or_else(|error| panic!("{error}"));
    runtime.read(readback).unwrap()
}
