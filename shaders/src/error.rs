//! What can go wrong between a definition and a pipeline.

use std::{fmt, io, path::PathBuf, sync::Arc};

use crate::Kind;

/// The result of any call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to provide a shader. Maps remember failures, so it is cheap to clone.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source did not become a shader.
    #[error("shader {shader} does not compile:\n{log}")]
    Compile {
        /// The shader, with its permutation, material and vertex factory.
        shader: String,
        /// The compiler's messages, each with its file and line.
        log: String,
    },
    /// A *should compile* hook turned the permutation down.
    #[error("shader {shader} was filtered out by {by}: {reason}")]
    Filtered {
        /// The shader, with its permutation, material and vertex factory.
        shader: String,
        /// The shader's own hook, or a policy.
        by: String,
        /// What the hook said.
        reason: &'static str,
    },
    /// The map lacks the material or vertex factory that the shader needs.
    #[error("shader `{shader}` is a {kind} shader, but was asked of a {map} map; see `ShaderMap::material`")]
    WrongMap {
        /// The shader.
        shader: &'static str,
        /// The shader's kind.
        kind: Kind,
        /// The map's kind.
        map: Kind,
    },
    /// The bytes are not a whole bundle of this version.
    #[error("the shader bundle is damaged or from another version of rdg-shaders; build it again")]
    Bundle,
    /// A dump or a bundle could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// The stages do not make a pipeline.
    #[error(transparent)]
    Pipeline(Arc<rdg::Error>),
}

/// The message, since this is what `unwrap` and a failed `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<rdg::Error> for Error {
    fn from(error: rdg::Error) -> Self {
        Self::Pipeline(Arc::new(error))
    }
}
