//! The guides of rdg. They are a library only so that `cargo test` compiles and runs their code.

#[cfg(doctest)]
#[doc = include_str!("graph.md")]
mod graph {}

#[cfg(doctest)]
#[doc = include_str!("embedding.md")]
mod embedding {}

#[cfg(doctest)]
#[doc = include_str!("debugging.md")]
mod debugging {}

#[cfg(doctest)]
#[doc = include_str!("mesh-passes.md")]
mod mesh_passes {}

#[cfg(doctest)]
#[doc = include_str!("shaders.md")]
mod shaders {}

#[cfg(doctest)]
#[doc = include_str!("texture-passes.md")]
mod texture_passes {}

#[cfg(doctest)]
#[doc = include_str!("verification.md")]
mod verification {}

#[cfg(doctest)]
#[doc = include_str!("sky-light.md")]
mod sky_light {}

#[cfg(doctest)]
#[doc = include_str!("rendering.md")]
mod rendering {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
