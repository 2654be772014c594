//! The axes that other engines look a sky up in.

use glam::{Mat3, Vec3};
use serde::{Deserialize, Serialize};

/// Whose axes a baked sky is stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Orientation {
    /// Ours: right-handed, +Y up.
    Gltf,
    /// `(x, y, -z)`: Bevy negates z when it samples.
    Bevy,
    /// `(-z, y, x)`, as `cmgen` writes it.
    Filament,
    /// `(-x, y, z)`: three.js negates x when it samples a loaded cube.
    Three,
    /// `(x, z, y)`: left-handed, +Z up.
    Unreal,
}

/// Each basis function is its factor here times `1, y, z, x, xy, yz, 3z^2 - 1, xz, x^2 - y^2`.
const FACTORS: [f32; 9] =
    [0.282095, -0.488603, 0.488603, -0.488603, 1.092548, -1.092548, 0.315392, -1.092548, 0.546274];

impl Orientation {
    /// Takes one of our directions to the direction that it is stored under.
    pub fn axes(self) -> Mat3 {
        let [x, y, z] = Vec3::AXES;
        let [row_x, row_y, row_z] = match self {
            Self::Gltf => [x, y, z],
            Self::Bevy => [x, y, -z],
            Self::Filament => [-z, y, x],
            Self::Three => [-x, y, z],
            Self::Unreal => [x, z, y],
        };
        Mat3::from_cols(row_x, row_y, row_z).transpose()
    }

    pub(super) fn describe(self) -> String {
        let component = |row: Vec3| {
            let axis = row.abs().max_position();
            format!("{}{}", if row[axis] < 0.0 { "-" } else { "" }, ["x", "y", "z"][axis])
        };
        let stored = [0, 1, 2].map(|row| component(self.axes().row(row))).join(", ");
        format!("the right-handed, +Y up direction (x, y, z) is stored under ({stored})")
    }

    pub(super) fn turn_sh(self, sh: [Vec3; 9]) -> [Vec3; 9] {
        transform_sh(sh, self.axes())
    }
}

/// The SH of a sky whose directions are all multiplied by the orthogonal matrix `axes`.
pub(super) fn transform_sh(sh: [Vec3; 9], axes: Mat3) -> [Vec3; 9] {
    if axes == Mat3::IDENTITY {
        return sh;
    }
    // The first band is a vector and the second a quadratic form without trace.
    let channels = [0, 1, 2].map(|channel| {
        let [constant, y, z, x, xy, yz, zz, xz, xx] = std::array::from_fn(|i| sh[i][channel] * FACTORS[i]);
        let v = axes * Vec3::new(x, y, z);
        let upper = Mat3::from_cols_array(&[xx - zz, xy, xz, 0.0, -xx - zz, yz, 0.0, 0.0, 2.0 * zz]);
        let q = (axes * (upper + upper.transpose()) * axes.transpose()).to_cols_array_2d();
        [constant, v.y, v.z, v.x, q[0][1], q[1][2], q[2][2] / 4.0, q[0][2], (q[0][0] - q[1][1]) / 4.0]
    });
    std::array::from_fn(|i| Vec3::from(channels.map(|terms| terms[i])) / FACTORS[i])
}

/// Filament's `sh` metadata: a line of red, green and blue for each term, with the basis's factor multiplied in.
pub(super) fn filament_text(diffuse_sh: [Vec3; 9]) -> String {
    let terms = diffuse_sh.into_iter().zip(FACTORS).map(|(coefficient, factor)| coefficient * factor);
    terms.map(|term| format!("{} {} {}\n", term.x, term.y, term.z)).collect()
}
