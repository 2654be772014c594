//! From a lit view to a picture: anti-aliasing, accumulation and tone mapping.

use glam::IVec2;
use rdg::{Graph, Params, RasterState, ReadWrite, Sampled, Sampler, Texture};
use rdg_shaders::{AnyShader, ShaderDef, Sources, sources};

use crate::Result;

static GLSL: Sources = sources!("src/post/glsl", ["resolve.comp", "tone_map.frag"]).with(&[&crate::texture::GLSL]);
pub(crate) static RESOLVE: ShaderDef = ShaderDef::global("resolve", &GLSL).compute("resolve.comp");
static TONE_MAP: ShaderDef = ShaderDef::global("tone_map", &GLSL).fullscreen("tone_map.frag");

/// This module's shaders.
pub static SHADERS: &[&dyn AnyShader] = &[&RESOLVE, &TONE_MAP];

/// How a view enters a picture.
#[derive(Clone, Copy, Params)]
pub(crate) struct Resolve {
    pub offset: IVec2,
    pub mirror: bool,
    pub smooth_edges: bool,
    /// The rest of the result is what the picture held.
    pub share: f32,
}

impl Resolve {
    /// `target` is RGBA32F, and has contents.
    pub fn apply(self, graph: &mut Graph, source: Texture, target: Texture) -> Result<()> {
        #[derive(Params)]
        struct Textures {
            source: Sampled,
            target: ReadWrite<Texture>,
        }
        let textures = Textures { source: source.sampled(Sampler::NEAREST), target: target.read_write() };
        graph.compute("resolve").dispatch(&RESOLVE.compute_pipeline(())?, (self, textures), source.groups([8, 8, 1]));
        Ok(())
    }
}

/// Maps linear, premultiplied `source`, times `exposure`, through an ACES curve to sRGB with straight alpha.
///
/// `target` may have an sRGB format or a plain one: it gets the same bytes.
pub fn tone_map(graph: &mut Graph, source: Texture, target: Texture, exposure: f32) -> Result<()> {
    #[derive(Params)]
    struct ToneMap {
        source: Sampled,
        exposure: f32,
        encode: bool,
    }
    let params = ToneMap { source: source.sampled(Sampler::NEAREST), exposure, encode: !target.format().is_srgb() };
    let pipeline = TONE_MAP.raster_pipeline((), &RasterState::default())?;
    graph.raster("tone map").color(target.overwrite()).fullscreen(&pipeline, params);
    Ok(())
}
