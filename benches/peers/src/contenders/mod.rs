//! The libraries that are measured, each in every mode that might be its fastest.

mod hand;
mod rdg;
mod vk_graph;
mod vulkano;
mod wgpu;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ash::vk;
use rdg_validation::workloads::{Constants, Dialect, Format, Frame, Pass, Samplers, Spirv, Texture, View, Workload};

use crate::raw::RawDevice;

/// One library, and the device that all its modes share.
pub trait Library {
    fn device(&self) -> &RawDevice;

    /// Makes the pipelines and images of one of its modes. `None` if the mode cannot express this workload.
    fn prepare(&self, mode: &str, case: &Arc<Case>) -> Result<Option<Box<dyn Contender + '_>>>;
}

/// One mode of a library, ready for one workload.
pub trait Contender {
    /// Declares, records and submits a frame. The device is idle, and [`Contender::clean_up`] has been called.
    fn run(&mut self, frame: &Arc<Frame>, number: u32) -> Result<()>;

    /// Releases what the last frame held. The device is idle.
    fn clean_up(&mut self) -> Result<()>;

    /// The packed texels of one mip of a texture, as frame `number` left them.
    fn read(&mut self, view: View, number: u32) -> Result<Vec<u8>>;

    fn counters(&mut self) -> Counters {
        Counters::default()
    }
}

/// What a contender can say of itself.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    /// The time that the last frame took to compile, without its declaration.
    pub compile: Option<Duration>,
    /// Dispatches and draws in the last frame. Only a library that culls needs to say.
    pub passes: Option<usize>,
    /// Vulkan objects created so far.
    pub objects: Option<u64>,
    /// The bytes that transient images are bound to.
    pub transient_bytes: Option<u64>,
    /// All device memory allocated.
    pub allocated_bytes: Option<u64>,
}

/// What a mode stands for in the targets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Ours,
    Peer,
    Hand,
}

/// Which frames a mode is measured on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Frames {
    Steady,
    Changing,
    Both,
}

/// A library before its device is made.
pub struct Entrant {
    pub role: Role,
    pub modes: &'static [(&'static str, Frames)],
    /// Takes the name of the device.
    pub open: fn(&str) -> Result<Box<dyn Library>>,
}

pub const ENTRANTS: [Entrant; 5] = [hand::ENTRANT, rdg::ENTRANT, vk_graph::ENTRANT, vulkano::ENTRANT, wgpu::ENTRANT];

const PUSH: Dialect = Dialect(Constants::Push, Samplers::Combined);
const UNIFORM: Dialect = Dialect(Constants::Uniform, Samplers::Combined);
const SEPARATE: Dialect = Dialect(Constants::Push, Samplers::Separate);

/// A workload with its shaders compiled, which no contender is charged for.
pub struct Case {
    pub workload: Workload,
    pub setup: Arc<Frame>,
    pub steady: Arc<Frame>,
    spirv: HashMap<Dialect, Vec<Spirv>>,
}

impl Case {
    pub fn new(workload: Workload) -> Result<Self> {
        let compile = |dialect| -> Result<_> {
            Ok((dialect, workload.programs.iter().map(|program| program.compile(dialect)).collect::<Result<_, _>>()?))
        };
        let spirv = [PUSH, UNIFORM, SEPARATE].into_iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { setup: workload.setup.clone().into(), steady: workload.steady.clone().into(), workload, spirv })
    }

    fn is_steady(&self, frame: &Arc<Frame>) -> bool {
        Arc::ptr_eq(frame, &self.steady)
    }

    fn texture(&self, view: View) -> &Texture {
        &self.workload.textures[view.texture as usize]
    }

    /// Calls `build` for each pass of the steady frame, once for each frame number in the workload's period.
    fn prebuild<T>(&self, mut build: impl FnMut(&Pass, u32) -> Result<T>) -> Result<Vec<Vec<T>>> {
        let phase = |number| self.steady.passes.iter().map(|pass| build(pass, number)).collect();
        (0..self.workload.period()).map(phase).collect()
    }

    /// The copy of `view` to the start of a buffer, and its size.
    fn copy_region(&self, view: View) -> (vk::BufferImageCopy, u64) {
        let texture = self.texture(view);
        let [width, height] = texture.mip_size(view.mip.into());
        let region = vk::BufferImageCopy {
            image_subresource: vk::ImageSubresourceLayers {
                aspect_mask: aspect(texture),
                mip_level: view.mip.into(),
                base_array_layer: view.layer.into(),
                layer_count: view.layers.into(),
            },
            image_extent: vk::Extent3D { width, height, depth: 1 },
            ..Default::default()
        };
        (region, (width * height * u32::from(view.layers) * texture.format.bytes()).into())
    }
}

/// What was prebuilt for frame `number`, out of one for each frame of the period.
fn phase<T>(phases: &[T], number: u32) -> Option<&T> {
    phases.get(number.checked_rem(phases.len() as u32)? as usize)
}

/// Runs of passes to record as one: draws to the same attachments, and, if asked, neighbouring dispatches.
fn batches<'a>(case: &'a Case, frame: &'a Frame, join_dispatches: bool) -> impl Iterator<Item = Range<usize>> + 'a {
    let joins = move |a: &Pass, b: &Pass| match (case.workload.is_compute(a), case.workload.is_compute(b)) {
        (true, true) => join_dispatches,
        (false, false) => a.outputs().map(|write| write.view).eq(b.outputs().map(|write| write.view)),
        _ => false,
    };
    frame.passes.chunk_by(joins).scan(0, |end, batch| Some(std::mem::replace(end, *end + batch.len())..*end))
}

/// Image views made beforehand and found without hashing, as an engine would keep them beside its images.
struct Views<T> {
    first_slot: Vec<usize>,
    slots: Vec<Option<T>>,
}

impl<T> Views<T> {
    /// `make` takes an index into [`Workload::images`].
    fn new(case: &Case, mut make: impl FnMut(usize, View) -> Result<T>) -> Result<Self> {
        let mut views = Self { first_slot: Vec::new(), slots: Vec::new() };
        for texture in case.workload.images() {
            views.first_slot.push(views.slots.len());
            views.slots.resize_with(views.slots.len() + 1 + (texture.mips * (texture.layers + 1)) as usize, || None);
        }
        for pass in case.setup.passes.iter().chain(&case.steady.passes) {
            for &view in pass.reads.iter().chain(pass.outputs().map(|write| &write.view)) {
                for number in 0..case.workload.period() {
                    let slot = views.slot(case, view, number);
                    if views.slots[slot].is_none() {
                        views.slots[slot] = Some(make(case.texture(view).image(number), view)?);
                    }
                }
            }
        }
        Ok(views)
    }

    /// An image has a slot for all its mips, and then for each mip one for the cube and one for each layer.
    fn slot(&self, case: &Case, view: View, number: u32) -> usize {
        let texture = case.texture(view);
        let within = match (view.mips, view.layers) {
            (2.., _) => 0,
            (_, 2..) => 1 + u32::from(view.mip) * (texture.layers + 1),
            _ => 2 + u32::from(view.mip) * (texture.layers + 1) + u32::from(view.layer),
        };
        self.first_slot[texture.image(number)] + within as usize
    }

    fn get(&self, case: &Case, view: View, number: u32) -> &T {
        self.slots[self.slot(case, view, number)].as_ref().expect("changing frames use the views of the steady one")
    }
}

fn aspect(texture: &Texture) -> vk::ImageAspectFlags {
    if texture.format == Format::D32 { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
}

fn range(texture: &Texture, view: View) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask: aspect(texture),
        base_mip_level: view.mip.into(),
        level_count: view.mips.into(),
        base_array_layer: view.layer.into(),
        layer_count: view.layers.into(),
    }
}

fn view_type(view: View) -> vk::ImageViewType {
    if view.layers == 6 { vk::ImageViewType::CUBE } else { vk::ImageViewType::TYPE_2D }
}

fn usage(texture: &Texture) -> vk::ImageUsageFlags {
    use vk::ImageUsageFlags as Usage;
    let depth = texture.format == Format::D32;
    [
        (texture.storage, Usage::STORAGE),
        (texture.attachment && !depth, Usage::COLOR_ATTACHMENT),
        (texture.attachment && depth, Usage::DEPTH_STENCIL_ATTACHMENT),
        (texture.life != rdg_validation::workloads::Life::Transient, Usage::TRANSFER_SRC),
    ]
    .into_iter()
    .fold(Usage::SAMPLED, |all, (used, usage)| if used { all | usage } else { all })
}
