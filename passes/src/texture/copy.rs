//! Copying a box of texels between any two textures, in a compute shader.

use glam::UVec3;
use rdg::{Graph, Numeric, Params, Region, Sampled, Sampler, Texture, TextureDesc, TextureKind, Write};
use rdg_shaders::{Defines, ShaderDef, domain, options};

use super::GLSL;
use crate::{Error, Result};

options! { pub(super) enum Shape { D2, Array, D3 } }
options! { pub(super) enum Value { Float, Int, Uint } }
domain! { pub(super) struct CopyKind { source: Shape, target: Shape, value: Value } }

pub(super) static SHADER: ShaderDef<CopyKind> =
    ShaderDef::global("copy_texture", &GLSL).compute("copy_texture.comp").defines(CopyKind::defines);

/// Texels that one thread copies.
const ROWS: u32 = 4;

impl Shape {
    fn of(texture: Texture) -> Self {
        match texture.desc().kind {
            TextureKind::D2 => Self::D2,
            TextureKind::Array | TextureKind::Cube => Self::Array,
            TextureKind::D3 => Self::D3,
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::D2 => "2D",
            Self::Array => "2DArray",
            Self::D3 => "3D",
        }
    }
}

impl CopyKind {
    /// Volumes are stored in bricks, so a group between two of them takes a brick and not a flat tile.
    fn group(&self) -> UVec3 {
        if (self.source, self.target) == (Shape::D3, Shape::D3) { UVec3::new(16, 2, 4) } else { UVec3::new(32, 4, 1) }
    }

    fn defines(&self, defines: &mut Defines) {
        let prefix = match self.value {
            Value::Float => "",
            Value::Int => "i",
            Value::Uint => "u",
        };
        defines.set("SOURCE_TYPE", format!("{prefix}sampler{}", self.source.suffix()));
        defines.set("TARGET_TYPE", format!("{prefix}image{}", self.target.suffix()));
        defines.set("TEXEL_TYPE", format!("{prefix}vec4"));
        defines.set("ROWS", ROWS);
        for (name, size) in ["GROUP_X", "GROUP_Y", "GROUP_Z"].into_iter().zip(self.group().to_array()) {
            defines.set(name, size);
        }
    }
}

#[derive(Params)]
struct Copy {
    source: Sampled,
    target: Write<Texture>,
    source_offset: UVec3,
    target_offset: UVec3,
    extent: UVec3,
    encode: bool,
}

/// Copies `region` from the first mip of the view `source` to the first mip of the view `target`.
///
/// Either can be 2D, an array, a cube or a volume; z counts layers or slices. Unlike a transfer, this copies values
/// and not bits, so the formats can differ if both are float, both signed or both unsigned. The source can also be
/// depth or compressed. The target must be fit for storage, sRGB aside. An empty region adds no pass.
///
/// # Errors
///
/// If the region leaves either view, is deeper than 1 on a 2D side or overlaps itself, or if the value types differ.
#[track_caller]
pub fn copy_texture(graph: &mut Graph, source: Texture, target: Texture, region: Region) -> Result<()> {
    let extent = UVec3::from(region.extent);
    let (from, to) = (End::new("source", source, region.from, extent)?, End::new("target", target, region.to, extent)?);
    if source.format().numeric() != target.format().numeric() {
        let [source, target] =
            [source, target].map(|side| format!("{:?} ({:?})", side.format(), side.format().numeric()));
        return Err(invalid(format!("the value types differ: the source is {source} and the target is {target}")));
    }
    if extent.min_element() == 0 {
        return Ok(());
    }
    if !from.view.overlaps(&to.view) {
        return dispatch(graph, from, to, extent);
    }
    if from.corner().cmplt(to.corner() + extent).all() && to.corner().cmplt(from.corner() + extent).all() {
        return Err(invalid(format!("{extent} texels at {:?} and at {:?} overlap", region.from, region.to)));
    }
    // A mip of a layer has one layout at a time, so it cannot be both sampled and stored to.
    let kind = if Shape::of(target) == Shape::Array { TextureKind::Array } else { target.desc().kind };
    let desc = TextureDesc { kind, ..TextureDesc::array(extent.x, extent.y, extent.z, target.format()) };
    let between = End { view: graph.texture("copy_texture between", desc), offset: UVec3::ZERO };
    dispatch(graph, from, between, extent)?;
    dispatch(graph, between, to, extent)
}

/// One end of a copy, narrowed to the mip and layers that it touches, so that the graph sees no false dependency.
#[derive(Clone, Copy)]
struct End {
    view: Texture,
    offset: UVec3,
}

impl End {
    fn new(role: &str, texture: Texture, offset: [u32; 3], extent: UVec3) -> Result<Self> {
        let (offset, size, shape) = (UVec3::from(offset), size(texture), Shape::of(texture));
        if shape == Shape::D2 && extent.z > 1 {
            return Err(invalid(format!("the region is {} deep, but the {role} is a 2D texture", extent.z)));
        }
        if offset.saturating_add(extent).cmpgt(size).any() {
            return Err(invalid(format!("{extent} texels at {offset} lie outside the {role}, whose size is {size}")));
        }
        Ok(match shape {
            Shape::Array => {
                Self { view: texture.mip(0).layer_range(offset.z..offset.z + extent.z), offset: offset.with_z(0) }
            }
            Shape::D2 | Shape::D3 => Self { view: texture.mip(0), offset },
        })
    }

    /// The first texel, counted in the whole texture.
    fn corner(&self) -> UVec3 {
        self.offset + UVec3::Z * self.view.range().start
    }
}

/// The size of a view's first mip, with layers or slices along z.
fn size(texture: Texture) -> UVec3 {
    UVec3::from(texture.groups([1; 3]))
}

#[track_caller]
fn dispatch(graph: &mut Graph, from: End, to: End, extent: UVec3) -> Result<()> {
    let format = to.view.format();
    let value = match format.numeric() {
        Numeric::Float => Value::Float,
        Numeric::Int => Value::Int,
        Numeric::Uint => Value::Uint,
    };
    let kind = CopyKind { source: Shape::of(from.view), target: Shape::of(to.view), value };
    let target = to.view.reinterpret(format.linear());
    let params = Copy {
        source: from.view.sampled(Sampler::NEAREST),
        target: if extent == size(target) { target.overwrite() } else { target.write() },
        source_offset: from.offset,
        target_offset: to.offset,
        extent,
        encode: format.is_srgb(),
    };
    let tile = kind.group() * UVec3::new(1, ROWS, 1);
    let groups = [0, 1, 2].map(|axis| extent[axis].div_ceil(tile[axis]));
    let pipeline = SHADER.compute_pipeline(kind)?;
    graph.compute("copy_texture").dispatch(&pipeline, params, groups);
    Ok(())
}

fn invalid(reason: String) -> Error {
    Error::Invalid { pass: "copy_texture", reason }
}
