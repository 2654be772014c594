//! Decoded images and their mips.

use std::sync::LazyLock;

use crate::{linear_to_srgb, srgb_to_linear};

/// A decoded image.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    /// Its name or path in the file, else its number.
    pub name: String,
    /// Texels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// RGBA with straight alpha, a byte a channel, top row first.
    pub rgba: Vec<u8>,
}

/// Enough steps of linear light that each sRGB byte has one of its own.
const STEPS: u32 = 1 << 13;

struct SrgbTables {
    decode: [u32; 256],
    encode: Vec<u8>,
}

static SRGB: LazyLock<SrgbTables> = LazyLock::new(|| SrgbTables {
    decode: std::array::from_fn(|byte| (srgb_to_linear(byte as f32 / 255.0) * STEPS as f32).round() as u32),
    encode: (0..=STEPS).map(|step| (linear_to_srgb(step as f32 / STEPS as f32) * 255.0).round() as u8).collect(),
});

impl Image {
    /// The texels of every mip down to 1x1, one after another. Each texel is the mean of those that it covers in the
    /// mip above, taken in linear light if the colours are `srgb`.
    pub fn mip_chain(&self, srgb: bool) -> Vec<u8> {
        let mut chain = Vec::with_capacity(self.rgba.len() / 2 * 3);
        chain.extend(&self.rgba);
        let (mut start, mut size) = (0, [self.width as usize, self.height as usize]);
        while size[0] * size[1] > 1 {
            let (end, half) = (chain.len(), size.map(|side| (side / 2).max(1)));
            chain.resize(end + half[0] * half[1] * 4, 0);
            let (above, below) = chain[start..].split_at_mut(end - start);
            let (above, below) = (above.as_chunks().0, below.as_chunks_mut().0);
            if srgb {
                let SrgbTables { decode, encode } = &*SRGB;
                reduce(above, size, below, half, |byte| decode[usize::from(byte)], |mean| encode[mean as usize]);
            } else {
                reduce(above, size, below, half, u32::from, |mean| mean as u8);
            }
            (start, size) = (end, half);
        }
        chain
    }
}

fn reduce(
    above: &[[u8; 4]],
    size: [usize; 2],
    below: &mut [[u8; 4]],
    half: [usize; 2],
    decode: impl Fn(u8) -> u32,
    encode: impl Fn(u32) -> u8,
) {
    let add = |[r, g, b, a]: [u32; 4], t: &[u8; 4]| {
        [r + decode(t[0]), g + decode(t[1]), b + decode(t[2]), a + u32::from(t[3])]
    };
    // Halves round to even, or the small mips would drift towards white.
    let mean = |sums: [u32; 4], count: u32| {
        let [r, g, b, a] = sums.map(|sum| (2 * sum + count - 1 + (sum / count) % 2) / (2 * count));
        [encode(r), encode(g), encode(b), a as u8]
    };
    // Along an odd side the middle texel covers three, which keeps the picture centred.
    let covered = |i: usize, axis: usize| {
        let edge = |i: usize| (i * size[axis] + half[axis] / 2) / half[axis];
        edge(i)..edge(i + 1)
    };
    for (y, row) in below.chunks_mut(half[0]).enumerate() {
        let rows = covered(y, 1);
        let band = &above[rows.start * size[0]..rows.end * size[0]];
        if rows.len() == 2 && size[0].is_multiple_of(2) {
            let (upper, lower) = band.as_chunks::<2>().0.split_at(half[0]);
            for (texel, (upper, lower)) in row.iter_mut().zip(upper.iter().zip(lower)) {
                *texel = mean(upper.iter().chain(lower).fold([0; 4], add), 4);
            }
        } else {
            for (x, texel) in row.iter_mut().enumerate() {
                let columns = covered(x, 0);
                let sums = band.chunks(size[0]).flat_map(|line| &line[columns.clone()]).fold([0; 4], add);
                *texel = mean(sums, (rows.len() * columns.len()) as u32);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(width: u32, levels: &[u8]) -> Image {
        let rgba = levels.iter().flat_map(|&level| [level; 4]).collect();
        Image { name: String::new(), width, height: levels.len() as u32 / width, rgba }
    }

    #[test]
    fn colours_are_averaged_in_linear_light_and_alpha_as_it_is() {
        let checker = grey(2, &[0, 255, 255, 0]);
        assert_eq!(checker.mip_chain(true)[16..], [188, 188, 188, 128]);
        assert_eq!(checker.mip_chain(false)[16..], [128; 4]);
    }

    #[test]
    fn an_even_colour_stays_as_it_is_at_any_size() {
        for level in 0..=255 {
            assert_eq!(grey(10, &[level; 30]).mip_chain(true), [level; (30 + 5 + 2 + 1) * 4]);
        }
    }

    #[test]
    fn no_texel_of_an_odd_side_is_lost() {
        assert_eq!(grey(3, &[0, 0, 90]).mip_chain(false)[12..], [30; 4]);
    }
}
