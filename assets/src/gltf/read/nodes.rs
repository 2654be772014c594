//! Scenes, nodes, and the skins, cameras and lights that hang on them.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use glam::{Mat4, Vec3};

use super::json::{self, Int, real, vector};
use super::{Reader, each};
use crate::gltf::animation::unit_quaternion;
use crate::gltf::error::{Result, Within, invalid, require};
use crate::gltf::{Camera, Light, LightKind, Model, Node, Scene, Skin, Transform};

const NO_ROTATION: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

impl Reader<'_> {
    /// Fills in the scenes and all that they hold but the meshes, which `model` has already.
    pub fn fill_hierarchy(&self, model: &mut Model) -> Result<()> {
        let root = self.root;
        model.cameras = each(&root.cameras, "camera", |_, json| camera(json))?;
        model.lights = each(&root.extensions.punctual.lights, "light", |_, json| light(json))?;
        model.skins = each(&root.skins, "skin", |_, json| self.skin(json))?;
        model.nodes = each(&root.nodes, "node", |_, json| self.node(json))?;
        check_forest(model)?;
        check_joints(model)?;
        model.scenes = each(&root.scenes, "scene", |_, json| {
            Ok(Scene { name: json.name.clone(), roots: self.node_indices(&json.nodes)? })
        })?;
        if model.scenes.is_empty() {
            model.scenes.push(Scene { name: String::new(), roots: model.root_nodes() });
        }
        model.default_scene = root.scene.unwrap_or_default().into_index(&model.scenes, "scene")?;
        Ok(())
    }

    fn node_indices(&self, nodes: &[Int]) -> Result<Vec<usize>> {
        nodes.iter().map(|node| node.into_index(&self.root.nodes, "node")).collect()
    }

    fn node(&self, json: &json::Node) -> Result<Node> {
        fn link<T>(index: Option<Int>, list: &[T], what: &str) -> Result<Option<usize>> {
            index.map(|index| index.into_index(list, what)).transpose()
        }
        let (root, more) = (self.root, &json.extensions);
        let mesh = link(json.mesh, &root.meshes, "mesh")?;
        let mut weights = Vec::new();
        if let Some(mesh) = mesh.map(|mesh| &root.meshes[mesh]) {
            let (given, count) = (json.weights.as_ref().unwrap_or(&mesh.weights), mesh.target_count());
            self.files.reserve(count, size_of::<f32>())?;
            weights.extend((0..count).map(|target| real(given.get(target).copied(), 0.0)));
        }
        Ok(Node {
            name: json.name.clone(),
            children: self.node_indices(&json.children)?,
            transform: match json.matrix {
                Some(columns) => Transform::Matrix(affine(columns.map(|number| number.0))),
                None => Transform::Parts {
                    translation: vector(json.translation, Vec3::ZERO),
                    rotation: unit_quaternion(&vector(json.rotation, NO_ROTATION)),
                    scale: vector(json.scale, Vec3::ONE),
                },
            },
            hidden: more.visibility.visible == Some(false),
            mesh,
            skin: link(json.skin, &root.skins, "skin")?,
            camera: link(json.camera, &root.cameras, "camera")?,
            light: link(more.punctual.as_ref().map(|on| on.light), &root.extensions.punctual.lights, "light")?,
            weights,
            instances: match &more.instancing {
                Some(json) => self.instances(&json.attributes).within("instances")?,
                None => Vec::new(),
            },
        })
    }

    fn instances(&self, named: &json::Attributes) -> Result<Vec<Mat4>> {
        let translations = named.get("TRANSLATION").map(|&index| self.finite(index)).transpose()?.unwrap_or_default();
        let rotations = named.get("ROTATION").map(|&index| self.finite::<4>(index)).transpose()?.unwrap_or_default();
        let scales = named.get("SCALE").map(|&index| self.finite(index)).transpose()?.unwrap_or_default();
        let counts = [translations.len(), rotations.len(), scales.len()];
        let count = counts.into_iter().max().unwrap_or(0);
        require!(counts.iter().all(|&each| each == 0 || each == count), "the attributes' counts differ: {counts:?}");
        self.files.reserve(count, size_of::<Mat4>())?;
        let instance = |i: usize| {
            Mat4::from_scale_rotation_translation(
                scales.get(i).map_or(Vec3::ONE, |&scale| Vec3::from_array(scale)),
                unit_quaternion(rotations.get(i).unwrap_or(&NO_ROTATION)),
                translations.get(i).map_or(Vec3::ZERO, |&translation| Vec3::from_array(translation)),
            )
        };
        Ok((0..count).map(instance).collect())
    }

    fn skin(&self, json: &json::Skin) -> Result<Skin> {
        let joints = self.node_indices(&json.joints)?;
        let inverse_bind: Vec<_> = match json.inverse_bind_matrices {
            Some(index) => self.finite(index)?.into_iter().take(joints.len()).map(affine).collect(),
            None => vec![Mat4::IDENTITY; joints.len()],
        };
        let (found, count) = (inverse_bind.len(), joints.len());
        require!(found == count, "it has {found} inverse bind matrices for {count} joints");
        Ok(Skin { joints, inverse_bind })
    }
}

/// glTF's matrices are affine; exporters leave rounding errors in the last row.
fn affine(mut columns: [f32; 16]) -> Mat4 {
    [columns[3], columns[7], columns[11], columns[15]] = [0.0, 0.0, 0.0, 1.0];
    Mat4::from_cols_array(&columns)
}

fn check_forest(model: &Model) -> Result<()> {
    let mut parents = vec![None; model.nodes.len()];
    let mut shared = None;
    for (parent, node) in model.nodes.iter().enumerate() {
        for &child in &node.children {
            shared = shared.or(parents[child].replace(parent).map(|other| (child, other, parent)));
        }
    }
    let mut graph = petgraph::graph::DiGraph::<(), ()>::with_capacity(model.nodes.len(), model.nodes.len());
    let edges = model
        .nodes
        .iter()
        .enumerate()
        .flat_map(|(parent, node)| node.children.iter().map(move |&child| (parent as u32, child as u32)));
    graph.extend_with_edges(edges);
    if let Err(cycle) = petgraph::algo::toposort(&graph, None) {
        return Err(invalid!("the nodes form a cycle through node {}", cycle.node_id().index()));
    }
    match shared {
        Some((child, one, other)) => Err(invalid!("node {child} has two parents, nodes {one} and {other}")),
        None => Ok(()),
    }
}

fn check_joints(model: &Model) -> Result<()> {
    let highest: Vec<_> = (model.meshes.iter())
        .map(|mesh| mesh.primitives.iter().flat_map(|primitive| primitive.joints.as_flattened()).max())
        .collect();
    for (index, node) in model.nodes.iter().enumerate() {
        if let (Some(mesh), Some(skin)) = (node.mesh, node.skin)
            && let Some(&joint) = highest[mesh]
        {
            Int(joint.into())
                .of(&model.skins[skin].joints, "joint")
                .within(format_args!("node {index}: skin {skin}"))?;
        }
    }
    Ok(())
}

fn camera(json: &json::Camera) -> Result<Camera> {
    if let Some(lens) = &json.perspective {
        let (vertical_fov, near, far) = (lens.yfov.0, lens.znear.0, lens.zfar.map(|far| far.0));
        require!(vertical_fov > 0.0 && vertical_fov < PI, "{vertical_fov} radians is no field of view");
        require!(near >= 0.0 && far.is_none_or(|far| far > near), "znear, {near}, must lie between 0 and zfar");
        return Ok(Camera::Perspective { vertical_fov, near, far });
    }
    let lens = json.orthographic.as_ref().ok_or_else(|| invalid!("it is neither perspective nor orthographic"))?;
    let (half_width, half_height, near, far) = (lens.xmag.0.abs(), lens.ymag.0.abs(), lens.znear.0, lens.zfar.0);
    require!(half_width > 0.0 && half_height > 0.0, "xmag and ymag must not be zero");
    require!(far > near, "zfar, {far}, must lie beyond znear, {near}");
    Ok(Camera::Orthographic { half_width, half_height, near, far })
}

fn light(json: &json::Light) -> Result<Light> {
    let kind = match json.kind.as_str() {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => {
            let outer_angle = real(json.spot.outer_cone_angle, FRAC_PI_4).clamp(0.0, FRAC_PI_2);
            LightKind::Spot { inner_angle: real(json.spot.inner_cone_angle, 0.0).clamp(0.0, outer_angle), outer_angle }
        }
        other => return Err(invalid!("{other:?} is not a type of light")),
    };
    Ok(Light {
        kind,
        color: vector(json.color, Vec3::ONE).max(Vec3::ZERO),
        intensity: real(json.intensity, 1.0).max(0.0),
        range: json.range.map(|range| range.0).filter(|&range| range > 0.0),
    })
}
