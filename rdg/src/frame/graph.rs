//! The graph of one frame.

use std::sync::Arc;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::persistent::Persistent;
use super::session::Session;
use super::{Gpu, Handle};
use crate::error::{Error, Problem, Result};
use crate::graph::{Buffer, HandoverDecl, NONE, Name, PassId, Resource, ResourceDecl, ScopeDecl, Span, Texture};
use crate::model::{Profile, State, TextureDesc};
use crate::plan::Origin;
use crate::vulkan::{Closure, Device, Engine};

/// An arena that has grown past this is given back, not reused.
const MAX_ARENA: usize = 64 << 20;

/// One frame, while it is declared. Declare passes in the order in which you would run them, then [`execute`].
///
/// Declaring never fails: mistakes are reported by [`execute`], before anything is recorded. Handles are valid only in
/// the graph that made them. A graph that is dropped has no effect.
///
/// [`execute`]: Graph::execute
#[must_use = "a graph does nothing until it is executed"]
pub struct Graph<'a> {
    pub(super) session: &'a mut Session,
    pub(super) arena: &'a Bump,
    pub(super) closures: BumpVec<'a, Closure<'a>>,
    /// By offset in the frame's upload memory.
    pub(super) uploads: BumpVec<'a, (u32, &'a [u8])>,
    /// The first mistake that the structure cannot show.
    pub(super) error: Option<Error>,
    pub(super) scope: u32,
}

impl<'a> Graph<'a> {
    #[inline]
    pub(super) fn new(session: &'a mut Session, arena: &'a mut Bump) -> Graph<'a> {
        if arena.allocated_bytes() > MAX_ARENA {
            *arena = Bump::new();
        }
        arena.reset();
        session.begin();
        Graph {
            session,
            arena,
            closures: BumpVec::new_in(arena),
            uploads: BumpVec::new_in(arena),
            error: None,
            scope: NONE,
        }
    }

    /// What the device can do.
    pub fn profile(&self) -> &Profile {
        &self.session.compiler.profile
    }

    /// The device, for making persistent resources; none in a planner's graph.
    #[inline]
    pub fn device(&self) -> Option<&Device> {
        self.session.engine.as_ref().map(Engine::device)
    }

    /// A texture that lives for this frame. It takes memory only between its first and last use.
    #[inline]
    #[track_caller]
    pub fn texture(&mut self, name: impl Name, desc: TextureDesc) -> Texture {
        self.transient(name, desc)
    }

    /// A buffer of `size` bytes that lives for this frame.
    #[inline]
    #[track_caller]
    pub fn buffer(&mut self, name: impl Name, size: u64) -> Buffer {
        self.transient(name, size)
    }

    #[inline]
    #[track_caller]
    pub(super) fn transient<H: Handle>(&mut self, name: impl Name, desc: H::Desc) -> H {
        let desc = H::describe(desc);
        H::from_view(self.session.decl.resource(name, desc, Origin::Transient), &desc)
    }

    /// A new texture or buffer that outlives frames, like [`Device::texture`]. This works in a planner's graph too.
    pub fn persistent<H: Handle>(&self, name: &str, desc: H::Desc) -> Result<Gpu<H>> {
        Persistent::new(self.device(), self.profile(), name, H::describe(desc), false).map(Gpu::new)
    }

    /// Brings a persistent resource into this frame, as earlier frames left it. Passes that write it are never culled,
    /// unless a later one overwrites their work. Importing it again gives the same handle.
    #[inline]
    #[track_caller]
    pub fn import<H: Handle>(&mut self, resource: &Gpu<H>) -> H {
        H::from_view(self.import_any(&resource.0), &resource.0.desc)
    }

    #[track_caller]
    fn import_any(&mut self, resource: &Arc<Persistent>) -> Resource {
        let mut tracked = resource.tracked();
        let decl = &mut self.session.decl;
        if tracked.import.0 == decl.id {
            return Resource::whole(tracked.import.1, decl.id, &resource.desc);
        }
        let view = decl.resource(&resource.name, resource.desc, Origin::Persistent);
        let (index, start) = (view.binding().resource as usize, decl.entries.len());
        decl.entries.extend_from_slice(&tracked.rests);
        (decl.resources[index].entry, decl.resources[index].concurrent) =
            (Span::new(start, decl.entries.len()), resource.concurrent);
        let id = decl.id;
        self.session.persistent.push((view.binding().resource, resource.clone()));
        if self.device() != resource.backing.as_ref().map(|(device, _)| device) {
            self.refuse(Some(index), Problem::invalid("it belongs to another runtime or planner"));
            return view;
        }
        tracked.import = (id, view.binding().resource);
        if tracked.lent.strong_count() > 0 {
            self.refuse(
                Some(index),
                Problem::invalid("a recording that uses it has not been reported as submitted or abandoned"),
            );
        }
        view
    }

    #[cold]
    pub(super) fn refuse(&mut self, resource: Option<usize>, problem: Problem) {
        self.error.get_or_insert(self.session.decl.misuse(usize::MAX, resource, None, problem));
    }

    /// Makes a transient resource, all of it, outlive this frame. Import the result into later frames.
    pub fn export<H: Handle>(&mut self, resource: H) -> Result<Gpu<H>> {
        self.keep(resource.into(), false).map(|(_, kept)| Gpu::new(kept))
    }

    /// Gives a transient resource memory of its own. Also returns a view of all of it.
    pub(super) fn keep(&mut self, view: Resource, concurrent: bool) -> Result<(Resource, Arc<Persistent>)> {
        let (decl, index) = (&self.session.decl, view.binding().resource);
        if view.graph != decl.id {
            return Err(Problem::ForeignHandle { role: "the resource to keep".into() }.into());
        }
        let declared = decl.resources[index as usize];
        let named = |error| match error {
            Error::Misuse(misuse) => decl.misuse(usize::MAX, Some(index as usize), None, misuse.problem),
            other => other,
        };
        Problem::unless(declared.origin == Origin::Transient, "it outlives the frame already")
            .map_err(|problem| named(problem.into()))?;
        let kept =
            Persistent::new(self.device(), self.profile(), decl.name(declared.label.name), declared.desc(), concurrent)
                .map_err(named)?;
        let Session { decl, persistent, .. } = &mut *self.session;
        let own = &mut decl.resources[index as usize];
        *own = ResourceDecl::new(declared.label, kept.desc, Origin::Persistent);
        (own.concurrent, own.gated) = (concurrent, declared.gated);
        kept.tracked().import = (decl.id, index);
        persistent.insert(persistent.partition_point(|other| other.0 < index), (index, kept.clone()));
        Ok((Resource::whole(index, decl.id, &kept.desc), kept))
    }

    /// Asks that a view of a persistent resource end the frame ready for a use outside any graph, on the graphics
    /// queue. Otherwise it stays as its last pass left it.
    pub fn hand_over(&mut self, resource: impl Into<Resource>, state: State) {
        self.add_handover(resource.into(), state, None);
    }

    pub(super) fn add_handover(&mut self, resource: Resource, state: State, family: Option<u32>) {
        let binding = self.session.decl.bind(resource);
        self.session.decl.handovers.push(HandoverDecl { binding, state, family, complete: false });
    }

    /// Groups the passes that `declare` adds under a name, in dumps, timings and debug labels. Scopes nest.
    #[inline]
    pub fn scope<T>(&mut self, name: impl Name, declare: impl FnOnce(&mut Self) -> T) -> T {
        let (decl, parent) = (&mut self.session.decl, self.scope);
        let name = decl.intern(name);
        self.scope = decl.scopes.len() as u32;
        decl.scopes.push(ScopeDecl { name, parent });
        let result = declare(self);
        self.scope = parent;
        result
    }

    /// Makes `later` wait for `earlier`, which need share no resource and may have been declared after it. This keeps
    /// neither from being culled.
    pub fn order(&mut self, earlier: PassId, later: PassId) {
        if [earlier.graph, later.graph] == [self.session.decl.id; 2] {
            self.session.decl.edges.push((earlier.index, later.index));
        } else {
            self.refuse(None, Problem::ForeignHandle { role: "a pass of an order-only edge".into() });
        }
    }
}
