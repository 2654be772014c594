//! The compiled stages of one permutation, and the pipelines made from them.

use std::sync::{Arc, OnceLock, RwLock};

use rdg::{ComputePipeline, RasterPipeline, RasterState, Shader};

use super::{Key, Module};
use crate::Result;

/// Shared by all permutations, in any map, whose code is equal. So equal materials get the very same pipeline.
pub(crate) struct Program {
    pub keys: Vec<Key>,
    pub shaders: Vec<Shader>,
    /// Keeps the stages available to other programs.
    _modules: Vec<Arc<Module>>,
    compute: OnceLock<Result<ComputePipeline>>,
    rasters: RwLock<Vec<(RasterState, RasterPipeline)>>,
}

impl Program {
    pub(super) fn new(keys: Vec<Key>, shaders: Vec<Shader>, modules: Vec<Arc<Module>>) -> Self {
        Self { keys, shaders, _modules: modules, compute: OnceLock::new(), rasters: RwLock::default() }
    }

    pub fn compute(&self) -> Result<ComputePipeline> {
        // Stages are in pipeline order, so this is a compute shader only if there is no other stage.
        self.compute.get_or_init(|| Ok(ComputePipeline::new(&self.shaders[0])?)).clone()
    }

    pub fn raster(&self, state: &RasterState) -> Result<RasterPipeline> {
        let find = |rasters: &[(RasterState, RasterPipeline)]| {
            rasters.iter().find(|(other, _)| other == state).map(|(_, pipeline)| pipeline.clone())
        };
        if let Some(pipeline) = find(&self.rasters.read().unwrap()) {
            return Ok(pipeline);
        }
        let mut rasters = self.rasters.write().unwrap();
        if let Some(pipeline) = find(&rasters) {
            return Ok(pipeline);
        }
        let pipeline = RasterPipeline::new(&self.shaders.iter().collect::<Vec<_>>(), state.clone())?;
        rasters.push((state.clone(), pipeline.clone()));
        Ok(pipeline)
    }

    /// Makes every pipeline that `old` has made, to show that this program can take its place.
    pub fn succeed(&self, old: &Self) -> Result<()> {
        if let Some(Ok(_)) = old.compute.get() {
            self.compute()?;
        }
        let states: Vec<_> = old.rasters.read().unwrap().iter().map(|(state, _)| state.clone()).collect();
        states.iter().try_for_each(|state| self.raster(state).map(drop))
    }
}
