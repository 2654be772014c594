//! Scaling one texture into another by drawing it.

use rdg::{Graph, Params, RasterState, Sampled, Sampler, Texture};
use rdg_shaders::ShaderDef;

use super::GLSL;
use crate::{Error, Result};

pub(super) static SHADER: ShaderDef = ShaderDef::global("blit", &GLSL).fullscreen("blit.frag");

#[derive(Params)]
struct Blit {
    source: Sampled,
}

/// Stretches the first mip of the view `source` over the first mip of the view `target`, layer by layer.
///
/// Unlike [`rdg::Pass::blit`], this draws: the source can be depth or a reinterpreted view, and the target needs only
/// to be a colour attachment, as a swapchain image always is. Neither can hold integers, nor be a volume.
///
/// # Errors
///
/// If the views have different numbers of layers.
#[track_caller]
pub fn blit(graph: &mut Graph, source: Texture, target: Texture, sampler: Sampler) -> Result<()> {
    if source.layers() != target.layers() || target.extent()[2] > 1 {
        let [source, target] = [source, target].map(|view| view.groups([1; 3])[2]);
        let reason =
            format!("needs equal layers and no volume, but the source is {source} deep and the target {target}");
        return Err(Error::Invalid { pass: "blit", reason });
    }
    let pipeline = SHADER.raster_pipeline((), &RasterState::default())?;
    for layer in 0..target.layers() {
        let [source, target] = [source, target].map(|view| view.mip(0).layer(layer));
        graph.raster("blit").color(target.overwrite()).fullscreen(&pipeline, Blit { source: source.sampled(sampler) });
    }
    Ok(())
}
