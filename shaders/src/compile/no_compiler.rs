//! Stands where shaderc would be in a build without the `compiler` feature.

use super::Unit;

fn refuse<T>(unit: &Unit) -> Result<T, String> {
    Err(format!(
        "{} is in no loaded bundle with these defines, and rdg-shaders was built without its `compiler` feature",
        unit.files[0].label
    ))
}

pub(super) fn compile(unit: &Unit) -> Result<Vec<u8>, String> {
    refuse(unit)
}

pub(super) fn flatten(unit: &Unit) -> Result<String, String> {
    refuse(unit)
}

pub(super) fn identity() -> String {
    "no compiler".into()
}
