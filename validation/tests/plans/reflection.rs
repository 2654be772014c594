//! Reflection of unusual and of damaged SPIR-V.

use rdg::glam::Vec3;
use rdg::{
    Buffer, ComputePipeline, Format, Graph, Params, Read, ReadWrite, Sampled, Sampler, Shader, Stage, Texture,
    TextureDesc, Write,
};

const ENTRY_POINT: u32 = 15;
const TYPE_FLOAT: u32 = 22;
const TYPE_STRUCT: u32 = 30;
const FUNCTION: u32 = 54;
const FUNCTION_CALL: u32 = 57;
const ACCESS_CHAIN: u32 = 65;
const DECORATE: u32 = 71;
const BINDING: u32 = 33;

/// A module as its header and instructions, to edit.
struct Module(Vec<Vec<u32>>);

impl Module {
    fn new(body: &str) -> Module {
        let shader = rdg_shaders::glsl(Stage::Compute, &format!("#version 460\n{body}")).unwrap();
        let (header, mut rest) = shader.words().split_at(5);
        let instructions = std::iter::from_fn(|| rest.split_off(..*rest.first()? as usize >> 16));
        Module([header].into_iter().chain(instructions).map(Vec::from).collect())
    }

    fn find(&self, op: u32) -> usize {
        self.0.iter().position(|words| words[0] & 0xffff == op).unwrap()
    }

    fn with_second_entry(mut self) -> Module {
        let at = self.find(ENTRY_POINT);
        self.0.insert(at, self.0[at].clone());
        self.0[at][3] = u32::from_le_bytes(*b"more");
        self
    }

    fn shader(&self) -> rdg::Result<Shader> {
        Shader::with_entry("edited", &self.0.concat(), "main")
    }
}

fn dispatch<P: Params>(shader: &Shader, params: impl FnOnce(&mut Graph) -> P) -> rdg::Result<()> {
    let mut planner = rdg_validation::planner(1);
    let mut graph = planner.graph();
    let params = params(&mut graph);
    graph.compute("pass").dispatch(&ComputePipeline::new(shader)?, params, [1; 3]);
    graph.execute()
}

#[test]
fn one_of_several_entry_points_has_what_it_uses_in_any_way_and_no_more() {
    #[derive(Params)]
    struct Used {
        passed: Sampled,
        measured: Read<Buffer>,
        counted: ReadWrite<Texture>,
    }
    let module = Module::new(
        "uniform usampler2D passed; uniform sampler2D unused;
        readonly buffer M { uint at[]; } measured; layout(r32ui) uniform uimage2D counted;
        uint fetch(usampler2D source) { return texelFetch(source, ivec2(0), 0).x; }
        void main() { imageAtomicAdd(counted, ivec2(0), fetch(passed) + measured.at.length()); }",
    );
    let used = |graph: &mut Graph| {
        let textures = ["passed", "counted"].map(|name| graph.texture(name, TextureDesc::d2(1, 1, Format::R32U)));
        textures.iter().for_each(|&texture| graph.clear(texture, [0u32; 4]));
        let measured = graph.buffer_from("measured", &[0u32]).read();
        Used { passed: textures[0].sampled(Sampler::NEAREST), measured, counted: textures[1].read_write() }
    };
    dispatch(&module.with_second_entry().shader().unwrap(), used).unwrap();
}

#[test]
fn a_resource_that_reflection_does_not_know_is_refused() {
    let refusal = rdg_shaders::compute("#version 460\nuniform sampler2D grid[2][2]; void main() {}").unwrap_err();
    assert!(refusal.to_string().contains("a kind of resource that is not supported"), "{refusal}");
}

#[test]
fn a_matrix_is_matched_as_it_lies_in_memory() {
    #[derive(Params)]
    struct Affine<T: Params> {
        place: T,
        moved: Write<Buffer>,
    }
    let source = "cbuffer C { float3x4 place; }; RWStructuredBuffer<float3> moved;
        [numthreads(1, 1, 1)] void main() { moved[0] = mul(place, float4(1, 2, 3, 1)); }";
    let shader = rdg_shaders::hlsl(Stage::Compute, "main", source).unwrap();
    dispatch(&shader, |graph| Affine { place: [Vec3::ONE; 4], moved: graph.buffer("moved", 16).write() }).unwrap();
    dispatch(&shader, |graph| Affine { place: [[1f32; 4]; 3], moved: graph.buffer("moved", 16).write() }).unwrap_err();
}

#[test]
fn code_that_runs_in_circles_is_not_followed() {
    let mut module = Module::new("buffer B { uint at; }; void set() { at = 1; } void main() { set(); }");
    let [chain, call, main] = [ACCESS_CHAIN, FUNCTION_CALL, FUNCTION].map(|op| module.find(op));
    module.0[chain][3] = module.0[chain][2];
    module.shader().unwrap();
    module.0[call][3] = module.0[main][2];
    module.with_second_entry().shader().unwrap();
}

#[test]
fn types_that_nest_too_deep_or_double_too_often_are_refused() {
    for (levels, members) in [(100_000, 1), (40, 2)] {
        let mut module = Module::new("shared float one; void main() {}");
        let at = module.find(TYPE_FLOAT);
        let ids: Vec<u32> = [module.0[at][1]].into_iter().chain(1000..1000 + levels).collect();
        let nest =
            |ids: &[u32]| [vec![(2 + members) << 16 | TYPE_STRUCT, ids[1]], vec![ids[0]; members as usize]].concat();
        module.0.splice(at + 1..at + 1, ids.windows(2).map(nest));
        let refusal = module.shader().unwrap_err().to_string();
        assert!(refusal.contains("its types nest more than 64 deep"), "{refusal}");
    }
}

#[test]
fn a_binding_number_has_a_bound() {
    let pipeline = |binding: u32| {
        let mut module =
            Module::new("layout(binding = 3) buffer T { uint at; } target; void main() { target.at = 1; }");
        let is_binding = |words: &&mut Vec<u32>| words[0] & 0xffff == DECORATE && words[2] == BINDING;
        module.0.iter_mut().find(is_binding).unwrap()[3] = binding;
        module.shader().and_then(|shader| ComputePipeline::new(&shader))
    };
    pipeline(65_535).unwrap();
    for binding in [65_536, u32::MAX] {
        let refusal = pipeline(binding).map(drop).unwrap_err().to_string();
        assert!(refusal.contains("the highest is 65535"), "{refusal}");
    }
}
