//! The recordings of one slot: finds those that can be submitted again, and records the rest, on threads if many.

use ash::vk;

use super::commands::Closure;
use super::recording::Recording;
use super::scene::Scene;
use super::segments::{Segment, Segments, WEIGHT_PER_THREAD};
use super::threads::Helpers;
use crate::error::Result;
use crate::graph::Span;
use crate::model::Queue;

/// The most recordings of a segment, one for each combination of imports.
const MAX_VARIANTS: usize = 8;
/// The most recordings that are kept for reuse while no plan has them.
const MAX_SPARE: usize = 32;

#[derive(Default)]
pub(super) struct Recordings {
    /// By the serial number of a plan's segments, then by segment.
    kept: Vec<(u64, Vec<Vec<Recording>>)>,
    /// Those of a plan's first frame, by segment.
    once: Vec<Vec<Recording>>,
    spare: Vec<Recording>,
    /// The command buffer of each segment of this frame.
    pub buffers: Vec<vk::CommandBuffer>,
}

/// What a frame had to record.
#[derive(Clone, Copy, Default)]
pub(super) struct Effort {
    pub recordings: u64,
    pub passes: usize,
}

impl Recordings {
    /// Lets go of the recordings of every plan whose serial number is not `alive`.
    #[inline]
    pub fn retain(&mut self, alive: impl Fn(u64) -> bool) {
        let dead = self.kept.extract_if(.., |(serial, _)| !alive(*serial)).flat_map(|(_, segments)| segments);
        self.spare.extend(dead.flatten());
        self.spare.extend(self.once.iter_mut().rev().flat_map(|segment| segment.drain(..)));
        self.spare.truncate(MAX_SPARE);
    }

    /// Records a whole frame of one submission into the host's command buffer.
    pub fn record_into(
        &mut self,
        buffer: vk::CommandBuffer,
        scene: &Scene,
        closures: &mut [Closure],
    ) -> Result<Effort> {
        let steps = Span::new(0, scene.compiled.steps.len());
        let recording = take_spare(&mut self.spare, scene, Queue::Graphics)?;
        self.once.resize_with(self.once.len().max(1), Vec::new);
        self.once[0].push(recording);
        self.once[0][0].record_into(buffer, scene, steps, closures)?;
        Ok(Effort { recordings: 1, passes: scene.compiled.passes_of(steps).count() })
    }

    /// Fills [`Self::buffers`]. Without a `serial`, nothing is kept.
    pub fn provide<'t>(
        &mut self,
        scene: &Scene,
        segments: &Segments,
        serial: Option<u64>,
        frame: u64,
        closures: &mut [Closure],
        helpers: impl FnOnce() -> Option<&'t Helpers>,
    ) -> Result<Effort> {
        let Recordings { kept, once, spare, buffers } = self;
        let by_segment = match serial {
            None => once,
            Some(serial) => {
                let index = kept.iter().position(|plan| plan.0 == serial).unwrap_or(kept.len());
                kept.extend((index == kept.len()).then(|| (serial, Vec::new())));
                &mut kept[index].1
            }
        };
        by_segment.resize_with(by_segment.len().max(segments.list.len()), Vec::new);
        buffers.clear();
        let (mut effort, mut shared) = (Effort::default(), 0);
        for (segment, variants) in segments.list.iter().zip(&mut *by_segment) {
            let ids = segments.imports[segment.imports.get()].iter().map(|&import| scene.imports[import as usize].0);
            let recording = choose(variants, ids, || {
                take_spare(spare, scene, scene.compiled.submissions[segment.submission as usize].queue)
            })?;
            recording.last_used = frame;
            buffers.push(recording.buffer);
            if recording.recorded.is_none_or(|recorded| recorded < segment.changed) {
                recording.recorded = None;
                effort.recordings += 1;
                effort.passes += scene.compiled.passes_of(segment.steps).count();
                shared += if segment.closures { 0 } else { segment.weight };
            }
        }
        if effort.recordings == 0 {
            return Ok(effort);
        }
        let stale = segments
            .list
            .iter()
            .zip(by_segment)
            .filter_map(|(segment, variants)| {
                Some((segment, variants.iter_mut().find(|each| each.last_used == frame)?))
            })
            .filter(|job| job.1.recorded.is_none());
        match (effort.recordings > 1 && shared >= 2 * WEIGHT_PER_THREAD).then(helpers).flatten() {
            Some(helpers) => {
                // Only the calling thread can run closures.
                let (own, mut jobs): (Vec<Job>, Vec<Job>) = stale.partition(|job| job.0.closures);
                jobs.sort_unstable_by_key(|job| std::cmp::Reverse(job.0.weight));
                let jobs = jobs.into_iter().map(|job| (job.1.thread, job)).collect();
                let first = || own.into_iter().try_for_each(|job| record(scene, job, closures));
                helpers
                    .share((shared / WEIGHT_PER_THREAD - 1) as usize, jobs, first, |job| record(scene, job, &mut []))?;
            }
            None => stale.into_iter().try_for_each(|job| record(scene, job, closures))?,
        }
        Ok(effort)
    }
}

fn take_spare(spare: &mut Vec<Recording>, scene: &Scene, queue: Queue) -> Result<Recording> {
    let Some(index) = spare.iter().rposition(|recording| recording.queue == queue) else {
        return Recording::new(scene.device, queue);
    };
    let mut recording = spare.remove(index);
    (recording.has_script, recording.recorded) = (false, None);
    Ok(recording)
}

/// The variant for these imports, making or clearing one if there is none.
#[inline]
fn choose(
    variants: &mut Vec<Recording>,
    ids: impl Iterator<Item = u64> + Clone,
    new: impl FnOnce() -> Result<Recording>,
) -> Result<&mut Recording> {
    let index = match variants.iter().position(|variant| variant.imports.iter().copied().eq(ids.clone())) {
        Some(index) => index,
        None => {
            if variants.len() < MAX_VARIANTS {
                variants.push(new()?);
            }
            let (index, oldest) = variants
                .iter_mut()
                .enumerate()
                .min_by_key(|(_, variant)| (variant.has_script, variant.last_used))
                .expect("there is one");
            (oldest.has_script, oldest.recorded) = (false, None);
            oldest.imports.clear();
            oldest.imports.extend(ids);
            index
        }
    };
    Ok(&mut variants[index])
}

type Job<'a> = (&'a Segment, &'a mut Recording);

fn record(scene: &Scene, (segment, recording): Job, closures: &mut [Closure]) -> Result<()> {
    recording.record(scene, segment.steps, !segment.unkeyed, closures)
}
