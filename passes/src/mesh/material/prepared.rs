//! A material as shaders see it: a shader map, a row of textures and a record of values.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use rdg::{Sampler, StaticTexture};
use rdg_shaders::{Code, ShaderMap};

use super::{BlendMode, Map, Material, TextureMap, Usage};
use crate::Result;
use crate::mesh::{VertexFactory, invalid};
use crate::shading::ShadingModel;

/// The textures of material.glsl.
pub(crate) const SLOTS: usize = 12;
const NORMAL: usize = 2;
const LAYER_NORMAL: usize = 10;
const LIGHT: usize = 11;
const GROUPS: [(&str, Range<usize>); 3] = [("CORE_MAPS", 0..5), ("SPECULAR_MAPS", 5..7), ("LAYER_MAPS", 7..11)];

pub(crate) type Maps = Arc<[Option<(StaticTexture, Sampler)>; SLOTS]>;

impl Map {
    /// Its slot and channel, unless the model has no use for it. Models share the four layer slots.
    fn place(self, model: ShadingModel) -> Option<(usize, u32)> {
        use ShadingModel::*;
        Some(match (self, model) {
            (Self::BaseColor, _) => (0, 0),
            (Self::MetallicRoughness, _) => (1, 0),
            (Self::Normal, _) => (NORMAL, 0),
            (Self::Occlusion, _) => (3, 0),
            (Self::Emissive, _) => (4, 0),
            (Self::Specular, _) => (5, 0),
            (Self::SpecularColor, _) => (6, 0),
            (Self::SheenColor, Cloth) | (Self::SubsurfaceColor, TwoSidedFoliage | Subsurface | SubsurfaceProfile) => {
                (7, 0)
            }
            (Self::ClearCoat, ClearCoat) | (Self::Transmission, ThinTranslucent | SingleLayerWater) => (8, 0),
            (Self::ClearCoatRoughness, ClearCoat) | (Self::Thickness, SingleLayerWater) => (9, 1),
            (Self::SheenRoughness, Cloth) | (Self::Subsurface, TwoSidedFoliage | Subsurface) => (9, 3),
            (Self::ClearCoatNormal, ClearCoat) => (LAYER_NORMAL, 0),
            (Self::Light, _) => (LIGHT, 0),
            _ => return None,
        })
    }
}

impl Material {
    fn slots(&self) -> [Option<(&TextureMap, u32)>; SLOTS] {
        let mut slots = [None; SLOTS];
        for (map, texture) in &self.maps {
            if let Some((slot, channel)) = map.place(self.shading_model) {
                slots[slot] = Some((texture, channel));
            }
        }
        slots
    }

    pub(crate) fn has_light_map(&self) -> bool {
        self.slots()[LIGHT].is_some()
    }

    /// A new map of its shaders with a vertex factory. Materials with equal code share compiles.
    pub fn shader_map(&self, factory: VertexFactory) -> ShaderMap {
        use ShadingModel::*;
        let (model, slots) = (self.shading_model, self.slots());
        let mut code = Code::new()
            .define("MODEL_MASK", format_args!("{}u", model.bit()))
            .define("MATERIAL_MASKED", self.blend == BlendMode::Masked)
            .define("MATERIAL_BLENDED", self.blend == BlendMode::Translucent)
            .define("MATERIAL_TRANSLUCENT", self.is_translucent())
            .define("MATERIAL_TRANSMITS", model.transmits())
            .define("MATERIAL_CURVATURE", matches!(model, PreintegratedSkin | SubsurfaceProfile))
            .define("MATERIAL_HAIR", model == Hair)
            .define("MATERIAL_EYE", model == Eye)
            .define("MATERIAL_SURFACE", self.surface_code.is_some())
            .define("MATERIAL_OFFSET", self.offset_code.is_some())
            .file("surface_code.glsl", self.surface_code.as_deref().unwrap_or_default())
            .file("offset_code.glsl", self.offset_code.as_deref().unwrap_or_default());
        for (name, group) in GROUPS {
            code = code.define(name, slots[group].iter().any(Option::is_some));
        }
        for (name, _) in self.usage.iter_names() {
            code = code.define(format!("USAGE_{name}"), true);
        }
        rdg_shaders::global().material(&self.name, code).vertex_factory(factory.name(), factory.code())
    }
}

pub(crate) struct PreparedMaterial {
    pub source: Material,
    pub maps: Maps,
    shaders: [OnceLock<ShaderMap>; VertexFactory::ALL.len()],
}

impl PreparedMaterial {
    pub fn new(source: Material) -> Result<Self> {
        let mut needed = Usage::empty();
        needed.set(Usage::STATIC_LIGHTING, source.has_light_map());
        needed.set(Usage::DISTORTION, source.shading_model == ShadingModel::SingleLayerWater);
        source.require(needed)?;
        if let Some((map, texture)) = source.maps.iter().find(|(_, texture)| texture.uv_set > 1) {
            let (name, set) = (&source.name, texture.uv_set);
            return Err(invalid(format!("material {name:?} puts its {map:?} map on UV set {set}; there are 0 and 1")));
        }
        if !bytemuck::cast_slice::<_, f32>(&[GpuMaterial::new(&source)]).iter().all(|value| value.is_finite()) {
            return Err(invalid(format!("material {:?} has a value that is not finite", source.name)));
        }
        let maps = Arc::new(source.slots().map(|slot| slot.map(|(map, _)| (map.texture.clone(), map.sampler))));
        Ok(Self { source, maps, shaders: Default::default() })
    }

    /// Stands in for a material that is compiling, and for any whose code cannot change its depth.
    pub fn fallback() -> &'static Self {
        static DEFAULT: LazyLock<PreparedMaterial> =
            LazyLock::new(|| PreparedMaterial::new(Material::default()).expect("the default material is valid"));
        &DEFAULT
    }

    pub fn shaders(&self, factory: VertexFactory) -> &ShaderMap {
        self.shaders[factory as usize].get_or_init(|| self.source.shader_map(factory))
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct GpuMap {
    matrix: Vec4,
    offset: Vec2,
    uv_set: u32,
    channel: u32,
}

/// `MaterialData` in material_data.glsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct GpuMaterial {
    base_color: Vec4,
    emissive: Vec3,
    alpha_cutoff: f32,
    reflectance: Vec3,
    specular: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    layer_color: Vec3,
    layer_weight: f32,
    layer_roughness: f32,
    layer_normal_scale: f32,
    ior: f32,
    depth: f32,
    absorption: Vec3,
    model: u32,
    parameters: [Vec4; 2],
    maps: [GpuMap; SLOTS],
}

impl GpuMaterial {
    pub fn new(m: &Material) -> Self {
        use ShadingModel::*;
        let (layer_color, layer_weight, layer_roughness) = match m.shading_model {
            Unlit | DefaultLit => (Vec3::ONE, 0.0, 0.0),
            ThinTranslucent | SingleLayerWater => (Vec3::ONE, m.transmission, 0.0),
            ClearCoat => (m.clear_coat_color, m.clear_coat, m.clear_coat_roughness),
            Cloth => (m.sheen_color, 0.0, m.sheen_roughness),
            TwoSidedFoliage | Hair | Subsurface | PreintegratedSkin | SubsurfaceProfile => {
                (m.subsurface_color, m.scatter_distance, m.subsurface)
            }
            Eye => (Vec3::ONE, m.iris_radius, 0.0),
        };
        let slots = m.slots();
        // With no slope, the white texture that stands in for a normal map is flat.
        let slope = |slot: usize, scale: f32| if slots[slot].is_some() { scale } else { 0.0 };
        Self {
            base_color: m.base_color,
            emissive: m.emissive,
            alpha_cutoff: m.alpha_cutoff,
            reflectance: m.specular_color * ((m.ior - 1.0) / (m.ior + 1.0)).powi(2),
            specular: m.specular,
            metallic: m.metallic,
            roughness: m.roughness,
            normal_scale: slope(NORMAL, m.normal_scale),
            occlusion_strength: m.occlusion_strength,
            layer_color,
            layer_weight,
            layer_roughness,
            layer_normal_scale: slope(LAYER_NORMAL, m.clear_coat_normal_scale),
            ior: m.ior.max(1.0),
            depth: if m.shading_model == Eye { m.iris_depth } else { m.thickness },
            absorption: -m.attenuation_color.max(Vec3::splat(1e-6)).ln() / m.attenuation_distance.max(1e-20),
            model: m.shading_model as u32,
            parameters: m.parameters,
            maps: slots.map(|slot| {
                slot.map_or_else(GpuMap::default, |(map, channel)| GpuMap {
                    matrix: map.transform.matrix2.to_cols_array().into(),
                    offset: map.transform.translation,
                    uv_set: map.uv_set,
                    channel,
                })
            }),
        }
    }
}
