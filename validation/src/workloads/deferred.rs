//! A frame shaped like a game's.

use std::ops::Range;

use super::Format::{D32, R8, R32F, Rg16F, Rgb10A2, Rgba8, Rgba16F};
use super::builder::Builder;
use super::{Change, Format, Life, Pass, View, Workload};

/// The most mips of the depth pyramid and of bloom, so that the number of passes does not grow with the picture.
const PYRAMID_MIPS: u32 = 6;

/// Passes that a frame can do without.
#[derive(Clone, Debug)]
pub(super) struct Effect {
    passes: Range<usize>,
    result: View,
    /// What later passes read in place of `result` when the effect is off.
    fallback: View,
}

/// The passes with each effect on or off at random.
pub(super) fn subset(passes: &[Pass], effects: &[Effect], random: &mut fastrand::Rng) -> Vec<Pass> {
    let mut passes = passes.to_vec();
    // Last first: earlier ranges stay valid, and a fallback that is itself the result of an effect is replaced too.
    for effect in effects.iter().rev().filter(|_| random.bool()) {
        passes.drain(effect.passes.clone());
        let reads = passes.iter_mut().flat_map(|pass| &mut pass.reads);
        reads.filter(|read| **read == effect.result).for_each(|read| *read = effect.fallback);
    }
    passes
}

impl Workload {
    /// A picture size for [`Workload::deferred`] at which the host's cost shows.
    pub const SMALL: [u32; 2] = [128, 72];

    /// About 100 raster and compute passes of 30 pipelines: shadows, a G-buffer, a depth pyramid, an asynchronous
    /// branch, history, bloom, and a target that rotates. Its changing frames have a random half of its 16 effects.
    pub fn deferred(size: [u32; 2]) -> Self {
        let mut builder = Builder::default();
        let blank = builder.input("blank", [4, 4], Rgba8);
        let history = builder.lasting("history", size, Rgba16F, Life::History);
        let previous = builder.lasting("previous", size, Rgba16F, Life::Previous);
        builder.fill(history);

        let mut game = Game { builder, effects: Vec::new(), size, blank, previous };
        let surface = game.geometry();
        let scene = game.lighting(&surface);
        game.builder.dispatch("anti-alias", &[scene, previous, surface.velocity], history);
        let target = game.post(history, &surface);
        game.builder.finish("deferred".into(), vec![target, history], Change::Effects(game.effects))
    }
}

struct Game {
    builder: Builder,
    effects: Vec<Effect>,
    size: [u32; 2],
    blank: View,
    previous: View,
}

struct Surface {
    depth: View,
    pyramid: View,
    albedo: View,
    normal: View,
    material: View,
    velocity: View,
}

impl Game {
    fn effect(&mut self, fallback: View, build: impl FnOnce(&mut Builder) -> View) -> View {
        let start = self.builder.passes.len();
        let result = build(&mut self.builder);
        self.effects.push(Effect { passes: start..self.builder.passes.len(), result, fallback });
        result
    }

    fn asynchronous<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.builder.passes.len();
        let result = build(self);
        self.builder.passes[start..].iter_mut().for_each(|pass| pass.asynchronous = true);
        result
    }

    fn over(&self, divisor: u32) -> [u32; 2] {
        self.size.map(|side| side.div_ceil(divisor))
    }

    fn geometry(&mut self) -> Surface {
        let (full, half, b) = (self.size, self.over(2), &mut self.builder);
        let materials = b.input("materials", [64, 64], Rgba8);
        let depth = b.texture("depth", full, D32);
        b.draw("opaque depth", &[], &[], Some(depth));
        b.draw("masked depth", &[], &[], Some(depth));
        let pyramid = pyramid(b, "depth pyramid", depth, half, R32F);
        let visible = b.compute("occlusion cull", &[pyramid], [32, 32], R32F);

        let targets = [("albedo", Rgba8), ("normal", Rgb10A2), ("material", Rgba8), ("velocity", Rg16F)];
        let targets = targets.map(|(name, format)| b.texture(name, full, format));
        for name in ["static meshes", "skinned meshes", "foliage", "terrain"] {
            b.draw(name, &[materials, visible], &targets, Some(depth));
        }
        let [albedo, normal, material, velocity] = targets;
        self.effect(albedo, |b| {
            (0..3).for_each(|_| b.draw("decals", &[materials, depth], &[albedo], None));
            albedo
        });
        Surface { depth, pyramid, albedo, normal, material, velocity }
    }

    /// Returns the sun's shadow on the screen, and the atlas of the other lights.
    fn shadows(&mut self, &Surface { depth, pyramid, .. }: &Surface) -> (View, View) {
        let (full, half, side) = (self.size, self.over(2), 1 << self.size[1].max(1).ilog2());
        let b = &mut self.builder;
        let cascades = b.array("cascades", [side; 2], D32, 1, 4);
        for layer in 0..4 {
            b.draw("static casters", &[], &[], Some(cascades.layer(layer)));
            b.draw("moving casters", &[], &[], Some(cascades.layer(layer)));
        }
        let mask = b.fullscreen("shadow mask", &[0, 1, 2, 3].map(|layer| cascades.layer(layer)), full, R8);
        let mask = self.effect(mask, |b| {
            let traced = b.compute("contact shadows", &[pyramid], half, R32F);
            b.fullscreen("add contact shadows", &[mask, traced, depth], full, R8)
        });
        let atlas = self.effect(self.blank, |b| {
            let atlas = b.texture("shadow atlas", [2 * side, side], D32);
            (0..6).for_each(|_| b.draw("local shadow", &[], &[], Some(atlas)));
            atlas
        });
        (mask, atlas)
    }

    fn lighting(&mut self, surface: &Surface) -> View {
        let &Surface { depth, pyramid, albedo, normal, material, velocity } = surface;
        let (full, half, quarter, eighth) = (self.size, self.over(2), self.over(4), self.over(8));
        let (blank, previous) = (self.blank, self.previous);

        let (lights, occlusion, fog) = self.asynchronous(|game| {
            let bounds = game.builder.compute("cluster bounds", &[pyramid], eighth, Rgba16F);
            let lights = game.builder.compute("light grid", &[bounds], eighth, R32F);
            let occlusion = game.effect(blank, |b| {
                let raw = b.compute("ambient occlusion", &[pyramid, normal], half, R32F);
                let blurred = (0..2).fold(raw, |last, _| b.compute("blur occlusion", &[last], half, R32F));
                b.compute("upsample occlusion", &[blurred, pyramid], full, Rgba8)
            });
            let fog = game.effect(blank, |b| {
                let injected = b.compute("inject fog", &[lights], quarter, Rgba16F);
                let scattered = b.compute("scatter fog", &[injected, lights], quarter, Rgba16F);
                b.compute("integrate fog", &[scattered], quarter, Rgba16F)
            });
            (lights, occlusion, fog)
        });
        let (mask, atlas) = self.shadows(surface);

        let transmittance = self.builder.compute("transmittance", &[], [64, 16], Rgba16F);
        let scattering = self.builder.compute("multiple scattering", &[transmittance], [16, 16], Rgba16F);
        let sky = self.builder.fullscreen("sky view", &[transmittance, scattering], [48, 32], Rgba16F);
        let sky = self.effect(sky, |b| {
            let marched = b.compute("march clouds", &[sky, pyramid], quarter, Rgba16F);
            let filled = b.compute("reconstruct clouds", &[marched, velocity], half, Rgba16F);
            b.fullscreen("add clouds", &[filled, sky], half, Rgba16F)
        });
        let reflections = self.effect(sky, |b| {
            let hits = b.compute("trace reflections", &[pyramid, normal, material], half, R32F);
            let colors = b.compute("resolve reflections", &[hits, previous], half, Rgba16F);
            (0..2).fold(colors, |last, _| b.fullscreen("blur reflections", &[last], half, Rgba16F))
        });
        let bounce = self.effect(blank, |b| {
            let traced = b.compute("trace bounce", &[pyramid, normal, previous], half, Rgba16F);
            (0..4).fold(traced, |last, _| b.compute("denoise bounce", &[last, normal], half, Rgba16F))
        });

        let b = &mut self.builder;
        let direct = b.compute("direct light", &[normal, lights, mask, atlas], full, Rgba16F);
        let indirect = b.compute("indirect light", &[material, occlusion, reflections, bounce], full, Rgba8);
        let direct = self.effect(direct, |b| {
            (0..2).fold(direct, |last, _| b.fullscreen("subsurface", &[last, depth], full, Rgba16F))
        });
        let scene = self.builder.fullscreen("composite", &[albedo, direct, indirect, fog], full, Rgba16F);
        self.builder.draw("sky", &[sky], &[scene], Some(depth));
        (0..4).for_each(|_| self.builder.draw("translucency", &[lights, fog, mask], &[scene], Some(depth)));
        self.effect(scene, |b| {
            let particles = b.compute("simulate particles", &[pyramid], [32, 32], Rgba16F);
            (0..2).for_each(|_| b.draw("particles", &[particles, fog], &[scene], Some(depth)));
            scene
        })
    }

    fn post(&mut self, scene: View, &Surface { depth, velocity, .. }: &Surface) -> View {
        let (full, half, quarter, eighth, blank) = (self.size, self.over(2), self.over(4), self.over(8), self.blank);
        let exposure = self.effect(blank, |b| {
            let histogram = b.compute("histogram", &[scene], [64, 1], R32F);
            b.compute("exposure", &[histogram], [1, 1], R32F)
        });
        let scene = self.effect(scene, |b| {
            let circles = b.fullscreen("circle of confusion", &[depth], full, Rg16F);
            let small = b.fullscreen("prefilter focus", &[scene, circles], half, Rgba16F);
            let [near, far] = ["near field", "far field"].map(|name| b.compute(name, &[small], half, Rgba16F));
            b.fullscreen("depth of field", &[scene, near, far], full, Rgba16F)
        });
        let scene = self.effect(scene, |b| {
            let tiles = b.fullscreen("tile velocity", &[velocity, depth], eighth, Rg16F);
            let spread = b.fullscreen("spread velocity", &[tiles], eighth, Rg16F);
            b.compute("motion blur", &[scene, spread, velocity], full, Rgba16F)
        });
        let bloom = self.effect(blank, |b| {
            let down = pyramid(b, "bloom down", scene, half, Rgba16F);
            let up = b.array("bloom up", half, Rgba16F, u32::from(down.mips - 1).max(1), 1);
            let smallest = down.mip(down.mips - 1);
            (0..up.mips).rev().fold(smallest, |below, mip| b.dispatch("bloom up", &[below, down.mip(mip)], up.mip(mip)))
        });
        let bloom = self.effect(bloom, |b| {
            let ghosts = b.fullscreen("ghosts", &[scene], quarter, Rgb10A2);
            b.fullscreen("lens flare", &[ghosts, bloom], half, Rgb10A2)
        });
        let grade = self.builder.compute("colour grade", &[], [64, 8], Rgba8);
        let picture = self.builder.fullscreen("tone map", &[scene, bloom, exposure, grade], full, Rgb10A2);
        let picture = self.effect(picture, |b| b.compute("sharpen", &[picture], full, Rgba8));

        let b = &mut self.builder;
        let font = b.input("font", [32, 32], Rgba8);
        let target = b.lasting("target", full, Rgba8, Life::Target);
        b.draw("present", &[picture], &[target], None);
        // Each panel reads the picture too, so that no fault can hide under it.
        (0..3).for_each(|_| b.draw("interface", &[font, picture], &[target], None));
        target
    }
}

/// Reduces `source` into the mips of a new texture, and returns them all.
fn pyramid(builder: &mut Builder, name: &'static str, source: View, size: [u32; 2], format: Format) -> View {
    let mips = PYRAMID_MIPS.min(size[0].max(size[1]).max(1).ilog2() + 1);
    let pyramid = builder.array(name, size, format, mips, 1);
    (0..pyramid.mips).fold(source, |above, mip| builder.dispatch(name, &[above], pyramid.mip(mip)));
    pyramid
}
