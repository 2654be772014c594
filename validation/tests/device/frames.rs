//! What lasts from frame to frame: history, read-backs, and resources that are dropped while in use.

use rdg::ash::vk;
use rdg::{Buffer, Config, History, Runtime};

use crate::kit::*;

/// Holds frames back on the device until it is opened, or the test fails.
struct Gate {
    device: rdg::Device,
    semaphore: vk::Semaphore,
}

impl Gate {
    fn new(runtime: &Runtime) -> Gate {
        let (device, mut kind) = (
            runtime.device().clone(),
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE),
        );
        // SAFETY: timeline semaphores are part of the baseline.
        let semaphore =
            unsafe { device.raw().create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }
                .unwrap();
        Gate { device, semaphore }
    }

    /// Submits a frame that reads `value` back through a buffer which is dropped at once, and waits for this gate.
    fn submit(&self, runtime: &mut Runtime, value: u32) -> rdg::Readback {
        let mut graph = runtime.graph();
        let kept = graph.persistent::<Buffer>("dropped", 4).unwrap();
        let word = graph.import(&kept);
        // SAFETY: the gate outlives the frame.
        unsafe { graph.wait_before(word, self.semaphore, value.into()) };
        graph.fill(word, value);
        let readback = graph.read_back(word);
        graph.execute().unwrap();
        readback
    }

    /// Lets the frames up to `value` go.
    fn open(&self, value: u32) {
        // SAFETY: values only rise.
        unsafe {
            self.device
                .raw()
                .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(self.semaphore).value(value.into()))
        }
        .unwrap();
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.open(1000);
        }
        // SAFETY: no other thread uses the queues, and once they are idle nothing uses the semaphore.
        unsafe {
            self.device.raw().device_wait_idle().unwrap();
            self.device.raw().destroy_semaphore(self.semaphore, None);
        }
    }
}

#[test]
fn frames_fly_together_and_a_read_back_waits_only_for_its_own() {
    let mut runtime = rdg_validation::runtime_with(Config { frames_in_flight: 3, ..Config::default() });
    let gate = Gate::new(&runtime);
    let [first, second, third] = [1, 2, 3].map(|value| gate.submit(&mut runtime, value));
    assert!(!runtime.is_ready(&first).unwrap());
    gate.open(1);
    assert_eq!(runtime.read::<u32>(first).unwrap(), [1]);
    assert!(!runtime.is_ready(&second).unwrap());
    let fourth = gate.submit(&mut runtime, 4);
    gate.open(4);
    assert_eq!([fourth, second, third].map(|readback| runtime.read::<u32>(readback).unwrap()[0]), [4, 2, 3]);
}

#[test]
fn a_dropped_resource_lives_until_its_frame_has_finished() {
    let mut runtime = rdg_validation::runtime();
    let gate = Gate::new(&runtime);
    let readback = gate.submit(&mut runtime, 1);
    let in_flight = runtime.stats().objects_alive;
    gate.open(1);
    runtime.wait_idle().unwrap();
    assert_eq!((runtime.stats().objects_alive, runtime.read::<u32>(readback).unwrap()), (in_flight - 1, vec![1]));
}

#[test]
fn a_read_back_outlasts_any_number_of_frames() {
    let mut runtime = rdg_validation::runtime();
    let readbacks = [(); 20].iter().zip(1u32..).map(|((), count)| {
        let mut graph = runtime.graph();
        let words = graph.buffer_from("words", &vec![count; 1000 * count as usize]);
        let readback = graph.read_back(words);
        graph.execute().unwrap();
        (count, readback)
    });
    let readbacks: Vec<_> = readbacks.collect();
    runtime.trim().unwrap();
    assert_eq!((runtime.stats().allocated_bytes, runtime.stats().cached_plans), (0, 0));
    for (count, readback) in readbacks {
        assert_eq!(runtime.read::<u32>(readback).unwrap(), vec![count; 1000 * count as usize]);
    }
}

#[test]
fn history_survives_frames_skips_and_resizes() {
    let (mut runtime, adder, mut history) = (rdg_validation::runtime(), adder(), History::<Buffer>::new("count"));
    let mut step = |words: u64, writes: bool| {
        let mut valid = false;
        let previous = frame(&mut runtime, |graph| {
            let pair = graph.history(&mut history, 4 * words).unwrap();
            valid = pair.valid;
            if writes {
                graph.fill(pair.current, 50);
                graph.compute("count").dispatch(&adder, addition(pair.previous, pair.current.slice(..4), 1), [1; 3]);
            }
            graph.read_back(pair.previous)
        });
        (valid, previous)
    };
    assert_eq!(step(1, true), (false, vec![0]));
    (1..8).for_each(|count| assert_eq!(step(1, true), (true, vec![count])));
    assert_eq!([step(1, false), step(1, true)], [(true, vec![8]), (true, vec![8])]);
    assert_eq!(step(2, true), (true, vec![9]), "the first frame of a new size still sees the old");
    assert_eq!(
        [step(2, true), step(1, true), step(1, true)],
        [(true, vec![10, 50]), (true, vec![11, 50]), (true, vec![12])]
    );
}

#[test]
fn large_heaps_from_an_earlier_frame_do_not_make_a_small_one_serial() {
    let mut runtime = rdg_validation::runtime();
    let touch = |graph: &mut rdg::Graph, side: u32, earlier: Option<Buffer>| {
        let texture = graph.texture("texture", rdg::TextureDesc::d2(side, side, rdg::Format::R32U));
        let buffer = graph.buffer("buffer", u64::from(4 * side * side));
        let mut pass = graph.transfer("touch");
        pass.never_cull().upload_region(texture, [0; 3], [1; 3], &[1u32]);
        match earlier {
            Some(earlier) => pass.copy(earlier.slice(0..4), buffer.slice(0..4)),
            None => pass.fill(buffer.slice(0..4), 1),
        };
        Some(buffer)
    };
    let batches = |runtime: &mut Runtime| {
        let mut graph = runtime.graph();
        (0..4).for_each(|_| _ = (0..12).fold(None, |earlier, _| touch(&mut graph, 512, earlier)));
        graph.plan().unwrap().batches().count()
    };
    let fresh = batches(&mut runtime);
    let mut graph = runtime.graph();
    touch(&mut graph, 11_584, None);
    graph.execute().unwrap();
    assert_eq!(batches(&mut runtime), fresh);
}
