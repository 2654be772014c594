//! Real panoramas and real files of each format, through `rdg bake`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rdg_assets::baked::Baked;
use rdg_assets::sky::{self, Layout, ReadOptions, Sky};
use rdg_assets::{Cause, Picture};
use rdg_validation::sky::{Reference, sh_error};

fn file(name: &str) -> PathBuf {
    crate::data().join("skies").join(name)
}

fn run(sky: &Path, output: &Path, options: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rdg"));
    command.arg("bake").arg(sky).arg("-o").arg(output).args(options.split(' ')).output().unwrap()
}

fn bake(sky: &Path, options: &str) -> Baked {
    let folder = tempfile::tempdir().unwrap();
    let output = run(sky, folder.path(), options);
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    Baked::read(folder.path()).unwrap()
}

fn as_panorama(name: &str) -> (Picture, u64) {
    match sky::read(&file(name), ReadOptions { layout: Some(Layout::Panorama), ..Default::default() }).unwrap() {
        sky::Loaded { sky: Sky::Panorama(picture), invalid_pixels } => (picture, invalid_pixels),
        _ => panic!("{name} was read as a cube"),
    }
}

/// `unreal` and `cmgen` are the mean errors of a simulation of Unreal's algorithm and of cmgen 1.9.25.
fn check_panorama(name: &str, brightness: f64, unreal: f64, cmgen: f64) {
    let picture = as_panorama(name).0;
    let reference = Reference::new(picture.width, &picture.pixels);
    let sh = reference.sh(|direction| direction);
    let errors = |ladder: &str, filters: &[&str]| {
        let mut exact = None;
        let error = |filter: &&str| {
            let baked = bake(&file(name), &format!("--validate --filter {filter} --ladder {ladder}"));
            assert!(baked.specular.iter().flat_map(|mip| mip.texels.as_flattened()).all(|value| value.is_finite()));
            assert!(sh_error(baked.sh.map(|term| term.as_dvec3()), sh) < 0.001);
            assert!((f64::from(baked.average_brightness) / brightness - 1.0).abs() < 0.001);
            let top = f64::from(baked.specular[0].mean().truncate().element_sum()) / 3.0;
            assert!((top / brightness - 1.0).abs() < 0.02, "{filter}: the top mip has brightness {top}");
            let exact =
                exact.get_or_insert_with(|| reference.exact(256, &baked.ladder.roughness(baked.specular.len() as u32)));
            100.0 * exact.error(|mip, index| baked.specular[mip].texels[index])
        };
        filters.iter().map(error).collect::<Vec<_>>()
    };
    let found = errors("unreal", &["best", "fast", "unreal"]);
    assert!(found[0] < 2.0 && found[1] < found[2] && found[2] < unreal + 2.0, "best, fast and unreal: {found:?}");
    let (linear, filament) = (errors("linear", &["best"])[0], errors("filament --mips 5", &["best"])[0]);
    println!(
        "{name}, % error: best on linear {linear:.2}, filament {filament:.2}; best, fast, unreal on unreal {found:.2?}"
    );
    assert!(linear < 2.0 && filament < (cmgen / 4.0).min(2.0), "linear {linear}, filament {filament}");
}

#[test]
fn an_unclipped_sun() {
    check_panorama("spruit_sunrise_1k.hdr", 1.1516, 13.6, 17.1);
}

#[test]
fn many_small_lamps() {
    check_panorama("circus_arena_1k.hdr", 0.55149, 10.4, 8.3);
}

#[test]
fn an_overcast_day() {
    check_panorama("potsdamer_platz_1k.hdr", 0.58294, 4.4, 2.4);
}

#[test]
fn a_square_at_night() {
    check_panorama("st_peters_square_night_1k.hdr", 0.95217, 8.8, 8.6);
}

#[test]
fn a_tiled_half_float_stage() {
    check_panorama("StageEnvLatLong.exr", 3.78943, 9.0, 8.7);
}

#[test]
fn one_sky_saved_in_many_ways_bakes_alike() {
    let small = |name: &str| bake(&file(&format!("formats/made_{name}")), "--size 8");
    let plain = small("rle.hdr");
    assert!((plain.average_brightness - 0.58103).abs() < 2e-5);
    for name in ["flat.hdr", "rgbe_magic.hdr", "bottom_up.hdr", "exposure_2.hdr"] {
        assert!(small(name) == plain, "{name}");
    }
    for (name, want) in [("dwaa.exr", 0.58296), ("tiled_piz.exr", 0.58296), ("upper_half_data_window.exr", 0.52966)] {
        assert!((small(name).average_brightness - want).abs() < 1e-4, "{name}");
    }
}

#[test]
fn pictures_of_any_shape_have_the_pixels_that_openimageio_finds() {
    let means = [
        ("BrightRingsNanInf.exr", 2.97127e01),
        ("ColorCodedLevels.exr", 4.94896e-1),
        ("Garden.exr", 4.52521e-1),
        ("GrayRampsHorizontal.exr", 5.27325e-1),
        ("OrientationLatLong.exr", 9.34198e-1),
        ("WideFloatRange.exr", 7.05368e33),
        ("t01.exr", 2.51681e-1),
        ("t07.exr", 1.99955e-1),
        ("t08.exr", 1.84978e-1),
        ("t09.exr", 0.00000),
        ("image1.hdr", 5.10515e-1),
        ("rgbr4x4.hdr", 6.70098e-1),
        ("scale.hdr", 6.62883e35),
    ];
    for (name, want) in means {
        let picture = as_panorama(&format!("formats/{name}")).0;
        let got = Reference::new(picture.width, &picture.pixels).mean().element_sum() / 3.0;
        assert!((got - want).abs() <= 1e-4 * want, "{name}: {got} for {want}");
    }
    assert_eq!(as_panorama("formats/BrightRingsNanInf.exr").1, 12);
    let old = as_panorama("formats/old-rle.hdr").0;
    assert_eq!((old.pixel(550, 0), old.pixel(0, 1)), (old.pixel(0, 0), [0.375, 0.25, 0.125, 1.0]));
}

#[test]
fn each_file_bakes_or_is_refused_with_its_cause() {
    let cubes = [
        "cubemap_rgba16_linear.ktx2",
        "cubemap_rgba32_linear.ktx2",
        "pretoria_gardens_dx9.dds",
        "pretoria_gardens_dx10.dds",
    ];
    let [half, float, dx9, dx10] = cubes.map(|name| bake(&file(&format!("formats/{name}")), "--size 16"));
    assert!(dx9 == dx10 && dx9.average_brightness > 0.05);
    assert!((half.average_brightness / float.average_brightness - 1.0).abs() < 1e-3);
    assert!(bake(&file("formats/scale.hdr"), "--size 16 --layout panorama").average_brightness.is_finite());

    let cause = |name: &str| sky::read(&file(&format!("formats/{name}")), ReadOptions::default()).unwrap_err().cause;
    for name in ["Garden.exr", "ColorCodedLevels.exr", "image1.hdr", "rgbr4x4.hdr", "t01.exr", "t07.exr"] {
        assert!(matches!(cause(name), Cause::Layout(_)), "{name}");
    }
    assert!(cause("Rec709_YC.exr").to_string().contains("subsampling"));
}
