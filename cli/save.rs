//! `--save`: a texture from the middle of a frame, as a picture.

use std::path::{Path, PathBuf};

use rdg::plan::Watch;
use rdg::{Aspects, Face, Format, Numeric, Runtime, Snapshot, Watching};
use rdg_assets::{Outputs, Picture, encode_png_rgba8, linear_to_srgb};

use crate::{Result, Usage};

/// What stands for infinities and NaN in a PNG.
const MAGENTA: [u8; 4] = [255, 0, 255, 255];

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
        let [low, high] = extremes(&snapshot);
        let span = if low <= high { format!("from {low} to {high}") } else { "no finite value".into() };
        let broken = snapshot.texels.as_flattened().iter().filter(|value| !value.is_finite()).count();
        let broken = if broken > 0 { format!(", {broken} values not finite") } else { String::new() };
        eprintln!("{}: {}, {:?}, {span}{broken}", path.display(), snapshot.title, snapshot.format);
        let Snapshot { width, height, .. } = snapshot;
        Ok(outputs.add(path, |file| match ends_in(path, "exr") {
            true => Picture { width, height, pixels: snapshot.texels }.encode_exr(file),
            false => encode_png_rgba8(file, width, height, viewable(&snapshot).as_flattened()),
        })?)
    }
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The channels that a PNG shows.
fn channels(snapshot: &Snapshot) -> usize {
    if snapshot.aspect == Aspects::COLOR { snapshot.format.channels().min(3) as usize } else { 1 }
}

/// The least and greatest finite value of those channels.
fn extremes(snapshot: &Snapshot) -> [f32; 2] {
    let values =
        snapshot.texels.iter().flat_map(|texel| &texel[..channels(snapshot)]).filter(|value| value.is_finite());
    values.fold([f32::MAX, f32::MIN], |[low, high], &value| [low.min(value), high.max(value)])
}

/// Pixels for looking at: opaque, and grey if there is one channel.
fn viewable(snapshot: &Snapshot) -> Vec<[u8; 4]> {
    use Format::{BC6H, R16F, R32F, RG11B10F, RG16F, RG32F, RGB9E5, RGBA16F, RGBA32F};
    let (format, [low, high]) = (snapshot.format, extremes(snapshot));
    // Vectors are about as negative as positive; light that filtering took just below zero is still light.
    let is_signed = low < -0.1 * high;
    let is_stretched = snapshot.aspect != Aspects::COLOR || format.numeric() != Numeric::Float || is_signed;
    let floats = [R16F, RG16F, RGBA16F, R32F, RG32F, RGBA32F, RG11B10F, RGB9E5, BC6H];
    let shade = |value: f32| match value {
        _ if is_stretched && low < high => (value - low) / (high - low),
        _ if format.is_srgb() || floats.contains(&format) => linear_to_srgb(value),
        _ => value,
    };
    let pixel = |texel: &[f32; 4]| {
        let [r, g, b, _] = texel.map(|value| (shade(value) * 255.0).round() as u8);
        match channels(snapshot) {
            _ if texel.iter().any(|value| !value.is_finite()) => MAGENTA,
            1 => [r, r, r, 255],
            2 => [r, g, 0, 255],
            _ => [r, g, b, 255],
        }
    };
    snapshot.texels.iter().map(pixel).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sort_of_value_is_shown_in_its_own_way() {
        let shown = |format: Format, values: [f32; 3]| {
            let texels = values.map(|value| [value, 0.0, 0.0, 1.0]).to_vec();
            viewable(&Snapshot { title: String::new(), width: 3, height: 1, format, aspect: format.aspects(), texels })
        };
        let greys = |levels: [u8; 3]| levels.map(|level| [level, level, level, 255]);
        assert_eq!(shown(Format::R8, [0.2, 0.4, 0.6]), greys([51, 102, 153]), "as stored");
        assert_eq!(shown(Format::R16F, [-0.001, 0.5, 40.0]), greys([0, 188, 255]), "as light");
        assert_eq!(shown(Format::R16F, [-1.0, -0.6, 1.0]), greys([0, 51, 255]), "stretched");
        assert_eq!(shown(Format::D32, [0.990, 0.992, 1.0]), greys([0, 51, 255]), "stretched");
        assert_eq!(shown(Format::R32U, [10.0, 30.0, 110.0]), greys([0, 51, 255]), "stretched");
        assert_eq!(shown(Format::RGBA16F, [f32::NAN, 1.0, f32::INFINITY]), [MAGENTA, [255, 0, 0, 255], MAGENTA]);
    }
}
