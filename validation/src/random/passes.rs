//! Random compute and transfer passes.

use rdg::{
    Access, Aspects, Buffer, Filter, Format, Layout, Params, Pass, Queue, Region, Sampler, Stages, State, Texture,
};

use super::Frame;
use super::views::{Handle, Kind, Shape, View};

#[derive(Params)]
pub struct Salt {
    pub salt: u32,
}

/// A parameter struct of one field, for each type that the field can have.
macro_rules! single {
    ($($name:ident { $field:ident: $type:ty })*) => {$(
        #[derive(Params)]
        pub struct $name {
            pub $field: $type,
        }
    )*};
}

single! {
    FromSampled { source: rdg::Sampled }
    FromImage { source: rdg::Read<Texture> }
    FromBuffer { source: rdg::Read<Buffer> }
    FromUniform { source: rdg::Uniform }
    ToImage { target: rdg::Write<Texture> }
    ToBuffer { target: rdg::Write<Buffer> }
    OnImage { target: rdg::ReadWrite<Texture> }
    OnBuffer { target: rdg::ReadWrite<Buffer> }
}

/// Each source of a dispatch: its define in the shader, and the view that it takes.
const SOURCES: [(&str, Kind, Shape); 9] = [
    ("SOURCE_ARRAY", Kind::Color, Shape::ANY),
    ("SOURCE_ARRAY", Kind::Color, Shape::ONE_MIP),
    ("SOURCE_ARRAY", Kind::Depth, Shape::ANY),
    ("SOURCE_DEPTH", Kind::Depth, Shape::ANY),
    ("SOURCE_VOLUME", Kind::Volume, Shape::ANY),
    ("SOURCE_SAMPLES", Kind::Samples, Shape::ANY),
    ("SOURCE_IMAGE", Kind::Color, Shape::ONE_MIP),
    ("SOURCE_BUFFER", Kind::Buffer, Shape::ANY),
    ("SOURCE_UNIFORM", Kind::Buffer, Shape { count: Some(1), ..Shape::ANY }),
];

/// How the commands of a pass are given.
#[derive(Clone, Copy)]
pub enum Form {
    Data,
    Indirect(Buffer),
    Closure,
    CachedClosure,
}

struct Dispatch {
    pipeline: rdg::ComputePipeline,
    define: &'static str,
    source: View,
    target: View,
    updates: bool,
    salt: u32,
    groups: [u32; 3],
    form: Form,
}

impl Dispatch {
    fn declare(&self, pass: &mut Pass<rdg::Compute>) {
        match self.define {
            "SOURCE_BUFFER" => self.with_source(pass, FromBuffer { source: self.source.buffer().read() }),
            "SOURCE_UNIFORM" => self.with_source(pass, FromUniform { source: self.source.buffer().uniform() }),
            "SOURCE_IMAGE" => self.with_source(pass, FromImage { source: self.source.integers().read() }),
            _ => self.with_source(pass, FromSampled { source: self.source.integers().sampled(Sampler::NEAREST) }),
        }
    }

    fn with_source(&self, pass: &mut Pass<rdg::Compute>, source: impl Params) {
        match (self.target.handle, self.updates) {
            (Handle::Buffer(buffer), true) => self.with(pass, (source, OnBuffer { target: buffer.read_write() })),
            (Handle::Buffer(buffer), false) => self.with(pass, (source, ToBuffer { target: buffer.overwrite() })),
            (_, true) => self.with(pass, (source, OnImage { target: self.target.integers().read_write() })),
            (_, false) => self.with(pass, (source, ToImage { target: self.target.integers().overwrite() })),
        }
    }

    fn with(&self, pass: &mut Pass<rdg::Compute>, resources: impl Params) {
        let (pipeline, params, groups) = (&self.pipeline, (resources, Salt { salt: self.salt }), self.groups);
        match self.form {
            Form::Data => pass.dispatch(pipeline, params, groups),
            Form::Indirect(arguments) => pass.dispatch_indirect(pipeline, params, arguments),
            Form::Closure => pass.bind(pipeline, params).run(move |commands| commands.dispatch(groups)),
            Form::CachedClosure => pass.bind(pipeline, params).run_cached(0, move |commands| commands.dispatch(groups)),
        };
    }
}

impl Frame<'_, '_> {
    fn queue(&mut self) -> Queue {
        if self.random.u8(..4) < self.asynchrony { Queue::ALL[self.random.usize(1..3)] } else { Queue::Graphics }
    }

    /// A transient buffer of exactly these words, for indices and indirect arguments.
    pub(super) fn words(&mut self, words: &[u32]) -> Buffer {
        let (buffer, queue) = (self.graph.buffer("words", size_of_val(words) as u64), self.queue());
        self.graph.transfer("upload words").on(queue).upload(buffer, words);
        buffer
    }

    pub(super) fn form(&mut self, arguments: &[u32]) -> Form {
        match self.random.u8(..12) {
            0 => Form::Indirect(self.words(arguments)),
            1 => Form::Closure,
            2 => Form::CachedClosure,
            _ => Form::Data,
        }
    }

    fn dispatch(&mut self) -> Dispatch {
        let (mut define, kind, shape) = SOURCES[self.random.usize(..SOURCES.len())];
        let mut source = self.source(kind, shape);
        match (define, kind) {
            ("SOURCE_ARRAY", Kind::Depth) if source.range.aspects.contains(Aspects::STENCIL) => {
                source = source.aspect(Aspects::STENCIL)
            }
            (_, Kind::Depth) => define = "SOURCE_DEPTH",
            _ => {}
        }
        let targets = [("TARGET_BUFFER", Kind::Buffer), ("TARGET_IMAGE", Kind::Color), ("TARGET_VOLUME", Kind::Volume)];
        let (target_define, kind) = targets[self.random.usize(..7) / 3];
        let updates = kind != Kind::Volume && self.random.u8(..3) == 0;
        let target = if updates { self.source(kind, Shape::ONE_MIP) } else { self.target(kind, Shape::ONE_MIP) };
        let (pipeline, groups) = (self.pipelines.compute(define, target_define, updates), [1, 1, target.range.count()]);
        Dispatch { pipeline, define, source, target, updates, salt: self.salt(), groups, form: self.form(&groups) }
    }

    pub(super) fn compute(&mut self) {
        let dispatches: Vec<Dispatch> = (0..self.random.u8(2..6) / 2).map(|_| self.dispatch()).collect();
        let queue = self.queue().min(Queue::Compute);
        let mut pass = self.graph.compute("mix");
        dispatches.iter().for_each(|dispatch| dispatch.declare(pass.on(queue)));
        self.passes.push(pass.id());
        dispatches.iter().for_each(|dispatch| self.define(dispatch.target));
    }

    /// Uploads to a view, or clears it.
    pub(super) fn initialise(&mut self, view: View) {
        let (salt, queue, uploads) = (self.salt(), self.queue(), self.random.bool());
        let words: Vec<u32> = (0..view.bytes() as u32 / 4).map(|index| salt.wrapping_mul(index + 1)).collect();
        let mut pass = self.graph.transfer("initialise");
        match view.kind {
            Kind::Depth | Kind::DepthSamples => {
                pass.clear(view.texture(), ((salt >> 24) as f32 / 256.0, salt >> 8 & 3))
            }
            Kind::Buffer if !uploads => pass.fill(view.buffer(), salt),
            Kind::Samples => pass.clear(view.texture(), [salt; 4]),
            Kind::Color if !uploads && view.texture().format() == Format::R32U => pass.clear(view.texture(), [salt; 4]),
            _ => pass.upload(view.resource(), &words),
        };
        self.passes.push(pass.on(queue).id());
        self.define(view);
    }

    pub(super) fn copy(&mut self) {
        let [from, to] = [(); 2].map(|()| if self.random.bool() { Kind::Buffer } else { Kind::Color });
        let (mip, count) =
            (if (from, to) == (Kind::Color, Kind::Color) { self.random.u32(..2) } else { 0 }, self.random.u32(1..=2));
        let (source, queue) = (self.source(from, Shape::exactly(mip, count)), self.queue());
        let blits = from == to && to == Kind::Color && self.random.bool();
        let target = self.target(to, Shape::exactly(mip + u32::from(blits), count));
        let partial = from == to && to == Kind::Color && self.holds(&target);
        let integers = blits && [source, target].iter().all(|view| view.texture().format() == Format::R32U);
        if blits && !integers {
            return;
        }
        let mut pass = self.graph.transfer("copy");
        if blits {
            pass.blit(source.texture(), target.texture(), Filter::Nearest);
        } else if partial {
            pass.copy_region(
                source.resource(),
                target.resource(),
                Region { from: [0, 1, 0], to: [1, 0, 0], extent: [3, 2, 1] },
            );
        } else {
            pass.copy(source.resource(), target.resource());
        }
        self.passes.push(pass.on(queue).id());
        self.define(target);
    }

    /// Copies between buffers by a raw call, behind barriers that are declared outright.
    pub(super) fn raw_copy(&mut self) {
        let (source, target) =
            (self.source(Kind::Buffer, Shape::exactly(0, 1)), self.target(Kind::Buffer, Shape::exactly(0, 1)));
        let (from, to, queue) = (source.buffer(), target.buffer(), self.queue());
        let state = |access| State::new(Stages::TRANSFER, access, Layout::Undefined);
        let mut pass = self.graph.transfer("raw copy");
        pass.on(queue)
            .require(from.read(), state(Access::TRANSFER_READ))
            .require(to.overwrite(), state(Access::TRANSFER_WRITE));
        pass.run(move |commands| {
            let ((source, src_offset), (target, dst_offset)) = (commands.buffer(from)?, commands.buffer(to)?);
            let (device, buffer) = commands.raw();
            let region = rdg::ash::vk::BufferCopy { src_offset, dst_offset, size: from.size() };
            // SAFETY: the pass declared both ranges for these accesses, and they do not overlap.
            unsafe { device.cmd_copy_buffer(buffer, source, target, &[region]) };
            Ok(())
        });
        self.passes.push(pass.id());
        self.define(target);
    }

    /// A state in which a colour texture or a buffer could be used.
    pub(super) fn state(&mut self) -> State {
        let stages = [Stages::VERTEX_SHADER, Stages::FRAGMENT_SHADER, Stages::COMPUTE_SHADER, Stages::ALL_COMMANDS];
        let stages = stages[self.random.usize(..4)] | stages[self.random.usize(..3)];
        match self.random.u8(..4) {
            0 => State::new(Stages::TRANSFER, Access::TRANSFER_READ, Layout::TransferSrc),
            1 => State::new(stages, Access::SHADER_READ, Layout::ShaderRead),
            2 => State::new(stages, Access::SHADER_READ, Layout::General),
            _ => State::new(stages, Access::SHADER_READ | Access::SHADER_WRITE, Layout::General),
        }
    }

    /// A pass that is nothing but a declared barrier.
    pub(super) fn barrier(&mut self) {
        let kind = if self.random.bool() { Kind::Buffer } else { Kind::Color };
        let (view, state, queue) = (self.source(kind, Shape::ANY), self.state(), self.queue().min(Queue::Compute));
        let accessed: rdg::Accessed = match (view.handle, state.access.intersects(Access::WRITES)) {
            (Handle::Buffer(buffer), true) => buffer.read_write().into(),
            (Handle::Buffer(buffer), false) => buffer.read().into(),
            (Handle::Texture(texture), true) => texture.read_write().into(),
            (Handle::Texture(texture), false) => texture.read().into(),
        };
        self.passes.push(self.graph.compute("barrier").on(queue).never_cull().require(accessed, state).id());
    }

    pub(super) fn read_back(&mut self, view: View) {
        let queue = self.queue();
        match view.kind {
            Kind::Samples | Kind::DepthSamples => {}
            Kind::Depth => {
                for (aspect, mip) in view
                    .range
                    .aspects
                    .iter()
                    .flat_map(|aspect| (0..view.texture().mips()).map(move |mip| (aspect, mip)))
                {
                    self.readbacks.push(self.graph.read_back(view.texture().aspect(aspect).mip(mip)));
                }
            }
            _ => self.readbacks.push(self.graph.transfer("read back").on(queue).read_back(view.resource())),
        }
    }
}
