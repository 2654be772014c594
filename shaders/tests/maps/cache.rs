//! The disk cache and bundles. Each new map stands for a new process.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use rdg_shaders::{Error, ShaderMap, Stats};

use crate::{number, storing};

const COMPILED: Stats = Stats { compiled: 1, loaded: 0 };
const LOADED: Stats = Stats { compiled: 0, loaded: 1 };

fn start(cache: &Path, include: &'static str) -> (u32, Stats) {
    let map = ShaderMap::new(Some(cache.into()));
    (number(&map, storing(include), ()), map.stats())
}

fn only_entry(cache: &Path) -> PathBuf {
    let entries: Vec<_> = fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(entries.len(), 1, "{entries:?}");
    entries[0].clone()
}

#[test]
fn a_warm_cache_compiles_nothing_until_an_include_changes() {
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(start(cache.path(), "#define NUMBER 1001"), (1001, COMPILED));
    assert_eq!(start(cache.path(), "#define NUMBER 1001"), (1001, LOADED));
    assert_eq!(start(cache.path(), "#define NUMBER 1002"), (1002, COMPILED));
}

#[test]
fn damaged_entries_are_rebuilt() {
    let [cache, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    start(cache.path(), "#define NUMBER 1001");
    start(other.path(), "#define NUMBER 1002");
    let entry = only_entry(cache.path());
    let good = fs::read(&entry).unwrap();
    let mut still_valid_spirv = good.clone();
    still_valid_spirv[good.windows(4).rposition(|bytes| bytes == 1001u32.to_le_bytes()).unwrap()] ^= 2;
    let another_shader = fs::read(only_entry(other.path())).unwrap();
    for damaged in [vec![], good[..good.len() / 2].to_vec(), vec![0; good.len()], still_valid_spirv, another_shader] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(start(cache.path(), "#define NUMBER 1001"), (1001, COMPILED));
        assert_eq!(fs::read(&entry).unwrap(), good);
    }
}

/// Permissions do not stop root, so the writes are blocked in ways that stop everybody.
#[test]
fn a_cache_that_cannot_be_written_is_only_slow() {
    let cache = tempfile::tempdir().unwrap();
    start(cache.path(), "#define NUMBER 1001");
    let entry = only_entry(cache.path());
    assert_eq!(start(&entry.join("under a file"), "#define NUMBER 1001"), (1001, COMPILED));
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_eq!(start(cache.path(), "#define NUMBER 1001"), (1001, COMPILED));
    assert_eq!(only_entry(cache.path()), entry);
}

#[test]
fn eight_users_of_one_cache_get_the_right_shaders() {
    let cache = tempfile::tempdir().unwrap();
    let variants = [("#define NUMBER 1001", 1001), ("#define NUMBER 1002", 1002)];
    thread::scope(|scope| {
        for user in 0..8 {
            let cache = cache.path();
            scope.spawn(move || {
                for (include, expected) in variants.into_iter().cycle().skip(user).take(6) {
                    assert_eq!(start(cache, include).0, expected);
                }
            });
        }
    });
    assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 2);
}

#[test]
fn a_bundle_serves_only_the_source_it_was_made_from() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shaders.bundle");
    ShaderMap::new(None).save_bundle(&[storing("#define NUMBER 1001")], &path).unwrap();
    let bundle: &[u8] = fs::read(path).unwrap().leak();

    let map = ShaderMap::new(None);
    assert!(matches!(map.load_bundle(&bundle[..bundle.len() - 1]), Err(Error::Bundle)));
    map.load_bundle(bundle).unwrap();
    assert_eq!((number(&map, storing("#define NUMBER 1001"), ()), map.stats()), (1001, LOADED));
    assert_eq!(number(&map, storing("#define NUMBER 1002"), ()), 1002);
}

#[test]
fn an_entry_holds_its_reflection_which_fits_only_its_own_words() {
    let cache = tempfile::tempdir().unwrap();
    let [ours, other] = ["#define NUMBER 1001", "#define NUMBER 1002"]
        .map(|include| ShaderMap::new(Some(cache.path().into())).shaders(storing(include), ()).unwrap().remove(0));
    let reflection = ours.reflection();
    let entries = fs::read_dir(cache.path()).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(entries.filter(|entry| entry.windows(reflection.len()).any(|bytes| bytes == reflection)).count(), 1);

    let restore =
        |shader: &rdg::Shader, reflection| rdg::Shader::with_reflection("restored", shader.words(), reflection);
    assert_eq!(restore(&ours, &reflection).unwrap().reflection(), reflection);
    assert!(restore(&other, &reflection).is_none());
    assert!(restore(&ours, &reflection[1..]).is_none());
}
