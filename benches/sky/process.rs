//! The whole `rdg bake` process on lavapipe, beside `cmgen` on the same cores, at equal size, mips and ladder.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use super::median;
use crate::Result;

const RUNS: usize = 5;

/// CPU seconds of all the children that have ended, from Linux, which counts them in hundredths.
fn children_seconds() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    let ticks = after_name.split(' ').skip(13).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<std::result::Result<f64, _>>()? / 100.0)
}

/// CPU seconds and wall seconds.
fn time(command: &mut Command) -> Result<[f64; 2]> {
    let (cpu, start) = (children_seconds()?, Instant::now());
    let program = command.get_program().display().to_string();
    let status = command.stdout(Stdio::null()).status().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !status.success() {
        return Err(format!("{program} failed: {status}").into());
    }
    Ok([children_seconds()? - cpu, start.elapsed().as_secs_f64()])
}

pub fn run(panorama: &Path, scratch: &Path) -> Result {
    let rdg = |cache: &Path| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rdg"));
        command.args(["bake", "--device=llvmpipe", "--size=256", "--ladder=filament", "--mips=5", "-o"]);
        command.arg(scratch.join("rdg")).arg(panorama);
        // Both our SPIR-V and the driver's machine code.
        command.env("RDG_CACHE_DIR", cache.join("rdg")).env("MESA_SHADER_CACHE_DIR", cache.join("mesa"));
        command
    };
    let mut cmgen = Command::new("cmgen");
    cmgen.args(["-q", "--size=256", "--format=exr", "--sh=3", "--ibl-ld"]).arg(scratch.join("cmgen"));
    cmgen.arg("--sh-output").arg(scratch.join("sh.txt")).arg(panorama);

    // In turns, so that whatever else the machine does falls on all alike.
    let mut runs = Vec::new();
    for run in 0..RUNS {
        let cache = scratch.join(format!("cache {run}"));
        std::fs::create_dir_all(cache.join("mesa"))?;
        let peer = time(&mut cmgen).map_err(|error| format!("{error} (Debian's libfilament-tools has it)"))?;
        runs.push([peer, time(&mut rdg(&cache))?, time(&mut rdg(&cache))?]);
    }
    let [peer, cold, warm] =
        [0, 1, 2].map(|who| [0, 1].map(|clock| median(runs.iter().map(|run| run[who][clock]).collect())));
    println!("The whole process at size 256 with five mips on Filament's ladder; median of {RUNS}\n");
    println!("                       CPU s   wall s   cmgen/this: CPU    wall");
    for (name, [cpu, wall]) in [("cmgen", peer), ("rdg, cold caches", cold), ("rdg, warm caches", warm)] {
        println!("{name:20} {cpu:7.2} {wall:8.2} {:17.1} {:7.1}", peer[0] / cpu, peer[1] / wall);
    }
    Ok(())
}
