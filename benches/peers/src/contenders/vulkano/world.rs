//! What the tasks record, and the pipelines and descriptors that they do it with.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rdg_validation::workloads::{Frame, Pass, Spirv};
use vulkano::descriptor_set::allocator::StandardDescriptorSetAllocator;
use vulkano::descriptor_set::layout::DescriptorSetLayoutCreateFlags;
use vulkano::descriptor_set::sys::RawDescriptorSet;
use vulkano::descriptor_set::{DescriptorImageViewInfo, WriteDescriptorSet};
use vulkano::device::Device;
use vulkano::image::sampler::Sampler;
use vulkano::image::view::ImageView;
use vulkano::image::{Image, ImageLayout};
use vulkano::pipeline::compute::ComputePipelineCreateInfo;
use vulkano::pipeline::graphics::GraphicsPipelineCreateInfo;
use vulkano::pipeline::graphics::color_blend::ColorBlendState;
use vulkano::pipeline::graphics::depth_stencil::{CompareOp, DepthState, DepthStencilState};
use vulkano::pipeline::graphics::viewport::Viewport;
use vulkano::pipeline::layout::PipelineDescriptorSetLayoutCreateInfo;
use vulkano::pipeline::{
    ComputePipeline, DynamicState, GraphicsPipeline, PipelineBindPoint, PipelineLayout, PipelineShaderStageCreateInfo,
};
use vulkano::render_pass::Subpass;
use vulkano::shader::{ShaderModule, ShaderModuleCreateInfo};
use vulkano_taskgraph::command_buffer::RecordingCommandBuffer;
use vulkano_taskgraph::resource::ImageLayoutType;
use vulkano_taskgraph::{ClearValues, Id, Task, TaskContext, TaskResult};

use super::layout;
use crate::contenders::{Case, Views, phase};

pub struct Program {
    stages: Vec<PipelineShaderStageCreateInfo>,
    layout: Arc<PipelineLayout>,
    compute: Option<Arc<ComputePipeline>>,
    /// Made for the first subpass that needs it. All later ones are compatible with that.
    raster: OnceLock<Arc<GraphicsPipeline>>,
}

impl Program {
    pub fn new(device: &Arc<Device>, spirv: &Spirv, pushed: bool) -> Result<Self> {
        let stage = |code: &[u32]| -> Result<_> {
            // SAFETY: The code comes from shaderc.
            let module = unsafe { ShaderModule::new(device.clone(), ShaderModuleCreateInfo::new(code)) }?;
            Ok(PipelineShaderStageCreateInfo::new(module.entry_point("main").context("no entry point")?))
        };
        let stages = match spirv {
            Spirv::Compute(code) => vec![stage(code)?],
            Spirv::Raster(vertex, fragment) => vec![stage(vertex)?, stage(fragment)?],
        };
        let mut info = PipelineDescriptorSetLayoutCreateInfo::from_stages(&stages);
        for set in info.set_layouts.iter_mut().filter(|_| pushed) {
            set.flags |= DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR;
        }
        let layout = PipelineLayout::new(device.clone(), info.into_pipeline_layout_create_info(device.clone())?)?;
        let compute = matches!(spirv, Spirv::Compute(_)).then(|| {
            let info = ComputePipelineCreateInfo::stage_layout(stages[0].clone(), layout.clone());
            ComputePipeline::new(device.clone(), None, info)
        });
        Ok(Self { stages, layout, compute: compute.transpose()?, raster: OnceLock::new() })
    }

    pub fn prepare_raster(&self, device: &Arc<Device>, subpass: &Subpass, pass: &Pass) -> Result<()> {
        if self.raster.get().is_none() {
            let depth = Some(DepthState { write_enable: true, compare_op: CompareOp::GreaterOrEqual });
            let blend = ColorBlendState::with_attachment_states(pass.writes.len() as u32, Default::default());
            let info = GraphicsPipelineCreateInfo {
                stages: self.stages.iter().cloned().collect(),
                vertex_input_state: Some(Default::default()),
                input_assembly_state: Some(Default::default()),
                viewport_state: Some(Default::default()),
                rasterization_state: Some(Default::default()),
                multisample_state: Some(Default::default()),
                depth_stencil_state: pass.depth.map(|_| DepthStencilState { depth, ..Default::default() }),
                color_blend_state: (!pass.writes.is_empty()).then_some(blend),
                dynamic_state: [DynamicState::Viewport].into_iter().collect(),
                subpass: Some(subpass.clone().into()),
                ..GraphicsPipelineCreateInfo::layout(self.layout.clone())
            };
            let pipeline = GraphicsPipeline::new(device.clone(), None, info)?;
            self.raster.get_or_init(|| pipeline);
        }
        Ok(())
    }
}

/// What the tasks see.
pub struct World {
    pub case: Arc<Case>,
    pub frame: Arc<Frame>,
    pub number: u32,
    pub views: Views<Arc<ImageView>>,
    pub sampler: Arc<Sampler>,
    pub programs: Vec<Program>,
    pub allocator: Arc<StandardDescriptorSetAllocator>,
    /// None for a pass that binds nothing.
    pub prebuilt_sets: Vec<Vec<Option<RawDescriptorSet>>>,
    pub fresh_sets: Vec<Option<RawDescriptorSet>>,
}

impl World {
    fn with_writes<T>(&self, pass: &Pass, number: u32, apply: impl FnOnce(&[WriteDescriptorSet]) -> T) -> T {
        let view = |view| self.views.get(&self.case, view, number).clone();
        let mut writes = smallvec::SmallVec::<[_; 5]>::new();
        for (binding, &read) in (0..).zip(&pass.reads) {
            let image_layout = match layout(self.case.texture(read)) {
                ImageLayoutType::General => ImageLayout::General,
                _ => ImageLayout::ShaderReadOnlyOptimal,
            };
            let info = DescriptorImageViewInfo { image_view: view(read), image_layout };
            writes.push(WriteDescriptorSet::image_view_with_layout_sampler(binding, info, self.sampler.clone()));
        }
        if self.case.workload.is_compute(pass) {
            let info =
                DescriptorImageViewInfo { image_view: view(pass.writes[0].view), image_layout: ImageLayout::General };
            writes.push(WriteDescriptorSet::image_view_with_layout(pass.reads.len() as u32, info));
        }
        apply(&writes)
    }

    pub fn descriptor_set(&self, pass: &Pass, number: u32) -> Result<Option<RawDescriptorSet>> {
        let layout = self.programs[pass.program].layout.set_layouts().first();
        let Some(layout) = layout.filter(|layout| !layout.bindings().is_empty()) else { return Ok(None) };
        let set = RawDescriptorSet::new(self.allocator.clone(), layout, 0)?;
        // SAFETY: The writes follow the layout, and the world keeps the views.
        self.with_writes(pass, number, |writes| unsafe { set.update_unchecked(writes, &[]) });
        Ok(Some(set))
    }
}

/// A task: one dispatch, or the draws to one set of attachments.
pub struct Batch {
    pub passes: std::ops::Range<usize>,
    pub clears: smallvec::SmallVec<[(Id<Image>, bool); 2]>,
}

impl Task for Batch {
    type World = World;

    fn clear_values(&self, values: &mut ClearValues<'_>) {
        for &(image, depth) in &self.clears {
            if depth { values.set(image, 0.0) } else { values.set(image, [0.0; 4]) }
        }
    }

    unsafe fn execute(
        &self,
        to: &mut RecordingCommandBuffer<'_>,
        _: &mut TaskContext<'_>,
        world: &World,
    ) -> TaskResult {
        let prebuilt = phase(&world.prebuilt_sets, world.number).filter(|_| world.case.is_steady(&world.frame));
        for index in self.passes.clone() {
            let pass = &world.frame.passes[index];
            let Program { layout, compute, raster, .. } = &world.programs[pass.program];
            let point = if compute.is_some() { PipelineBindPoint::Compute } else { PipelineBindPoint::Graphics };
            // SAFETY: The node declares every access, and the world outlives the frame.
            unsafe {
                let raw = to.as_raw();
                match prebuilt.unwrap_or(&world.fresh_sets).get(index) {
                    Some(None) => {}
                    Some(Some(set)) => _ = raw.bind_descriptor_sets_unchecked(point, layout, 0, &[set], &[]),
                    None => world.with_writes(pass, world.number, |writes| {
                        raw.push_descriptor_set_unchecked(point, layout, 0, writes);
                    }),
                }
                raw.push_constants_unchecked(layout, 0, &pass.constants(world.number));
                if let Some(pipeline) = compute {
                    raw.bind_pipeline_compute_unchecked(pipeline).dispatch_unchecked(pass.groups());
                } else {
                    let viewport = Viewport { extent: pass.size.map(|side| side as f32), ..Default::default() };
                    raw.bind_pipeline_graphics_unchecked(raster.get().expect("made when the graph compiled"));
                    raw.set_viewport_unchecked(0, &[viewport]).draw_unchecked(3, 1, 0, 0);
                }
            }
        }
        Ok(())
    }
}
