//! Writing files that other processes may be reading.

use std::{fs, io, io::Write, path::Path, sync::Arc};

use crate::{Error, Result};

/// Writes `path` whole or not at all, and creates its folder.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // `File::create_new` gives the usual permissions, where tempfile's own would be private.
        let mut draft = tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))?;
        draft.write_all(bytes)?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::Write { path: path.into(), cause: Arc::new(cause) })
}
