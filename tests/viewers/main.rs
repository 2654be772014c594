//! The dump and the page, in the programs that show them. Needs `dot` and `chromium` on the PATH, or another build
//! of Chromium in the variable `CHROMIUM`.

use std::fs;
use std::process::Command;

use rdg::{Plan, Planner, Profile};
use rdg_validation::workloads::{Renderer, Workload};
use serde_json::{Value, json};

/// Names, and how every tool shows them.
const HOSTILE: [(&str, &str); 9] = [
    (r#""]; evil [label=""#, r#""]; evil [label=""#),
    (r"back\N\l\", r"back\N\l\"),
    ("</script><script>window.broken=1</script>", "</script><script>window.broken=1</script>"),
    ("<img src=x onerror='window.broken=1'>", "<img src=x onerror='window.broken=1'>"),
    ("<!--<script>]]>{data}", "<!--<script>]]>{data}"),
    ("&amp; &lt;b&gt; & &#10;", "&amp; &lt;b&gt; & &#10;"),
    ("two\nlines\r\0\u{1b}\u{202e}", r"two\nlines\r\u{0}\u{1b}\u{202e}"),
    ("天空の光 하늘 🌞", "天空の光 하늘 🌞"),
    ("", "(unnamed)"),
];

/// A frame in which a scope, a pass and a texture have each of the names.
fn hostile_plan() -> Plan {
    let mut planner = Planner::new(Profile::simulated(1));
    let mut graph = planner.graph();
    for (name, _) in HOSTILE {
        let texture = graph.texture(name, rdg::TextureDesc::d2(4, 4, rdg::Format::R8));
        graph.scope(name, |graph| _ = graph.raster(name).color(texture).never_cull());
    }
    let plan = graph.plan().unwrap();
    assert_eq!(Plan::from_json(plan.to_json()).unwrap(), plan);
    plan
}

fn plan_of(workload: &Workload) -> Plan {
    let mut planner = Planner::new(Profile::simulated(3));
    let mut renderer = Renderer::new(workload).unwrap();
    renderer.run(planner.graph(), &workload.setup, 0).unwrap();
    renderer.run(planner.graph(), &workload.steady, 1).unwrap();
    planner.last_plan().unwrap()
}

fn output(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}: {err}");
    (out, err)
}

/// Graphviz's own account of what it draws, and where.
fn layout(plan: &Plan) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, plan.to_dot()).unwrap();
    let (json, warnings) = output(Command::new("dot").arg("-Tjson").arg(file.path()));
    assert_eq!(warnings, "");
    serde_json::from_str(&json).unwrap()
}

fn texts(object: &Value) -> impl Iterator<Item = &str> {
    object["_ldraw_"].as_array().unwrap().iter().filter_map(|operation| operation["text"].as_str())
}

/// Opens the page of `plan`, runs `body` there as a function, and returns its result.
fn browse(plan: &Plan, body: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let (page, driver) = (folder.path().join("plan.html"), include_str!("driver.js"));
    let html =
        plan.to_html().replace("<head>", &format!("<head><script>{driver}\ndrive(() => {{ {body} }});</script>"));
    fs::write(&page, html).unwrap();

    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--window-size=1400,900"]);
    // Chromium's sandbox refuses to start as root, which CI containers often are.
    chromium.args((output(Command::new("id").arg("-u")).0.trim() == "0").then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let (dom, _) = output(chromium.arg("--dump-dom").arg(&page));
    let result = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).expect("no result").0;
    let result: Value = serde_json::from_str(result).unwrap();
    assert_eq!(result["errors"], json!([]));
    result["value"].clone()
}

#[test]
fn graphviz_draws_hostile_names_as_text() {
    let layout = layout(&hostile_plan());
    let objects = layout["objects"].as_array().unwrap();
    assert_eq!(objects.len(), 2 * HOSTILE.len(), "a cluster and a box for each name, and nothing else");
    for (_, shown) in HOSTILE {
        let count = objects.iter().flat_map(texts).filter(|&text| text == shown).count();
        assert_eq!(
            count,
            3,
            "{shown} as a scope, a pass and a texture in {:?}",
            objects.iter().flat_map(texts).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_hundred_passes_fit_the_width_of_a_screen_with_few_arrows() {
    let plan = plan_of(&Workload::deferred([1920, 1080]));
    let layout = layout(&plan);
    let objects = layout["objects"].as_array().unwrap();
    assert!(plan.passes.len() >= 100);
    for pass in &plan.passes {
        assert!(objects.iter().flat_map(texts).any(|text| text.starts_with(&pass.name)), "{} is missing", pass.name);
    }
    let width: f64 = layout["bb"].as_str().unwrap().split(',').nth(2).unwrap().parse().unwrap();
    let arrows = layout["edges"].as_array().unwrap().len();
    assert!(width < 2560.0 && arrows < objects.len() * 3 / 2, "{width} points wide, {arrows} arrows");
}

#[test]
fn the_page_shows_hostile_names_as_text() {
    let seen = browse(
        &hostile_plan(),
        r##"const titles = [];
        for (const chip of all(".chip")) titles.push(click(chip) && text("aside h2"));
        view("memory");
        view("lifetimes");
        for (const name of all("#lifetimes a.name")) titles.push(click(name) && text("aside h2"));
        return { titles, broken: window.broken ?? all("img").length };"##,
    );
    let passes = HOSTILE.map(|(_, shown)| format!("{shown}/{shown}"));
    let resources = HOSTILE.map(|(_, shown)| shown.to_owned());
    assert_eq!(seen, json!({ "titles": ([passes, resources].concat()), "broken": 0 }));
}

#[test]
fn the_page_gives_reasons_and_states_on_click() {
    let plan = Plan::open(concat!(env!("CARGO_MANIFEST_DIR"), "/rdg/src/plan/tests/version-1.json")).unwrap();
    let seen = browse(
        &plan,
        r##"const seen = { queues: texts(".heading > div").slice(2), merged: texts(".merged .chip") };
        click(named(".chip", "post/wasted"));
        seen.culled = text("aside p");
        click(named(".chip", "sky/mips/downsample#1"));
        seen.near = texts(".near").includes("sky/capture");
        click(named("aside a", "sky"));
        const grid = () => all("aside tr").map((row) => [...row.querySelectorAll(".cell")].map((cell) => cell.title.split("\n")[0]));
        seen.faces = texts("aside tr:first-child th").join(" ");
        seen.during = grid();
        type("aside input", 0);
        seen.before = grid();
        view("memory");
        seen.block = text("#memory .selected");
        return seen;"##,
    );
    let grid = |first: &str, second: &str| json!([[], ([first; 6]), ([second; 6])]);
    let wanted = json!({
        "queues": ["graphics queue", "compute queue"],
        "merged": ["opaque", "glass"],
        "culled": "picture is overwritten by post/tone map before it is read",
        "near": true,
        "faces": " +X -X +Y -Y +Z -Z",
        "during": grid("ShaderRead", "ColorAttachment"),
        "before": grid("TransferDst", "Undefined"),
        "block": "sky",
    });
    assert_eq!(seen, wanted);
}

#[test]
fn the_page_works_with_two_thousand_passes() {
    let plan = plan_of(&Workload::frame(2000));
    let seen = browse(
        &plan,
        r##"const chips = all(".chip"), last = chips.at(-1), seen = { chips: chips.length };
        click(last);
        seen.explained = text("aside h2") === last.textContent && texts("aside h3").includes("Uses");
        seen.inView = last.getBoundingClientRect().bottom <= innerHeight;
        type("#search", last.textContent);
        seen.left = chips.filter((chip) => chip.checkVisibility()).length;
        type("#search", "");
        seen.rows = view("lifetimes") && all("#lifetimes .track").length;
        seen.blocks = view("memory") && all(".block").length;
        seen.requests = performance.getEntriesByType("resource").length;
        return seen;"##,
    );
    let placed = plan.resources.iter().filter(|resource| resource.memory.is_some()).count();
    let (chips, rows) = (plan.passes.len(), plan.resources.len());
    assert!(chips >= 2000);
    let wanted = json!({ "chips": chips, "explained": true, "inView": true, "left": 1, "rows": rows, "blocks": placed, "requests": 0 });
    assert_eq!(seen, wanted);
}
