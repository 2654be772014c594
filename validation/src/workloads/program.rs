//! The shaders of the workloads: one source, compiled for each signature.

use std::sync::OnceLock;

use ash::vk;
use shaderc::ShaderKind;

pub(super) const GROUP_SIDE: u32 = 8;

/// The formats that the workloads use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its Vulkan format")]
pub enum Format {
    R8,
    Rgba8,
    Rgb10A2,
    Rg16F,
    Rgba16F,
    R32F,
    D32,
}

impl Format {
    /// The same format in Vulkan.
    pub fn vk(self) -> vk::Format {
        match self {
            Self::R8 => vk::Format::R8_UNORM,
            Self::Rgba8 => vk::Format::R8G8B8A8_UNORM,
            Self::Rgb10A2 => vk::Format::A2B10G10R10_UNORM_PACK32,
            Self::Rg16F => vk::Format::R16G16_SFLOAT,
            Self::Rgba16F => vk::Format::R16G16B16A16_SFLOAT,
            Self::R32F => vk::Format::R32_SFLOAT,
            Self::D32 => vk::Format::D32_SFLOAT,
        }
    }

    /// The size of a texel.
    pub fn bytes(self) -> u32 {
        match self {
            Self::R8 => 1,
            Self::Rgba16F => 8,
            Self::Rgba8 | Self::Rgb10A2 | Self::Rg16F | Self::R32F | Self::D32 => 4,
        }
    }
}

/// The kind of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Writes one storage image.
    Compute,
    /// Draws a triangle with no vertex buffer, culling or blending.
    Raster {
        /// Whether it has a [`Format::D32`] attachment.
        depth: bool,
    },
}

/// The signature of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Compute or raster.
    pub kind: Kind,
    /// How many textures it samples.
    pub inputs: u32,
    /// Whether they are cubes.
    pub cube: bool,
    /// The format of its storage image, or of each colour attachment.
    pub outputs: Vec<Format>,
}

/// How a renderer hands a shader its parameters. The results are the same in every dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect(pub Constants, pub Samplers);

/// Where the constants are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constants {
    /// Push constants, in every stage.
    Push,
    /// A uniform block at [`Program::last_binding`].
    Uniform,
}

/// Where the samplers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Samplers {
    /// Combined with each image.
    Combined,
    /// Only cubes have one, at [`Program::last_binding`]. Goes with [`Constants::Push`].
    Separate,
}

/// The compiled stages of a [`Program`]. Each entry point is `main`.
#[derive(Clone, Debug)]
pub enum Spirv {
    /// The compute shader.
    Compute(Vec<u32>),
    /// The vertex and the fragment shader.
    Raster(Vec<u32>, Vec<u32>),
}

impl Program {
    /// The binding that follows the images.
    pub fn last_binding(&self) -> u32 {
        self.inputs + u32::from(self.kind == Kind::Compute)
    }

    /// Compiles its shaders.
    pub fn compile(&self, Dialect(constants, samplers): Dialect) -> Result<Spirv, shaderc::Error> {
        let mut options = shaderc::CompileOptions::new()?;
        options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
        for (name, value) in [
            ("INPUTS", self.inputs),
            ("OUTPUTS", self.outputs.len() as u32),
            ("LAST_BINDING", self.last_binding()),
            ("GROUP_SIDE", GROUP_SIDE),
            ("CUBE", self.cube.into()),
            ("PUSH", (constants == Constants::Push).into()),
            ("COMBINED", (samplers == Samplers::Combined).into()),
        ] {
            options.add_macro_definition(name, Some(&value.to_string()));
        }
        if self.kind == Kind::Compute {
            // The storage formats in use are named as in GLSL.
            options.add_macro_definition("FORMAT", Some(&format!("{:?}", self.outputs[0]).to_lowercase()));
        }
        // Kept, since a new compiler parses all of GLSL's built-in functions again.
        static COMPILER: OnceLock<shaderc::Compiler> = OnceLock::new();
        let fresh = shaderc::Compiler::new()?;
        let compiler = COMPILER.get_or_init(|| fresh);
        let stage = |kind| {
            let compiled =
                compiler.compile_into_spirv(include_str!("mix.glsl"), kind, "mix.glsl", "main", Some(&options));
            compiled.map(|compiled| compiled.as_binary().to_vec())
        };
        Ok(match self.kind {
            Kind::Compute => Spirv::Compute(stage(ShaderKind::Compute)?),
            Kind::Raster { .. } => Spirv::Raster(stage(ShaderKind::Vertex)?, stage(ShaderKind::Fragment)?),
        })
    }
}
