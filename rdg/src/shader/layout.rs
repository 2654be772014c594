//! Matches Rust values to the members of a shader's block, and says which bytes go where.

use super::block::{Block, Type};
use crate::graph::{Scalar, Shape};

/// Bytes to copy from a frame's values into a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transfer {
    pub from: u32,
    pub to: u32,
    pub bytes: u32,
}

impl Transfer {
    #[inline]
    pub fn apply(&self, values: &[u8], block: &mut [u8]) {
        let bytes = self.bytes as usize;
        let (from, to) = (&values[self.from as usize..][..bytes], &mut block[self.to as usize..][..bytes]);
        // A length that is known here saves a call for each of the many small blocks.
        if bytes == 16 { to[..16].copy_from_slice(&from[..16]) } else { to.copy_from_slice(from) }
    }

    /// For values that start at `values`, and a block that starts at `block`.
    #[inline]
    pub fn shifted(self, values: u32, block: u32) -> Transfer {
        Transfer { from: values + self.from, to: block + self.to, ..self }
    }

    /// Appends to `list`, as part of its last item if both sides follow on.
    #[inline]
    pub fn append_to(self, list: &mut Vec<Transfer>) {
        match list.last_mut() {
            Some(last) if (last.from + last.bytes, last.to + last.bytes) == (self.from, self.to) => {
                last.bytes += self.bytes;
            }
            _ => list.push(self),
        }
    }
}

/// The path of a value that differs, and how each side sees it.
pub(super) struct Mismatch {
    pub path: String,
    pub given: String,
    pub wanted: String,
}

/// A value in Rust, and its place on both sides.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub path: &'a str,
    pub shape: &'static Shape,
    pub from: u32,
    pub to: u32,
    /// Inside a struct, Rust's layout must be the shader's. Elsewhere strides are converted.
    pub exact: bool,
}

impl Value<'_> {
    /// Checks the value against `ty`, and lists its bytes in `out`.
    pub fn place(self, ty: &Type, out: &mut Vec<Transfer>) -> Result<(), Mismatch> {
        match (self.shape, ty) {
            (&Shape::Struct(..), Type::Struct(block)) => self.place_struct(block, out),
            (&Shape::Array(element, length), Type::Array { element: theirs, length: wanted, stride })
                if length == *wanted =>
            {
                let stride = self.stride(element.footprint().1, *stride)?;
                (0..length).try_for_each(|index| {
                    let (from, to) = (self.from + index * element.footprint().1, self.to + index * stride);
                    Value { shape: element, from, to, ..self }.place(theirs, out)
                })
            }
            _ => match ty.numbers().filter(|&(theirs, _)| Some(theirs) == numbers_in_rust(self.shape)) {
                Some(((scalar, rows, columns), stride)) => {
                    let bytes = scalar.bytes() * rows;
                    let stride = self.stride(bytes, stride)?;
                    for column in 0..columns {
                        Transfer { from: self.from + column * bytes, to: self.to + column * stride, bytes }
                            .append_to(out);
                    }
                    Ok(())
                }
                None => Err(self.mismatch(self.shape.to_string(), ty.to_string())),
            },
        }
    }

    fn place_struct(self, block: &Block, out: &mut Vec<Transfer>) -> Result<(), Mismatch> {
        let Shape::Struct(fields, _) = self.shape else { unreachable!("the caller matched a struct") };
        for member in &block.members {
            let name = member.name.as_str();
            let inner = Value { path: &format!("{}.{name}", self.path), exact: true, ..self };
            let field = fields.iter().find(|field| field.name == name);
            let field = field.ok_or_else(|| inner.mismatch("missing".into(), member.ty.to_string()))?;
            let offset = member.offset;
            if field.offset != offset {
                return Err(inner.mismatch(format!("at offset {}", field.offset), format!("at offset {offset}")));
            }
            Value { shape: field.shape, from: self.from + offset, to: self.to + offset, ..inner }
                .place(&member.ty, out)?;
        }
        Ok(())
    }

    fn stride(&self, ours: u32, theirs: Option<u32>) -> Result<u32, Mismatch> {
        match theirs {
            Some(theirs) if self.exact && theirs != ours => {
                Err(self
                    .mismatch(format!("{} with stride {ours}", self.shape), format!("laid out with stride {theirs}")))
            }
            // As in the size of the block, so that every transfer lies within it.
            theirs => Ok(theirs.unwrap_or(0)),
        }
    }

    fn mismatch(&self, given: String, wanted: String) -> Mismatch {
        Mismatch { path: self.path.to_owned(), given, wanted }
    }
}

/// The number type, rows and columns. Plain arrays may stand for vectors and matrices.
fn numbers_in_rust(shape: &Shape) -> Option<(Scalar, u32, u32)> {
    match *shape {
        Shape::Numbers(scalar, rows, columns) => Some((scalar, rows, columns)),
        Shape::Array(element, length @ 2..) => match numbers_in_rust(element)? {
            (scalar, 1, 1) => Some((scalar, length, 1)),
            (scalar, rows, 1) => Some((scalar, rows, length)),
            _ => None,
        },
        _ => None,
    }
}
