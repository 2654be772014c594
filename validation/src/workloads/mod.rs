//! Frames to measure and test with, as plain data that any renderer can run.
//!
//! Every pass hashes its inputs and its constants into its outputs, in whole 255ths. So two correct renderers give the
//! same bytes, and one stale constant or wrong binding changes them.

mod builder;
mod declare;
mod deferred;
mod program;
mod synthetic;

use smallvec::SmallVec;

pub use declare::Renderer;
pub use program::{Constants, Dialect, Format, Kind, Program, Samplers, Spirv};

/// How many images a [`Life::Target`] rotates through.
const TARGET_IMAGES: u32 = 3;

/// A set of textures and programs, and the frames that use them.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Such as `frame-200`.
    pub name: String,
    /// Every texture that any of its frames uses.
    pub textures: Vec<Texture>,
    /// Every pipeline that any of its frames uses.
    pub programs: Vec<Program>,
    /// Fills the inputs and the history. Run it as frame 0; running it again starts the workload afresh.
    pub setup: Frame,
    /// The frame whose structure never changes.
    pub steady: Frame,
    /// What to compare after a frame: one mip each, of textures that outlive it.
    pub outputs: Vec<View>,
    change: Change,
}

/// How the frames of a workload differ when their structure changes.
#[derive(Clone, Debug)]
enum Change {
    Never,
    Edges,
    Effects(Vec<deferred::Effect>),
}

impl Workload {
    /// A frame with a structure of its own for each seed, or `None` if this workload has only its steady frame.
    pub fn changing(&self, seed: u64) -> Option<Frame> {
        let mut random = fastrand::Rng::with_seed(seed);
        let passes = match &self.change {
            Change::Never => return None,
            Change::Edges => synthetic::rewire(&self.steady.passes, &mut random),
            Change::Effects(effects) => deferred::subset(&self.steady.passes, effects, &mut random),
        };
        Some(builder::link(&self.textures, passes))
    }

    /// Whether `pass` is a dispatch, and not a draw.
    #[inline]
    pub fn is_compute(&self, pass: &Pass) -> bool {
        self.programs[pass.program].kind == Kind::Compute
    }

    /// After how many frames every texture is on the same image again.
    pub fn period(&self) -> u32 {
        let factor = |life, images| if self.textures.iter().any(|t| t.life == life) { images } else { 1 };
        factor(Life::History, 2) * factor(Life::Target, TARGET_IMAGES)
    }

    /// For a renderer without aliasing: the description of each image to make, in the order of [`Texture::image`].
    pub fn images(&self) -> impl Iterator<Item = &Texture> {
        self.textures.iter().flat_map(|texture| std::iter::repeat_n(texture, texture.life.images() as usize))
    }
}

/// A two-dimensional texture, an array of them, or a cube.
#[derive(Clone, Debug)]
pub struct Texture {
    /// Not unique.
    pub name: &'static str,
    /// Width and height of mip 0.
    pub size: [u32; 2],
    /// The format of its texels.
    pub format: Format,
    /// The number of mips.
    pub mips: u32,
    /// The number of layers; six for a cube.
    pub layers: u32,
    /// Whether it is sampled as a cube.
    pub cube: bool,
    /// How long its contents last.
    pub life: Life,
    /// Whether a compute pass writes it.
    pub storage: bool,
    /// Whether a raster pass draws to it.
    pub attachment: bool,
    first_image: u32,
}

impl Texture {
    /// Which of [`Workload::images`] holds this texture in frame `number`.
    #[inline]
    pub fn image(&self, number: u32) -> usize {
        (match self.life {
            Life::Transient | Life::Kept => self.first_image,
            Life::History => self.first_image + number % 2,
            Life::Previous => self.first_image - 2 + (number + 1) % 2,
            Life::Target => self.first_image + number % TARGET_IMAGES,
        }) as usize
    }

    /// Width and height of one mip.
    pub fn mip_size(&self, mip: u32) -> [u32; 2] {
        self.size.map(|side| (side >> mip).max(1))
    }
}

/// How long a texture's contents last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// One frame.
    Transient,
    /// For good: an input or an output.
    Kept,
    /// Until the end of the next frame, which reads it as [`Life::Previous`].
    History,
    /// What the texture before this one in the list, a [`Life::History`], held in the last frame.
    Previous,
    /// Like a swapchain: another of three images in each frame.
    Target,
}

impl Life {
    /// How many images a texture adds to [`Workload::images`].
    fn images(self) -> u32 {
        match self {
            Life::Previous => 0,
            Life::Transient | Life::Kept => 1,
            Life::History => 2,
            Life::Target => TARGET_IMAGES,
        }
    }
}

/// Some mips and layers of a texture. Six layers are seen as a cube, and one as a two-dimensional image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// An index into [`Workload::textures`].
    pub texture: u32,
    /// The first mip.
    pub mip: u8,
    /// The number of mips.
    pub mips: u8,
    /// The first layer.
    pub layer: u16,
    /// The number of layers.
    pub layers: u8,
}

impl View {
    fn mip(self, mip: u8) -> Self {
        Self { mip, mips: 1, ..self }
    }

    fn layer(self, layer: u16) -> Self {
        Self { layer, layers: 1, ..self }
    }

    /// Each mip and layer of the view.
    #[inline]
    pub fn subresources(self) -> impl Iterator<Item = (u32, u32)> {
        let (mip, layer) = (u32::from(self.mip), u32::from(self.layer));
        (mip..mip + u32::from(self.mips))
            .flat_map(move |mip| (layer..layer + u32::from(self.layers)).map(move |layer| (mip, layer)))
    }
}

/// The passes of one frame, in an order that runs correctly.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The passes.
    pub passes: Vec<Pass>,
    /// The textures that they use, as ascending indices into [`Workload::textures`].
    pub textures: Vec<u32>,
}

/// One dispatch, or one draw of three vertices.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Not unique.
    pub name: &'static str,
    /// An index into [`Workload::programs`].
    pub program: usize,
    /// Sampled with the nearest filter, as `input0`, `input1` and so on, at bindings from 0.
    pub reads: SmallVec<[View; 4]>,
    /// The one storage image of a dispatch, bound after the reads as `target`; or the colour attachments of a draw.
    pub writes: SmallVec<[Write; 4]>,
    /// The depth attachment, tested with greater-or-equal and written.
    pub depth: Option<Write>,
    /// The size of what it writes.
    pub size: [u32; 2],
    /// Whether a renderer that culls must be told to keep it, since nothing reads what it writes.
    pub never_cull: bool,
    /// Whether it may run on a compute queue of its own.
    pub asynchronous: bool,
    /// The earlier passes that it must follow.
    pub after: SmallVec<[u32; 4]>,
    salt: u32,
    partial: bool,
}

impl Pass {
    /// Its 16 bytes of constants in frame `number`: the member `values` of the block `constants`.
    #[inline]
    pub fn constants(&self, number: u32) -> [u32; 4] {
        [number, self.salt, u32::from(self.partial), 0]
    }

    /// The workgroups of a dispatch.
    #[inline]
    pub fn groups(&self) -> [u32; 3] {
        [self.size[0].div_ceil(program::GROUP_SIDE), self.size[1].div_ceil(program::GROUP_SIDE), 1]
    }

    /// Everything that it writes, with depth last.
    #[inline]
    pub fn outputs(&self) -> impl Iterator<Item = &Write> {
        self.writes.iter().chain(&self.depth)
    }
}

/// One mip and layer that a pass writes.
#[derive(Clone, Copy, Debug)]
pub struct Write {
    /// What is written.
    pub view: View,
    /// Whether a draw goes over what is there. If not, the attachment is cleared to zero first.
    pub load: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(frame: &Frame) -> u32 {
        let mut levels: Vec<u32> = Vec::new();
        for pass in &frame.passes {
            levels.push(1 + pass.after.iter().map(|&before| levels[before as usize]).max().unwrap_or(0));
        }
        levels.into_iter().max().unwrap()
    }

    #[test]
    fn workloads_have_their_stated_shapes() {
        let frame = Workload::frame(200);
        assert_eq!(frame.steady.passes.len(), 200);
        assert_eq!(levels(&frame.steady), 49);

        let cube = Workload::cube_chain();
        assert_eq!((cube.steady.passes.len(), levels(&cube.steady)), (42, 7));
        assert_eq!(levels(&Workload::wide(100).steady), 2);
        assert_eq!(levels(&Workload::deep(100).steady), 100);

        let deferred = Workload::deferred([1920, 1080]);
        assert!((95..=110).contains(&deferred.steady.passes.len()), "{} passes", deferred.steady.passes.len());
        assert_eq!(deferred.programs.len(), 30);
        assert_eq!(deferred.period(), 6);
        assert!(deferred.steady.passes.iter().all(|pass| !pass.never_cull));
    }

    #[test]
    fn changing_frames_differ_and_read_only_what_was_written() {
        for workload in [Workload::frame(50), Workload::deferred(Workload::SMALL)] {
            let mut structures = std::collections::HashSet::new();
            for seed in 0..50 {
                let frame = workload.changing(seed).unwrap();
                let mut written = std::collections::HashSet::new();
                for pass in &frame.passes {
                    let loads = pass.outputs().filter(|write| write.load).map(|write| &write.view);
                    for view in pass.reads.iter().chain(loads) {
                        let transient = workload.textures[view.texture as usize].life == Life::Transient;
                        assert!(!transient || view.subresources().all(|at| written.contains(&(view.texture, at))));
                    }
                    written.extend(pass.outputs().flat_map(|w| w.view.subresources().map(|at| (w.view.texture, at))));
                }
                structures.insert(frame.passes.iter().map(|pass| (pass.salt, pass.reads.clone())).collect::<Vec<_>>());
            }
            assert_eq!(structures.len(), 50);
        }
    }
}
