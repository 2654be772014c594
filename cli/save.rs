//! `--save`: a texture from the middle of a frame, as a picture.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use rdg::plan::Watch;
use rdg::{Aspects, Face, Format, Numeric, Runtime, Snapshot, Watching};
use rdg_assets::{Outputs, Picture, srgb_to_linear};

use crate::{Result, Usage};

/// What stands for infinities and NaN in a PNG.
const MAGENTA: [f32; 4] = [1.0, 0.0, 1.0, 1.0];

/// One `--save PASS TEXTURE FILE`.
pub struct Save {
    watch: Watch,
    path: PathBuf,
}

/// A [`Save`] whose watch has begun.
pub struct Saving(Watching, PathBuf);

impl Save {
    pub fn parse([pass, texture, file]: &[String; 3]) -> Result<Save, Usage> {
        let (name, parts) = texture.rsplit_once('@').unwrap_or((texture, ""));
        let (mut watch, path) = (Watch::new(pass, name), PathBuf::from(file));
        for part in parts.split_terminator(',') {
            let wrong = || Usage(format!("--save: after @, expected mip=N, layer=N, face=+X or stencil, not {part:?}"));
            match part.split_once('=').unwrap_or((part, "")) {
                ("mip", mip) => watch.mip = Some(mip.parse().map_err(|_| wrong())?),
                ("layer", layer) => watch.layer = Some(layer.parse().map_err(|_| wrong())?),
                ("face", name) => {
                    let face = Face::ALL.into_iter().find(|face| face.to_string().eq_ignore_ascii_case(name));
                    watch.layer = Some(face.ok_or_else(wrong)?.index());
                }
                ("stencil", "") => watch.stencil = true,
                _ => return Err(wrong()),
            }
        }
        if !ends_in(&path, "png") && !ends_in(&path, "exr") {
            return Err(Usage(format!("--save: {file} must end in .png or .exr")));
        }
        Ok(Save { watch, path })
    }

    pub fn start(self, runtime: &mut Runtime) -> Saving {
        Saving(runtime.watch(self.watch), self.path)
    }
}

impl Saving {
    pub fn finish(&self, runtime: &mut Runtime, outputs: &mut Outputs) -> Result {
        let Saving(watching, path) = self;
        let snapshot = runtime.snapshot(watching).map_err(|cause| format!("--save {}: {cause}", path.display()))?;
        let values = values(&snapshot);
        let [low, high] = values
            .clone()
            .filter(|value| value.is_finite())
            .fold([f32::MAX, f32::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        let span = if low <= high { format!("from {low} to {high}") } else { "no finite value".into() };
        let broken = values.filter(|value| !value.is_finite()).count();
        let broken = if broken > 0 { format!(", {broken} values not finite") } else { String::new() };
        eprintln!("{}: {}, {:?}, {span}{broken}", path.display(), snapshot.title, snapshot.format);
        Ok(outputs.add(path, |file| encode(snapshot, [low, high], ends_in(path, "exr"), file))?)
    }
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The channels that a PNG shows.
fn channels(snapshot: &Snapshot) -> usize {
    if snapshot.aspect == Aspects::COLOR { snapshot.format.channels().min(3) as usize } else { 1 }
}

fn values(snapshot: &Snapshot) -> impl Iterator<Item = f32> + Clone {
    let channels = channels(snapshot);
    snapshot.texels.iter().flat_map(move |texel| texel[..channels].iter().copied())
}

/// An EXR holds the values. A PNG is for looking at: opaque, and grey if there is one channel.
fn encode(snapshot: Snapshot, [low, high]: [f32; 2], exact: bool, file: impl Write + Seek) -> io::Result<()> {
    use Format::{BC6H, R16F, R32F, RG11B10F, RG16F, RG32F, RGB9E5, RGBA16F, RGBA32F};
    let (format, channels) = (snapshot.format, channels(&snapshot));
    let mut picture = Picture { width: snapshot.width, height: snapshot.height, pixels: snapshot.texels };
    if exact {
        return picture.encode_exr(file);
    }
    let is_stretched = snapshot.aspect != Aspects::COLOR || format.numeric() != Numeric::Float || low < 0.0;
    let is_light =
        format.is_srgb() || [R16F, RG16F, RGBA16F, R32F, RG32F, RGBA32F, RG11B10F, RGB9E5, BC6H].contains(&format);
    // The encoder applies the sRGB curve, so values that are not light get its inverse first.
    let shade = |value: f32| match (is_stretched && low < high, is_light) {
        (true, _) => srgb_to_linear((value - low) / (high - low)),
        (false, true) => value,
        (false, false) => srgb_to_linear(value),
    };
    for pixel in &mut picture.pixels {
        let [r, g, b, _] = pixel.map(shade);
        *pixel = match channels {
            _ if pixel.iter().any(|value| !value.is_finite()) => MAGENTA,
            1 => [r, r, r, 1.0],
            2 => [r, g, 0.0, 1.0],
            _ => [r, g, b, 1.0],
        };
    }
    picture.encode_png(file)
}
