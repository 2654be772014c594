//! All that a recording thread reads: the frame, and the Vulkan objects behind its resources and pipelines.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::geometry::Structure;
use super::memo::Memo;
use super::pipelines::Loaded;
use super::resource::{Buffer, Image};
use super::{Backing, Device, Geometry};
use crate::compile::{Barrier, Compiled, Extent, Packed, Part};
use crate::error::{Problem, Result};
use crate::graph::{Binding, Compare, Declaration, Marks, PackedSampler};
use crate::model::Features;

/// Where a resource of a plan is.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Unused,
    /// In [`Physical::images`].
    Image(u32),
    /// In [`Physical::buffers`], and an offset.
    Buffer(u32, u64),
    /// Its place among the frame's persistent resources, which may be others next frame.
    Import(u32),
    /// Its offset in the slot's download buffer.
    Download(u64),
}

/// The objects that a plan runs on. A slot holds them until its frame has finished.
pub(super) struct Physical {
    /// By resource.
    pub homes: Vec<Home>,
    pub images: Vec<Arc<Image>>,
    /// By heap.
    pub buffers: SmallVec<[Option<Arc<Buffer>>; 4]>,
    /// By link.
    pub programs: Vec<Arc<Loaded>>,
    pub download_bytes: u64,
}

#[derive(Default)]
pub(super) struct Samplers {
    known: Memo<PackedSampler, vk::Sampler, 8>,
    count: AtomicU32,
}

impl Samplers {
    #[inline]
    pub fn get(&self, device: &Device, sampler: PackedSampler) -> Result<vk::Sampler> {
        self.known.get(sampler, || {
            let limit = device.0.details.limits.max_sampler_allocation_count;
            Problem::within("the number of different samplers", self.count.load(Relaxed) + 1, limit)?;
            let sampler = sampler.unpack();
            let [u, v, w] = sampler.wrap.map(|wrap| vk::SamplerAddressMode::from_raw(wrap as i32));
            let info = vk::SamplerCreateInfo::default()
                .mag_filter(vk::Filter::from_raw(sampler.magnify as i32))
                .min_filter(vk::Filter::from_raw(sampler.minify as i32))
                .mipmap_mode(vk::SamplerMipmapMode::from_raw(sampler.mip as i32))
                .address_mode_u(u)
                .address_mode_v(v)
                .address_mode_w(w)
                .anisotropy_enable(sampler.anisotropy > 1 && device.profile().features.contains(Features::ANISOTROPY))
                .max_anisotropy(f32::from(sampler.anisotropy).min(device.0.details.limits.max_sampler_anisotropy))
                .compare_enable(sampler.compare != Compare::Never)
                .compare_op(vk::CompareOp::from_raw(sampler.compare as i32))
                .max_lod(vk::LOD_CLAMP_NONE);
            // SAFETY: the enumerants are Vulkan's, and anisotropy is within the device's feature and limit.
            let new = device.own(unsafe { device.raw().create_sampler(&info, None) })?;
            self.count.fetch_add(1, Relaxed);
            Ok(new)
        })
    }
}

pub(super) struct Scene<'a> {
    pub device: &'a Device,
    pub decl: &'a Declaration,
    pub compiled: &'a Compiled,
    pub physical: &'a Physical,
    pub imports: &'a [(u64, Arc<Backing>)],
    pub statics: &'a FxHashMap<u32, Arc<Backing>>,
    pub samplers: &'a Samplers,
    pub table: vk::DescriptorSet,
    /// The constants, and from `upload_offset` on the uploads.
    pub upload: vk::Buffer,
    pub upload_offset: u64,
    pub download: vk::Buffer,
    /// Null unless passes are timed.
    pub queries: vk::QueryPool,
    pub labels: bool,
}

impl Scene<'_> {
    #[inline]
    pub fn sampler(&self, sampler: PackedSampler) -> Result<vk::Sampler> {
        self.samplers.get(self.device, sampler)
    }

    #[inline]
    fn backing(&self, binding: &Binding) -> Result<&Backing, &Home> {
        if binding.marks.contains(Marks::STATIC) {
            return Ok(&self.statics[&binding.resource]);
        }
        match &self.physical.homes[binding.resource as usize] {
            Home::Import(index) => Ok(&self.imports[*index as usize].1),
            home => Err(home),
        }
    }

    #[inline]
    pub fn image(&self, binding: &Binding) -> &Image {
        match self.backing(binding) {
            Ok(Backing::Image(image)) => image,
            Err(&Home::Image(index)) => &self.physical.images[index as usize],
            _ => unreachable!("a texture that is used has an image"),
        }
    }

    /// What a barrier gives another layout or owner, if anything.
    #[inline]
    pub fn changed_by(&self, barrier: &Barrier) -> Option<Extent> {
        let (resource, relaid) = (barrier.target, barrier.src.differs(barrier.dst, Packed::LAYOUT));
        if resource as usize >= self.physical.homes.len() {
            return self.compiled.extent_of(barrier).filter(|extent| relaid || extent.transfer.is_some());
        }
        // The compiler's cells say the same, but from another thread's cache.
        let range = || self.image(&Binding { resource, ..Binding::NONE }).desc.range();
        relaid.then(|| Extent { part: Part { resource, range: range() }, transfer: None })
    }

    /// The buffer, the offset of the binding's first byte in it, and the buffer's address.
    #[inline]
    fn locate(&self, binding: &Binding) -> (vk::Buffer, u64, u64) {
        let start = u64::from(binding.range.start);
        if binding.marks.contains(Marks::UPLOAD) {
            return (self.upload, self.upload_offset + start, 0);
        }
        match self.backing(binding) {
            Ok(Backing::Buffer(buffer)) => (buffer.raw, start, buffer.address),
            Err(&Home::Buffer(heap, offset)) => {
                let buffer = self.physical.buffers[heap as usize].as_ref().expect("buffers have heaps of their own");
                (buffer.raw, offset + start, buffer.address)
            }
            Err(Home::Download(offset)) => (self.download, offset + start, 0),
            _ => unreachable!("a buffer that is used has memory"),
        }
    }

    #[inline]
    pub fn buffer(&self, binding: &Binding) -> (vk::Buffer, u64) {
        let (buffer, offset, _) = self.locate(binding);
        (buffer, offset)
    }

    /// Zero for a buffer that only culled passes use.
    pub fn address(&self, binding: &Binding) -> u64 {
        if matches!(self.backing(binding), Err(Home::Unused)) {
            return 0;
        }
        let (_, offset, address) = self.locate(binding);
        address + offset
    }

    /// A structure for a shader, which can trace only one of instances.
    pub fn traced(&self, binding: &Binding) -> Result<vk::AccelerationStructureKHR, Problem> {
        let Structure { handle, geometry } = self.structure(binding)?;
        let rule = "a shader takes an acceleration structure of instances, not one of triangles";
        Problem::unless(matches!(geometry, Geometry::Instances(_)), rule).map(|()| handle.raw)
    }

    pub fn structure(&self, binding: &Binding) -> Result<&Structure, Problem> {
        match self.backing(binding) {
            Ok(Backing::Buffer(Buffer { structure: Some(structure), .. })) => Ok(structure),
            _ => Err(Problem::invalid("a plain buffer was given for an acceleration structure")),
        }
    }
}
