//! Finds the form of each pass.
//!
//! The *form* of a pass is all of it but which resources it names and where its views start: its commands, pipelines,
//! views and the kinds of its resources. Nearly every rule is a rule about the form, so a form is expanded and checked
//! once and then remembered. A frame with new edges has new passes but few new forms.

mod expand;
mod key;
mod raster;
mod transfers;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::check::are_usual;
use super::constants::Bind;
use super::links::Catalogue;
use super::{Frame, STREAK, Targets, Use, check_baked};
use crate::error::Result;
use crate::graph::{Binding, Declaration, PassDecl, Span};
use crate::model::{Desc, Queue, Range};
use crate::shader::Programs;
use expand::{Bound, Expander};
use key::{Declared, Key};

/// All are forgotten when there are this many.
const MAX_FORMS: usize = 8192;
const HINT_BITS: u32 = 12;

/// What most frames read of it is in the record itself, and in the order of reading.
#[derive(Default)]
#[repr(C)]
pub(super) struct Form {
    /// See [`has_rare_words`](super::check::has_rare_words).
    has_rare_words: bool,
    /// Whether it attaches both depth and stencil, which must be one view: the only rule about which resources it names.
    has_two_planes: bool,
    pub queue: Queue,
    pub draws: bool,
    /// Whether it has come in a long run, and so is expected to again.
    has_streaked: bool,
    /// The uses of less than a whole resource of one aspect.
    parts: SmallVec<[u32; 2]>,
    statics: Vec<u32>,
    key: Key,
    pub binds: SmallVec<[Bind; 1]>,
    pub uses: SmallVec<[Use; 5]>,
    /// By use. Each counts from its binding's first layer or byte.
    pub ranges: SmallVec<[Range; 5]>,
}

impl Form {
    #[inline]
    pub fn partial_views(&self, bindings: &[Binding]) -> impl Iterator<Item = (u32, Range)> {
        self.parts.iter().map(|&index| self.view(index as usize, bindings))
    }

    /// The resource and the range of a use, by a pass that has these `bindings`.
    #[inline]
    pub fn view(&self, index: usize, bindings: &[Binding]) -> (u32, Range) {
        let binding = &bindings[self.uses[index].cell as usize];
        (binding.resource, self.ranges[index].shifted(binding.range.start))
    }
}

#[derive(Default)]
pub(super) struct Forms {
    /// The first is of no pass.
    list: Vec<Form>,
    by_key: FxHashMap<Key, u32>,
    /// By the high bits of a hint, the two forms that last had them.
    hinted: Vec<[u32; 2]>,
    /// The places in `list` of the forms that are not remembered, and how many of those this frame has taken.
    passing: Vec<u32>,
    taken: usize,
    key: Key,
    /// The option under which all were made.
    async_queues: bool,
    /// The frame's passes: a form, and some that follow each other and have it.
    runs: Vec<(u32, Span)>,
    /// Those of the runs that have several passes and draw nothing.
    long_runs: Vec<Span>,
    /// The form and the first binding of each pass that has `parts`.
    pub partial: Vec<(u32, u32)>,
    pub handovers: Form,
    /// Of the frame, if each is of one cell.
    pub uses: usize,
}

impl Forms {
    pub fn is_full(&self) -> bool {
        self.by_key.len() > MAX_FORMS
    }

    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (&Form, std::ops::Range<usize>)> {
        self.runs.iter().map(|&(form, passes)| (&self.list[form as usize], passes.get()))
    }

    #[inline]
    pub fn long_runs(&self) -> impl DoubleEndedIterator<Item = std::ops::Range<usize>> {
        self.long_runs.iter().map(|run| run.get())
    }

    #[inline]
    pub fn get(&self, form: u32) -> &Form {
        &self.list[form as usize]
    }

    /// For each pass and for the hand-overs: its form, and the bindings from its first on.
    pub fn passes<'a>(&'a self, decl: &'a Declaration) -> impl Iterator<Item = (&'a Form, &'a [Binding])> {
        let bindings = |pass: &PassDecl| &decl.bindings[pass.first_binding as usize..];
        let passes =
            self.runs().flat_map(move |(form, run)| decl.passes[run].iter().map(move |pass| (form, bindings(pass))));
        passes.chain([(&self.handovers, &decl.bindings[..])])
    }

    /// Finds the form of a pass, or makes it with `expand`.
    #[inline(always)]
    fn find(&mut self, frame: &Declared, pass: usize, expand: impl FnOnce() -> Result<Form>) -> Result<u32> {
        let parts = frame.parts(pass);
        let hint = (frame.hint(&parts) >> (64 - HINT_BITS)) as usize;
        let mut guess = self.hinted[hint][0];
        while !frame.has_key(&parts, &self.list[guess as usize].key) {
            std::hint::cold_path();
            let [last, other] = self.hinted[hint];
            if guess == other {
                self.hinted[hint] = [self.look_up(frame, pass, expand)?, last];
                return Ok(self.hinted[hint][0]);
            }
            guess = other;
        }
        Ok(guess)
    }

    #[cold]
    #[inline(never)]
    fn look_up(&mut self, frame: &Declared, pass: usize, expand: impl FnOnce() -> Result<Form>) -> Result<u32> {
        let (is_keyed, new) = (frame.write_key(&frame.parts(pass), &mut self.key), self.list.len() as u32);
        if let Some(&known) = self.by_key.get(&self.key).filter(|_| is_keyed) {
            return Ok(known);
        }
        let form = expand()?;
        if is_keyed {
            self.list.push(Form { key: self.key.clone(), ..form });
            self.by_key.insert(self.key.clone(), new);
            return Ok(new);
        }
        if self.taken == self.passing.len() {
            self.passing.push(new);
            self.list.push(Form::default());
        }
        let place = self.passing[self.taken];
        (self.list[place as usize], self.taken) = (form, self.taken + 1);
        Ok(place)
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn find_forms(
        &mut self,
        forms: &mut Forms,
        links: &mut Catalogue,
        programs: &mut Programs,
        statics: &FxHashMap<u32, Desc>,
    ) -> Result<()> {
        let (decl, profile, out, async_queues) = (self.decl, self.profile, &mut *self.out, self.options.async_queues);
        if forms.list.is_empty() || forms.async_queues != async_queues {
            *forms = Forms {
                async_queues,
                list: vec![Form::default()],
                hinted: vec![[0; 2]; 1 << HINT_BITS],
                ..Forms::default()
            };
        }
        forms.runs.clear();
        forms.long_runs.clear();
        forms.partial.clear();
        forms.taken = 0;
        out.statics.clear();
        let mut expand = |pass: usize| {
            let mut form = Form::default();
            let mut expander =
                Expander { decl, profile, statics, programs, links, form: &mut form, pass, bound: Bound::default() };
            if pass < decl.passes.len() { expander.expand_pass(async_queues) } else { expander.expand_handovers() }
                .map(|()| form)
        };
        let (frame, mut pass, mut uses) = (Declared::new(decl, &out.kinds), 0, 0);
        let (mut last, mut streak, are_usual) = (0, 0, are_usual(decl, &profile.limits));
        while pass < decl.passes.len() {
            let found = forms.find(&frame, pass, || expand(pass))?;
            let form = &mut forms.list[found as usize];
            (last, streak) = (found, if found == last { streak + 1 } else { 1 });
            let mut run = pass..pass + 1;
            if streak >= STREAK || form.has_streaked {
                run.end += frame.count_with_key(run.end, &form.key);
                streak += run.len() - 1;
                form.has_streaked = streak >= STREAK;
            }
            if form.has_rare_words || !are_usual {
                check_baked(decl, run.clone(), &profile.limits)?;
            }
            if !form.parts.is_empty() {
                run.clone().for_each(|pass| forms.partial.push((found, decl.passes[pass].first_binding)));
            }
            if !form.statics.is_empty() {
                out.statics.extend(&form.statics);
            }
            (pass, uses) = (run.end, uses + run.len() * form.uses.len());
            if form.has_two_planes
                && let Some(faulty) = run.clone().find(|&pass| !Targets::of(decl, pass).planes_agree(decl))
            {
                expand(faulty)?;
            }
            forms.runs.push((found, Span::new(run.start, run.end)));
            if run.len() > 1 && !form.draws {
                forms.long_runs.push(Span::new(run.start, run.end));
            }
        }
        if !decl.handovers.is_empty() || !forms.handovers.uses.is_empty() {
            forms.handovers = expand(pass)?;
        }
        forms.uses = uses + forms.handovers.uses.len();
        Ok(())
    }
}
