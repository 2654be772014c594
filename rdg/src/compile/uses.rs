//! Expands each command into the ranges it uses, with their states, and checks each use on its own.

use rustc_hash::FxHashMap;

use super::check::{check_baked, check_link, check_state, describe_misfit, fits, require};
use super::{Cells, Frame, Lowered, Pass, Role, Use, refill};
use crate::error::{Error, Problem, Result};
use crate::graph::{Binding, ByAddress, Command, Marks, NONE, Shape, Span, Work};
use crate::model::{Access, Aspects, Desc, Effect, Features, Layout, Queue, Range, Stages, State, Usage};
use crate::plan::{Fate, Origin, PassKind};
use crate::shader::{Link, Param, Programs, Transfer};

#[derive(Default)]
pub(super) struct Scratch {
    /// By pipeline and the address of the shape, an index into the frame's links.
    seen: FxHashMap<(u64, usize), u32>,
    links: Vec<std::sync::Arc<Link>>,
}

/// The place of a binding in the graph.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub pass: usize,
    pub command: u32,
    pub binding: u32,
}

impl At {
    #[inline]
    pub fn with(self, binding: u32) -> At {
        At { binding, ..self }
    }
}

/// What earlier commands of a pass have bound.
#[derive(Default)]
pub(super) struct Bound {
    pub link: Option<u32>,
    /// A bit for each slot.
    pub vertices: u32,
    pub indices: bool,
}

impl<'a> Frame<'a> {
    pub(super) fn expand_uses(&mut self, programs: &mut Programs, scratch: &mut Scratch) -> Result<()> {
        let (decl, out) = (self.decl, &mut *self.out);
        out.passes.clear();
        out.uses.clear();
        out.statics.clear();
        out.constants.clear();
        out.addresses.clear();
        out.links.clear();
        out.constant_bytes = 0;
        refill(&mut out.lowered, decl.commands.len(), Lowered::Nothing);
        scratch.seen.clear();
        scratch.links.clear();
        for pass in 0..decl.passes.len() {
            self.expand_pass(pass, programs, scratch)?;
        }
        let start = self.out.uses.len();
        for handover in &decl.handovers {
            let at = At { pass: decl.passes.len(), command: NONE, binding: handover.binding };
            let (binding, desc) = self.view(at, Role::Handover)?;
            let persistent = binding.tracked().is_some_and(|index| decl.resources[index].origin == Origin::Persistent);
            self.ensure(at, Problem::unless(persistent, "only an imported or exported resource can be handed over"))?;
            let usage = self.ensure(at, check_state(&handover.state, &desc))?;
            let effect = if handover.complete { Effect::Read } else { Effect::Touch };
            self.add_whole_slices(at, Role::Handover, usage, handover.state, effect)?;
        }
        self.out.handovers = Span::new(start, self.out.uses.len());
        Ok(())
    }

    #[inline]
    fn expand_pass(&mut self, pass: usize, programs: &mut Programs, scratch: &mut Scratch) -> Result<()> {
        let (decl, start) = (self.decl, self.out.uses.len());
        let declared = &decl.passes[pass];
        let targets = (declared.kind == PassKind::Raster).then(|| self.attach(pass)).transpose()?;
        let mut bound = Bound::default();
        for index in decl.command_range(pass) {
            let at = At { pass, command: index as u32, binding: NONE };
            match decl.commands[index] {
                Command::Bind { pipeline, shape, bindings, values } => {
                    let link = self.link(at, pipeline, shape, programs, scratch)?;
                    bound.link = Some(link);
                    self.bind(at.with(bindings), values, link, &scratch.links[link as usize])?;
                    if let Some(targets) = &targets {
                        self.check_pipeline(at, targets, &scratch.links[link as usize].program)?;
                    }
                }
                Command::Require { resource, state } => {
                    self.explicit(at.with(resource), decl.states[state as usize])?
                }
                Command::Vertices { slot, buffer } => {
                    self.ensure(at, Problem::within("the vertex slot", slot, 15u32))?;
                    bound.vertices |= 1 << slot;
                    let state = (Stages::VERTEX_ATTRIBUTE_INPUT, Access::VERTEX_READ);
                    self.fixed_input(at.with(buffer), Role::Vertices, Usage::VERTEX, state, 1, 0)?;
                }
                Command::Indices { buffer, wide } => {
                    bound.indices = true;
                    let (state, bytes) = ((Stages::INDEX_INPUT, Access::INDEX_READ), if wide { 4 } else { 2 });
                    self.fixed_input(at.with(buffer), Role::Indices, Usage::INDEX, state, bytes, 0)?;
                }
                Command::Direct { work, .. } => self.ensure(at, self.check_bound(work, &bound))?,
                Command::Indirect { work, arguments, counter, draws } => {
                    self.ensure(at, self.check_bound(work, &bound))?;
                    self.indirect(at, work, arguments, counter, draws)?;
                }
                Command::Copy { from, to, region } => self.copy(at.with(from), at.with(to), region)?,
                Command::Blit { from, to, filter } => self.blit(at.with(from), at.with(to), filter)?,
                Command::Clear { target, .. } => self.clear(at.with(target))?,
                Command::Build { structure, geometry, indices, scratch, .. } => {
                    self.build(at, [structure, geometry, indices, scratch])?
                }
                Command::Attach { .. } | Command::Viewport { .. } | Command::Closure { .. } => {}
            }
        }
        check_baked(decl, pass, &self.profile.limits)?;
        let uses = Span::new(start, self.out.uses.len());
        let queue = if declared.queue == Queue::Graphics { Queue::Graphics } else { self.choose_queue(pass, uses) };
        let (edges, leader) = (Span::default(), pass as u32);
        self.out.passes.push(Pass {
            uses,
            edges,
            fate: Fate::Culled,
            queue,
            level: 0,
            leader,
            follower: NONE,
            merge: None,
        });
        Ok(())
    }

    /// The queue that the pass asked for, if the device has it and it can do all that the pass does.
    fn choose_queue(&self, pass: usize, uses: Span) -> Queue {
        let (decl, wanted) = (self.decl, self.decl.passes[pass].queue);
        let can_use = |each: &Use| {
            let gated = decl.resources[each.resource as usize].gated;
            wanted.stages().contains(each.state.stages) && !gated
        };
        let able = self.options.async_queues
            && self.profile.has(wanted)
            && self.out.uses[uses.get()].iter().all(can_use)
            && decl.commands(pass).iter().all(|command| self.runs_on(wanted, command));
        if able { wanted } else { Queue::Graphics }
    }

    #[inline]
    fn link(
        &mut self,
        at: At,
        id: u64,
        shape: ByAddress<Shape>,
        programs: &mut Programs,
        scratch: &mut Scratch,
    ) -> Result<u32> {
        let key = (id, std::ptr::from_ref(shape.0).addr());
        if let Some(&index) = scratch.seen.get(&key) {
            return Ok(index);
        }
        let link = self.ensure(at, programs.link(id, shape))?;
        self.ensure(at, check_link(link, self.profile))?;
        let index = scratch.links.len() as u32;
        scratch.seen.insert(key, index);
        scratch.links.push(link.clone());
        self.out.links.push(link.clone());
        Ok(index)
    }

    /// `at` is the command's first binding.
    #[inline]
    fn bind(&mut self, at: At, values: u32, index: u32, link: &Link) -> Result<()> {
        let constants = self.out.constant_bytes.next_multiple_of(self.profile.limits.uniform_alignment);
        self.out.lowered[at.command as usize] = Lowered::Bind { link: index, constants };
        self.out.constant_bytes = constants + link.constant_bytes;
        self.ensure(
            at.with(NONE),
            Problem::within("the size of a frame's constants", self.out.constant_bytes, 1u32 << 30),
        )?;
        for each in &link.constants {
            Transfer { from: values + each.from, to: constants + each.to, ..*each }.append_to(&mut self.out.constants);
        }
        for &(param, to) in &link.addresses {
            self.out.addresses.push((at.binding + link.params[param as usize].binding, constants + to));
        }
        (link.params.iter().enumerate())
            .try_for_each(|(index, param)| self.param(at.with(at.binding + param.binding), index, param, link))
    }

    #[inline]
    fn param(&mut self, at: At, index: usize, param: &Param, link: &Link) -> Result<()> {
        let role = Role::Param(index as u16);
        let (binding, desc) = self.view(at, role)?;
        let (mut state, mut usage, mut range, effect) = (param.state, param.usage, binding.range, binding.effect());
        if let (Some(image), Desc::Texture(texture)) = (&param.image, &desc) {
            if !fits(image, usage, texture, binding) {
                let (given, wanted) = describe_misfit(image, usage, texture, binding);
                let (shader, name) = (link.program.name().to_owned(), param.name.replace('`', ""));
                return Err(self.fault(at, Problem::MistypedParameter { shader, name, given, wanted }));
            }
            if usage == Usage::SAMPLED {
                range.aspects = range.aspects.sampled();
                state.layout = Layout::for_sampling(range.aspects);
                usage.set(Usage::FILTER, binding.sampler.filters());
            }
        } else {
            let limits = &self.profile.limits;
            let (alignment, limit) = match usage {
                Usage::UNIFORM => (limits.uniform_alignment, limits.uniform_range),
                Usage::STORAGE => (limits.storage_alignment, limits.storage_range),
                _ => (4, u32::MAX),
            };
            self.ensure(at, check_bytes(range, alignment, param.min_bytes))?;
            self.ensure(at, Problem::within("the size of a bound buffer", range.count(), limit))?;
            if usage == Usage::ADDRESS {
                state.access =
                    Access::SHADER_READ | if effect.writes() { Access::SHADER_WRITE } else { Access::empty() };
            }
        }
        self.add(at, role, &desc, range, usage, state, effect)
    }

    fn explicit(&mut self, at: At, state: State) -> Result<()> {
        let (binding, desc) = self.view(at, Role::Explicit)?;
        let (usage, effect) = (self.ensure(at, check_state(&state, &desc))?, binding.effect());
        let on_device = !state.stages.is_empty() && !state.stages.contains(Stages::HOST) && !state.access.is_empty();
        self.ensure(at, Problem::unless(on_device, "a pass's state needs stages and accesses on the device"))?;
        let agree = effect.writes() == state.access.intersects(Access::WRITES);
        self.ensure(at, Problem::unless(agree, "a write access goes with write(), overwrite() or read_write()"))?;
        self.add_whole_slices(at, Role::Explicit, usage, state, effect)
    }

    fn fixed_input(
        &mut self,
        at: At,
        role: Role,
        usage: Usage,
        how: (Stages, Access),
        alignment: u32,
        bytes: u64,
    ) -> Result<()> {
        let (binding, desc) = self.view(at, role)?;
        self.ensure(at, check_bytes(binding.range, alignment, bytes))?;
        self.add(at, role, &desc, binding.range, usage, State::new(how.0, how.1, Layout::Undefined), Effect::Read)
    }

    fn indirect(&mut self, at: At, work: Work, arguments: u32, counter: u32, draws: u32) -> Result<()> {
        let mut features = if draws > 1 { Features::MULTI_DRAW } else { Features::empty() };
        features.set(Features::DRAW_COUNT, counter != NONE);
        self.ensure(at, require(self.profile, features, || "this indirect draw".into()))?;
        let how = (Stages::DRAW_INDIRECT, Access::INDIRECT_READ);
        let bytes = u64::from(work.argument_bytes()) * u64::from(draws);
        self.fixed_input(at.with(arguments), Role::Arguments, Usage::INDIRECT, how, 4, bytes)?;
        if counter != NONE {
            self.fixed_input(at.with(counter), Role::Arguments, Usage::INDIRECT, how, 4, 4)?;
        }
        Ok(())
    }

    fn build(&mut self, at: At, [structure, geometry, indices, scratch]: [u32; 4]) -> Result<()> {
        let how = (Stages::ACCELERATION_BUILD, Access::SHADER_READ);
        self.fixed_input(at.with(geometry), Role::Source, Usage::ADDRESS, how, 16, 0)?;
        if indices != NONE {
            self.fixed_input(at.with(indices), Role::Indices, Usage::ADDRESS, how, 4, 0)?;
        }
        let state = State::new(how.0, Access::ACCELERATION_READ | Access::ACCELERATION_WRITE, Layout::Undefined);
        self.add_whole_slices(at.with(structure), Role::Target, Usage::ACCELERATION, state, Effect::Overwrite)?;
        self.add_whole_slices(at.with(scratch), Role::Target, Usage::ADDRESS, state, Effect::Overwrite)
    }

    /// The binding at `at` and the description of its resource, if the handle is sound.
    #[inline(always)]
    pub(super) fn view(&self, at: At, role: Role) -> Result<(&'a Binding, Desc)> {
        let binding = &self.decl.bindings[at.binding as usize];
        let desc = match binding.tracked() {
            Some(index) => Some(self.decl.resources[index].desc),
            None if binding.marks.contains(Marks::UPLOAD) => {
                return Ok((binding, Desc::Buffer { size: 0, usage: Usage::all() }));
            }
            None if binding.marks.contains(Marks::STATIC) => self.statics.get(&binding.resource).copied(),
            None => None,
        };
        let Some(desc) = desc else {
            return Err(self.fault(at, Problem::ForeignHandle { role: self.out.role_name(at.command, role) }));
        };
        if binding.marks.contains(Marks::ESCAPED) || !desc.range().contains(&binding.range) {
            return Err(self.fault(at, Problem::OutOfRange { allowed: desc.range() }));
        }
        Ok((binding, desc))
    }

    /// Adds a use of all of a binding, which for a volume must have all its slices.
    pub(super) fn add_whole_slices(
        &mut self,
        at: At,
        role: Role,
        usage: Usage,
        state: State,
        effect: Effect,
    ) -> Result<()> {
        let (binding, desc) = self.view(at, role)?;
        let whole = !desc.is_volume() || binding.range.count() == desc.range().count();
        self.ensure(at, Problem::unless(whole, "some slices of a volume can only be an attachment"))?;
        self.add(at, role, &desc, binding.range, usage, state, effect)
    }

    /// Adds a use, once the resource and its format are known to allow it.
    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    pub(super) fn add(
        &mut self,
        at: At,
        role: Role,
        desc: &Desc,
        range: Range,
        mut usage: Usage,
        mut state: State,
        effect: Effect,
    ) -> Result<()> {
        let binding = &self.decl.bindings[at.binding as usize];
        if let Desc::Texture(texture) = desc {
            if binding.format != texture.format {
                self.ensure(
                    at,
                    Problem::unless(
                        binding.format.is_compatible(texture.format),
                        "a view's format must have texels of the texture's size",
                    ),
                )?;
                usage |= Usage::REINTERPRET;
            }
            if !self.profile.supports(binding.format, usage) {
                let usage = usage - self.profile.formats[binding.format as usize];
                return Err(self.fault(at, Problem::UnsupportedFormat { format: binding.format, usage }));
            }
        } else {
            state.layout = Layout::Undefined;
        }
        usage -= Usage::OF_FORMAT;
        let tracked = binding.tracked();
        let inferred = tracked.is_some_and(|index| self.decl.resources[index].origin != Origin::Persistent);
        if !inferred && !desc.usage().contains(usage) {
            return Err(self.fault(at, Problem::MissingUsage { usage: usage - desc.usage() }));
        }
        if tracked.is_none() {
            if binding.marks.contains(Marks::STATIC) {
                let sampled = desc.texture().is_none() || state.layout == Layout::for_sampling(range.aspects);
                self.ensure(
                    at,
                    Problem::unless(
                        sampled && !effect.writes(),
                        "a static buffer can only be read, and a static texture only sampled",
                    ),
                )?;
                self.out.statics.push(binding.resource);
            }
            return Ok(());
        }
        let (resource, command) = (binding.resource, at.command);
        let mut each = Use { state, range, cells: Cells::default(), resource, command, usage, role, effect };
        if range.aspects == Aspects::DEPTH | Aspects::STENCIL {
            self.out.uses.push(Use { range: Range { aspects: Aspects::DEPTH, ..range }, ..each });
            each.range.aspects = Aspects::STENCIL;
        }
        self.out.uses.push(each);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn ensure<T>(&self, at: At, result: Result<T, Problem>) -> Result<T> {
        result.map_err(|problem| self.fault(at, problem))
    }

    #[cold]
    pub(super) fn fault(&self, at: At, problem: Problem) -> Error {
        let binding =
            self.decl.bindings.get(at.binding as usize).filter(|binding| !binding.marks.contains(Marks::UPLOAD));
        self.decl.misuse(at.pass, binding.and_then(Binding::tracked), binding.map(|binding| binding.range), problem)
    }
}

#[inline]
pub(super) fn check_bytes(range: Range, alignment: u32, least: u64) -> Result<(), Problem> {
    if !range.start.is_multiple_of(alignment) {
        return Err(Problem::Invalid(format!("this use needs an offset that is a multiple of {alignment}")));
    }
    if u64::from(range.count()) < least {
        return Err(Problem::Invalid(format!("this use needs at least {least} bytes")));
    }
    Ok(())
}
