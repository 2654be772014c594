//! Works out the form of a pass: the ranges that each command uses, with their states. Checks each use on its own.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Form;
use crate::compile::check::{check_link, check_state, describe_misfit, fits, has_rare_words, require};
use crate::compile::constants::Bind;
use crate::compile::links::Catalogue;
use crate::compile::{Packed, Role, Traits, Use};
use crate::error::{Error, Problem, Result};
use crate::graph::{Binding, ByAddress, Command, Declaration, Marks, NONE, Shape, Work};
use crate::model::{Access, Desc, Effect, Features, Layout, Profile, Queue, Range, Stages, State, Usage};
use crate::plan::{Origin, PassKind};
use crate::shader::{Link, Param, Programs};

pub(super) struct Expander<'a> {
    pub decl: &'a Declaration,
    pub profile: &'a Profile,
    pub statics: &'a FxHashMap<u32, Desc>,
    pub programs: &'a mut Programs,
    pub links: &'a mut Catalogue,
    pub form: &'a mut Form,
    /// Past the last pass, for the hand-overs.
    pub pass: usize,
    pub bound: Bound,
}

/// The place of a binding in the graph.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub command: u32,
    pub binding: u32,
}

impl At {
    pub fn with(self, binding: u32) -> At {
        At { binding, ..self }
    }
}

/// What earlier commands of a pass have bound.
#[derive(Default)]
pub(super) struct Bound {
    pub link: Option<Arc<Link>>,
    /// A bit for each slot.
    pub vertices: u32,
    pub indices: bool,
}

impl<'a> Expander<'a> {
    pub fn expand_handovers(&mut self) -> Result<()> {
        let decl = self.decl;
        for handover in &decl.handovers {
            let at = At { command: 0, binding: handover.binding };
            let (binding, desc) = self.view(at, Role::Handover)?;
            let persistent = binding.tracked().is_some_and(|index| decl.resources[index].origin == Origin::Persistent);
            self.ensure(at, Problem::unless(persistent, "only an imported or exported resource can be handed over"))?;
            let usage = self.ensure(at, check_state(&handover.state, &desc, self.profile))?;
            let effect = if handover.complete { Effect::Read } else { Effect::Touch };
            self.add_whole_slices(at, Role::Handover, usage, handover.state, effect)?;
        }
        self.run_on(Queue::Graphics);
        Ok(())
    }

    pub fn expand_pass(&mut self, async_queues: bool) -> Result<()> {
        let (decl, pass) = (self.decl, self.pass);
        self.form.draws = decl.passes[pass].kind == PassKind::Raster;
        self.form.has_rare_words = has_rare_words(decl, pass);
        let targets = self.form.draws.then(|| self.attach()).transpose()?;
        for index in decl.command_range(pass) {
            let at = At { command: index as u32, binding: NONE };
            match decl.commands[index].get() {
                Command::Bind { pipeline, shape, bindings, .. } => {
                    let link = self.link(at, pipeline, shape, bindings)?;
                    for (index, param) in link.params.iter().enumerate() {
                        self.param(at.with(bindings + param.binding), index, param, &link)?;
                    }
                    targets.iter().try_for_each(|targets| self.check_pipeline(at, targets, &link.program))?;
                }
                Command::Require { resource, state } => self.explicit(at.with(resource), state)?,
                Command::Vertices { slot, buffer } => {
                    self.ensure(at, Problem::within("the vertex slot", slot, 15u32))?;
                    self.bound.vertices |= 1 << slot;
                    let state = (Stages::VERTEX_ATTRIBUTE_INPUT, Access::VERTEX_READ);
                    self.fixed_input(at.with(buffer), Role::Vertices, Usage::VERTEX, state, 4, 0)?;
                }
                Command::Indices { buffer, wide } => {
                    self.bound.indices = true;
                    let (state, bytes) = ((Stages::INDEX_INPUT, Access::INDEX_READ), if wide { 4 } else { 2 });
                    self.fixed_input(at.with(buffer), Role::Indices, Usage::INDEX, state, bytes, 0)?;
                }
                Command::Direct { work, .. } => self.ensure(at, self.check_bound(work))?,
                Command::Indirect { work, arguments, counter, draws } => {
                    self.ensure(at, self.check_bound(work))?;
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
        self.run_on(if async_queues { self.choose_queue() } else { Queue::Graphics });
        Ok(())
    }

    fn run_on(&mut self, queue: Queue) {
        self.form.queue = queue;
        self.form.uses.iter_mut().for_each(|each| *each = each.on(queue));
    }

    /// The queue that the pass asked for, if the device has it and it can do all that the pass does.
    fn choose_queue(&self) -> Queue {
        let (decl, wanted) = (self.decl, self.decl.passes[self.pass].queue);
        let gated = |binding: &Binding| binding.tracked().is_some_and(|index| decl.resources[index].gated);
        let able = self.profile.has(wanted)
            && (wanted != Queue::Transfer || decl.passes[self.pass].kind == PassKind::Transfer)
            && !decl.bindings(self.pass).iter().any(gated)
            && self.form.uses.iter().all(|each| wanted.stages().contains(each.state.state().stages))
            && decl.commands(self.pass).all(|command| self.runs_on(wanted, command));
        if able { wanted } else { Queue::Graphics }
    }

    fn link(&mut self, at: At, pipeline: u64, shape: ByAddress<Shape>, bindings: u32) -> Result<Arc<Link>> {
        let link = self.programs.link(pipeline, shape).cloned();
        let culprit = match &link {
            Err(Problem::ParameterAccess { name, .. } | Problem::MistypedParameter { name, .. }) => {
                shape.0.binding_of(name)
            }
            _ => None,
        };
        let link = self.ensure(culprit.map_or(at, |index| at.with(bindings + index)), link)?;
        self.ensure(at, check_link(&link, self.profile))?;
        let command = at.command - self.decl.passes[self.pass].first_command;
        self.form.binds.push(Bind::new(
            command,
            self.links.intern(&link),
            &link,
            self.profile.limits.uniform_alignment,
        ));
        Ok(self.bound.link.insert(link).clone())
    }

    fn param(&mut self, at: At, index: usize, param: &Param, link: &Link) -> Result<()> {
        let role = Role::param(index);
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
                usage.set(Usage::FILTER, binding.sampler.unpack().filters());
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
        let (usage, effect) = (self.ensure(at, check_state(&state, &desc, self.profile))?, binding.effect());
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
        self.ensure(at, Problem::within("the number of indirect draws", draws, self.profile.limits.indirect_draws))?;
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
    pub fn view(&self, at: At, role: Role) -> Result<(&'a Binding, Desc)> {
        let binding = &self.decl.bindings[at.binding as usize];
        let desc = match binding.tracked() {
            Some(index) => Some(self.decl.resources[index].desc()),
            None if binding.marks.contains(Marks::UPLOAD) => {
                return Ok((binding, Desc::Buffer { size: 0, usage: Usage::all() }));
            }
            None if binding.marks.contains(Marks::STATIC) => self.statics.get(&binding.resource).copied(),
            None => None,
        };
        let Some(desc) = desc else {
            return Err(self.fault(at, Problem::ForeignHandle { role: role.name(self.bound.link.as_deref()) }));
        };
        if binding.marks.contains(Marks::ESCAPED) || !desc.range().contains(&binding.range) {
            return Err(self.fault(at, Problem::OutOfRange { allowed: desc.range() }));
        }
        Ok((binding, desc))
    }

    /// Adds a use of all of a binding, which for a volume must have all its slices.
    pub fn add_whole_slices(&mut self, at: At, role: Role, usage: Usage, state: State, effect: Effect) -> Result<()> {
        let (binding, desc) = self.view(at, role)?;
        let whole = !desc.is_volume() || binding.range.count() == desc.range().count();
        self.ensure(at, Problem::unless(whole, "some slices of a volume can only be an attachment"))?;
        self.add(at, role, &desc, binding.range, usage, state, effect)
    }

    /// Adds a use, once the resource and its format are known to allow it.
    #[allow(clippy::too_many_arguments)]
    pub fn add(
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
                self.form.statics.push(binding.resource);
            }
            return Ok(());
        }
        let (first_binding, first_command) =
            self.decl.passes.get(self.pass).map_or((0, 0), |pass| (pass.first_binding, pass.first_command));
        let (cell, command) = (at.binding - first_binding, at.command - first_command);
        let (state, traits) = (Packed::of(state), Traits::of(role, effect, Packed::of(state)));
        for aspects in range.aspects.iter().chain(range.aspects.is_empty().then_some(range.aspects)) {
            let plane = Range { aspects, ..range };
            self.form.parts.extend((plane != desc.range()).then_some(self.form.uses.len() as u32));
            self.form.ranges.push(plane.shifted(binding.range.start.wrapping_neg()));
            self.form.uses.push(Use::new(state, usage, role, traits, cell, command));
        }
        Ok(())
    }

    pub fn ensure<T>(&self, at: At, result: Result<T, Problem>) -> Result<T> {
        result.map_err(|problem| self.fault(at, problem))
    }

    #[cold]
    pub fn fault(&self, at: At, problem: Problem) -> Error {
        let binding =
            self.decl.bindings.get(at.binding as usize).filter(|binding| !binding.marks.contains(Marks::UPLOAD));
        self.decl.misuse(self.pass, binding.and_then(Binding::tracked), binding.map(|binding| binding.range), problem)
    }
}

pub(super) fn check_bytes(range: Range, alignment: u32, least: u64) -> Result<(), Problem> {
    if !range.start.is_multiple_of(alignment) {
        return Err(Problem::Invalid(format!("this use needs an offset that is a multiple of {alignment}")));
    }
    if u64::from(range.count()) < least {
        return Err(Problem::Invalid(format!("this use needs at least {least} bytes")));
    }
    Ok(())
}
