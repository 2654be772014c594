//! The uses of copies, blits and clears, and the rules they must keep.

use super::expand::{At, Expander, check_bytes};
use crate::compile::Role;
use crate::error::{Problem, Result};
use crate::graph::{Binding, Command, Filter, NONE, Region};
use crate::model::{
    Access, Aspects, Desc, Effect, Layout, Numeric, Queue, Stages, State, TextureDesc, TextureKind, Usage,
};

const SOURCE: State = State::new(Stages::TRANSFER, Access::TRANSFER_READ, Layout::TransferSrc);
const TARGET: State = State::new(Stages::TRANSFER, Access::TRANSFER_WRITE, Layout::TransferDst);

/// A texture in a copy.
struct Side<'a> {
    binding: &'a Binding,
    desc: &'a TextureDesc,
}

impl Side<'_> {
    fn extent(&self) -> [u32; 3] {
        self.desc.extent(self.binding.range.mip.into())
    }

    fn layers(&self) -> u32 {
        if self.desc.kind == TextureKind::D3 { 1 } else { self.binding.range.count() }
    }

    fn check_region(&self, offset: [u32; 3], extent: [u32; 3]) -> Result<(), Problem> {
        Problem::unless(self.binding.range.mips == 1, "a region lies in one mip")?;
        let block = self.desc.format.block_side();
        for (axis, size) in self.extent().into_iter().enumerate() {
            let end = offset[axis].saturating_add(extent[axis]);
            Problem::unless(extent[axis] > 0, "the region is empty")?;
            Problem::within("the end of the region", end, size)?;
            let in_blocks = offset[axis].is_multiple_of(block) && (end.is_multiple_of(block) || end == size);
            Problem::unless(in_blocks || axis == 2, "a region of a compressed texture is whole blocks")?;
        }
        Ok(())
    }

    /// Checks a copy between this texture and `buffer`.
    fn check_against(&self, buffer: &Binding, extent: Option<[u32; 3]>) -> Result<(), Problem> {
        let (range, format) = (&self.binding.range, self.desc.format);
        Problem::unless(
            self.desc.samples == 1,
            "a multisampled texture must be resolved before it is copied to or from memory",
        )?;
        Problem::unless(
            range.aspects.bits().is_power_of_two(),
            "depth and stencil are copied apart; choose one with aspect()",
        )?;
        let color = range.aspects == Aspects::COLOR;
        check_bytes(buffer.range, if color { format.bytes() } else { 4 }, 0)?;
        let in_mip = |mip| format.packed_bytes(range.aspects, self.desc.extent(mip)) * u64::from(self.layers());
        let aligned = color || range.mip_range().rev().skip(1).all(|mip| in_mip(mip).is_multiple_of(4));
        Problem::unless(aligned, "these mips of depth or stencil must be copied one at a time")?;
        let region = extent.map(|extent| format.packed_bytes(range.aspects, extent) * u64::from(self.layers()));
        check_equal(region.unwrap_or_else(|| self.desc.packed_bytes(range)), buffer)
    }
}

fn check_equal(bytes: u64, buffer: &Binding) -> Result<(), Problem> {
    match u64::from(buffer.range.count()) {
        given if given == bytes => Ok(()),
        given => Err(Problem::Invalid(format!("this is {bytes} bytes, but the other side of the copy is {given}"))),
    }
}

fn check_textures(from: &Side, to: &Side, region: Option<&Region>) -> Result<(), Problem> {
    let (source, target) = (&from.binding.range, &to.binding.range);
    let alike = from.desc.format.is_compatible(to.desc.format) && source.aspects == target.aspects;
    Problem::unless(
        alike && from.desc.samples == to.desc.samples,
        "a copy needs texels of one size, aspect and sample count",
    )?;
    let same_size = region.is_some() || (from.extent() == to.extent() && source.mips == target.mips);
    Problem::unless(
        same_size && from.layers() == to.layers(),
        "a copy needs the same size, mips and layers on both sides",
    )
}

impl Expander<'_> {
    pub fn copy(&mut self, from: At, to: At, region: u32) -> Result<()> {
        let ((source, source_desc), (target, target_desc)) =
            (self.view(from, Role::Source)?, self.view(to, Role::Target)?);
        let source_side = source_desc.texture().map(|desc| Side { binding: source, desc });
        let target_side = target_desc.texture().map(|desc| Side { binding: target, desc });
        let region = self.decl.regions.get(region as usize);
        if let Some(region) = region {
            for (at, side, offset) in [(from, &source_side, region.from), (to, &target_side, region.to)] {
                self.ensure(at, side.as_ref().map_or(Ok(()), |side| side.check_region(offset, region.extent)))?;
            }
        }
        let extent = region.map(|region| region.extent);
        match (&source_side, &target_side) {
            (Some(source), Some(target)) => self.ensure(to, check_textures(source, target, region))?,
            (Some(source), None) => self.ensure(from, source.check_against(target, extent))?,
            (None, Some(target)) => self.ensure(to, target.check_against(source, extent))?,
            (None, None) => {
                self.ensure(
                    to,
                    Problem::unless(region.is_none(), "narrow a copy of buffers with slice(), not a region"),
                )?;
                self.ensure(to, check_equal(target.range.count().into(), source))?;
            }
        }
        let covers = target_side.zip(extent).is_none_or(|(target, extent)| target.extent() == extent);
        self.add_whole_slices(from, Role::Source, Usage::COPY_SRC, SOURCE, Effect::Read)?;
        self.add_whole_slices(
            to,
            Role::Target,
            Usage::COPY_DST,
            TARGET,
            if covers { Effect::Overwrite } else { Effect::Write },
        )
    }

    pub fn blit(&mut self, from: At, to: At, filter: Filter) -> Result<()> {
        let ((source, source_desc), (target, target_desc)) =
            (self.view(from, Role::Source)?, self.view(to, Role::Target)?);
        let traits = |binding: &Binding, desc: &Desc| {
            let side = Side { binding, desc: desc.texture().expect("only textures can be blitted") };
            let depth = (binding.range.aspects != Aspects::COLOR).then_some((binding.format, binding.range.aspects));
            let plain = binding.range.mips == 1 && side.desc.samples == 1 && binding.format == side.desc.format;
            plain.then_some((side.layers(), binding.format.numeric(), depth))
        };
        let ends = traits(source, &source_desc).filter(|&source| Some(source) == traits(target, &target_desc));
        let rule = "a blit goes from one mip to one mip, single-sampled, with equal layers and like values";
        let (_, numeric, depth) = self.ensure(to, ends.ok_or_else(|| Problem::invalid(rule)))?;
        let filtered = filter == Filter::Linear;
        let can_filter = numeric == Numeric::Float && depth.is_none();
        self.ensure(
            from,
            Problem::unless(!filtered || can_filter, "only float colours can be blitted with a linear filter"),
        )?;
        let usage = Usage::COPY_SRC | Usage::BLIT_SRC | if filtered { Usage::FILTER } else { Usage::empty() };
        self.add_whole_slices(from, Role::Source, usage, SOURCE, Effect::Read)?;
        self.add_whole_slices(to, Role::Target, Usage::COPY_DST | Usage::BLIT_DST, TARGET, Effect::Overwrite)
    }

    pub fn clear(&mut self, at: At) -> Result<()> {
        let (binding, desc) = self.view(at, Role::Target)?;
        let sound = match desc {
            Desc::Texture(desc) => {
                let plain = desc.format.block_side() == 1 && desc.format == binding.format;
                Problem::unless(plain, "a compressed or reinterpreted texture cannot be cleared")
            }
            Desc::Buffer { .. } => Problem::unless(
                (binding.range.start | binding.range.end).is_multiple_of(4),
                "a fill is whole words of 4 bytes",
            ),
        };
        self.ensure(at, sound)?;
        self.add_whole_slices(at, Role::Target, Usage::COPY_DST, TARGET, Effect::Overwrite)
    }

    /// Whether an asynchronous queue can record `command`.
    pub fn runs_on(&self, queue: Queue, command: Command) -> bool {
        let binding = |index: u32| &self.decl.bindings[index as usize];
        let is_depth = |index| binding(index).range.aspects.intersects(Aspects::DEPTH | Aspects::STENCIL);
        let is_buffer = |index| binding(index).range.aspects.is_empty();
        // A transfer queue may move only whole mips, at offsets that are multiples of four.
        let in_words = |index| is_buffer(index) || binding(index).format.bytes() >= 4;
        match command {
            Command::Copy { from, to, region } => {
                let coarse = region == NONE && in_words(from) && in_words(to);
                !is_depth(from) && !is_depth(to) && (queue == Queue::Compute || coarse)
            }
            Command::Clear { target, .. } => is_buffer(target) || (queue == Queue::Compute && !is_depth(target)),
            Command::Require { .. } | Command::Closure { .. } => true,
            Command::Blit { .. } | Command::Attach { .. } => false,
            _ => queue == Queue::Compute,
        }
    }
}
