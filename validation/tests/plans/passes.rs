//! Merging, loads and stores, queues, order-only edges and scopes.

use rdg::plan::{Hazard, Load, Obstacle, Store};
use rdg::{Format, Graph, Layout, Queue, Stages, Texture, TextureDesc, Usage};

use crate::kit::*;

#[test]
fn raster_passes_merge_unless_something_stands_between_them() {
    let obstacle = |second: fn(&mut Graph, Texture, Texture)| {
        let plan = plan(|graph| {
            let (screen, other) = (import(graph, "screen", COLOR), import(graph, "other", COLOR));
            graph.raster("first").never_cull().color(screen);
            second(graph, screen, other);
        });
        let obstacle = plan.passes[plan.pass("second")].merge.unwrap().obstacle;
        assert_eq!(obstacle.is_none(), plan.schedule() == ["first+second"]);
        obstacle
    };
    assert_eq!(obstacle(|graph, screen, _| _ = graph.raster("second").color(screen)), None);
    assert_eq!(
        obstacle(|graph, screen, other| _ = graph.raster("second").color(screen).color(other)),
        Some(Obstacle::Attachments)
    );
    assert_eq!(
        obstacle(|graph, screen, _| _ = graph.raster("second").color(screen.cleared([0.0; 4]))),
        Some(Obstacle::Clears)
    );
    let needs_a_barrier = obstacle(|graph, screen, other| {
        write(graph, "between", &[], other);
        graph.raster("second").color(screen).require(other.read(), SHADE);
    });
    assert_eq!(needs_a_barrier, Some(Obstacle::Barrier(1)));
}

#[test]
fn samples_are_resolved_and_not_stored() {
    let plan = plan(|graph| {
        let (samples, screen) = (graph.texture("samples", COLOR.with_samples(4)), import(graph, "screen", COLOR));
        graph.raster("opaque").color(samples);
        graph.raster("glass").color(samples.resolve_to(screen));
    });
    assert_eq!(plan.schedule(), ["opaque+glass"]);
    assert_eq!((plan.attachments("opaque")[0].1, plan.attachments("glass")[0].2), (Load::Clear, Store::DontCare));
}

#[test]
fn a_resolve_into_a_slice_of_a_volume_ends_a_render_pass_like_any_other() {
    let plan = plan(|graph| {
        let samples = graph.texture("samples", COLOR.with_samples(4));
        let volume = import(graph, "volume", TextureDesc::d3(64, 64, 4, COLOR.format));
        graph.raster("opaque").color(samples);
        graph.raster("glass").color(samples.resolve_to(volume.layer(0)));
        graph.raster("more").color(samples).never_cull();
    });
    assert_eq!(plan.schedule(), ["opaque+glass", "more"]);
    assert_eq!(plan.passes[plan.pass("more")].merge.unwrap().obstacle, Some(Obstacle::Resolves));
}

#[test]
fn usage_is_inferred() {
    let plan = plan(|graph| {
        let (t, buffer) = (make(graph, "t", &[], COLOR), graph.buffer("buffer", 64 * 64 * 4));
        consume(graph, "sample", t);
        graph.transfer("copy").never_cull().copy(t, buffer);
    });
    assert_eq!(plan.resource("t").usage, Usage::STORAGE | Usage::SAMPLED | Usage::COPY_SRC);
    assert_eq!(plan.resource("buffer").usage, Usage::COPY_DST);
}

#[test]
fn disjoint_ranges_of_a_buffer_do_not_wait_for_each_other() {
    let plan = plan(|graph| {
        let buffer = graph.buffer("buffer", 64);
        for (name, bytes) in [("low", 0..32), ("high", 32..64), ("middle", 16..48)] {
            graph.transfer(name).fill(buffer.slice(bytes), 0);
        }
        _ = graph.read_back(buffer);
    });
    assert_eq!(plan.schedule(), ["low high", "middle", "read back"]);
}

#[test]
fn one_graph_runs_on_three_queues_and_on_one() {
    let declare = |graph: &mut Graph| {
        let (input, lit, screen) =
            (graph.texture("input", COLOR), graph.texture("lit", COLOR), import(graph, "screen", COLOR));
        graph.transfer("upload").on(Queue::Transfer).upload(input, &[0u32; 64 * 64]);
        graph.compute("light").on(Queue::Compute).require(input.read(), SAMPLE).require(lit.overwrite(), STORE);
        graph.raster("draw").color(screen).require(lit.read(), SHADE);
    };
    let (three, one) = (plan_on(3, declare), plan_on(1, declare));
    assert_eq!(
        ["upload", "light", "draw"].map(|pass| three.queue(pass)),
        [Queue::Transfer, Queue::Compute, Queue::Graphics]
    );
    assert_eq!(
        three.barriers().filter_map(|barrier| barrier.transfer).collect::<Vec<_>>(),
        [(2, 1), (2, 1), (1, 0), (1, 0)]
    );
    assert_eq!((one.submissions.len(), one.schedule()), (1, three.schedule()));
}

#[test]
fn what_is_readied_for_another_queue_takes_a_call_of_its_own_only_at_the_end_of_a_submission() {
    let plan = plan_on(3, |graph| {
        let a = make(graph, "a", &[], COLOR);
        let b = make(graph, "b", &[a], COLOR);
        let c = make(graph, "c", &[b], COLOR);
        graph.compute("side").on(Queue::Compute).never_cull().require(a.read(), SAMPLE).require(c.read(), SAMPLE);
    });
    let calls = plan.submissions[0].batches.iter().map(|batch| [batch.before.len(), batch.after.len()]);
    assert_eq!(calls.collect::<Vec<_>>(), [[1, 0], [1, 0], [2, 0], [2, 1]]);
}

#[test]
fn an_order_only_edge_waits_for_every_stage_and_may_point_backwards() {
    let plan = plan(|graph| {
        let screen = import(graph, "screen", COLOR);
        let first = graph.raster("first").color(screen).id();
        graph.raster("second").color(screen).after(first);
        let last = graph.compute("declared last").never_cull().id();
        graph.order(last, first);
    });
    assert_eq!(plan.schedule(), ["declared last", "first", "second"]);
    let waits = plan.barriers().filter(|barrier| barrier.hazard == Hazard::Order);
    assert_eq!(
        waits.map(|barrier| (barrier.src.stages, barrier.dst.stages)).collect::<Vec<_>>(),
        [(Stages::ALL_COMMANDS, Stages::ALL_COMMANDS); 2]
    );
}

#[test]
fn declared_barriers_are_batched_like_any_other() {
    let plan = plan(|graph| {
        for name in ["a", "b"] {
            let texture = graph.texture(name, TextureDesc::d2(8, 8, Format::R32U));
            graph.clear(texture, [0u32; 4]);
            graph.compute(name).never_cull().require(texture.read(), rdg::State { layout: Layout::General, ..SAMPLE });
        }
    });
    assert_eq!((plan.schedule(), plan.barrier_calls()), (vec!["clear clear".to_owned(), "a b".to_owned()], 2));
}

#[test]
fn scopes_nest() {
    let plan = plan(|graph| {
        graph.scope("post", |graph| {
            let bloom = graph.scope("bloom", |graph| make(graph, "blur", &[], COLOR));
            consume(graph, "tone", bloom);
        });
        graph.compute("outside");
    });
    let scopes: Vec<_> = plan.scopes.iter().map(|scope| (&*scope.name, scope.parent)).collect();
    assert_eq!(scopes, [("post", None), ("bloom", Some(0))]);
    assert_eq!(plan.passes.iter().map(|pass| pass.scope).collect::<Vec<_>>(), [Some(1), Some(0), None]);
}
