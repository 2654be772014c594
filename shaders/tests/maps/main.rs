//! The shader system from outside, with no device.
//!
//! The shaders here store a number that their defines and includes decide, and the tests look for it in the SPIR-V.

mod cache;
mod params;
mod permutations;
mod reload;
mod sources;

use std::fs;

use rdg_shaders::{Domain, ShaderDef, ShaderMap, Sources};
use tempfile::TempDir;

/// Stores `NUMBER`, which `number.glsl` is to define.
const STORE: &str = r#"#version 460
#include "number.glsl"
layout(local_size_x = 1) in;
writeonly buffer Out { uint result; };
void main() { result = NUMBER; }
"#;

/// The one large integer constant in a module.
fn number_in(spirv: &[u32]) -> u32 {
    const OP_CONSTANT_32: u32 = 4 << 16 | 43;
    let constants = spirv.windows(4).filter(|words| words[0] == OP_CONSTANT_32).map(|words| words[3]);
    let large: Vec<u32> = constants.filter(|&value| value >= 1000).collect();
    assert_eq!(large.len(), 1, "{large:?}");
    large[0]
}

fn number<P: Domain>(map: &ShaderMap, shader: &'static ShaderDef<P>, permutation: P) -> u32 {
    number_in(map.shaders(shader, permutation).unwrap_or_else(|error| panic!("{error}"))[0].words())
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// What `sources!` would make of these files, and the folder that holds them.
fn on_disk(files: &[(&'static str, &'static str)]) -> (TempDir, &'static Sources) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let files: Vec<_> = files.iter().map(|&(name, text)| (name, text.as_bytes())).collect();
    let sources = Sources::new("test", folder.path().to_str().unwrap().to_owned().leak(), files.leak());
    (folder, leak(sources))
}

/// A shader of `STORE` with this text for `number.glsl`.
fn storing(number: &'static str) -> &'static ShaderDef {
    let (_, sources) = on_disk(&[("store.comp", STORE), ("number.glsl", number)]);
    leak(ShaderDef::global("store", sources).compute("store.comp"))
}
