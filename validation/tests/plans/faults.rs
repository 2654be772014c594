//! Each rule of the checker, on a plan that breaks only that rule, and the words it uses.

use rdg::plan::{Fate, Load, Store};
use rdg::{Access, Layout, Plan, Queue, Stages};
use rdg_validation::{Rule, check};

use crate::kit::*;

/// ```text
/// graphics:  a --> b           draw+over --> screen
/// compute:          `--> side --'
/// ```
fn sound() -> Plan {
    plan_on(3, |graph| {
        let a = make(graph, "a", &[], COLOR);
        let b = make(graph, "b", &[a], COLOR);
        let (side, screen) = (graph.texture("side", COLOR), import(graph, "screen", COLOR));
        graph.compute("side").on(Queue::Compute).require(b.read(), SAMPLE).require(side.overwrite(), STORE);
        graph.raster("draw").color(screen).require(side.read(), SHADE);
        graph.raster("over").color(screen);
        // SAFETY: a planner submits nothing.
        unsafe { graph.wait_before(screen, rdg::ash::vk::Semaphore::null(), 0) };
        graph.hand_over(screen, rdg::State::PRESENT);
    })
}

fn barriers(plan: &mut Plan, resource: usize) -> impl Iterator<Item = &mut rdg::plan::Barrier> {
    let batches = plan.submissions.iter_mut().flat_map(|submission| &mut submission.batches);
    let all = batches.flat_map(|batch| batch.before.iter_mut().chain(&mut batch.after));
    all.filter(move |barrier| barrier.target.is_some_and(|target| target.0 == resource))
}

fn groups(plan: &mut Plan) -> impl Iterator<Item = &mut Vec<usize>> {
    plan.submissions.iter_mut().flat_map(|submission| &mut submission.batches).flat_map(|batch| &mut batch.groups)
}

#[test]
fn each_rule_names_pass_resource_and_range() {
    type Damage = fn(&mut Plan);
    let cases: [(Rule, Damage); 17] = [
        (Rule::Form, |plan| plan.version = 0),
        (Rule::Form, |plan| groups(plan).next().unwrap().push(0)),
        (Rule::Form, |plan| plan.passes[2].uses[0].state.stages = Stages::FRAGMENT_SHADER),
        (Rule::Race, |plan| barriers(plan, 0).nth(1).unwrap().src.access = Access::empty()),
        (Rule::Race, |plan| plan.submissions[0].after_earlier_frames = false),
        (Rule::Race, |plan| plan.submissions.iter_mut().for_each(|submission| submission.after_host = false)),
        (Rule::Race, |plan| plan.submissions[1].waits.clear()),
        (Rule::Layout, |plan| barriers(plan, 0).nth(1).unwrap().dst.layout = Layout::TransferSrc),
        (Rule::Ownership, |plan| barriers(plan, 1).last().unwrap().dst.layout = Layout::General),
        (Rule::Contents, |plan| barriers(plan, 0).nth(1).unwrap().src.layout = Layout::Undefined),
        (Rule::Contents, |plan| plan.passes[4].uses[0].ops = Some((Load::Load, Store::DontCare))),
        (Rule::Contents, |plan| plan.passes[3].uses[0].ops = Some((Load::Load, Store::Store))),
        (Rule::Contents, |plan| {
            plan.passes[0].fate = Fate::Culled;
            groups(plan).next().unwrap().clear();
        }),
        (Rule::Contents, |plan| {
            plan.passes[3].uses[0].ops = Some((Load::Load, Store::Store));
            groups(plan).last().unwrap().reverse();
        }),
        (Rule::Overlap, |plan| {
            plan.resources[1].memory = plan.resources[0].memory;
            let call = &mut plan.submissions[0].batches.last_mut().unwrap().before;
            call.sort_by_key(|barrier| std::cmp::Reverse(barrier.target.unwrap().0));
            (call[0].src, call[0].hazard) = (rdg::State::ANYTHING, rdg::plan::Hazard::Aliasing);
        }),
        (Rule::Merge, |plan| plan.passes[4].uses[0].ops = Some((Load::Clear, Store::Store))),
        (Rule::Exit, |plan| plan.resources[3].exit[0].layout = Layout::General),
    ];
    let messages = cases.map(|(rule, damage)| {
        let mut plan = sound();
        damage(&mut plan);
        let sources = plan
            .passes
            .iter_mut()
            .map(|pass| &mut pass.source)
            .chain(plan.resources.iter_mut().map(|each| &mut each.source));
        sources.for_each(|source| (source.file, source.line) = ("frame.rs".into(), 1));
        let fault = check(&plan).unwrap_err();
        assert_eq!(fault.rule, rule, "{fault}");
        format!("{rule:?}: {fault}")
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_plan_too_large_to_check_is_refused() {
    let mut plan = plan(|graph| {
        _ = make(graph, "array", &[], rdg::TextureDesc::array(4096, 4096, 2048, rdg::Format::R8).all_mips())
    });
    let (whole, one) = (plan.passes[0].uses[0].clone(), |layer| rdg::Range {
        start: layer,
        end: layer + 1,
        ..plan.passes[0].uses[0].range
    });
    let layers: Vec<_> = (0..2048).map(|layer| rdg::plan::Use { range: one(layer), ..whole.clone() }).collect();
    plan.passes[0].uses = [layers, vec![whole; 20_000]].concat();
    assert!(check(&plan).unwrap_err().message.contains("too large"));
}
