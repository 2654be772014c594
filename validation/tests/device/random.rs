//! Random graphs, executed: every way to run one must give the bytes of the naive way.

use rdg::{Config, Options, Runtime};
use rdg_validation::random::{Pipelines, Program, poison, seeds, variations};

/// More than the transients of any random frame take.
const HEAP_BYTES: u32 = 1 << 20;

/// The results of all frames of a program. They are read only at the end, so that the frames overlap.
fn run(
    runtime: &mut Runtime,
    pipelines: &mut Pipelines,
    seed: u64,
    options: Options,
    junk: u32,
) -> rdg::Result<Vec<Vec<u8>>> {
    *runtime.options() = options;
    let (mut program, mut readbacks) = (Program::new(seed), Vec::new());
    while !program.is_finished() {
        poison(runtime, HEAP_BYTES, junk)?;
        let mut graph = runtime.graph();
        readbacks.extend(program.declare(&mut graph, pipelines)?);
        graph.execute()?;
    }
    readbacks.into_iter().map(|readback| runtime.read(readback)).collect()
}

fn compare(runtime: &mut Runtime, quick: u64, vary: fn(u64) -> Options) {
    let (mut pipelines, mut bytes) = (Pipelines::default(), 0);
    for seed in seeds(quick) {
        let mut run = |options, junk| {
            run(runtime, &mut pipelines, seed, options, junk)
                .unwrap_or_else(|error| panic!("seed {seed}, {options:?}: {error}"))
        };
        let naive = run(Options::NAIVE, 0xDEAD_BEEF);
        for options in [Options::default(), vary(seed)] {
            let differs = run(options, 0x0BAD_F00D).iter().zip(&naive).position(|(result, naive)| result != naive);
            assert_eq!(differs, None, "seed {seed}, {options:?}: a result is not that of the naive run");
        }
        assert_eq!(runtime.device().messages().take(), [""; 0], "seed {seed}");
        bytes += naive.iter().map(Vec::len).sum::<usize>();
    }
    let device = runtime.device();
    println!(
        "{} with families {:?}: {bytes} bytes of {} programs agree",
        device.info().name,
        device.profile().families,
        seeds(quick).count()
    );
}

#[test]
fn random_graphs_give_the_bytes_of_a_naive_run() {
    compare(&mut rdg_validation::runtime(), 300, variations);
}

#[test]
fn random_graphs_agree_on_three_queues_with_descriptor_pools() {
    let shim = crate::shim::Shim::new();
    compare(&mut shim.adopt_without(rdg::Features::PUSH_DESCRIPTORS).unwrap(), 40, variations);
}

#[test]
#[ignore = "needs a GPU with separate compute and transfer families"]
fn random_graphs_agree_across_queue_families() {
    // With no layer, which would slow the host until frames no longer overlap.
    let mut runtime = Runtime::new(Config::default()).unwrap();
    runtime.on_plan(rdg_validation::prove);
    let [graphics, compute, transfer] =
        runtime.device().profile().families.map(|family| family.expect("a queue is missing"));
    assert!(graphics != compute && compute != transfer && transfer != graphics);
    compare(&mut runtime, 300, variations);
}

/// Only in this order are indirect arguments uploaded just before their use, into memory that was read in the frame.
#[test]
#[ignore = "needs a real GPU"]
fn random_graphs_agree_in_declared_order() {
    let mut runtime = Runtime::new(Config::default()).unwrap();
    compare(&mut runtime, 300, |_| Options { reorder: false, ..Options::default() });
}

#[test]
fn poison_shows_through_what_is_not_written() {
    let mut runtime = rdg_validation::runtime();
    poison(&mut runtime, HEAP_BYTES, 0xDEAD_BEEF).unwrap();
    let mut graph = runtime.graph();
    let texture = graph.texture("mostly unwritten", rdg::TextureDesc::d2(8, 8, rdg::Format::R32U));
    graph.transfer("one texel").upload_region(texture, [0; 3], [1; 3], &[1u32]);
    let texels = graph.read_back(texture);
    graph.execute().unwrap();
    assert_eq!(runtime.read::<u32>(texels).unwrap()[..2], [1, 0xDEAD_BEEF]);
}
