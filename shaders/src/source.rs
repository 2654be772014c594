//! Where shader text comes from: files embedded in a crate, and code generated at run time.

use std::{collections::BTreeMap, fmt::Display, path::PathBuf, ptr, sync::Arc};

use crate::Defines;

/// Files embedded from one folder of a crate. Make one with [`sources!`](crate::sources).
///
/// A file's extension gives its language: `.hlsl` is HLSL, `.spv` is ready SPIR-V, and any other is GLSL.
pub struct Sources {
    /// The package and the folder: how messages and cache keys name it, the same on every machine.
    label: &'static str,
    /// Where the files were at build time, for hot reload.
    folder: &'static str,
    files: &'static [(&'static str, &'static [u8])],
    includes: &'static [&'static Sources],
}

/// Embeds files from a folder, given relative to the crate's `Cargo.toml`, as [`Sources`].
///
/// ```
/// static GLSL: rdg_shaders::Sources = rdg_shaders::sources!("glsl", ["fullscreen.vert"]);
/// ```
#[macro_export]
macro_rules! sources {
    ($folder:literal, [$($file:literal),* $(,)?]) => {
        $crate::Sources::new(
            concat!(env!("CARGO_PKG_NAME"), "/", $folder),
            concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder),
            &[$(($file, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $file)))),*],
        )
    };
}

/// This crate's own files, which every shader can reach.
pub(crate) static BUILT_IN: Sources = sources!("glsl", ["fullscreen.vert"]);

impl Sources {
    /// Files by name and content. Messages show them under `label`, and hot reload looks for them in `folder`.
    pub const fn new(
        label: &'static str,
        folder: &'static str,
        files: &'static [(&'static str, &'static [u8])],
    ) -> Self {
        Self { label, folder, files, includes: &[] }
    }

    /// Lets these files `#include` those of other sets, which are searched in order after this one.
    pub const fn with(mut self, includes: &'static [&'static Sources]) -> Self {
        self.includes = includes;
        self
    }

    /// The files of `sets` and of all that they can include, in search order.
    pub(crate) fn search_path(sets: impl IntoIterator<Item = &'static Self>) -> impl Iterator<Item = Embedded> {
        fn visit(set: &'static Sources, found: &mut Vec<&'static Sources>) {
            if !found.iter().any(|other| ptr::eq(*other, set)) {
                found.push(set);
                set.includes.iter().for_each(|other| visit(other, found));
            }
        }
        let mut found = Vec::new();
        sets.into_iter().for_each(|set| visit(set, &mut found));
        found.into_iter().flat_map(|set| set.files.iter().map(move |&(name, bytes)| Embedded { set, name, bytes }))
    }
}

/// One file of a [`Sources`].
#[derive(Clone, Copy)]
pub(crate) struct Embedded {
    pub set: &'static Sources,
    pub name: &'static str,
    pub bytes: &'static [u8],
}

impl Embedded {
    pub fn label(&self) -> String {
        format!("{}/{}", self.set.label, self.name)
    }

    pub fn path(&self) -> PathBuf {
        [self.set.folder, self.name].iter().collect()
    }
}

/// What a material or a vertex factory adds to its shaders: generated files and defines.
#[derive(Clone, Default)]
pub struct Code {
    pub(crate) files: BTreeMap<String, Arc<str>>,
    pub(crate) defines: Defines,
    pub(crate) includes: Vec<&'static Sources>,
}

impl Code {
    /// No files and no defines.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, which `#include "name"` finds before any embedded one.
    pub fn file(mut self, name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        self.files.insert(name.into(), text.into());
        self
    }

    /// Adds a macro, which the shaders' hooks see too.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.defines.set(name, value);
        self
    }

    /// Lets the generated files include those of `sources`, besides the shader's own.
    pub fn with(mut self, sources: &'static Sources) -> Self {
        self.includes.push(sources);
        self
    }

    /// This code with `inner` laid over it.
    pub(crate) fn and(&self, inner: Self) -> Self {
        let mut both = self.clone();
        both.files.extend(inner.files);
        both.defines.extend(&inner.defines);
        both.includes.extend(inner.includes);
        both
    }
}
