//! Buffer views compressed by `EXT_meshopt_compression` or `KHR_meshopt_compression`.

use bytemuck::{cast_slice, cast_slice_mut};
use optimesh::{indexcodec, vertexcodec, vertexfilter};

use super::json;
use crate::gltf::error::{Result, invalid, require};

pub fn decode(json: &json::Meshopt, packed: &[u8]) -> Result<Vec<u8>> {
    let (count, stride) = (json.count.0, json.byte_stride.0);
    let (mode, filter) = (json.mode.as_str(), json.filter.as_deref().unwrap_or("NONE"));
    let is_allowed = match mode {
        "ATTRIBUTES" => (4..=256).contains(&stride) && stride.is_multiple_of(4),
        "TRIANGLES" => matches!(stride, 2 | 4) && count.is_multiple_of(3),
        "INDICES" => matches!(stride, 2 | 4),
        _ => false,
    };
    require!(is_allowed, "meshopt has no mode {mode:?} for {count} elements of {stride} bytes");

    // Words, so that the decoders and filters find their elements aligned.
    let mut words = vec![0_u32; (count * stride).div_ceil(4)];
    let bytes = &mut cast_slice_mut::<u32, u8>(&mut words)[..count * stride];
    let is_sound = match (mode, stride) {
        ("ATTRIBUTES", _) => vertexcodec::decode_vertex_buffer(bytes, count, stride, packed).is_ok(),
        ("TRIANGLES", 2) => indexcodec::decode_index_buffer::<u16>(cast_slice_mut(bytes), packed).is_ok(),
        ("TRIANGLES", _) => indexcodec::decode_index_buffer::<u32>(cast_slice_mut(bytes), packed).is_ok(),
        (_, 2) => indexcodec::decode_index_sequence::<u16>(cast_slice_mut(bytes), packed).is_ok(),
        (_, _) => indexcodec::decode_index_sequence::<u32>(cast_slice_mut(bytes), packed).is_ok(),
    };
    require!(is_sound, "the meshopt data is damaged");
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(cast_slice_mut(bytes)),
        ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(cast_slice_mut(bytes)),
        ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast_slice_mut(bytes)),
        ("EXPONENTIAL", 4..) => vertexfilter::decode_filter_exp(cast_slice_mut(bytes)),
        ("COLOR", 4) => vertexfilter::decode_filter_color8(bytes),
        ("COLOR", 8) => vertexfilter::decode_filter_color16(cast_slice_mut(bytes)),
        _ => return Err(invalid!("meshopt has no filter {filter:?} for elements of {stride} bytes")),
    }
    Ok(cast_slice(&words)[..count * stride].to_vec())
}
