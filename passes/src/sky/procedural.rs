//! The built-in sky.

use std::f32::consts::{PI, TAU};

use glam::{Vec3, vec3};
use rdg_assets::Picture;
use rdg_assets::sky::Sky;

const WIDTH: u32 = 512;
const HEIGHT: u32 = WIDTH / 2;

const ZENITH: Vec3 = vec3(0.16, 0.32, 0.72);
const HORIZON: Vec3 = vec3(0.85, 0.9, 1.0);
const GROUND: Vec3 = vec3(0.24, 0.21, 0.18);
const SUN_COLOR: Vec3 = vec3(1.0, 0.9, 0.76);
/// Radians. Wider than the real one, so that it covers several pixels.
const SUN_RADIUS: f32 = 0.03;
/// What a surface that faces the sun receives from it.
const SUN_IRRADIANCE: f32 = 2.5;

/// A clear afternoon: a blue gradient, a hazy sun that is high and towards +X +Z, and plain ground.
pub fn procedural() -> Sky {
    Sky::Panorama(Picture::from_fn(WIDTH, HEIGHT, |x, y| {
        let (z, x) = (((x as f32 + 0.5) / WIDTH as f32 - 0.5) * TAU).sin_cos();
        let (radius, y) = ((y as f32 + 0.5) / HEIGHT as f32 * PI).sin_cos();
        radiance(vec3(radius * x, y, radius * z)).extend(1.0).into()
    }))
}

fn radiance(direction: Vec3) -> Vec3 {
    let from_sun = direction.distance(vec3(0.5, 0.65, 0.57).normalize());
    let disc = (-(from_sun / SUN_RADIUS).powi(2)).exp() * SUN_IRRADIANCE / (PI * SUN_RADIUS * SUN_RADIUS);
    let haze = 0.8 * (-5.0 * from_sun).exp();
    let above = ZENITH.lerp(HORIZON, (-4.0 * direction.y.abs()).exp()) + SUN_COLOR * (disc + haze);
    GROUND.lerp(above, (40.0 * direction.y.min(0.0)).exp())
}
