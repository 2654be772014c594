//! A camera that circles a point.

use std::f64::consts::FRAC_PI_2;

use glam::{DQuat, DVec2, DVec3, EulerRot};

use super::{Bounds, Camera, Projection};

/// An upright perspective camera, held as where it looks and from which side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    /// The point in the middle of the picture.
    pub target: DVec3,
    /// From the target to the eye.
    pub distance: f64,
    /// The eye's bearing in radians: 0 is +Z, a quarter turn +X.
    pub yaw: f64,
    /// The eye's height above the target's horizon, in radians.
    pub pitch: f64,
    /// The vertical field of view, in radians.
    pub fov_y: f32,
}

impl Orbit {
    /// Looks from `eye` at `target`.
    pub fn look_at(eye: DVec3, target: DVec3, fov_y: f32) -> Self {
        let offset = eye - target;
        let (yaw, pitch) = (offset.x.atan2(offset.z), offset.y.atan2(offset.x.hypot(offset.z)));
        Self { target, distance: offset.length(), yaw, pitch, fov_y }
    }

    /// Takes over from any camera, circling the point that lies `distance` ahead of it.
    pub fn of(camera: &Camera, distance: f64) -> Self {
        let fov_y = match camera.projection {
            Projection::Perspective { fov_y, .. } => fov_y,
            Projection::Orthographic { half_height, .. } => 2.0 * half_height.atan2(distance as f32),
        };
        Self::look_at(camera.position, camera.position + camera.forward() * distance, fov_y)
    }

    /// Shows all of `bounds` in a picture of this aspect ratio, from the front, a little to the right and above.
    pub fn framing(bounds: Bounds, fov_y: f32, aspect: f64) -> Self {
        const FILL: f64 = 0.92;
        let orbit = Self { target: bounds.center(), distance: 1.0, yaw: 0.3, pitch: 0.25, fov_y };
        let slopes = DVec2::new(aspect, 1.0) * (f64::from(fov_y) / 2.0).tan() * FILL;
        let needed = (0..8).map(|corner| {
            let signs = DVec3::from([1, 2, 4].map(|axis| if corner & axis == 0 { -1.0 } else { 1.0 }));
            let seen = orbit.rotation().inverse() * (bounds.extent() * signs);
            seen.z + (seen.truncate().abs() / slopes).max_element()
        });
        // A single point is framed from any distance.
        Self { distance: needed.reduce(f64::max).filter(|&far| far > 0.0).unwrap_or(1.0), ..orbit }
    }

    /// Moves the eye around the target by these angles, stopping above and below it.
    pub fn turn(&mut self, yaw: f64, pitch: f64) {
        self.yaw += yaw;
        self.pitch = (self.pitch + pitch).clamp(-FRAC_PI_2, FRAC_PI_2);
    }

    /// Moves eye and target right and up, in heights of the picture at the target.
    pub fn pan(&mut self, by: DVec2) {
        let height = 2.0 * self.distance * (f64::from(self.fov_y) / 2.0).tan();
        self.target += self.rotation() * (by * height).extend(0.0);
    }

    /// The camera, for a scene of this radius. Its near plane suits millimetres as well as kilometres.
    pub fn camera(&self, radius: f64) -> Camera {
        let scale = if radius > 0.0 { radius.min(self.distance) } else { self.distance };
        Camera {
            position: self.target + self.rotation() * DVec3::Z * self.distance,
            rotation: self.rotation().as_quat(),
            projection: Projection::Perspective { fov_y: self.fov_y, near: (1e-3 * scale) as f32 },
        }
    }

    fn rotation(&self) -> DQuat {
        DQuat::from_euler(EulerRot::YXZ, self.yaw, -self.pitch, 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_looks_from_the_eye_at_the_target() {
        for eye in [DVec3::new(-3.0, 2.0, 1.0), DVec3::new(1.0, 9.0, 1.0)] {
            let camera = Orbit::look_at(eye, DVec3::ONE, 1.0).camera(1.0);
            assert!(camera.position.abs_diff_eq(eye, 1e-9));
            assert!(camera.forward().abs_diff_eq((DVec3::ONE - eye).normalize(), 1e-6));
        }
    }

    #[test]
    fn a_framed_box_fills_the_picture_at_any_scale_and_aspect() {
        for (scale, aspect) in [(1e-4, 2.0), (1.0, 0.3), (1e6, 1.0)] {
            let bounds = Bounds { min: DVec3::new(5.0, 0.0, 1.0) * scale, max: DVec3::new(9.0, 1.0, 3.0) * scale };
            let camera = Orbit::framing(bounds, 0.8, aspect).camera(bounds.radius());
            let corners =
                (0..8).map(|i| DVec3::select([1, 2, 4].map(|axis| i & axis == 0).into(), bounds.min, bounds.max));
            let seen = corners.map(|corner| camera.rotation.as_dquat().inverse() * (corner - camera.position));
            let reach = seen.map(|p| (p.x.abs() / aspect).max(p.y.abs()) / -p.z / 0.4_f64.tan()).fold(0.0, f64::max);
            assert!((0.9..1.0).contains(&reach), "{reach}");
        }
    }
}
