use super::*;
use crate::plan::Budget;

fn why(name: &str) -> String {
    plan(frame).why(name).unwrap()
}

#[test]
fn a_culled_pass_is_told_what_became_of_its_writes() {
    assert_has(&why("draw edges"), "Culled\n    \"overlay\" is not read afterwards, read back or exported");
    assert_has(&why("find edges"), "Culled\n    \"edges\" is read by \"draw edges\", which is culled too");
    assert_has(&why("wasted"), "Culled\n    \"picture\" is overwritten by \"post/tone map\" before it is read");
    assert_has(&plan(|graph| _ = graph.compute("idle")).why("idle").unwrap(), "Culled\n    it writes nothing");
}

#[test]
fn a_kept_pass_is_told_who_needs_it() {
    assert_has(&why("scatter"), "Kept\n    it writes \"fog\", needed by \"opaque\"");
    assert_has(&why("scatter"), "on the compute queue");
    assert_has(&why("read back"), "it writes \"read-back\", which the host reads");
}

#[test]
fn a_barrier_names_both_accesses() {
    let text = why("post/blur#2");
    assert_has(&text, "Waits for\n    \"post/blur#1\": read after write of \"soft\"");
    assert_has(&text, "read after write, ColorAttachment → ShaderRead\n      after \"post/blur#1\" overwrites it as");
    assert_has(&text, "before \"post/blur#2\" reads it as");
    let text = why("downsample#3");
    let (_, shared) = text.split_once("Barriers shared with other passes").unwrap();
    assert_has(shared, "\"sky\" [mip 0, all faces] at level 2: read after write, TransferDst → ShaderRead");
}

#[test]
fn merging_is_explained_either_way() {
    assert_has(&why("glass"), "shares a render pass with \"opaque\"");
    assert_has(&why("flare"), "not merged with \"glass\": their attachments differ");
}

#[test]
fn a_resource_lists_exactly_those_that_share_its_bytes() {
    let plan = plan(frame);
    let mut pairs = 0;
    for one in &plan.resources {
        let text = without_sources(&plan.why(&one.name).unwrap());
        for other in plan.resources.iter().filter(|other| other.name != one.name) {
            let shares = one.memory.zip(other.memory).is_some_and(|(a, b)| {
                a.heap == b.heap && a.offset.max(b.offset) < (a.offset + a.size).min(b.offset + b.size)
            });
            assert_eq!(text.contains(&format!("    \"{}\", from level", other.name)), shares, "{}: {text}", other.name);
            pairs += usize::from(shares);
        }
    }
    assert!(pairs > 0);
}

#[test]
fn every_name_comes_with_its_source_line() {
    let line = line!() + 2;
    let plan = plan(|graph| {
        let buffer = graph.buffer("counts", 16);
        graph.transfer("zero").fill(buffer, 0).never_cull();
    });
    let text = plan.why("zero").unwrap();
    assert!(text.starts_with(&format!("transfer pass \"zero\" ({}:{})", file!(), line + 1)), "{text}");
    assert!(text.contains(&format!("overwrites \"counts\" ({}:{line})", file!())), "{text}");
}

#[test]
fn equal_names_are_told_apart_and_wrong_ones_get_an_offer() {
    assert_has(&why("downsample"), "2 more, which can be asked for by these names:\n  \"sky/mips/downsample#5\"");
    assert_eq!(why("mips/downsample#6"), why("sky/mips/downsample#6"));
    assert_has(&why("downsample#6"), "\"sky\" [mip 1, face -Z]");
    let error = plan(frame).why("Tonemap").unwrap_err().to_string();
    assert_has(&error, "no pass or resource is named \"Tonemap\"; the closest are \"post/tone map\"");
}

#[test]
fn a_diff_shows_an_edit_where_it_acts() {
    let chain = |names: &[&str], format| {
        plan(|graph| {
            let mut last = None::<crate::Texture>;
            for &name in names {
                let texture = graph.texture(name, TextureDesc::d2(8, 8, if name == "d" { format } else { Format::R8 }));
                let mut pass = graph.raster(name);
                pass.color(texture).never_cull();
                last.replace(texture).map(|last| pass.require(last.read(), SAMPLED));
            }
        })
    };
    let old = chain(&["a", "b", "c", "d"], Format::R8);
    let text = old.diff(&chain(&["new", "a", "b", "c", "d"], Format::R16F)).to_string();
    assert_has(&text, "+ pass \"new\"\n");
    assert_has(&text, "~ pass \"a\"\n");
    assert_has(&text, "    + waits for \"new\" (read after write)");
    assert_has(&text, "    \"b\": level 2 → level 3");
    assert_has(&text, "~ resource \"d\"\n    - transient, 8x8 R8\n    + transient, 8x8 R16F");
    assert_has(&old.diff(&chain(&["a", "b", "c"], Format::R8)).to_string(), "- pass \"d\"\n");
}

#[test]
fn a_diff_ignores_source_lines_and_nothing_else() {
    let old = plan(frame);
    let mut new = old.clone();
    new.passes.iter_mut().for_each(|pass| pass.source.line += 7);
    assert_eq!(old.diff(&new).to_string(), "the plans are the same");

    let batches = new.submissions.iter_mut().flat_map(|submission| &mut submission.batches);
    batches.for_each(|batch| batch.groups.reverse());
    assert!(!old.diff(&new).is_empty());
}

#[test]
fn a_budget_holds_at_its_limit_and_fails_past_it() {
    let plan = plan(frame);
    let (barriers, calls, bytes) =
        (plan.barriers().count() as u64, plan.barrier_calls() as u64, plan.transient_bytes());
    let exact = Budget { barriers: Some(barriers), barrier_calls: Some(calls), transient_bytes: Some(bytes) };
    assert_eq!((exact.check(&plan), Budget::default().check(&plan)), (Ok(()), Ok(())));
    let error = Budget { barrier_calls: Some(1), transient_bytes: Some(bytes - 1), ..exact }.check(&plan).unwrap_err();
    assert_has(
        &error.to_string(),
        &format!("over budget: {calls} barrier calls, where 1 are allowed; {bytes} bytes of"),
    );
}
