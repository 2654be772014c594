//! The loader's tests, on models that they build themselves.

mod content;
mod damaged;
mod fuzz;
mod motion;

use std::io::Cursor;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytemuck::Pod;
use serde_json::{Value, json};

use super::{Error, Model, Options};

const I8: u32 = 5120;
const U8: u32 = 5121;
const I16: u32 = 5122;
const U16: u32 = 5123;
const F32: u32 = 5126;

/// One surface as each of the formats' own encoders stores it; see `packed/make.mjs`.
const PACKED: [(&str, &[u8]); 5] = [
    ("plain", include_bytes!("packed/plain.glb")),
    ("quantised", include_bytes!("packed/quantised.glb")),
    ("meshopt-ext", include_bytes!("packed/meshopt-ext.glb")),
    ("meshopt-khr", include_bytes!("packed/meshopt-khr.glb")),
    ("draco", include_bytes!("packed/draco.glb")),
];

fn load(bytes: &[u8]) -> Result<Model, Error> {
    Model::from_bytes(bytes, Path::new("."), &Options { memory_limit: 32 << 20, ..Options::default() })
}

fn data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", STANDARD.encode(bytes))
}

/// A red and a half-clear green texel.
fn picture(format: image::ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let texels = image::RgbaImage::from_raw(2, 1, vec![255, 0, 0, 255, 0, 255, 0, 128]).unwrap();
    texels.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// A glTF file under construction.
#[derive(Clone)]
struct File(Value);

impl File {
    /// One node with one triangle, whose positions are accessor 0.
    fn triangle() -> Self {
        let mut file = Self(json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": {} }] }],
        }));
        file.attribute("POSITION", "VEC3", F32, &[[0_f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
        file
    }

    /// The triangle with an upright image, texture 0, as its normal map.
    fn textured() -> Self {
        let mut file = Self::triangle();
        file.attribute("NORMAL", "VEC3", F32, &[[0_f32, 0.0, 1.0]; 3]);
        file.attribute("TEXCOORD_0", "VEC2", F32, &[[0_f32, 1.0], [1.0, 1.0], [0.0, 0.0]]);
        file.push("images", json!({ "uri": data_uri(&picture(image::ImageFormat::Png)) }));
        file.push("textures", json!({ "source": 0 }));
        file.primitive()["material"] = file.push("materials", json!({ "normalTexture": { "index": 0 } }));
        file
    }

    /// The triangle with its tip bound to node 2, which is the child of node 1.
    fn skinned() -> Self {
        let mut file = Self::textured();
        file.attribute("JOINTS_0", "VEC4", U8, &[[0_u8, 9, 9, 9], [0; 4], [1, 0, 0, 0]]);
        file.attribute("WEIGHTS_0", "VEC4", F32, &[[1_f32, 0.0, 0.0, 0.0]; 3]);
        file.0["nodes"] = json!([{ "mesh": 0, "skin": 0 }, { "children": [2] }, { "translation": [0, 1, 0] }]);
        let unbind = [glam::Mat4::IDENTITY, glam::Mat4::from_translation(glam::Vec3::NEG_Y)];
        let unbind = file.accessor("MAT4", F32, &unbind);
        file.push("skins", json!({ "joints": [1, 2], "inverseBindMatrices": unbind }));
        file
    }

    fn push(&mut self, list: &str, item: Value) -> Value {
        let list = self.0.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        list.push(item);
        json!(list.len() - 1)
    }

    fn view<T: Pod>(&mut self, data: &[T]) -> Value {
        let length = size_of_val(data);
        let buffer = self.push("buffers", json!({ "uri": data_uri(bytemuck::cast_slice(data)), "byteLength": length }));
        self.push("bufferViews", json!({ "buffer": buffer, "byteLength": length }))
    }

    fn accessor<T: Pod>(&mut self, shape: &str, component: u32, data: &[T]) -> Value {
        let view = self.view(data);
        self.push(
            "accessors",
            json!({ "bufferView": view, "type": shape, "componentType": component, "count": data.len() }),
        )
    }

    /// Adds an attribute to the first primitive and returns its accessor.
    fn attribute<T: Pod>(&mut self, name: &str, shape: &str, component: u32, data: &[T]) -> &mut Value {
        self.primitive()["attributes"][name] = self.accessor(shape, component, data);
        self.0["accessors"].as_array_mut().unwrap().last_mut().unwrap()
    }

    /// Adds a clip with keys at one and three seconds.
    fn animate<T: Pod>(&mut self, node: usize, path: &str, interpolation: &str, shape: &str, values: &[T]) {
        let (input, output) = (self.accessor("SCALAR", F32, &[1_f32, 3.0]), self.accessor(shape, F32, values));
        let channel = json!({ "sampler": 0, "target": { "node": node, "path": path } });
        let keys = json!({ "input": input, "output": output, "interpolation": interpolation });
        self.push("animations", json!({ "channels": [channel], "samplers": [keys] }));
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.0["meshes"][0]["primitives"][0]
    }

    fn load(&self) -> Result<Model, Error> {
        load(self.0.to_string().as_bytes())
    }

    fn loaded_primitive(&self) -> super::Primitive {
        self.load().unwrap().meshes.remove(0).primitives.remove(0)
    }
}
