//! Fitting a sun into a narrow format without losing its light.

use std::collections::HashSet;

use glam::{DVec3, Vec3, vec2};

use super::{Cube, centre, face_vector};
use crate::Cause;

impl Cube {
    /// Moves what exceeds `limit` to the nearest texels that have room, across face edges too.
    /// The sum by solid angle stays the same in each channel.
    ///
    /// # Errors
    /// [`Cause::TooBright`] when the whole sphere has too little room.
    pub fn spread(&mut self, limit: f32) -> Result<(), Cause> {
        for index in 0..self.texels.len() {
            if self.exceeds(index, limit) {
                self.spread_patch(index, limit)?;
            }
        }
        Ok(())
    }

    /// Treats all the touching texels that are too bright at once, so that a large sun costs its area only once.
    fn spread_patch(&mut self, start: usize, limit: f32) -> Result<(), Cause> {
        let mut seen = HashSet::from([start]);
        let (mut patch, mut ring) = (vec![start], Vec::new());
        let mut excess = DVec3::ZERO;
        while let Some(index) = patch.pop() {
            let rgb = self.rgb(index);
            let kept = rgb * (f64::from(limit) / rgb.max_element());
            excess += (rgb - kept) * f64::from(self.solid_angle(index));
            self.set_rgb(index, kept, limit);
            for next in self.neighbours(index).into_iter().filter(|&next| seen.insert(next)) {
                if self.exceeds(next, limit) { patch.push(next) } else { ring.push(next) }
            }
        }

        // `left` is the share of the excess that is not yet placed; `room` is the share that a texel can take.
        let mut left = 1.0;
        while !ring.is_empty() {
            let room = |&index: &usize| {
                let free = (f64::from(limit) - self.rgb(index)).max(DVec3::ZERO) * f64::from(self.solid_angle(index));
                (0..3).filter(|&c| excess[c] > 0.0).map(|c| free[c] / excess[c]).fold(1.0, f64::min)
            };
            let rooms: Vec<f64> = ring.iter().map(room).collect();
            let total: f64 = rooms.iter().sum();
            let fill = (left / total).min(1.0);
            for (&index, room) in ring.iter().zip(rooms).filter(|(_, room)| *room > 0.0) {
                let added = excess * (room * fill / f64::from(self.solid_angle(index)));
                self.set_rgb(index, self.rgb(index) + added, limit.max(self.rgb(index).max_element() as f32));
            }
            if total >= left {
                return Ok(());
            }
            left -= total;
            ring = ring.iter().flat_map(|&index| self.neighbours(index)).filter(|&next| seen.insert(next)).collect();
        }
        Err(Cause::TooBright(limit))
    }

    fn exceeds(&self, index: usize, limit: f32) -> bool {
        self.texels[index][..3].iter().any(|&value| value > limit)
    }

    fn rgb(&self, index: usize) -> DVec3 {
        Vec3::from_slice(&self.texels[index]).as_dvec3()
    }

    /// `limit` only absorbs rounding.
    fn set_rgb(&mut self, index: usize, rgb: DVec3, limit: f32) {
        rgb.as_vec3().min(Vec3::splat(limit)).write_to_slice(&mut self.texels[index]);
    }

    fn neighbours(&self, index: usize) -> [usize; 4] {
        let (face, uv) = centre(self.size, index);
        let steps = [vec2(1.0, 0.0), vec2(-1.0, 0.0), vec2(0.0, 1.0), vec2(0.0, -1.0)];
        steps.map(|step| self.index_of(face_vector(face, uv + step * (1.5 / self.size as f32))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sun_on_a_corner_keeps_its_light_its_colour_and_its_place() {
        let sun = Vec3::ONE.normalize();
        let mut cube = Cube::from_fn(32, |d| if d.dot(sun) > 0.998 { [9e5, 6e5, 1e5, 1.0] } else { [1.0; 4] });
        let before = cube.mean();
        cube.spread(65504.0).unwrap();
        assert!(cube.texels.as_flattened().iter().all(|&value| value <= 65504.0));
        assert!((cube.mean() / before).abs_diff_eq(glam::Vec4::ONE, 1e-5));
        let [r, g, ..] = cube.sample(sun);
        assert!((g / r - 2.0 / 3.0).abs() < 1e-4);
        assert_eq!(cube.sample(Vec3::X), [1.0; 4]);
    }

    #[test]
    fn a_sky_that_cannot_fit_is_refused() {
        assert!(matches!(Cube::from_fn(4, |_| [1e5; 4]).spread(65504.0), Err(Cause::TooBright(_))));
    }
}
