//! Some steps of a plan, with all their Vulkan objects looked up. To record them again then costs little more than the
//! calls themselves.
//!
//! A script holds for as long as its commands could be replayed, but for baked words: while the segment, its imports,
//! the heaps and the slot's buffers stay the same.

use ash::vk;

use super::barriers::{Barriers, Call};
use super::descriptors::Sets;
use super::pipelines::Framing;
use super::rendering::{Attachments, Rendering};
use super::scene::Scene;
use crate::compile::Step;
use crate::error::Result;
use crate::graph::{Command, Declaration, Span};
use crate::plan::PassKind;
use crate::shader::{Intake, Transfer};

pub(super) enum Op {
    Barriers(Call),
    /// The start of a pass, and the end of one that is timed or labelled.
    Enter(u32),
    Leave(u32),
    BeginRendering(Rendering),
    EndRendering,
    Bind(Bound),
    /// Any other command of the declaration.
    Command(u32),
}

/// A `Bind` command.
pub(super) struct Bound {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub point: vk::PipelineBindPoint,
    pub intake: Intake,
    /// The set of the bindless table.
    pub table: Option<u32>,
    pub sets: Span,
    /// In [`Script::pushed`].
    pub push: Span,
    pub push_stages: vk::ShaderStageFlags,
}

#[derive(Default)]
pub(super) struct Script {
    pub ops: Vec<Op>,
    pub barriers: Barriers,
    pub attachments: Attachments,
    pub sets: Sets,
    /// The push constants of all its commands, and how they come from a frame's values.
    pub pushed: Vec<u8>,
    pushes: Vec<Transfer>,
}

impl Script {
    /// Becomes the script of `steps`. No pending frame may use its descriptor sets.
    pub fn write(&mut self, scene: &Scene, steps: Span) -> Result<()> {
        self.ops.clear();
        self.barriers.clear();
        self.attachments.clear();
        self.sets.clear();
        self.pushed.clear();
        self.pushes.clear();
        for &step in &scene.compiled.steps[steps.get()] {
            match step {
                Step::Before { call, .. } | Step::After { call, .. } => {
                    self.ops.push(Op::Barriers(self.barriers.add(scene, call)))
                }
                Step::Group { leader, .. } => self.add_group(scene, leader as usize, scene.compiled.passes_in(step))?,
            }
        }
        self.sets.fill(scene.device)
    }

    /// Takes the clear values and push constants of this frame.
    pub fn refresh(&mut self, decl: &Declaration) {
        self.attachments.refresh(decl);
        self.pushes.iter().for_each(|each| each.apply(&decl.values, &mut self.pushed));
    }

    #[inline]
    fn add_group(&mut self, scene: &Scene, leader: usize, passes: impl Iterator<Item = usize> + Clone) -> Result<()> {
        let (decl, last, mut framing) = (scene.decl, passes.clone().last().unwrap_or(leader), Framing::default());
        let is_raster = decl.passes[leader].kind == PassKind::Raster;
        for pass in passes {
            self.ops.push(Op::Enter(pass as u32));
            if is_raster && pass == leader {
                let rendering;
                (rendering, framing) = self.attachments.add(scene, leader, last)?;
                self.ops.push(Op::BeginRendering(rendering));
            }
            for command in decl.command_range(pass) {
                let op = match decl.commands[command].get() {
                    Command::Bind { bindings, values, .. } => {
                        Op::Bind(self.bind(scene, command, bindings, values, framing)?)
                    }
                    Command::Attach { .. } | Command::Require { .. } => continue,
                    _ => Op::Command(command as u32),
                };
                self.ops.push(op);
            }
            if is_raster && pass == last {
                self.ops.push(Op::EndRendering);
            }
            if scene.labels || scene.queries != vk::QueryPool::null() {
                self.ops.push(Op::Leave(pass as u32));
            }
        }
        Ok(())
    }

    #[inline]
    fn bind(&mut self, scene: &Scene, command: usize, bindings: u32, values: u32, framing: Framing) -> Result<Bound> {
        let (place, constants) = scene.compiled.link_of(command);
        let (loaded, link) = (&scene.physical.programs[place], scene.compiled.links.get(place));
        let push = Span::new(self.pushed.len(), self.pushed.len() + link.push_bytes as usize);
        self.pushed.resize(push.end as usize, 0);
        self.pushes.extend(link.push.iter().map(|each| each.shifted(values, push.start)));
        Ok(Bound {
            pipeline: loaded.pipeline(framing)?,
            layout: loaded.layout.raw,
            point: loaded.point,
            intake: loaded.program.intake,
            table: loaded.program.table,
            sets: self.sets.add(scene, &loaded.sets, link, bindings, constants)?,
            push,
            push_stages: link.push_stages,
        })
    }
}
