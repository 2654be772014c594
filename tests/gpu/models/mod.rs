//! `rdg render` and `rdg view`, run as a user runs them, on models that the tests write.

mod render;
#[cfg(all(feature = "view", target_os = "linux"))]
mod view;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

fn rdg(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rdg"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// An unlit square from -1 to 1 in X and Y.
fn square(color: [f32; 4]) -> Value {
    let floats = |offset: usize, count: usize, shape: &str| json!({ "bufferView": 0, "byteOffset": 4 * offset, "componentType": 5126, "count": count, "type": shape });
    json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1] }, { "nodes": [1] }],
        "nodes": [{ "mesh": 0 }, { "camera": 0, "translation": [0, 0, 5] }],
        "cameras": [{ "type": "orthographic", "orthographic": { "xmag": 2, "ymag": 2, "znear": 1, "zfar": 9 } }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 5, "material": 0 }] }],
        "materials": [{
            "pbrMetallicRoughness": { "baseColorFactor": color },
            "alphaMode": if color[3] < 1.0 { "BLEND" } else { "OPAQUE" },
            "extensions": { "KHR_materials_unlit": {} },
        }],
        "accessors": [floats(0, 4, "VEC3"), floats(12, 2, "SCALAR"), floats(14, 2, "VEC3")],
        "bufferViews": [{ "buffer": 0, "byteLength": 80 }],
        "buffers": [{ "uri": "square.bin", "byteLength": 80 }],
    })
}

/// Adds a clip that moves the square 10 to the right in a second.
fn with_clip(mut model: Value) -> Value {
    let channel = json!({ "sampler": 0, "target": { "node": 0, "path": "translation" } });
    model["animations"] =
        json!([{ "name": "slide", "channels": [channel], "samplers": [{ "input": 1, "output": 2 }] }]);
    model
}

/// Writes `square.gltf` and its buffer.
fn save(folder: &Path, model: &Value) {
    let corners = [-1_f32, -1.0, 0.0, 1.0, -1.0, 0.0, -1.0, 1.0, 0.0, 1.0, 1.0, 0.0];
    let numbers = [&corners[..], &[0.0, 1.0], &[0.0, 0.0, 0.0, 10.0, 0.0, 0.0]].concat();
    std::fs::write(folder.join("square.bin"), bytemuck::cast_slice(&numbers)).unwrap();
    std::fs::write(folder.join("square.gltf"), model.to_string()).unwrap();
}
