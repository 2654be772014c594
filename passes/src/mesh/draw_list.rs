//! What one view draws in one pass, and the GPU culling that makes it.

use std::sync::Arc;

use rdg::{Buffer, Graph, Params, Pass, Raster, Read, ReadWrite, Sampled, Write};

use super::commands::{Draw, Item, Run};
use super::material::SLOTS;
use super::registry::Entry;
use super::shaders::CULL;
use super::visibility::{Frustum, Visible};
use super::{Culling, PassFlags, Scene};
use crate::Result;
use crate::shading::ViewParams;

#[derive(Clone, Copy, Params)]
struct Transforms {
    objects: Read<Buffer>,
    poses: Read<Buffer>,
}

/// The scene's tables in one graph.
#[derive(Clone, Copy)]
pub(crate) struct SceneBuffers {
    streams: [Buffer; 2],
    indices: Buffer,
    transforms: Transforms,
    deformations: Read<Buffer>,
    materials: Read<Buffer>,
    white: Sampled,
}

impl SceneBuffers {
    pub fn upload(graph: &mut Graph, scene: &mut Scene, white: Sampled) -> Result<Self> {
        let geometry = &mut scene.geometry;
        Ok(Self {
            streams: [geometry.positions.upload(graph)?, geometry.attributes.upload(graph)?],
            indices: geometry.indices.upload(graph)?,
            deformations: geometry.deformations.upload(graph)?.read(),
            transforms: Transforms {
                objects: scene.objects.upload(graph)?.read(),
                poses: scene.poses.upload(graph)?.read(),
            },
            materials: scene.material_data.upload(graph)?.read(),
            white,
        })
    }
}

/// A pass's cached commands in one graph.
#[derive(Clone, Copy)]
pub(crate) struct CachedBuffers {
    items: Buffer,
    slots: Buffer,
    draws: Buffer,
}

impl CachedBuffers {
    /// `None` unless the GPU has something of this pass to cull.
    pub fn upload(graph: &mut Graph, entry: &mut Entry, culling: Culling) -> Result<Option<Self>> {
        if culling == Culling::Host
            || entry.flags.contains(PassFlags::BACK_TO_FRONT)
            || entry.cached.sorted.draws.is_empty()
        {
            return Ok(None);
        }
        Ok(Some(Self {
            items: entry.cached.items.upload(graph)?,
            slots: entry.slots.upload(graph)?,
            draws: entry.draws.upload(graph)?,
        }))
    }
}

#[derive(Params)]
struct Cull {
    view: ViewParams,
    transforms: Transforms,
    items: Read<Buffer>,
    slots: Read<Buffer>,
    draws: ReadWrite<Buffer>,
    visible: Write<Buffer>,
    item_count: u32,
    eye_count: u32,
}

#[derive(Params)]
struct MeshParams {
    view: ViewParams,
    transforms: Transforms,
    visible: Read<Buffer>,
    #[param(optional)]
    deformations: Read<Buffer>,
    #[param(optional)]
    materials: Read<Buffer>,
}

macro_rules! map_params {
    ($($name:ident),*) => {
        #[derive(Params)]
        struct MapParams {
            $(#[param(optional)] $name: Sampled),*
        }

        impl From<[Sampled; SLOTS]> for MapParams {
            fn from([$($name),*]: [Sampled; SLOTS]) -> Self {
                Self { $($name),* }
            }
        }
    };
}

map_params!(
    base_color_map,
    metallic_roughness_map,
    normal_map,
    occlusion_map,
    emissive_map,
    specular_map,
    specular_color_map,
    layer_color_map,
    layer_weight_map,
    layer_roughness_map,
    layer_normal_map,
    light_map
);

#[derive(Clone)]
struct Part {
    runs: Arc<[Run]>,
    draws: Buffer,
    visible: Buffer,
}

/// The sorted, merged and culled commands of one mesh pass for one view, valid in the graph that made it.
#[derive(Clone)]
pub struct DrawList {
    scene: SceneBuffers,
    view: ViewParams,
    parts: Vec<Part>,
}

impl DrawList {
    pub(crate) fn new(
        graph: &mut Graph,
        entry: &Entry,
        cached: Option<CachedBuffers>,
        scene: SceneBuffers,
        view: ViewParams,
        frustum: &Frustum,
    ) -> Result<Self> {
        let mut list = Self { scene, view, parts: Vec::new() };
        if entry.flags.contains(PassFlags::BACK_TO_FRONT) {
            let (runs, visible) = frustum.back_to_front([&entry.cached, &entry.dynamic]);
            list.add(graph, runs.into(), &visible);
            return Ok(list);
        }
        match cached {
            Some(cached) => list.cull(graph, entry, cached, frustum.eye_count())?,
            None => list.add(graph, entry.cached.sorted.runs.clone(), &frustum.by_state(&entry.cached)),
        }
        list.add(graph, entry.dynamic.sorted.runs.clone(), &frustum.by_state(&entry.dynamic));
        Ok(list)
    }

    fn add(&mut self, graph: &mut Graph, runs: Arc<[Run]>, Visible { draws, items }: &Visible) {
        if !draws.is_empty() {
            self.parts.push(Part {
                runs,
                draws: graph.buffer_from("draws", draws),
                visible: graph.buffer_from("visible", items),
            });
        }
    }

    fn cull(&mut self, graph: &mut Graph, entry: &Entry, cached: CachedBuffers, eye_count: u32) -> Result<()> {
        let draws = graph.buffer("draws", cached.draws.size());
        let visible = graph.buffer("visible", cached.items.size());
        graph.copy(cached.draws, draws);
        let cull = Cull {
            view: self.view,
            transforms: self.scene.transforms,
            items: cached.items.read(),
            slots: cached.slots.read(),
            draws: draws.read_write(),
            visible: visible.overwrite(),
            item_count: entry.cached.items.len() as u32,
            eye_count,
        };
        // By capacity, which seldom changes, and in rows that no device's limit is below.
        let groups = (cached.items.size() / size_of::<Item>() as u64).div_ceil(64) as u32;
        let groups = [groups.min(1 << 15), groups.div_ceil(1 << 15), 1];
        graph.compute(format_args!("cull {}", entry.name)).dispatch(&CULL.compute_pipeline(())?, cull, groups);
        self.parts.push(Part { runs: entry.cached.sorted.runs.clone(), draws, visible });
        Ok(())
    }

    /// How many indirect calls [`draw`](Self::draw) makes.
    pub fn calls(&self) -> usize {
        self.parts.iter().map(|part| part.runs.len()).sum()
    }

    /// The calls that need a new copy of the colour behind them.
    pub(crate) fn glass_layers(&self) -> impl Iterator<Item = usize> {
        let runs = self.parts.iter().flat_map(|part| part.runs.iter());
        runs.enumerate().filter_map(|(call, run)| run.new_layer.then_some(call))
    }

    /// Draws it all in `pass`. `params` are what the pass's shaders take besides the view, scene and material.
    pub fn draw(&self, pass: &mut Pass<Raster>, params: impl Params) {
        self.draw_calls(pass, 0..self.calls(), params);
    }

    pub(crate) fn draw_calls(&self, pass: &mut Pass<Raster>, calls: std::ops::Range<usize>, params: impl Params) {
        let SceneBuffers { streams, indices, transforms, deformations, materials, white } = self.scene;
        if !calls.is_empty() {
            pass.vertices(0, streams[0]).vertices(1, streams[1]).indices(indices);
        }
        let runs = self.parts.iter().flat_map(|part| part.runs.iter().map(move |run| (part, run)));
        for (part, Run { state, draws, .. }) in runs.take(calls.end).skip(calls.start) {
            let mesh =
                MeshParams { view: self.view, transforms, visible: part.visible.read(), deformations, materials };
            let maps = MapParams::from(std::array::from_fn(|slot| {
                let map = state.maps.as_ref().and_then(|maps| maps[slot].as_ref());
                map.map_or(white, |(texture, sampler)| texture.sampled(*sampler))
            }));
            let bytes = |draw: usize| (draw * size_of::<Draw>()) as u64;
            let arguments = part.draws.slice(bytes(draws.start)..bytes(draws.end));
            pass.bind(&state.pipeline, (mesh, maps, &params)).draw_indexed_indirect(arguments, None);
        }
    }
}
