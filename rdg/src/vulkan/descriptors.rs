//! The descriptors of each `Bind` command. A pipeline's first set is pushed where the device can do that; any other
//! is a descriptor set, owned by the recording that uses it.

use ash::vk;

use super::Device;
use super::object::Owned;
use super::outcome::OrError;
use super::scene::Scene;
use super::set_layout::{Census, Element, SetWriter, TYPES};
use crate::error::Result;
use crate::graph::{Command, Span};
use crate::model::{Layout, Usage};
use crate::shader::{Entry, Link};

/// The descriptors of a run of steps, in the order of their commands.
#[derive(Default)]
pub(super) struct Sets {
    elements: Vec<Element>,
    sets: Vec<vk::DescriptorSet>,
    pool: Option<(Owned<vk::DescriptorPool>, Census)>,
    /// For each set that is not pushed: its layout, and its template with its first element.
    layouts: Vec<vk::DescriptorSetLayout>,
    fills: Vec<(vk::DescriptorUpdateTemplate, usize)>,
}

/// The descriptors that a recording has yet to bind.
pub(super) struct Unbound<'a> {
    elements: &'a [Element],
    sets: &'a [vk::DescriptorSet],
}

impl Unbound<'_> {
    /// Binds the descriptors of the next `Bind` command, whose program has these `sets` and this `layout`.
    ///
    /// # Safety
    /// `buffer` is recording, and the rest is that command's.
    #[inline]
    pub unsafe fn bind_next(
        &mut self,
        device: &Device,
        buffer: vk::CommandBuffer,
        sets: &[SetWriter],
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
    ) {
        for SetWriter { template, set, elements, .. } in sets {
            let own = self.elements.split_off(..*elements).expect("an element for each descriptor");
            // SAFETY: the caller's contract; the elements are in the template's order, and the set has been filled.
            unsafe {
                match device.0.push.as_ref().filter(|_| set.is_pushed) {
                    Some(push) => push.cmd_push_descriptor_set_with_template(
                        buffer,
                        template.raw,
                        layout,
                        set.index,
                        own.as_ptr().cast(),
                    ),
                    None => {
                        let own = self.sets.split_off(..1).expect("a set for each layout");
                        device.raw().cmd_bind_descriptor_sets(buffer, point, layout, set.index, own, &[]);
                    }
                }
            }
        }
    }
}

impl Sets {
    pub fn unbound(&self) -> Unbound<'_> {
        Unbound { elements: &self.elements, sets: &self.sets }
    }

    /// Replaces the descriptors, which no pending frame may use, with those of `steps`.
    pub fn write(&mut self, scene: &Scene, steps: Span) -> Result<()> {
        let mut census = Census::default();
        self.elements.clear();
        self.layouts.clear();
        self.fills.clear();
        for command in scene.compiled.passes_of(steps).flat_map(|pass| scene.decl.command_range(pass)) {
            let Command::Bind { bindings, .. } = scene.decl.commands[command].get() else { continue };
            let mut first = self.elements.len();
            for writer in &scene.loaded(command).sets {
                if !writer.set.is_pushed {
                    self.layouts.push(writer.set.layout.raw);
                    self.fills.push((writer.template.raw, first));
                    census = std::array::from_fn(|index| census[index] + writer.census[index]);
                }
                first += writer.elements;
            }
            let (link, constants) = scene.compiled.bound(command);
            for entry in &link.entries {
                self.elements.push(element(scene, link, entry, bindings, constants)?);
            }
        }
        self.allocate(scene.device, census)?;
        for (&set, &(template, first)) in self.sets.iter().zip(&self.fills) {
            // SAFETY: the set has the template's layout, and the link lists its elements in the template's order.
            unsafe {
                scene.device.raw().update_descriptor_set_with_template(
                    set,
                    template,
                    self.elements[first..].as_ptr().cast(),
                )
            };
        }
        Ok(())
    }

    fn allocate(&mut self, device: &Device, needed: Census) -> Result<()> {
        self.sets.clear();
        if self.layouts.is_empty() {
            return Ok(());
        }
        let old = self.pool.as_ref().map_or(Census::default(), |pool| pool.1);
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
        self.sets.resize(self.layouts.len(), vk::DescriptorSet::null());
        // SAFETY: no pending frame uses the old sets; the pool has room, and `sets` has a place for each new one.
        unsafe {
            device.raw().reset_descriptor_pool(pool, Default::default()).or_error("descriptor sets")?;
            (device.raw().fp_v1_0().allocate_descriptor_sets)(device.raw().handle(), &info, self.sets.as_mut_ptr())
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
