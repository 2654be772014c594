//! KTX 2.

use std::io::{self, Write};

use ktx2::{Format, Header, Index, LevelIndex, dfd};

use super::texel::{Stored, TexelFormat};
use super::{Cube, key_value_block, mip_sizes};
use crate::Cause;

pub(super) fn encode(
    file: &mut dyn Write,
    mips: &[Cube],
    format: TexelFormat,
    metadata: &[(&str, &str)],
) -> io::Result<()> {
    let (basic, type_size) =
        dfd::Basic::from_format(format.vulkan()).map_err(|error| io::Error::other(error.to_string()))?;
    let descriptor = dfd::Block::Basic(basic).to_vec();
    let writer = [("KTXwriter", concat!("rdg ", env!("CARGO_PKG_VERSION")))];
    let key_values = key_value_block(metadata.iter().chain(&writer).map(|&(key, value)| (key, format!("{value}\0"))));

    let dfd_byte_offset = (Header::LENGTH + LevelIndex::LENGTH * mips.len()) as u32;
    let dfd_byte_length = 4 + descriptor.len() as u32;
    let header = Header {
        format: Some(format.vulkan()),
        type_size,
        pixel_width: mips[0].size,
        pixel_height: mips[0].size,
        pixel_depth: 0,
        layer_count: 0,
        face_count: 6,
        level_count: mips.len() as u32,
        supercompression_scheme: None,
        index: Index {
            dfd_byte_offset,
            dfd_byte_length,
            kvd_byte_offset: dfd_byte_offset + dfd_byte_length,
            kvd_byte_length: key_values.len() as u32,
            sgd_byte_offset: 0,
            sgd_byte_length: 0,
        },
    };

    // The index lists the largest mip first, and the data starts with the smallest, aligned to a texel.
    let start = (header.index.kvd_byte_offset as usize + key_values.len()).next_multiple_of(format.bytes());
    let length = |mip: &Cube| (mip.texels.len() * format.bytes()) as u64;
    let mut head = header.as_bytes().to_vec();
    for (level, mip) in mips.iter().enumerate() {
        let byte_offset = start as u64 + mips[level + 1..].iter().map(length).sum::<u64>();
        head.extend(
            LevelIndex { byte_offset, byte_length: length(mip), uncompressed_byte_length: length(mip) }.as_bytes(),
        );
    }
    head.extend(dfd_byte_length.to_le_bytes());
    head.extend(descriptor);
    head.extend(key_values);
    head.resize(start, 0);
    file.write_all(&head)?;
    mips.iter().rev().try_for_each(|mip| format.encode(file, &mip.texels))
}

/// The format alone describes every texel that we read, so the descriptor is skipped: the crate's parser of it can panic.
pub(super) fn decode(bytes: &[u8]) -> Result<Vec<Cube>, Cause> {
    let early = || Cause::damaged("the header ends early");
    let (header, index) = bytes.split_first_chunk().ok_or_else(early)?;
    let header = Header::from_bytes(header).map_err(Cause::damaged)?;
    let faces = header.face_count.saturating_mul(header.layer_count.max(1));
    let sizes = mip_sizes(header.pixel_width, header.pixel_height, faces, header.level_count)?;
    if let Some(scheme) = header.supercompression_scheme {
        return Err(Cause::Unsupported(format!("KTX2 with {scheme:?} supercompression")));
    }
    let format = header.format.ok_or_else(|| Cause::Unsupported("KTX2 with Basis Universal compression".into()))?;
    let stored = stored(format).ok_or_else(|| Cause::Unsupported(format!("KTX2 with the format {format:?}")))?;
    let mut levels = index.as_chunks().0.iter().map(LevelIndex::from_bytes);
    let mip = |size: u32| {
        let data = bytes.get(levels.next().ok_or_else(early)?.byte_offset as usize..).unwrap_or_default();
        stored.decode(data, size, (size as usize).pow(2) * stored.bytes())
    };
    sizes.map(mip).collect()
}

fn stored(format: Format) -> Option<Stored> {
    let bytes = |count, bgr, srgb| Stored::Bytes { count, bgr, srgb };
    Some(match format {
        Format::R32G32B32_SFLOAT => Stored::RgbFloat,
        Format::R16G16B16_SFLOAT => Stored::RgbHalf,
        Format::R16G16B16A16_UNORM => Stored::Rgba16,
        Format::R8G8B8_UNORM => bytes(3, false, false),
        Format::R8G8B8_SRGB => bytes(3, false, true),
        Format::R8G8B8A8_UNORM => bytes(4, false, false),
        Format::R8G8B8A8_SRGB => bytes(4, false, true),
        Format::B8G8R8A8_UNORM => bytes(4, true, false),
        Format::B8G8R8A8_SRGB => bytes(4, true, true),
        Format::R5G6B5_UNORM_PACK16 => Stored::R5g6b5,
        _ => Stored::Written(TexelFormat::ALL.into_iter().find(|written| written.vulkan() == format)?),
    })
}
