//! Declaring copies, blits, clears, uploads and read-backs.
//!
//! In a buffer, texels are tightly packed: the largest mip first, and in each mip layer after layer.

use bytemuck::NoUninit;

use super::{Graph, Pass, Transfer};
use crate::error::Problem;
use crate::graph::{Binding, Buffer, ClearValue, Command, Filter, Marks, NONE, Region, Resource, Texture};
use crate::model::{Desc, Range, Usage};
use crate::plan::Origin;
use crate::vulkan::Delivery;

/// A claim to bytes that a frame copies to the host. Pass it to [`Runtime::read`](crate::Runtime::read).
///
/// It stays good however many frames follow.
#[derive(Debug)]
#[must_use = "the bytes are thrown away with their claim"]
pub struct Readback(pub(super) Delivery);

impl<'a> Pass<'_, 'a, Transfer> {
    /// Copies all of one view to another of the same size: texture or buffer, to texture or buffer.
    pub fn copy(&mut self, from: impl Into<Resource>, to: impl Into<Resource>) -> &mut Self {
        self.copy_any(from.into(), to.into(), None)
    }

    /// Copies a region of one mip, where at least one side is a texture.
    pub fn copy_region(&mut self, from: impl Into<Resource>, to: impl Into<Resource>, region: Region) -> &mut Self {
        self.copy_any(from.into(), to.into(), Some(region))
    }

    #[inline]
    fn copy_any(&mut self, from: Resource, to: Resource, region: Option<Region>) -> &mut Self {
        self.push(|decl| {
            let index = if region.is_some() { decl.regions.len() as u32 } else { NONE };
            decl.regions.extend(region);
            Command::Copy { from: decl.bind(from), to: decl.bind(to), region: index }
        })
    }

    /// Scales and converts one mip into another.
    pub fn blit(&mut self, from: Texture, to: Texture, filter: Filter) -> &mut Self {
        self.push(|decl| Command::Blit { from: decl.bind(from.view), to: decl.bind(to.view), filter })
    }

    /// Sets every texel of a view.
    pub fn clear(&mut self, texture: Texture, value: impl Into<ClearValue>) -> &mut Self {
        self.push(|decl| Command::Clear { target: decl.bind(texture.view), baked: decl.bake(value.into()) })
    }

    /// Sets every `u32` of a view.
    pub fn fill(&mut self, buffer: Buffer, value: u32) -> &mut Self {
        self.push(|decl| Command::Clear { target: decl.bind(buffer.0), baked: decl.bake([value, 0, 0, 0]) })
    }

    /// Fills all of a view with a copy of `data`. New data of the same size costs no new plan or recording.
    pub fn upload<T: NoUninit>(&mut self, to: impl Into<Resource>, data: &[T]) -> &mut Self {
        let data = self.graph.arena.alloc_slice_copy(data);
        self.upload_ref(to, data)
    }

    /// Like [`upload`](Self::upload), but it borrows `data` until the graph is executed, which saves a copy.
    pub fn upload_ref<T: NoUninit>(&mut self, to: impl Into<Resource>, data: &'a [T]) -> &mut Self {
        let from = self.stage(bytemuck::cast_slice(data));
        self.copy_any(from, to.into(), None)
    }

    /// Fills `extent` texels of one mip, from `offset` on, with a copy of `data`.
    pub fn upload_region<T: NoUninit>(
        &mut self,
        to: Texture,
        offset: [u32; 3],
        extent: [u32; 3],
        data: &[T],
    ) -> &mut Self {
        let from = self.stage(self.graph.arena.alloc_slice_copy(bytemuck::cast_slice(data)));
        self.copy_any(from, to.view, Some(Region { from: [0; 3], to: offset, extent }))
    }

    fn stage(&mut self, bytes: &'a [u8]) -> Resource {
        let start = self
            .graph
            .uploads
            .last()
            .map_or(0, |(offset, bytes)| (u64::from(*offset) + bytes.len() as u64).next_multiple_of(16));
        let (end, limit) =
            (start + bytes.len() as u64, self.graph.profile().limits.allocation.min(u32::MAX.into()) / 8 * 7);
        match Problem::within("the size of a frame's uploads", end, limit) {
            Ok(()) => self.graph.uploads.push((start as u32, bytes)),
            Err(problem) => self.graph.refuse(None, problem),
        }
        Resource::new(
            Binding { range: Range::bytes(start as u32, end as u32), marks: Marks::UPLOAD, ..Binding::NONE },
            0,
        )
    }

    /// Copies a view, as it is at this point of the frame, to the host.
    #[track_caller]
    pub fn read_back(&mut self, from: impl Into<Resource>) -> Readback {
        let (from, session) = (from.into(), &mut *self.graph.session);
        let texture =
            session.decl.resources.get(from.binding().resource as usize).filter(|_| from.graph == session.decl.id);
        let texture = texture.and_then(|resource| resource.texture());
        let size = texture.map_or(from.binding().range.count().into(), |desc| desc.packed_bytes(&from.binding().range));
        // An empty view is refused as the source of the copy, which names it.
        let to = session.decl.resource(
            "read-back",
            Desc::Buffer { size: size.max(1), usage: Usage::empty() },
            Origin::Readback,
        );
        let delivery = Delivery::default();
        session.readbacks.push((to.binding().resource, delivery.clone()));
        self.copy_any(from, to, None);
        Readback(delivery)
    }
}

/// Passes of one command each.
impl<'a> Graph<'a> {
    /// See [`Pass::upload`].
    #[track_caller]
    pub fn upload<T: NoUninit>(&mut self, to: impl Into<Resource>, data: &[T]) {
        self.transfer("upload").upload(to, data);
    }

    /// See [`Pass::upload_ref`].
    #[track_caller]
    pub fn upload_ref<T: NoUninit>(&mut self, to: impl Into<Resource>, data: &'a [T]) {
        self.transfer("upload").upload_ref(to, data);
    }

    /// A transient buffer that holds a copy of `data`.
    #[track_caller]
    pub fn buffer_from<T: NoUninit>(&mut self, name: impl crate::Name, data: &[T]) -> Buffer {
        let buffer = self.buffer(name, size_of_val(data) as u64);
        self.upload(buffer, data);
        buffer
    }

    /// See [`Pass::read_back`].
    #[track_caller]
    pub fn read_back(&mut self, from: impl Into<Resource>) -> Readback {
        self.transfer("read back").read_back(from)
    }

    /// See [`Pass::copy`].
    #[track_caller]
    pub fn copy(&mut self, from: impl Into<Resource>, to: impl Into<Resource>) {
        self.transfer("copy").copy(from, to);
    }

    /// See [`Pass::clear`].
    #[track_caller]
    pub fn clear(&mut self, texture: Texture, value: impl Into<ClearValue>) {
        self.transfer("clear").clear(texture, value);
    }

    /// See [`Pass::fill`].
    #[track_caller]
    pub fn fill(&mut self, buffer: Buffer, value: u32) {
        self.transfer("fill").fill(buffer, value);
    }
}
