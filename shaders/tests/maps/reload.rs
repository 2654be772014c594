//! Hot reload.

use std::{fs, sync::mpsc, time::Duration};

use rdg_shaders::{Code, ShaderDef, ShaderMap};
use tempfile::TempDir;

use crate::{STORE, leak, number, on_disk};

/// `store.comp` includes `number.glsl`, which includes `deep.glsl`.
fn project() -> (TempDir, &'static ShaderDef, &'static ShaderDef) {
    let (folder, sources) = on_disk(&[
        ("store.comp", STORE),
        ("number.glsl", "#include \"deep.glsl\""),
        ("deep.glsl", "#define NUMBER 1001"),
        ("spare.glsl", "#define NUMBER 1009"),
    ]);
    let [global, material] = [ShaderDef::global("store", sources), ShaderDef::material("painted", sources)];
    (folder, leak(global.compute("store.comp")), leak(material.compute("store.comp")))
}

#[test]
fn reload_follows_includes_into_every_map() {
    let (folder, shader, painted) = project();
    let map = ShaderMap::new(None);
    let material = map.material("paint", Code::new());
    let edit = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        let reload = map.reload();
        assert!(reload.errors.is_empty(), "{reload:?}");
        (reload.rebuilt, map.generation(), number(&map, shader, ()), number(&material, painted, ()))
    };
    assert_eq!(edit("deep.glsl", "#define NUMBER 1001"), (0, 0, 1001, 1001));
    assert_eq!(edit("deep.glsl", "#define NUMBER 1002"), (2, 1, 1002, 1002));
    assert_eq!(edit("spare.glsl", "#define NUMBER 1008"), (0, 1, 1002, 1002));
    assert_eq!(edit("number.glsl", "#include \"spare.glsl\""), (2, 2, 1008, 1008));
}

#[test]
fn a_broken_edit_keeps_the_last_good_pipeline_and_names_the_line() {
    let (folder, shader, _) = project();
    let map = ShaderMap::new(None);
    let good = map.compute(shader, ()).unwrap();
    let deep = folder.path().join("deep.glsl");

    fs::write(&deep, "#define NUMBER 1002\n\nfloat f() { return oops; }").unwrap();
    let reload = map.reload();
    assert_eq!((reload.rebuilt, reload.errors.len()), (0, 1));
    assert!(reload.errors[0].to_string().contains("test/deep.glsl:3: error: 'oops'"), "{}", reload.errors[0]);
    assert!(map.compute(shader, ()).unwrap() == good);
    assert!(map.reload().errors.is_empty(), "an error is reported once");

    // Editors remove a file for a moment as they save it.
    fs::remove_file(&deep).unwrap();
    assert!(map.reload().errors.is_empty());

    fs::write(&deep, "#define NUMBER 1003").unwrap();
    assert_eq!((map.reload().rebuilt, number(&map, shader, ())), (1, 1003));
    assert!(map.compute(shader, ()).unwrap() != good);
}

#[test]
fn a_shader_that_never_compiled_recovers() {
    let (folder, sources) = on_disk(&[("store.comp", STORE), ("number.glsl", "")]);
    let shader = leak(ShaderDef::global("store", sources).compute("store.comp"));
    let map = ShaderMap::new(None);
    assert!(map.compute(shader, ()).is_err());
    fs::write(folder.path().join("number.glsl"), "#define NUMBER 1004").unwrap();
    assert_eq!((map.reload().rebuilt, number(&map, shader, ())), (1, 1004));
}

#[test]
fn a_watcher_reloads_by_itself() {
    let (folder, shader, _) = project();
    let map = ShaderMap::new(None);
    assert_eq!(number(&map, shader, ()), 1001);
    let (sender, reports) = mpsc::channel();
    let _watcher = map.watch(move |reload| _ = sender.send(reload));
    fs::write(folder.path().join("deep.glsl"), "#define NUMBER 1005").unwrap();
    while reports.recv_timeout(Duration::from_secs(120)).unwrap().rebuilt == 0 {}
    assert_eq!(number(&map, shader, ()), 1005);
}
