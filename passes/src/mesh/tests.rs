//! What needs no device: usage flags and refusals.

use glam::{Affine3A, DAffine3, DVec3, Vec3, Vec4};
use rdg_shaders::Error::Filtered;

use super::*;
use crate::shading::{LightPolicy, ShadingModel, SkyPolicy};

fn base(output: Output, light_map: LightMapPolicy) -> BasePermutation {
    BasePermutation { output, light_map, sky: SkyPolicy::Dark, lights: LightPolicy::None, fog: FogPolicy::Clear }
}

#[test]
fn each_usage_flag_decides_whether_its_permutations_exist() {
    let (plain, baked) = (base(Output::Gbuffer, LightMapPolicy::None), base(Output::Gbuffer, LightMapPolicy::Baked));
    let cases = [
        (Usage::SKINNING, VertexFactory::Skinned, plain),
        (Usage::MORPHS, VertexFactory::Morphed, plain),
        (Usage::INSTANCING, VertexFactory::Instanced, plain),
        (Usage::STATIC_LIGHTING, VertexFactory::Local, baked),
        (Usage::DISTORTION, VertexFactory::Local, base(Output::Distortion, LightMapPolicy::None)),
    ];
    for (flag, factory, permutation) in cases {
        let shading_model =
            if flag == Usage::DISTORTION { ShadingModel::ThinTranslucent } else { ShadingModel::DefaultLit };
        let compile = |usage| {
            Material { usage, shading_model, ..Material::default() }
                .shader_map(factory)
                .shaders(&BASE_PASS, permutation)
        };
        assert_eq!(compile(flag).unwrap().len(), 2);
        assert!(matches!(compile(!flag), Err(Filtered { .. })), "{flag:?}");
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: crate::Result<T>, part: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn a_use_without_its_flag_is_refused_by_name() {
    let mut scene = Scene::new();
    let rigid = Material { name: "stone".into(), usage: Usage::empty(), ..Material::default() };
    let mesh = scene.add_mesh(&MeshData::square()).unwrap();
    let instanced = |material| Primitive {
        instances: vec![Affine3A::IDENTITY],
        ..Primitive::new(mesh, material, DAffine3::IDENTITY)
    };
    let [stone, any] = [rigid.clone(), Material::default()].map(|material| scene.add_material(material).unwrap());
    assert_refused(scene.add(instanced(stone)), "\"stone\" needs the usage flag INSTANCING");
    scene.add(instanced(any)).unwrap();
    assert_refused(scene.set_material(any, rigid.clone()), "INSTANCING");
    assert_refused(
        scene.add_material(Material { shading_model: ShadingModel::SingleLayerWater, ..rigid }),
        "DISTORTION",
    );
}

#[test]
fn shading_model_ids_end_at_eleven() {
    assert!((0..12).all(|id| ShadingModel::try_from(id).unwrap() as u32 == id));
    assert_refused(ShadingModel::try_from(12), "no shading model 12");
}

#[test]
fn bad_input_is_refused() {
    let (mut scene, square) = (Scene::new(), MeshData::square);
    assert_refused(scene.add_mesh(&MeshData { indices: vec![0, 1, 4], ..square() }), "index 4, but only 4 vertices");
    assert_refused(scene.add_mesh(&MeshData { normals: vec![Vec3::Z], ..square() }), "4 positions but 1 normals");
    assert_refused(scene.add_mesh(&MeshData { positions: vec![Vec3::NAN; 4], ..square() }), "not finite");
    assert_refused(scene.add_mesh(&MeshData { elements: vec![0..3, 3..9], ..square() }), "element 3..9");
    assert_refused(scene.add_material(Material { roughness: f32::NAN, ..Material::default() }), "not finite");

    let skinned = scene.add_mesh(&MeshData { joints: vec![[2; 4]; 4], weights: vec![Vec4::X; 4], ..square() }).unwrap();
    let primitive = Primitive::new(skinned, scene.add_material(Material::default()).unwrap(), DAffine3::IDENTITY);
    assert_refused(scene.add(Primitive { joints: vec![Affine3A::IDENTITY], ..primitive.clone() }), "needs 3 joints");
    assert_refused(scene.add(Primitive { transform: DAffine3::NAN, ..primitive.clone() }), "not finite");
    assert_refused(Scene::new().add(primitive), "not in this scene");

    assert_refused(View::new(Camera::look_at(DVec3::Z, DVec3::ZERO, 1.0, 0.0), [1, 1]).check(), "sees nothing");
    assert_refused(Renderer::new(scene, Settings { shadow_size: 0, ..Settings::default() }).map(drop), "from 64");
}
