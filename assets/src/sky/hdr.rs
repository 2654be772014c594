//! Radiance pictures. The `image` crate knows one orientation and no streaming, so it gets one scanline at a time.

use std::io::{BufRead, Read};

use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;

use super::{Begin, Canvas, Shape};
use crate::Cause;

const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(super) fn decode(mut file: impl BufRead, begin: Begin) -> Result<Canvas, Cause> {
    let (variables, resolution) = read_header(&mut file)?;
    let scale = inverse_exposure(&variables)?;
    let [major, minor] =
        parse_resolution(&resolution).ok_or_else(|| Cause::damaged("no resolution follows the header"))?;
    let (x, y) = if major.name == 'Y' { (minor, major) } else { (major, minor) };
    let mut canvas = begin(Shape::new(x.count, y.count)?)?;

    let line_header = format!("\n-Y 1 +X {}\n", minor.count);
    let mut line = vec![[0f32; 3]; minor.count as usize];
    for index in 0..major.count as usize {
        HdrDecoder::new_nonstrict(line_header.as_bytes().chain(&mut file))?
            .read_image(bytemuck::cast_slice_mut(&mut line))?;
        if scale != [1.0; 3] {
            line.iter_mut().for_each(|pixel| *pixel = [0, 1, 2].map(|c| pixel[c] * scale[c]));
        }
        if minor.reversed {
            line.reverse();
        }
        let position = if major.reversed { major.count as usize - 1 - index } else { index };
        if major.name == 'Y' {
            canvas.put(0, position, &mut line);
        } else {
            line.chunks_mut(1).enumerate().for_each(|(row, pixel)| canvas.put(position, row, pixel));
        }
    }
    Ok(canvas)
}

/// The header's lines up to the empty one, and the line after it.
fn read_header(file: &mut impl BufRead) -> Result<(String, String), Cause> {
    let mut lines = file.take(MAX_HEADER_BYTES).split(b'\n');
    let mut next = || match lines.next() {
        Some(line) => Ok(String::from_utf8_lossy(&line.map_err(Cause::Read)?).trim_end().to_owned()),
        None => Err(Cause::damaged("the header does not end")),
    };
    let mut variables = String::new();
    loop {
        match next()? {
            line if line.is_empty() => return Ok((variables, next()?)),
            // Radiance's tools indent the headers of their inputs, which no longer apply.
            line if line.starts_with(char::is_whitespace) => {}
            line => variables += &(line + "\n"),
        }
    }
}

/// What undoes EXPOSURE and COLORCORR, the factors that were already applied to the pixels.
fn inverse_exposure(variables: &str) -> Result<[f32; 3], Cause> {
    let header = format!("{variables}\n-Y 1 +X 1\n");
    let metadata = HdrDecoder::new_nonstrict(header.as_bytes())?.metadata();
    let correction: [f32; 3] = metadata.color_correction.map_or([1.0; 3], Into::into);
    let scale = correction.map(|factor| 1.0 / (factor * metadata.exposure.unwrap_or(1.0)));
    let valid = scale.iter().all(|&factor| factor > 0.0 && factor.is_finite());
    if valid { Ok(scale) } else { Err(Cause::damaged("EXPOSURE or COLORCORR is not a positive number")) }
}

#[derive(Clone, Copy)]
struct Axis {
    name: char,
    /// Right to left, or bottom to top.
    reversed: bool,
    count: u64,
}

/// Parses a line such as `-Y 512 +X 1024`: the axis across scanlines, then the one along them.
fn parse_resolution(line: &str) -> Option<[Axis; 2]> {
    let axis = |tag: &str, count: &str| {
        let name = tag.strip_prefix(['+', '-'])?.parse().ok().filter(|name| matches!(name, 'X' | 'Y'))?;
        Some(Axis { name, reversed: matches!(tag, "-X" | "+Y"), count: count.parse().ok()? })
    };
    let [a, b, c, d] = line.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
    Some([axis(a, b)?, axis(c, d)?]).filter(|[major, minor]| major.name != minor.name)
}
