//! Animation clips and their sampling.

use glam::Quat;

/// Channels that play together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Animation {
    /// The name in the file, or empty.
    pub name: String,
    /// What it moves.
    pub channels: Vec<Channel>,
}

impl Animation {
    /// The time of the last key, in seconds.
    pub fn duration(&self) -> f32 {
        self.channels.iter().filter_map(|channel| channel.times.last().copied()).fold(0.0, f32::max)
    }
}

/// The keys of one property of one node.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// The node that it drives.
    pub node: usize,
    /// What it drives there.
    pub property: Property,
    /// How it runs between keys.
    pub interpolation: Interpolation,
    /// The keys' times in seconds, in order; never empty.
    pub times: Vec<f32>,
    /// The components of each key. A cubic key has an in-tangent, a value and an out-tangent.
    pub values: Vec<f32>,
}

/// What a channel drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Property {
    /// Three components.
    Translation,
    /// A quaternion, XYZW.
    Rotation,
    /// Three components.
    Scale,
    /// One component for each morph target.
    Weights,
}

/// How a channel runs between keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// It holds the earlier key.
    Step,
    /// Straight, or along the shorter arc for a rotation.
    Linear,
    /// Along a cubic Hermite spline.
    Cubic,
}

impl Channel {
    /// Writes the property's components at `time`. The first and last keys hold outside their range.
    ///
    /// # Panics
    /// If `out` has more components than the property.
    pub fn sample(&self, time: f32, out: &mut [f32]) {
        let width = out.len();
        let row = |index: usize| &self.values[index * width..][..width];
        let value = |key: usize| if self.interpolation == Interpolation::Cubic { row(3 * key + 1) } else { row(key) };
        let next = self.times.partition_point(|&key| key <= time);
        let key = next.saturating_sub(1);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return out.copy_from_slice(value(key));
        }
        let span = self.times[next] - self.times[key];
        let t = (time - self.times[key]) / span;
        let (from, to) = (value(key), value(next));
        if self.interpolation == Interpolation::Cubic {
            let (leaving, arriving) = (row(3 * key + 2), row(3 * next));
            let blend = t * t * (3.0 - 2.0 * t);
            for (i, out) in out.iter_mut().enumerate() {
                let tangents = span * t * (t - 1.0) * ((t - 1.0) * leaving[i] + t * arriving[i]);
                *out = from[i] + (to[i] - from[i]) * blend + tangents;
            }
        } else if self.property == Property::Rotation {
            unit_quaternion(from).slerp(unit_quaternion(to), t).write_to_slice(out);
        } else {
            for (i, out) in out.iter_mut().enumerate() {
                *out = from[i] + (to[i] - from[i]) * t;
            }
        }
    }
}

/// Quantised and cubic rotations are not of unit length.
pub(super) fn unit_quaternion(xyzw: &[f32]) -> Quat {
    glam::Vec4::from_slice(xyzw).try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4)
}
