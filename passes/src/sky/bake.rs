//! From a sky in memory to a sky light in memory, in one frame.

use glam::Vec4;
use rdg::{Graph, Readback, Runtime, Texture, TextureDesc};
use rdg_assets::Picture;
use rdg_assets::cube::Cube;

use super::prefilter::each_mip;
use super::{Baked, FORMAT, Harmonics, Placement, Prefilter, Settings, Sky, Source, brdf_table, project};
use crate::Result;

const DIFFUSE_SIZE: u32 = 32;
const BRDF_SIZE: u32 = 128;
/// With its mips, a larger cube is past the 2 GiB that some devices allow one image.
const MAX_WHOLE_CUBE: u32 = 2048;

/// What to bake beside the specular cube and the SH.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// [`Baked::diffuse`].
    pub diffuse: bool,
    /// [`Baked::brdf`].
    pub brdf: bool,
}

/// Bakes any number of skies with the same settings, on one runtime.
#[derive(Debug)]
pub struct Baker {
    settings: Settings,
    specular: Prefilter,
    diffuse: Option<Prefilter>,
    brdf: bool,
}

impl Baker {
    /// Needs no device.
    pub fn new(settings: Settings, extras: Extras) -> Result<Self> {
        let diffuse = extras.diffuse.then(|| Prefilter::cosine(DIFFUSE_SIZE));
        Ok(Self { settings, specular: Prefilter::new(settings)?, diffuse, brdf: extras.brdf })
    }

    /// The widest panorama that adds detail at this size and that the device takes. Give it to the reader of skies.
    pub fn useful_width(&self, runtime: &Runtime) -> u32 {
        // 4,096 keeps a sun's place to a thousandth of a radian, which the SH need. At 14,336 it still fits one upload.
        (4 * self.settings.size).clamp(4096, 14336).min(runtime.device().profile().limits.side_2d)
    }

    /// Runs one frame and waits for it.
    pub fn bake(&mut self, runtime: &mut Runtime, sky: &Sky, placement: Placement) -> Result<Baked> {
        let mut graph = runtime.graph();
        let source = Source::upload(&mut graph, sky, placement)?;

        let harmonics = graph.buffer("harmonics", Harmonics::BYTES);
        graph.scope("SH and brightness", |graph| project(graph, source, harmonics))?;
        let harmonics = graph.read_back(harmonics);
        let specular = filter(&mut graph, "specular", &mut self.specular, source)?;
        let diffuse = match &mut self.diffuse {
            Some(prefilter) => graph.scope("diffuse", |graph| filter(graph, "diffuse", prefilter, source))?,
            None => Vec::new(),
        };
        let brdf = self.brdf.then(|| graph.texture("BRDF table", TextureDesc::d2(BRDF_SIZE, BRDF_SIZE, FORMAT)));
        let brdf = brdf.map(|table| brdf_table(&mut graph, table).map(|()| graph.read_back(table))).transpose()?;
        graph.execute()?;

        let harmonics: Harmonics = runtime.read(harmonics)?[0];
        let brdf = brdf.map(|ticket| runtime.read(ticket)).transpose()?;
        let mut cubes = |mips: Vec<(u32, Readback)>| -> Result<Vec<Cube>> {
            mips.into_iter().map(|(size, ticket)| Ok(Cube { size, texels: runtime.read(ticket)? })).collect()
        };
        Ok(Baked {
            specular: cubes(specular)?,
            ladder: self.settings.ladder,
            sh: harmonics.radiance.map(Vec4::truncate),
            diffuse_sh: harmonics.diffuse.map(Vec4::truncate),
            average_brightness: harmonics.average_brightness.x,
            diffuse: cubes(diffuse)?.pop(),
            brdf: brdf.map(|pixels| Picture { width: BRDF_SIZE, height: BRDF_SIZE, pixels }),
        })
    }
}

/// Filters into a new cube and reads each mip back.
fn filter(
    graph: &mut Graph,
    name: &'static str,
    prefilter: &mut Prefilter,
    source: Source,
) -> Result<Vec<(u32, Readback)>> {
    let desc = prefilter.desc();
    let mips: Vec<Texture> = if desc.width <= MAX_WHOLE_CUBE {
        each_mip(graph.texture(name, desc))
    } else {
        (0..desc.mips).map(|mip| graph.texture(name, TextureDesc::cube(desc.width >> mip, FORMAT))).collect()
    };
    prefilter.filter_mips(graph, source, &mips)?;
    Ok(mips.into_iter().map(|mip| (mip.extent()[0], graph.read_back(mip))).collect())
}
