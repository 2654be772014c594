//! Acceleration structures. Each lives in a buffer, and is tracked as that buffer.

use ash::{khr, vk};
use gpu_allocator::MemoryLocation;

use super::object::{Object, Owned};
use super::{Backing, Device};
use crate::error::{Problem, Result};
use crate::model::{Desc, Usage};

/// What an acceleration structure holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// Opaque triangles. Each vertex starts with three floats; indices, if any, are 32 bits.
    Triangles {
        /// The most triangles.
        triangles: u32,
        /// The most vertices.
        vertices: u32,
        /// Whether it is built with indices.
        indexed: bool,
    },
    /// At most this many `vk::AccelerationStructureInstanceKHR`.
    Instances(u32),
}

pub(super) struct Structure {
    pub handle: Owned<vk::AccelerationStructureKHR>,
    pub geometry: Geometry,
}

impl Object for vk::AccelerationStructureKHR {
    const WHAT: &'static str = "an acceleration structure";

    unsafe fn destroy(self, device: &Device) {
        // SAFETY: the caller's contract.
        unsafe { device.acceleration_calls().destroy_acceleration_structure(self, None) }
    }
}

impl Geometry {
    /// Calls `call` with Vulkan's description of a build from these addresses.
    pub(super) fn describe<T>(
        self,
        data: u64,
        stride: u32,
        indices: u64,
        call: impl FnOnce(vk::AccelerationStructureBuildGeometryInfoKHR) -> T,
    ) -> T {
        let at = |device_address| vk::DeviceOrHostAddressConstKHR { device_address };
        let (level, kind, data) = match self {
            Geometry::Triangles { vertices, indexed, .. } => {
                let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_data(at(data))
                    .vertex_stride(stride.into())
                    .max_vertex(vertices.saturating_sub(1))
                    .index_type(if indexed { vk::IndexType::UINT32 } else { vk::IndexType::NONE_KHR })
                    .index_data(at(indices));
                (
                    vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
                    vk::GeometryTypeKHR::TRIANGLES,
                    vk::AccelerationStructureGeometryDataKHR { triangles },
                )
            }
            Geometry::Instances(_) => {
                let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(at(data));
                (
                    vk::AccelerationStructureTypeKHR::TOP_LEVEL,
                    vk::GeometryTypeKHR::INSTANCES,
                    vk::AccelerationStructureGeometryDataKHR { instances },
                )
            }
        };
        let geometry = [vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(kind)
            .geometry(data)
            .flags(vk::GeometryFlagsKHR::OPAQUE)];
        let flags = vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE;
        call(vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).flags(flags).geometries(&geometry))
    }

    /// The most triangles or instances.
    pub(crate) fn capacity(self) -> u32 {
        let (Geometry::Triangles { triangles: count, .. } | Geometry::Instances(count)) = self;
        count
    }

    /// The triangles or instances in buffers of these sizes.
    pub(crate) fn primitives(self, data: u32, stride: u32, indices: u32) -> u32 {
        match self {
            Geometry::Triangles { indexed: true, .. } => indices / 12,
            Geometry::Triangles { .. } => data / stride / 3,
            Geometry::Instances(_) => data / size_of::<vk::AccelerationStructureInstanceKHR>() as u32,
        }
    }
}

impl Device {
    pub(super) fn acceleration_calls(&self) -> &khr::acceleration_structure::Device {
        self.0.acceleration.as_ref().expect("a structure exists, so the extension is on")
    }

    /// Makes an empty structure. Also returns its description as a buffer, its address, and the scratch bytes that
    /// a build needs.
    pub(crate) fn create_structure(&self, name: &str, geometry: Geometry) -> Result<(Backing, Desc, u64, u64)> {
        let calls = self.0.acceleration.as_ref().ok_or_else(|| Problem::MissingFeature("ACCELERATION".into()))?;
        // The least that a device must allow.
        let limit: u32 = if matches!(geometry, Geometry::Instances(_)) { 1 << 24 } else { 1 << 29 };
        Problem::within("the number of primitives", geometry.capacity(), limit - 1)?;
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let level = geometry.describe(0, 12, 0, |info| {
            // SAFETY: there is a count for the one geometry, and its addresses are ignored.
            unsafe {
                calls.get_acceleration_structure_build_sizes(
                    vk::AccelerationStructureBuildTypeKHR::DEVICE,
                    &info,
                    &[geometry.capacity()],
                    &mut sizes,
                )
            };
            info.ty
        });
        let (size, usage) = (sizes.acceleration_structure_size, Usage::ACCELERATION | Usage::ADDRESS);
        let mut buffer = self.buffer_in(MemoryLocation::GpuOnly, size, usage, false)?;
        let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(buffer.raw).size(size).ty(level);
        // SAFETY: the buffer is bound, has this size and usage, and outlives the structure.
        let (handle, address) = unsafe {
            let handle = self.own(calls.create_acceleration_structure(&info, None))?;
            let query = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle.raw);
            (handle, calls.get_acceleration_structure_device_address(&query))
        };
        self.set_name(handle.raw, name);
        buffer.structure = Some(Structure { handle, geometry });
        Ok((Backing::Buffer(buffer), Desc::Buffer { size, usage }, address, sizes.build_scratch_size.max(4)))
    }
}
