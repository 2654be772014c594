//! What goes wrong with a picture or a cube map.

use std::path::{Path, PathBuf};

/// A file that could not be read or written, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file or folder concerned.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written. Each message says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system refused to open or read it.
    #[error("cannot read it: {0}; check the path")]
    Read(std::io::Error),
    /// The system refused to create or write it.
    #[error("cannot write it: {0}; choose another place for the output")]
    Write(std::io::Error),
    /// It starts like no format that we know.
    #[error("not a picture; give a Radiance .hdr, OpenEXR, PNG, JPEG, KTX2 or DDS file")]
    NotAPicture,
    /// It breaks the rules of its format, or ends early.
    #[error("the file is truncated or damaged ({0}); download or export it again")]
    Damaged(String),
    /// It is valid, but uses something that we do not decode.
    #[error("cannot decode {0}; export the sky as a plain RGB .exr or .hdr")]
    Unsupported(String),
    /// Its header claims more pixels than [`MAX_PIXELS`](crate::sky::MAX_PIXELS), or none.
    #[error("the header claims {0}x{1} pixels; a sky has from 1 to 32768x16384")]
    Size(u64, u64),
    /// It is within the limits, but the system refused the memory for it.
    #[error("there is not enough memory for its {0}x{1} pixels; scale it down")]
    Memory(u32, u32),
    /// Nothing says how its pixels cover the sphere.
    #[error("ambiguous layout: {0}")]
    Layout(String),
    /// The whole sphere cannot hold the sky's light in the format asked for.
    #[error("the sky is too bright for a format that ends at {0}; write it as float")]
    TooBright(f32),
    /// Sums over the sky exceed what a 32-bit float holds.
    #[error("the sky's light overflows 32-bit floats; scale it down")]
    Overflow,
    /// Another release of rdg wrote it.
    #[error("it has version {found} and this rdg reads version {known}; bake the sky again")]
    Version {
        /// The file's version.
        found: u64,
        /// Ours.
        known: u32,
    },
}

impl Cause {
    /// Names the file that this is about.
    pub fn at(self, path: &Path) -> Error {
        Error { path: path.to_owned(), cause: self }
    }

    pub(crate) fn damaged(detail: impl ToString) -> Self {
        Self::Damaged(detail.to_string())
    }
}

impl From<image::ImageError> for Cause {
    fn from(error: image::ImageError) -> Self {
        match error {
            image::ImageError::Unsupported(feature) => Self::Unsupported(format!("this picture ({feature})")),
            other => Self::damaged(other),
        }
    }
}

impl From<exr::error::Error> for Cause {
    fn from(error: exr::error::Error) -> Self {
        match error {
            exr::error::Error::NotSupported(feature) => Self::Unsupported(format!("this OpenEXR file ({feature})")),
            other => Self::damaged(other),
        }
    }
}
