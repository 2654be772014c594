//! Workloads of one compute pipeline, each with one plain shape.

use super::builder::Builder;
use super::{Change, Format, Life, Pass, View, Workload};

const SIZE: [u32; 2] = [64, 64];
/// How far back a pass looks for its inputs.
const WINDOW: usize = 16;
/// Gives 200 passes 49 levels, a middling number.
const SEED: u64 = 8;

impl Workload {
    /// Each of `count` passes reads two of the previous 16 outputs and writes a new 64x64 RGBA16F texture.
    /// Its changing frames choose those anew.
    pub fn frame(count: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(SEED);
        textures(format!("frame-{count}"), count, Change::Edges, |_, earlier| {
            [(); 2].map(|()| earlier[recent(earlier.len(), &mut random)])
        })
    }

    /// One pass, and then all the others side by side.
    pub fn wide(count: usize) -> Self {
        textures(format!("wide-{count}"), count, Change::Never, |_, earlier| [earlier[0]; 2])
    }

    /// Each pass reads the one before it.
    pub fn deep(count: usize) -> Self {
        textures(format!("deep-{count}"), count, Change::Never, |_, earlier| [earlier[earlier.len() - 1]; 2])
    }

    /// Each pass reads a recent output, and an imported texture that no other pass reads.
    pub fn imports(count: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(SEED);
        textures(format!("imports-{count}"), count, Change::Never, |builder, earlier| {
            [earlier[recent(earlier.len(), &mut random)], builder.input("import", [8, 8], Format::Rgba16F)]
        })
    }

    /// The edges of [`Workload::frame`] between the `count` layers of one 8x8 array.
    pub fn ranges(count: u16) -> Self {
        let mut random = fastrand::Rng::with_seed(SEED);
        let mut builder = Builder::default();
        let input = builder.input("input", [8, 8], Format::Rgba16F);
        let array = builder.array("array", [8, 8], Format::Rgba16F, 1, count.into());
        builder.dispatch("mix", &[input; 2], array);
        for layer in 1..count {
            let reads = [(); 2].map(|()| array.layer(recent(layer.into(), &mut random) as u16));
            builder.dispatch("mix", &reads, array.layer(layer));
        }
        let output = builder.lasting("output", [8, 8], Format::Rgba16F, Life::Kept);
        builder.dispatch("mix", &[array.layer(count - 1), array.layer(count / 2)], output);
        builder.finish(format!("ranges-{count}"), vec![output], Change::Edges)
    }

    /// A cube of 128 with 8 mips: each of 42 passes reads the mip above as a cube and writes one face.
    pub fn cube_chain() -> Self {
        const MIPS: u8 = 8;
        let mut builder = Builder::default();
        let cube = View { layers: 6, ..builder.array("cube", [128, 128], Format::Rgba16F, MIPS.into(), 6) };
        let texture = &mut builder.textures[cube.texture as usize];
        (texture.cube, texture.life) = (true, Life::Kept);
        for face in 0..6 {
            builder.fill(cube.mip(0).layer(face));
        }
        for mip in 1..MIPS {
            for face in 0..6 {
                builder.dispatch("downsample", &[cube.mip(mip - 1)], cube.mip(mip).layer(face));
            }
        }
        builder.finish("cube-chain".into(), (1..MIPS).map(|mip| cube.mip(mip)).collect(), Change::Never)
    }
}

/// `count` passes that each write a texture. `pick` chooses the inputs of all but the first, from the outputs so far.
fn textures(
    name: String,
    count: usize,
    change: Change,
    mut pick: impl FnMut(&mut Builder, &[View]) -> [View; 2],
) -> Workload {
    let mut builder = Builder::default();
    let input = builder.input("input", SIZE, Format::Rgba16F);
    let mut outputs = vec![builder.compute("mix", &[input; 2], SIZE, Format::Rgba16F)];
    while outputs.len() < count {
        let reads = pick(&mut builder, &outputs);
        outputs.push(builder.compute("mix", &reads, SIZE, Format::Rgba16F));
    }
    let last = outputs[outputs.len() - 1];
    builder.textures[last.texture as usize].life = Life::Kept;
    builder.finish(name, vec![last], change)
}

/// One of the [`WINDOW`] indices below `end`.
fn recent(end: usize, random: &mut fastrand::Rng) -> usize {
    random.usize(end.saturating_sub(WINDOW)..end)
}

/// The same passes, each but the first reading other recent outputs.
pub(super) fn rewire(passes: &[Pass], random: &mut fastrand::Rng) -> Vec<Pass> {
    let mut rewired = passes.to_vec();
    for (index, pass) in rewired.iter_mut().enumerate().skip(1) {
        pass.reads.fill_with(|| passes[recent(index, random)].writes[0].view);
    }
    rewired
}
