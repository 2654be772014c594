//! The attachments of a raster pass.

use smallvec::SmallVec;

use crate::graph::{Binding, Command, Marks, Point, Structure};
use crate::model::{Layout, TextureDesc};

/// An `Attach` command.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub point: Point,
    pub command: u32,
    pub texture: u32,
    pub resolve: u32,
    pub baked: u32,
}

impl Target {
    #[inline]
    pub fn binding<'a>(&self, structure: &'a Structure) -> &'a Binding {
        &structure.bindings[self.texture as usize]
    }

    pub fn writes(&self, structure: &Structure) -> bool {
        self.binding(structure).marks.contains(Marks::WRITES)
    }

    pub fn layout(&self, structure: &Structure) -> Layout {
        match self.point {
            Point::Color => Layout::ColorAttachment,
            _ if self.writes(structure) => Layout::Attachment,
            _ => Layout::ReadOnly,
        }
    }
}

/// The attachments of a pass. A later depth or stencil attachment replaces an earlier one.
#[derive(Debug, Default)]
pub(crate) struct Targets {
    pub colors: SmallVec<[Target; 8]>,
    pub depth: Option<Target>,
    pub stencil: Option<Target>,
}

impl Targets {
    pub fn of(structure: &Structure, pass: usize) -> Targets {
        let mut targets = Targets::default();
        for index in structure.command_range(pass) {
            if let Command::Attach { point, texture, resolve, baked } = structure.commands[index].get() {
                let target = Target { point, command: index as u32, texture, resolve, baked };
                match point {
                    Point::Color => targets.colors.push(target),
                    Point::Depth => targets.depth = Some(target),
                    Point::Stencil => targets.stencil = Some(target),
                }
            }
        }
        targets
    }

    /// Whether depth and stencil, if both are there, are one view and resolve to one view.
    pub fn planes_agree(&self, structure: &Structure) -> bool {
        let place = |index: u32| {
            structure.bindings.get(index as usize).map(|each| (each.resource, each.range.mip, each.range.start))
        };
        let places = |target: Target| [target.texture, target.resolve].map(place);
        self.depth.zip(self.stencil).is_none_or(|(depth, stencil)| places(depth) == places(stencil))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Target> {
        self.colors.iter().chain(&self.depth).chain(&self.stencil)
    }

    /// The first attachment and its texture. The pass must have been checked.
    pub fn first<'a>(&self, structure: &'a Structure) -> (&'a Binding, &'a TextureDesc) {
        let binding = self.iter().next().expect("a checked pass has an attachment").binding(structure);
        (binding, structure.resources[binding.resource as usize].texture().expect("an attachment is a texture"))
    }

    pub fn extent(&self, structure: &Structure) -> [u32; 2] {
        let (binding, desc) = self.first(structure);
        let [width, height, _] = desc.extent(binding.range.mip.into());
        [width, height]
    }
}
