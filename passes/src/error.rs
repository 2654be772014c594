//! Why a pass could not be declared.

use std::fmt;

/// The result of declaring a pass.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A pass could not be declared. What only the whole graph can show is reported when it executes.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of its shaders is not available.
    #[error(transparent)]
    Shader(#[from] rdg_shaders::Error),
    /// The runtime refused something that it needs.
    #[error(transparent)]
    Graph(#[from] rdg::Error),
    /// Its arguments make no sense.
    #[error("{pass}: {reason}")]
    Invalid {
        /// The pass.
        pass: &'static str,
        /// What is wrong.
        reason: String,
    },
}

/// The message, since this is what `unwrap` and a failed `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
