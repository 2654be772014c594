//! Cameras and views. Depth is reversed, and the GPU sees positions relative to the first camera.

use bytemuck::{Pod, Zeroable};
use glam::{DMat3, DMat4, DVec2, DVec3, DVec4, Mat4, Quat, Vec3, Vec4};
use rdg::{Format, TextureDesc};

use super::invalid;
use crate::Result;

/// How a camera maps what it sees to a picture. The aspect ratio is the view's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// It sees to infinity, and reversed depth stays precise however small `near` is.
    Perspective {
        /// The angle from the bottom to the top, in radians.
        fov_y: f32,
        /// Nearer things are cut off.
        near: f32,
    },
    /// It sees a box.
    Orthographic {
        /// From the middle to the top.
        half_height: f32,
        /// Where the box starts.
        near: f32,
        /// Where it ends.
        far: f32,
    },
}

/// A camera. It looks down its -Z, with +Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Where it is.
    pub position: DVec3,
    /// How it is turned.
    pub rotation: Quat,
    /// Its lens.
    pub projection: Projection,
}

impl Camera {
    /// A perspective camera that is as upright as it can be.
    pub fn look_at(eye: DVec3, target: DVec3, fov_y: f32, near: f32) -> Self {
        let rotation = facing((target - eye).normalize_or(DVec3::NEG_Z), DVec3::Y);
        Self { position: eye, rotation, projection: Projection::Perspective { fov_y, near } }
    }

    pub(crate) fn forward(&self) -> DVec3 {
        self.rotation.as_dquat().normalize() * DVec3::NEG_Z
    }
}

/// The rotation that takes -Z to `forward`, and +Y as near to `up` as it can.
pub(crate) fn facing(forward: DVec3, up: DVec3) -> Quat {
    let right = forward.cross(up).normalize_or(DVec3::X);
    glam::DQuat::from_mat3(&DMat3::from_cols(right, right.cross(forward), -forward)).as_quat()
}

/// A camera, and its viewport in the frame's picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// The camera.
    pub camera: Camera,
    /// The viewport's top left corner.
    pub offset: [u32; 2],
    /// The viewport's size.
    pub size: [u32; 2],
    /// Only points `p` with `dot(plane, (p, 1)) >= 0` are drawn. Shadows are cast by all.
    pub clip_plane: Option<DVec4>,
    /// The distance between two eyes, which multiview draws at once: left in layer 0, right in 1.
    /// Where the driver's multiview is faulty, each eye becomes a view of its own, for hooks and depths too.
    pub stereo: Option<f32>,
}

impl View {
    /// A view of this size at the top left.
    pub fn new(camera: Camera, size: [u32; 2]) -> Self {
        Self { camera, offset: [0; 2], size, clip_plane: None, stereo: None }
    }

    pub(crate) fn eyes(&self) -> impl ExactSizeIterator<Item = Camera> {
        let (camera, apart) = (self.camera, self.stereo.unwrap_or(0.0));
        (0..1 + u32::from(self.stereo.is_some())).map(move |eye| {
            let shift = camera.rotation * Vec3::X * apart * (eye as f32 - 0.5);
            Camera { position: camera.position + shift.as_dvec3(), ..camera }
        })
    }

    /// A texture of its size, with a layer for each eye.
    pub fn desc(&self, format: Format) -> TextureDesc {
        TextureDesc::array(self.size[0], self.size[1], self.eyes().len() as u32, format)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Camera { position, rotation, projection } = self.camera;
        let sees = match projection {
            Projection::Perspective { fov_y, near } => {
                fov_y > 0.0 && fov_y < std::f32::consts::PI && near > 0.0 && near.is_finite()
            }
            Projection::Orthographic { half_height, near, far } => {
                half_height.is_normal() && (far - near).is_normal() && half_height > 0.0 && far > near
            }
        };
        if !(sees && position.is_finite() && rotation.length().is_normal()) {
            return Err(invalid(format!("{:?} sees nothing", self.camera)));
        }
        if self.size.contains(&0) {
            return Err(invalid(format!("a view of size {:?} has no pixels", self.size)));
        }
        Ok(())
    }
}

/// Two floats that sum to a position.
pub(crate) fn split(position: DVec3) -> (Vec3, Vec3) {
    let high = position.as_vec3();
    (high, (position - high.as_dvec3()).as_vec3())
}

/// `View` in view_data.glsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct GpuView {
    pub clip_from_world: Mat4,
    pub world_from_clip: Mat4,
    pub eye: Vec4,
    pub clip_plane: Vec4,
    pub origin_high: Vec3,
    pub texel: f32,
    pub origin_low: Vec3,
    pub depth_scale: f32,
    pub fog_color: Vec3,
    pub fog_density: f32,
    pub fog_falloff: f32,
    pub eye_offset: f32,
    pub min_distance: f32,
    pub hidden: u32,
    pub light_count: u32,
    pub mip_bias: f32,
    pub time: f32,
    pub weight: f32,
}

impl GpuView {
    /// What all views of a frame start from. Its matrix of zeros culls nothing.
    pub fn at(origin: DVec3) -> Self {
        let (origin_high, origin_low) = split(origin);
        Self { origin_high, origin_low, clip_plane: Vec4::W, ..Self::zeroed() }
    }

    pub fn origin(&self) -> DVec3 {
        self.origin_high.as_dvec3() + self.origin_low.as_dvec3()
    }

    /// This, through a camera. `jitter` is in pixels.
    pub fn through(self, camera: &Camera, size: [u32; 2], jitter: DVec2) -> Self {
        let size = DVec2::from(size.map(f64::from));
        let position = camera.position - self.origin();
        let (half_height, z, w, depth_scale, eye) = match camera.projection {
            Projection::Perspective { fov_y, near } => {
                let half_height = (0.5 * f64::from(fov_y)).tan();
                (half_height, DVec4::W * f64::from(near), DVec4::NEG_Z, near, position.extend(1.0))
            }
            Projection::Orthographic { half_height, near, far } => {
                let z = DVec4::new(0.0, 0.0, 1.0, far.into()) / f64::from(far - near);
                (half_height.into(), z, DVec4::W, far - near, -camera.forward().extend(0.0))
            }
        };
        // Vulkan's Y points down.
        let shift = 2.0 * jitter / size;
        let x = DVec4::X * size.y / (size.x * half_height) + w * shift.x;
        let y = DVec4::NEG_Y / half_height + w * shift.y;
        let clip_from_view = DMat4::from_cols(x, y, z, w).transpose();
        let world_from_view = DMat4::from_rotation_translation(camera.rotation.as_dquat().normalize(), position);
        Self {
            clip_from_world: (clip_from_view * world_from_view.inverse()).as_mat4(),
            world_from_clip: (world_from_view * clip_from_view.inverse()).as_mat4(),
            eye: eye.as_vec4(),
            texel: (2.0 * half_height / size.y) as f32,
            depth_scale,
            ..self
        }
    }

    pub fn clipped(self, plane: Option<DVec4>) -> Self {
        let relative = |plane: DVec4| plane.with_w(plane.dot(self.origin().extend(1.0))).as_vec4();
        Self { clip_plane: plane.map_or(Vec4::W, relative), ..self }
    }
}
