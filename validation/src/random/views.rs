//! The resources of a random frame, random views of them, and which of their parts hold something.

use rdg::{Aspects, Buffer, Format, Range, Resource, Texture, TextureDesc, Usage};

use super::Frame;

/// The side of every texture, so that any two agree in size at each mip.
pub const SIDE: u32 = 8;
/// Buffers are used in chunks of this many bytes: a layer of mip 0, and a multiple of any device's alignment.
pub const CHUNK: u32 = 4 * SIDE * SIDE;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Buffer,
    /// 2D textures, arrays and cubes.
    Color,
    Volume,
    Samples,
    Depth,
    DepthSamples,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Handle {
    Texture(Texture),
    Buffer(Buffer),
}

#[derive(Clone, Copy, PartialEq)]
pub struct View {
    /// Which resource of the frame it is.
    pub slot: usize,
    pub kind: Kind,
    pub handle: Handle,
    /// A buffer's counts chunks.
    pub range: Range,
}

/// What a view must be like; anything that is none is left to chance.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub mip: Option<u32>,
    pub mips: Option<u32>,
    /// Layers, slices or chunks.
    pub count: Option<u32>,
}

impl Shape {
    pub const ANY: Shape = Shape { mip: None, mips: None, count: None };
    pub const ONE_MIP: Shape = Shape { mips: Some(1), ..Shape::ANY };

    pub fn exactly(mip: u32, count: u32) -> Shape {
        Shape { mip: Some(mip), mips: Some(1), count: Some(count) }
    }
}

impl View {
    pub fn texture(&self) -> Texture {
        let Handle::Texture(texture) = self.handle else { unreachable!("it was picked as a texture") };
        texture
    }

    pub fn buffer(&self) -> Buffer {
        let Handle::Buffer(buffer) = self.handle else { unreachable!("it was picked as a buffer") };
        buffer
    }

    /// As shaders and attachments see it: float colours are reinterpreted.
    pub fn integers(&self) -> Texture {
        let texture = self.texture();
        if texture.format() == Format::R32F { texture.reinterpret(Format::R32U) } else { texture }
    }

    pub fn resource(&self) -> Resource {
        match self.handle {
            Handle::Texture(texture) => texture.into(),
            Handle::Buffer(buffer) => buffer.into(),
        }
    }

    pub fn bytes(&self) -> u64 {
        match self.handle {
            Handle::Texture(texture) => texture.desc().packed_bytes(&self.range),
            Handle::Buffer(buffer) => buffer.size(),
        }
    }

    pub fn aspect(&self, aspects: Aspects) -> View {
        View {
            handle: Handle::Texture(self.texture().aspect(aspects)),
            range: Range { aspects, ..self.range },
            ..*self
        }
    }

    /// The number of layers, chunks, or slices that a mip really has.
    fn depth(&self, mip: u32) -> u32 {
        if self.kind == Kind::Volume { self.texture().desc().extent(mip)[2] } else { self.range.end }
    }

    /// Each smallest part, as an index of the frame's set.
    pub fn parts(&self) -> impl Iterator<Item = usize> {
        let (view, Range { start, end, aspects, .. }) = (*self, self.range);
        let planes =
            (0..2).filter(
                move |&plane| if plane == 1 { aspects.contains(Aspects::STENCIL) } else { aspects != Aspects::STENCIL },
            );
        let rows = planes.flat_map(move |plane| view.range.mip_range().map(move |mip| (plane, mip)));
        rows.flat_map(move |(plane, mip)| {
            (start..end.min(view.depth(mip))).map(move |layer| ((plane * 4 + mip) * 8 + layer) as usize)
        })
    }

    /// Whether one pass cannot use both in any two ways. Aspects and slices go together.
    fn clashes(&self, other: &View) -> bool {
        let flat = |view: &View| Range {
            aspects: Aspects::empty(),
            start: if view.kind == Kind::Volume { 0 } else { view.range.start },
            ..view.range
        };
        self.slot == other.slot && flat(self).intersection(&flat(other)).is_some()
    }
}

/// A random description of a texture with room for `shape`.
pub fn describe(random: &mut fastrand::Rng, kind: Kind, shape: Shape) -> TextureDesc {
    let (layers, mips) = (random.u32(shape.count.unwrap_or(1)..=6), random.u32(shape.mip.unwrap_or(0) + 1..=4));
    let format = match (kind, random.u8(..4)) {
        (Kind::Depth | Kind::DepthSamples, 0) => Format::D32,
        (Kind::Depth | Kind::DepthSamples, _) => Format::D32S8,
        (Kind::Color, 0) => Format::R32F,
        _ => Format::R32U,
    };
    let desc = match (kind, layers) {
        (Kind::Samples | Kind::DepthSamples, _) => TextureDesc::d2(SIDE, SIDE, format).with_samples(4),
        (Kind::Volume, _) => TextureDesc::d3(SIDE, SIDE, SIDE, format).with_mips(mips),
        (Kind::Color, 6) => TextureDesc::cube(SIDE, format).with_mips(mips),
        (_, 1..=3) if shape.count.unwrap_or(1) == 1 => TextureDesc::d2(SIDE, SIDE, format).with_mips(mips),
        _ => TextureDesc::array(SIDE, SIDE, layers, format).with_mips(mips),
    };
    // An export keeps this usage, and without one would not allow views in another format.
    let usage = Usage::COPY_SRC | Usage::COPY_DST | Usage::SAMPLED | Usage::STORAGE | Usage::COLOR | Usage::REINTERPRET;
    if format == Format::R32F { desc.with_usage(usage) } else { desc }
}

impl Frame<'_, '_> {
    /// Adds a resource to those that passes pick from.
    pub(super) fn adopt(&mut self, kind: Kind, handle: Handle, defined: bool) -> View {
        let range = match handle {
            Handle::Texture(texture) => texture.range(),
            Handle::Buffer(buffer) => Range::bytes(0, buffer.size() as u32 / CHUNK),
        };
        let view = View { slot: self.resources.len(), kind, handle, range };
        self.resources.push((view, if defined { !0 } else { 0 }));
        view
    }

    pub(super) fn create(&mut self, kind: Kind, shape: Shape) -> View {
        let name = format!("r{}", self.resources.len());
        let handle = match kind {
            Kind::Buffer => {
                Handle::Buffer(self.graph.buffer(name, (CHUNK * self.random.u32(shape.count.unwrap_or(1)..=6)).into()))
            }
            _ => Handle::Texture(self.graph.texture(name, describe(&mut self.random, kind, shape))),
        };
        self.adopt(kind, handle, false)
    }

    fn narrow(&mut self, whole: View, shape: Shape) -> Option<View> {
        let mut span = |total: u32, first: Option<u32>, count: Option<u32>| {
            let count = count.unwrap_or_else(|| if self.random.bool() { total } else { self.random.u32(1..=total) });
            let last = total.checked_sub(count)?;
            Some(first.unwrap_or_else(|| self.random.u32(..=last)))
                .filter(|&first| first <= last)
                .map(|first| first..first + count)
        };
        let mips = span(whole.range.mips.into(), shape.mip, shape.mips)?;
        let layers = match (whole.kind, shape.count) {
            (Kind::Volume, None) => 0..whole.range.end,
            _ => span(whole.depth(mips.start), None, shape.count)?,
        };
        let range = Range {
            start: layers.start,
            end: layers.end,
            mip: mips.start as u8,
            mips: mips.len() as u8,
            ..whole.range
        };
        let handle = match whole.handle {
            Handle::Texture(texture) => Handle::Texture(texture.mip_range(mips).layer_range(layers)),
            Handle::Buffer(buffer) => {
                Handle::Buffer(buffer.slice(u64::from(layers.start * CHUNK)..u64::from(layers.end * CHUNK)))
            }
        };
        Some(View { handle, range, ..whole })
    }

    /// A view that the pass being drawn up does not use yet: mostly of a recent resource, else of a new one.
    fn pick(&mut self, kind: Kind, shape: Shape, tries: usize, fits: impl Fn(&Self, &View) -> bool) -> View {
        let alike: Vec<View> = self.resources.iter().map(|each| each.0).filter(|each| each.kind == kind).collect();
        let old = (0..tries).find_map(|_| {
            let recent = if self.random.bool() { &alike[alike.len().saturating_sub(2)..] } else { &alike };
            let whole = *self.random.choice(recent)?;
            self.narrow(whole, shape)
                .filter(|view| fits(self, view) && !self.busy.iter().any(|other| other.clashes(view)))
        });
        let view = old.unwrap_or_else(|| {
            let whole = self.create(kind, shape);
            self.narrow(whole, shape).expect("it was made with room")
        });
        self.busy.push(view);
        view
    }

    /// A view to write.
    pub(super) fn target(&mut self, kind: Kind, shape: Shape) -> View {
        let tries = self.random.usize(..3);
        self.pick(kind, shape, tries, |_, _| true)
    }

    /// A view that holds something.
    pub(super) fn source(&mut self, kind: Kind, shape: Shape) -> View {
        let view = self.pick(kind, shape, 12, Self::holds);
        self.provide(view);
        view
    }

    pub(super) fn holds(&self, view: &View) -> bool {
        view.parts().all(|part| self.resources[view.slot].1 >> part & 1 == 1)
    }

    pub(super) fn is_blank(&self, view: &View) -> bool {
        view.parts().all(|part| self.resources[view.slot].1 >> part & 1 == 0)
    }

    pub(super) fn define(&mut self, view: View) {
        view.parts().for_each(|part| self.resources[view.slot].1 |= 1 << part);
    }

    /// Makes sure that a view holds something.
    pub(super) fn provide(&mut self, view: View) {
        if self.holds(&view) {
            return;
        }
        // Only attachments take some of a volume's slices.
        let whole = self.resources[view.slot].0;
        let shape = Shape { mip: Some(view.range.mip.into()), mips: Some(view.range.mips.into()), count: None };
        let view =
            if view.kind == Kind::Volume { self.narrow(whole, shape).expect("the view has these mips") } else { view };
        self.initialise(view);
    }
}
