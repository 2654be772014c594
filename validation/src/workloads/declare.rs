//! Declares the frames of a workload on rdg's graph.

use rdg::glam::UVec4;
use rdg::{
    Compare, ComputePipeline, Gpu, Graph, History, Params, Queue, RasterPipeline, RasterState, Readback, Sampled,
    Sampler, Shader, TextureDesc, UserError, Write,
};

use super::{Constants, Dialect, Frame, Kind, Life, Pass, Samplers, Spirv, Texture, View, Workload};

/// Runs a workload on a runtime or a planner, declaring each frame afresh as an engine would.
///
/// ```
/// use rdg_validation::workloads::{Renderer, Workload};
///
/// # fn main() -> Result<(), rdg::UserError> {
/// let workload = Workload::frame(20);
/// let mut runtime = rdg::Runtime::new(Default::default())?;
/// let mut renderer = Renderer::new(&workload)?;
/// renderer.run(runtime.graph(), &workload.setup, 0)?;
/// renderer.run(runtime.graph(), &workload.steady, 1)?;
/// assert_eq!(renderer.output(&mut runtime, 1)?.len(), 64 * 64 * 8);
/// # Ok(()) }
/// ```
pub struct Renderer {
    /// Whether each dispatch and draw is recorded by a closure, and not declared as data. Off at first.
    pub closures: bool,
    textures: Vec<(Texture, TextureDesc)>,
    outputs: Vec<View>,
    pipelines: Vec<Pipeline>,
    /// In the order of [`Workload::images`]. Those that last are made when they are first used.
    images: Vec<Option<Gpu<rdg::Texture>>>,
    /// No workload has more than one.
    history: History,
    /// Of each texture in the present graph.
    handles: Vec<Option<rdg::Texture>>,
}

enum Pipeline {
    Compute(ComputePipeline),
    Raster(RasterPipeline),
}

#[derive(Params)]
struct Values {
    values: UVec4,
}

#[derive(Params)]
struct Target {
    target: Write<rdg::Texture>,
}

macro_rules! inputs {
    ($($name:ident { $($input:ident),* })*) => {$(
        #[derive(Params)]
        struct $name { $($input: Sampled),* }
    )*};
}

inputs!(One { input0 } Two { input0, input1 } Three { input0, input1, input2 } Four { input0, input1, input2, input3 });

/// Evaluates `$body` with `$inputs` bound to the parameters for the reads of `$pass`, whose type depends on their number.
macro_rules! with_inputs {
    ($renderer:expr, $pass:expr, |$inputs:ident| $body:expr) => {{
        let of = |view| $renderer.view(view).sampled(Sampler::NEAREST);
        match $pass.reads[..] {
            [] => with_inputs!(@ $inputs = (), $body),
            [a] => with_inputs!(@ $inputs = One { input0: of(a) }, $body),
            [a, b] => with_inputs!(@ $inputs = Two { input0: of(a), input1: of(b) }, $body),
            [a, b, c] => with_inputs!(@ $inputs = Three { input0: of(a), input1: of(b), input2: of(c) }, $body),
            [a, b, c, d, ..] => {
                with_inputs!(@ $inputs = Four { input0: of(a), input1: of(b), input2: of(c), input3: of(d) }, $body)
            }
        }
    }};
    (@ $inputs:ident = $value:expr, $body:expr) => {{
        let $inputs = $value;
        $body
    }};
}

impl Renderer {
    /// Compiles the workload's shaders, with their constants in a uniform block.
    pub fn new(workload: &Workload) -> Result<Self, UserError> {
        let compile = |program: &super::Program| program.compile(Dialect(Constants::Uniform, Samplers::Combined));
        Ok(Self::with_shaders(workload, &workload.programs.iter().map(compile).collect::<Result<Vec<_>, _>>()?)?)
    }

    /// Takes the compiled shaders of each program, with combined samplers.
    pub fn with_shaders(workload: &Workload, shaders: &[Spirv]) -> rdg::Result<Self> {
        let pipelines = workload.programs.iter().zip(shaders).map(|(program, spirv)| {
            Ok(match spirv {
                Spirv::Compute(code) => Pipeline::Compute(ComputePipeline::new(&Shader::new("mix", code)?)?),
                Spirv::Raster(vertex, fragment) => {
                    let depth_write = program.kind == Kind::Raster { depth: true };
                    let depth_test = depth_write.then_some(Compare::GreaterOrEqual);
                    let stages = [&Shader::new("cover", vertex)?, &Shader::new("mix", fragment)?];
                    let state = RasterState { depth_test, depth_write, ..Default::default() };
                    Pipeline::Raster(RasterPipeline::new(&stages, state)?)
                }
            })
        });
        Ok(Self {
            closures: false,
            textures: workload.textures.iter().map(|texture| (texture.clone(), describe(texture))).collect(),
            outputs: workload.outputs.clone(),
            pipelines: pipelines.collect::<rdg::Result<_>>()?,
            images: vec![None; workload.images().count()],
            history: History::new("history"),
            handles: vec![None; workload.textures.len()],
        })
    }

    /// Declares a frame and executes it.
    pub fn run(&mut self, mut graph: Graph, frame: &Frame, number: u32) -> rdg::Result<()> {
        self.declare(&mut graph, frame, number)?;
        graph.execute()
    }

    /// Declares a frame.
    pub fn declare(&mut self, graph: &mut Graph, frame: &Frame, number: u32) -> rdg::Result<()> {
        for &index in &frame.textures {
            let (texture, desc) = &self.textures[index as usize];
            match texture.life {
                Life::Transient => self.handles[index as usize] = Some(graph.texture(texture.name, *desc)),
                _ => self.import(graph, index as usize, number)?,
            }
        }
        match self.closures {
            true => self.passes::<true>(graph, &frame.passes, number),
            false => self.passes::<false>(graph, &frame.passes, number),
        }
        Ok(())
    }

    /// Adds a read-back of each of [`Workload::outputs`] to the graph in which a frame was just declared.
    pub fn read_back(&self, graph: &mut Graph) -> Vec<Readback> {
        self.outputs.iter().map(|&view| graph.read_back(self.view(view))).collect()
    }

    /// Reads one of [`Workload::outputs`] as frame `number`, the last to run, left it. This runs a graph of its own.
    pub fn read(&mut self, runtime: &mut rdg::Runtime, mut view: View, number: u32) -> rdg::Result<Vec<u8>> {
        let mut graph = runtime.graph();
        self.import(&mut graph, view.texture as usize, number)?;
        // To this graph, what that frame wrote is the previous side of the history.
        view.texture += u32::from(self.textures[view.texture as usize].0.life == Life::History);
        let texels = graph.read_back(self.view(view));
        graph.execute()?;
        runtime.read(texels)
    }

    /// [`Renderer::read`] of all the outputs, one after another.
    pub fn output(&mut self, runtime: &mut rdg::Runtime, number: u32) -> rdg::Result<Vec<u8>> {
        let outputs = self.outputs.clone().into_iter().map(|view| self.read(runtime, view, number));
        Ok(outputs.collect::<rdg::Result<Vec<_>>>()?.concat())
    }

    fn import(&mut self, graph: &mut Graph, index: usize, number: u32) -> rdg::Result<()> {
        let (texture, desc) = &self.textures[index];
        match texture.life {
            Life::Previous => {}
            Life::History => {
                let pair = graph.history(&mut self.history, *desc)?;
                (self.handles[index], self.handles[index + 1]) = (Some(pair.current), Some(pair.previous));
            }
            _ => {
                let image = match &mut self.images[texture.image(number)] {
                    Some(image) => image,
                    none => none.insert(graph.persistent(texture.name, *desc)?),
                };
                self.handles[index] = Some(graph.import(image));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn view(&self, view: View) -> rdg::Texture {
        let whole = self.handles[view.texture as usize].as_ref().expect("the frame lists its textures");
        let desc = whole.desc();
        if (view.mips, u32::from(view.layers)) == (desc.mips, desc.layers) {
            return *whole;
        }
        let (mip, layer) = (u32::from(view.mip), u32::from(view.layer));
        whole.mip_range(mip..mip + u32::from(view.mips)).layer_range(layer..layer + u32::from(view.layers))
    }

    #[inline(always)]
    fn attachment(&self, write: &super::Write) -> rdg::Attachment {
        let view = self.view(write.view);
        if write.load { view.into() } else { view.cleared(0.0) }
    }

    #[inline(never)]
    fn passes<const CLOSURES: bool>(&self, graph: &mut Graph, passes: &[Pass], number: u32) {
        for pass in passes {
            self.pass::<CLOSURES>(graph, pass, number);
        }
    }

    #[inline(always)]
    fn pass<const CLOSURES: bool>(&self, graph: &mut Graph, pass: &Pass, number: u32) {
        let values = Values { values: pass.constants(number).into() };
        match &self.pipelines[pass.program] {
            Pipeline::Compute(pipeline) => {
                let mut declared = graph.compute(pass.name);
                let (target, groups) = (Target { target: self.view(pass.writes[0].view).overwrite() }, pass.groups());
                with_inputs!(self, pass, |inputs| match CLOSURES {
                    true => declared.bind(pipeline, (inputs, target, values)).run(move |cmd| cmd.dispatch(groups)),
                    false => declared.dispatch(pipeline, (inputs, target, values), groups),
                });
                if pass.asynchronous {
                    declared.on(Queue::Compute);
                }
                if pass.never_cull {
                    declared.never_cull();
                }
            }
            Pipeline::Raster(pipeline) => {
                let mut declared = graph.raster(pass.name);
                for write in &pass.writes {
                    declared.color(self.attachment(write));
                }
                if let Some(write) = &pass.depth {
                    declared.depth(self.attachment(write));
                }
                with_inputs!(self, pass, |inputs| declared.bind(pipeline, (inputs, values)));
                match CLOSURES {
                    true => declared.run(|cmd| cmd.draw(0..3, 0..1)),
                    false => declared.draw(0..3, 0..1),
                };
                if pass.never_cull {
                    declared.never_cull();
                }
            }
        }
    }
}

fn describe(texture: &Texture) -> TextureDesc {
    let ([width, height], format) = (texture.size, rdg::Format::from_raw(texture.format.vk()).expect("rdg has it"));
    let desc = match texture.layers {
        _ if texture.cube => TextureDesc::cube(width, format),
        1 => TextureDesc::d2(width, height, format),
        layers => TextureDesc::array(width, height, layers, format),
    };
    desc.with_mips(texture.mips)
}
