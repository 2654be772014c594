//! Primitives compressed by `KHR_draco_mesh_compression`.

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

use super::Reader;
use super::json::{self, Int};
use crate::gltf::error::{Result, invalid, require};

pub struct Draco<'a> {
    mesh: Mesh,
    attributes: &'a json::Attributes,
}

impl<'a> Draco<'a> {
    pub fn decode(reader: &Reader, json: &'a json::Draco) -> Result<Self> {
        // The decoder's tables take about this much for each point and each face.
        const BYTES_AN_ELEMENT: u64 = 64;
        let memory = reader.files.options.memory_limit;
        let limits = DecodeLimits::default()
            .with_max_decoded_bytes(memory)
            .with_max_points(memory / BYTES_AN_ELEMENT)
            .with_max_faces(memory / BYTES_AN_ELEMENT);
        let mut packed = DecoderBuffer::new(json.buffer_view.of(&reader.views, "buffer view")?).with_limits(limits);
        let mut mesh = Mesh::new();
        let decoded = MeshDecoder::new().decode(&mut packed, &mut mesh);
        decoded.map_err(|error| invalid!("the Draco data is damaged: {error}"))?;
        reader.files.reserve(mesh.num_faces(), size_of::<[u32; 3]>())?;
        Ok(Self { mesh, attributes: &json.attributes })
    }

    pub fn vertex_count(&self) -> usize {
        self.mesh.num_points()
    }

    pub fn triangles(&self) -> Vec<u32> {
        self.mesh.faces().iter().flatten().map(|point| point.0).collect()
    }

    /// The stream's number for an attribute, if that is compressed.
    pub fn id(&self, name: &str) -> Option<Int> {
        self.attributes.get(name).copied()
    }

    /// `width` numbers for each vertex, integers not yet normalised.
    pub fn values(&self, id: Int, width: usize) -> Result<Vec<f32>> {
        let attribute = self.mesh.attribute_by_unique_id(id.0 as u32);
        let attribute = attribute.ok_or_else(|| invalid!("the Draco data has no attribute {}", id.0))?;
        let found = usize::from(attribute.num_components());
        require!(found == width, "the Draco data has {found} components where the accessor has {width}");
        Ok(attribute.read_f32s(self.vertex_count(), width))
    }
}
