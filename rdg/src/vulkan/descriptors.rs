//! The descriptors of each `Bind` command. A pipeline's first set is pushed where the device can do that; any other
//! is a descriptor set, owned by the script that uses it.

use std::ffi::c_void;

use ash::vk;

use super::Device;
use super::object::Owned;
use super::outcome::OrError;
use super::scene::Scene;
use super::script::Bound;
use super::set_layout::{Census, Element, SetWriter, TYPES};
use crate::error::Result;
use crate::graph::{NONE, Span};
use crate::model::{Layout, Usage};
use crate::shader::{Entry, Link};

/// The descriptors of a script.
#[derive(Default)]
pub(super) struct Sets {
    elements: Vec<Element>,
    /// The sets of each command in turn.
    list: Vec<Set>,
    /// Of those that are not pushed.
    layouts: Vec<vk::DescriptorSetLayout>,
    census: Census,
    allocated: Vec<vk::DescriptorSet>,
    pool: Option<(Owned<vk::DescriptorPool>, Census)>,
}

struct Set {
    template: vk::DescriptorUpdateTemplate,
    index: u32,
    first_element: u32,
    /// Its place among the allocated sets; [`NONE`] if it is pushed.
    place: u32,
}

impl Sets {
    pub fn clear(&mut self) {
        self.elements.clear();
        self.list.clear();
        self.layouts.clear();
        self.census = Census::default();
    }

    /// Takes the sets of a command, whose bindings and constants start at these places.
    #[inline]
    pub fn add(
        &mut self,
        scene: &Scene,
        writers: &[SetWriter],
        link: &Link,
        bindings: u32,
        constants: u32,
    ) -> Result<Span> {
        let (start, mut first_element) = (self.list.len(), self.elements.len() as u32);
        for SetWriter { template, set, elements, census } in writers {
            let place = if set.is_pushed { NONE } else { self.layouts.len() as u32 };
            self.list.push(Set { template: template.raw, index: set.index, first_element, place });
            first_element += *elements as u32;
            if !set.is_pushed {
                self.layouts.push(set.layout.raw);
                self.census = std::array::from_fn(|index| self.census[index] + census[index]);
            }
        }
        for entry in &link.entries {
            self.elements.push(element(scene, link, entry, bindings, constants)?);
        }
        Ok(Span::new(start, self.list.len()))
    }

    /// Makes the sets that were added, in place of the old ones, which no pending frame may use.
    pub fn fill(&mut self, device: &Device) -> Result<()> {
        self.allocated.clear();
        if self.layouts.is_empty() {
            return Ok(());
        }
        self.allocate(device)?;
        for (set, &raw) in self.list.iter().filter(|set| set.place != NONE).zip(&self.allocated) {
            // SAFETY: the set has the template's layout, and the link lists its elements in the template's order.
            unsafe { device.raw().update_descriptor_set_with_template(raw, set.template, self.data_of(set)) };
        }
        Ok(())
    }

    #[inline]
    fn data_of(&self, set: &Set) -> *const c_void {
        self.elements[set.first_element as usize..].as_ptr().cast()
    }

    /// # Safety
    /// `buffer` is recording, the sets have been filled, and `bound` is of the same script.
    #[inline]
    pub unsafe fn bind(&self, device: &Device, buffer: vk::CommandBuffer, bound: &Bound) {
        let &Bound { sets, point, layout, .. } = bound;
        for set @ &Set { template, index, place, .. } in &self.list[sets.get()] {
            // SAFETY: the caller's contract; the elements are in the template's order.
            unsafe {
                match device.0.push.as_ref().filter(|_| place == NONE) {
                    Some(push) => {
                        push.cmd_push_descriptor_set_with_template(buffer, template, layout, index, self.data_of(set))
                    }
                    None => {
                        let sets = [self.allocated[place as usize]];
                        device.raw().cmd_bind_descriptor_sets(buffer, point, layout, index, &sets, &[]);
                    }
                }
            }
        }
    }

    fn allocate(&mut self, device: &Device) -> Result<()> {
        let (needed, old) = (self.census, self.pool.as_ref().map_or(Census::default(), |pool| pool.1));
        if needed.iter().zip(old).any(|(&needed, old)| needed > old) {
            let room: Census = std::array::from_fn(|index| old[index].max(needed[index] + needed[index] / 2));
            let sizes = TYPES.into_iter().zip(room).filter(|size| size.1 > 0);
            let sizes: Vec<_> =
                sizes.map(|(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(room[TYPES.len()]).pool_sizes(&sizes);
            // SAFETY: no count is zero.
            self.pool = Some((device.own(unsafe { device.raw().create_descriptor_pool(&info, None) })?, room));
        }
        let pool = self.pool.as_ref().expect("a pool was made for these layouts").0.raw;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&self.layouts);
        self.allocated.resize(self.layouts.len(), vk::DescriptorSet::null());
        // SAFETY: no pending frame uses the old sets; the pool has room, and `allocated` has a place for each new one.
        unsafe {
            device.raw().reset_descriptor_pool(pool, Default::default()).or_error("descriptor sets")?;
            (device.raw().fp_v1_0().allocate_descriptor_sets)(device.raw().handle(), &info, self.allocated.as_mut_ptr())
                .result()
                .or_error("descriptor sets")
        }
    }
}

#[inline]
fn element(scene: &Scene, link: &Link, entry: &Entry, first: u32, constants: u32) -> Result<Element> {
    let binding = |index: u32| &scene.decl.bindings[(first + index) as usize];
    let param = match *entry {
        Entry::Param(index) => &link.params[index as usize],
        Entry::Sampler(index) => {
            return Ok(Element {
                image: vk::DescriptorImageInfo::default().sampler(scene.sampler(binding(index).sampler)?),
            });
        }
        Entry::Block { offset, bytes } => {
            let (offset, range) = ((constants + offset).into(), bytes.into());
            return Ok(Element { buffer: vk::DescriptorBufferInfo { buffer: scene.upload, offset, range } });
        }
    };
    let binding = binding(param.binding);
    Ok(match &param.image {
        Some(image) => {
            let (mut range, mut layout, mut sampler) = (binding.range, Layout::General, vk::Sampler::null());
            if param.usage == Usage::SAMPLED {
                range.aspects = range.aspects.sampled();
                (layout, sampler) = (Layout::for_sampling(range.aspects), scene.sampler(binding.sampler)?);
            }
            let key = super::resource::ViewKey { range, usage: param.usage, kind: image.view, format: binding.format };
            Element {
                image: vk::DescriptorImageInfo {
                    sampler,
                    image_view: scene.image(binding).view(key)?,
                    image_layout: layout.raw(),
                },
            }
        }
        None if param.usage == Usage::ACCELERATION => Element { structure: scene.traced(binding)? },
        None => {
            let (buffer, offset) = scene.buffer(binding);
            Element { buffer: vk::DescriptorBufferInfo { buffer, offset, range: binding.range.count().into() } }
        }
    })
}
