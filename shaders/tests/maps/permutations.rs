//! Domains, hooks, policies and the three kinds of map.

use std::{fs, thread};

use rdg_shaders::{Code, Domain, Error, Int, Kind, Policy, ShaderDef, ShaderMap, Sources, Stage, domain, options};

use crate::{STORE, number, number_in};

static FILES: Sources = Sources::new(
    "test",
    "",
    &[
        ("store.comp", STORE.as_bytes()),
        ("number.glsl", b"#define NUMBER (1000 + 100 * SUN + 10 * TAPS + EXTRA)"),
        ("flat.frag", b"#version 460\nlayout(location = 0) out vec4 color; void main() { color = vec4(TAPS); }"),
    ],
);

domain! { struct Filter { sun: bool, taps: Int<1, 3> } }

static FILTER: ShaderDef<Filter> = ShaderDef::<Filter>::global("filter", &FILES)
    .compute("store.comp")
    .should_compile(|p, _| if p.sun && p.taps.get() == 1 { Err("the sun needs two taps") } else { Ok(()) })
    .defines(|p, defines| defines.set("EXTRA", 2 * p.taps.get()));

fn filter(sun: bool, taps: i32) -> Filter {
    Filter { sun, taps: Int::new(taps).unwrap() }
}

#[test]
fn each_permutation_gets_its_own_defines() {
    let map = ShaderMap::new(None);
    let names: Vec<_> = map.precompile(&[&FILTER]).unwrap().into_iter().map(|built| built.permutation).collect();
    assert_eq!(names, ["sun=0,taps=1", "sun=0,taps=2", "sun=0,taps=3", "sun=1,taps=2", "sun=1,taps=3"]);
    assert_eq!([filter(false, 1), filter(true, 3)].map(|p| number(&map, &FILTER, p)), [1012, 1136]);
    assert_eq!(map.stats().compiled, 5);
}

#[test]
fn a_filtered_permutation_says_by_what() {
    assert_eq!(
        ShaderMap::new(None).compute(&FILTER, filter(true, 1)).unwrap_err().to_string(),
        "shader `filter` (sun=1,taps=1) was filtered out by its own `should_compile` hook: the sun needs two taps"
    );
}

#[test]
fn a_stage_that_ignores_the_domain_is_compiled_once() {
    static FLAT: ShaderDef<Filter> = ShaderDef::global("flat", &FILES).fullscreen("flat.frag");
    let map = ShaderMap::new(None);
    assert_eq!(map.precompile(&[&FLAT]).unwrap().len(), Filter::COUNT);
    assert_eq!(map.stats().compiled, 1 + 3);
}

#[test]
fn requests_finish_on_workers_or_at_once() {
    let map = ShaderMap::new(None);
    while !map.request(&FILTER, filter(false, 2)) {
        thread::yield_now();
    }
    assert_eq!((map.stats().compiled, number(&map, &FILTER, filter(false, 2))), (1, 1024));
    map.set_synchronous(true);
    assert!(map.request(&FILTER, filter(false, 3)));
    assert_eq!(map.stats().compiled, 2);
}

#[test]
fn threads_that_ask_together_share_one_compile() {
    let map = ShaderMap::new(None);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(number(&map, &FILTER, filter(true, 2)), 1124));
        }
    });
    assert_eq!(map.stats().compiled, 1);
}

static UNLIT: Policy = Policy { name: "unlit", should_compile: |_| Ok(()), defines: |d| d.set("LIGHT", 1) };
static BAKED: Policy = Policy {
    name: "baked",
    should_compile: |d| if d.flag("STATIC_LIGHTING") { Ok(()) } else { Err("the material is not for static lighting") },
    defines: |d| d.set("LIGHT", 2),
};
options! { enum Lighting { Unlit => &UNLIT, Baked => &BAKED } }
domain! { struct Lit { lighting: Lighting } }

static BASE: ShaderDef<Lit> =
    ShaderDef::<Lit>::mesh_material("base", &FILES).compute("store.comp").defines(|_, d| d.set("PASS", 10));
static DECAL: ShaderDef<Lit> = ShaderDef::<Lit>::material("decal", &FILES).compute("store.comp").defines(|_, d| {
    d.set("PASS", 20);
    d.set("FACTORY", 0);
});

fn mesh_map(map: &ShaderMap, name: &str, thousands: u32, baked: bool, factory: u32) -> ShaderMap {
    let text = format!("#define NUMBER ({thousands}000 + FACTORY + PASS + LIGHT)");
    let material = map.material(name, Code::new().file("number.glsl", text).define("STATIC_LIGHTING", baked));
    material.vertex_factory("local", Code::new().define("FACTORY", factory))
}

#[test]
fn shaders_multiply_with_policies_materials_and_vertex_factories() {
    let map = ShaderMap::new(None);
    let (brick, glass) = (mesh_map(&map, "brick", 5, true, 100), mesh_map(&map, "glass", 6, false, 200));
    let numbers = |shader| Lit::all().map(|p| number(&brick, shader, p)).collect::<Vec<_>>();
    assert_eq!([numbers(&BASE), numbers(&DECAL)], [[5111, 5112], [5021, 5022]]);
    assert_eq!(number(&glass, &BASE, Lit { lighting: Lighting::Unlit }), 6211);
    assert_eq!(glass.precompile(&[&BASE, &DECAL]).unwrap().len(), 2);
    assert_eq!(
        glass.compute(&BASE, Lit { lighting: Lighting::Baked }).unwrap_err().to_string(),
        "shader `base` (lighting=baked) of `glass` with `local` was filtered out by the policy `baked`: \
         the material is not for static lighting"
    );
}

#[test]
fn a_shader_is_held_by_the_map_of_its_kind() {
    let map = ShaderMap::new(None);
    assert_eq!(number(&mesh_map(&map, "brick", 5, true, 100), &FILTER, filter(false, 1)), 1012);
    let error = map.compute(&BASE, Lit { lighting: Lighting::Unlit }).unwrap_err();
    assert!(matches!(error, Error::WrongMap { kind: Kind::MeshMaterial, map: Kind::Global, .. }));
}

#[test]
fn equal_materials_share_a_pipeline() {
    let map = ShaderMap::new(None);
    let maps = [("a", 5), ("b", 5), ("c", 6)].map(|(name, thousands)| mesh_map(&map, name, thousands, true, 0));
    let [a, b, c] = maps.each_ref().map(|map| map.compute(&BASE, Lit { lighting: Lighting::Unlit }).unwrap());
    assert!(a == b && a != c);
    assert_eq!(map.stats().compiled, 2);
}

#[test]
fn a_dump_stays_in_its_folder_and_compiles_on_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let mesh = mesh_map(&ShaderMap::new(None), "../砖", 5, true, 100);
    assert_eq!(mesh.dump(&[&BASE, &FILTER], folder.path()).unwrap().len(), 2 + 5);
    for (stem, expected) in [("base/%2E%2E%2F砖/local/lighting=baked", 5112), ("filter/sun=1,taps=3", 1136)] {
        let source = fs::read_to_string(folder.path().join(format!("{stem}.glsl"))).unwrap();
        assert_eq!(number_in(rdg_shaders::glsl(Stage::Compute, &source).unwrap().words()), expected);
        let mut module = fs::File::open(folder.path().join(format!("{stem}.spv"))).unwrap();
        assert_eq!(number_in(&rdg::ash::util::read_spv(&mut module).unwrap()), expected);
    }
}
