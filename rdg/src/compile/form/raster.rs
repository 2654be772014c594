//! The uses of a raster pass's attachments, and whether a pipeline can draw to them.

use super::expand::{At, Expander};
use crate::compile::check::{check_work, require};
use crate::compile::{Role, Target, Targets};
use crate::error::{Problem, Result};
use crate::graph::{Binding, NONE, Point, Work};
use crate::model::{Access, Desc, Effect, Features, Layout, Range, Stages, State, TextureDesc, TextureKind, Usage};
use crate::shader::Program;

/// Width, height, layers and samples.
fn shape(binding: &Binding, desc: &TextureDesc) -> [u32; 4] {
    let [width, height, _] = desc.extent(binding.range.mip.into());
    [width, height, binding.range.count(), desc.samples.into()]
}

fn mismatch(this: [u32; 4], first: [u32; 4]) -> Problem {
    let text =
        |[width, height, layers, samples]: [u32; 4]| format!("{width}x{height} (layers: {layers}, samples: {samples})");
    Problem::AttachmentMismatch { this: text(this), first: text(first) }
}

impl<'a> Expander<'a> {
    /// Adds the uses of a pass's attachments.
    pub fn attach(&mut self) -> Result<Targets> {
        let (decl, pass, targets) = (self.decl, self.pass, Targets::of(self.decl, self.pass));
        let (whole, limits) = (At { command: NONE, binding: NONE }, &self.profile.limits);
        self.ensure(whole, Problem::unless(targets.iter().next().is_some(), "a raster pass needs an attachment"))?;
        self.ensure(
            whole,
            Problem::within("the number of colour attachments", targets.colors.len() as u32, limits.color_attachments),
        )?;
        let mut first = None;
        for target in targets.iter() {
            let at = At { command: target.command, binding: target.texture };
            let (binding, desc) = self.attachment_view(at, Role::Attachment { clears: false })?;
            let (this, first) = (shape(binding, &desc), *first.get_or_insert(shape(binding, &desc)));
            if this != first {
                return Err(self.fault(at, mismatch(this, first)));
            }
            self.attach_one(at, target, &targets, &desc)?;
        }
        let shape = first.expect("it has an attachment");
        for target in targets.iter().filter(|target| target.resolve != NONE) {
            self.resolve(At { command: target.command, binding: target.resolve }, target, shape)?;
        }
        self.form.has_two_planes = targets.depth.is_some() && targets.stencil.is_some();
        let stencil = whole.with(targets.stencil.map_or(NONE, |stencil| stencil.texture));
        self.ensure(
            stencil,
            Problem::unless(targets.planes_agree(decl), "depth and stencil must be one view, and resolve alike"),
        )?;
        if decl.passes[pass].multiview {
            self.ensure(whole, require(self.profile, Features::MULTIVIEW, || "this pass".into()))?;
            self.ensure(
                whole,
                Problem::within("the number of views", targets.first(decl).0.range.count(), limits.views),
            )?;
        }
        Ok(targets)
    }

    fn attachment_view(&self, at: At, role: Role) -> Result<(&'a Binding, TextureDesc)> {
        let (binding, desc) = self.view(at, role)?;
        let desc = *desc.texture().expect("only textures can be attached");
        self.ensure(at, Problem::unless(binding.tracked().is_some(), "a static texture cannot be an attachment"))?;
        self.ensure(at, Problem::unless(binding.range.mips == 1, "an attachment is one mip; choose it with mip()"))?;
        let most = self.profile.limits.attachment_layers;
        self.ensure(at, Problem::within("the number of an attachment's layers", binding.range.count(), most))?;
        if desc.kind == TextureKind::D3 {
            let slices = desc.extent(binding.range.mip.into())[2];
            self.ensure(at, Problem::within("the end of the slices", binding.range.end, slices))?;
        }
        Ok((binding, desc))
    }

    fn attach_one(&mut self, at: At, target: &Target, targets: &Targets, desc: &TextureDesc) -> Result<()> {
        let (decl, binding) = (self.decl, target.binding(self.decl));
        let (layout, effect) = (target.layout(decl), binding.effect());
        let role = Role::Attachment { clears: target.baked != NONE };
        if target.point == Point::Color {
            self.ensure(at, Problem::unless(effect.writes(), "a colour attachment cannot be read-only"))?;
            let state = State::new(Stages::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_READ | Access::COLOR_WRITE, layout);
            return self.add_drawn(at, role, desc, Usage::COLOR, state, effect, false);
        }
        // Loading or storing one of depth and stencil may rewrite the other, so a write to either is a write to both.
        let mut both = targets.depth.iter().chain(&targets.stencil);
        let alone = both.clone().count() == 1;
        let mut state = State::new(Stages::FRAGMENT_TESTS, Access::DEPTH_STENCIL_READ, layout);
        state.access.set(Access::DEPTH_STENCIL_WRITE, both.any(|each| each.writes(decl)));
        if target.resolve != NONE {
            state.widen(&State::new(Stages::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_READ, layout));
        }
        self.add_drawn(at, role, desc, Usage::DEPTH_STENCIL, state, effect, alone)
    }

    fn resolve(&mut self, at: At, source: &Target, [width, height, layers, samples]: [u32; 4]) -> Result<()> {
        let (binding, desc) = self.attachment_view(at, Role::Resolve)?;
        let fits = samples > 1 && shape(binding, &desc) == [width, height, layers, 1];
        let fits = fits && binding.format == source.binding(self.decl).format;
        self.ensure(at, Problem::unless(fits, "a resolve goes from several samples to one, at one size and format"))?;
        // A resolve of depth is a colour write too.
        let mut state = State::new(Stages::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_WRITE, Layout::ColorAttachment);
        let mut usage = Usage::COLOR;
        if source.point != Point::Color {
            state = State::new(
                state.stages | Stages::FRAGMENT_TESTS,
                state.access | Access::DEPTH_STENCIL_WRITE,
                Layout::Attachment,
            );
            usage = Usage::DEPTH_STENCIL;
        }
        self.add_drawn(at, Role::Resolve, &desc, usage, state, Effect::Overwrite, false)
    }

    /// Adds a use by rendering, after one of whatever else must be in the same state: the other slices of a volume,
    /// and the other of depth and stencil if this aspect is attached `alone`.
    #[allow(clippy::too_many_arguments)]
    fn add_drawn(
        &mut self,
        at: At,
        role: Role,
        texture: &TextureDesc,
        usage: Usage,
        state: State,
        effect: Effect,
        alone: bool,
    ) -> Result<()> {
        let (mut range, desc) = (self.decl.bindings[at.binding as usize].range, Desc::Texture(*texture));
        if texture.kind == TextureKind::D3 {
            self.add(
                at,
                Role::Beside,
                &desc,
                Range { start: 0, end: texture.layers, ..range },
                usage,
                state,
                Effect::Touch,
            )?;
            // Smaller mips have fewer slices; their last stands for the rest.
            if range.end == texture.extent(range.mip.into())[2] {
                range.end = texture.layers;
            }
        }
        let other = texture.format.aspects() - range.aspects;
        if alone && !other.is_empty() {
            self.add(at, Role::Beside, &desc, Range { aspects: other, ..range }, usage, state, Effect::Touch)?;
        }
        self.add(at, role, &desc, range, usage, state, effect)
    }

    pub fn check_pipeline(&self, at: At, targets: &Targets, program: &Program) -> Result<()> {
        let (decl, state) = (self.decl, program.raster.as_ref().expect("raster passes bind raster pipelines"));
        let refuse = |target: &Target, reason: String| {
            Err(self.fault(
                at.with(target.texture),
                Problem::Invalid(format!("the pipeline of {:?} {reason}", program.name())),
            ))
        };
        for (index, target) in targets.colors.iter().enumerate() {
            let format = target.binding(decl).format;
            if state.blend_of(index).is_enabled() && !self.profile.supports(format, Usage::BLEND) {
                return Err(
                    self.fault(at.with(target.texture), Problem::UnsupportedFormat { format, usage: Usage::BLEND })
                );
            }
            if let Some(numeric) = program.output(index).filter(|&numeric| numeric != format.numeric()) {
                return refuse(target, format!("writes {numeric:?} values to a {format:?} attachment"));
            }
        }
        if (1..targets.colors.len()).any(|index| program.output(index).is_some() != program.output(0).is_some()) {
            let user = || "a shader that leaves out an attachment".into();
            self.ensure(at, require(self.profile, Features::INDEPENDENT_BLEND, user))?;
        }
        let stencil_write = state.stencil.is_some_and(|stencil| stencil.writes());
        for (target, writes) in [(&targets.depth, state.depth_write), (&targets.stencil, stencil_write)] {
            if let Some(target) = target.as_ref().filter(|target| writes && !target.writes(decl)) {
                return refuse(target, "writes to an attachment that was declared as read".into());
            }
        }
        let plain = (program.stages() - Stages::VERTEX_SHADER - Stages::FRAGMENT_SHADER).is_empty();
        self.ensure(
            at,
            Problem::unless(
                plain || !decl.passes[self.pass].multiview,
                "multiview takes only vertex and fragment shaders",
            ),
        )
    }

    /// Checks that a draw or dispatch has all that it needs.
    pub fn check_bound(&self, work: Work) -> Result<(), Problem> {
        let link = self
            .bound
            .link
            .as_ref()
            .ok_or_else(|| Problem::invalid("bind a pipeline before drawing or dispatching"))?;
        check_work(work, link.program.intake, self.bound.vertices, self.bound.indices)
    }
}
