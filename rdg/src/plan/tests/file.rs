use serde_json::{Value, json};

use super::*;
use crate::plan::FileError;

#[test]
fn the_same_graph_gives_the_same_bytes_and_they_read_back() {
    let (first, second) = (plan(frame), plan(frame));
    assert_eq!(first.to_json(), second.to_json());
    assert_eq!(Plan::from_json(first.to_json()).unwrap(), first);
    let empty = plan(|_| {});
    assert_eq!(Plan::from_json(empty.to_json()).unwrap(), empty);
}

#[test]
fn version_1_opens() {
    let plan = Plan::from_json(VERSION_1).unwrap();
    assert_eq!((plan.passes.len(), plan.passes[8].name.as_str()), (18, "opaque"));
    assert_has(&plan.why("glass").unwrap(), "shares a render pass with \"opaque\"");
    if Plan::VERSION == 1 {
        assert_eq!(plan.to_json(), VERSION_1, "the format changed, so its version must");
    }
}

#[test]
fn a_file_that_an_editor_saved_again_is_the_same_plan() {
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(VERSION_1).unwrap()).unwrap();
    let saved = format!("\u{feff}{}", pretty.replace('\n', "\r\n"));
    assert_eq!(Plan::from_json(saved).unwrap(), Plan::from_json(VERSION_1).unwrap());
}

#[test]
fn a_file_that_is_cut_anywhere_is_reported_as_cut() {
    let json = plan(|graph| _ = graph.compute("空\n\"").never_cull()).to_json();
    for length in 0..json.trim_end().len() {
        let result = Plan::from_json(&json.as_bytes()[..length]);
        assert!(matches!(result, Err(FileError::Truncated)), "at {length}: {result:?}");
    }
}

#[test]
fn other_files_are_told_from_plans() {
    let others: [&[u8]; 6] =
        [b"\x89PNG\r\n", b"digraph {}", b"{\"version\": 1}", b"[1, 2]", b"null", b"\xff\xfe{\0}\0"];
    for other in others {
        assert!(matches!(Plan::from_json(other), Err(FileError::Foreign(_))), "{other:?}");
    }
    let newer = Plan::from_json(r#"{"format": "rdg-plan", "version": 7, "passes": "anything"}"#).unwrap_err();
    assert_eq!(newer.to_string(), "it is a plan of version 7, and this rdg reads up to version 1; update rdg");
    assert!(matches!(Plan::from_json(vec![0; Plan::MAX_FILE_BYTES + 1]), Err(FileError::TooLarge)));
}

#[test]
fn a_contradiction_is_named_by_its_path() {
    let cases = [
        ("/scopes/0/parent", json!(1), "scopes[0]: it names scope 1, which does not precede it"),
        ("/passes/1/uses/0/resource", json!(99), "passes[1]: uses[0]: it names resource 99, but there are 10"),
        ("/passes/1/uses/0/range/mip", json!(2), "passes[1]: uses[0]: the range (mip 2, layer 0) is not within"),
        ("/resources/0/memory/offset", json!(u64::MAX), "resources[0]: its memory reaches past the end of heap"),
        ("/submissions/0/waits", json!([0]), "submissions[0]: it names submission 0, which does not precede it"),
        ("/passes/0/kind", json!("magic"), "unknown variant `magic`"),
    ];
    for (path, value, message) in cases {
        let mut file: Value = serde_json::from_str(VERSION_1).unwrap();
        *file.pointer_mut(path).unwrap() = value;
        assert_has(&Plan::from_json(file.to_string()).unwrap_err().to_string(), message);
    }
}

/// Changes one value somewhere below `value`, mostly to another of its type, so that most files still parse.
fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Object(fields) => random.choice(fields.values_mut()).into_iter().for_each(|field| mutate(field, random)),
        Value::Array(items) if !items.is_empty() => {
            let (one, other) = (random.usize(..items.len()), random.usize(..items.len()));
            match random.u8(..24) {
                0 => drop(items.remove(one)),
                1 => items.insert(other, items[one].clone()),
                2 => items.swap(one, other),
                _ => mutate(&mut items[one], random),
            }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) => {
            *text = random.choice(["", "culled", "D3", "Cube", "DEPTH", "0xff", "\0<"]).unwrap().into()
        }
        _ if random.u8(..8) == 0 => *value = Value::Null,
        _ if random.bool() => *value = random.u64(..20).into(),
        _ => *value = random.choice([0, 255, 65536, u32::MAX.into(), u64::MAX]).unwrap().into(),
    }
}

#[test]
fn no_tool_panics_on_a_file_that_opens() {
    let (original, file) = (Plan::from_json(VERSION_1).unwrap(), serde_json::from_str::<Value>(VERSION_1).unwrap());
    let rounds = std::env::var("RDG_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let mut opened = 0;
    for seed in 0..rounds {
        let (mut file, mut random) = (file.clone(), fastrand::Rng::with_seed(seed));
        for _ in 0..random.usize(1..4) {
            let part = random.choice(["scopes", "passes", "passes", "resources", "resources", "heaps", "submissions"]);
            mutate(&mut file[part.unwrap()], &mut random);
        }
        if let Ok(plan) = Plan::from_json(file.to_string()) {
            opened += 1;
            drop((plan.to_dot(), plan.to_html(), plan.why("sky"), plan.why("blur")));
            assert_eq!(plan.diff(&original).is_empty(), original.diff(&plan).is_empty(), "seed {seed}");
        }
    }
    assert!((rounds / 5..rounds * 4 / 5).contains(&opened), "{opened} of {rounds} opened");
}
