//! Pictures, cube maps and glTF scenes to and from plain data.
pub mod gltf;
