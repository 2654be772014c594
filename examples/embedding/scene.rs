//! What stands in for an engine's own rendering: a lamp that moves in front of a dim wall.

pub const SIZE: [u32; 2] = [128, 64];
pub const FRAMES: u32 = 8;

/// Where the lamp is in a frame.
pub fn lamp(frame: u32) -> [u32; 2] {
    [20 + 8 * frame, 32]
}

/// RGBA8 pixels, with depth in alpha.
pub fn pixels(frame: u32) -> Vec<[u8; 4]> {
    let [x, y] = lamp(frame);
    let pixel = |column: u32, row: u32| match column.abs_diff(x).pow(2) + row.abs_diff(y).pow(2) {
        ..=16 => [255, 240, 200, 40],
        _ => [20, 24, 32, 255 - row as u8],
    };
    (0..SIZE[1]).flat_map(|row| (0..SIZE[0]).map(move |column| pixel(column, row))).collect()
}
