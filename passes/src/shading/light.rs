//! Lights and fog.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Quat, Vec2, Vec3};

/// Where a light comes from, and where it goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightShape {
    /// From infinitely far away.
    Directional,
    /// From a sphere, in all directions.
    Point {
        /// The sphere's radius, which may be 0.
        radius: f32,
    },
    /// From a sphere, in a cone.
    Spot {
        /// The sphere's radius, which may be 0.
        radius: f32,
        /// The angle from the axis, in radians, at which it starts to fade.
        inner: f32,
        /// The angle at which it is gone.
        outer: f32,
    },
    /// From the front of a rectangle.
    Rect {
        /// Along the light's X.
        width: f32,
        /// Along its Y.
        height: f32,
    },
    /// From a tube along the light's X.
    Tube {
        /// The tube's radius.
        radius: f32,
        /// Its length.
        length: f32,
    },
}

/// A light. It shines down its -Z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    /// Its kind and size.
    pub shape: LightShape,
    /// Where it is.
    pub position: DVec3,
    /// How it is turned.
    pub rotation: Quat,
    /// Colour times intensity: lux if directional, otherwise candela along the axis.
    pub color: Vec3,
    /// It fades to nothing at this distance.
    pub range: f32,
    /// It gets shadow maps, while the renderer has some to spare.
    pub casts_shadow: bool,
}

impl Default for Light {
    fn default() -> Self {
        Self {
            shape: LightShape::Directional,
            position: DVec3::ZERO,
            rotation: Quat::IDENTITY,
            color: Vec3::ONE,
            range: f32::INFINITY,
            casts_shadow: true,
        }
    }
}

impl Light {
    /// A directional light that comes from the direction `from`.
    pub fn directional(from: Vec3, lux: Vec3) -> Self {
        Self { rotation: Quat::from_rotation_arc(Vec3::Z, from.normalize_or(Vec3::Y)), color: lux, ..Self::default() }
    }
}

/// Fog that thins exponentially with height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fog {
    /// The radiance of an endless depth of it.
    pub color: Vec3,
    /// Extinction per unit of length at Y = 0.
    pub density: f32,
    /// The density falls by a factor of e in each `1 / falloff` of height. 0 is even fog.
    pub falloff: f32,
}

/// `Light` in light.glsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct GpuLight {
    position: Vec3,
    inverse_range: f32,
    color: Vec3,
    shape: u32,
    forward: Vec3,
    radius: f32,
    right: Vec3,
    first_shadow: u32,
    half_size: Vec2,
    cone: Vec2,
    shadow_count: u32,
    padding: [u32; 3],
}

impl GpuLight {
    pub fn new(light: &Light, origin: DVec3, shadows: std::ops::Range<usize>) -> Self {
        let (shape, radius, size) = match light.shape {
            LightShape::Directional => (0, 0.0, Vec2::ZERO),
            LightShape::Point { radius } | LightShape::Spot { radius, .. } => (1, radius, Vec2::ZERO),
            LightShape::Rect { width, height } => (2, 0.0, Vec2::new(width, height)),
            LightShape::Tube { radius, length } => (3, radius, Vec2::new(length, 0.0)),
        };
        let cone = match light.shape {
            LightShape::Spot { inner, outer, .. } => {
                Vec2::new(1.0, -outer.cos()) / (inner.cos() - outer.cos()).max(1e-3)
            }
            _ => Vec2::Y,
        };
        let rotation = light.rotation.normalize();
        Self {
            position: (light.position - origin).as_vec3(),
            inverse_range: light.range.recip(),
            color: light.color,
            shape,
            forward: rotation * Vec3::NEG_Z,
            radius,
            right: rotation * Vec3::X,
            first_shadow: shadows.start as u32,
            half_size: 0.5 * size,
            cone,
            shadow_count: shadows.len() as u32,
            padding: [0; 3],
        }
    }
}
