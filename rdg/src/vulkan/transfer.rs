//! Records copies, blits, clears and builds. *Checked* is as in [`record`](super::record).

use ash::vk;
use smallvec::SmallVec;

use super::record::Recorder;
use super::resource::{Image, subresources};
use crate::error::Result;
use crate::graph::{Binding, Filter, NONE, Region};
use crate::model::{Aspects, Range};

const SOURCE: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
const TARGET: vk::ImageLayout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;

/// One mip of a range, counted from its first.
fn layers(image: &Image, range: &Range, mip: u32) -> vk::ImageSubresourceLayers {
    let all = subresources(range, image.is_volume());
    vk::ImageSubresourceLayers {
        aspect_mask: all.aspect_mask,
        mip_level: all.base_mip_level + mip,
        base_array_layer: all.base_array_layer,
        layer_count: if image.is_volume() { 1 } else { all.layer_count },
    }
}

fn offset([x, y, z]: [u32; 3]) -> vk::Offset3D {
    vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

/// The given region, or else all of each mip.
fn regions(image: &Image, range: Range, given: Option<&Region>) -> impl Iterator<Item = (u32, Region)> {
    let whole = |mip| Region { from: [0; 3], to: [0; 3], extent: image.desc.extent(mip) };
    (0..).zip(range.mip_range().map(move |mip| given.copied().unwrap_or_else(|| whole(mip))))
}

impl Recorder<'_> {
    pub fn copy(&self, from: &Binding, to: &Binding, region: Option<&Region>) {
        let scene = self.scene;
        match (from.range.aspects.is_empty(), to.range.aspects.is_empty()) {
            (true, true) => {
                let ((source, src_offset), (target, dst_offset)) = (scene.buffer(from), scene.buffer(to));
                let copy = vk::BufferCopy { src_offset, dst_offset, size: to.range.count().into() };
                // SAFETY: checked.
                unsafe { self.device.cmd_copy_buffer(self.buffer, source, target, &[copy]) };
            }
            (false, false) => {
                let (source, target) = (scene.image(from), scene.image(to));
                let copies = regions(source, from.range, region).map(|(mip, region)| vk::ImageCopy {
                    src_subresource: layers(source, &from.range, mip),
                    src_offset: offset(region.from),
                    dst_subresource: layers(target, &to.range, mip),
                    dst_offset: offset(region.to),
                    extent: extent(region.extent),
                });
                let copies: SmallVec<[_; 16]> = copies.collect();
                // SAFETY: checked.
                unsafe { self.device.cmd_copy_image(self.buffer, source.raw, SOURCE, target.raw, TARGET, &copies) };
            }
            (uploads, _) => self.copy_packed(uploads, if uploads { (to, from) } else { (from, to) }, region),
        }
    }

    fn copy_packed(&self, uploads: bool, (texture, buffer): (&Binding, &Binding), region: Option<&Region>) {
        let (image, (buffer, mut at)) = (self.scene.image(texture), self.scene.buffer(buffer));
        let copies = regions(image, texture.range, region).map(|(mip, region)| {
            let subresource = layers(image, &texture.range, mip);
            let bytes = image.desc.format.packed_bytes(texture.range.aspects, region.extent)
                * u64::from(subresource.layer_count);
            at += bytes;
            vk::BufferImageCopy::default()
                .buffer_offset(at - bytes)
                .image_subresource(subresource)
                .image_offset(offset(if uploads { region.to } else { region.from }))
                .image_extent(extent(region.extent))
        });
        let copies: SmallVec<[_; 16]> = copies.collect();
        // SAFETY: checked.
        unsafe {
            if uploads {
                self.device.cmd_copy_buffer_to_image(self.buffer, buffer, image.raw, TARGET, &copies);
            } else {
                self.device.cmd_copy_image_to_buffer(self.buffer, image.raw, SOURCE, buffer, &copies);
            }
        }
    }

    pub fn blit(&self, from: &Binding, to: &Binding, filter: Filter) {
        let (source, target) = (self.scene.image(from), self.scene.image(to));
        let corners = |image: &Image, range: &Range| [offset([0; 3]), offset(image.desc.extent(range.mip.into()))];
        let blit = vk::ImageBlit {
            src_subresource: layers(source, &from.range, 0),
            src_offsets: corners(source, &from.range),
            dst_subresource: layers(target, &to.range, 0),
            dst_offsets: corners(target, &to.range),
        };
        // SAFETY: checked.
        unsafe {
            self.device.cmd_blit_image(
                self.buffer,
                source.raw,
                SOURCE,
                target.raw,
                TARGET,
                &[blit],
                vk::Filter::from_raw(filter as i32),
            )
        };
    }

    pub fn clear(&self, target: &Binding, words: [u32; 4]) {
        if target.range.aspects.is_empty() {
            let (buffer, offset) = self.scene.buffer(target);
            // SAFETY: checked.
            return unsafe {
                self.device.cmd_fill_buffer(self.buffer, buffer, offset, target.range.count().into(), words[0])
            };
        }
        let image = self.scene.image(target);
        let ranges = [subresources(&target.range, image.is_volume())];
        // SAFETY: checked.
        unsafe {
            if target.range.aspects == Aspects::COLOR {
                self.device.cmd_clear_color_image(
                    self.buffer,
                    image.raw,
                    TARGET,
                    &vk::ClearColorValue { uint32: words },
                    &ranges,
                );
            } else {
                let value = vk::ClearDepthStencilValue { depth: f32::from_bits(words[0]), stencil: words[1] };
                self.device.cmd_clear_depth_stencil_image(self.buffer, image.raw, TARGET, &value, &ranges);
            }
        }
    }

    pub fn build(&self, [structure, geometry, indices, scratch]: [u32; 4], stride: u32) -> Result<()> {
        let structure = self.scene.structure(self.binding(structure))?;
        let span = |index| match index {
            NONE => (0, 0),
            _ => (self.scene.address(self.binding(index)), self.binding(index).range.count()),
        };
        let [data, indices, scratch] = [geometry, indices, scratch].map(span);
        let count = structure.geometry.primitives(data.1, stride, indices.1);
        structure.geometry.describe(data.0, stride, indices.0, |info| {
            let info = info
                .dst_acceleration_structure(structure.handle.raw)
                .scratch_data(vk::DeviceOrHostAddressKHR { device_address: scratch.0 });
            let range = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)];
            // SAFETY: checked; the graph has compared the count with the structure's capacity.
            unsafe {
                self.scene.device.acceleration_calls().cmd_build_acceleration_structures(
                    self.buffer,
                    &[info],
                    &[&range],
                )
            };
        });
        Ok(())
    }
}
