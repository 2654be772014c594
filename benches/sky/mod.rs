//! The sky light: GPU time of each filter and stage, and the whole `rdg bake` process beside Filament's `cmgen`.
//!
//! `scripts/bench sky [gpu | process] [PANORAMA]`

mod gpu;
mod process;

use std::path::PathBuf;

use rdg_assets::Picture;
use rdg_passes::sky::{self, Sky};

use crate::Result;

pub fn run(arguments: &[String]) -> Result {
    let (part, rest) = match arguments.split_first() {
        Some((part, rest)) if part == "gpu" || part == "process" => (Some(part.as_str()), rest),
        _ => (None, arguments),
    };
    let scratch = tempfile::tempdir()?;
    let panorama = match rest {
        [path] => PathBuf::from(path),
        [] => {
            // As large as the smallest panoramas that people download.
            let Sky::Panorama(small) = sky::procedural() else { unreachable!("the built-in sky is a panorama") };
            let path = scratch.path().join("sky.exr");
            Picture::from_fn(2 * small.width, 2 * small.height, |x, y| small.pixel(x / 2, y / 2)).write_exr(&path)?;
            path
        }
        _ => return Err("usage: scripts/bench sky [gpu | process] [PANORAMA]".into()),
    };
    if part != Some("process") {
        gpu::run(&rdg_assets::sky::read(&panorama, Default::default())?.sky)?;
    }
    if part != Some("gpu") {
        process::run(&panorama, scratch.path())?;
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
