//! The shape of a parameter struct, known at compile time and matched by name to a shader.

use std::fmt;

/// A number in a uniform or push-constant block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Scalar {
    /// `float`
    F32,
    /// `int`
    I32,
    /// `uint` or `bool`
    U32,
    /// `uint64_t` or a buffer reference
    U64,
}

impl Scalar {
    pub(crate) const fn bytes(self) -> u32 {
        if matches!(self, Scalar::U64) { 8 } else { 4 }
    }
}

/// The role of a resource among the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A texture with its sampler.
    Sampled,
    /// A sampler alone.
    Sampler,
    /// A uniform buffer.
    Uniform,
    /// A storage image, storage buffer or acceleration structure.
    Storage {
        /// Whether it is a texture.
        texture: bool,
        /// Whether the shader may read it.
        reads: bool,
        /// Whether the shader may write it.
        writes: bool,
    },
    /// The address of a buffer.
    Address,
}

/// A named part of a struct.
#[derive(Debug)]
pub struct Field {
    /// The name in Rust and in the shader.
    pub name: &'static str,
    /// Bytes from the start of a [`Shape::Struct`].
    pub offset: u32,
    /// Whether a shader may lack it.
    pub optional: bool,
    /// Its type.
    pub shape: &'static Shape,
}

/// A type that can be passed to a shader.
#[derive(Debug)]
pub enum Shape {
    /// A resource.
    Slot(Slot),
    /// A scalar, vector or column-major matrix: the number type, rows and columns.
    Numbers(Scalar, u32, u32),
    /// An array and its length.
    Array(&'static Shape, u32),
    /// A struct that is copied whole, and its size.
    Struct(&'static [Field], u32),
    /// Parameters that are matched one by one.
    Group(&'static [Field]),
}

impl Shape {
    /// The place among these parameters' resources of the one called `name`.
    pub(crate) fn binding_of(&self, name: &str) -> Option<u32> {
        let Shape::Group(fields) = self else { return None };
        let mut next = 0;
        fields.iter().find_map(|field| {
            let (first, resources) = (next, field.shape.footprint().0);
            next += resources;
            if field.name == name && resources > 0 { Some(first) } else { Some(first + field.shape.binding_of(name)?) }
        })
    }

    /// How many resources, and how many bytes of values, a parameter of this shape declares.
    pub(crate) fn footprint(&self) -> (u32, u32) {
        match *self {
            Shape::Slot(_) => (1, 0),
            Shape::Numbers(scalar, rows, columns) => (0, scalar.bytes() * rows * columns),
            Shape::Struct(_, size) => (0, size),
            Shape::Array(element, length) => {
                let (resources, bytes) = element.footprint();
                (resources * length, bytes * length)
            }
            Shape::Group(fields) => {
                let each = fields.iter().map(|field| field.shape.footprint());
                each.fold((0, 0), |sum, field| (sum.0 + field.0, sum.1 + field.1))
            }
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Shape::Slot(Slot::Storage { texture, reads, writes }) => {
                let word = |holds, word| if holds { word } else { "" };
                let kind = if texture { "Texture" } else { "Buffer" };
                write!(f, "{}{}<{kind}>", word(reads, "Read"), word(writes, "Write"))
            }
            Shape::Slot(slot) => write!(f, "{slot:?}"),
            Shape::Numbers(scalar, rows, columns) => {
                let (name, prefix) = match scalar {
                    Scalar::F32 => ("float", ""),
                    Scalar::I32 => ("int", "i"),
                    Scalar::U32 => ("uint", "u"),
                    Scalar::U64 => ("uint64_t", "u64"),
                };
                match (rows, columns) {
                    (1, 1) => f.write_str(name),
                    (_, 1) => write!(f, "{prefix}vec{rows}"),
                    _ => write!(f, "mat{columns}x{rows}"),
                }
            }
            Shape::Array(element, length) => write!(f, "{element}[{length}]"),
            Shape::Struct(..) | Shape::Group(_) => f.write_str("a struct"),
        }
    }
}
