//! The driver's pipeline cache, kept in a file between runs.
//!
//! The file is a checksum followed by the driver's data. A cache is only an aid: one that is missing, damaged or
//! read-only is passed over. The checksum covers the driver's identity, so that no driver parses another's data.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use ash::vk;

use super::Device;
use super::object::Owned;
use crate::error::Result;

pub(super) struct PipelineCache {
    pub handle: Owned<vk::PipelineCache>,
    file: PathBuf,
    loaded: [u8; 8],
}

fn checksum(device: &Device, data: &[u8]) -> [u8; 8] {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((device.0.details.identity, data)).to_le_bytes()
}

impl PipelineCache {
    pub fn new(device: &Device, file: PathBuf) -> Result<PipelineCache> {
        let bytes = std::fs::read(&file).unwrap_or_default();
        let whole = bytes.split_first_chunk().filter(|(sum, data)| **sum == checksum(device, data));
        let data = whole.map_or(&[][..], |(_, data)| data);
        // SAFETY: the data is empty, or is what this driver wrote.
        let created = unsafe {
            device.raw().create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None)
        };
        Ok(PipelineCache { handle: device.own(created)?, file, loaded: checksum(device, data) })
    }

    fn save(&self, file: &Path) -> Option<()> {
        // SAFETY: the cache is alive.
        let data = unsafe { self.handle.device.raw().get_pipeline_cache_data(self.handle.raw) }.ok()?;
        let (sum, folder) =
            (Some(checksum(&self.handle.device, &data)).filter(|&sum| sum != self.loaded)?, file.parent()?);
        std::fs::create_dir_all(folder).ok()?;
        let mut new = tempfile::NamedTempFile::new_in(folder).ok()?;
        new.write_all(&[&sum[..], &data].concat()).ok()?;
        new.persist(file).ok().map(drop)
    }
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        self.save(&self.file);
    }
}
