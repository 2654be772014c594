//! Puts a barrier between each turn of a cell and the next, in the batch of the later one's first pass.
//!
//! The frame opens with one barrier on everything. So an import needs no record of its last access, any plan may
//! follow any other in the same heaps, and a first use waits only for a change of layout or of tenant.

use std::hint::select_unpredictable;

use super::calls::{AFTER, BEFORE, Calls};
use super::round::{Round, Rounds, Track, Turn};
use super::timetable::Timetable;
use super::{Barrier, Block, Compiled, Extent, Frame, Packed, Part, Time, Traits};
use crate::graph::{Declaration, NONE};
use crate::model::{Access, Queue, Stages, State};
use crate::plan::Hazard;

/// After a cell that is not plain, so many are taken with it, as more are likely near.
const STRETCH: usize = 12;
const HOST: Packed = Packed::stages(Stages::HOST);

struct Walk<'a> {
    decl: &'a Declaration,
    out: &'a Compiled,
    blocks: &'a [Block],
    calls: Calls<'a>,
    /// The batch that opens the frame.
    opening: usize,
    families: [u32; 3],
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn place_barriers(&mut self, rounds: &Rounds, timetable: &mut Timetable) {
        let (barriers, extents) = (std::mem::take(&mut self.out.barriers), std::mem::take(&mut self.out.extents));
        let (decl, out, families) = (self.decl, &*self.out, self.profile.families.map(|family| family.unwrap_or(0)));
        let opening = timetable.opening as usize;
        let calls = Calls::new(&mut timetable.batches, &out.cells, barriers, extents);
        let mut walk = Walk { decl, out, blocks: &out.blocks, calls, opening, families };
        walk.open();
        if self.options.full_barriers {
            walk.force();
        }
        walk.keep_order();
        let (mut cell, whole) = (0, &rounds.tracks[..decl.resources.len()]);
        while cell < whole.len() {
            cell = walk.plain_cells(cell, whole);
            let end = whole.len().min(cell + STRETCH);
            walk.cells::<false>(cell..end, rounds);
            cell = end;
        }
        walk.cells::<true>(whole.len()..rounds.tracks.len(), rounds);
        walk.hand_over(rounds);
        let Calls { barriers, extents, .. } = walk.calls;
        (self.out.barriers, self.out.extents) = (barriers, extents);
    }
}

impl Walk<'_> {
    fn open(&mut self) {
        self.calls.push(self.opening, BEFORE, Barrier::full(Hazard::EarlierWork));
        for &resource in &self.out.lasting {
            for rest in self.decl.entry(resource as usize) {
                if let Some(family) = rest.foreign {
                    let (dst, part) = (Packed::ANYTHING.in_layout(rest.layout), Part { resource, range: rest.range });
                    let target = self.calls.target(Extent { part, transfer: Some((family, self.families[0])) });
                    let acquire = Barrier { src: dst - Packed::ACCESS, dst, target, ..Barrier::full(Hazard::Queue) };
                    self.calls.push(self.opening, BEFORE, acquire);
                }
            }
        }
    }

    /// Opens a batch with a barrier on everything, unless it has one.
    fn open_fully(&mut self, batch: usize, barrier: Barrier) {
        if self.calls.is_empty(batch, BEFORE) {
            self.calls.push(batch, BEFORE, barrier);
        }
    }

    fn force(&mut self) {
        let times = self.out.passes.iter().filter(|pass| pass.runs()).map(|pass| (pass.queue, pass.level));
        for (queue, level) in times.chain([(Queue::Graphics, self.out.closing)]) {
            self.open_fully(self.calls.batches.index(queue as usize, level), Barrier::full(Hazard::Forced));
        }
    }

    /// An order-only edge stands for something that the graph cannot see, so it waits for everything. Between queues,
    /// the semaphore does.
    fn keep_order(&mut self) {
        for &(earlier, later) in &self.decl.edges {
            let [from, to] = [earlier, later].map(|pass| &self.out.passes[pass as usize]);
            if from.runs() && to.runs() && from.queue == to.queue {
                let batch = self.calls.batches.index(to.queue as usize, to.level);
                self.open_fully(batch, Barrier { earlier, later, ..Barrier::full(Hazard::Order) });
            }
        }
    }

    /// Takes whole resources from `first` on for as long as each has one round, on the graphics queue, that a pass leads
    /// without drawing. Returns the first that is not so.
    #[inline(never)]
    fn plain_cells(&mut self, first: usize, tracks: &[Track]) -> usize {
        let (blocks, opening) = (&self.blocks[..tracks.len()], self.opening);
        let calls = &mut self.calls;
        for cell in first..tracks.len() {
            let round = &tracks[cell].round;
            let leads = round.traits & (Traits::ALONE | Traits::DRAWN) == Traits::ALONE && round.previous == NONE;
            if !(leads && is_near(round.lead | round.readers)) {
                return cell;
            }
            let (lead, readers) = (round.lead_turn(), round.reading_turn());
            if let Some(barrier) = Barrier::first(&lead, &blocks[cell], cell as u32, opening) {
                calls.push(lead.first.level() as usize, BEFORE, barrier);
            }
            if round.has_readers() {
                calls.push(
                    readers.first.level() as usize,
                    BEFORE,
                    Barrier::between(&readers, &lead, lead.state.as_source(), cell as u32),
                );
            }
        }
        tracks.len()
    }

    /// Goes back through the rounds of some cells, which are `PARTS` of resources or whole ones.
    #[inline(never)]
    fn cells<const PARTS: bool>(&mut self, cells: std::ops::Range<usize>, Rounds { tracks, past }: &Rounds) {
        for cell in cells {
            let (cell, mut round) = (cell as u32, &tracks[cell].round);
            loop {
                if round.has_readers() {
                    self.begin::<PARTS>(round.reading_turn(), round.lead_turn(), cell);
                }
                let (leads, previous) = (round.traits.contains(Traits::ALONE), past.get(round.previous as usize));
                let Some(previous) = previous else {
                    if leads {
                        self.move_in::<PARTS>(self.lead_of(round), cell);
                    }
                    break;
                };
                if leads {
                    self.begin::<PARTS>(self.lead_of(round), previous.last_turn(), cell);
                }
                round = previous;
            }
        }
    }

    /// Passes that draw over each other in one render pass are one turn.
    #[inline(always)]
    fn lead_of(&self, round: &Round) -> Turn {
        let (turn, led) = (round.lead_turn(), round.led);
        let leader = self.out.passes.get(led.pass() as usize).map_or(NONE, |pass| pass.leader);
        let first = select_unpredictable(turn.traits.contains(Traits::DRAWN), leader, led.pass());
        Turn { first: Time::new(led.level(), first), ..turn }
    }

    #[inline(always)]
    fn add<const PARTS: bool>(&mut self, batch: usize, barrier: Barrier) {
        if PARTS { self.calls.join(batch, BEFORE, barrier) } else { self.calls.push(batch, BEFORE, barrier) }
    }

    fn batch(&self, state: Packed, time: Time) -> usize {
        self.calls.batches.index(state.queue_index(), time.level())
    }

    #[inline(always)]
    fn begin<const PARTS: bool>(&mut self, turn: Turn, prior: Turn, cell: u32) {
        if is_near(turn.state | prior.state) && !prior.state.is_empty() {
            self.add::<PARTS>(
                turn.first.level() as usize,
                Barrier::between(&turn, &prior, prior.state.as_source(), cell),
            );
        } else {
            std::hint::cold_path();
            self.begin_far(turn, prior, cell);
        }
    }

    /// Begins the first turn of a cell that has neither contents nor a layout.
    #[inline(always)]
    fn move_in<const PARTS: bool>(&mut self, turn: Turn, cell: u32) {
        let resource = if PARTS { self.out.cells[cell as usize].resource } else { cell };
        if !turn.state.contains(Packed::GRAPHICS) {
            std::hint::cold_path();
            self.arrive(turn, Round::NONE.lead_turn(), cell);
        } else if let Some(barrier) = Barrier::first(&turn, &self.blocks[resource as usize], cell, self.opening) {
            self.add::<PARTS>(turn.first.level() as usize, barrier);
        }
    }

    /// Begins a cell's first turn in this frame, or one that involves another queue.
    #[inline(never)]
    fn begin_far(&mut self, turn: Turn, prior: Turn, cell: u32) {
        let src = if turn.state.is_shared() {
            return self.share(turn, prior, cell);
        } else if prior.state.is_empty() {
            return self.move_in::<true>(turn, cell);
        } else if prior.state.is_shared() {
            Packed::ALL_COMMANDS | (prior.state & Packed::LAYOUT)
        } else if prior.last == Time::START || prior.state.differs(turn.state, Packed::QUEUE) {
            return self.arrive(turn, prior, cell);
        } else {
            prior.state.as_source()
        };
        self.calls.join(self.batch(turn.state, turn.first), BEFORE, Barrier::between(&turn, &prior, src, cell));
    }

    /// Begins a turn on a queue that has not had the cell just before.
    #[inline(never)]
    fn arrive(&mut self, turn: Turn, prior: Turn, cell: u32) {
        let (part, dst, batch) = (self.out.cells[cell as usize], turn.state, self.batch(turn.state, turn.first));
        let [from, to] = [prior, turn].map(|turn| self.families[turn.state.queue_index()]);
        let keeps = !prior.state.is_empty() && !turn.traits.contains(Traits::DISCARDS);
        let in_place = keeps || (from == to && !prior.state.differs(dst, Packed::LAYOUT));
        let layout = if in_place { prior.state & Packed::LAYOUT } else { Packed::empty() };
        let (src, resource) = (layout | chain(batch == self.opening, dst), part.resource as usize);
        if from != to && keeps && !self.decl.resources[resource].concurrent && !self.blocks[resource].is_shared() {
            let mut acquire = Barrier::before(&turn, src, cell, Hazard::Queue, prior.last.pass());
            // A change of owner may not name the host's stage, so a second barrier follows it for the host.
            if dst.contains(HOST) {
                let between = Packed::ANYTHING | (dst & Packed::LAYOUT);
                self.calls.join(batch, AFTER, Barrier { src: between - Packed::ACCESS, ..acquire });
                acquire.dst = between;
            }
            let (after, stages) = match prior.last {
                Time::START => (self.opening, Packed::ALL_COMMANDS),
                last => (self.batch(prior.state, last), Packed::empty()),
            };
            let release = Barrier { src: prior.state.as_source() | stages, dst: dst & Packed::LAYOUT, ..acquire };
            self.calls.transfer((after, release), (batch, acquire), Extent { part, transfer: Some((from, to)) });
        } else if dst.contains(HOST) || layout.differs(dst, Packed::LAYOUT) {
            let first = if keeps { Hazard::EarlierWork } else { Hazard::FirstUse };
            let hazard = if prior.last == Time::START { first } else { Hazard::Queue };
            self.calls.join(batch, BEFORE, Barrier::before(&turn, src, cell, hazard, prior.last.pass()));
        }
    }

    /// Puts one barrier behind the writer, which every reader on any queue follows.
    fn share(&mut self, turn: Turn, writer: Turn, cell: u32) {
        let dst = Packed::of(State::new(Stages::ALL_COMMANDS, Access::MEMORY_READ, turn.state.layout()));
        let barrier = Barrier { dst, ..Barrier::between(&turn, &writer, writer.state.as_source(), cell) };
        self.calls.join(self.batch(writer.state, writer.last), AFTER, barrier);
    }

    /// Releases what is handed over to another family of queues.
    fn hand_over(&mut self, rounds: &Rounds) {
        for (binding, family) in self.decl.released() {
            let mut dst = Packed::empty();
            self.out.for_each_cell(binding.resource as usize, binding.range, |cell| {
                dst = rounds.tracks[cell].round.last_turn().state & Packed::LAYOUT;
            });
            let (src, part) = (Packed::ANYTHING | dst, Part { resource: binding.resource, range: binding.range });
            let target = self.calls.target(Extent { part, transfer: Some((self.families[0], family)) });
            self.calls.push(
                self.out.closing as usize,
                AFTER,
                Barrier { src, dst, target, ..Barrier::full(Hazard::Queue) },
            );
        }
    }
}

/// Whether the turns that have these states together are all on the graphics queue, and follow a pass on it.
#[inline(always)]
fn is_near(states: Packed) -> bool {
    states & (Packed::QUEUE | Packed::FAR) == Packed::GRAPHICS
}

/// The opening barrier or a semaphore has ordered all earlier work, for every stage. So to chain to that, a barrier in
/// a later call need only wait for the stages that follow.
#[inline(always)]
fn chain(opens: bool, dst: Packed) -> Packed {
    match dst.contains(HOST) {
        _ if opens => Packed::ANYTHING,
        true => Packed::ALL_COMMANDS,
        false => dst & Packed::STAGES,
    }
}

impl Barrier {
    /// What the first turn of a cell of `block` needs on the graphics queue, where the frame opens at level `opening`.
    #[inline(always)]
    fn first(turn: &Turn, Block { inherited, .. }: &Block, cell: u32, opening: usize) -> Option<Barrier> {
        if !inherited.scope.is_empty() {
            let src = inherited.scope.as_source() - Packed::LAYOUT;
            return Some(Barrier::before(turn, src, cell, Hazard::Aliasing, inherited.pass));
        }
        let src = chain(turn.first.level() as usize == opening, turn.state);
        turn.state.intersects(Packed::LAYOUT | HOST).then(|| Barrier::before(turn, src, cell, Hazard::FirstUse, NONE))
    }

    #[inline(always)]
    fn before(turn: &Turn, src: Packed, target: u32, hazard: Hazard, earlier: u32) -> Barrier {
        Barrier { src, dst: turn.state, target, earlier, later: turn.first.pass(), ..Barrier::full(hazard) }
    }

    /// The barrier between two turns on one queue.
    #[inline(always)]
    fn between(turn: &Turn, prior: &Turn, src: Packed, cell: u32) -> Barrier {
        let hazard = match [prior, turn].map(|turn| turn.traits.contains(Traits::ALONE)) {
            [false, false] => Hazard::Layout,
            [true, false] => Hazard::ReadAfterWrite,
            [false, true] => Hazard::WriteAfterRead,
            [true, true] => Hazard::WriteAfterWrite,
        };
        let discards = turn.traits.contains(Traits::DISCARDS) && src.differs(turn.state, Packed::LAYOUT);
        Barrier::before(turn, if discards { src - Packed::LAYOUT } else { src }, cell, hazard, prior.last.pass())
    }
}
