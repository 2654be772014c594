//! The layers of bytes: GLB chunks, buffers and buffer views.

use std::borrow::Cow;

use super::files::Files;
use super::json::{self, Int};
use super::meshopt;
use crate::gltf::ErrorKind;
use crate::gltf::error::{Result, invalid, require};

/// A file's JSON and, if it is a GLB with one, its binary chunk.
pub fn split(file: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    if !file.starts_with(b"glTF") {
        require!(!file.is_empty(), "the file is empty");
        reject_lfs_pointer(file)?;
        let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        require!(text.trim_ascii_start().starts_with(b"{"), "neither a GLB file nor glTF JSON in UTF-8");
        return Ok((text, None));
    }
    let word = |at: usize| match file.get(at..).and_then(<[u8]>::first_chunk) {
        Some(&bytes) => Ok(u32::from_le_bytes(bytes) as usize),
        None => Err(invalid!("the GLB file is cut short in a header")),
    };
    let (version, length) = (word(4)?, word(8)?);
    if version != 2 {
        return Err(ErrorKind::Unsupported.because(format_args!("GLB version {version} is not supported, only 2")));
    }
    require!(length <= file.len(), "the GLB file is cut short: it has {} of {length} bytes", file.len());
    let chunk = |at: usize, tag: &[u8; 4]| {
        let content = slice(file, at + 8, word(at)?, "the GLB file")?;
        Ok((&file[at + 4..at + 8] == tag).then_some(content))
    };
    let text = chunk(12, b"JSON")?.ok_or_else(|| invalid!("the GLB file's first chunk is not JSON"))?;
    let next = 20 + text.len();
    Ok((text, if next + 8 <= length { chunk(next, b"BIN\0")? } else { None }))
}

/// A repository cloned without Git LFS has these stubs in place of its large files.
pub fn reject_lfs_pointer(file: &[u8]) -> Result<()> {
    require!(!file.starts_with(b"version https://git-lfs"), "a Git LFS pointer stands in place of the file");
    Ok(())
}

/// `length` bytes from `offset`, or an error that calls `bytes` `what`.
pub fn slice<'a>(bytes: &'a [u8], offset: usize, length: usize, what: &str) -> Result<&'a [u8]> {
    let part = bytes.get(offset..).and_then(|rest| rest.get(..length));
    part.ok_or_else(|| invalid!("{length} bytes at offset {offset} run past the {} bytes of {what}", bytes.len()))
}

pub fn buffer<'a>(json: &json::Buffer, index: usize, binary: Option<&'a [u8]>, files: &Files) -> Result<Cow<'a, [u8]>> {
    let bytes = match (&json.uri, binary) {
        _ if json.extensions.meshopt.fallback => return Ok(Cow::default()),
        (Some(uri), _) => Cow::Owned(files.fetch(uri)?),
        (None, Some(chunk)) if index == 0 => Cow::Borrowed(chunk),
        // A stand-in for compressed data, which no view may read.
        (None, _) => return Ok(Cow::default()),
    };
    reject_lfs_pointer(&bytes)?;
    let (found, stated) = (bytes.len(), json.byte_length.0);
    let name = json.uri.as_deref().filter(|uri| !uri.starts_with("data:")).unwrap_or("the embedded data");
    require!(found >= stated, "{name} is cut short: it has {found} of {stated} bytes");
    Ok(bytes)
}

pub fn view<'a>(json: &json::View, buffers: &'a [Cow<[u8]>], files: &Files) -> Result<Cow<'a, [u8]>> {
    let part =
        |buffer: Int, offset: Int, length: Int| slice(buffer.of(buffers, "buffer")?, offset.0, length.0, "its buffer");
    match &json.extensions.meshopt {
        None => part(json.buffer, json.byte_offset, json.byte_length).map(Cow::Borrowed),
        Some(packed) => {
            files.reserve(packed.count.0, packed.byte_stride.0)?;
            meshopt::decode(packed, part(packed.buffer, packed.byte_offset, packed.byte_length)?).map(Cow::Owned)
        }
    }
}
