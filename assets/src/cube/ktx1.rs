//! KTX 1, which Filament loads.

use std::io::{self, Write};

use super::texel::{Stored, Texel, TexelFormat};
use super::{Cube, key_value_block, mip_sizes};
use crate::Cause;

pub(super) const MAGIC: &[u8] = b"\xabKTX 11\xbb\r\n\x1a\n";
const SAME_BYTE_ORDER: u32 = 0x0403_0201;

/// The header's glType, glTypeSize, glFormat, glInternalFormat and glBaseInternalFormat.
fn gl_format(format: TexelFormat) -> [u32; 5] {
    const RGB: u32 = 0x1907;
    const RGBA: u32 = 0x1908;
    match format {
        TexelFormat::Float => [0x1406, 4, RGBA, 0x8814, RGBA],
        TexelFormat::Half => [0x140b, 2, RGBA, 0x881a, RGBA],
        // OpenGL's type is 0x8c3b, but Filament's reader knows this one only by the number of its internal format.
        TexelFormat::Rg11b10 => [0x8c3a, 4, RGB, 0x8c3a, RGB],
        TexelFormat::Rgb9e5 => [0x8c3e, 4, RGB, 0x8c3d, RGB],
    }
}

pub(super) fn encode(
    file: &mut dyn Write,
    mips: &[Cube],
    format: TexelFormat,
    metadata: &[(&str, &str)],
) -> io::Result<()> {
    let key_values = key_value_block(metadata.iter().map(|&(key, value)| (key, value.to_owned())));
    let shape = [mips[0].size, mips[0].size, 0, 0, 6, mips.len() as u32, key_values.len() as u32];
    file.write_all(MAGIC)?;
    file.write_all(bytemuck::cast_slice(&[&[SAME_BYTE_ORDER][..], &gl_format(format), &shape].concat()))?;
    file.write_all(&key_values)?;
    for mip in mips {
        // For a cube this counts one face. No padding follows, as every texel is a multiple of four bytes.
        file.write_all(&(mip.size * mip.size * format.bytes() as u32).to_le_bytes())?;
        format.encode(file, &mip.texels)?;
    }
    Ok(())
}

pub(super) fn decode(bytes: &[u8]) -> Result<Vec<Cube>, Cause> {
    let header = bytes.get(MAGIC.len()..64).ok_or_else(|| Cause::damaged("the header ends early"))?;
    let [order, _, _, _, internal, _, width, height, _, layers, faces, mips, key_values]: [u32; 13] =
        bytemuck::pod_read_unaligned(header);
    if order != SAME_BYTE_ORDER {
        return Err(Cause::Unsupported("KTX with big-endian byte order".into()));
    }
    let format = TexelFormat::ALL.into_iter().find(|&format| gl_format(format)[3] == internal);
    let format = format.ok_or_else(|| Cause::Unsupported(format!("KTX with the internal format {internal:#x}")))?;
    let mut offset = 64 + key_values as usize;
    let mip = |size: u32| {
        let (start, stride) = (offset + 4, (size as usize).pow(2) * format.bytes());
        offset = start + 6 * stride;
        Stored::Texels(Texel::Written(format)).decode(bytes.get(start..).unwrap_or_default(), size, stride)
    };
    mip_sizes(width, height, faces.saturating_mul(layers.max(1)), mips)?.map(mip).collect()
}
