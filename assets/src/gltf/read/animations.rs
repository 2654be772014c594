//! Animation clips and their keys.

use super::{Reader, each, json};
use crate::gltf::error::{Result, invalid, require};
use crate::gltf::{Animation, Channel, Interpolation, Node, Property};

impl Reader<'_> {
    pub fn animation(&self, json: &json::Animation, nodes: &[Node]) -> Result<Animation> {
        let channels = each(&json.channels, "channel", |_, channel| {
            self.channel(&channel.target, channel.sampler.of(&json.samplers, "sampler")?, nodes)
        })?;
        Ok(Animation { name: json.name.clone(), channels: channels.into_iter().flatten().collect() })
    }

    /// `None` for a channel with nothing to drive, such as one whose target an ignored extension names.
    fn channel(&self, target: &json::Target, keys: &json::Keys, nodes: &[Node]) -> Result<Option<Channel>> {
        let Some(node) = target.node else { return Ok(None) };
        let targets = node.of(nodes, "node")?.weights.len();
        let (property, width, values) = match target.path.as_str() {
            "translation" => (Property::Translation, 3, self.finite::<3>(keys.output)?.into_flattened()),
            "rotation" => (Property::Rotation, 4, self.finite::<4>(keys.output)?.into_flattened()),
            "scale" => (Property::Scale, 3, self.finite::<3>(keys.output)?.into_flattened()),
            "weights" if targets > 0 => (Property::Weights, targets, self.finite::<1>(keys.output)?.into_flattened()),
            "weights" | "pointer" => return Ok(None),
            other => return Err(invalid!("{other:?} is not a property of a node")),
        };
        let (interpolation, rows) = match keys.interpolation.as_deref() {
            None | Some("LINEAR") => (Interpolation::Linear, 1),
            Some("STEP") => (Interpolation::Step, 1),
            Some("CUBICSPLINE") => (Interpolation::Cubic, 3),
            Some(other) => return Err(invalid!("{other:?} is not an interpolation")),
        };
        let times = self.finite::<1>(keys.input)?.into_flattened();
        require!(!times.is_empty() && times.is_sorted(), "the times of accessor {} do not rise", keys.input.0);
        let (found, needed) = (values.len(), times.len() * rows * width);
        require!(found == needed, "accessor {} has {found} numbers where the keys need {needed}", keys.output.0);
        Ok(Some(Channel { node: node.0, property, interpolation, times, values }))
    }
}
