//! Cuts a plan's steps into segments, each with a command buffer of its own, so that what changes from frame to frame
//! costs only its own part. Also watches for those changes.

use std::sync::Arc;

use super::Backing;
use super::scene::{Home, Physical};
use crate::compile::{Compiled, Step, check_baked};
use crate::error::Result;
use crate::graph::{Command, Declaration, NONE, Span};
use crate::model::Limits;

/// Less weight than this is recorded sooner than a thread wakes.
pub(super) const WEIGHT_PER_THREAD: u32 = 64;
/// The most steps in a segment that is kept, so that threads can share the recording of a large plan.
const KEPT_STEPS: usize = 4096;

/// How long a recording of a step lasts, from longest to shortest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Life {
    Static,
    /// It uses an import that has been several resources, such as the swapchain image.
    Rotating,
    /// Its baked words have changed, or it is a closure with no key.
    Live,
}

impl Life {
    /// A run of longer-lived steps that is shorter than this is not worth a command buffer of its own.
    fn least_run_beside(self) -> usize {
        match self {
            Life::Static => 0,
            Life::Rotating => 256,
            Life::Live => 6,
        }
    }
}

pub(super) struct Segment {
    pub submission: u32,
    pub steps: Span,
    /// About how long it takes to record, in commands.
    pub weight: u32,
    /// In [`Segments::imports`].
    pub imports: Span,
    /// Whether it has closures, which only the calling thread can run.
    pub closures: bool,
    /// Whether it must be recorded in every frame.
    pub unkeyed: bool,
    /// The frame in which its baked words last changed.
    pub changed: u64,
}

#[derive(Default)]
pub(super) struct Segments {
    pub list: Vec<Segment>,
    /// Places among the frame's persistent resources.
    pub imports: Vec<u32>,
    /// By step.
    weights: Vec<u32>,
    /// By pass.
    segment_of: Vec<u32>,
    volatile: Vec<bool>,
    /// By import.
    rotating: Vec<bool>,
    ids: Vec<u64>,
    baked: Vec<u32>,
    /// A pass, and the values that go to its push constants.
    pushes: Vec<(u32, Span)>,
    pushed: Vec<u8>,
}

/// Whether any closure of a pass is there, and whether one has no key.
fn closures_in(decl: &Declaration, pass: usize) -> (bool, bool) {
    let keys = decl
        .commands(pass)
        .filter_map(|command| if let Command::Closure { baked, .. } = command { Some(baked) } else { None });
    keys.fold((false, false), |(_, unkeyed), key| (true, unkeyed || key == NONE))
}

/// About how long a step takes to record, in commands.
#[inline]
fn weigh(decl: &Declaration, compiled: &Compiled, step: &Step) -> u32 {
    let Step::Group { leader, .. } = *step else { return 2 };
    let rendering = if compiled.passes[leader as usize].draws { 6 } else { 0 };
    compiled.passes_in(*step).fold(rendering, |sum, pass| sum + decl.command_range(pass).len() as u32)
}

fn imports_of(compiled: &Compiled, physical: &Physical, step: usize, mut each: impl FnMut(u32)) {
    let mut visit = |resource: u32| {
        if let Home::Import(index) = physical.homes[resource as usize] {
            each(index);
        }
    };
    match compiled.steps[step] {
        Step::Before { call, .. } | Step::After { call, .. } => {
            let extents = compiled.call(call).filter_map(|barrier| compiled.extent_of(barrier));
            extents.for_each(|extent| visit(extent.part.resource))
        }
        step @ Step::Group { .. } => compiled
            .passes_in(step)
            .flat_map(|pass| compiled.uses_of(pass))
            .for_each(|each| visit(compiled.resource_of(each))),
    }
}

impl Segments {
    /// Cuts a plan that may never be seen again into pieces of like weight, for `threads` to share.
    pub fn cut_evenly(&mut self, decl: &Declaration, compiled: &Compiled, threads: usize, has_closures: bool) {
        let Segments { list, weights, .. } = self;
        list.clear();
        weights.clear();
        weights.extend(compiled.steps.iter().map(|step| weigh(decl, compiled, step)));
        let share = WEIGHT_PER_THREAD.max(weights.iter().sum::<u32>() / (2 * threads as u32));
        for (submission, own) in (0..).zip(&compiled.submissions) {
            let mut left: u32 = weights[own.steps.get()].iter().sum();
            let mut pieces = if threads == 1 { 1 } else { ((left + share / 2) / share).max(1) };
            let (mut start, mut weight) = (own.steps.start, 0);
            for (step, own_weight) in (own.steps.start..).zip(&weights[own.steps.get()]) {
                weight += own_weight;
                if step + 1 == own.steps.end || (pieces > 1 && weight >= left / pieces) {
                    let steps = Span { start, end: step + 1 };
                    let closures = has_closures && compiled.passes_of(steps).any(|pass| closures_in(decl, pass).0);
                    let imports = Span::default();
                    list.push(Segment { submission, steps, weight, imports, closures, unkeyed: true, changed: 0 });
                    (left, pieces, start, weight) = (left - weight, pieces - 1, step + 1, 0);
                }
            }
        }
    }

    /// Starts to watch a new plan.
    pub fn remember(&mut self, decl: &Declaration, compiled: &Compiled, imports: &[(u64, Arc<Backing>)]) {
        self.baked.clone_from(&decl.baked);
        self.ids.clear();
        self.ids.extend(imports.iter().map(|import| import.0));
        self.volatile.clear();
        self.rotating.clear();
        self.pushes.clear();
        self.pushed.clear();
        if compiled.links.iter().all(|link| link.push_bytes == 0) {
            return;
        }
        for pass in 0..decl.passes.len() {
            for command in decl.command_range(pass) {
                let Command::Bind { values, .. } = decl.commands[command].get() else { continue };
                for each in &compiled.bound(command).0.push {
                    let span = Span { start: values + each.from, end: values + each.from + each.bytes };
                    self.pushes.push((pass as u32, span));
                    self.pushed.extend_from_slice(&decl.values[span.get()]);
                }
            }
        }
    }

    /// Compares this frame with the last one of the plan, and checks the words that changed. Sets `recut` if
    /// something changed for the first time.
    #[inline]
    pub fn watch(
        &mut self,
        decl: &Declaration,
        imports: &[(u64, Arc<Backing>)],
        frame: u64,
        limits: &Limits,
        recut: &mut bool,
    ) -> Result<()> {
        self.volatile.resize(decl.passes.len(), false);
        self.rotating.resize(imports.len(), false);
        let mut changed = |pass: usize| {
            *recut |= !std::mem::replace(&mut self.volatile[pass], true);
            if let Some(segment) = self.segment_of.get(pass).and_then(|&segment| self.list.get_mut(segment as usize)) {
                segment.changed = frame;
            }
        };
        if self.baked != decl.baked {
            for pass in 0..decl.passes.len() {
                let own = decl.baked_range(pass);
                if self.baked[own.clone()] != decl.baked[own.clone()] {
                    check_baked(decl, pass..pass + 1, limits)?;
                    self.baked[own.clone()].copy_from_slice(&decl.baked[own]);
                    changed(pass);
                }
            }
        }
        let mut pushed = &mut self.pushed[..];
        for &(pass, span) in &self.pushes {
            let (old, new) =
                (pushed.split_off_mut(..span.get().len()).expect("as remembered"), &decl.values[span.get()]);
            if old != new {
                old.copy_from_slice(new);
                changed(pass as usize);
            }
        }
        for ((id, rotating), import) in self.ids.iter().zip(&mut self.rotating).zip(imports) {
            *recut |= *id != import.0 && !std::mem::replace(rotating, true);
        }
        Ok(())
    }

    /// Cuts a plan that has come back, where the life of its steps changes.
    pub fn cut_by_life(&mut self, decl: &Declaration, compiled: &Compiled, physical: &Physical) {
        self.list.clear();
        self.imports.clear();
        self.segment_of.clear();
        self.segment_of.resize(decl.passes.len(), NONE);
        for (submission, own) in (0..).zip(&compiled.submissions) {
            let mut lives: Vec<Life> = own.steps.get().map(|step| self.life(decl, compiled, physical, step)).collect();
            [Life::Live, Life::Rotating].into_iter().for_each(|life| absorb(&mut lives, life));
            let mut start = own.steps.start as usize;
            for piece in lives.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(KEPT_STEPS)) {
                self.add(decl, compiled, physical, submission, Span::new(start, start + piece.len()));
                start += piece.len();
            }
        }
    }

    fn life(&self, decl: &Declaration, compiled: &Compiled, physical: &Physical, step: usize) -> Life {
        let mut life = Life::Static;
        imports_of(compiled, physical, step, |import| {
            life = if self.rotating[import as usize] { Life::Rotating } else { life }
        });
        let live =
            compiled.passes_of(Span::new(step, step + 1)).any(|pass| self.volatile[pass] || closures_in(decl, pass).1);
        if live { Life::Live } else { life }
    }

    fn add(&mut self, decl: &Declaration, compiled: &Compiled, physical: &Physical, submission: u32, steps: Span) {
        let mut imports = Vec::new();
        steps.get().for_each(|step| imports_of(compiled, physical, step, |import| imports.push(import)));
        imports.sort_unstable();
        imports.dedup();
        let (mut closures, mut unkeyed) = (false, false);
        for pass in compiled.passes_of(steps) {
            self.segment_of[pass] = self.list.len() as u32;
            let own = closures_in(decl, pass);
            (closures, unkeyed) = (closures || own.0, unkeyed || own.1);
        }
        let span = Span::new(self.imports.len(), self.imports.len() + imports.len());
        self.imports.extend(imports);
        let weight = compiled.steps[steps.get()].iter().map(|step| weigh(decl, compiled, step)).sum();
        self.list.push(Segment { submission, steps, weight, imports: span, closures, unkeyed, changed: 0 });
    }
}

/// Gives `life` to the short runs of longer-lived steps that lie beside steps of that life.
fn absorb(lives: &mut [Life], life: Life) {
    let mut runs: Vec<&mut [Life]> =
        lives.chunk_by_mut(|a, b| (*a < life) == (*b < life) && (*a < life || a == b)).collect();
    for index in 0..runs.len() {
        let beside =
            [index.wrapping_sub(1), index + 1].iter().any(|&other| runs.get(other).is_some_and(|run| run[0] == life));
        if beside && runs[index][0] < life && runs[index].len() < life.least_run_beside() {
            runs[index].fill(life);
        }
    }
}
