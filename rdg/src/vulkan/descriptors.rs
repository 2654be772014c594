//! Descriptor sets: one for each set of each `Bind` command, owned by the recording that uses it.

use ash::vk::{self, DescriptorType as Type};

use super::Device;
use super::object::{OrError, Owned};
use super::scene::Scene;
use crate::error::Result;
use crate::graph::{Command, Span};
use crate::model::{Layout, Usage};
use crate::shader::{Descriptor, Entry, Link};

const TYPES: [Type; 7] = [
    Type::SAMPLER,
    Type::COMBINED_IMAGE_SAMPLER,
    Type::SAMPLED_IMAGE,
    Type::STORAGE_IMAGE,
    Type::UNIFORM_BUFFER,
    Type::STORAGE_BUFFER,
    Type::ACCELERATION_STRUCTURE_KHR,
];

/// Descriptors by type, then sets.
type Census = [u32; TYPES.len() + 1];

/// One element of the data that a template reads.
#[derive(Clone, Copy)]
#[repr(C)]
union Element {
    image: vk::DescriptorImageInfo,
    buffer: vk::DescriptorBufferInfo,
    structure: vk::AccelerationStructureKHR,
}

pub(super) struct SetLayout {
    pub index: u32,
    template: Owned<vk::DescriptorUpdateTemplate>,
    pub layout: Owned<vk::DescriptorSetLayout>,
    elements: usize,
    census: Census,
}

impl SetLayout {
    /// `descriptors` are those of one set, by binding.
    pub fn new(device: &Device, descriptors: &[Descriptor]) -> Result<SetLayout> {
        let (mut bindings, mut entries, mut elements, mut census) = (Vec::new(), Vec::new(), 0, Census::default());
        census[TYPES.len()] = 1;
        for &Descriptor { binding, ty, count, visibility, .. } in descriptors {
            bindings.push(
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(ty)
                    .descriptor_count(count)
                    .stage_flags(visibility),
            );
            let entry = vk::DescriptorUpdateTemplateEntry::default()
                .dst_binding(binding)
                .descriptor_type(ty)
                .descriptor_count(count);
            entries.push(entry.offset(elements * size_of::<Element>()).stride(size_of::<Element>()));
            elements += count as usize;
            census[TYPES.iter().position(|&known| known == ty).expect("reflection gives these types")] += count;
        }
        // SAFETY: the bindings are distinct, and the template has one entry for each.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layout = device.own(device.raw().create_descriptor_set_layout(&info, None))?;
            let info = vk::DescriptorUpdateTemplateCreateInfo::default()
                .descriptor_update_entries(&entries)
                .descriptor_set_layout(layout.raw);
            let template = device.own(device.raw().create_descriptor_update_template(&info, None))?;
            Ok(SetLayout { index: descriptors[0].set, template, layout, elements, census })
        }
    }
}

/// The sets of a run of steps, in the order of their commands.
#[derive(Default)]
pub(super) struct Sets {
    pub sets: Vec<vk::DescriptorSet>,
    pool: Option<(Owned<vk::DescriptorPool>, Census)>,
    binds: Vec<u32>,
    layouts: Vec<vk::DescriptorSetLayout>,
    elements: Vec<Element>,
}

impl Sets {
    /// Replaces the sets, which no pending frame may use, with those of `steps`.
    pub fn write(&mut self, scene: &Scene, steps: Span) -> Result<()> {
        let mut census = Census::default();
        self.binds.clear();
        self.layouts.clear();
        for command in scene.compiled.passes_of(steps).flat_map(|pass| scene.decl.command_range(pass)) {
            if let Command::Bind { .. } = scene.decl.commands[command] {
                self.binds.push(command as u32);
                for set in &scene.loaded(command).sets {
                    self.layouts.push(set.layout.raw);
                    census = std::array::from_fn(|index| census[index] + set.census[index]);
                }
            }
        }
        self.allocate(scene.device, census)?;
        let mut sets = self.sets.iter();
        for command in self.binds.iter().map(|&command| command as usize) {
            let Command::Bind { bindings, .. } = scene.decl.commands[command] else { unreachable!() };
            let (link, constants) = scene.compiled.bound(command);
            self.elements.clear();
            for entry in &link.entries {
                self.elements.push(element(scene, link, entry, bindings, constants)?);
            }
            let mut elements = &self.elements[..];
            for (layout, &set) in scene.loaded(command).sets.iter().zip(&mut sets) {
                let own = elements.split_off(..layout.elements).expect("an element for each descriptor");
                // SAFETY: the set has the template's layout, and the link lists its elements in the template's order.
                unsafe {
                    scene.device.raw().update_descriptor_set_with_template(
                        set,
                        layout.template.raw,
                        own.as_ptr().cast(),
                    )
                };
            }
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
        None if param.usage == Usage::ACCELERATION => Element { structure: scene.structure(binding)?.handle.raw },
        None => {
            let (buffer, offset) = scene.buffer(binding);
            Element { buffer: vk::DescriptorBufferInfo { buffer, offset, range: binding.range.count().into() } }
        }
    })
}
