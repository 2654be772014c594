//! Static resources: written once, then read by any graph with no import, no tracking and no barrier.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::claims::{Frozen, Lease};
use super::session::Session;
use super::{Graph, Handle, Runtime};
use crate::error::{Problem, Result};
use crate::graph::{Buffer, HandoverDecl, Resource, Sampled, Sampler, Texture};
use crate::model::{Access, Layout, State, TextureDesc};

/// A texture or buffer that never changes. Any queue can read it, and it costs a pass nothing.
///
/// Clones are the same resource. It is freed when the last clone is dropped and the frames in flight have finished.
pub struct Static<H>(Arc<Lease>, PhantomData<fn() -> H>);

/// A texture that never changes, and can only be sampled.
pub type StaticTexture = Static<Texture>;
/// A buffer that never changes.
pub type StaticBuffer = Static<Buffer>;

impl<H: Handle> Static<H> {
    /// A handle that is valid in every graph of its runtime, for as long as the resource lives.
    #[inline]
    pub fn view(&self) -> H {
        H::from_view(Resource::whole(self.0.id, 0, &self.0.desc), &self.0.desc)
    }
}

impl StaticTexture {
    /// For sampling.
    #[inline]
    pub fn sampled(&self, sampler: Sampler) -> Sampled {
        self.view().sampled(sampler)
    }
}

impl<H> Clone for Static<H> {
    fn clone(&self) -> Self {
        Static(self.0.clone(), PhantomData)
    }
}

impl<H> PartialEq for Static<H> {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl<H> std::fmt::Debug for Static<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "static {}", self.0.desc)
    }
}

impl Graph<'_> {
    /// Keeps a transient resource, as this frame leaves it, as a static one for later frames.
    ///
    /// This frame must write all of it. If the frame is not submitted, the result is of no use.
    pub fn freeze<H: Handle>(&mut self, resource: H) -> Result<Static<H>> {
        // No id is also the index of a resource.
        static NEXT_ID: AtomicU32 = AtomicU32::new(crate::MAX_PASSES as u32);
        let id = NEXT_ID.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |id| id.checked_add(1));
        let id = id.map_err(|_| Problem::invalid("this process has made all the static resources that it can"))?;
        let (view, kept) = self.keep(resource.into(), true)?;
        let layout = Layout::for_sampling(view.binding().range.aspects);
        let (binding, state) =
            (self.session.decl.bind(view), State { access: Access::MEMORY_READ, layout, ..State::ANYTHING });
        self.session.decl.handovers.push(HandoverDecl { binding, state, family: None, complete: true });
        let lease = Arc::new(Lease { id, desc: kept.desc, dropped: self.session.statics.dropped.0.clone() });
        self.session.frozen.push(Frozen(Arc::downgrade(&lease), kept));
        Ok(Static(lease, PhantomData))
    }
}

impl Runtime {
    /// Uploads a static texture, in a frame of its own. To load many, or to make their mips, use [`Graph::freeze`].
    #[track_caller]
    pub fn static_texture<T: bytemuck::NoUninit>(
        &mut self,
        name: &str,
        desc: TextureDesc,
        texels: &[T],
    ) -> Result<StaticTexture> {
        self.upload_static(name, desc, bytemuck::cast_slice(texels))
    }

    /// Uploads a static buffer, in a frame of its own.
    #[track_caller]
    pub fn static_buffer<T: bytemuck::NoUninit>(&mut self, name: &str, data: &[T]) -> Result<StaticBuffer> {
        self.upload_static(name, size_of_val(data) as u64, bytemuck::cast_slice(data))
    }

    #[track_caller]
    fn upload_static<H: Handle>(&mut self, name: &str, desc: H::Desc, bytes: &[u8]) -> Result<Static<H>> {
        let mut graph = self.graph();
        let resource: H = graph.transient(name, desc);
        graph.upload_ref(resource, bytes);
        let frozen = graph.freeze(resource)?;
        graph.execute().map(|()| frozen)
    }

    /// The index of a static texture, with this sampler, in the bindless table. It holds while the texture lives.
    ///
    /// A shader sees the table as an unsized array at binding 0 of a set of its own:
    /// `layout(set = 1, binding = 0) uniform sampler2D textures[];`
    pub fn bindless_index(&mut self, texture: &StaticTexture, sampler: Sampler) -> Result<u32> {
        let (Session { statics, engine, .. }, id) = (&mut self.session, texture.0.id);
        let engine = engine.as_mut().expect("a runtime has an engine");
        let backing =
            engine.statics.get(&id).ok_or_else(|| Problem::ForeignHandle { role: "the static texture".into() })?;
        let entries = statics.in_table.entry(id).or_default();
        let index = entries.iter().position(|entry| entry.0 == sampler).unwrap_or(entries.len());
        if index == entries.len() {
            entries.push((sampler, engine.objects.enter_in_table(backing, sampler)?));
        }
        Ok(entries[index].1.index)
    }
}
