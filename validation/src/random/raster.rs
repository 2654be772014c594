//! Random raster passes.

use rdg::{Aspects, Attachment, ClearValue, Sampler};

use super::Frame;
use super::passes::{Form, FromBuffer, FromSampled, Salt};
use super::shaders::Tests;
use super::views::{Kind, Shape, View};

/// The attachments of a pass, which the next one often shares so that the two can merge.
#[derive(Clone)]
pub struct Targets {
    colors: Vec<View>,
    depth: Option<View>,
    tests: Tests,
}

impl Frame<'_, '_> {
    fn targets(&mut self) -> Targets {
        let multisampled = self.random.u8(..5) == 0;
        let shape = if multisampled {
            Shape::exactly(0, 1)
        } else {
            Shape::exactly(self.random.u32(..3) / 2, 1 + self.random.u32(..6) / 5)
        };
        let has_depth = self.random.bool();
        let colors = (0..self.random.u32(u32::from(!has_depth)..=2)).map(|_| {
            let flat = if self.random.u8(..5) == 0 { Kind::Volume } else { Kind::Color };
            self.target(if multisampled { Kind::Samples } else { flat }, shape)
        });
        let colors = colors.collect();
        let depth = has_depth.then(|| self.target(if multisampled { Kind::DepthSamples } else { Kind::Depth }, shape));
        let has_stencil = depth.is_some_and(|depth| depth.range.aspects.contains(Aspects::STENCIL));
        let tests = [
            (Some(true), None),
            (Some(false), None),
            (Some(true), Some(true)),
            (Some(false), Some(true)),
            (Some(true), Some(false)),
            (None, Some(true)),
        ];
        let (depth_test, stencil) = tests[self.random.usize(..if has_stencil { 6 } else { 2 })];
        Targets {
            colors,
            depth,
            tests: if has_depth { Tests { depth: depth_test, stencil } } else { Tests::default() },
        }
    }

    /// Clears the view, or draws over its contents, or leaves the clear to the graph.
    fn attachment(&mut self, view: View, writes: bool, clear: ClearValue) -> Attachment {
        if writes && self.random.u8(..5) == 0 {
            return view.integers().cleared(clear);
        }
        if !(writes && self.is_blank(&view)) {
            self.provide(view);
        }
        if writes { view.integers().into() } else { view.integers().read().into() }
    }

    pub(super) fn raster(&mut self) {
        let targets = self.last_targets.clone().filter(|_| self.random.u8(..5) < 2).unwrap_or_else(|| self.targets());
        let (Targets { colors, depth, tests }, salt) = (self.last_targets.insert(targets).clone(), self.salt());
        self.busy.extend(colors.iter().chain(&depth));
        let covers = depth.is_none() && colors[0].range.count() == 1 && self.random.u8(..4) == 0;
        let (mut written, mut attachments) = (colors.clone(), Vec::new());
        for &view in &colors {
            let mut attachment =
                if covers { view.integers().overwrite().into() } else { self.attachment(view, true, [salt; 4].into()) };
            if view.kind == Kind::Samples && self.random.bool() {
                written.push(self.target(Kind::Color, Shape::exactly(0, 1)));
                attachment = attachment.resolve_to(written[written.len() - 1].integers());
            }
            attachments.push(attachment);
        }
        let [depth_plane, stencil_plane] =
            [(Aspects::DEPTH, tests.depth), (Aspects::STENCIL, tests.stencil)].map(|(aspect, writes)| {
                let (view, writes) = (depth?.aspect(aspect), writes?);
                written.push(view);
                Some(self.attachment(view, writes, (0.5, 2).into()))
            });
        let (define, source) = match depth.filter(|depth| depth.kind == Kind::Depth && tests.depth == Some(false)) {
            Some(tested) if self.random.bool() => ("SOURCE_DEPTH", tested),
            _ if self.random.u8(..3) == 0 => ("SOURCE_BUFFER", self.source(Kind::Buffer, Shape::ANY)),
            _ => ("SOURCE_ARRAY", self.source(Kind::Color, Shape::ANY)),
        };
        let (vertices, form) = (self.source(Kind::Buffer, Shape::ANY).buffer(), self.form(&[3, 1, 0, 0]));
        let indices = (self.random.u8(..8) == 0).then(|| self.words(&[0, 1, 2]));
        let pipeline = self.pipelines.raster(define, colors.len(), tests);
        let salt = Salt { salt: if covers { salt & !1 } else { salt | 1 } };

        let mut pass = self.graph.raster("draw");
        attachments.into_iter().for_each(|attachment| _ = pass.color(attachment));
        depth_plane.into_iter().for_each(|attachment| _ = pass.depth(attachment));
        stencil_plane.into_iter().for_each(|attachment| _ = pass.stencil(attachment));
        if written[0].range.count() > 1 && written.iter().all(|view| view.kind != Kind::Volume) {
            pass.multiview();
        }
        match source.kind {
            Kind::Buffer => pass.bind(&pipeline, (FromBuffer { source: source.buffer().read() }, salt)),
            _ => pass.bind(&pipeline, (FromSampled { source: source.integers().sampled(Sampler::NEAREST) }, salt)),
        };
        pass.vertices(0, vertices);
        match (form, indices) {
            (Form::Data, None) => pass.draw(0..3, 0..1),
            (Form::Data, Some(indices)) => pass.indices(indices).draw_indexed(0..3, 0, 0..1),
            (Form::Indirect(arguments), _) => pass.draw_indirect(arguments, None),
            (Form::Closure, _) => pass.run(|commands| commands.draw(0..3, 0..1)),
            (Form::CachedClosure, _) => pass.run_cached(0, |commands| commands.draw(0..3, 0..1)),
        };
        self.passes.push(pass.id());
        written.into_iter().for_each(|view| self.define(view));
    }
}
