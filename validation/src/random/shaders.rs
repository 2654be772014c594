//! The pipelines of the random graphs: variants of one shader, compiled as they are first needed.

use std::collections::HashMap;

use rdg::{Compare, ComputePipeline, Format, RasterPipeline, RasterState, Stage, Stencil, VertexBuffer};

const VERTEX: &str = "#version 460
layout(location = 0) in uint word;
layout(location = 0) flat out uint toFragment;
void main() {
    gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
    toFragment = word;
}";

/// How a draw treats depth and stencil: none if it has no test, else whether it writes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Tests {
    pub depth: Option<bool>,
    pub stencil: Option<bool>,
}

/// Pipelines for random graphs. Keep one for many graphs.
#[derive(Default)]
pub struct Pipelines {
    compute: HashMap<[&'static str; 3], ComputePipeline>,
    raster: HashMap<(&'static str, usize, Tests), RasterPipeline>,
}

fn variant(defines: &[&str]) -> String {
    let defines: String = defines.iter().map(|define| format!("#define {define}\n")).collect();
    format!("#version 460\n{defines}{}", include_str!("mix.glsl"))
}

impl Pipelines {
    pub(super) fn compute(&mut self, source: &'static str, target: &'static str, updates: bool) -> ComputePipeline {
        let access = if updates { "UPDATES" } else { "REPLACES" };
        let compile =
            || rdg_shaders::compute(&variant(&["COMPUTE", source, target, access])).expect("it is valid GLSL");
        self.compute.entry([source, target, access]).or_insert_with(compile).clone()
    }

    pub(super) fn raster(&mut self, source: &'static str, colors: usize, tests: Tests) -> RasterPipeline {
        let compile = || {
            let stages = [(Stage::Vertex, VERTEX), (Stage::Fragment, &variant(&[source, &format!("COLORS {colors}")]))];
            let [vertex, fragment] =
                stages.map(|(stage, text)| rdg_shaders::glsl(stage, text).expect("it is valid GLSL"));
            let state = RasterState {
                vertices: vec![VertexBuffer::packed(0, &[Format::R32U])],
                depth_test: tests.depth.map(|_| Compare::Less),
                depth_write: tests.depth == Some(true),
                stencil: tests
                    .stencil
                    .map(|writes| if writes { Stencil::write(1) } else { Stencil::test(Compare::NotEqual, 1) }),
                ..RasterState::default()
            };
            RasterPipeline::new(&[&vertex, &fragment], state).expect("the stages fit")
        };
        self.raster.entry((source, colors, tests)).or_insert_with(compile).clone()
    }
}
