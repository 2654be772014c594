//! Finds, by name, a texture at a point of a frame.

use super::index::{Index, UniqueName};
use super::words::{bracketed, shown};
use super::{Origin, Plan, Use};
use crate::model::{Aspects, Range, TextureDesc, TextureKind, Usage};

/// One mip and layer of a texture, after a pass; see [`Runtime::watch`](crate::Runtime::watch).
///
/// Names are those of [`Plan::why`]. What is `None` is taken from the first range of the texture that the pass
/// writes, else from one that it reads, else from the start of the texture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// The pass; of several with this name, the last.
    pub pass: String,
    /// The texture; of several with this name, the one that was used most recently.
    pub texture: String,
    /// The mip.
    pub mip: Option<u32>,
    /// The layer, the face of a cube or the slice of a volume.
    pub layer: Option<u32>,
    /// Whether to take the stencil of a texture that has depth too.
    pub stencil: bool,
}

/// What a [`Watch`] means in one plan.
#[derive(Clone)]
pub(crate) struct Spot {
    pub pass: usize,
    pub resource: usize,
    pub desc: TextureDesc,
    pub range: Range,
    pub title: String,
}

impl Watch {
    /// What `pass` leaves in `texture`.
    pub fn new(pass: impl Into<String>, texture: impl Into<String>) -> Watch {
        Watch { pass: pass.into(), texture: texture.into(), ..Watch::default() }
    }

    /// The outer error says that the plan has no such pass; the inner one, what else is amiss.
    pub(crate) fn locate(&self, plan: &Plan) -> Result<Result<Spot, String>, String> {
        let index = Index::new(plan);
        let pass = UniqueName::select(&index.pass_names, &self.pass).pop().ok_or_else(|| {
            format!(
                "no pass is named \"{}\"; {}",
                shown(&self.pass),
                UniqueName::offer(index.pass_names.iter(), &self.pass)
            )
        })?;
        Ok(self.after(&index, pass))
    }

    fn after(&self, index: &Index, pass: usize) -> Result<Spot, String> {
        let (resources, names) = (&index.plan.resources, &index.resource_names);
        let so_far = |resource: usize| index.uses[resource].iter().filter(move |&&(user, _)| user <= pass);
        let named = UniqueName::select(names, &self.texture).into_iter();
        let textures = named.filter_map(|resource| Some((resource, *resources[resource].desc.texture()?)));
        let latest =
            textures.max_by_key(|&(resource, _)| so_far(resource).map(|(user, it)| (user, it.effect.writes())).max());
        let (resource, desc) = latest.ok_or_else(|| {
            let textures = names.iter().zip(resources).filter(|(_, resource)| resource.desc.texture().is_some());
            let offer = UniqueName::offer(textures.map(|(name, _)| name), &self.texture);
            format!("no texture is named \"{}\"; {offer}", shown(&self.texture))
        })?;
        let (name, declared) = (&names[resource], &resources[resource]);

        let own = index.plan.passes[pass].uses.iter().filter(|used| used.resource == resource);
        let usual = own.min_by_key(|used| !used.effect.writes()).map_or(desc.range(), |used: &Use| used.range);
        let (mip, layer) = (self.mip.unwrap_or(usual.mip.into()), self.layer.unwrap_or(usual.start));
        let layers = if desc.kind == TextureKind::D3 { desc.extent(mip)[2] } else { desc.layers };
        let aspects = match desc.format.aspects() {
            _ if self.stencil => Aspects::STENCIL,
            Aspects::STENCIL => Aspects::STENCIL,
            aspects => aspects - Aspects::STENCIL,
        };
        if mip >= desc.mips.into() || layer >= layers {
            return Err(format!("\"{name}\" has no mip {mip}, layer {layer}; it is {desc}"));
        } else if !desc.format.aspects().contains(aspects) {
            return Err(format!("\"{name}\" has no stencil; it is {desc}"));
        }

        let range = Range { start: layer, end: layer + 1, mip: mip as u8, mips: 1, aspects };
        let title = format!("\"{name}\"{} after \"{}\"", bracketed(&declared.desc, &range), index.pass_names[pass]);
        let written = so_far(resource).filter(|(_, used)| used.effect.writes()).map(|(_, used)| used.range);
        let arrived = declared.entry.iter().filter(|rest| rest.defined).map(|rest| rest.range);
        if !written.chain(arrived).any(|defined| defined.contains(&range)) {
            return Err(format!("{title} holds nothing: it has not been written by then"));
        } else if declared.origin == Origin::Persistent && desc.samples == 1 && !desc.usage.contains(Usage::COPY_SRC) {
            return Err(format!("\"{name}\" cannot be read back: it was made without the usage COPY_SRC"));
        }
        Ok(Spot { pass, resource, desc, range, title })
    }
}
