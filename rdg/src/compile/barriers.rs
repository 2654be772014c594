//! Walks the batches in order, keeps each cell's state, and emits the barriers between levels.
//!
//! The frame opens with one barrier on everything. So an import needs no record of its last access, any plan may
//! follow any other in the same heaps, and a first use waits only for a change of layout or of tenant.

use super::queues::{self, Batch};
use super::{Barrier, Compiled, Frame, Use, contents, refill};
use crate::graph::{Declaration, NONE, Span};
use crate::model::{Access, Effect, Layout, Queue, Range, Stages, State};
use crate::plan::{Hazard, Origin, Rest};

#[derive(Default)]
pub(super) struct Scratch {
    cells: Vec<Cell>,
    /// What the current batch asks of each cell that it uses.
    requests: Vec<Request>,
    /// Barriers that go after an earlier batch.
    releases: Vec<(u32, Barrier)>,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    /// What the next access must follow: the last write, or the last transition with no access. Also the layout.
    written: State,
    /// The reads since then, to which it is visible.
    read_stages: Stages,
    read_access: Access,
    /// One past the index of the current batch's request, if that uses it.
    request: u32,
    /// The last batch and pass that used it, and the last pass that wrote it.
    batch: u32,
    pass: u32,
    writer: u32,
    queue: Queue,
    /// Whether it has contents or a layout that a change of queue must keep.
    holds: bool,
    used: bool,
}

#[derive(Clone, Copy)]
struct Request {
    state: State,
    cell: u32,
    resource: u32,
    pass: u32,
    discards: bool,
}

struct Walk<'a> {
    decl: &'a Declaration,
    out: &'a mut Compiled,
    scratch: &'a mut Scratch,
    families: [Option<u32>; 3],
    /// The current batch and its first barrier.
    batch: u32,
    queue: Queue,
    first: usize,
}

impl Frame<'_> {
    pub(super) fn place_barriers(
        &mut self,
        scratch: &mut Scratch,
        queues: &mut queues::Scratch,
        contents: &[contents::Cell],
    ) {
        refill(&mut scratch.cells, self.out.cell_count, Cell { pass: NONE, writer: NONE, ..Cell::default() });
        scratch.releases.clear();
        self.out.barriers.clear();
        let (decl, families) = (self.decl, self.profile.families);
        let mut walk = Walk { decl, out: self.out, scratch, families, batch: 0, queue: Queue::Graphics, first: 0 };
        let last = queues.batches.len() - 1;
        for (index, batch) in queues.batches.iter_mut().enumerate() {
            (walk.batch, walk.queue, walk.first) = (index as u32, batch.queue, walk.out.barriers.len());
            if index == 0 {
                walk.open();
            } else if self.options.full_barriers {
                walk.out.barriers.push(Barrier::full(Hazard::Forced));
            } else if !decl.edges.is_empty() {
                walk.keep_order(&queues.passes[batch.passes.get()]);
            }
            for &pass in &queues.passes[batch.passes.get()] {
                walk.out.uses_of(pass as usize).iter().for_each(|each| walk.scratch.request(each, pass));
            }
            if index == last {
                walk.close();
            }
            walk.serve();
            batch.before = Span::new(walk.first, walk.out.barriers.len());
        }
        walk.finish(&mut queues.batches, contents);
    }
}

impl Scratch {
    #[inline(always)]
    fn request(&mut self, each: &Use, pass: u32) {
        let discards = each.effect == Effect::Overwrite;
        for cell in each.cells.iter() {
            self.request_cell(Request {
                state: each.state,
                cell: cell as u32,
                resource: each.resource,
                pass,
                discards,
            });
        }
    }

    /// Uses of one cell in one batch agree on the layout, and one barrier serves them all.
    #[inline(always)]
    fn request_cell(&mut self, new: Request) {
        let cell = &mut self.cells[new.cell as usize];
        match self.requests.get_mut((cell.request as usize).wrapping_sub(1)) {
            Some(request) => {
                request.state.widen(&new.state);
                request.discards &= new.discards || new.pass != request.pass;
            }
            None => {
                self.requests.push(new);
                cell.request = self.requests.len() as u32;
            }
        }
    }
}

impl Walk<'_> {
    fn open(&mut self) {
        self.out.barriers.push(Barrier::full(Hazard::EarlierWork));
        for (index, resource) in self.decl.resources.iter().enumerate().filter(|_| !self.decl.entries.is_empty()) {
            for rest in &self.decl.entries[resource.entry.get()] {
                for cell in self.out.cells_of(index, rest.range) {
                    let cell = &mut self.scratch.cells[cell];
                    (cell.written.layout, cell.holds) = (rest.layout, rest.defined || rest.layout != Layout::Undefined);
                }
                if let Some(family) = rest.foreign {
                    let state = State { layout: rest.layout, ..State::ANYTHING };
                    let (src, transfer) =
                        (State { access: Access::empty(), ..state }, self.families[0].map(|own| (family, own)));
                    let acquire = Barrier {
                        src,
                        dst: state,
                        resource: index as u32,
                        range: rest.range,
                        transfer,
                        ..Barrier::full(Hazard::Queue)
                    };
                    self.out.barriers.push(acquire);
                }
            }
        }
    }

    /// An order-only edge stands for something that the graph cannot see, so it waits for everything. Between queues,
    /// the semaphore does.
    fn keep_order(&mut self, passes: &[u32]) {
        let out = &*self.out;
        let edges =
            |&later: &u32| out.edges[out.passes[later as usize].edges.get()].iter().map(move |edge| (edge, later));
        let on_queue = |pass: u32| out.passes[pass as usize].queue == self.queue;
        let order = passes.iter().flat_map(edges).find(|(edge, _)| edge.hazard == Hazard::Order && on_queue(edge.from));
        let barrier = order.map(|(edge, later)| Barrier { earlier: edge.from, later, ..Barrier::full(Hazard::Order) });
        self.out.barriers.extend(barrier);
    }

    /// Requests the states that the frame must end in.
    fn close(&mut self) {
        for each in &self.out.uses[self.out.handovers.get()] {
            // With no stage to wait, the next frame could not chain to the transition.
            let stages = if each.state.stages.is_empty() { Stages::ALL_COMMANDS } else { each.state.stages };
            self.scratch.request(&Use { state: State { stages, ..each.state }, ..*each }, NONE);
        }
        for (index, resource) in
            self.decl.resources.iter().enumerate().filter(|(_, each)| each.origin != Origin::Transient)
        {
            for cell in self.out.all_cells(index) {
                let Cell { queue, written, request, .. } = self.scratch.cells[cell];
                let state = match resource.origin {
                    Origin::Readback => State::new(Stages::HOST, Access::HOST_READ, Layout::Undefined),
                    _ if queue != Queue::Graphics && request == 0 => {
                        State { layout: written.layout, ..State::ANYTHING }
                    }
                    _ => continue,
                };
                self.scratch.request_cell(Request {
                    state,
                    cell: cell as u32,
                    resource: index as u32,
                    pass: NONE,
                    discards: false,
                });
            }
        }
    }

    fn serve(&mut self) {
        for index in 0..self.scratch.requests.len() {
            let request = self.scratch.requests[index];
            let cell = &mut self.scratch.cells[request.cell as usize];
            let before = *cell;
            let Request { state, pass, .. } = request;
            let writes = state.access & Access::WRITES;
            let moves = before.queue != self.queue;
            let changes = moves || before.written.layout != state.layout;
            let mut dst = state;
            if changes || !writes.is_empty() {
                cell.written = State { access: writes, ..state };
                (cell.read_stages, cell.read_access) = Default::default();
                cell.writer = pass;
            }
            if writes.is_empty() {
                // Covering the earlier reads again makes every pairing of these stages and accesses visible.
                dst.widen(&State::new(cell.read_stages, cell.read_access, state.layout));
                (cell.read_stages, cell.read_access) = (dst.stages, dst.access);
            }
            (cell.request, cell.batch, cell.pass, cell.queue) = (0, self.batch, pass, self.queue);
            (cell.holds, cell.used) = (true, true);
            if moves || !before.used {
                self.arrive(&before, &request, dst);
                continue;
            }
            let seen = (dst.stages, dst.access) == (before.read_stages, before.read_access);
            let (hazard, earlier) = match (writes.is_empty(), before.read_stages.is_empty()) {
                (true, _) if !changes && (seen || before.written.stages.is_empty()) => continue,
                (true, false) if changes => (Hazard::Layout, before.pass),
                (true, _) => (Hazard::ReadAfterWrite, before.writer),
                (false, false) => (Hazard::WriteAfterRead, before.pass),
                (false, true) => (Hazard::WriteAfterWrite, before.writer),
            };
            let mut src = before.written;
            if changes || !writes.is_empty() {
                src.stages |= before.read_stages;
            }
            if changes && request.discards {
                src.layout = Layout::Undefined;
            }
            self.emit(self.barrier(&request, src, dst, hazard, earlier));
        }
        self.scratch.requests.clear();
    }

    /// Serves a cell's first use in this frame, or its first since it was on another queue.
    #[inline]
    fn arrive(&mut self, before: &Cell, request: &Request, dst: State) {
        let resource = request.resource as usize;
        let [from, to] = [before.queue, self.queue].map(|queue| self.families[queue as usize].unwrap_or(0));
        let keeps = before.holds && !request.discards;
        let transfers = from != to && keeps && !self.decl.resources[resource].concurrent;
        let in_place = keeps || (from == to && before.written.layout == dst.layout);
        let layout = if in_place { before.written.layout } else { Layout::Undefined };
        // The opening barrier or a semaphore has ordered all earlier work, for every stage. Waiting for the stages
        // that follow is enough to chain to that.
        let stages = if dst.stages.contains(Stages::HOST) { Stages::ALL_COMMANDS } else { dst.stages };
        let mut src = if self.batch == 0 {
            State { layout, ..State::ANYTHING }
        } else {
            State::new(stages, Access::empty(), layout)
        };
        let (inherited, tenant) = self.out.resources[resource].inherited;
        let (hazard, earlier) = match before.used {
            true => (Hazard::Queue, before.pass),
            false if transfers => (Hazard::Queue, NONE),
            false if self.queue == Queue::Graphics && !inherited.stages.is_empty() => {
                src = State { layout, ..inherited };
                (Hazard::Aliasing, tenant)
            }
            false if keeps => (Hazard::EarlierWork, NONE),
            false => (Hazard::FirstUse, NONE),
        };
        let mut barrier = self.barrier(request, src, dst, hazard, earlier);
        if transfers {
            barrier.transfer = Some((from, to));
            let stages = if before.used { before.written.stages | before.read_stages } else { Stages::ALL_COMMANDS };
            let (src, dst) = (State { stages, ..before.written }, State { layout: dst.layout, ..State::default() });
            // A release and its acquire must match exactly, so they are joined only together.
            let release = Barrier { src, dst, ..barrier };
            let (releases, acquires) = (&mut self.scratch.releases, &mut self.out.barriers[self.first..]);
            if let (Some((batch, last_release)), Some(last_acquire)) = (releases.last_mut(), acquires.last_mut())
                && (*batch, last_release.range) == (before.batch, last_acquire.range)
                && alike(last_release, &release)
                && join(last_acquire, &barrier)
            {
                last_release.range = last_acquire.range;
            } else {
                releases.push((before.batch, release));
                self.out.barriers.push(barrier);
            }
        } else if layout != dst.layout || hazard == Hazard::Aliasing || dst.stages.contains(Stages::HOST) {
            self.emit(barrier);
        }
    }

    #[inline(always)]
    fn barrier(&self, request: &Request, src: State, dst: State, hazard: Hazard, earlier: u32) -> Barrier {
        let range = self.out.cell_range(request.resource as usize, request.cell as usize);
        Barrier { src, dst, resource: request.resource, range, transfer: None, earlier, later: request.pass, hazard }
    }

    /// Adds a barrier to the batch, as part of its neighbours where their ranges form one.
    #[inline(always)]
    fn emit(&mut self, barrier: Barrier) {
        let barriers = &mut self.out.barriers;
        if !barriers[self.first..].last_mut().is_some_and(|last| join(last, &barrier)) {
            barriers.push(barrier);
        } else if let [.., second_last, last] = &mut barriers[self.first..]
            && join(second_last, last)
        {
            barriers.pop();
        }
    }

    /// Files the releases under their batches, and notes how each persistent resource leaves.
    fn finish(self, batches: &mut [Batch], contents: &[contents::Cell]) {
        let Walk { decl, out, scratch: Scratch { cells, releases, .. }, families, batch: last, .. } = self;
        let released = decl
            .handovers
            .iter()
            .filter_map(|handover| Some((&decl.bindings[handover.binding as usize], handover.family?)));
        for (binding, family) in released.clone() {
            let cell = out.cells_of(binding.resource as usize, binding.range).next().expect("a range has a cell");
            let layout = cells[cell].written.layout;
            let (src, dst) = (State { layout, ..State::ANYTHING }, State { layout, ..State::default() });
            let (resource, range, transfer) = (binding.resource, binding.range, families[0].map(|own| (own, family)));
            releases.push((last, Barrier { src, dst, resource, range, transfer, ..Barrier::full(Hazard::Queue) }));
        }
        releases.sort_by_key(|release| release.0);
        for own in releases.chunk_by(|a, b| a.0 == b.0) {
            batches[own[0].0 as usize].after = Span::new(out.barriers.len(), out.barriers.len() + own.len());
            out.barriers.extend(own.iter().map(|release| release.1));
        }
        out.exits.clear();
        for (index, _) in decl.resources.iter().enumerate().filter(|(_, each)| each.origin == Origin::Persistent) {
            let start = out.exits.len();
            let released = released.clone().filter(|(binding, _)| binding.resource as usize == index);
            for cell in out.all_cells(index).filter(|&cell| cells[cell].holds) {
                let (range, layout) = (out.cell_range(index, cell), cells[cell].written.layout);
                let foreign =
                    released.clone().find(|(binding, _)| binding.range.contains(&range)).map(|(_, family)| family);
                out.exits.push(Rest { range, layout, defined: contents[cell].defined, foreign });
                while let [.., last, new] = &mut out.exits[start..]
                    && (Rest { range: last.range, ..*new }) == *last
                    && join_planes(&mut last.range, &new.range)
                {
                    out.exits.pop();
                }
            }
            out.resources[index].exit = Span::new(start, out.exits.len());
        }
    }
}

fn join_planes(range: &mut Range, next: &Range) -> bool {
    let other_plane = (Range { aspects: range.aspects, ..*next }) == *range;
    if other_plane {
        range.aspects |= next.aspects;
    }
    other_plane || range.join(next)
}

#[inline(always)]
fn alike(a: &Barrier, b: &Barrier) -> bool {
    a.resource == b.resource && (a.src, a.dst, a.transfer, a.hazard) == (b.src, b.dst, b.transfer, b.hazard)
}

#[inline(always)]
fn join(barrier: &mut Barrier, next: &Barrier) -> bool {
    alike(barrier, next) && barrier.range.join(&next.range)
}
