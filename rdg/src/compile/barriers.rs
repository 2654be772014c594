//! Walks the batches in order, keeps each cell's state, and emits the barriers between levels.
//!
//! The frame opens with one barrier on everything. So an import needs no record of its last access, any plan may
//! follow any other in the same heaps, and a first use waits only for a change of layout or of tenant.

use super::{Barrier, Compiled, Frame, Use, contents, queues, refill};
use crate::graph::{Declaration, NONE, Span};
use crate::model::{Access, Effect, Layout, Queue, Stages, State};
use crate::plan::{Hazard, Origin};

#[derive(Default)]
pub(super) struct Scratch {
    pub cells: Vec<Cell>,
    /// Barriers that go after an earlier batch.
    pub releases: Vec<(u32, Barrier)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// What the next access must follow: the last write, or the last transition with no access. Also the layout.
    pub written: State,
    /// The reads since then, to which it is visible.
    read_stages: Stages,
    read_access: Access,
    /// The last batch that used it, if any has, and the barrier that it had there.
    batch: u32,
    barrier: u32,
    /// The last pass that used it, and the last that wrote it.
    pass: u32,
    writer: u32,
    queue: Queue,
    /// Whether it has contents or a layout that a change of queue must keep.
    pub holds: bool,
}

/// What a pass, or the end of the frame, asks of one cell.
#[derive(Clone, Copy)]
struct Request {
    state: State,
    cell: usize,
    resource: u32,
    pass: u32,
    discards: bool,
}

struct Walk<'a> {
    decl: &'a Declaration,
    out: &'a Compiled,
    cells: &'a mut [Cell],
    barriers: &'a mut Vec<Barrier>,
    releases: &'a mut Vec<(u32, Barrier)>,
    families: [u32; 3],
    /// The current batch and its first barrier.
    batch: u32,
    queue: Queue,
    first: usize,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn place_barriers(
        &mut self,
        scratch: &mut Scratch,
        queues: &mut queues::Scratch,
        contents: &[contents::Cell],
    ) {
        let unused = Cell { batch: NONE, barrier: NONE, pass: NONE, writer: NONE, ..Cell::default() };
        refill(&mut scratch.cells, self.out.cell_count, unused);
        scratch.releases.clear();
        let mut barriers = std::mem::take(&mut self.out.barriers);
        barriers.clear();
        let (decl, out, families) = (self.decl, &*self.out, self.profile.families.map(|family| family.unwrap_or(0)));
        let (cells, releases) = (&mut scratch.cells[..], &mut scratch.releases);
        let mut walk = Walk {
            decl,
            out,
            cells,
            barriers: &mut barriers,
            releases,
            families,
            batch: 0,
            queue: Queue::Graphics,
            first: 0,
        };
        let last = queues.batches.len() - 1;
        for (index, batch) in queues.batches.iter_mut().enumerate() {
            (walk.batch, walk.queue, walk.first) = (index as u32, batch.queue, walk.barriers.len());
            let passes = &queues.passes.items[batch.passes.get()];
            if index == 0 {
                walk.open();
            } else if self.options.full_barriers {
                walk.barriers.push(Barrier::full(Hazard::Forced));
            } else if !decl.edges.is_empty() {
                walk.keep_order(passes);
            }
            for &pass in passes {
                for each in out.uses_of(pass as usize) {
                    walk.serve_use(each, each.state, pass);
                }
            }
            if index == last {
                walk.close();
            }
            if !out.grids.is_empty() {
                walk.join_ranges();
            }
            batch.before = Span::new(walk.first, walk.barriers.len());
        }
        self.out.barriers = barriers;
        self.finish(scratch, &mut queues.batches, contents);
    }
}

impl Walk<'_> {
    fn open(&mut self) {
        self.barriers.push(Barrier::full(Hazard::EarlierWork));
        for &resource in &self.out.lasting {
            for rest in &self.decl.entries[self.decl.resources[resource as usize].entry.get()] {
                for cell in self.out.cells_of(resource as usize, rest.range) {
                    let cell = &mut self.cells[cell];
                    (cell.written.layout, cell.holds) = (rest.layout, rest.defined || rest.layout != Layout::Undefined);
                }
                if let Some(family) = rest.foreign {
                    let dst = State { layout: rest.layout, ..State::ANYTHING };
                    let (src, transfer) = (State { access: Access::empty(), ..dst }, Some((family, self.families[0])));
                    self.barriers.push(Barrier {
                        src,
                        dst,
                        resource,
                        range: rest.range,
                        transfer,
                        ..Barrier::full(Hazard::Queue)
                    });
                }
            }
        }
    }

    /// An order-only edge stands for something that the graph cannot see, so it waits for everything. Between queues,
    /// the semaphore does.
    fn keep_order(&mut self, passes: &[u32]) {
        let out = self.out;
        let edges =
            |&later: &u32| out.edges[out.passes[later as usize].edges.get()].iter().map(move |edge| (edge, later));
        let on_queue = |pass: u32| out.passes[pass as usize].queue == self.queue;
        let order = passes.iter().flat_map(edges).find(|(edge, _)| edge.hazard == Hazard::Order && on_queue(edge.from));
        self.barriers.extend(order.map(|(edge, later)| Barrier {
            earlier: edge.from,
            later,
            ..Barrier::full(Hazard::Order)
        }));
    }

    /// Serves the states that the frame must end in.
    #[inline(never)]
    fn close(&mut self) {
        for each in &self.out.uses[self.out.handovers.get()] {
            // With no stage to wait, the next frame could not chain to the transition.
            let stages = if each.state.stages.is_empty() { Stages::ALL_COMMANDS } else { each.state.stages };
            self.serve_use(each, State { stages, ..each.state }, NONE);
        }
        for &resource in &self.out.lasting {
            for cell in self.out.all_cells(resource as usize) {
                let state = match self.decl.resources[resource as usize].origin {
                    Origin::Readback => State::new(Stages::HOST, Access::HOST_READ, Layout::Undefined),
                    _ if self.cells[cell].queue == Queue::Graphics => continue,
                    _ => State { layout: self.cells[cell].written.layout, ..State::ANYTHING },
                };
                self.serve(Request { state, cell, resource, pass: NONE, discards: false });
            }
        }
    }

    #[inline(always)]
    fn serve_use(&mut self, each: &Use, state: State, pass: u32) {
        let is_shared = self.out.is_async && self.out.resources[each.resource as usize].is_shared();
        for cell in each.cells.iter() {
            let request =
                Request { state, cell, resource: each.resource, pass, discards: each.effect == Effect::Overwrite };
            if !(is_shared && self.share(&request)) {
                self.serve(request);
            }
        }
    }

    /// Serves a read of a shared resource, and returns whether it was one. The first read after a write puts a barrier
    /// behind the writer, which every reader on any queue follows.
    #[inline(never)]
    fn share(&mut self, request: &Request) -> bool {
        let cell = &mut self.cells[request.cell];
        if request.state.access.intersects(Access::WRITES) || (cell.batch == self.batch && cell.read_stages.is_empty())
        {
            // Readers may have been on this queue since the writer, whichever queue that was on.
            if !cell.read_stages.is_empty() {
                (cell.queue, cell.batch) = (self.queue, self.batch - 1);
            }
            return false;
        }
        if cell.read_stages.is_empty() {
            let dst = State::new(Stages::ALL_COMMANDS, Access::MEMORY_READ, request.state.layout);
            let (resource, range) = (request.resource, self.out.cell_range(request.resource as usize, request.cell));
            let (earlier, later, hazard) = (cell.writer, request.pass, Hazard::ReadAfterWrite);
            let barrier = Barrier { src: cell.written, dst, resource, range, transfer: None, earlier, later, hazard };
            if !self.releases.last_mut().is_some_and(|(batch, last)| *batch == cell.batch && last.join(&barrier)) {
                self.releases.push((cell.batch, barrier));
            }
            (cell.written, cell.read_stages, cell.read_access) =
                (State { access: Access::empty(), ..dst }, dst.stages, dst.access);
        }
        cell.pass = request.pass;
        true
    }

    #[inline(always)]
    fn serve(&mut self, request: Request) {
        let (cell, Request { state, pass, .. }) = (&mut self.cells[request.cell], request);
        let writes = state.access & Access::WRITES;
        let is_write = !writes.is_empty();
        // Uses of a cell in one batch agree on its layout, and need no barrier between them. The first one's serves all.
        if cell.batch == self.batch && (cell.barrier != NONE || cell.read_stages.is_empty()) {
            if let Some(barrier) = self.barriers.get_mut(cell.barrier as usize) {
                barrier.dst.widen(&state);
                barrier.src.stages |= if is_write { cell.read_stages } else { Stages::empty() };
            }
            if is_write || cell.read_stages.is_empty() {
                cell.written.widen(&State { stages: state.stages | cell.read_stages, access: writes, ..state });
                (cell.read_stages, cell.read_access, cell.writer) = (Stages::empty(), Access::empty(), pass);
            } else {
                (cell.read_stages, cell.read_access) =
                    (cell.read_stages | state.stages, cell.read_access | state.access);
            }
            cell.pass = pass;
            return;
        }
        let before = *cell;
        let arrives = before.batch == NONE || before.queue != self.queue;
        let changes = before.queue != self.queue || before.written.layout != state.layout;
        let mut dst = state;
        if changes || is_write {
            (cell.written, cell.writer) = (State { access: writes, ..state }, pass);
        } else {
            // Covering the earlier reads again makes every pairing of these stages and accesses visible.
            dst.widen(&State::new(before.read_stages, before.read_access, state.layout));
        }
        (cell.read_stages, cell.read_access) = if is_write { Default::default() } else { (dst.stages, dst.access) };
        (cell.batch, cell.pass, cell.queue, cell.holds) = (self.batch, pass, self.queue, true);
        let barrier = if arrives {
            self.arrive(&before, &request, dst)
        } else {
            let seen = (dst.stages, dst.access) == (before.read_stages, before.read_access);
            let was_read = !before.read_stages.is_empty();
            let mut src = before.written;
            if changes || is_write {
                src.stages |= before.read_stages;
                src.layout = if changes && request.discards { Layout::Undefined } else { src.layout };
            }
            match (is_write, was_read) {
                (false, _) if !changes && (seen || before.written.stages.is_empty()) => NONE,
                (false, true) if changes => self.emit(&request, src, dst, Hazard::Layout, before.pass),
                (false, _) => self.emit(&request, src, dst, Hazard::ReadAfterWrite, before.writer),
                (true, true) => self.emit(&request, src, dst, Hazard::WriteAfterRead, before.pass),
                (true, false) => self.emit(&request, src, dst, Hazard::WriteAfterWrite, before.writer),
            }
        };
        self.cells[request.cell].barrier = barrier;
    }

    /// Serves a cell's first use in this frame, or its first since it was on another queue.
    #[inline(always)]
    fn arrive(&mut self, before: &Cell, request: &Request, dst: State) -> u32 {
        let resource = request.resource as usize;
        let crosses =
            before.queue != self.queue && self.families[before.queue as usize] != self.families[self.queue as usize];
        let keeps = before.holds && !request.discards;
        let in_place = keeps || (!crosses && before.written.layout == dst.layout);
        let layout = if in_place { before.written.layout } else { Layout::Undefined };
        // The opening barrier or a semaphore has ordered all earlier work, for every stage. Waiting for the stages
        // that follow is enough to chain to that.
        let for_host = dst.stages.contains(Stages::HOST);
        let chained = State::new(if for_host { Stages::ALL_COMMANDS } else { dst.stages }, Access::empty(), layout);
        let src = if self.batch == 0 { State { layout, ..State::ANYTHING } } else { chained };
        if crosses && keeps && !self.decl.resources[resource].concurrent && !self.out.resources[resource].is_shared() {
            return self.transfer(before, request, src, dst);
        }
        let tenant = &self.out.resources[resource].inherited;
        if before.batch == NONE && self.queue == Queue::Graphics && !tenant.stages.is_empty() {
            let src = State::new(tenant.stages, tenant.access & Access::WRITES, layout);
            return self.emit(request, src, dst, Hazard::Aliasing, tenant.pass);
        }
        let hazard = match before.batch {
            _ if layout == dst.layout && !for_host => return NONE,
            NONE if keeps => Hazard::EarlierWork,
            NONE => Hazard::FirstUse,
            _ => Hazard::Queue,
        };
        self.emit(request, src, dst, hazard, before.pass)
    }

    /// Acquires a cell, and releases it after the batch that last had it.
    #[inline(never)]
    fn transfer(&mut self, before: &Cell, request: &Request, src: State, dst: State) -> u32 {
        let index = self.emit(request, src, dst, Hazard::Queue, before.pass) as usize;
        self.barriers[index].transfer =
            Some((self.families[before.queue as usize], self.families[self.queue as usize]));
        let (batch, stages) = match before.batch {
            NONE => (0, Stages::ALL_COMMANDS),
            batch => (batch, before.written.stages | before.read_stages),
        };
        let (src, dst) = (State { stages, ..before.written }, State { layout: dst.layout, ..State::default() });
        let release = Barrier { src, dst, ..self.barriers[index] };
        // A release and its acquire must match exactly, so they are joined to their neighbours only together.
        if let (Some((last_batch, last_release)), [.., last, new]) =
            (self.releases.last_mut(), &mut self.barriers[self.first..])
            && (*last_batch, last_release.range) == (batch, last.range)
            && last_release.is_like(&release)
            && last.join(new)
        {
            last_release.range = last.range;
            self.barriers.pop();
        } else {
            self.releases.push((batch, release));
        }
        self.barriers.len() as u32 - 1
    }

    /// Adds a barrier on one cell, and returns its index.
    #[inline(always)]
    fn emit(&mut self, request: &Request, src: State, dst: State, hazard: Hazard, earlier: u32) -> u32 {
        let (resource, range) = (request.resource, self.out.cell_range(request.resource as usize, request.cell));
        self.barriers.push(Barrier { src, dst, resource, range, transfer: None, earlier, later: request.pass, hazard });
        self.barriers.len() as u32 - 1
    }

    /// Joins neighbouring barriers of the batch where their ranges form one.
    fn join_ranges(&mut self) {
        let (barriers, mut kept) = (&mut self.barriers[self.first..], 0);
        for index in 0..barriers.len() {
            barriers[kept] = barriers[index];
            kept += 1;
            while let [.., last, new] = &mut barriers[..kept]
                && new.transfer.is_none()
                && last.join(new)
            {
                kept -= 1;
            }
        }
        self.barriers.truncate(self.first + kept);
    }
}

impl Barrier {
    #[inline]
    fn is_like(&self, other: &Barrier) -> bool {
        self.resource == other.resource
            && (self.src, self.dst, self.transfer, self.hazard) == (other.src, other.dst, other.transfer, other.hazard)
    }

    #[inline]
    fn join(&mut self, next: &Barrier) -> bool {
        self.is_like(next) && self.range.join(&next.range)
    }
}
