//! The specular filters behind one interface.

use std::ops::Range;

use rdg::{Buffer, Graph, Texture, TextureDesc, TextureKind};

use super::gather::{Effort, Gather};
use super::{FORMAT, Filter, Form, Settings, Source, capture, invalid, unreal};
use crate::Result;

/// Convolves skies with the GGX lobe of each mip.
///
/// Keep it between frames and skies: making one takes some milliseconds, and its first use uploads a table, which ties
/// it to that runtime.
#[derive(Debug)]
pub struct Prefilter {
    size: u32,
    roughness: Vec<f32>,
    algorithm: Algorithm,
}

#[derive(Debug)]
enum Algorithm {
    Gather(Gather),
    Unreal(Form),
}

/// What the first half of a filter leaves for the second, which may run in later frames.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prepared<T = Texture, B = Buffer> {
    pub chain: Option<T>,
    pub tree: Option<B>,
}

impl Prefilter {
    /// A filter for cubes of this shape.
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self::with_roughness(settings.filter, settings.size, settings.ladder.roughness(settings.mip_count()?)))
    }

    /// Makes a cube of irradiance over pi: at roughness 1, GGX is the cosine lobe.
    pub(super) fn cosine(size: u32) -> Self {
        Self::with_roughness(Filter::Best, size, vec![1.0])
    }

    fn with_roughness(filter: Filter, size: u32, roughness: Vec<f32>) -> Self {
        let algorithm = match filter {
            Filter::Best => Algorithm::Gather(Gather::new(Effort::Best, size, &roughness)),
            Filter::Fast => Algorithm::Gather(Gather::new(Effort::Fast, size, &roughness)),
            Filter::Unreal(form) => Algorithm::Unreal(form),
        };
        Self { size, roughness, algorithm }
    }

    /// The cube that this fills, in [`FORMAT`].
    pub fn desc(&self) -> TextureDesc {
        TextureDesc::cube(self.size, FORMAT).with_mips(self.roughness.len() as u32)
    }

    /// Adds the passes that fill every mip of `target`, a cube shaped like [`desc`](Self::desc).
    ///
    /// No texel comes out brighter than the brightest of the source, so a target in the source's format cannot overflow.
    pub fn filter(&mut self, graph: &mut Graph, source: Source, target: Texture) -> Result<()> {
        let shape = (target.desc().kind, target.layers(), target.extent()[0], target.mips() as usize);
        if shape != (TextureKind::Cube, 6, self.size, self.roughness.len()) {
            return Err(invalid(format!(
                "the target is {}, but the filter was made for {}",
                target.desc(),
                self.desc()
            )));
        }
        self.filter_mips(graph, source, &each_mip(target))
    }

    pub(super) fn filter_mips(&mut self, graph: &mut Graph, source: Source, targets: &[Texture]) -> Result<()> {
        let prepared = self.prepare(graph, source, targets)?;
        self.finish(graph, prepared, targets, 0..6)
    }

    pub(super) fn prepare(&self, graph: &mut Graph, source: Source, targets: &[Texture]) -> Result<Prepared> {
        match self.algorithm {
            Algorithm::Gather(ref gather) => {
                Ok(Prepared { chain: None, tree: graph.scope("tree", |graph| gather.prepare(graph, source, targets))? })
            }
            Algorithm::Unreal(form) => {
                let chain = graph.texture("radiance", self.desc().all_mips());
                capture(graph, source, chain.mip(0))?;
                graph.scope("mips", |graph| unreal::mips(graph, chain, form))?;
                Ok(Prepared { chain: Some(chain), tree: None })
            }
        }
    }

    pub(super) fn finish(
        &mut self,
        graph: &mut Graph,
        prepared: Prepared,
        targets: &[Texture],
        faces: Range<u32>,
    ) -> Result<()> {
        graph.scope("specular", |graph| match (&mut self.algorithm, prepared) {
            (Algorithm::Gather(gather), Prepared { tree: Some(tree), .. }) => {
                gather.filter(graph, tree, targets, faces)
            }
            (&mut Algorithm::Unreal(form), Prepared { chain: Some(chain), .. }) => (targets
                .iter()
                .zip(&self.roughness))
            .try_for_each(|(&target, &roughness)| unreal::filter(graph, chain, roughness, target, faces.clone(), form)),
            // Every mip is a mirror.
            _ => Ok(()),
        })
    }
}

pub(super) fn each_mip(cube: Texture) -> Vec<Texture> {
    (0..cube.mips()).map(|mip| cube.mip(mip)).collect()
}
