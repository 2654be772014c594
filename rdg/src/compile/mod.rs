//! From a declaration to a compiled frame: a pure function of the declaration, the options and a device's profile, but
//! for the offsets in heaps that are there already.
//!
//! Each phase is a file, and a method of [`Frame`]. They work in flat arrays that are kept from call to call, so a
//! compile allocates only while those grow.

mod alias;
mod barrier;
mod block;
mod calls;
mod cells;
mod check;
mod compiled;
mod constants;
mod contents;
mod cull;
mod dependencies;
mod ends;
mod explain;
mod form;
mod kinds;
mod levels;
mod lifetimes;
mod links;
mod lists;
mod merge;
mod options;
mod order;
mod packed;
mod packing;
mod passes;
mod queues;
mod round;
mod schedule;
mod species;
mod sweep;
mod targets;
mod tiles;
mod time;
mod timetable;
mod transitions;
mod uses;

use rustc_hash::FxHashMap;

pub(crate) use barrier::{Barrier, Extent};
pub(crate) use block::{Block, Footprint, Requirements};
pub(crate) use check::{check_baked, check_counts, check_desc, check_viewport, check_work};
pub(crate) use compiled::*;
pub(crate) use explain::explain;
pub(crate) use kinds::Kind;
use lists::{Buckets, refill, room};
pub use options::Options;
pub(crate) use packed::Packed;
pub(crate) use targets::{Target, Targets};
use time::Time;
pub(crate) use uses::{Role, Traits, Use};

use crate::error::{Problem, Result};
use crate::graph::Declaration;
use crate::model::{Desc, Profile};
use crate::shader::Programs;

/// The most passes, and the most resources, of one graph.
pub const MAX_PASSES: usize = 1 << 20;
/// The most uses of resources in one graph. A use counts once for each distinct range that other uses cut it into.
pub const MAX_USES: usize = 1 << 24;
/// The deepest nesting of scopes.
pub const MAX_SCOPE_DEPTH: usize = 256;

/// After this many like passes in a row, a phase expects more, and turns to a loop that is quicker for those.
const STREAK: usize = 10;

/// Answers how much memory a texture takes, or why the device cannot make it.
pub(crate) type Measure<'a> = &'a dyn Fn(&crate::model::TextureDesc) -> Result<Requirements, Problem>;

/// What a compile depends on besides the declaration.
pub(crate) struct Compiler {
    pub profile: Profile,
    pub programs: Programs,
    pub statics: FxHashMap<u32, Desc>,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    forms: form::Forms,
    kinds: kinds::Kinds,
    species: species::Catalogue,
    cuts: Vec<u64>,
    links: links::Catalogue,
    contents: Vec<contents::Cell>,
    /// By cell, the pass that needs it.
    needed: Vec<u32>,
    schedule: schedule::Scratch,
    alias: alias::Scratch,
}

/// One compile in progress.
struct Frame<'a> {
    decl: &'a Declaration,
    profile: &'a Profile,
    options: &'a Options,
    out: &'a mut Compiled,
}

impl Compiler {
    pub fn new(profile: Profile) -> Compiler {
        let (programs, statics, scratch) = Default::default();
        Compiler { profile, programs, statics, scratch }
    }

    /// Call this when a pipeline or static resource is gone, as what is known of passes may refer to it.
    pub fn forget_forms(&mut self) {
        (self.scratch.forms, self.scratch.links) = Default::default();
    }

    /// Frees the memory that compiles work in.
    pub fn trim(&mut self) {
        self.scratch = Scratch::default();
    }

    /// Compiles `decl` into `out`, whose memory it reuses. A frame that fits the heaps `at_hand` is not packed tighter.
    pub fn compile(
        &mut self,
        decl: &Declaration,
        options: &Options,
        measure: Measure,
        at_hand: &[Heap],
        out: &mut Compiled,
    ) -> Result<()> {
        let Compiler { profile, programs, statics, scratch } = self;
        check::check_graph(decl)?;
        if scratch.kinds.is_full() || scratch.forms.is_full() {
            *scratch = Scratch::default();
        }
        let mut frame = Frame { decl, profile, options, out };
        frame.list_resources(&mut scratch.kinds)?;
        frame.find_forms(&mut scratch.forms, &mut scratch.links, programs, statics)?;
        frame.split_into_cells(&scratch.forms, &mut scratch.cuts)?;
        frame.list_passes(&scratch.forms, &mut scratch.contents, &mut scratch.links)?;
        frame.cull(&scratch.forms, &mut scratch.needed);
        frame.order(&mut scratch.schedule.order)?;
        for &budget in schedule::Budget::attempts(at_hand) {
            let allowance = frame.schedule(budget, &mut scratch.schedule, &mut scratch.species, measure)?;
            if frame.alias(&scratch.species.classes, at_hand, allowance, &mut scratch.alias) {
                break;
            }
        }
        let schedule::Scratch { rounds, timetable, .. } = &mut scratch.schedule;
        frame.place_barriers(rounds, timetable);
        frame.list_exits(rounds, &scratch.contents);
        frame.list_steps(timetable);
        Ok(())
    }
}
