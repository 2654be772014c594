//! Short ways to declare passes and to look into plans.

use rdg::plan::{Barrier, Fate, Load, Resource, Store};
use rdg::{Access, Format, Graph, Layout, PassId, Plan, Queue, Stages, State, Texture, TextureDesc};

pub const COLOR: TextureDesc = TextureDesc::d2(64, 64, Format::RGBA8);
pub const STORE: State = State::new(Stages::COMPUTE_SHADER, Access::SHADER_WRITE, Layout::General);
pub const SAMPLE: State = State::new(Stages::COMPUTE_SHADER, Access::SHADER_READ, Layout::ShaderRead);
pub const SHADE: State = State { stages: Stages::FRAGMENT_SHADER, ..SAMPLE };

/// The checked plan of a graph, on a device with this many queues.
pub fn plan_on(queues: u32, declare: impl FnOnce(&mut Graph)) -> Plan {
    let mut planner = rdg_validation::planner(queues);
    let mut graph = planner.graph();
    declare(&mut graph);
    graph.execute().unwrap_or_else(|error| panic!("{error}"));
    planner.last_plan().unwrap()
}

pub fn plan(declare: impl FnOnce(&mut Graph)) -> Plan {
    plan_on(1, declare)
}

pub fn import(graph: &mut Graph, name: &str, desc: TextureDesc) -> Texture {
    let kept = graph.persistent(name, desc).unwrap();
    graph.import(&kept)
}

/// A compute pass that samples `sources` and replaces `target`.
pub fn write(graph: &mut Graph, name: &str, sources: &[Texture], target: Texture) -> PassId {
    let mut pass = graph.compute(name);
    sources.iter().for_each(|source| _ = pass.require(source.read(), SAMPLE));
    pass.require(target.overwrite(), STORE).id()
}

/// A new texture, and a pass of the same name that writes it.
pub fn make(graph: &mut Graph, name: &str, sources: &[Texture], desc: TextureDesc) -> Texture {
    let texture = graph.texture(name, desc);
    write(graph, name, sources, texture);
    texture
}

/// A compute pass that only samples, and is never culled.
pub fn consume(graph: &mut Graph, name: &str, source: Texture) -> PassId {
    graph.compute(name).never_cull().require(source.read(), SAMPLE).id()
}

pub trait Lookup {
    fn pass(&self, name: &str) -> usize;
    fn resource(&self, name: &str) -> &Resource;
    fn culled(&self) -> Vec<&str>;
    /// The names of the passes at each level, with `+` between those that share a render pass.
    fn schedule(&self) -> Vec<String>;
    fn queue(&self, pass: &str) -> Queue;
    fn barriers_on(&self, resource: &str) -> Vec<&Barrier>;
    fn attachments(&self, pass: &str) -> Vec<(Layout, Load, Store)>;
    fn share_memory(&self, first: &str, second: &str) -> bool;
}

impl Lookup for Plan {
    fn pass(&self, name: &str) -> usize {
        self.passes.iter().position(|pass| pass.name == name).unwrap()
    }

    fn resource(&self, name: &str) -> &Resource {
        self.resources.iter().find(|resource| resource.name == name).unwrap()
    }

    fn culled(&self) -> Vec<&str> {
        self.passes.iter().filter(|pass| pass.fate == Fate::Culled).map(|pass| &*pass.name).collect()
    }

    fn schedule(&self) -> Vec<String> {
        let group =
            |group: &Vec<usize>| group.iter().map(|&pass| &*self.passes[pass].name).collect::<Vec<_>>().join("+");
        let batches = self.batches().filter(|(_, batch)| !batch.groups.is_empty());
        batches.map(|(_, batch)| batch.groups.iter().map(group).collect::<Vec<_>>().join(" ")).collect()
    }

    fn queue(&self, pass: &str) -> Queue {
        self.batches().find(|(_, batch)| batch.groups.concat().contains(&self.pass(pass))).unwrap().0
    }

    fn barriers_on(&self, resource: &str) -> Vec<&Barrier> {
        self.barriers()
            .filter(|barrier| barrier.target.is_some_and(|(index, _)| self.resources[index].name == resource))
            .collect()
    }

    fn attachments(&self, pass: &str) -> Vec<(Layout, Load, Store)> {
        let uses = self.passes[self.pass(pass)].uses.iter();
        uses.filter_map(|each| each.ops.map(|(load, store)| (each.state.layout, load, store))).collect()
    }

    fn share_memory(&self, first: &str, second: &str) -> bool {
        let index = |name| self.resources.iter().position(|resource| resource.name == name).unwrap();
        crate::oracle::share_memory(self, index(first), index(second))
    }
}
