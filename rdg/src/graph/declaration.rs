//! A frame as it was declared: flat arrays that are reused from frame to frame.
//!
//! Three kinds of data are kept apart. *Structure* decides the plan. *Baked* words (counts, clear values, viewports)
//! go into a recording but not into the plan. *Values* reach the device through mapped memory and change neither.

use std::ops;
use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{NoUninit, Pod};

use super::{Binding, ByAddress, Code, Command, Marks, Name, Region, Resource, ResourceDecl, Span};
use crate::error::{Error, Misuse, Place, Problem};
use crate::model::{Desc, Queue, Range, State};
use crate::plan::{Origin, PassKind, Rest, Source};

/// A name in [`Structure::text`], and the line that gave it.
#[derive(Clone, Copy, Debug, PartialEq, NoUninit)]
#[repr(C)]
pub(crate) struct Label {
    pub name: Span,
    pub site: ByAddress<Location<'static>>,
}

#[derive(Clone, Copy, Debug, NoUninit)]
#[repr(C)]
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
    pub unused: u32,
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

/// All that a plan depends on. Two frames with equal structures have the same plan.
#[derive(Debug, Default)]
pub(crate) struct Structure {
    pub text: String,
    pub scopes: Vec<ScopeDecl>,
    pub resources: Vec<ResourceDecl>,
    pub entries: Vec<Rest>,
    pub passes: Vec<PassDecl>,
    pub commands: Vec<Code>,
    pub bindings: Vec<Binding>,
    pub regions: Vec<Region>,
    /// Order-only edges: the earlier pass, then the later.
    pub edges: Vec<(u32, u32)>,
    pub handovers: Vec<HandoverDecl>,
}

/// Applies a macro to the fields, so that none can be left out of a comparison or a copy: first those that are plain
/// bytes, then the others.
macro_rules! with_fields {
    ($apply:ident) => {
        $apply!(bindings, passes, commands, resources; entries, scopes, regions, edges, handovers, text)
    };
}

impl PartialEq for Structure {
    fn eq(&self, other: &Self) -> bool {
        macro_rules! compare {
            ($($plain:ident),*; $($field:ident),*) => {{
                let Structure { $($plain,)* $($field),* } = self;
                $(bytemuck::cast_slice::<_, u8>($plain) == bytemuck::cast_slice::<_, u8>(&other.$plain))&&* $(&& *$field == other.$field)*
            }};
        }
        with_fields!(compare)
    }
}

impl Structure {
    /// Becomes a copy of `other`, in the memory it already has.
    pub fn copy_from(&mut self, other: &Structure) {
        macro_rules! copy {
            ($($($field:ident),*);*) => {{ $($(self.$field.clone_from(&other.$field);)*)* }};
        }
        with_fields!(copy);
    }

    #[inline]
    pub fn command_range(&self, pass: usize) -> ops::Range<usize> {
        let end = self.passes.get(pass + 1).map_or(self.commands.len(), |next| next.first_command as usize);
        self.passes[pass].first_command as usize..end
    }

    #[inline]
    pub fn commands(&self, pass: usize) -> impl Iterator<Item = Command> {
        self.commands[self.command_range(pass)].iter().map(Code::get)
    }

    #[inline]
    pub fn bindings(&self, pass: usize) -> &[Binding] {
        let end = self.passes.get(pass + 1).map_or(self.bindings.len(), |next| next.first_binding as usize);
        &self.bindings[self.passes[pass].first_binding as usize..end]
    }

    /// How a resource comes into the frame.
    #[inline]
    pub fn entry(&self, resource: usize) -> &[Rest] {
        &self.entries[self.resources[resource].entry.get()]
    }

    /// The views that are handed over to another family of queues, each with that family.
    pub fn released(&self) -> impl Iterator<Item = (&Binding, u32)> + Clone {
        self.handovers.iter().filter_map(|each| Some((&self.bindings[each.binding as usize], each.family?)))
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
    /// What spares most baked words a check of their own: the bits of all dispatch sizes together, and whether a
    /// depth attachment is cleared to something that is no depth.
    pub group_bits: u32,
    pub has_odd_depth: bool,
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
        (self.group_bits, self.has_odd_depth) = (0, false);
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
        self.resources.push(ResourceDecl::new(label, desc, origin));
        Resource::whole(index, self.id, &desc)
    }

    /// Adds a view to the bindings, and returns its index.
    #[inline(always)]
    pub fn bind(&mut self, Resource { mut words, graph }: Resource) -> u32 {
        if graph != self.id {
            std::hint::cold_path();
            words.mark(if graph == 0 { Marks::empty() } else { Marks::FOREIGN });
        }
        self.bindings.push(words.get());
        self.bindings.len() as u32 - 1
    }

    /// The baked words of a pass.
    #[inline]
    pub fn baked_range(&self, pass: usize) -> ops::Range<usize> {
        let end = self.passes.get(pass + 1).map_or(self.baked.len(), |next| next.first_baked as usize);
        self.passes[pass].first_baked as usize..end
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
