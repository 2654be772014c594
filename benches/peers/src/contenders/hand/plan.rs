//! Orders a frame by dependency level and finds the barriers between the levels, in flat arrays that are reused.

use std::ops::Range;

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use rdg_validation::workloads::{Format, Frame, Kind, Life, View};

use crate::contenders::{Case, batches, range};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layouts {
    /// The best layout for each use.
    Optimal,
    /// One layout for all. It saves the host's time, and turns compression off on some GPUs.
    General,
}

impl Layouts {
    pub fn sampled(self) -> Layout {
        if self == Self::General { Layout::GENERAL } else { Layout::SHADER_READ_ONLY_OPTIMAL }
    }

    pub fn attachment(self) -> Layout {
        if self == Self::General { Layout::GENERAL } else { Layout::ATTACHMENT_OPTIMAL }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// Also the state of every lasting image between frames.
    Sampled,
    Storage,
    Color,
    Depth,
}

pub struct Plan {
    layouts: Layouts,
    shader_stages: Stage,
    /// With [`Layouts::General`], the one barrier of every level.
    global: Option<vk::MemoryBarrier2<'static>>,
    /// Sorted by level.
    batches: Vec<(u32, Range<usize>)>,
    barriers: Vec<vk::ImageMemoryBarrier2<'static>>,
    /// The barriers and the batches of each level.
    levels: Vec<(Range<usize>, Range<usize>)>,
    pass_levels: Vec<u32>,
    /// Where each texture's subresources start in `uses`.
    first_use: Vec<usize>,
    uses: Vec<Use>,
    lasting_writes: Vec<View>,
}

impl Plan {
    pub fn new(case: &Case, layouts: Layouts) -> Self {
        let raster = case.workload.programs.iter().any(|program| program.kind != Kind::Compute);
        let stages = if raster { Stage::COMPUTE_SHADER | Stage::ALL_GRAPHICS } else { Stage::COMPUTE_SHADER };
        let global = vk::MemoryBarrier2::default()
            .src_stage_mask(stages)
            .src_access_mask(if raster { Access::MEMORY_WRITE } else { Access::SHADER_WRITE })
            .dst_stage_mask(stages)
            .dst_access_mask(if raster { Access::MEMORY_READ | Access::MEMORY_WRITE } else { Access::SHADER_READ });
        let (mut first_use, mut count) = (Vec::new(), 0);
        for texture in &case.workload.textures {
            first_use.push(count);
            count += (texture.mips * texture.layers) as usize;
        }
        Self {
            layouts,
            shader_stages: if raster { Stage::COMPUTE_SHADER | Stage::FRAGMENT_SHADER } else { Stage::COMPUTE_SHADER },
            global: (layouts == Layouts::General).then_some(global),
            batches: Vec::new(),
            barriers: Vec::new(),
            levels: Vec::new(),
            pass_levels: Vec::new(),
            first_use,
            uses: vec![Use::Sampled; count],
            lasting_writes: Vec::new(),
        }
    }

    pub fn build(&mut self, case: &Case, images: &[vk::Image], frame: &Frame, number: u32) {
        self.sort(case, frame);
        self.levels.clear();
        self.barriers.clear();
        self.uses.fill(Use::Sampled);
        let sorted = std::mem::take(&mut self.batches);
        let mut done = 0;
        for level in sorted.chunk_by(|a, b| a.0 == b.0) {
            let first_barrier = self.barriers.len();
            for (_, batch) in level {
                let passes = &frame.passes[batch.clone()];
                for &view in passes.iter().flat_map(|pass| &pass.reads) {
                    self.enter(case, images, number, view, Use::Sampled, true);
                }
                for write in passes[0].outputs() {
                    let texture = case.texture(write.view);
                    let to = match texture.format {
                        _ if case.workload.is_compute(&passes[0]) => Use::Storage,
                        Format::D32 => Use::Depth,
                        _ => Use::Color,
                    };
                    self.enter(case, images, number, write.view, to, write.load);
                    self.lasting_writes.extend((texture.life != Life::Transient).then_some(write.view));
                }
            }
            self.levels.push((first_barrier..self.barriers.len(), done..done + level.len()));
            done += level.len();
        }
        self.batches = sorted;

        let first_barrier = self.barriers.len();
        while let Some(view) = self.lasting_writes.pop() {
            self.enter(case, images, number, view, Use::Sampled, true);
        }
        if self.barriers.len() > first_barrier {
            self.levels.push((first_barrier..self.barriers.len(), 0..0));
        }
    }

    /// Each level's barrier, and the batches of passes that follow it.
    pub fn levels(&self) -> impl Iterator<Item = (vk::DependencyInfo<'_>, impl Iterator<Item = &Range<usize>>)> {
        self.levels.iter().map(|(barriers, batches)| {
            let barrier = vk::DependencyInfo::default()
                .memory_barriers(self.global.as_slice())
                .image_memory_barriers(&self.barriers[barriers.clone()]);
            (barrier, self.batches[batches.clone()].iter().map(|(_, batch)| batch))
        })
    }

    fn sort(&mut self, case: &Case, frame: &Frame) {
        self.batches.clear();
        self.pass_levels.clear();
        for batch in batches(case, frame, false) {
            let after = frame.passes[batch.clone()].iter().flat_map(|pass| &pass.after);
            let level = after.filter_map(|&pass| self.pass_levels.get(pass as usize)).max().map_or(0, |last| last + 1);
            self.pass_levels.resize(batch.end, level);
            self.batches.push((level, batch));
        }
        self.batches.sort_unstable_by_key(|(level, batch)| (*level, batch.start));
    }

    /// Adds the barriers that `view` needs before it is used as `to`.
    fn enter(&mut self, case: &Case, images: &[vk::Image], number: u32, view: View, to: Use, keep: bool) {
        if self.layouts == Layouts::General {
            return;
        }
        let texture = case.texture(view);
        let mut joins = false;
        for (mip, layer) in view.subresources() {
            let at = self.first_use[view.texture as usize] + (mip * texture.layers + layer) as usize;
            let from = std::mem::replace(&mut self.uses[at], to);
            if (from, to) == (Use::Sampled, Use::Sampled) {
                joins = false;
                continue;
            }
            // The faces of a cube were all written the same way, and share a barrier.
            if let (true, Some(last)) = (std::mem::replace(&mut joins, view.layers > 1), self.barriers.last_mut()) {
                last.subresource_range.layer_count += 1;
                continue;
            }
            let ((src_stage, src_access, old), (dst_stage, dst_access, new)) = (self.state(from), self.state(to));
            let one = View { mip: mip as u8, mips: 1, layer: layer as u16, layers: 1, ..view };
            self.barriers.push(
                vk::ImageMemoryBarrier2::default()
                    .src_stage_mask(src_stage)
                    .src_access_mask(if from == Use::Sampled { Access::NONE } else { src_access })
                    .dst_stage_mask(dst_stage)
                    .dst_access_mask(dst_access)
                    .old_layout(if keep { old } else { Layout::UNDEFINED })
                    .new_layout(new)
                    .image(images[texture.image(number)])
                    .subresource_range(range(texture, one)),
            );
        }
    }

    fn state(&self, usage: Use) -> (Stage, Access, Layout) {
        match usage {
            Use::Sampled => (self.shader_stages, Access::SHADER_SAMPLED_READ, self.layouts.sampled()),
            Use::Storage => (Stage::COMPUTE_SHADER, Access::SHADER_STORAGE_WRITE, Layout::GENERAL),
            Use::Color => (
                Stage::COLOR_ATTACHMENT_OUTPUT,
                Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE,
                self.layouts.attachment(),
            ),
            Use::Depth => (
                Stage::EARLY_FRAGMENT_TESTS | Stage::LATE_FRAGMENT_TESTS,
                Access::DEPTH_STENCIL_ATTACHMENT_READ | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
                self.layouts.attachment(),
            ),
        }
    }
}
