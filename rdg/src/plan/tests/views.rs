//! What the dump and the trace hold. That Graphviz and a browser show it is tested in the workspace's `viewers`.

use serde_json::Value;

use super::*;
use crate::plan::{PassTime, trace};

fn time(pass: usize, queue: Queue, start_ns: f64, end_ns: f64) -> PassTime {
    PassTime { pass, name: "\"a\\\n<空>".into(), scopes: vec!["sky".into(), "mips".into()], queue, start_ns, end_ns }
}

fn card<'a>(dot: &'a str, title: &str) -> &'a str {
    dot.lines().find(|line| line.starts_with("pass") && line.contains(&format!("<b>{title}</b>"))).expect(title)
}

#[test]
fn a_dump_has_ranges_barriers_scopes_and_grey_culled_passes() {
    let dot = plan(frame).to_dot();
    for wanted in ["mip 0, all faces", "mip 1, all faces", "■ TransferDst → ShaderRead"] {
        assert_has(card(&dot, "downsample ×6"), wanted);
    }
    assert_has(card(&dot, "scatter"), "compute queue");
    assert_has(card(&dot, "glass"), "merged");
    assert!(card(&dot, "find edges").contains("gray") && !card(&dot, "opaque").contains("gray"));
    assert_eq!(dot.matches("subgraph cluster_").count(), 3);
}

#[test]
fn a_dump_leaves_out_only_arrows_that_others_imply() {
    let plan = plan(|graph| {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| graph.texture(name, TextureDesc::d2(8, 8, Format::R8)));
        graph.raster("a").color(a);
        graph.raster("b").color(b).require(a.read(), SAMPLED);
        graph.raster("c").color(c);
        let mut last = graph.raster("d");
        last.color(d).never_cull();
        [a, b, c].iter().for_each(|source| _ = last.require(source.read(), SAMPLED));
    });
    let dot = plan.to_dot();
    let arrows: Vec<_> = dot.lines().filter(|line| line.contains(" -> ")).map(|line| &line[..14]).collect();
    assert_eq!(arrows, ["pass0 -> pass1", "pass1 -> pass3", "pass2 -> pass3"]);
}

#[test]
fn overlapping_passes_are_not_counted_twice() {
    let dot = plan(frame).to_timed_dot(&[time(1, Queue::Graphics, 1e3, 5e3), time(2, Queue::Graphics, 2e3, 6.5e3)]);
    assert_has(card(&dot, "downsample ×6"), "5.5 µs");
    assert!(!card(&dot, "opaque").contains("µs"));
}

#[test]
fn slices_of_one_track_never_overlap() {
    let spans = [(0.0, 3e3), (1e3, 4e3), (3e3, 5e3)].map(|(start, end)| time(0, Queue::Graphics, start, end));
    let times = [&spans[..], &[time(1, Queue::Compute, 6e3, 7.5e3)]].concat();
    let trace: Value = serde_json::from_str(&trace(&times)).unwrap();
    let slices: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    let numbers = slices.iter().map(|slice| ["tid", "ts", "dur"].map(|field| slice[field].as_f64().unwrap()));
    assert_eq!(numbers.collect::<Vec<_>>(), [[1.0, 0.0, 3.0], [2.0, 1.0, 3.0], [1.0, 3.0, 2.0], [3.0, 6.0, 1.5]]);
    assert_eq!(slices[0]["name"], times[0].name);
}
