//! A built-in scene.

use glam::{DAffine3, DQuat, DVec3, Vec3};

use super::{Camera, Material, MeshData, Primitive, Scene};
use crate::Result;
use crate::shading::{Light, ShadingModel};

const CHECKS: &str = "
    ivec2 cell = ivec2(floor(fragment.uvs.xy * 40.0));
    surface.base_color *= ((cell.x + cell.y) & 1) == 0 ? 1.0 : 0.55;";

const IRIS: &str = "
    vec2 p = (fragment.uvs.xy - 0.5) * vec2(2, 1);
    vec3 iris = vec3(0.08, 0.25, 0.4) * (1.0 + 0.3 * sin(40.0 * atan(p.y, p.x))) * smoothstep(0.06, 0.07, length(p));
    surface.layer_weight = 1.0 - smoothstep(0.17, 0.19, length(p));
    surface.base_color = mix(surface.base_color, iris, surface.layer_weight);";

fn sample(shading_model: ShadingModel) -> Material {
    use ShadingModel::*;
    let name = format!("{shading_model:?}");
    let plain = |r, g, b, roughness| Material { name, shading_model, ..Material::plain(Vec3::new(r, g, b), roughness) };
    let scattering = |color: [f32; 3], scatter_distance, base| Material {
        subsurface: 0.7,
        subsurface_color: color.into(),
        scatter_distance,
        ..base
    };
    match shading_model {
        Unlit => plain(0.9, 0.35, 0.05, 1.0),
        DefaultLit => Material { metallic: 1.0, ..plain(1.0, 0.77, 0.34, 0.3) },
        ThinTranslucent => Material { transmission: 1.0, ..plain(1.0, 0.6, 0.7, 0.05) },
        SingleLayerWater => Material {
            transmission: 1.0,
            ior: 1.33,
            thickness: 1.6,
            attenuation_color: Vec3::new(0.4, 0.8, 0.9),
            attenuation_distance: 1.5,
            ..plain(1.0, 1.0, 1.0, 0.05)
        },
        ClearCoat => Material { clear_coat: 1.0, metallic: 0.6, ..plain(0.6, 0.02, 0.02, 0.5) },
        Cloth => {
            Material { sheen_color: Vec3::new(0.5, 0.6, 1.0), sheen_roughness: 0.5, ..plain(0.02, 0.03, 0.15, 0.9) }
        }
        TwoSidedFoliage => {
            Material { subsurface: 0.5, ..scattering([0.5, 0.8, 0.1], 1.5, plain(0.1, 0.35, 0.05, 0.5)) }
        }
        Subsurface => scattering([0.3, 1.0, 0.6], 1.5, plain(0.15, 0.45, 0.3, 0.25)),
        PreintegratedSkin => scattering([1.0; 3], 0.3, plain(0.75, 0.48, 0.36, 0.5)),
        SubsurfaceProfile => scattering([1.0, 0.45, 0.25], 0.25, plain(0.85, 0.75, 0.62, 0.4)),
        Hair => scattering([1.0; 3], 1.0, plain(0.3, 0.12, 0.04, 0.35)),
        Eye => Material { surface_code: Some(IRIS.into()), iris_radius: 0.18, ..plain(0.85, 0.8, 0.78, 0.08) },
    }
}

/// A sphere of each shading model on a floor, in the order of [`ShadingModel::ALL`] and four to a
/// row from the back, with a camera for a picture 16 wide and 9 high.
pub fn showcase() -> Result<(Scene, Camera)> {
    let mut scene = Scene::new();
    let (sphere, square) = (scene.add_mesh(&MeshData::sphere(32))?, scene.add_mesh(&MeshData::square())?);
    let floor =
        Material { name: "floor".into(), surface_code: Some(CHECKS.into()), ..Material::plain(Vec3::splat(0.35), 0.8) };
    let floor = scene.add_material(floor)?;
    let flat = DQuat::from_rotation_x(-std::f64::consts::FRAC_PI_2);
    scene.add(Primitive::new(
        square,
        floor,
        DAffine3::from_scale_rotation_translation(DVec3::splat(20.0), flat, DVec3::ZERO),
    ))?;
    for (index, model) in ShadingModel::ALL.into_iter().enumerate() {
        let material = scene.add_material(sample(model))?;
        let position = DVec3::new(3.4 * (index % 4) as f64 - 5.1, 1.0, 3.6 * (index / 4) as f64 - 3.6);
        let place = DAffine3::from_rotation_translation(DQuat::from_rotation_x(-0.45), position);
        scene.add(Primitive::new(sphere, material, place))?;
    }
    scene.lights.push(Light::directional(Vec3::new(0.7, 0.45, -0.55), Vec3::new(1.6, 1.5, 1.35)));
    Ok((scene, Camera::look_at(DVec3::new(0.0, 16.0, 22.0), DVec3::new(0.0, 0.7, 0.3), 0.36, 0.1)))
}
