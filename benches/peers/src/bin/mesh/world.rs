//! The scene that every contender draws: objects scattered over a square, and a camera that turns in its middle.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Affine3A, Quat, Vec3, Vec4};

pub const MESHES: usize = 100;
pub const MATERIALS: usize = 100;
pub const SIZE: [u32; 2] = [640, 360];
pub const FOV_Y: f32 = 0.9;
pub const NEAR: f32 = 0.1;
/// The way the one directional light shines.
pub const LIGHT: Vec3 = Vec3::new(0.36, -0.8, 0.48);

/// A closed surface inside the unit sphere.
pub struct Shape {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub indices: Vec<u32>,
}

pub struct Object {
    pub mesh: usize,
    pub material: usize,
    pub transform: Affine3A,
}

pub struct World {
    pub shapes: Vec<Shape>,
    pub colors: Vec<Vec4>,
    pub objects: Vec<Object>,
    /// Half the square's side.
    pub reach: f32,
}

impl World {
    pub fn new(objects: usize) -> Self {
        let mut rng = Rng::with_seed(7);
        let reach = 2.0 * (objects as f32).sqrt();
        let shapes = (0..MESHES).map(|mesh| spindle(4 + mesh as u32 % 10, 0.5 + 0.05 * (mesh / 10) as f32)).collect();
        let colors = (0..MATERIALS).map(|_| Vec4::new(rng.f32(), rng.f32(), rng.f32(), 1.0)).collect();
        let object = |_| {
            let place = Vec3::new(rng.f32() * 2.0 - 1.0, 0.0, rng.f32() * 2.0 - 1.0) * reach;
            let transform = Affine3A::from_rotation_translation(Quat::from_rotation_x(rng.f32() * PI), place);
            Object { mesh: rng.usize(..MESHES), material: rng.usize(..MATERIALS), transform }
        };
        Self { shapes, colors, objects: (0..objects).map(object).collect(), reach }
    }
}

/// The eye and what it looks at. About a quarter of the objects are in view, and which ones changes every frame.
pub fn camera(frame: usize) -> [Vec3; 2] {
    let (sin, cos) = (frame as f32 * 0.02).sin_cos();
    let eye = Vec3::new(5.0 * sin, 15.0, 5.0 * cos);
    [eye, eye + Vec3::new(cos, -0.35, sin)]
}

/// Two cones base to base.
fn spindle(sides: u32, radius: f32) -> Shape {
    let around = |side| Quat::from_rotation_y(TAU * side as f32 / sides as f32) * Vec3::X * radius;
    let positions: Vec<_> = (0..sides).map(around).chain([Vec3::Y, Vec3::NEG_Y]).collect();
    let faces = |side| [side, (side + 1) % sides, sides, (side + 1) % sides, side, sides + 1];
    let normals = positions.iter().map(|position| position.normalize()).collect();
    Shape { positions, normals, indices: (0..sides).flat_map(faces).collect() }
}
