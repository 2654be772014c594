//! PNG, JPEG and WebP, taken as sRGB.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::{Begin, Canvas, Shape};
use crate::{Cause, srgb_to_linear};

pub(super) fn decode(bytes: &[u8], format: ImageFormat, begin: Begin) -> Result<Canvas, Cause> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let shape = Shape::new(width.into(), height.into())?;
    if format == ImageFormat::Jpeg && !jpeg_is_whole(bytes, shape) {
        return Err(Cause::damaged("the JPEG data ends early"));
    }
    // The decoder aborts the process if it is refused memory, so ask first.
    let room = bytemuck::try_zeroed_vec::<u8>(decoder.total_bytes() as usize).map_err(|()| shape.no_memory())?;
    drop(std::hint::black_box(room));
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);

    let mut canvas = begin(Shape::new(image.width().into(), image.height().into())?)?;
    let linear: Vec<f32> = (0..=u16::MAX).map(|value| srgb_to_linear(f32::from(value) / 65535.0)).collect();
    for y in 0..image.height() {
        let row = image.crop_imm(0, y, image.width(), 1).into_rgb16();
        let mut row: Vec<_> = row.pixels().map(|pixel| pixel.0.map(|value| linear[usize::from(value)])).collect();
        canvas.put(0, y as usize, &mut row);
    }
    Ok(canvas)
}

/// The JPEG decoder fills what is missing with grey, which would pass for sky.
fn jpeg_is_whole(bytes: &[u8], shape: Shape) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // Segments are skipped by their length, since a thumbnail in one has an end of its own.
    let mut rest = &bytes[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length = if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    // Each block of 8x8 pixels takes at least a bit.
    let least = shape.width as usize * shape.height as usize / 512;
    rest.len() >= least && rest.windows(2).rev().any(|pair| pair == END_OF_IMAGE)
}
