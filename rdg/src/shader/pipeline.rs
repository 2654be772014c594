//! Pipelines: shaders that fit together, with their state.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use super::module::refuse;
use super::reflect::{Descriptor, Port, Stage};
use super::{RasterState, Shader, Topology};
use crate::error::Result;
use crate::model::{Features, Numeric, Stages};

/// What drives a pipeline.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Intake {
    Dispatches,
    Draws { is_mesh: bool, vertex_buffers: u32 },
}

/// The shaders of a pipeline and their joint interface.
#[derive(Debug)]
pub(crate) struct Program {
    /// Never reused, unlike a Vulkan handle.
    pub id: u64,
    /// In stage order.
    pub shaders: Vec<Shader>,
    pub raster: Option<RasterState>,
    pub intake: Intake,
    /// By set and binding, without the bindless table.
    pub descriptors: Vec<Descriptor>,
    /// The set of the bindless table.
    pub table: Option<u32>,
    pub features: Features,
}

impl Program {
    fn new(mut shaders: Vec<Shader>, raster: Option<RasterState>) -> Result<Program, String> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        shaders.sort_by_key(Shader::stage);
        let (mut descriptors, mut table, mut features) = (Vec::<Descriptor>::new(), None, Features::empty());
        for shader in &mut shaders {
            *shader = shader.after(&descriptors);
            let interface = &shader.0.interface;
            features |= interface.features;
            for new in &interface.descriptors {
                features |= match (new.writes, interface.stage) {
                    (false, _) | (_, Stage::Compute | Stage::Task | Stage::Mesh) => Features::empty(),
                    (_, Stage::Fragment) => Features::FRAGMENT_STORES,
                    _ => Features::VERTEX_STORES,
                };
                // Drivers make tables as long as the highest binding.
                if new.binding > u16::MAX.into() {
                    return Err(format!("`{}` has binding {}; the highest is {}", new.name, new.binding, u16::MAX));
                } else if new.count == 0 {
                    let fits = new.ty == vk::DescriptorType::COMBINED_IMAGE_SAMPLER && new.binding == 0;
                    if !fits || *table.get_or_insert(new.set) != new.set {
                        return Err(format!(
                            "`{}`: an unsized array must be samplers at binding 0 of one set",
                            new.name
                        ));
                    }
                    features |= Features::BINDLESS;
                } else {
                    share(&mut descriptors, new)?;
                }
            }
        }
        if let Some(other) = descriptors.iter().find(|descriptor| Some(descriptor.set) == table) {
            return Err(format!("`{}` is in the set of the bindless table", other.name));
        }
        descriptors.sort_by_key(Descriptor::slot);
        let intake = raster.as_ref().map_or(Intake::Dispatches, |state| Intake::Draws {
            is_mesh: shaders.iter().any(|shader| shader.stage() == Stage::Mesh),
            vertex_buffers: state.vertices.len() as u32,
        });
        Ok(Program {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            shaders,
            raster,
            intake,
            descriptors,
            table,
            features,
        })
    }

    /// The name of its last shader.
    pub fn name(&self) -> &str {
        self.shaders.last().map_or("", Shader::name)
    }

    pub fn shader(&self, stage: Stage) -> Option<&Shader> {
        self.shaders.iter().find(|shader| shader.stage() == stage)
    }

    pub fn stages(&self) -> Stages {
        self.shaders.iter().map(|shader| shader.stage().flags().1).collect()
    }

    /// The number of descriptor sets, empty ones in between included.
    pub fn sets(&self) -> u32 {
        self.descriptors.last().map(|last| last.set).max(self.table).map_or(0, |last| last.saturating_add(1))
    }

    /// What the fragment shader writes to a colour attachment, if anything.
    pub fn output(&self, attachment: usize) -> Option<Numeric> {
        let outputs = &self.shader(Stage::Fragment)?.0.interface.outputs;
        Some(outputs.iter().find(|output| output.location as usize == attachment)?.numbers?.0)
    }
}

/// Adds a descriptor, or joins it with the one that another stage has at the same binding.
fn share(descriptors: &mut Vec<Descriptor>, new: &Descriptor) -> Result<(), String> {
    let Some(old) = descriptors.iter_mut().find(|old| old.slot() == new.slot()) else {
        descriptors.push(new.clone());
        return Ok(());
    };
    if !old.is_like(new) {
        return Err(format!(
            "`{}` and `{}` differ but share set {}, binding {}",
            old.name, new.name, new.set, new.binding
        ));
    }
    old.reads |= new.reads;
    old.writes |= new.writes;
    old.visibility |= new.visibility;
    old.stages |= new.stages;
    Ok(())
}

/// What compute and raster pipelines have in common.
#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    /// That of the program.
    pub(super) id: u64,
    pub(super) program: Arc<Program>,
    /// Held only by users, so that a runtime can tell when to free what it made for the pipeline.
    pub(super) users: Arc<()>,
}

impl Pipeline {
    fn new(program: Program) -> Pipeline {
        Pipeline { id: program.id, program: Arc::new(program), users: Arc::new(()) }
    }
}

impl PartialEq for Pipeline {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// A compute shader, ready to dispatch. It belongs to no device, and clones are cheap.
///
/// A runtime makes the Vulkan pipeline on first use, and frees it some frames after the last clone is dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct ComputePipeline(pub(crate) Pipeline);

impl ComputePipeline {
    /// A pipeline of a compute shader.
    pub fn new(shader: &Shader) -> Result<ComputePipeline> {
        let program = match shader.stage() {
            Stage::Compute => Program::new(vec![shader.clone()], None),
            other => Err(format!("a compute pipeline needs a compute shader, not a {other:?} shader")),
        };
        Ok(ComputePipeline(Pipeline::new(program.map_err(|reason| refuse(shader.name(), reason))?)))
    }

    /// The size of a work group.
    pub fn group_size(&self) -> [u32; 3] {
        self.0.program.shaders[0].group_size()
    }
}

/// Raster shaders with their state, ready to draw. It belongs to no device, and clones are cheap.
///
/// A runtime makes a Vulkan pipeline for each set of attachment formats that it meets.
#[derive(Clone, Debug, PartialEq)]
pub struct RasterPipeline(pub(crate) Pipeline);

impl RasterPipeline {
    /// A pipeline of a vertex shader (with tessellation and geometry, if wanted) or a mesh shader (with a task shader,
    /// if wanted). Without a fragment shader it draws only depth.
    pub fn new(shaders: &[&Shader], state: RasterState) -> Result<RasterPipeline> {
        let name = shaders.last().map_or("", |shader| shader.name());
        let program = Program::new(shaders.iter().copied().cloned().collect(), Some(state)).and_then(check_raster);
        Ok(RasterPipeline(Pipeline::new(program.map_err(|reason| refuse(name, reason))?)))
    }
}

fn check_raster(mut program: Program) -> Result<Program, String> {
    use Stage::*;
    let state = program.raster.as_ref().expect("a raster program has a state");
    let stages: Vec<Stage> = program.shaders.iter().map(Shader::stage).collect();
    let shaping = stages.strip_suffix(&[Fragment]).unwrap_or(&stages);
    let patches = match shaping {
        [Vertex] | [Vertex, Geometry] | [Mesh] | [Task, Mesh] => false,
        [Vertex, TessellationControl, TessellationEvaluation]
        | [Vertex, TessellationControl, TessellationEvaluation, Geometry] => true,
        _ => return Err(format!("the stages {stages:?} form no raster pipeline")),
    };
    let points = if let Topology::Patches(points) = state.topology { Some(points) } else { None };
    if patches != points.is_some() || points.is_some_and(|points| !(1..=32).contains(&points)) {
        return Err("tessellation shaders and Topology::Patches, of 1 to 32 points, go together".into());
    }
    for &Port { location, numbers } in program.shader(Vertex).map_or(&[][..], |shader| &shader.0.interface.inputs) {
        let mut attributes = state.vertices.iter().flat_map(|buffer| &buffer.attributes);
        let attribute = attributes.find(|attribute| attribute.location == location);
        let format = attribute.ok_or_else(|| format!("no vertex attribute feeds location {location}"))?.format;
        if let Some((numeric, _)) = numbers
            && numeric != format.numeric()
        {
            return Err(format!("location {location} is read as {numeric:?}, but its attribute is {format:?}"));
        }
    }
    state.check()?;
    program.shaders.windows(2).try_for_each(|pair| check_feeding(&pair[0], &pair[1]))?;
    if state.alpha_to_coverage && program.shader(Fragment).is_some() && program.output(0).is_none() {
        return Err("alpha to coverage needs a colour output at location 0".into());
    }
    let needs = [
        (state.wireframe, Features::WIREFRAME),
        (state.depth_clamp, Features::DEPTH_CLAMP),
        (state.blend.windows(2).any(|pair| pair[0] != pair[1]), Features::INDEPENDENT_BLEND),
    ];
    program.features |= needs.into_iter().filter_map(|(needed, feature)| needed.then_some(feature)).collect();
    Ok(program)
}

/// Checks that `earlier` writes each input of `later`.
fn check_feeding(earlier: &Shader, later: &Shader) -> Result<(), String> {
    for &Port { location, numbers: wanted } in &later.0.interface.inputs {
        let feeds = |output: &Port| match output.numbers {
            Some((numeric, count)) => {
                output.location == location && wanted.is_none_or(|wanted| wanted.0 == numeric && wanted.1 <= count)
            }
            None => output.location <= location,
        };
        if !earlier.0.interface.outputs.iter().any(feeds) {
            return Err(format!(
                "{later:?} reads location {location}, but {earlier:?} has no output of that type there"
            ));
        }
    }
    Ok(())
}
