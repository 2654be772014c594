//! A plain wgpu renderer: each frame it culls, sorts and instances on the host, then draws three passes.
//!
//! It is given every cheap advantage: one vertex and index buffer for all meshes, transforms that stay on the device,
//! bind groups made beforehand, depth passes that ignore materials, no lighting pass, and no validation layer.

use std::ops::Range;

use anyhow::{Context, Result};
use bytemuck::{NoUninit, cast_slice};
use glam::camera::rh::{proj::directx, view::look_to_mat4};
use glam::{Mat4, Vec3, Vec3A, Vec4};
use rdg::Stage;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use crate::Contender;
use crate::world::{self, FOV_Y, LIGHT, NEAR, SIZE, World};

const SHADOW_SIZE: u32 = 1024;
const SHADOW: usize = 0;
const PRE_PASS: usize = 1;
const BASE: usize = 2;

pub struct Plain {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The centre of each object's bounding sphere, whose radius is 1.
    centres: Vec<Vec3A>,
    /// Each object's mesh and material.
    looks: Vec<[u16; 2]>,
    reach: f32,
    /// Each mesh's indices and first vertex.
    meshes: Vec<(Range<u32>, i32)>,
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
    materials: Vec<wgpu::BindGroup>,
    shadow_map: wgpu::BindGroup,
    color: wgpu::TextureView,
    passes: [Pass; 3],
    draws: usize,
}

struct Pass {
    pipeline: wgpu::RenderPipeline,
    depth: wgpu::TextureView,
    view: wgpu::Buffer,
    group: wgpu::BindGroup,
    instances: wgpu::Buffer,
    /// The visible objects: material, mesh and number, from the highest bits down.
    list: Vec<u64>,
}

impl Plain {
    pub fn new(world: &World, device_name: &str) -> Result<Self> {
        let (device, queue) = open(device_name)?;
        let (mut vertices, mut indices, mut meshes) = (Vec::new(), Vec::<u32>::new(), Vec::new());
        for shape in &world.shapes {
            meshes.push((indices.len() as u32..(indices.len() + shape.indices.len()) as u32, vertices.len() as i32));
            vertices.extend(shape.positions.iter().zip(&shape.normals).map(|(&position, &normal)| [position, normal]));
            indices.extend(&shape.indices);
        }
        let transforms: Vec<_> = world.objects.iter().map(|object| Mat4::from(object.transform)).collect();
        let transforms = buffer(&device, &transforms, BufferUsages::STORAGE);

        let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
        let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
        let depth_texture = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let layouts = [&[uniform, storage][..], &[depth_texture], &[uniform]].map(|types| layout(&device, types));
        let shadow_map = target(&device, [SHADOW_SIZE; 2], TextureFormat::Depth32Float);
        let depth = target(&device, SIZE, TextureFormat::Depth32Float);
        let pass = |depth: &wgpu::TextureView, layouts: &[wgpu::BindGroupLayout]| -> Result<Pass> {
            let view = buffer(&device, &[Mat4::ZERO; 3], BufferUsages::UNIFORM);
            Ok(Pass {
                pipeline: pipeline(&device, layouts)?,
                depth: depth.clone(),
                group: group(&device, &layouts[0], [view.as_entire_binding(), transforms.as_entire_binding()]),
                view,
                instances: buffer(&device, &vec![0_u32; world.objects.len()], BufferUsages::VERTEX),
                list: Vec::new(),
            })
        };
        let material = |&color: &Vec4| {
            group(&device, &layouts[2], [buffer(&device, &[color], BufferUsages::UNIFORM).as_entire_binding()])
        };
        Ok(Self {
            centres: world.objects.iter().map(|object| object.transform.translation).collect(),
            looks: world.objects.iter().map(|object| [object.mesh as u16, object.material as u16]).collect(),
            reach: world.reach,
            meshes,
            vertices: buffer(&device, &vertices, BufferUsages::VERTEX),
            indices: buffer(&device, &indices, BufferUsages::INDEX),
            materials: world.colors.iter().map(material).collect(),
            shadow_map: group(&device, &layouts[1], [wgpu::BindingResource::TextureView(&shadow_map)]),
            color: target(&device, SIZE, TextureFormat::Rgba8Unorm),
            passes: [pass(&shadow_map, &layouts[..1])?, pass(&depth, &layouts[..1])?, pass(&depth, &layouts)?],
            draws: 0,
            device,
            queue,
        })
    }

    /// Fills a depth pass's list with the objects whose spheres touch its frustum.
    fn cull(&mut self, pass: usize, to_clip: Mat4) {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| to_clip.row(row));
        let planes = [w + x, w - x, w + y, w - y, w - z].map(|plane| plane / plane.truncate().length());
        let list = &mut self.passes[pass].list;
        list.clear();
        for (object, centre) in self.centres.iter().enumerate() {
            if planes.iter().all(|plane| plane.dot(centre.extend(1.0)) > -1.0) {
                list.push(u64::from(self.looks[object][0]) << 32 | object as u64);
            }
        }
    }

    /// Returns the number of draws.
    fn encode(&self, encoder: &mut wgpu::CommandEncoder, index: usize) -> usize {
        fn store<T>(load: wgpu::LoadOp<T>) -> wgpu::Operations<T> {
            wgpu::Operations { load, store: wgpu::StoreOp::Store }
        }
        let pass = &self.passes[index];
        let color = [Some(wgpu::RenderPassColorAttachment {
            view: &self.color,
            depth_slice: None,
            resolve_target: None,
            ops: store(wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT)),
        })];
        let mut commands = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &color[..usize::from(index == BASE)],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &pass.depth,
                depth_ops: Some(store(if index == BASE { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(0.0) })),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        commands.set_pipeline(&pass.pipeline);
        commands.set_bind_group(0, &pass.group, &[]);
        commands.set_vertex_buffer(0, self.vertices.slice(..));
        commands.set_vertex_buffer(1, pass.instances.slice(..));
        commands.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        if index == BASE {
            commands.set_bind_group(1, &self.shadow_map, &[]);
        }
        let (mut first, mut draws) = (0, 0);
        for alike in pass.list.chunk_by(|a, b| a >> 48 == b >> 48) {
            if index == BASE {
                commands.set_bind_group(2, &self.materials[(alike[0] >> 48) as usize], &[]);
            }
            for run in alike.chunk_by(|a, b| a >> 32 == b >> 32) {
                let (indices, base_vertex) = self.meshes[usize::from((run[0] >> 32) as u16)].clone();
                commands.draw_indexed(indices, base_vertex, first..first + run.len() as u32);
                (first, draws) = (first + run.len() as u32, draws + 1);
            }
        }
        draws
    }
}

impl Contender for Plain {
    fn submit(&mut self, frame: usize) -> Result<()> {
        let [eye, target] = world::camera(frame);
        let lens = directx::perspective_infinite_reverse(FOV_Y, SIZE[0] as f32 / SIZE[1] as f32, NEAR);
        let to_clip = lens * look_to_mat4(eye, (target - eye).normalize(), Vec3::Y);
        // One shadow map over the ground ahead.
        let (ahead, side) = ((target - eye).with_y(0.0) * self.reach / 2.0, self.reach / 2.0);
        let to_shadow = directx::orthographic(-side, side, -side, side, 2.0 * side, -2.0 * side)
            * look_to_mat4(ahead, LIGHT, Vec3::Y);

        self.cull(SHADOW, to_shadow);
        self.cull(PRE_PASS, to_clip);
        let [_, seen, base] = &mut self.passes;
        base.list.clear();
        base.list.extend(seen.list.iter().map(|&key| key | u64::from(self.looks[key as u32 as usize][1]) << 48));
        for (pass, from) in self.passes.iter_mut().zip([to_shadow, to_clip, to_clip]) {
            pass.list.sort_unstable_by_key(|key| (key >> 32) as u32);
            let objects: Vec<_> = pass.list.iter().map(|&key| key as u32).collect();
            let light = Mat4::from_cols(LIGHT.extend(0.0), Vec4::ZERO, Vec4::ZERO, Vec4::ZERO);
            self.queue.write_buffer(&pass.instances, 0, cast_slice(&objects));
            self.queue.write_buffer(&pass.view, 0, cast_slice(&[from, to_shadow, light]));
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.draws = [SHADOW, PRE_PASS, BASE].into_iter().map(|pass| self.encode(&mut encoder, pass)).sum();
        self.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn coverage(&mut self, frame: usize) -> Result<Vec<bool>> {
        self.submit(frame)?;
        let (texture, row) = (self.color.texture(), 4 * SIZE[0]);
        let buffer = buffer(&self.device, &vec![0_u8; (row * SIZE[1]) as usize], BufferUsages::MAP_READ);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let to = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        self.queue.submit([encoder.finish()]);
        // A failure to map shows in `get_mapped_range`.
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wait()?;
        Ok(buffer.get_mapped_range(..)?.chunks(4).map(|texel| texel[3] > 0).collect())
    }

    fn work(&self) -> String {
        format!("{} objects in view, {} draws", self.passes[BASE].list.len(), self.draws)
    }
}

fn open(name: &str) -> Result<(wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::DISCARD_HAL_LABELS,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    let adapter = adapters.iter().find(|adapter| adapter.get_info().name == name).context("wgpu lacks the device")?;
    Ok(pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: wgpu::Features::PASSTHROUGH_SHADERS,
        required_limits: adapter.limits(),
        ..Default::default()
    }))?)
}

fn buffer<T: NoUninit>(device: &wgpu::Device, items: &[T], usage: BufferUsages) -> wgpu::Buffer {
    let (contents, usage) = (cast_slice(items), usage | BufferUsages::COPY_DST);
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

fn target(device: &wgpu::Device, [width, height]: [u32; 2], format: TextureFormat) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}

fn buffer_binding(ty: wgpu::BufferBindingType) -> wgpu::BindingType {
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

fn layout(device: &wgpu::Device, types: &[wgpu::BindingType]) -> wgpu::BindGroupLayout {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

fn group<const N: usize>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    resources: [wgpu::BindingResource; N],
) -> wgpu::BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

/// With one layout, a depth pass's pipeline; with three, the base pass's.
fn pipeline(device: &wgpu::Device, layouts: &[wgpu::BindGroupLayout]) -> Result<wgpu::RenderPipeline> {
    let module = |stage, defines: &str| -> Result<_> {
        let shader = rdg_shaders::glsl(stage, &format!("#version 450\n{defines}\n{}", include_str!("plain.glsl")))?;
        let entry = [wgpu::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (0, 0, 0) }];
        // SAFETY: The compiler's output is valid, and plain.glsl has the layouts given.
        Ok(unsafe {
            device.create_shader_module_passthrough(wgpu::ShaderModuleDescriptorPassthrough {
                entry_points: entry.as_slice().into(),
                spirv: Some(shader.words().into()),
                ..Default::default()
            })
        })
    };
    let (vertex, fragment) = (module(Stage::Vertex, "#define VERTEX")?, module(Stage::Fragment, "")?);
    let shades = layouts.len() > 1;
    let stream =
        |array_stride, step_mode, attributes| Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes });
    Ok(device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &Vec::from_iter(layouts.iter().map(Some)),
            ..Default::default()
        })),
        vertex: wgpu::VertexState {
            module: &vertex,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            buffers: &[
                stream(24, wgpu::VertexStepMode::Vertex, &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3]),
                stream(4, wgpu::VertexStepMode::Instance, &wgpu::vertex_attr_array![2 => Uint32]),
            ],
        },
        primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: TextureFormat::Depth32Float,
            depth_write_enabled: Some(!shades),
            depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: shades.then_some(wgpu::FragmentState {
            module: &fragment,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            targets: &[Some(TextureFormat::Rgba8Unorm.into())],
        }),
        multiview_mask: None,
        cache: None,
    }))
}
