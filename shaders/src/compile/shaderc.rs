//! GLSL and HLSL to SPIR-V, by shaderc. Only `compile` and `flatten` start it.

use std::sync::{LazyLock, RwLock};

use shaderc::{
    CompilationArtifact, CompileOptions, Compiler, EnvVersion, ResolvedInclude,
    ResourceKind::{Sampler, Texture, UnorderedAccessView},
    ShaderKind, SourceLanguage, SpirvVersion, TargetEnv,
};

use super::unit::{Language, Unit, not_found};
use crate::Stage;

/// Held shared by each compile, and for good by `exit`, which would otherwise destroy glslang's statics under a worker.
static RUNNING: RwLock<()> = RwLock::new(());

static COMPILER: LazyLock<shaderc::Result<Compiler>> = LazyLock::new(|| {
    extern "C" fn wait_for_workers() {
        std::mem::forget(RUNNING.write());
    }
    let compiler = Compiler::new();
    // SAFETY: the handler takes no arguments, does not unwind, and lives as long as this code does.
    unsafe { libc::atexit(wait_for_workers) };
    compiler
});

pub(super) fn compile(unit: &Unit) -> Result<Vec<u8>, String> {
    let kind = match unit.stage {
        Stage::Vertex => ShaderKind::Vertex,
        Stage::TessellationControl => ShaderKind::TessControl,
        Stage::TessellationEvaluation => ShaderKind::TessEvaluation,
        Stage::Geometry => ShaderKind::Geometry,
        Stage::Task => ShaderKind::Task,
        Stage::Mesh => ShaderKind::Mesh,
        Stage::Fragment => ShaderKind::Fragment,
        Stage::Compute => ShaderKind::Compute,
    };
    let root = &unit.files[0];
    let module = run(unit, |compiler, options| {
        compiler.compile_into_spirv(&root.text, kind, &root.label, &unit.function, Some(options))
    })?;
    Ok(module.as_binary().iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// The source with its includes and macros expanded.
pub(super) fn flatten(unit: &Unit) -> Result<String, String> {
    let root = &unit.files[0];
    Ok(run(unit, |compiler, options| compiler.preprocess(&root.text, &root.label, &unit.function, Some(options)))?
        .as_text())
}

fn run(
    unit: &Unit,
    job: impl FnOnce(&Compiler, &CompileOptions) -> shaderc::Result<CompilationArtifact>,
) -> Result<CompilationArtifact, String> {
    // shaderc takes C strings, and its Rust binding panics on the rest.
    if let Some(file) = unit.files.iter().find(|file| file.text.contains('\0') || file.label.contains('\0')) {
        return Err(format!("{} holds NUL bytes; save it as UTF-8, not UTF-16", file.label));
    }
    if unit.function.contains('\0') || unit.defines.iter().any(|(name, value)| [name, value].concat().contains('\0')) {
        return Err("the entry point or a define holds a NUL byte".into());
    }
    let _running = RUNNING.read();
    let compiler = COMPILER.as_ref().map_err(ToString::to_string)?;
    options(unit).and_then(|options| job(compiler, &options)).map_err(|error| match error {
        shaderc::Error::CompilationError(_, log) => log.trim_end().to_owned(),
        other => other.to_string(),
    })
}

/// A change here needs a new version in `archive::MAGIC`.
///
/// The optimiser stays off: it strips the names that parameters bind by, and drivers optimise anyway.
fn options(unit: &Unit) -> shaderc::Result<CompileOptions<'_>> {
    let mut options = CompileOptions::new()?;
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_3 as u32);
    // With 1.6, `discard` and group sizes would need device features that an embedding program may not have enabled.
    options.set_target_spirv(SpirvVersion::V1_5);
    options.set_auto_bind_uniforms(true);
    if unit.language == Language::Hlsl {
        options.set_source_language(SourceLanguage::HLSL);
        // glslang always runs the optimiser over HLSL to make it legal; this keeps the names.
        options.set_generate_debug_info();
        // HLSL numbers its b, s, t and u registers apart, where Vulkan has one row of bindings.
        options.set_hlsl_io_mapping(true);
        for (kind, base) in [(Sampler, 16), (Texture, 32), (UnorderedAccessView, 160)] {
            options.set_binding_base(kind, base);
        }
    }
    for (name, value) in unit.defines.iter() {
        options.add_macro_definition(name, Some(value));
    }
    options.set_include_callback(|name, _, includer, _| {
        let includer = unit.files.iter().find(|file| file.label == includer);
        let &index = includer.and_then(|file| file.includes.get(name)).ok_or_else(|| not_found(name))?;
        let file = &unit.files[index];
        // glslang has no `#pragma once`.
        let guard = format!("RDG_INCLUDED_{index}");
        let content = format!("#ifndef {guard}\n#define {guard}\n#line 1\n{}\n#endif\n", file.text);
        Ok(ResolvedInclude { resolved_name: file.label.clone(), content })
    });
    Ok(options)
}

/// Tells one compiler from another without starting it. shaderc reports no version of its own, so this is the version
/// of the sources that Cargo builds, and the file of the shared library if one is used instead.
pub(super) fn identity() -> String {
    format!("shaderc-sys 0.10.1 {:?} {:?}", shaderc::get_spirv_version(), shared_library())
}

#[cfg(unix)]
fn shared_library() -> Option<(u64, std::time::SystemTime)> {
    use std::{
        ffi::{CStr, OsStr, c_void},
        mem::MaybeUninit,
        os::unix::ffi::OsStrExt,
    };

    let object_of = |address: *const c_void| {
        let mut info = MaybeUninit::uninit();
        // SAFETY: dladdr takes any address, and fills `info` in whenever it returns non-zero.
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
    };
    let library = object_of(shaderc_sys::shaderc_compiler_initialize as *const c_void)?;
    if library.dli_fbase == object_of(identity as *const c_void)?.dli_fbase || library.dli_fname.is_null() {
        return None;
    }
    // SAFETY: the name is a C string that lives while the library is loaded, and we are linked against it.
    let path = unsafe { CStr::from_ptr(library.dli_fname) };
    let metadata = std::fs::metadata(OsStr::from_bytes(path.to_bytes())).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

#[cfg(not(unix))]
fn shared_library() -> Option<()> {
    None
}
