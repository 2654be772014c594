//! What a closure pass records with.

use std::ops::Range;

use ash::vk;

use super::Backing;
use super::record::Recorder;
use super::resource::ViewKey;
use crate::compile::{Part, Use, check_counts, check_viewport, check_work};
use crate::error::{Problem, UserError};
use crate::graph::{Binding, Buffer, Counts, Marks, Rect, Resource, Texture, Work, draw_counts, indexed_counts};
use crate::model::{TextureKind, Usage};
use crate::shader::ViewKind;

/// The body of a closure pass, which is called at most once.
pub(crate) type Closure<'a> = bumpalo::boxed::Box<'a, dyn FnMut(&mut Commands) -> Result<(), UserError> + 'a>;

/// The command buffer of a closure pass, with its barriers done and its attachments, pipeline and parameters bound.
///
/// The draw and dispatch calls are checked and safe. For anything else, take the raw handles and call Vulkan. Such
/// calls may use only what the pass declared, in the states it declared, and must not synchronise: the graph does that.
pub struct Commands<'r, 'a> {
    recorder: &'r mut Recorder<'a>,
    /// Whether raw calls may have changed what is bound.
    disturbed: bool,
}

impl<'r, 'a> Commands<'r, 'a> {
    #[inline]
    pub(super) fn new(recorder: &'r mut Recorder<'a>) -> Self {
        Commands { recorder, disturbed: false }
    }

    /// Dispatches the bound pipeline.
    #[inline]
    pub fn dispatch(&mut self, [x, y, z]: [u32; 3]) -> Result<(), UserError> {
        self.work(Work::Dispatch, [x, y, z, 0, 0])
    }

    /// Draws with the bound pipeline.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<(), UserError> {
        self.work(Work::Draw, draw_counts(vertices, instances))
    }

    /// Draws with the bound pipeline and index buffer.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<(), UserError> {
        self.work(Work::DrawIndexed, indexed_counts(indices, base_vertex, instances))
    }

    /// Sets the viewport and scissor.
    pub fn viewport(&mut self, rect: Rect) -> Result<(), UserError> {
        check_viewport(rect, self.recorder.extent)?;
        self.recorder.set_viewport(rect);
        Ok(())
    }

    #[inline]
    fn work(&mut self, work: Work, counts: Counts) -> Result<(), UserError> {
        let Recorder { pass, scene, .. } = &*self.recorder;
        let intake = pass.intake.ok_or("bind a pipeline before the closure")?;
        check_work(work, intake, pass.vertices, pass.indices.is_some())?;
        check_counts(work, &counts, pass.indices.unwrap_or(0), &scene.device.profile().limits)?;
        self.recorder.direct(work, &counts);
        Ok(())
    }

    /// The device and the command buffer, for raw calls.
    pub fn raw(&mut self) -> (&'a ash::Device, vk::CommandBuffer) {
        self.disturbed = true;
        (self.recorder.device, self.recorder.buffer)
    }

    /// The image behind a texture that the pass declared. It may be another next frame.
    pub fn image(&self, texture: Texture) -> Result<vk::Image, UserError> {
        Ok(self.recorder.scene.image(&self.declared(texture.into())?.0).raw)
    }

    /// A view of a texture that the pass declared for shaders or as an attachment: a volume, a cube if it has six
    /// faces of one, a 2D view of one layer, or else an array.
    pub fn view(&self, texture: Texture) -> Result<vk::ImageView, UserError> {
        let (binding, usage) = self.declared(texture.into())?;
        // The pass may use other formats of the texture in ways that this one does not allow.
        let usage = usage & self.recorder.scene.device.profile().formats[binding.format as usize];
        let usage = usage & (Usage::SAMPLED | Usage::STORAGE | Usage::COLOR | Usage::DEPTH_STENCIL);
        Problem::unless(!usage.is_empty(), "a texture that is only copied has no view")?;
        let kind = match (texture.desc.kind, binding.range.count()) {
            (TextureKind::D3, _) => ViewKind::D3,
            (TextureKind::Cube, 6) => ViewKind::Cube,
            (_, 1) => ViewKind::D2,
            _ => ViewKind::Array,
        };
        Ok(self.recorder.scene.image(&binding).view(ViewKey {
            range: binding.range,
            usage,
            kind,
            format: binding.format,
        })?)
    }

    /// The Vulkan buffer behind a view that the pass declared, and the view's offset in it.
    pub fn buffer(&self, buffer: Buffer) -> Result<(vk::Buffer, u64), UserError> {
        Ok(self.recorder.scene.buffer(&self.declared(buffer.into())?.0))
    }

    fn declared(&self, resource: Resource) -> Result<(Binding, Usage), UserError> {
        let (binding, graph) = (resource.binding(), resource.graph);
        let Recorder { pass, scene, .. } = &*self.recorder;
        let covers_static = |own: &Binding| {
            own.marks.contains(Marks::STATIC)
                && (own.resource, own.format) == (binding.resource, binding.format)
                && own.range.contains(&binding.range)
        };
        // A binding that no shader has was never checked, so its resource may be gone.
        if graph == 0
            && scene.decl.bindings(pass.index).iter().any(covers_static)
            && let Some(backing) = scene.statics.get(&binding.resource)
            && scene.compiled.statics.contains(&binding.resource)
        {
            let usage = match &**backing {
                Backing::Image(image) => image.desc.usage & Usage::SAMPLED,
                Backing::Buffer(_) => Usage::empty(),
            };
            return Ok((binding, usage));
        }
        let covers = |&(_, Part { resource, range }): &(&Use, Part)| {
            (graph, binding.resource) == (scene.decl.id, resource)
                && crate::Range { aspects: scene.compiled.whole(resource).aspects, ..range }.contains(&binding.range)
        };
        let views = scene.compiled.views_of(pass.index).filter(covers);
        let usage = views.map(|(each, _)| each.usage()).reduce(|all, usage| all | usage);
        let alike = |own: &Binding| (own.tracked(), own.format) == (binding.tracked(), binding.format);
        let usage = usage.filter(|_| scene.decl.bindings(pass.index).iter().any(alike));
        Ok((binding, usage.ok_or("the closure asked for a view that its pass did not declare")?))
    }
}

impl Drop for Commands<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        if self.disturbed {
            (self.recorder.pipeline, self.recorder.viewport) = (vk::Pipeline::null(), None);
        }
    }
}
