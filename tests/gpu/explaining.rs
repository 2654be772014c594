//! From a real frame to its explanation: the dumps of `rdg bake`, `rdg plan`, `--save`, and debug labels.

use std::fs;
use std::path::Path;
use std::process::Command;

use rdg::ash::vk;
use rdg::{Config, DeviceConfig, Plan, Runtime};
use rdg_assets::Picture;
use rdg_assets::cube::Container;
use serde_json::Value;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/rdg/src/plan/tests/version-1.json");

/// Runs `rdg` in `folder`, expects this exit status, and returns its output or, if it failed, its message.
#[track_caller]
fn rdg(folder: &Path, status: i32, arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_rdg")).args(arguments).current_dir(folder).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments:?}: {err}");
    if status == 0 { out } else { err }
}

/// Bakes a small sky.
#[track_caller]
fn bake(folder: &Path, status: i32, options: &[&str]) -> String {
    Picture::from_fn(32, 16, |x, y| [x as f32, y as f32, 1.0, 1.0]).write_exr(&folder.join("sky.exr")).unwrap();
    rdg(folder, status, &[&["bake", "sky.exr", "--size", "8", "--filter", "unreal", "--validate"], options].concat())
}

#[test]
fn a_real_frame_explains_itself() {
    let folder = tempfile::tempdir().unwrap();
    let (here, read) = (folder.path(), |name| fs::read_to_string(folder.path().join(name)).unwrap());
    bake(here, 0, &["-o", "out", "--plan", "a.json", "--dot", "timed.dot", "--trace", "trace.json"]);
    bake(here, 0, &["-o", "out", "--plan", "b.json", "--disable", "reorder"]);
    bake(here, 0, &["-o", "out", "--plan", "again.json"]);
    assert_eq!(read("a.json"), read("again.json"));
    let plan = Plan::from_json(read("a.json")).unwrap();

    let trace: Value = serde_json::from_str(&read("trace.json")).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!(slices.count(), plan.batches().flat_map(|(_, batch)| batch.groups.concat()).count());
    assert!(read("timed.dot").contains("s on the GPU"));

    assert!(rdg(here, 0, &["plan", "check", "a.json", "b.json"]).contains("b.json: no hazard"));
    assert!(rdg(here, 0, &["plan", "why", "a.json", &plan.passes[1].name]).contains("Kept"));
    assert!(rdg(here, 0, &["plan", "diff", "a.json", "b.json"]).contains("~ frame"));
    rdg(here, 1, &["plan", "diff", "a.json", "b.json", "--exit-code"]);
    rdg(here, 0, &["plan", "diff", "a.json", "a.json", "--exit-code"]);
    assert_eq!(rdg(here, 0, &["plan", "dot", "a.json"]), plan.to_dot());
    rdg(here, 0, &["plan", "html", "a.json", "-o", "new/page.html"]);
    assert_eq!(read("new/page.html"), plan.to_html());
}

#[test]
fn a_saved_face_is_that_of_the_baked_cube() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let bake = |status, folder, save: [&str; 3]| bake(here, status, &[&["-o", folder, "--save"], &save[..]].concat());
    bake(0, "out", ["filter", "specular@mip=1,face=-z", "face.exr"]);
    let cubes = Container::Ktx2.decode(&fs::read(here.join("out/specular.ktx2")).unwrap()).unwrap();
    cubes[1].face(5).write_exr(&here.join("wanted.exr")).unwrap();
    assert_eq!(fs::read(here.join("face.exr")).unwrap(), fs::read(here.join("wanted.exr")).unwrap());

    assert!(bake(1, "none", ["filtre", "specular", "x.png"]).contains("the closest are \"specular/filter\""));
    bake(2, "none", ["filter", "specular@face=up", "x.png"]);
    bake(2, "none", ["filter", "specular", "x.jpg"]);
    assert!(!here.join("none").exists() && !here.join("x.png").exists());
}

#[test]
fn check_fails_on_a_hazard_and_past_a_budget() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    rdg(here, 0, &["plan", "check", FIXTURE, "--max-barriers", "22", "--max-memory", "96KiB"]);
    let message = rdg(here, 1, &["plan", "check", FIXTURE, "--max-barriers", "21", "--max-memory", "0.05 MiB"]);
    assert!(
        message.contains("22 barriers, where 21 are allowed; 98304 bytes of transient memory, where 52428"),
        "{message}"
    );
    rdg(here, 2, &["plan", "check", FIXTURE, "--max-memory", "64MB"]);

    let mut plan = Plan::open(FIXTURE).unwrap();
    let batches = plan.submissions.iter_mut().flat_map(|submission| &mut submission.batches);
    batches.filter(|batch| batch.level == 2).for_each(|batch| batch.before.clear());
    fs::write(here.join("racy.json"), plan.to_json()).unwrap();
    let message = rdg(here, 1, &["plan", "check", "racy.json", FIXTURE]);
    assert!(message.starts_with("error: racy.json: ") && message.contains("downsample"), "{message}");
}

#[test]
fn a_bad_file_gets_one_message_and_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let (here, whole) = (folder.path(), fs::read(FIXTURE).unwrap());
    fs::write(here.join("cut.json"), &whole[..5000]).unwrap();
    fs::write(here.join("sky.json"), r#"{"version": 1, "sh": []}"#).unwrap();
    fs::File::create(here.join("huge.json")).unwrap().set_len(1 << 30).unwrap();
    let causes =
        [("cut.json", "cut short"), ("sky.json", "not an rdg plan"), ("huge.json", "256 MiB"), ("none", "cannot read")];
    for (file, cause) in causes {
        for tool in [&["check", file][..], &["why", file, "x"], &["html", file, "-o", "out"], &["diff", FIXTURE, file]]
        {
            let message = rdg(here, 1, &[&["plan"], tool].concat());
            assert!(message.starts_with(&format!("error: {file}: ")) && message.contains(cause), "{message}");
            assert!(message.lines().count() == 1 && !here.join("out").exists());
        }
    }
    fs::write(here.join("plan.json"), &whole).unwrap();
    rdg(here, 1, &["plan", "dot", "plan.json", "-o", "./plan.json"]);
    assert_eq!(fs::read(here.join("plan.json")).unwrap(), whole);
}

#[test]
fn the_layer_knows_a_pass_by_its_debug_label() {
    let device = DeviceConfig { validate: true, ..DeviceConfig::default() };
    let mut runtime = Runtime::new(Config { device, ..Config::default() }).unwrap();
    let mut graph = runtime.graph();
    graph.compute("innocent").never_cull();
    graph.scope("post", |graph| {
        graph.compute("空 \"blur\"").never_cull().run(|commands| {
            let (device, buffer) = commands.raw();
            // SAFETY: a viewport of no width is invalid, so that the layer speaks; nothing draws with it.
            unsafe { device.cmd_set_viewport(buffer, 0, &[vk::Viewport::default()]) };
            Ok(())
        });
    });
    graph.execute().unwrap();
    let messages = runtime.device().messages().take();
    assert!(
        messages.len() == 1 && messages[0].contains("post / 空 \"blur\"") && !messages[0].contains("innocent"),
        "{messages:?}"
    );
}
