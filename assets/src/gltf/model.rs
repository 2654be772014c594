//! A loaded model as plain data. Every index in it is in range and every number is finite.

use std::path::PathBuf;

use glam::{Mat4, Quat, Vec3};

use super::{Animation, Image, Material};

/// A glTF file's content. Lists keep the file's order, so its indices stay meaningful.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// The scenes, at least one: a file without any gets one that holds every root node.
    pub scenes: Vec<Scene>,
    /// The scene to show when none is asked for.
    pub default_scene: usize,
    /// The nodes of all scenes. They form a forest.
    pub nodes: Vec<Node>,
    /// The meshes that nodes refer to.
    pub meshes: Vec<Mesh>,
    /// The file's materials, then glTF's default material if a primitive needs it.
    pub materials: Vec<Material>,
    /// The images. One that no material samples is left undecoded, as `None`.
    pub images: Vec<Option<Image>>,
    /// The skins that nodes refer to.
    pub skins: Vec<Skin>,
    /// The cameras that nodes refer to.
    pub cameras: Vec<Camera>,
    /// The punctual lights that nodes refer to.
    pub lights: Vec<Light>,
    /// The animation clips.
    pub animations: Vec<Animation>,
    /// Extensions that the file uses without requiring them, and that were ignored.
    pub ignored_extensions: Vec<String>,
    /// The buffer and image files that were read besides the model's own, for a viewer to watch.
    pub linked_files: Vec<PathBuf>,
}

/// A set of node trees that are shown together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scene {
    /// The name in the file, or empty.
    pub name: String,
    /// The top nodes.
    pub roots: Vec<usize>,
}

/// A place in the hierarchy, and what is attached there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// The name in the file, or empty.
    pub name: String,
    /// The nodes that move with this one.
    pub children: Vec<usize>,
    /// From this node's space to its parent's, at rest.
    pub transform: Transform,
    /// Hides this node's mesh and light, and those below it.
    pub hidden: bool,
    /// The mesh drawn here.
    pub mesh: Option<usize>,
    /// The skin that deforms the mesh. It has a joint for every index that the mesh uses.
    pub skin: Option<usize>,
    /// The camera here, looking down -Z.
    pub camera: Option<usize>,
    /// The light here, shining down -Z.
    pub light: Option<usize>,
    /// The rest weight of each of the mesh's morph targets.
    pub weights: Vec<f32>,
    /// Copies of the mesh, each from its own space to the node's. Empty for a single mesh.
    pub instances: Vec<Mat4>,
}

/// A node's place in its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transform {
    /// Any affine matrix.
    Matrix(Mat4),
    /// Scale, then rotation, then translation: the form that animations drive.
    Parts {
        /// The offset.
        translation: Vec3,
        /// A unit quaternion.
        rotation: Quat,
        /// The factor along each axis.
        scale: Vec3,
    },
}

impl Transform {
    /// The transform as one matrix.
    pub fn matrix(self) -> Mat4 {
        match self {
            Self::Matrix(matrix) => matrix,
            Self::Parts { translation, rotation, scale } => {
                Mat4::from_scale_rotation_translation(scale, rotation, translation)
            }
        }
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::Matrix(Mat4::IDENTITY)
    }
}

/// Primitives that share a node and its morph weights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// The name in the file, or empty.
    pub name: String,
    /// The parts that draw something.
    pub primitives: Vec<Primitive>,
}

/// What indices describe. Strips, loops and fans are unrolled into these lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// One index a point.
    Points,
    /// Two indices a line.
    Lines,
    /// Three indices a triangle, counter-clockwise from the front.
    #[default]
    Triangles,
}

/// Geometry with one material. Each attribute is empty or has one value a position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Primitive {
    /// What `indices` describe.
    pub topology: Topology,
    /// Whole points, lines or triangles; never empty.
    pub indices: Vec<u32>,
    /// An index into [`Model::materials`].
    pub material: usize,
    /// Positions in the node's space.
    pub positions: Vec<[f32; 3]>,
    /// Unit normals. Triangles without them are shaded flat.
    pub normals: Vec<[f32; 3]>,
    /// Tangents, with the bitangent `cross(normal, xyz) * w`. Made by MikkTSpace when a normal map needs them.
    pub tangents: Vec<[f32; 4]>,
    /// The two coordinate sets that [`Texture::uv_set`](super::Texture::uv_set) chooses from.
    pub uvs: [Vec<[f32; 2]>; 2],
    /// Linear RGBA that multiplies the base colour.
    pub colors: Vec<[f32; 4]>,
    /// The four strongest joints, as indices into [`Skin::joints`].
    pub joints: Vec<[u16; 4]>,
    /// The weights of `joints`; they sum to one.
    pub weights: Vec<[f32; 4]>,
    /// Morph targets, one for each of the node's weights.
    pub targets: Vec<MorphTarget>,
}

/// Displacements that are scaled by a weight and added. Each is empty or has one value a position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MorphTarget {
    /// Added to positions.
    pub positions: Vec<[f32; 3]>,
    /// Added to normals.
    pub normals: Vec<[f32; 3]>,
    /// Added to tangents.
    pub tangents: Vec<[f32; 3]>,
}

/// The skeleton of a skinned mesh.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skin {
    /// The node of each joint.
    pub joints: Vec<usize>,
    /// For each joint, from the mesh's space to the joint's.
    pub inverse_bind: Vec<Mat4>,
}

/// A camera's lens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Camera {
    /// Rays meet in the eye.
    Perspective {
        /// The vertical field of view in radians.
        vertical_fov: f32,
        /// The distance of the near plane.
        near: f32,
        /// The distance of the far plane, if there is one.
        far: Option<f32>,
    },
    /// Rays are parallel.
    Orthographic {
        /// Half the view's width.
        half_width: f32,
        /// Half the view's height.
        half_height: f32,
        /// The distance of the near plane.
        near: f32,
        /// The distance of the far plane.
        far: f32,
    },
}

/// A light of `KHR_lights_punctual`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    /// The shape of its emission.
    pub kind: LightKind,
    /// Linear RGB that multiplies `intensity`.
    pub color: Vec3,
    /// Lux for a directional light, candela for the others.
    pub intensity: f32,
    /// The distance at which a point or spot light has faded to nothing.
    pub range: Option<f32>,
}

/// The shape of a light's emission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    /// Parallel rays.
    Directional,
    /// Equal in all directions.
    Point,
    /// A cone, with angles in radians from its axis.
    Spot {
        /// Where the fade begins.
        inner_angle: f32,
        /// Where the fade ends.
        outer_angle: f32,
    },
}
