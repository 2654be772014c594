//! vk-graph. Its images are made beforehand, which is faster than leasing them from its pools.
//!
//! | Mode | Each frame |
//! |---|---|
//! | `vk-graph` | A new graph with a command for each pass; the graph writes the descriptors |
//! | `vk-graph-sets` | The same with prebuilt descriptor sets |
//! | `vk-graph-chained` | Each run of dispatches of one pipeline is one command; descriptor sets are prebuilt for a steady frame |
//! | `vk-graph-stream` | A prepared stream. A stream cannot name a mip or layer, so some workloads lack this mode |

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result};
use ash::vk;
use rdg_validation::workloads::{Frame, Kind, Pass, Program, Spirv, View};
use vk_graph::Graph;
use vk_graph::cmd::{LoadOp, PipelineCommand, StoreOp};
use vk_graph::driver::buffer::{Buffer, BufferInfo};
use vk_graph::driver::compute::{ComputePipeline, ComputePipelineInfo};
use vk_graph::driver::descriptor_set::{DescriptorSet, DescriptorSetInfo, DescriptorSetUpdateInfo};
use vk_graph::driver::device::Device;
use vk_graph::driver::fence::Fence;
use vk_graph::driver::graphics::{BlendInfo, DepthStencilInfo, GraphicsPipeline, GraphicsPipelineInfo};
use vk_graph::driver::image::{Image, ImageInfo, ImageViewInfo};
use vk_graph::driver::instance::{Instance, InstanceInfo};
use vk_graph::driver::shader::{SamplerInfo, Shader, ShaderBuilder};
use vk_graph::driver::sync::AccessType;
use vk_graph::node::ImageNode;
use vk_graph::pool::hash::HashPool;
use vk_graph::stream::CommandStream;

use super::{Case, Contender, Entrant, Frames, Library, PUSH, Role, aspect, phase, range, usage, view_type};
use crate::raw::RawDevice;

pub const ENTRANT: Entrant = Entrant {
    role: Role::Peer,
    modes: &[
        ("vk-graph", Frames::Both),
        ("vk-graph-sets", Frames::Steady),
        ("vk-graph-chained", Frames::Both),
        ("vk-graph-stream", Frames::Steady),
    ],
    open: |name| Ok(Box::new(VkGraph::open(name)?)),
};

const COMPUTE_READ: AccessType = AccessType::ComputeShaderReadSampledImageOrUniformTexelBuffer;
const FRAGMENT_READ: AccessType = AccessType::FragmentShaderReadSampledImageOrUniformTexelBuffer;

struct VkGraph {
    raw: RawDevice,
    device: Device,
}

impl VkGraph {
    fn open(name: &str) -> Result<Self> {
        let instance = Instance::create(InstanceInfo::default())?;
        let mut devices = Instance::physical_devices(&instance)?.into_iter();
        let physical = devices.find(|device| device.properties_v1_0.device_name == name);
        let device = Device::try_from_physical_device(physical.context("vk-graph lacks the device")?)?;
        let raw = RawDevice {
            instance: ash::Instance::clone(&instance),
            physical: device.physical.handle,
            device: ash::Device::clone(&device),
            queue: Device::with_queue(&device, 0, 0, |queue| queue),
            family: 0,
        };
        Ok(Self { raw, device })
    }

    fn pipeline(&self, program: &Program, spirv: &Spirv) -> Result<Pipeline> {
        let nearest = |shader| (0..program.inputs).fold(shader, |s: ShaderBuilder, at| s.image_sampler(at, sampler()));
        Ok(match spirv {
            Spirv::Compute(code) => {
                let shader = nearest(Shader::new_compute(code.as_slice()));
                Pipeline::Compute(ComputePipeline::create(&self.device, ComputePipelineInfo::default(), shader)?)
            }
            Spirv::Raster(vertex, fragment) => {
                // vk-graph merges a draw into the pass before it even if it samples that pass's depth, or has another
                // size and no colour, which is invalid. State that differs without effect keeps those apart.
                let depth = program.kind == Kind::Raster { depth: true };
                let info = GraphicsPipelineInfo::builder()
                    .cull_mode(vk::CullModeFlags::NONE)
                    .front_face(if depth { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE })
                    .blend(if program.outputs.is_empty() {
                        BlendInfo::COLOR_WRITE_DISABLED
                    } else {
                        BlendInfo::REPLACE
                    });
                let stages =
                    [Shader::new_vertex(vertex.as_slice()), nearest(Shader::new_fragment(fragment.as_slice()))];
                Pipeline::Raster(GraphicsPipeline::create(&self.device, info, stages)?)
            }
        })
    }
}

fn sampler() -> SamplerInfo {
    SamplerInfo::NEAREST.build()
}

impl Library for VkGraph {
    fn device(&self) -> &RawDevice {
        &self.raw
    }

    fn prepare(&self, mode: &str, case: &Arc<Case>) -> Result<Option<Box<dyn Contender + '_>>> {
        let streamed = mode == "vk-graph-stream";
        if streamed && case.workload.textures.iter().any(|texture| texture.mips * texture.layers > 1) {
            return Ok(None);
        }
        let images = case.workload.images().map(|texture| {
            let [width, height] = texture.size;
            let mut info =
                ImageInfo::image_2d_array(width, height, texture.layers, texture.format.vk(), usage(texture));
            info.mip_level_count = texture.mips;
            if texture.cube {
                info.flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
            }
            Ok(Arc::new(Image::create(&self.device, info)?))
        });
        let programs = case.workload.programs.iter().zip(&case.spirv[&PUSH]);
        let mut renderer = Renderer {
            library: self,
            case: case.clone(),
            chained: mode == "vk-graph-chained",
            images: images.collect::<Result<_>>()?,
            pipelines: programs.map(|(program, spirv)| self.pipeline(program, spirv)).collect::<Result<_>>()?,
            pool: HashPool::new(&self.device),
            sets: Vec::new(),
            nodes: vec![None; case.workload.textures.len()],
            stream: None,
            fence: None,
        };
        if mode != "vk-graph" {
            renderer.sets = case.prebuild(|pass, number| renderer.descriptor_set(pass, number))?;
        }
        if streamed {
            renderer.stream = Some(renderer.prepare_stream()?);
        }
        Ok(Some(Box::new(renderer)))
    }
}

enum Pipeline {
    Compute(ComputePipeline),
    Raster(GraphicsPipeline),
}

struct Renderer<'a> {
    library: &'a VkGraph,
    case: Arc<Case>,
    chained: bool,
    images: Vec<Arc<Image>>,
    pipelines: Vec<Pipeline>,
    pool: HashPool,
    /// None for a pass that binds nothing.
    sets: Vec<Vec<Option<DescriptorSet>>>,
    /// The node of each texture in the graph being built.
    nodes: Vec<Option<ImageNode>>,
    stream: Option<(CommandStream, Arc<AtomicU32>, StreamLayout<'a>)>,
    fence: Option<Fence>,
}

impl<'a> Renderer<'a> {
    fn view(&self, view: View) -> ImageViewInfo {
        let texture = self.case.texture(view);
        let mut info = ImageViewInfo::new(texture.format.vk(), view_type(view));
        info.aspect_mask = aspect(texture);
        (info.base_mip_level, info.mip_level_count) = (view.mip.into(), view.mips.into());
        (info.base_array_layer, info.array_layer_count) = (view.layer.into(), view.layers.into());
        info
    }

    fn node(&self, view: View) -> ImageNode {
        self.nodes[view.texture as usize].expect("the frame lists its textures")
    }

    /// What a pass binds, in the order of the bindings.
    fn bindings<'p>(&self, pass: &'p Pass) -> impl Iterator<Item = (u32, (View, AccessType))> + use<'p> {
        let compute = self.case.workload.is_compute(pass);
        let reads = pass.reads.iter().map(move |&view| (view, if compute { COMPUTE_READ } else { FRAGMENT_READ }));
        (0..).zip(reads.chain(compute.then(|| (pass.writes[0].view, AccessType::ComputeShaderWrite))))
    }

    fn descriptor_set(&self, pass: &Pass, number: u32) -> Result<Option<DescriptorSet>> {
        let updates = self.bindings(pass).map(|(binding, (view, _))| {
            let image = &self.images[self.case.texture(view).image(number)];
            DescriptorSetUpdateInfo::image_view(binding, image, self.view(view))
        });
        let info = DescriptorSetInfo::builder().set(0).build();
        Ok(match &self.pipelines[pass.program] {
            Pipeline::Compute(pipeline) => Some(DescriptorSet::alloc_and_update(pipeline, info, updates)?),
            Pipeline::Raster(_) if pass.reads.is_empty() => None,
            Pipeline::Raster(pipeline) => Some(DescriptorSet::alloc_and_update(pipeline, info, updates)?),
        })
    }

    fn bind<T>(&self, command: &mut PipelineCommand<T>, pass: &Pass, set: Option<&DescriptorSet>) {
        for (binding, (view, access)) in self.bindings(pass) {
            match set {
                Some(_) => {
                    command.set_subresource_access(self.node(view), range(self.case.texture(view), view), access)
                }
                None => command.set_shader_subresource_access(binding, self.node(view), self.view(view), access),
            };
        }
        if let Some(set) = set {
            command.set_descriptor_set(set);
        }
    }

    fn declare(&self, graph: &mut Graph, frame: &Arc<Frame>, number: u32) {
        let sets = phase(&self.sets, number).filter(|_| self.case.is_steady(frame));
        let set = |index: usize| sets.and_then(|sets| sets[index].as_ref());
        // Binding another pipeline in the middle of a command panics in this version.
        let runs = frame.passes.chunk_by(|a, b| self.chained && a.program == b.program);
        let mut indices = 0..;
        for run in runs {
            let passes = run.iter().zip(&mut indices);
            let Pipeline::Compute(pipeline) = &self.pipelines[run[0].program] else {
                passes.for_each(|(pass, index)| self.draw(graph, pass, set(index), number));
                continue;
            };
            let mut command = graph.begin_cmd().bind_pipeline(pipeline);
            for (pass, index) in passes {
                self.bind(&mut command, pass, set(index));
                let (constants, [x, y, z]) = (pass.constants(number), pass.groups());
                command.record_cmd_mut(move |cmd| {
                    cmd.push_constants(0, bytemuck::bytes_of(&constants)).dispatch(x, y, z);
                });
            }
        }
    }

    /// vk-graph merges neighbouring draws by itself.
    fn draw(&self, graph: &mut Graph, pass: &Pass, set: Option<&DescriptorSet>, number: u32) {
        let Pipeline::Raster(pipeline) = &self.pipelines[pass.program] else { unreachable!() };
        let mut command = graph.begin_cmd().bind_pipeline(pipeline);
        self.bind(&mut command, pass, set);
        for (index, write) in (0..).zip(&pass.writes) {
            let load = if write.load { LoadOp::Load } else { LoadOp::CLEAR_BLACK_ALPHA_ZERO };
            let (node, view) = (self.node(write.view), self.view(write.view));
            command.set_color_attachment_image_view(index, node, view, load, StoreOp::Store);
        }
        if let Some(write) = pass.depth {
            let load = if write.load { LoadOp::Load } else { LoadOp::CLEAR_ZERO_STENCIL_ZERO };
            let (node, view) = (self.node(write.view), self.view(write.view));
            command.set_depth_stencil(DepthStencilInfo::depth_read_write(vk::CompareOp::GREATER_OR_EQUAL));
            command.set_depth_stencil_attachment_image_view(node, view, load, StoreOp::Store);
        }
        let constants = pass.constants(number);
        command.record_cmd_mut(move |cmd| {
            cmd.push_constants(0, bytemuck::bytes_of(&constants)).draw(3, 1, 0, 0);
        });
    }

    /// The workloads that a stream can express have one compute pipeline and a period of one.
    fn prepare_stream(&mut self) -> Result<(CommandStream, Arc<AtomicU32>, StreamLayout<'a>)> {
        let program = self.case.steady.passes[0].program;
        let Pipeline::Compute(pipeline) = &self.pipelines[program] else { unreachable!() };
        let layout = StreamLayout::new(&self.library.raw.device, &self.case.workload.programs[program])?;
        let number = Arc::new(AtomicU32::new(0));
        let stream = CommandStream::finalize(|stream| {
            let nodes: Vec<_> = self.images.iter().map(|image| stream.bind_resource(image)).collect();
            for (pass, set) in self.case.steady.passes.iter().zip(self.sets[0].iter().flatten()) {
                let mut command = stream.begin_cmd().bind_pipeline(pipeline);
                for (_, (view, access)) in self.bindings(pass) {
                    command.set_resource_access(nodes[self.case.texture(view).image(0)], access);
                }
                let (pass, number, sets, layout) = (pass.clone(), number.clone(), [set.handle()], layout.pipeline);
                command.record_cmd_mut(move |cmd| {
                    let (point, [x, y, z]) = (vk::PipelineBindPoint::COMPUTE, pass.groups());
                    // SAFETY: The layout is defined as the pipeline's is, and the renderer keeps it and the set.
                    unsafe { cmd.device.cmd_bind_descriptor_sets(cmd.handle, point, layout, 0, &sets, &[]) };
                    cmd.push_constants(0, bytemuck::bytes_of(&pass.constants(number.load(Relaxed)))).dispatch(x, y, z);
                });
            }
        });
        Ok((stream.prepare(&mut self.pool)?, number, layout))
    }
}

impl Contender for Renderer<'_> {
    fn run(&mut self, frame: &Arc<Frame>, number: u32) -> Result<()> {
        let mut graph = Graph::new();
        if let Some((stream, stream_number, _)) = self.stream.as_ref().filter(|_| self.case.is_steady(frame)) {
            stream_number.store(number, Relaxed);
            graph.insert_cmd_stream(stream).finish();
        } else {
            for &texture in &frame.textures {
                let image = self.case.workload.textures[texture as usize].image(number);
                self.nodes[texture as usize] = Some(graph.bind_resource(&self.images[image]));
            }
            self.declare(&mut graph, frame, number);
        }
        self.fence = Some(graph.finalize().queue_submit(&mut self.pool, 0, 0)?);
        Ok(())
    }

    fn clean_up(&mut self) -> Result<()> {
        self.fence.take().context("no frame ran")?.wait()?;
        Ok(())
    }

    fn read(&mut self, view: View, number: u32) -> Result<Vec<u8>> {
        let (region, bytes) = self.case.copy_region(view);
        let info = BufferInfo::host_mem(bytes, vk::BufferUsageFlags::TRANSFER_DST);
        let buffer = Arc::new(Buffer::create(&self.library.device, info)?);
        let mut graph = Graph::new();
        let source = graph.bind_resource(&self.images[self.case.texture(view).image(number)]);
        let target = graph.bind_resource(&buffer);
        let [width, height] = self.case.texture(view).mip_size(view.mip.into());
        let region = vk::BufferImageCopy { buffer_row_length: width, buffer_image_height: height, ..region };
        graph.begin_cmd().copy_image_to_buffer(source, target, [region]);
        graph.finalize().queue_submit(&mut self.pool, 0, 0)?.wait()?;
        Ok(buffer.mapped_slice()[..bytes as usize].to_vec())
    }
}

/// A twin of a pipeline's layout, which vk-graph keeps private. A stream has no call that binds descriptors.
struct StreamLayout<'a> {
    device: &'a ash::Device,
    sampler: vk::Sampler,
    set: vk::DescriptorSetLayout,
    pipeline: vk::PipelineLayout,
}

impl<'a> StreamLayout<'a> {
    fn new(device: &'a ash::Device, program: &Program) -> Result<Self> {
        assert_eq!(program.kind, Kind::Compute);
        let stage_flags = vk::ShaderStageFlags::COMPUTE;
        // SAFETY: Each description is complete.
        unsafe {
            let samplers = [device.create_sampler(&Default::default(), None)?];
            let entry = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stage_flags);
            let sampled =
                entry.descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER).immutable_samplers(&samplers);
            let mut bindings: Vec<_> = (0..program.inputs).map(|at| sampled.binding(at)).collect();
            bindings.push(entry.binding(program.inputs).descriptor_type(vk::DescriptorType::STORAGE_IMAGE));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&info, None)?];
            let constants = [vk::PushConstantRange { stage_flags, offset: 0, size: 16 }];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&constants);
            Ok(Self {
                device,
                sampler: samplers[0],
                set: sets[0],
                pipeline: device.create_pipeline_layout(&info, None)?,
            })
        }
    }
}

impl Drop for StreamLayout<'_> {
    fn drop(&mut self) {
        // SAFETY: No frame is running.
        unsafe {
            self.device.destroy_pipeline_layout(self.pipeline, None);
            self.device.destroy_descriptor_set_layout(self.set, None);
            self.device.destroy_sampler(self.sampler, None);
        }
    }
}
