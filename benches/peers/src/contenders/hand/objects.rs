//! The Vulkan objects of the hand-written renderer.

use anyhow::Result;
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use rdg_validation::workloads::{Frame, Kind, Life, Pass, Program, Spirv, Texture};

use super::plan::Layouts;
use crate::contenders::{Case, PUSH, UNIFORM, Views, aspect, range, usage, view_type};
use crate::raw::RawDevice;

/// How parameters reach the shaders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Sets,
    SetsWithUniforms,
    Pushed,
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub point: vk::PipelineBindPoint,
    pub stages: vk::ShaderStageFlags,
    set_layout: vk::DescriptorSetLayout,
}

pub struct Objects<'a> {
    pub binding: Binding,
    pub layouts: Layouts,
    pub images: Vec<vk::Image>,
    pub views: Views<vk::ImageView>,
    pub pipelines: Vec<Pipeline>,
    /// With [`Binding::SetsWithUniforms`], the first holds the constants.
    pub buffers: Vec<(vk::Buffer, Allocation)>,
    pub transient_bytes: u64,
    raw: &'a RawDevice,
    allocator: Allocator,
    uniform_stride: usize,
    sampler: vk::Sampler,
    descriptors: vk::DescriptorPool,
    /// The first is reset every frame.
    pools: [vk::CommandPool; 2],
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl<'a> Objects<'a> {
    pub fn new(raw: &'a RawDevice, case: &Case, binding: Binding, layouts: Layouts) -> Result<Self> {
        let device = &raw.device;
        let mut allocator = Allocator::new(&AllocatorCreateDesc {
            instance: raw.instance.clone(),
            device: device.clone(),
            physical_device: raw.physical,
            debug_settings: gpu_allocator::AllocatorDebugSettings::default(),
            buffer_device_address: false,
            allocation_sizes: Default::default(),
        })?;
        let (mut images, mut transient_bytes) = (Vec::new(), 0);
        for texture in case.workload.images() {
            let (image, bytes) = create_image(device, &mut allocator, texture)?;
            images.push(image);
            transient_bytes += if texture.life == Life::Transient { bytes } else { 0 };
        }
        let views = Views::new(case, |image, view| {
            let info = vk::ImageViewCreateInfo::default()
                .image(images[image])
                .view_type(view_type(view))
                .format(case.texture(view).format.vk())
                .subresource_range(range(case.texture(view), view));
            // SAFETY: The range lies in the image.
            Ok(unsafe { device.create_image_view(&info, None) }?)
        })?;
        let spirv = &case.spirv[if binding == Binding::SetsWithUniforms { &UNIFORM } else { &PUSH }];
        let pipelines = case.workload.programs.iter().zip(spirv);
        let pipelines = pipelines.map(|(program, spirv)| create_pipeline(device, program, spirv, binding));

        // The setup frame runs twice.
        let sets = (case.steady.passes.len() * case.workload.period() as usize + 2 * case.setup.passes.len()) as u32;
        let sizes = [
            (vk::DescriptorType::COMBINED_IMAGE_SAMPLER, 4 * sets),
            (vk::DescriptorType::STORAGE_IMAGE, sets),
            (vk::DescriptorType::UNIFORM_BUFFER, sets),
        ]
        .map(|(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count });
        let descriptors = vk::DescriptorPoolCreateInfo::default().max_sets(sets).pool_sizes(&sizes);
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(raw.family);
        // SAFETY: Each description is complete.
        let mut objects = unsafe {
            let limits = raw.instance.get_physical_device_properties(raw.physical).limits;
            let pools = [device.create_command_pool(&pool, None)?, device.create_command_pool(&pool, None)?];
            Self {
                binding,
                layouts,
                images,
                views,
                pipelines: pipelines.collect::<Result<_>>()?,
                buffers: Vec::new(),
                transient_bytes,
                raw,
                allocator,
                uniform_stride: limits.min_uniform_buffer_offset_alignment.max(16) as usize,
                sampler: device.create_sampler(&Default::default(), None)?,
                descriptors: device.create_descriptor_pool(&descriptors, None)?,
                pools,
                commands: allocate_commands(device, pools[0])?,
                fence: device.create_fence(&Default::default(), None)?,
            }
        };
        if binding == Binding::SetsWithUniforms {
            let bytes = objects.uniform_stride * case.steady.passes.len().max(case.setup.passes.len());
            objects.host_buffer(bytes as u64, vk::BufferUsageFlags::UNIFORM_BUFFER)?;
        }
        if layouts == Layouts::General {
            objects.make_general(case)?;
        }
        Ok(objects)
    }

    fn make_general(&self, case: &Case) -> Result<()> {
        let barrier = |(&image, texture): (_, &Texture)| {
            let all = vk::ImageSubresourceRange::default().level_count(texture.mips).layer_count(texture.layers);
            vk::ImageMemoryBarrier2::default()
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
                .new_layout(vk::ImageLayout::GENERAL)
                .image(image)
                .subresource_range(all.aspect_mask(aspect(texture)))
        };
        let barriers: Vec<_> = self.images.iter().zip(case.workload.images()).map(barrier).collect();
        let (commands, info) = (self.frame_commands()?, vk::DependencyInfo::default().image_memory_barriers(&barriers));
        // SAFETY: The images are new.
        unsafe {
            self.raw.device.cmd_pipeline_barrier2(commands, &info);
            self.raw.device.end_command_buffer(commands)?;
        }
        self.submit(commands)?;
        self.wait()
    }

    /// Adds a mapped buffer, and returns its index in `buffers`.
    pub fn host_buffer(&mut self, size: u64, usage: vk::BufferUsageFlags) -> Result<usize> {
        let device = &self.raw.device;
        // SAFETY: The memory is allocated for this buffer's requirements.
        unsafe {
            let buffer = device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)?;
            let memory = allocate(&mut self.allocator, device.get_buffer_memory_requirements(buffer), true)?;
            device.bind_buffer_memory(buffer, memory.memory(), memory.offset())?;
            self.buffers.push((buffer, memory));
        }
        Ok(self.buffers.len() - 1)
    }

    pub fn write_uniforms(&mut self, frame: &Frame, number: u32) {
        if self.binding == Binding::SetsWithUniforms {
            let mapped = self.buffers[0].1.mapped_slice_mut().expect("host buffers are mapped");
            for (slot, pass) in mapped.chunks_exact_mut(self.uniform_stride).zip(&frame.passes) {
                slot[..16].copy_from_slice(bytemuck::bytes_of(&pass.constants(number)));
            }
        }
    }

    /// Calls `apply` with the writes that put the images of `pass` in `set`, if it has any.
    pub fn with_writes(
        &self,
        case: &Case,
        set: vk::DescriptorSet,
        pass: &Pass,
        number: u32,
        apply: impl FnOnce(&[vk::WriteDescriptorSet]),
    ) {
        let info = |view, image_layout| vk::DescriptorImageInfo {
            sampler: self.sampler,
            image_view: *self.views.get(case, view, number),
            image_layout,
        };
        let mut sampled = [vk::DescriptorImageInfo::default(); 4];
        sampled.iter_mut().zip(&pass.reads).for_each(|(slot, &view)| *slot = info(view, self.layouts.sampled()));
        let storage = case.workload.is_compute(pass).then(|| info(pass.writes[0].view, vk::ImageLayout::GENERAL));
        // The first write runs on over the consecutive bindings of all the inputs.
        let write = vk::WriteDescriptorSet::default().dst_set(set);
        let writes = [
            write.descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER).image_info(&sampled[..pass.reads.len()]),
            write
                .dst_binding(pass.reads.len() as u32)
                .descriptor_type(vk::DescriptorType::STORAGE_IMAGE)
                .image_info(storage.as_slice()),
        ];
        let writes = &writes[usize::from(pass.reads.is_empty())..1 + usize::from(storage.is_some())];
        if !writes.is_empty() {
            apply(writes);
        }
    }

    /// A new descriptor set for the pass at `index`.
    pub fn set(&self, case: &Case, index: usize, pass: &Pass, number: u32) -> Result<vk::DescriptorSet> {
        let (device, layouts) = (&self.raw.device, [self.pipelines[pass.program].set_layout]);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptors).set_layouts(&layouts);
        // SAFETY: The pool has room, and the writes follow the layout.
        unsafe {
            let set = device.allocate_descriptor_sets(&info)?[0];
            self.with_writes(case, set, pass, number, |writes| device.update_descriptor_sets(writes, &[]));
            if self.binding == Binding::SetsWithUniforms {
                let offset = (index * self.uniform_stride) as u64;
                let block = [vk::DescriptorBufferInfo { buffer: self.buffers[0].0, offset, range: 16 }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(case.workload.programs[pass.program].last_binding())
                    .descriptor_type(vk::DescriptorType::UNIFORM_BUFFER);
                device.update_descriptor_sets(&[write.buffer_info(&block)], &[]);
            }
            Ok(set)
        }
    }

    /// Begins the command buffer that is submitted once.
    pub fn frame_commands(&self) -> Result<vk::CommandBuffer> {
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: Every submission is waited for before the next is recorded.
        unsafe {
            self.raw.device.reset_command_pool(self.pools[0], vk::CommandPoolResetFlags::empty())?;
            self.raw.device.begin_command_buffer(self.commands, &once)?;
        }
        Ok(self.commands)
    }

    /// Begins a new command buffer that can be submitted many times.
    pub fn lasting_commands(&self) -> Result<vk::CommandBuffer> {
        let commands = allocate_commands(&self.raw.device, self.pools[1])?;
        // SAFETY: It is new.
        unsafe { self.raw.device.begin_command_buffer(commands, &Default::default()) }?;
        Ok(commands)
    }

    pub fn submit(&self, commands: vk::CommandBuffer) -> Result<()> {
        let commands = [commands];
        let info = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: The command buffer has ended, and `wait` has reset the fence.
        Ok(unsafe { self.raw.device.queue_submit(self.raw.queue, &[info], self.fence) }?)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: It follows each `submit`, once.
        unsafe {
            self.raw.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(self.raw.device.reset_fences(&[self.fence])?)
        }
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        let device = &self.raw.device;
        // SAFETY: The last submission was waited for. The allocator then frees its own blocks.
        unsafe {
            self.pools.iter().for_each(|&pool| device.destroy_command_pool(pool, None));
            device.destroy_fence(self.fence, None);
            device.destroy_descriptor_pool(self.descriptors, None);
            device.destroy_sampler(self.sampler, None);
            for pipeline in &self.pipelines {
                device.destroy_pipeline(pipeline.handle, None);
                device.destroy_pipeline_layout(pipeline.layout, None);
                device.destroy_descriptor_set_layout(pipeline.set_layout, None);
            }
            self.views.slots.iter().flatten().for_each(|&view| device.destroy_image_view(view, None));
            self.images.iter().for_each(|&image| device.destroy_image(image, None));
            self.buffers.iter().for_each(|&(buffer, _)| device.destroy_buffer(buffer, None));
        }
    }
}

fn allocate_commands(device: &ash::Device, pool: vk::CommandPool) -> Result<vk::CommandBuffer> {
    let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
    // SAFETY: One thread uses the pool.
    Ok(unsafe { device.allocate_command_buffers(&info) }?[0])
}

fn allocate(allocator: &mut Allocator, requirements: vk::MemoryRequirements, host: bool) -> Result<Allocation> {
    Ok(allocator.allocate(&AllocationCreateDesc {
        name: "",
        requirements,
        location: if host { MemoryLocation::CpuToGpu } else { MemoryLocation::GpuOnly },
        linear: host,
        allocation_scheme: AllocationScheme::GpuAllocatorManaged,
    })?)
}

/// Returns the image and the size of its memory.
fn create_image(device: &ash::Device, allocator: &mut Allocator, texture: &Texture) -> Result<(vk::Image, u64)> {
    let info = vk::ImageCreateInfo::default()
        .flags(if texture.cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { vk::ImageCreateFlags::empty() })
        .image_type(vk::ImageType::TYPE_2D)
        .format(texture.format.vk())
        .extent(vk::Extent3D { width: texture.size[0], height: texture.size[1], depth: 1 })
        .mip_levels(texture.mips)
        .array_layers(texture.layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage(texture));
    // SAFETY: The memory is allocated for this image's requirements.
    unsafe {
        let image = device.create_image(&info, None)?;
        let memory = allocate(allocator, device.get_image_memory_requirements(image), false)?;
        device.bind_image_memory(image, memory.memory(), memory.offset())?;
        Ok((image, memory.size()))
    }
}

fn create_pipeline(device: &ash::Device, program: &Program, spirv: &Spirv, binding: Binding) -> Result<Pipeline> {
    use vk::{DescriptorType as Type, ShaderStageFlags as Stages};
    let (point, stages, code) = match spirv {
        Spirv::Compute(code) => (vk::PipelineBindPoint::COMPUTE, Stages::COMPUTE, vec![(Stages::COMPUTE, code)]),
        Spirv::Raster(vertex, fragment) => (
            vk::PipelineBindPoint::GRAPHICS,
            Stages::VERTEX | Stages::FRAGMENT,
            vec![(Stages::VERTEX, vertex), (Stages::FRAGMENT, fragment)],
        ),
    };
    let uniforms = binding == Binding::SetsWithUniforms;
    let types = std::iter::repeat_n(Type::COMBINED_IMAGE_SAMPLER, program.inputs as usize)
        .chain((program.kind == Kind::Compute).then_some(Type::STORAGE_IMAGE))
        .chain(uniforms.then_some(Type::UNIFORM_BUFFER));
    let entry = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stages);
    let bindings: Vec<_> = (0..).zip(types).map(|(at, ty)| entry.binding(at).descriptor_type(ty)).collect();
    let mut set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    if binding == Binding::Pushed {
        set.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
    }
    let constants = (!uniforms).then_some(vk::PushConstantRange { stage_flags: stages, offset: 0, size: 16 });

    // SAFETY: The layout is the one that the shaders were compiled for.
    unsafe {
        let set_layouts = [device.create_descriptor_set_layout(&set, None)?];
        let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        let layout = device.create_pipeline_layout(&layout.push_constant_ranges(constants.as_slice()), None)?;
        let mut shaders = Vec::new();
        for (stage, code) in code {
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            shaders.push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"));
        }
        let created = match program.kind {
            Kind::Compute => {
                let info = vk::ComputePipelineCreateInfo::default().stage(shaders[0]).layout(layout);
                device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            }
            Kind::Raster { depth } => {
                let formats: Vec<_> = program.outputs.iter().map(|format| format.vk()).collect();
                let mut rendering = vk::PipelineRenderingCreateInfo::default()
                    .color_attachment_formats(&formats)
                    .depth_attachment_format(if depth { vk::Format::D32_SFLOAT } else { vk::Format::UNDEFINED });
                let replace = vk::PipelineColorBlendAttachmentState::default();
                let blends = vec![replace.color_write_mask(vk::ColorComponentFlags::RGBA); formats.len()];
                let depth = vk::PipelineDepthStencilStateCreateInfo::default()
                    .depth_test_enable(depth)
                    .depth_write_enable(depth)
                    .depth_compare_op(vk::CompareOp::GREATER_OR_EQUAL);
                let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
                device.create_graphics_pipelines(
                    vk::PipelineCache::null(),
                    &[vk::GraphicsPipelineCreateInfo::default()
                        .stages(&shaders)
                        .vertex_input_state(&Default::default())
                        .input_assembly_state(&vk::PipelineInputAssemblyStateCreateInfo {
                            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
                            ..Default::default()
                        })
                        .viewport_state(
                            &vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1),
                        )
                        .rasterization_state(&vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0))
                        .multisample_state(&vk::PipelineMultisampleStateCreateInfo {
                            rasterization_samples: vk::SampleCountFlags::TYPE_1,
                            ..Default::default()
                        })
                        .depth_stencil_state(&depth)
                        .color_blend_state(&vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends))
                        .dynamic_state(&vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic))
                        .layout(layout)
                        .push_next(&mut rendering)],
                    None,
                )
            }
        };
        shaders.iter().for_each(|shader| device.destroy_shader_module(shader.module, None));
        let handle = created.map_err(|(_, error)| error)?[0];
        Ok(Pipeline { handle, layout, point, stages, set_layout: set_layouts[0] })
    }
}
