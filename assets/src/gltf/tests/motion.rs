//! Animation, skins, morphs and instances end up where the specification puts them.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_8};

use glam::{Quat, Vec3};

use super::*;

fn bounds(file: &File, time: f32) -> [Vec3; 2] {
    let model = file.load().unwrap();
    model.pose(0, &model.default_animations(), time).bounds(&model).unwrap()
}

#[test]
fn keys_are_interpolated_and_hold_outside_their_range() {
    let along = |interpolation, keys: &[f32]| {
        let mut file = File::triangle();
        file.animate(0, "translation", interpolation, "VEC3", &Vec::from_iter(keys.iter().map(|&x| Vec3::X * x)));
        [0.0, 1.5, 2.0, 9.0].map(|time| bounds(&file, time)[0].x)
    };
    assert_eq!(along("STEP", &[2.0, 6.0]), [2.0, 2.0, 2.0, 6.0]);
    assert_eq!(along("LINEAR", &[2.0, 6.0]), [2.0, 3.0, 4.0, 6.0]);
    // The values and slopes of t cubed at 1 and 3, which a cubic spline must reproduce.
    assert_eq!(along("CUBICSPLINE", &[99.0, 1.0, 3.0, 27.0, 27.0, 99.0]), [1.0, 3.375, 8.0, 27.0]);
}

#[test]
fn rotations_take_the_shorter_arc_at_an_even_pace() {
    let mut file = File::triangle();
    file.animate(0, "rotation", "LINEAR", "VEC4", &[Quat::IDENTITY, -Quat::from_rotation_z(FRAC_PI_2)]);
    let world = file.load().unwrap().pose(0, &[0], 1.5).world[0];
    assert!(world.abs_diff_eq(glam::Mat4::from_rotation_z(FRAC_PI_8), 1e-5), "{world}");
}

#[test]
fn a_skinned_mesh_follows_its_joints_and_not_its_node() {
    let mut file = File::skinned();
    file.0["nodes"][0]["translation"] = json!([0, 0, 50]);
    file.animate(1, "translation", "LINEAR", "VEC3", &[Vec3::ZERO, Vec3::X * 100.0]);
    file.animate(2, "translation", "LINEAR", "VEC3", &[Vec3::Y, Vec3::Y * 4.0]);
    assert_eq!(bounds(&file, 0.0), [Vec3::ZERO, Vec3::new(1.0, 1.0, 0.0)]);
    assert_eq!(bounds(&file, 3.0), [Vec3::X * 100.0, Vec3::new(101.0, 4.0, 0.0)]);
}

#[test]
fn the_four_strongest_of_eight_joints_are_kept() {
    let mut file = File::triangle();
    for (set, joints, weights) in
        [(0, [0_u8, 1, 2, 3], [1_f32, 8.0, 0.0, 2.0]), (1, [4, 5, 6, 7], [4.0, 0.0, 2.0, 0.5])]
    {
        file.attribute(&format!("JOINTS_{set}"), "VEC4", U8, &[joints; 3]);
        file.attribute(&format!("WEIGHTS_{set}"), "VEC4", F32, &[weights; 3]);
    }
    let primitive = file.loaded_primitive();
    assert_eq!((primitive.joints[0], primitive.weights[0]), ([1, 4, 3, 6], [0.5, 0.25, 0.125, 0.125]));
}

#[test]
fn morph_weights_come_from_the_clip_else_the_node_else_the_mesh() {
    let mut file = File::triangle();
    file.primitive()["targets"] = json!([{}, { "POSITION": file.accessor("VEC3", F32, &[Vec3::Z; 3]) }]);
    file.0["meshes"][0]["weights"] = json!([0, 0.5]);
    assert_eq!(bounds(&file, 2.0)[0].z, 0.5);
    file.0["nodes"][0]["weights"] = json!([0, 0.25]);
    assert_eq!(bounds(&file, 2.0)[0].z, 0.25);
    file.animate(0, "weights", "LINEAR", "SCALAR", &[0_f32, 1.0, 0.0, 3.0]);
    assert_eq!(bounds(&file, 2.0)[0].z, 2.0);
}

#[test]
fn instances_apply_before_their_node() {
    let mut file = File::triangle();
    let attributes = json!({ "TRANSLATION": file.accessor("VEC3", F32, &[Vec3::Z, Vec3::Z * 5.0]) });
    file.0["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    file.0["nodes"][0]["scale"] = json!([1, 1, 2]);
    assert_eq!(bounds(&file, 0.0).map(|corner| corner.z), [2.0, 10.0]);
}

#[test]
fn clips_that_drive_the_same_thing_do_not_play_together() {
    let mut file = File::triangle();
    for path in ["translation", "translation", "scale"] {
        file.animate(0, path, "LINEAR", "VEC3", &[Vec3::ONE; 2]);
    }
    assert_eq!(file.load().unwrap().default_animations(), [0, 2]);
}

#[test]
fn a_hidden_node_hides_its_children() {
    let mut file = File::triangle();
    let hidden = json!({ "KHR_node_visibility": { "visible": false } });
    file.0["nodes"] = json!([{ "children": [1, 3] }, { "children": [2], "extensions": hidden }, {}, {}]);
    assert_eq!(file.load().unwrap().pose(0, &[], 0.0).shown, [0, 3]);
}

#[test]
fn a_deep_hierarchy_needs_no_deep_stack() {
    const DEPTH: usize = 50_000;
    let mut file = File::triangle();
    let link = |node: usize| json!({ "children": [node + 1], "translation": [1, 0, 0] });
    file.0["nodes"] = (0..DEPTH).map(link).chain([json!({ "mesh": 0 })]).collect();
    assert_eq!(bounds(&file, 0.0)[0].x, DEPTH as f32);
}
