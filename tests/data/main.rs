//! Tests on reference data, which is not part of the repository. `RDG_TEST_DATA` names its folder.

mod models;
mod skies;

/// The folder of the reference data.
fn data() -> std::path::PathBuf {
    std::env::var_os("RDG_TEST_DATA").expect("set RDG_TEST_DATA to the folder of the reference data").into()
}
