//! DirectDraw Surface. Each face is stored with all its mips before the next.

use std::io::{self, Write};

use ddsfile::{AlphaMode, Caps, Caps2, D3D10ResourceDimension, D3DFormat, Dds, DxgiFormat, Header, Header10, MiscFlag};

use super::blocks::Blocks;
use super::texel::{Stored, Texel, TexelFormat};
use super::{Cube, mip_sizes};
use crate::Cause;

pub(super) fn encode(file: &mut dyn Write, mips: &[Cube], format: TexelFormat) -> io::Result<()> {
    let (size, faces) = (mips[0].size, Caps2::CUBEMAP | Caps2::CUBEMAP_ALLFACES);
    let header = Header::new_dxgi(size, size, None, format.dxgi(), Some(mips.len() as u32), Some(6), Some(faces));
    let mut header = header.map_err(io::Error::other)?;
    // The crate also describes the texel in the old fields, where readers expect only the mark of the DX10 header.
    header.spf = ddsfile::PixelFormat {
        flags: ddsfile::PixelFormatFlags::FOURCC,
        fourcc: Some(ddsfile::FourCC(ddsfile::FourCC::DX10)),
        ..Default::default()
    };
    header.caps |= Caps::COMPLEX;
    let header10 = Header10::new(format.dxgi(), true, D3D10ResourceDimension::Texture2D, 1, AlphaMode::Opaque);
    Dds { header, header10: Some(header10), data: Vec::new() }.write(&mut &mut *file).map_err(io::Error::other)?;
    (0..6).try_for_each(|face| mips.iter().try_for_each(|mip| format.encode(file, mip.face_texels(face))))
}

pub(super) fn decode(bytes: &[u8]) -> Result<Vec<Cube>, Cause> {
    let dds = Dds::read(bytes).map_err(Cause::damaged)?;
    let faces = match &dds.header10 {
        Some(header) if header.misc_flag.contains(MiscFlag::TEXTURECUBE) => header.array_size.max(1).saturating_mul(6),
        Some(header) => header.array_size,
        None => (dds.header.caps2 & Caps2::CUBEMAP_ALLFACES).bits().count_ones().max(1),
    };
    let sizes = mip_sizes(dds.get_width(), dds.get_height(), faces, dds.get_num_mipmap_levels())?;
    let stored = stored(&dds)?;
    let length = |size: u32| stored.face_bytes(size);
    let stride = sizes.clone().map(length).sum();
    let mut offset = 0;
    let mip = |size| {
        let data = dds.data.get(offset..).unwrap_or_default();
        offset += length(size);
        stored.decode(data, size, stride)
    };
    sizes.map(mip).collect()
}

fn stored(dds: &Dds) -> Result<Stored, Cause> {
    Ok(Stored::Blocks(match dds.get_dxgi_format() {
        Some(DxgiFormat::BC1_UNorm) => Blocks::Bc1 { srgb: false },
        Some(DxgiFormat::BC1_UNorm_sRGB) => Blocks::Bc1 { srgb: true },
        Some(DxgiFormat::BC3_UNorm) => Blocks::Bc3 { srgb: false },
        Some(DxgiFormat::BC3_UNorm_sRGB) => Blocks::Bc3 { srgb: true },
        Some(DxgiFormat::BC6H_UF16) => Blocks::Bc6h { signed: false },
        Some(DxgiFormat::BC6H_SF16) => Blocks::Bc6h { signed: true },
        Some(DxgiFormat::BC7_UNorm) => Blocks::Bc7 { srgb: false },
        Some(DxgiFormat::BC7_UNorm_sRGB) => Blocks::Bc7 { srgb: true },
        _ => return texel(dds).map(Stored::Texels),
    }))
}

fn texel(dds: &Dds) -> Result<Texel, Cause> {
    let bytes = |count, bgr, srgb| Texel::Bytes { count, bgr, srgb };
    let unsupported = |format: &dyn std::fmt::Debug| Cause::Unsupported(format!("DDS with the format {format:?}"));
    Ok(match (dds.get_dxgi_format(), dds.get_d3d_format()) {
        (Some(format), _) => match format {
            DxgiFormat::R32G32B32_Float => Texel::RgbFloat,
            DxgiFormat::R16G16B16A16_UNorm => Texel::Rgba16,
            DxgiFormat::R8G8B8A8_UNorm => bytes(4, false, false),
            DxgiFormat::R8G8B8A8_UNorm_sRGB => bytes(4, false, true),
            DxgiFormat::B8G8R8A8_UNorm | DxgiFormat::B8G8R8X8_UNorm => bytes(4, true, false),
            DxgiFormat::B8G8R8A8_UNorm_sRGB | DxgiFormat::B8G8R8X8_UNorm_sRGB => bytes(4, true, true),
            DxgiFormat::B5G6R5_UNorm => Texel::R5g6b5,
            _ => {
                let written = TexelFormat::ALL.into_iter().find(|written| written.dxgi() == format);
                Texel::Written(written.ok_or_else(|| unsupported(&format))?)
            }
        },
        // The old header cannot say that bytes are sRGB, and pictures in it are.
        (None, Some(format)) => match format {
            D3DFormat::A32B32G32R32F => Texel::Written(TexelFormat::Float),
            D3DFormat::A16B16G16R16F => Texel::Written(TexelFormat::Half),
            D3DFormat::A16B16G16R16 => Texel::Rgba16,
            D3DFormat::A8B8G8R8 | D3DFormat::X8B8G8R8 => bytes(4, false, true),
            D3DFormat::A8R8G8B8 | D3DFormat::X8R8G8B8 => bytes(4, true, true),
            D3DFormat::R8G8B8 => bytes(3, true, true),
            D3DFormat::R5G6B5 => Texel::R5g6b5,
            _ => return Err(unsupported(&format)),
        },
        (None, None) => return Err(unsupported(&dds.header.spf.fourcc)),
    })
}
