//! `rdg shaders`: the built-in permutations. Needs no device.

use std::{iter, path::PathBuf};

use rdg_passes::mesh;
use rdg_shaders::{Compiled, global};

use crate::{Result, print};

#[derive(clap::Args)]
pub struct Args {
    /// Also write each permutation's flattened source and SPIR-V to this folder
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

pub fn run(args: Args) -> Result {
    let per_mesh = mesh::shader_maps().into_iter().map(|map| (map, mesh::MESH_SHADERS.to_vec()));
    let mut count = 0;
    for (map, shaders) in iter::once((global().clone(), rdg_passes::shaders())).chain(per_mesh) {
        let built = match &args.dump {
            Some(folder) => map.dump(&shaders, folder)?,
            None => map.precompile(&shaders)?,
        };
        count += built.len();
        for Compiled { shader, path, permutation } in built {
            print([&[shader.to_owned()], &path[..], &[permutation]].concat().join("/"))?;
        }
    }
    eprintln!("{count} permutations; {} stages had to be compiled", global().stats().compiled);
    Ok(())
}
