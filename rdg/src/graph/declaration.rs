//! A frame as it was declared: flat arrays that are reused from frame to frame.
//!
//! Three kinds of data are kept apart. *Structure* decides the plan. *Baked* words (counts, clear values, viewports)
//! go into a recording but not into the plan. *Values* reach the device through mapped memory and change neither.

use std::ops;
use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{NoUninit, Pod, Zeroable};

use super::{Filter, Name, PackedSampler, Region, Resource, Sampler, Shape};
use crate::error::{Error, Misuse, Place, Problem};
use crate::model::{Desc, Effect, Format, Queue, Range, State};
use crate::plan::{Origin, PassKind, Rest, Source};

/// An absent index.
pub(crate) const NONE: u32 = u32::MAX;

/// A static reference that compares by address, which is quick and never makes two different things equal.
#[derive(Debug)]
pub(crate) struct ByAddress<T: 'static>(pub &'static T);

impl<T> Copy for ByAddress<T> {}

impl<T> Clone for ByAddress<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> PartialEq for ByAddress<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

/// A run of items in one of the flat arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn get(self) -> ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A name in [`Structure::text`], and the line that gave it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Label {
    pub name: Span,
    pub site: ByAddress<Location<'static>>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
    #[repr(transparent)]
    pub(crate) struct Marks: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        const DISCARDS = 1 << 2;
        /// `resource` is the id of a static resource.
        const STATIC = 1 << 3;
        /// `range` is in the frame's upload memory.
        const UPLOAD = 1 << 4;
        /// The view was narrowed past its own bounds.
        const ESCAPED = 1 << 5;
        /// The handle came from another graph.
        const FOREIGN = 1 << 6;
    }
}

/// A view that a command refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub(crate) struct Binding {
    pub resource: u32,
    pub range: Range,
    pub sampler: PackedSampler,
    pub format: Format,
    pub marks: Marks,
    pub unused: u16,
}

impl Binding {
    pub const NONE: Binding = Binding {
        resource: NONE,
        range: Range::bytes(0, 0),
        sampler: Sampler::NEAREST.pack(),
        format: Format::R8,
        marks: Marks::empty(),
        unused: 0,
    };

    /// The index of the resource, if the graph tracks it.
    #[inline]
    pub fn tracked(&self) -> Option<usize> {
        let untracked = self.resource == NONE || self.marks.intersects(Marks::STATIC | Marks::FOREIGN);
        (!untracked).then_some(self.resource as usize)
    }

    /// What the marks say is done to the contents.
    #[inline]
    pub fn effect(&self) -> Effect {
        match (self.marks.contains(Marks::WRITES), self.marks.contains(Marks::READS)) {
            (false, _) => Effect::Read,
            (true, true) => Effect::ReadWrite,
            (true, false) if self.marks.contains(Marks::DISCARDS) => Effect::Overwrite,
            (true, false) => Effect::Write,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ResourceDecl {
    pub label: Label,
    pub desc: Desc,
    pub origin: Origin,
    pub concurrent: bool,
    pub gated: bool,
    /// In [`Structure::entries`].
    pub entry: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PassDecl {
    pub label: Label,
    pub kind: PassKind,
    pub queue: Queue,
    pub never_cull: bool,
    pub multiview: bool,
    pub scope: u32,
    /// Its commands, bindings and baked words end where those of the next pass begin.
    pub first_command: u32,
    pub first_binding: u32,
    pub first_baked: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ScopeDecl {
    pub name: Span,
    pub parent: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HandoverDecl {
    pub binding: u32,
    pub state: State,
    pub family: Option<u32>,
    /// Whether all of the range must have contents.
    pub complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Point {
    Color,
    Depth,
    Stencil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Dispatch,
    Draw,
    DrawIndexed,
    DrawMesh,
}

impl Work {
    /// The size of the arguments of one indirect draw or dispatch.
    pub fn argument_bytes(self) -> u32 {
        match self {
            Work::Dispatch | Work::DrawMesh => 12,
            Work::Draw => 16,
            Work::DrawIndexed => 20,
        }
    }
}

/// The numbers of a direct draw or dispatch, in the order of Vulkan's arguments.
pub(crate) type Counts = [u32; 5];

#[inline]
pub(crate) fn draw_counts(vertices: ops::Range<u32>, instances: ops::Range<u32>) -> Counts {
    [vertices.len() as u32, instances.len() as u32, vertices.start, instances.start, 0]
}

#[inline]
pub(crate) fn indexed_counts(indices: ops::Range<u32>, base_vertex: i32, instances: ops::Range<u32>) -> Counts {
    [indices.len() as u32, instances.len() as u32, indices.start, base_vertex.cast_unsigned(), instances.start]
}

/// One step of a pass. Fields named for a resource index [`Structure::bindings`]; `baked` indexes
/// [`Declaration::baked`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Command {
    Attach {
        point: Point,
        texture: u32,
        resolve: u32,
        baked: u32,
    },
    Bind {
        pipeline: u64,
        shape: ByAddress<Shape>,
        bindings: u32,
        values: u32,
    },
    Require {
        resource: u32,
        state: u32,
    },
    Vertices {
        slot: u32,
        buffer: u32,
    },
    Indices {
        buffer: u32,
        wide: bool,
    },
    Viewport {
        baked: u32,
    },
    Direct {
        work: Work,
        baked: u32,
    },
    Indirect {
        work: Work,
        arguments: u32,
        counter: u32,
        draws: u32,
    },
    Copy {
        from: u32,
        to: u32,
        region: u32,
    },
    Blit {
        from: u32,
        to: u32,
        filter: Filter,
    },
    Clear {
        target: u32,
        baked: u32,
    },
    /// `geometry` holds triangles if `stride` is not zero, else instances.
    Build {
        structure: u32,
        geometry: u32,
        indices: u32,
        scratch: u32,
        stride: u32,
    },
    /// `baked` holds the cache key, if there is one.
    Closure {
        index: u32,
        baked: u32,
    },
}

/// All that a plan depends on. Two frames with equal structures have the same plan.
#[derive(Debug, Default)]
pub(crate) struct Structure {
    pub text: String,
    pub scopes: Vec<ScopeDecl>,
    pub resources: Vec<ResourceDecl>,
    pub entries: Vec<Rest>,
    pub passes: Vec<PassDecl>,
    pub commands: Vec<Command>,
    pub bindings: Vec<Binding>,
    pub states: Vec<State>,
    pub regions: Vec<Region>,
    /// Order-only edges: the earlier pass, then the later.
    pub edges: Vec<(u32, u32)>,
    pub handovers: Vec<HandoverDecl>,
}

/// Applies a macro to the fields, so that none can be left out of a comparison or a copy.
macro_rules! with_fields {
    ($apply:ident) => {
        $apply!(passes, resources, commands, entries, scopes, states, regions, edges, handovers, text)
    };
}

impl PartialEq for Structure {
    fn eq(&self, other: &Self) -> bool {
        macro_rules! compare {
            ($($field:ident),*) => {{
                let Structure { bindings, $($field),* } = self;
                let bytes = bytemuck::cast_slice::<Binding, u8>;
                bytes(bindings) == bytes(&other.bindings) $(&& *$field == other.$field)*
            }};
        }
        with_fields!(compare)
    }
}

impl Structure {
    /// Becomes a copy of `other`, in the memory it already has.
    pub fn copy_from(&mut self, other: &Structure) {
        macro_rules! copy {
            ($($field:ident),*) => {{ $(self.$field.clone_from(&other.$field);)* }};
        }
        self.bindings.clone_from(&other.bindings);
        with_fields!(copy);
    }

    #[inline]
    pub fn command_range(&self, pass: usize) -> ops::Range<usize> {
        let end = self.passes.get(pass + 1).map_or(self.commands.len(), |next| next.first_command as usize);
        self.passes[pass].first_command as usize..end
    }

    #[inline]
    pub fn commands(&self, pass: usize) -> &[Command] {
        &self.commands[self.command_range(pass)]
    }

    #[inline]
    pub fn bindings(&self, pass: usize) -> &[Binding] {
        let end = self.passes.get(pass + 1).map_or(self.bindings.len(), |next| next.first_binding as usize);
        &self.bindings[self.passes[pass].first_binding as usize..end]
    }

    pub fn name(&self, name: Span) -> &str {
        &self.text[name.get()]
    }

    pub fn place(&self, label: &Label) -> Place {
        let source = Source { file: label.site.0.file().to_owned(), line: label.site.0.line() };
        Place { name: self.name(label.name).to_owned(), source }
    }

    /// The names of the scopes around a pass, outermost first.
    pub fn scope_path(&self, pass: usize) -> Vec<&str> {
        let scope = |index: u32| self.scopes.get(index as usize);
        let outwards = std::iter::successors(scope(self.passes[pass].scope), |inner| scope(inner.parent));
        let mut path: Vec<&str> = outwards.map(|scope| self.name(scope.name)).collect();
        path.reverse();
        path
    }

    /// An error that names whichever of `pass` and `resource` exist.
    #[cold]
    pub fn misuse(&self, pass: usize, resource: Option<usize>, range: Option<Range>, problem: Problem) -> Error {
        let pass = self.passes.get(pass).map(|pass| self.place(&pass.label));
        let resource = resource.map(|resource| self.place(&self.resources[resource].label));
        Error::Misuse(Box::new(Misuse { pass, resource, range, problem }))
    }
}

/// The frame that is being declared.
#[derive(Debug, Default)]
pub(crate) struct Declaration {
    /// Tells this graph's handles from those of any other; never 0.
    pub id: u32,
    pub structure: Structure,
    pub baked: Vec<u32>,
    /// The plain fields of all parameters, tightly packed.
    pub values: Vec<u8>,
}

impl ops::Deref for Declaration {
    type Target = Structure;

    #[inline]
    fn deref(&self) -> &Structure {
        &self.structure
    }
}

impl ops::DerefMut for Declaration {
    #[inline]
    fn deref_mut(&mut self) -> &mut Structure {
        &mut self.structure
    }
}

impl Declaration {
    /// Starts a new frame.
    pub fn reset(&mut self) {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        self.id = NEXT_ID.fetch_add(2, Ordering::Relaxed) | 1;
        self.structure.copy_from(&Structure::default());
        self.baked.clear();
        self.values.clear();
    }

    #[inline]
    pub fn intern(&mut self, name: impl Name) -> Span {
        let start = self.text.len();
        name.append_to(&mut self.text);
        Span::new(start, self.text.len())
    }

    #[inline]
    #[track_caller]
    pub fn label(&mut self, name: impl Name) -> Label {
        Label { name: self.intern(name), site: ByAddress(Location::caller()) }
    }

    /// Declares a resource, and returns a view of all of it.
    #[inline(always)]
    #[track_caller]
    pub fn resource(&mut self, name: impl Name, desc: Desc, origin: Origin) -> Resource {
        let (label, index) = (self.label(name), self.resources.len() as u32);
        // Sharing a buffer between queue families costs nothing, unlike sharing an image.
        let concurrent = origin != Origin::Persistent && matches!(desc, Desc::Buffer { .. });
        self.resources.push(ResourceDecl { label, desc, origin, concurrent, gated: false, entry: Span::default() });
        Resource::whole(index, self.id, &desc)
    }

    /// Adds a view to the bindings, and returns its index.
    #[inline(always)]
    pub fn bind(&mut self, Resource { mut binding, graph }: Resource) -> u32 {
        if graph != self.id && graph != 0 {
            binding.marks |= Marks::FOREIGN;
        }
        self.bindings.push(binding);
        self.bindings.len() as u32 - 1
    }

    /// Adds baked words, and returns the index of the first.
    #[inline]
    pub fn bake<T: Pod>(&mut self, words: T) -> u32 {
        let start = self.baked.len() as u32;
        self.baked.extend_from_slice(bytemuck::cast_slice(&[words]));
        start
    }

    #[inline]
    pub fn baked<T: Pod>(&self, start: u32) -> T {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.baked[start as usize..][..size_of::<T>() / 4]))
    }
}
