//! A plan's render passes as Vulkan takes them.

use ash::vk;

use super::pipelines::Framing;
use super::resource::ViewKey;
use super::scene::Scene;
use crate::compile::{Lowered, Target, Targets};
use crate::error::Result;
use crate::graph::{Binding, Declaration, NONE, Point, Span};
use crate::model::{Numeric, Range, Usage};
use crate::plan::{Load, Store};
use crate::shader::ViewKind;

/// Those of a script's render passes.
#[derive(Default)]
pub(super) struct Attachments {
    list: Vec<vk::RenderingAttachmentInfo<'static>>,
    /// A place in the list, and the baked words that it is cleared to.
    clears: Vec<(u32, u32)>,
}

pub(super) struct Rendering {
    colors: Span,
    /// Whether a depth attachment follows those, and whether a stencil attachment comes last.
    depth: bool,
    stencil: bool,
    layers: u32,
    pub extent: [u32; 2],
    pub view_mask: u32,
}

impl Attachments {
    pub fn clear(&mut self) {
        self.list.clear();
        self.clears.clear();
    }

    /// Takes a render pass, which loads as its `first` pass asks, and stores and resolves as its `last` does.
    pub fn add(&mut self, scene: &Scene, first: usize, last: usize) -> Result<(Rendering, Framing)> {
        let (decl, start) = (scene.decl, self.list.len());
        let (targets, ends) = (Targets::of(decl, first), (last != first).then(|| Targets::of(decl, last)));
        for (target, end) in targets.iter().zip(ends.as_ref().unwrap_or(&targets).iter()) {
            self.clears.extend((target.baked != NONE).then_some((self.list.len() as u32, target.baked)));
            self.list.push(attachment(scene, target, end)?);
        }
        let framing = Framing::of(decl, first, &targets);
        let rendering = Rendering {
            colors: Span::new(start, start + targets.colors.len()),
            depth: targets.depth.is_some(),
            stencil: targets.stencil.is_some(),
            layers: targets.first(decl).0.range.count(),
            extent: targets.extent(decl),
            view_mask: framing.view_mask,
        };
        Ok((rendering, framing))
    }

    /// Takes this frame's clear values.
    pub fn refresh(&mut self, decl: &Declaration) {
        for &(place, baked) in &self.clears {
            // Depth and stencil lie where the first two words of a colour do.
            self.list[place as usize].clear_value.color = vk::ClearColorValue { uint32: decl.baked(baked) };
        }
    }

    #[inline]
    pub fn info(&self, rendering: &Rendering) -> vk::RenderingInfo<'_> {
        let &Rendering { colors, depth, stencil, layers, extent: [width, height], view_mask } = rendering;
        let mut info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(layers)
            .view_mask(view_mask)
            .color_attachments(&self.list[colors.get()]);
        if depth {
            info = info.depth_attachment(&self.list[colors.end as usize]);
        }
        if stencil {
            info = info.stencil_attachment(&self.list[colors.end as usize + usize::from(depth)]);
        }
        info
    }
}

fn attachment(scene: &Scene, target: &Target, end: &Target) -> Result<vk::RenderingAttachmentInfo<'static>> {
    let (decl, lowered) = (scene.decl, &scene.compiled.lowered);
    let (Lowered::Attach(load, _), Lowered::Attach(_, store)) =
        (lowered[target.command as usize], lowered[end.command as usize])
    else {
        unreachable!("the compiler chose a load and a store")
    };
    let usage = if target.point == Point::Color { Usage::COLOR } else { Usage::DEPTH_STENCIL };
    let view = |binding: &Binding| {
        let kind = if binding.range.count() == 1 { ViewKind::D2 } else { ViewKind::Array };
        let range = Range { aspects: binding.format.aspects(), ..binding.range };
        scene.image(binding).view(ViewKey { range, usage, kind, format: binding.format })
    };
    let (binding, layout) = (target.binding(decl), target.layout(decl).raw());
    let info = vk::RenderingAttachmentInfo::default()
        .image_view(view(binding)?)
        .image_layout(layout)
        .load_op(match load {
            Load::Load => vk::AttachmentLoadOp::LOAD,
            Load::Clear => vk::AttachmentLoadOp::CLEAR,
            Load::DontCare => vk::AttachmentLoadOp::DONT_CARE,
        })
        .store_op(match store {
            Store::Store => vk::AttachmentStoreOp::STORE,
            Store::DontCare => vk::AttachmentStoreOp::DONT_CARE,
            Store::None => vk::AttachmentStoreOp::NONE,
        });
    let Some(resolve) = decl.bindings.get(end.resolve as usize) else { return Ok(info) };
    let averages = target.point == Point::Color && binding.format.numeric() == Numeric::Float;
    let mode = if averages { vk::ResolveModeFlags::AVERAGE } else { vk::ResolveModeFlags::SAMPLE_ZERO };
    let layout = if target.point == Point::Color { layout } else { vk::ImageLayout::ATTACHMENT_OPTIMAL };
    Ok(info.resolve_mode(mode).resolve_image_view(view(resolve)?).resolve_image_layout(layout))
}
