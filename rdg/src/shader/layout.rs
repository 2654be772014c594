//! Matches Rust values to the members of a shader's block, and says which bytes go where.

use spirq::ty::{ScalarType, StructType, Type};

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
            (&Shape::Array(element, length), Type::Array(array)) if Some(length) == array.nelement => {
                let stride = self.stride(element.footprint().1, array.stride)?;
                (0..length).try_for_each(|index| {
                    let (from, to) = (self.from + index * element.footprint().1, self.to + index * stride);
                    Value { shape: element, from, to, ..self }.place(&array.element_ty, out)
                })
            }
            _ => match numbers_in_rust(self.shape).filter(|&ours| Some(ours) == numbers_in_shader(ty)) {
                Some((scalar, rows, columns)) => {
                    let bytes = scalar.bytes() * rows;
                    let stride = self.stride(bytes, ty.as_matrix().and_then(|matrix| matrix.stride))?;
                    for column in 0..columns {
                        Transfer { from: self.from + column * bytes, to: self.to + column * stride, bytes }
                            .append_to(out);
                    }
                    Ok(())
                }
                None => Err(self.mismatch(self.shape.to_string(), describe(ty))),
            },
        }
    }

    fn place_struct(self, block: &StructType, out: &mut Vec<Transfer>) -> Result<(), Mismatch> {
        let Shape::Struct(fields, _) = self.shape else { unreachable!("the caller matched a struct") };
        for member in &block.members {
            let name = member.name.as_deref().unwrap_or_default();
            let inner = Value { path: &format!("{}.{name}", self.path), exact: true, ..self };
            let field = fields.iter().find(|field| field.name == name);
            let field = field.ok_or_else(|| inner.mismatch("missing".into(), describe(&member.ty)))?;
            let offset = member.offset.unwrap_or(0) as u32;
            if field.offset != offset {
                return Err(inner.mismatch(format!("at offset {}", field.offset), format!("at offset {offset}")));
            }
            Value { shape: field.shape, from: self.from + offset, to: self.to + offset, ..inner }
                .place(&member.ty, out)?;
        }
        Ok(())
    }

    fn stride(&self, ours: u32, theirs: Option<usize>) -> Result<u32, Mismatch> {
        match theirs.map_or(ours, |stride| stride as u32) {
            theirs if self.exact && theirs != ours => {
                Err(self
                    .mismatch(format!("{} with stride {ours}", self.shape), format!("laid out with stride {theirs}")))
            }
            theirs => Ok(theirs),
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

fn numbers_in_shader(ty: &Type) -> Option<(Scalar, u32, u32)> {
    let (scalar, rows, columns) = match ty {
        Type::Scalar(scalar) => (scalar, 1, 1),
        Type::Vector(vector) => (&vector.scalar_ty, vector.nscalar, 1),
        Type::Matrix(matrix) => (&matrix.vector_ty.scalar_ty, matrix.vector_ty.nscalar, matrix.nvector),
        _ if is_reference(ty) => return Some((Scalar::U64, 1, 1)),
        _ => return None,
    };
    let scalar = match *scalar {
        ScalarType::Float { bits: 32 } => Scalar::F32,
        ScalarType::Integer { bits: 32, is_signed: true } => Scalar::I32,
        ScalarType::Integer { bits: 32, is_signed: false } => Scalar::U32,
        ScalarType::Integer { bits: 64, is_signed: false } => Scalar::U64,
        _ => return None,
    };
    Some((scalar, rows, columns))
}

pub(super) fn is_reference(ty: &Type) -> bool {
    matches!(ty, Type::DeviceAddress(_) | Type::DevicePointer(_))
}

/// A shader's type, in the words that Rust's are shown in.
pub(super) fn describe(ty: &Type) -> String {
    match (ty, numbers_in_shader(ty)) {
        _ if is_reference(ty) => "a buffer reference".into(),
        (_, Some((scalar, rows, columns))) => Shape::Numbers(scalar, rows, columns).to_string(),
        (Type::Array(array), _) => format!("{}[{}]", describe(&array.element_ty), array.nelement.unwrap_or(0)),
        (Type::Struct(_), _) => "a struct".into(),
        _ => ty.to_string(),
    }
}

/// The fewest bytes that a buffer bound to the block can have.
pub(super) fn block_bytes(block: &StructType) -> u64 {
    fn bytes(ty: &Type) -> u64 {
        let repeated = |count: u32, stride: Option<usize>, last: u64| match count {
            0 => 0,
            _ => (u64::from(count - 1) * stride.unwrap_or(0) as u64).saturating_add(last),
        };
        match ty {
            Type::Struct(block) => block_bytes(block),
            Type::Array(array) => repeated(array.nelement.unwrap_or(0), array.stride, bytes(&array.element_ty)),
            Type::Matrix(matrix) => {
                repeated(matrix.nvector, matrix.stride, bytes(&Type::Vector(matrix.vector_ty.clone())))
            }
            _ if is_reference(ty) => 8,
            _ => ty.min_nbyte().unwrap_or(0) as u64,
        }
    }
    let ends = block.members.iter().map(|member| bytes(&member.ty).saturating_add(member.offset.unwrap_or(0) as u64));
    ends.max().unwrap_or(0)
}
