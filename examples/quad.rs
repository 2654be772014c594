//! A global shader with a three-valued switch draws a red, a green and a blue quad, one in each view, over the colour
//! and depth that are already there.
//!
//! `cargo run --example quad` writes out/quad.png.

use std::error::Error;

use rdg::{Compare, Config, Format, Graph, RasterState, Rect, Runtime, Texture, TextureDesc, Topology};
use rdg_shaders::{Domain, ShaderDef, Sources, domain, options, sources};

static GLSL: Sources = sources!("examples", ["quad.glsl"]);

options! { enum Color { Red, Green, Blue } }
domain! { struct Quad { color: Color } }

static QUAD: ShaderDef<Quad> = ShaderDef::global("quad", &GLSL).vertex("quad.glsl").fragment("quad.glsl");

/// The side of each view. The three lie in a row.
const VIEW: u32 = 128;

fn draw_quad(graph: &mut Graph, color: Texture, depth: Texture, view: Rect, quad: Quad) -> rdg_shaders::Result<()> {
    let state =
        RasterState { topology: Topology::TriangleStrip, depth_test: Some(Compare::Greater), ..Default::default() };
    let pipeline = QUAD.raster_pipeline(quad, &state)?;
    graph.raster("quad").color(color).depth(depth.read()).viewport(view).bind(&pipeline, ()).draw(0..4, 0..1);
    Ok(())
}

/// A stand-in for a scene: a grey background, and a pale bar across it that is nearer than the quads.
fn draw_scene(graph: &mut Graph, color: Texture, depth: Texture) -> rdg_shaders::Result<()> {
    let bar =
        "#version 460\nlayout(location = 0) out vec4 c; void main() { c = vec4(vec3(0.8), 1); gl_FragDepth = 0.9; }";
    let state = RasterState { depth_test: Some(Compare::Greater), depth_write: true, ..Default::default() };
    graph
        .raster("scene")
        .color(color.cleared([0.2, 0.2, 0.2, 1.0]))
        .depth(depth.cleared(0.0))
        .viewport(Rect { x: 0, y: VIEW / 2, width: 3 * VIEW, height: VIEW / 8 })
        .fullscreen(&rdg_shaders::fullscreen(bar, state)?, ());
    Ok(())
}

fn render(runtime: &mut Runtime) -> Result<Vec<[u8; 4]>, Box<dyn Error>> {
    let mut graph = runtime.graph();
    let color = graph.texture("color", TextureDesc::d2(3 * VIEW, VIEW, Format::RGBA8));
    let depth = graph.texture("depth", TextureDesc::d2(3 * VIEW, VIEW, Format::D32));
    draw_scene(&mut graph, color, depth)?;
    for (index, quad) in (0..).zip(Quad::all()) {
        draw_quad(&mut graph, color, depth, Rect { x: index * VIEW, y: 0, width: VIEW, height: VIEW }, quad)?;
    }
    let pixels = graph.read_back(color);
    graph.execute()?;
    Ok(runtime.read(pixels)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let pixels = render(&mut Runtime::new(Config::default())?)?;
    std::fs::create_dir_all("out")?;
    Ok(image::save_buffer("out/quad.png", pixels.as_flattened(), 3 * VIEW, VIEW, image::ColorType::Rgba8)?)
}

#[test]
fn each_view_has_its_quad_behind_the_bar() {
    let pixels = render(&mut rdg_validation::runtime()).unwrap();
    let row = |y: u32| [0, 1, 2].map(|view| pixels[(y * 3 * VIEW + view * VIEW + VIEW / 2) as usize]);
    assert_eq!(row(8), [[51, 51, 51, 255]; 3]);
    assert_eq!(row(40), [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]]);
    assert_eq!(row(70), [[204, 204, 204, 255]; 3]);
}
