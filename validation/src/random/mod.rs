//! Seeded random graphs. Each is correct and free of undefined contents, so every way to run it must give the same
//! bytes. They mix every kind of resource, range, pass and queue, over several frames.

mod passes;
mod raster;
mod shaders;
mod views;

use rdg::ash::vk;
use rdg::{
    Buffer, Format, GpuBuffer, GpuTexture, Graph, History, Options, PassId, Readback, Runtime, State, TextureDesc,
};

pub use shaders::Pipelines;
use views::{CHUNK, Handle, Kind, Shape, View};

/// The seeds for a test that takes `quick` of them by default.
///
/// The variable `RDG_RANDOM_SCALE` multiplies their number, and `RDG_RANDOM_SEED` picks a single one.
pub fn seeds(quick: u64) -> std::ops::Range<u64> {
    let number = |name| {
        std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap_or_else(|error| panic!("{name}: {error}")))
    };
    number("RDG_RANDOM_SEED").map_or(0..quick * number("RDG_RANDOM_SCALE").unwrap_or(1), |seed| seed..seed + 1)
}

/// Options that differ from the default, by seed: a random schedule, or one optimisation off.
pub fn variations(seed: u64) -> Options {
    let mut options = Options::default();
    let Options { cull, reorder, merge, alias, async_queues, replay, shuffle, .. } = &mut options;
    match [cull, reorder, merge, alias, async_queues, replay].into_iter().nth(seed as usize % 11) {
        Some(switch) => *switch = false,
        None => *shuffle = Some(seed),
    }
    options
}

/// Fills the first `bytes` of the transient heaps with `word`, in a frame of its own. A later frame that reads what it
/// has not written then sees that, and not the right answer from an earlier one.
pub fn poison(runtime: &mut Runtime, bytes: u32, word: u32) -> rdg::Result<()> {
    let mut graph = runtime.graph();
    let rows = bytes.div_ceil(1024);
    let (buffer, texture) = (
        graph.buffer("poison", u64::from(rows) * 1024),
        graph.texture("poison", TextureDesc::d2(256, rows, Format::R32U)),
    );
    graph.fill(buffer, word);
    // A device may clear an image without writing its memory.
    graph.transfer("poison").never_cull().copy(buffer, texture);
    graph.execute()
}

enum Kept {
    Texture(Kind, GpuTexture),
    Buffer(GpuBuffer),
}

/// A random program: a run of frames that share some persistent resources and a history.
pub struct Program {
    seed: u64,
    /// Which structure each frame has. Values change in every frame.
    frames: std::vec::IntoIter<u64>,
    kept: Option<Vec<Kept>>,
    history: History<Buffer>,
}

impl Program {
    /// The program of a seed. Some change their structure, and some repeat it until it is replayed.
    pub fn new(seed: u64) -> Program {
        let frames = if seed % 5 == 4 { vec![0; 6] } else { vec![0, 1] };
        Program { seed, frames: frames.into_iter(), kept: None, history: History::new("history") }
    }

    /// Whether all its frames have been declared.
    pub fn is_finished(&self) -> bool {
        self.frames.len() == 0
    }

    /// Declares the next frame, and returns its results. The graph must then be executed.
    ///
    /// # Errors
    ///
    /// If a persistent resource cannot be made.
    pub fn declare(&mut self, graph: &mut Graph, pipelines: &mut Pipelines) -> rdg::Result<Vec<Readback>> {
        let mut random =
            fastrand::Rng::with_seed(self.seed << 8 | self.frames.next().expect("the program has finished"));
        let (asynchrony, values) = (random.u8(..4), (self.frames.len() as u32).wrapping_mul(0x9E37_79B1));
        let (resources, busy, passes, readbacks, last_targets) = Default::default();
        let mut frame =
            Frame { graph, pipelines, random, asynchrony, values, resources, busy, passes, readbacks, last_targets };
        let kept = self.import(&mut frame)?;
        let history = frame.graph.history(&mut self.history, CHUNK.into())?;
        frame.adopt(Kind::Buffer, Handle::Buffer(history.previous), true);
        let current = frame.adopt(Kind::Buffer, Handle::Buffer(history.current), false);

        let passes = frame.random.u32(2..24);
        (0..passes).for_each(|_| frame.pass());
        frame.provide(current);
        (0..3).for_each(|_| frame.result());
        kept.iter().filter(|_| self.is_finished()).for_each(|&view| frame.read_back(view));
        kept.into_iter().for_each(|view| frame.hand_over(view));
        Ok(frame.readbacks)
    }

    /// Brings in the persistent resources. The first frame makes them as transients, fills them and exports them.
    fn import(&mut self, frame: &mut Frame) -> rdg::Result<Vec<View>> {
        if let Some(kept) = &self.kept {
            let import = |kept: &Kept| {
                let (kind, handle) = match kept {
                    Kept::Texture(kind, texture) => (*kind, Handle::Texture(frame.graph.import(texture))),
                    Kept::Buffer(buffer) => (Kind::Buffer, Handle::Buffer(frame.graph.import(buffer))),
                };
                frame.adopt(kind, handle, true)
            };
            return Ok(kept.iter().map(import).collect());
        }
        let kinds = [
            Kind::Buffer,
            Kind::Color,
            [Kind::Color, Kind::Depth, Kind::Volume, Kind::Samples][frame.random.usize(..4)],
        ];
        let views = kinds.map(|kind| frame.create(kind, Shape::ANY));
        let export = |view: &View| {
            frame.initialise(*view);
            match view.handle {
                Handle::Texture(texture) => {
                    frame.graph.export(texture).map(|texture| Kept::Texture(view.kind, texture))
                }
                Handle::Buffer(buffer) => frame.graph.export(buffer).map(Kept::Buffer),
            }
        };
        self.kept = Some(views.iter().map(export).collect::<rdg::Result<_>>()?);
        Ok(views.into())
    }
}

/// A frame while it is drawn up.
struct Frame<'g, 'a> {
    graph: &'g mut Graph<'a>,
    pipelines: &'g mut Pipelines,
    /// Decides the structure.
    random: fastrand::Rng,
    /// How many passes in four ask for another queue.
    asynchrony: u8,
    /// Mixed into every value, so that frames of one structure differ.
    values: u32,
    /// Each with a bit for every part that holds something.
    resources: Vec<(View, u64)>,
    /// The views of the pass that is being drawn up.
    busy: Vec<View>,
    passes: Vec<PassId>,
    readbacks: Vec<Readback>,
    last_targets: Option<raster::Targets>,
}

impl Frame<'_, '_> {
    fn salt(&mut self) -> u32 {
        self.random.u32(..) ^ self.values
    }

    fn pass(&mut self) {
        self.busy.clear();
        match self.random.u8(..20) {
            0..6 => self.compute(),
            6..13 => self.raster(),
            13..15 => self.copy(),
            15 => self.raw_copy(),
            16 => self.barrier(),
            17 => self.order(),
            _ => self.result(),
        }
    }

    /// An order-only edge: forwards between any two passes, or backwards from a new one that depends on nothing.
    fn order(&mut self) {
        if self.passes.len() < 2 {
            return;
        }
        let later = self.random.usize(1..self.passes.len());
        let earlier = if self.random.bool() {
            self.passes[self.random.usize(..later)]
        } else {
            self.graph.compute("marker").never_cull().id()
        };
        self.graph.order(earlier, self.passes[later]);
    }

    fn result(&mut self) {
        self.busy.clear();
        let kind =
            [Kind::Color, Kind::Color, Kind::Buffer, Kind::Buffer, Kind::Depth, Kind::Volume][self.random.usize(..6)];
        let view = self.source(kind, Shape::ANY);
        self.read_back(view);
    }

    /// Sometimes asks for a state at the end of the frame. A simulated device also meets the host's semaphores and
    /// queue families.
    fn hand_over(&mut self, view: View) {
        let (choice, state, simulated) = (self.random.u8(..12), self.state(), self.graph.device().is_none());
        match choice {
            _ if !matches!(view.kind, Kind::Color | Kind::Buffer) => {}
            0 | 1 => self.graph.hand_over(view.resource(), state),
            // SAFETY: a planner submits nothing.
            2 if simulated => unsafe { self.graph.release_to(view.resource(), state, 7) },
            3 if simulated => {
                // SAFETY: a planner submits nothing.
                unsafe { self.graph.wait_before(view.resource(), vk::Semaphore::null(), 0) };
                self.graph.hand_over(view.resource(), State::PRESENT);
            }
            _ => {}
        }
    }
}
