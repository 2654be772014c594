//! `rdg shaders`, which also shows that every built-in permutation compiles.

use std::{fs, process::Command};

#[test]
fn the_dump_holds_every_listed_permutation_and_warms_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rdg"));
        command.arg("shaders").args(arguments).current_dir(&folder);
        let output = command.env("RDG_CACHE_DIR", "cache").env("VK_DRIVER_FILES", "no driver").output().unwrap();
        let [list, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code(), list, messages)
    };

    let (status, list, messages) = run(&["--dump", "new/dump"]);
    assert_eq!(status, Some(0), "{messages}");
    assert_eq!(list.lines().filter(|line| line.starts_with("copy_texture/")).count(), 27);
    for line in list.lines() {
        let (shader, permutation) = line.split_once('/').unwrap();
        let stems = ["", ".vertex"].map(|stage| folder.path().join(format!("new/dump/{shader}{stage}/{permutation}")));
        let stem = stems.iter().find(|stem| stem.with_extension("spv").exists()).expect(line);
        rdg::Shader::from_bytes(line, &fs::read(stem.with_extension("spv")).unwrap()).unwrap();
        let source = fs::read_to_string(stem.with_extension("glsl")).unwrap();
        assert!(source.contains("main") && !source.contains("#include"), "{line}");
    }

    let (status, again, messages) = run(&[]);
    assert_eq!((status, again), (Some(0), list));
    assert!(messages.contains("; 0 stages had to be compiled"), "{messages}");

    fs::write(folder.path().join("file"), "").unwrap();
    let (status, _, messages) = run(&["--dump", "file"]);
    assert!(status == Some(1) && messages.contains("cannot write file"), "{messages}");
}
