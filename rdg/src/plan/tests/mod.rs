//! The tools, on frames from the compiler and on the stored file of version 1.

mod file;
mod reasons;
mod views;

use super::Plan;
use crate::{Access, Face, Format, Graph, Layout, Planner, Profile, Queue, Stages, State, TextureDesc};

const SAMPLED: State = State::new(Stages::FRAGMENT_SHADER, Access::SHADER_READ, Layout::ShaderRead);
const COMPUTED: State = State::new(Stages::COMPUTE_SHADER, Access::SHADER_WRITE, Layout::General);

/// What the first release wrote for [`frame`]. It must open for ever; never write it again.
const VERSION_1: &str = include_str!("version-1.json");

fn plan(declare: impl FnOnce(&mut Graph)) -> Plan {
    let mut planner = Planner::new(Profile::simulated(3));
    let mut graph = planner.graph();
    declare(&mut graph);
    graph.plan().unwrap()
}

/// A frame with a little of everything: faces and mips, scopes, a second queue, merged, unmerged and culled passes,
/// shared memory, an export and a read-back.
fn frame(graph: &mut Graph) {
    let flat = TextureDesc::d2(64, 64, Format::RGBA16F);
    let sky = graph.texture("sky", TextureDesc::cube(16, Format::RGBA16F).with_mips(2));
    graph.scope("sky", |graph| {
        graph.transfer("capture").clear(sky.mip(0), [1.0; 4]);
        graph.scope("mips", |graph| {
            for face in Face::ALL {
                graph.raster("downsample").color(sky.mip(1).face(face).overwrite()).require(sky.mip(0).read(), SAMPLED);
            }
        });
    });
    let fog = graph.texture("fog", flat);
    graph.compute("scatter").on(Queue::Compute).require(fog.overwrite(), COMPUTED);

    let [scene, soft, softer, picture, edges, overlay] =
        ["scene", "soft", "softer", "picture", "edges", "overlay"].map(|name| graph.texture(name, flat));
    let depth = graph.texture("depth", TextureDesc::d2(64, 64, Format::D32S8));
    graph.raster("opaque").color(scene).depth(depth).require(sky.read(), SAMPLED).require(fog.read(), SAMPLED);
    graph.raster("glass").color(scene).depth(depth);
    graph.raster("flare").color(scene);
    graph.raster("find edges").color(edges).require(scene.read(), SAMPLED);
    graph.raster("draw edges").color(overlay).require(edges.read(), SAMPLED);
    graph.scope("post", |graph| {
        graph.raster("blur").color(soft).require(scene.read(), SAMPLED);
        graph.raster("blur").color(softer).require(soft.read(), SAMPLED);
        graph.transfer("wasted").clear(picture, [0.0; 4]);
        graph.raster("tone map").color(picture.overwrite()).require(softer.read(), SAMPLED);
    });
    graph.export(picture).unwrap();
    graph.hand_over(picture, SAMPLED);
    drop(graph.read_back(picture));
}

/// `text` without its `(file:line)`, which every edit of these tests would change.
fn without_sources(text: &str) -> String {
    let mut parts = text.split(" (rdg/src/");
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.map(|part| part.split_once(')').unwrap().1)).collect()
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(without_sources(text).contains(wanted), "no {wanted:?} in:\n{text}");
}
