//! Seeded mutations of sound files: each is refused or gives a model that keeps its promises. None panics.
//!
//! `RDG_FUZZ_ROUNDS` asks for a longer run.

use fastrand::Rng;

use super::*;
use crate::gltf::Topology;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("RDG_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap())
}

/// Whether the file loaded.
fn survives(bytes: &[u8], seed: u64) -> bool {
    let outcome = std::panic::catch_unwind(|| load(bytes).map(|model| assert_sound(&model)).is_ok());
    outcome.unwrap_or_else(|_| panic!("seed {seed} panicked"))
}

fn assert_sound(model: &Model) {
    for part in model.meshes.iter().flat_map(|mesh| &mesh.primitives) {
        let count = part.positions.len();
        let corners = [Topology::Points, Topology::Lines, Topology::Triangles].map(|each| each == part.topology);
        assert!(part.indices.len().is_multiple_of(1 + corners.iter().position(|&found| found).unwrap()));
        assert!(part.indices.iter().all(|&index| (index as usize) < count));
        let lengths =
            [part.normals.len(), part.tangents.len(), part.uvs[0].len(), part.colors.len(), part.joints.len()];
        assert!(lengths.iter().all(|&length| length == 0 || length == count));
        let numbers = [part.positions.as_flattened(), part.normals.as_flattened(), part.tangents.as_flattened()];
        assert!(numbers.concat().iter().all(|number| number.is_finite()));
        assert!(model.materials[part.material].textures.values().all(|map| model.images[map.image].is_some()));
    }
    model.pose(model.default_scene, &model.default_animations(), 1.7).bounds(model);
}

/// Replaces or removes one value somewhere in the tree.
fn mutate(value: &mut Value, rng: &mut Rng) {
    let child = match value {
        Value::Object(fields) if !fields.is_empty() && rng.u8(..12) > 0 => {
            let key = rng.choice(fields.keys()).unwrap().clone();
            if rng.u8(..12) == 0 {
                fields.remove(&key);
                return;
            }
            &mut fields[&key]
        }
        Value::Array(items) if !items.is_empty() && rng.u8(..12) > 0 => rng.choice(items).unwrap(),
        _ => {
            let odd = [json!(-1), json!(0.5), json!(3e38), json!(u32::MAX), json!([]), json!({}), json!("VEC4")];
            *value = match rng.u8(..4) {
                0 => rng.choice(odd).unwrap(),
                1 => json!(rng.choice([I8, U8, I16, U16, 5125, F32, 64, 256])),
                _ => json!(rng.u8(..8)),
            };
            return;
        }
    };
    mutate(child, rng);
}

/// A GLB file's JSON, with its binary chunk as a data URI.
fn unpack(glb: &[u8]) -> Value {
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut json: Value = serde_json::from_slice(&glb[20..][..length]).unwrap();
    json["buffers"][0]["uri"] = json!(data_uri(&glb[28 + length..]));
    json
}

#[test]
fn mutated_json() {
    let mut rich = File::skinned();
    let offsets = rich.accessor("VEC3", F32, &[[1_f32; 3]; 3]);
    rich.primitive()["targets"] = json!([{ "POSITION": offsets }]);
    rich.0["accessors"][0]["sparse"] =
        json!({ "count": 1, "indices": { "bufferView": 3, "componentType": U8 }, "values": { "bufferView": 1 } });
    rich.0["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "SCALE": offsets } } });
    rich.animate(0, "weights", "CUBICSPLINE", "SCALAR", &[0.5_f32; 6]);
    rich.load().unwrap();
    let packed = PACKED.map(|(_, glb)| unpack(glb));
    let loaded = seeds().filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let mut json = if rng.bool() { &rich.0 } else { rng.choice(&packed).unwrap() }.clone();
        (0..rng.u8(1..3)).for_each(|_| mutate(&mut json, &mut rng));
        survives(json.to_string().as_bytes(), seed)
    });
    assert!(loaded.count() > seeds().count() / 20, "the mutations are too coarse to get past the parser");
}

#[test]
fn mutated_bytes() {
    let loaded = seeds().filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(PACKED).unwrap().1.to_vec();
        // Mostly in the binary chunk, where the decoders are.
        let start = if rng.u8(..8) == 0 { 0 } else { 20 + usize::from(u16::from_le_bytes([bytes[12], bytes[13]])) };
        for _ in 0..rng.u8(1..5) {
            let at = rng.usize(start..bytes.len());
            bytes[at] = [0, 0x7f, 0xff, rng.u8(..)][rng.usize(..4)];
        }
        survives(&bytes, seed)
    });
    assert!(loaded.count() > seeds().count() / 20, "the mutations are too coarse to get past the parser");
}
