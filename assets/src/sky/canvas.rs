//! Where decoders put their pixels. It repairs them, and averages a large panorama down as it arrives.

use std::f64::consts::PI;

use super::Shape;
use crate::{Cause, Picture};

/// The target cell that a source cell starts in, and its weights in that one and the next.
type Overlap = (usize, [f32; 2]);

pub(super) struct Canvas {
    picture: Picture,
    columns: Vec<Overlap>,
    rows: Vec<Overlap>,
    invalid_pixels: u64,
}

impl Canvas {
    /// A black canvas of `width` by `height`, neither of which exceeds the source's.
    pub(super) fn new(source: Shape, width: u32, height: u32) -> Result<Self, Cause> {
        // Zeroed pages cost nothing until they are written, so a header that lies takes no memory.
        let pixels = bytemuck::try_zeroed_vec(width as usize * height as usize).map_err(|()| source.no_memory())?;
        Ok(Self {
            picture: Picture { width, height, pixels },
            columns: overlaps(source.width, width, |u| u),
            rows: overlaps(source.height, height, |v| -(v * PI).cos()),
            invalid_pixels: 0,
        })
    }

    /// Adds a run of source pixels that starts in column `x` of row `y` and lies inside the picture.
    pub(super) fn put(&mut self, x: usize, y: usize, pixels: &mut [[f32; 3]]) {
        for pixel in pixels.iter_mut() {
            self.invalid_pixels += u64::from(repair(pixel));
        }
        let width = self.picture.width as usize;
        let (first_row, row_weights) = self.rows[y];
        for (row, row_weight) in (first_row..).zip(row_weights).filter(|&(_, weight)| weight > 0.0) {
            let targets = &mut self.picture.pixels[row * width..][..width];
            for (&[r, g, b], &(column, [first, second])) in pixels.iter().zip(&self.columns[x..]) {
                let mut add = |column: usize, weight: f32| {
                    let [sum_r, sum_g, sum_b, _] = targets[column];
                    targets[column] = [sum_r + r * weight, sum_g + g * weight, sum_b + b * weight, 0.0];
                };
                add(column, row_weight * first);
                if second > 0.0 {
                    add(column + 1, row_weight * second);
                }
            }
        }
    }

    /// The picture, and how many pixels were NaN or infinite.
    pub(super) fn finish(mut self) -> (Picture, u64) {
        self.picture.pixels.iter_mut().for_each(|pixel| pixel[3] = 1.0);
        (self.picture, self.invalid_pixels)
    }
}

/// Zeroes negative, NaN and infinite channels, and says whether there was one of the last two.
pub(super) fn repair(rgb: &mut [f32]) -> bool {
    let mut invalid = false;
    for value in rgb {
        invalid |= !value.is_finite();
        *value = if *value > 0.0 && value.is_finite() { *value } else { 0.0 };
    }
    invalid
}

/// How each of `from` cells covers `to` cells. `measure` is the area up to a position from 0 to 1.
fn overlaps(from: u32, to: u32, measure: fn(f64) -> f64) -> Vec<Overlap> {
    // Positions are whole multiples of 1 / (from * to), so that edges which meet do so exactly.
    let (from, to) = (u64::from(from), u64::from(to));
    let area =
        |start: u64, end: u64| measure(end as f64 / (from * to) as f64) - measure(start as f64 / (from * to) as f64);
    let overlap = |cell: u64| {
        let first = cell * to / from;
        let weight = |target: u64| {
            let (start, end) = ((cell * to).max(target * from), ((cell + 1) * to).min((target + 1) * from));
            if start < end { (area(start, end) / area(target * from, (target + 1) * from)) as f32 } else { 0.0 }
        };
        (first as usize, [weight(first), weight(first + 1)])
    };
    (0..from).map(overlap).collect()
}
