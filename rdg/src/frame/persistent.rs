//! Textures and buffers that outlive a frame, with the state that the last frame left them in.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ash::vk;
use smallvec::SmallVec;

use crate::compile::check_desc;
use crate::error::{Problem, Result};
use crate::graph::{Buffer, Resource, Texture};
use crate::model::{Aspects, Desc, Layout, Profile, TextureDesc, TextureKind, Usage};
use crate::plan::Rest;
use crate::vulkan::{Backing, Device};

mod sealed {
    pub trait Sealed {
        fn from_view(view: crate::Resource, desc: &crate::Desc) -> Self;
    }
}

/// [`Texture`] or [`Buffer`].
pub trait Handle: sealed::Sealed + Copy + Into<Resource> {
    /// What describes one: a [`TextureDesc`], or a size in bytes.
    type Desc: Copy;

    /// The description of either kind.
    fn describe(desc: Self::Desc) -> Desc;
}

impl sealed::Sealed for Texture {
    #[inline]
    fn from_view(view: Resource, desc: &Desc) -> Texture {
        Texture { view, desc: *desc.texture().expect("a texture is described as one") }
    }
}

impl sealed::Sealed for Buffer {
    #[inline]
    fn from_view(view: Resource, _: &Desc) -> Buffer {
        Buffer(view)
    }
}

impl Handle for Texture {
    type Desc = TextureDesc;

    #[inline]
    fn describe(desc: TextureDesc) -> Desc {
        Desc::Texture(desc)
    }
}

impl Handle for Buffer {
    type Desc = u64;

    #[inline]
    fn describe(size: u64) -> Desc {
        Desc::Buffer { size, usage: Usage::empty() }
    }
}

pub(super) struct Persistent {
    /// Never reused, unlike a Vulkan handle.
    pub id: u64,
    pub name: String,
    pub desc: Desc,
    pub concurrent: bool,
    /// None for a planner's resource.
    pub backing: Option<(Device, Arc<Backing>)>,
    tracked: Mutex<Tracked>,
}

#[derive(Default)]
pub(super) struct Tracked {
    pub rests: SmallVec<[Rest; 1]>,
    /// The graph that last imported it, and its index there.
    pub import: (u32, u32),
    /// Alive while the host has a recording that uses it, and has not reported on that.
    pub lent: Weak<()>,
    /// The latest frame that wrote it.
    pub written: u64,
}

impl Persistent {
    /// Makes a resource on `device`, or one that can only be planned with. An empty usage becomes all that is possible.
    pub fn new(
        device: Option<&Device>,
        profile: &Profile,
        name: &str,
        mut desc: Desc,
        concurrent: bool,
    ) -> Result<Arc<Persistent>> {
        check_desc(&desc, &profile.limits)?;
        match &mut desc {
            Desc::Buffer { usage, .. } => {
                *usage = if usage.is_empty() { Usage::OF_BUFFER } else { *usage & Usage::OF_BUFFER }
            }
            Desc::Texture(texture) => {
                texture.usage = if texture.usage.is_empty() {
                    possible_usage(texture, profile)
                } else {
                    texture.usage - Usage::OF_FORMAT - Usage::CONCURRENT
                };
                if (texture.usage - Usage::REINTERPRET).is_empty() {
                    return Err(Problem::UnsupportedFormat { format: texture.format, usage: Usage::SAMPLED }.into());
                }
            }
        }
        let backing =
            device.map(|device| device.create(name, &desc, concurrent).map(|backing| (device, backing))).transpose()?;
        Ok(Persistent::backed_by(backing, name, desc, concurrent))
    }

    pub fn backed_by(backing: Option<(&Device, Backing)>, name: &str, desc: Desc, concurrent: bool) -> Arc<Persistent> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, backing) = (
            NEXT_ID.fetch_add(1, Ordering::Relaxed),
            backing.map(|(device, backing)| (device.clone(), Arc::new(backing))),
        );
        Arc::new(Persistent { id, name: name.to_owned(), desc, concurrent, backing, tracked: Mutex::default() })
    }

    #[inline]
    pub fn tracked(&self) -> MutexGuard<'_, Tracked> {
        self.tracked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn handles(&self) -> (vk::Image, vk::Buffer) {
        self.backing.as_ref().map(|(_, backing)| backing.handles()).unwrap_or_default()
    }
}

fn possible_usage(desc: &TextureDesc, profile: &Profile) -> Usage {
    let mut usage = profile.formats[desc.format as usize] - Usage::OF_FORMAT - Usage::VERTEX - Usage::REINTERPRET;
    // Shaders can store to an sRGB texture only through a view without the curve.
    if desc.format.is_srgb() && profile.supports(desc.format.linear(), Usage::STORAGE) {
        usage |= Usage::STORAGE | Usage::REINTERPRET;
    }
    if desc.samples > 1 || desc.format.aspects() != Aspects::COLOR {
        usage -= Usage::STORAGE;
    }
    if desc.kind == TextureKind::D3 { usage - Usage::DEPTH_STENCIL } else { usage }
}

/// A texture or buffer that outlives frames. Import it into each graph that uses it.
///
/// Clones are the same resource. It is freed when the last clone is dropped and the frames that use it have finished.
pub struct Gpu<H>(pub(super) Arc<Persistent>, pub(super) PhantomData<fn() -> H>);

/// A texture that outlives frames.
pub type GpuTexture = Gpu<Texture>;
/// A buffer that outlives frames.
pub type GpuBuffer = Gpu<Buffer>;

impl<H> Gpu<H> {
    pub(super) fn new(persistent: Arc<Persistent>) -> Gpu<H> {
        Gpu(persistent, PhantomData)
    }

    /// How the frames submitted so far leave it. A range that is not listed holds nothing.
    pub fn state(&self) -> Vec<Rest> {
        self.0.tracked().rests.to_vec()
    }

    /// The number of the last submitted frame that wrote it, or 0. A graph that is dropped or fails leaves it as it was.
    pub fn last_written(&self) -> u64 {
        self.0.tracked().written
    }

    /// Tells the runtime what the host has done with it.
    ///
    /// With `None`, its contents may be discarded. Otherwise all of it has contents, in `layout` if it is a texture.
    /// If `released_by` names a queue family, that has released all of it to the graphics queue's family, with `layout`
    /// as both the old and the new layout. The host's last access needs no naming: a frame waits for all earlier work
    /// on the graphics queue.
    ///
    /// # Safety
    /// It is in that state when the next frame that imports it runs.
    pub unsafe fn set_state(&self, layout: Option<Layout>, released_by: Option<u32>) {
        let layout = layout.map(|layout| if self.0.desc.texture().is_some() { layout } else { Layout::Undefined });
        let defined = self.0.desc.texture().is_none() || layout != Some(Layout::Undefined);
        let rest = layout.map(|layout| Rest { range: self.0.desc.range(), layout, defined, foreign: released_by });
        self.0.tracked().rests = rest.into_iter().collect();
    }
}

impl GpuTexture {
    /// Its description, with the usage that it was made with.
    pub fn desc(&self) -> TextureDesc {
        *self.0.desc.texture().expect("a texture is described as one")
    }

    /// The Vulkan image; null for a planner's texture.
    pub fn raw(&self) -> vk::Image {
        self.0.handles().0
    }
}

impl GpuBuffer {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.desc.range().count().into()
    }

    /// The Vulkan buffer; null for a planner's buffer.
    pub fn raw(&self) -> vk::Buffer {
        self.0.handles().1
    }
}

impl<H> Clone for Gpu<H> {
    fn clone(&self) -> Self {
        Gpu::new(self.0.clone())
    }
}

impl<H> PartialEq for Gpu<H> {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl<H> std::fmt::Debug for Gpu<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} ({})", self.0.name, self.0.desc)
    }
}

impl Device {
    /// A texture that outlives frames, with nothing in it yet.
    pub fn texture(&self, name: &str, desc: TextureDesc) -> Result<GpuTexture> {
        Persistent::new(Some(self), self.profile(), name, Desc::Texture(desc), false).map(Gpu::new)
    }

    /// A buffer that outlives frames, fit for any use, with nothing in it yet.
    pub fn buffer(&self, name: &str, size: u64) -> Result<GpuBuffer> {
        Persistent::new(Some(self), self.profile(), name, Buffer::describe(size), false).map(Gpu::new)
    }

    /// A host's image, which rdg will not destroy. It holds nothing until [`Gpu::set_state`] says otherwise.
    ///
    /// # Safety
    /// `image` is a bound, optimally tiled image of this device that fits `desc` and has its usage. It stays alive
    /// until the result and its clones are dropped, and the frames that use it have finished.
    pub unsafe fn wrap_texture(&self, name: &str, image: vk::Image, desc: TextureDesc) -> GpuTexture {
        Gpu::new(Persistent::backed_by(
            Some((self, Backing::of_image(self, image, desc))),
            name,
            Desc::Texture(desc),
            false,
        ))
    }

    /// A host's buffer, which rdg will not destroy. It holds nothing until [`Gpu::set_state`] says otherwise.
    ///
    /// # Safety
    /// As for [`Self::wrap_texture`], with a buffer of at least `size` bytes and this usage.
    pub unsafe fn wrap_buffer(&self, name: &str, buffer: vk::Buffer, size: u64, usage: Usage) -> GpuBuffer {
        // SAFETY: the caller's contract.
        let backing = unsafe { Backing::of_buffer(self, buffer, usage) };
        Gpu::new(Persistent::backed_by(Some((self, backing)), name, Desc::Buffer { size, usage }, false))
    }
}
