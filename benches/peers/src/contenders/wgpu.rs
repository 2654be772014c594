//! wgpu, with validation layers and debug labels off, and the shaders passed through untranslated.
//!
//! Textures and views are made beforehand, and so are the bind groups of a steady frame.
//!
//! | Mode | Each frame |
//! |---|---|
//! | `wgpu` | One compute pass for each run of dispatches |
//! | `wgpu-passes` | One compute pass for each dispatch, as a graph on top of wgpu would make |

use std::sync::Arc;

use anyhow::{Context, Result};
use rdg_validation::workloads::{Format, Frame, Kind, Life, Pass, Program, Spirv, Texture, View, Write};
use wgpu::hal::api::Vulkan;

use super::{Case, Contender, Entrant, Frames, Library, Role, SEPARATE, Views, batches, phase};
use crate::raw::RawDevice;

pub const ENTRANT: Entrant = Entrant {
    role: Role::Peer,
    modes: &[("wgpu", Frames::Both), ("wgpu-passes", Frames::Steady)],
    open: |name| Ok(Box::new(Wgpu::open(name)?)),
};

struct Wgpu {
    raw: RawDevice,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Wgpu {
    fn open(name: &str) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::DISCARD_HAL_LABELS,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
        let adapter =
            adapters.iter().find(|adapter| adapter.get_info().name == name).context("wgpu lacks the device")?;
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES | wgpu::Features::PASSTHROUGH_SHADERS,
            required_limits: adapter.limits(),
            ..Default::default()
        }))?;
        // SAFETY: Nothing is destroyed through the handles.
        let raw = unsafe { device.as_hal::<Vulkan>() }.map(|hal| RawDevice {
            instance: hal.shared_instance().raw_instance().clone(),
            physical: hal.raw_physical_device(),
            device: hal.raw_device().clone(),
            queue: hal.raw_queue(),
            family: hal.queue_family_index(),
        });
        Ok(Self { raw: raw.context("not Vulkan")?, device, queue })
    }

    fn texture(&self, texture: &Texture) -> wgpu::Texture {
        let mut usage = wgpu::TextureUsages::TEXTURE_BINDING;
        usage.set(wgpu::TextureUsages::STORAGE_BINDING, texture.storage);
        usage.set(wgpu::TextureUsages::RENDER_ATTACHMENT, texture.attachment);
        usage.set(wgpu::TextureUsages::COPY_SRC, texture.life != Life::Transient);
        let [width, height] = texture.size;
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: texture.layers },
            mip_level_count: texture.mips,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: format(texture.format),
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    fn pipeline(&self, program: &Program, spirv: &Spirv) -> (wgpu::BindGroupLayout, Pipeline) {
        let compute = program.kind == Kind::Compute;
        let sampled = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: false },
            view_dimension: dimension(program.cube),
            multisampled: false,
        };
        let storage = compute.then(|| wgpu::BindingType::StorageTexture {
            access: wgpu::StorageTextureAccess::WriteOnly,
            format: format(program.outputs[0]),
            view_dimension: wgpu::TextureViewDimension::D2,
        });
        let sampler = program.cube.then_some(wgpu::BindingType::Sampler(wgpu::SamplerBindingType::NonFiltering));
        let visibility = if compute { wgpu::ShaderStages::COMPUTE } else { wgpu::ShaderStages::FRAGMENT };
        let entries: Vec<_> = (0..)
            .zip(std::iter::repeat_n(sampled, program.inputs as usize).chain(storage).chain(sampler))
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None })
            .collect();
        let group =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 16,
        });
        let module = |code: &[u32]| {
            let entry = [wgpu::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (8, 8, 1) }];
            // SAFETY: The shader is valid, and has the layout above.
            unsafe {
                self.device.create_shader_module_passthrough(wgpu::ShaderModuleDescriptorPassthrough {
                    entry_points: entry.as_slice().into(),
                    spirv: Some(code.into()),
                    ..Default::default()
                })
            }
        };
        let pipeline = match spirv {
            Spirv::Compute(code) => {
                Pipeline::Compute(self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: None,
                    layout: Some(&layout),
                    module: &module(code),
                    entry_point: Some("main"),
                    compilation_options: Default::default(),
                    cache: None,
                }))
            }
            Spirv::Raster(vertex, fragment) => {
                let targets: Vec<_> = program.outputs.iter().map(|&output| Some(format(output).into())).collect();
                Pipeline::Raster(self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label: None,
                    layout: Some(&layout),
                    vertex: wgpu::VertexState {
                        module: &module(vertex),
                        entry_point: Some("main"),
                        compilation_options: Default::default(),
                        buffers: &[],
                    },
                    primitive: Default::default(),
                    depth_stencil: (program.kind == Kind::Raster { depth: true }).then(|| wgpu::DepthStencilState {
                        format: wgpu::TextureFormat::Depth32Float,
                        depth_write_enabled: Some(true),
                        depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
                        stencil: Default::default(),
                        bias: Default::default(),
                    }),
                    multisample: Default::default(),
                    fragment: Some(wgpu::FragmentState {
                        module: &module(fragment),
                        entry_point: Some("main"),
                        compilation_options: Default::default(),
                        targets: &targets,
                    }),
                    multiview_mask: None,
                    cache: None,
                }))
            }
        };
        (group, pipeline)
    }
}

impl Library for Wgpu {
    fn device(&self) -> &RawDevice {
        &self.raw
    }

    fn prepare(&self, mode: &str, case: &Arc<Case>) -> Result<Option<Box<dyn Contender + '_>>> {
        let images: Vec<_> = case.workload.images().map(|texture| self.texture(texture)).collect();
        let views = Views::new(case, |image, view| {
            Ok(images[image].create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(dimension(view.layers == 6)),
                usage: (view.layers == 6 || view.mips > 1).then_some(wgpu::TextureUsages::TEXTURE_BINDING),
                base_mip_level: view.mip.into(),
                mip_level_count: Some(view.mips.into()),
                base_array_layer: view.layer.into(),
                array_layer_count: Some(view.layers.into()),
                ..Default::default()
            }))
        })?;
        let programs = case.workload.programs.iter().zip(&case.spirv[&SEPARATE]);
        let mut renderer = Renderer {
            wgpu: self,
            case: case.clone(),
            join_dispatches: mode == "wgpu",
            images,
            views,
            pipelines: programs.map(|(program, spirv)| self.pipeline(program, spirv)).collect(),
            sampler: self.device.create_sampler(&Default::default()),
            groups: Vec::new(),
        };
        renderer.groups = case.prebuild(|pass, number| Ok(renderer.bind_group(pass, number)))?;
        Ok(Some(Box::new(renderer)))
    }
}

enum Pipeline {
    Compute(wgpu::ComputePipeline),
    Raster(wgpu::RenderPipeline),
}

struct Renderer<'a> {
    wgpu: &'a Wgpu,
    case: Arc<Case>,
    join_dispatches: bool,
    images: Vec<wgpu::Texture>,
    views: Views<wgpu::TextureView>,
    pipelines: Vec<(wgpu::BindGroupLayout, Pipeline)>,
    sampler: wgpu::Sampler,
    groups: Vec<Vec<wgpu::BindGroup>>,
}

impl Renderer<'_> {
    fn bind_group(&self, pass: &Pass, number: u32) -> wgpu::BindGroup {
        let program = &self.case.workload.programs[pass.program];
        let mut views = pass.reads.iter().copied().chain((program.kind == Kind::Compute).then(|| pass.writes[0].view));
        let entries: [_; 6] = std::array::from_fn(|binding| wgpu::BindGroupEntry {
            binding: binding as u32,
            resource: match views.next() {
                Some(view) => wgpu::BindingResource::TextureView(self.views.get(&self.case, view, number)),
                None => wgpu::BindingResource::Sampler(&self.sampler),
            },
        });
        let entries = &entries[..program.last_binding() as usize + usize::from(program.cube)];
        let layout = &self.pipelines[pass.program].0;
        self.wgpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    fn begin_render_pass<'e>(
        &self,
        to: &'e mut wgpu::CommandEncoder,
        pass: &Pass,
        number: u32,
    ) -> wgpu::RenderPass<'e> {
        fn operations<T: Default>(write: &Write) -> wgpu::Operations<T> {
            let load = if write.load { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(T::default()) };
            wgpu::Operations { load, store: wgpu::StoreOp::Store }
        }
        let colors: [_; 4] = std::array::from_fn(|index| {
            pass.writes.get(index).map(|write| wgpu::RenderPassColorAttachment {
                view: self.views.get(&self.case, write.view, number),
                depth_slice: None,
                resolve_target: None,
                ops: operations(write),
            })
        });
        to.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &colors[..pass.writes.len()],
            depth_stencil_attachment: pass.depth.map(|write| wgpu::RenderPassDepthStencilAttachment {
                view: self.views.get(&self.case, write.view, number),
                depth_ops: Some(operations(&write)),
                stencil_ops: None,
            }),
            ..Default::default()
        })
    }
}

impl Contender for Renderer<'_> {
    fn run(&mut self, frame: &Arc<Frame>, number: u32) -> Result<()> {
        let fresh: Vec<_>;
        let groups = match phase(&self.groups, number) {
            Some(groups) if self.case.is_steady(frame) => groups,
            _ => {
                fresh = frame.passes.iter().map(|pass| self.bind_group(pass, number)).collect();
                &fresh
            }
        };
        let mut encoder = self.wgpu.device.create_command_encoder(&Default::default());
        for batch in batches(&self.case, frame, self.join_dispatches) {
            // wgpu itself drops a `set_pipeline` that changes nothing.
            let passes = frame.passes[batch.clone()].iter().zip(&groups[batch.clone()]);
            if self.case.workload.is_compute(&frame.passes[batch.start]) {
                let mut commands = encoder.begin_compute_pass(&Default::default());
                for (pass, group) in passes {
                    let Pipeline::Compute(pipeline) = &self.pipelines[pass.program].1 else { unreachable!() };
                    let [x, y, z] = pass.groups();
                    commands.set_pipeline(pipeline);
                    commands.set_bind_group(0, group, &[]);
                    commands.set_immediates(0, bytemuck::bytes_of(&pass.constants(number)));
                    commands.dispatch_workgroups(x, y, z);
                }
            } else {
                let mut commands = self.begin_render_pass(&mut encoder, &frame.passes[batch.start], number);
                for (pass, group) in passes {
                    let Pipeline::Raster(pipeline) = &self.pipelines[pass.program].1 else { unreachable!() };
                    commands.set_pipeline(pipeline);
                    commands.set_bind_group(0, group, &[]);
                    commands.set_immediates(0, bytemuck::bytes_of(&pass.constants(number)));
                    commands.draw(0..3, 0..1);
                }
            }
        }
        self.wgpu.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn clean_up(&mut self) -> Result<()> {
        self.wgpu.device.poll(wgpu::PollType::Poll)?;
        Ok(())
    }

    fn read(&mut self, view: View, number: u32) -> Result<Vec<u8>> {
        let texture = self.case.texture(view);
        let [width, height] = texture.mip_size(view.mip.into());
        let row = width * texture.format.bytes();
        let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.wgpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (padded * height * u32::from(view.layers)).into(),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let mut encoder = self.wgpu.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            wgpu::TexelCopyTextureInfo {
                mip_level: view.mip.into(),
                origin: wgpu::Origin3d { x: 0, y: 0, z: view.layer.into() },
                ..self.images[texture.image(number)].as_image_copy()
            },
            wgpu::TexelCopyBufferInfo {
                buffer: &buffer,
                layout: wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(padded),
                    rows_per_image: Some(height),
                },
            },
            wgpu::Extent3d { width, height, depth_or_array_layers: view.layers.into() },
        );
        self.wgpu.queue.submit([encoder.finish()]);
        // A failure to map shows in `get_mapped_range`.
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wgpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        let mapped = buffer.get_mapped_range(..)?;
        Ok(mapped.chunks(padded as usize).flat_map(|line| &line[..row as usize]).copied().collect())
    }
}

fn dimension(cube: bool) -> wgpu::TextureViewDimension {
    if cube { wgpu::TextureViewDimension::Cube } else { wgpu::TextureViewDimension::D2 }
}

fn format(format: Format) -> wgpu::TextureFormat {
    match format {
        Format::R8 => wgpu::TextureFormat::R8Unorm,
        Format::Rgba8 => wgpu::TextureFormat::Rgba8Unorm,
        Format::Rgb10A2 => wgpu::TextureFormat::Rgb10a2Unorm,
        Format::Rg16F => wgpu::TextureFormat::Rg16Float,
        Format::Rgba16F => wgpu::TextureFormat::Rgba16Float,
        Format::R32F => wgpu::TextureFormat::R32Float,
        Format::D32 => wgpu::TextureFormat::Depth32Float,
    }
}
