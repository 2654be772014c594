//! Sound files give what the specification says.

use glam::{Vec2, Vec3};

use super::*;
use crate::gltf::{AlphaMode, Filter, Material, Slot, Topology, Wrap};

#[test]
fn quantised_attributes_are_decoded() {
    let mut file = File::triangle();
    file.attribute("POSITION", "VEC3", I16, &[[-300_i16, 0, 0], [2, 0, 0], [0, 7, 0]]);
    file.attribute("NORMAL", "VEC3", I8, &[[0_i8, 0, -128]; 3])["normalized"] = json!(true);
    file.attribute("COLOR_0", "VEC3", U8, &[[255_u8, 51, 0]; 3])["normalized"] = json!(true);
    file.attribute("TEXCOORD_0", "VEC2", U16, &[[65535_u16, 13107]; 3])["normalized"] = json!(true);
    let primitive = file.loaded_primitive();
    assert_eq!(primitive.positions[0], [-300.0, 0.0, 0.0]);
    assert_eq!(primitive.normals[0], [0.0, 0.0, -1.0]);
    assert_eq!(primitive.colors[0], [1.0, 0.2, 0.0, 1.0]);
    assert_eq!(primitive.uvs[0][0], [1.0, 0.2]);
}

#[test]
fn sparse_values_replace_strided_ones_of_the_used_vertices() {
    let mut file = File::triangle();
    let (places, values) = (file.view(&[0_u8, 2]), file.view(&[[8_f32; 3], [9.0; 3]]));
    file.attribute("POSITION", "VEC3", F32, &[[0_f32; 4], [1.0; 4], [2.0; 4], [3.0; 4], [4.0; 4]])["sparse"] = json!({
        "count": 2, "indices": { "bufferView": places, "componentType": U8 }, "values": { "bufferView": values },
    });
    file.0["bufferViews"][3]["byteStride"] = json!(16);
    file.primitive()["indices"] = file.accessor("SCALAR", U8, &[3_u8, 2, 1]);
    let primitive = file.loaded_primitive();
    assert_eq!(primitive.positions, [[1.0; 3], [9.0; 3], [3.0; 3]]);
    assert_eq!(primitive.indices, [2, 1, 0]);
}

#[test]
fn every_mode_becomes_a_list() {
    let lists: [(Topology, &[u32]); 7] = [
        (Topology::Points, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3, 3, 0]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3]),
        (Topology::Triangles, &[0, 1, 2]),
        (Topology::Triangles, &[0, 1, 2, 1, 3, 2]),
        (Topology::Triangles, &[1, 2, 0, 2, 3, 0]),
    ];
    let mut file = File::triangle();
    file.attribute("POSITION", "VEC3", F32, &[[0_f32; 3]; 4]);
    for (mode, list) in lists.into_iter().enumerate() {
        file.primitive()["mode"] = json!(mode);
        let primitive = file.loaded_primitive();
        assert_eq!((primitive.topology, &primitive.indices[..]), list, "mode {mode}");
    }
}

#[test]
fn packed_geometry_matches_the_surface_that_was_packed() {
    for (name, bytes) in PACKED {
        let model = load(bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        let node = model.nodes.iter().position(|node| node.mesh.is_some()).unwrap();
        let (primitive, rest) = (&model.meshes[0].primitives[0], model.pose(0, &[], 0.0).world[node]);
        let points: Vec<_> = primitive.positions.iter().map(|&point| rest.transform_point3(point.into())).collect();
        for (vertex, point) in points.iter().enumerate() {
            assert!((point.z - point.x * point.y).abs() < 1e-3, "{name}: {point}");
            let normal = Vec3::new(-point.y, -point.x, 1.0).normalize();
            assert!(normal.abs_diff_eq(primitive.normals[vertex].into(), 0.02), "{name}: normal at {point}");
            assert!(point.with_z(0.5).extend(1.0).abs_diff_eq(primitive.colors[vertex].into(), 0.01), "{name}");
        }
        let triangles =
            primitive.indices.as_chunks().0.iter().map(|corners: &[_; 3]| corners.map(|i| points[i as usize]));
        let area: f32 = triangles.map(|[a, b, c]| (b - a).cross(c - a).z / 2.0).sum();
        assert!((area - 1.0).abs() < 1e-3, "{name}: the triangles cover {area}");
        let turned = model.pose(0, &[0], 1.0).world[node].transform_vector3(Vec3::X).normalize();
        assert!(turned.abs_diff_eq(Vec3::NEG_Z, 1e-2), "{name}: {turned}");
    }
}

#[test]
fn generated_tangents_point_right_and_bitangents_up_the_image() {
    assert_eq!(File::textured().loaded_primitive().tangents, [[1.0, 0.0, 0.0, 1.0]; 3]);
}

#[test]
fn a_mirror_seam_splits_its_vertices() {
    let mut file = File::textured();
    file.attribute("POSITION", "VEC3", F32, &[[0_f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-1.0, 0.0, 0.0]]);
    file.attribute("NORMAL", "VEC3", F32, &[[0_f32, 0.0, 1.0]; 4]);
    file.attribute("TEXCOORD_0", "VEC2", F32, &[[0_f32, 1.0], [1.0, 1.0], [0.0, 0.0], [1.0, 1.0]]);
    file.primitive()["indices"] = file.accessor("SCALAR", U8, &[0_u8, 1, 2, 0, 2, 3]);
    let primitive = file.loaded_primitive();
    let tangents: Vec<_> = primitive.indices.iter().map(|&index| primitive.tangents[index as usize]).collect();
    assert_eq!(tangents, [[[1.0, 0.0, 0.0, 1.0]; 3], [[-1.0, 0.0, 0.0, -1.0]; 3]].concat());
    assert_eq!(primitive.positions.len(), 6);
}

#[test]
fn each_texture_has_its_own_transform_and_uv_set() {
    let mut file = File::textured();
    file.attribute("TEXCOORD_3", "VEC2", F32, &[[0.25_f32; 2]; 3]);
    let transform =
        json!({ "offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 3], "texCoord": 3 });
    file.0["materials"][0]["occlusionTexture"] =
        json!({ "index": 0, "extensions": { "KHR_texture_transform": transform } });
    let model = file.load().unwrap();
    let [normal, occlusion] = [Slot::Normal, Slot::Occlusion].map(|slot| model.materials[0].textures[&slot]);
    assert_eq!((normal.uv_set, normal.transform), (0, glam::Affine2::IDENTITY));
    assert_eq!(model.meshes[0].primitives[0].uvs[occlusion.uv_set], [[0.25; 2]; 3]);
    assert!(occlusion.transform.transform_point2(Vec2::ONE).abs_diff_eq(Vec2::new(3.0, -1.0), 1e-6));
}

#[test]
fn material_extensions_and_samplers_are_read() {
    let mut file = File::textured();
    file.0["textures"][0]["sampler"] = file.push("samplers", json!({ "minFilter": 9985, "wrapT": 33648 }));
    file.0["materials"][0] = json!({ "alphaMode": "MASK", "emissiveFactor": [1, 0.5, 0], "extensions": {
        "KHR_materials_emissive_strength": { "emissiveStrength": 4 },
        "KHR_materials_ior": { "ior": 1.33 },
        "KHR_materials_specular": { "specularFactor": 0.1, "specularColorFactor": [2, 2, 2] },
        "KHR_materials_clearcoat": { "clearcoatFactor": 0.2, "clearcoatNormalTexture": { "index": 0, "scale": 3 } },
        "KHR_materials_sheen": { "sheenColorFactor": [0, 0, 1], "sheenRoughnessFactor": 0.3 },
        "KHR_materials_transmission": { "transmissionFactor": 0.4 },
        "KHR_materials_volume": { "thicknessFactor": 5, "attenuationDistance": 6 },
        "KHR_materials_diffuse_transmission": { "diffuseTransmissionFactor": 0.7 },
    }});
    let material = file.load().unwrap().materials.remove(0);
    let sampler = material.textures[&Slot::ClearcoatNormal].sampler;
    assert_eq!((sampler.mips, sampler.wrap), (Some(Filter::Nearest), [Wrap::Repeat, Wrap::Mirror]));
    let expected = Material {
        alpha: AlphaMode::Mask(0.5),
        emissive: Vec3::new(4.0, 2.0, 0.0),
        ior: 1.33,
        specular: 0.1,
        specular_color: Vec3::splat(2.0),
        clearcoat: 0.2,
        clearcoat_normal_scale: 3.0,
        sheen_color: Vec3::Z,
        sheen_roughness: 0.3,
        transmission: 0.4,
        thickness: 5.0,
        attenuation_distance: Some(6.0),
        diffuse_transmission: 0.7,
        textures: material.textures.clone(),
        ..Material::default()
    };
    assert_eq!(material, expected);
}

#[test]
fn a_webp_image_is_decoded_and_its_fallback_is_not() {
    let mut file = File::textured();
    let webp = file.push("images", json!({ "uri": data_uri(&picture(image::ImageFormat::WebP)) }));
    file.0["textures"][0]["extensions"] = json!({ "EXT_texture_webp": { "source": webp } });
    let images = file.load().unwrap().images;
    assert_eq!(images[0], None);
    assert_eq!(images[1].as_ref().unwrap().rgba, [255, 0, 0, 255, 0, 255, 0, 128]);
}

#[test]
fn files_as_exporters_write_them_load_like_clean_ones() {
    let clean = File::textured();
    let mut odd = clean.clone();
    odd.0["nodes"][0]["mesh"] = json!(0.0);
    odd.0["scenes"] = json!([]);
    assert_eq!(load(format!("\u{feff}{:#}\r\n", odd.0).as_bytes()), clean.load());

    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("maps")).unwrap();
    for (name, uri) in [
        ("Normal Map.png", "Normal%20Map.png"),
        ("Normal Map.png", "./Normal Map.png"),
        ("100%25.png", "100%25.png"),
        ("maps/♻.png", "maps\\%E2%99%BB.png"),
        ("really a png.jpg", "maps/../really a png.jpg"),
    ] {
        std::fs::write(folder.path().join(name), picture(image::ImageFormat::Png)).unwrap();
        odd.0["images"][0]["uri"] = json!(uri);
        let model = Model::from_bytes(odd.0.to_string().as_bytes(), folder.path(), &Options::default()).unwrap();
        assert!(model.linked_files[0].ends_with(name), "{uri}");
    }
}
