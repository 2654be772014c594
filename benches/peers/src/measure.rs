//! Runs contenders on one workload. They take turns, so that whatever else slows the machine slows all alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rdg_validation::workloads::Frame;
use serde::Serialize;

use crate::contenders::{Case, Contender, Library, Role};
use crate::heap;
use crate::raw::RawDevice;

/// A frame number that timing never reaches.
const LAST_FRAME: u32 = u32::MAX;

/// Whether every frame has the same structure.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Steady,
    Changing,
}

/// How long each measurement goes on.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The time for the timed frames, the wait for the device included. A third as much warms up.
    pub time: Duration,
    /// The fewest frames to time, however long they take.
    pub frames: usize,
}

/// One line of the results. Times are medians for a frame unless they say otherwise.
#[derive(Serialize)]
pub struct Measurement {
    pub workload: String,
    pub mode: Mode,
    pub contender: &'static str,
    /// From the first declaration to the end of submission, and the clean-up after the device has finished.
    pub host_us: f64,
    /// The mean processor time of all threads over the same stretches, the driver's among them.
    pub cpu_us: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compile_us: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_us: Option<f64>,
    /// From making the pipelines and images to the end of the first frame on the device.
    pub first_frame_ms: f64,
    /// The processor time of all threads during a sleep just after a frame, as a share of that sleep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_cpu: Option<f64>,
    /// The most in any of a period of frames.
    pub allocations: u64,
    /// Created in all the timed frames together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vulkan_objects: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transient_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocated_bytes: Option<u64>,
    pub frames: usize,
    #[serde(skip)]
    pub passes: usize,
    #[serde(skip)]
    pub role: Role,
    /// What a fixed sequence of frames gave, after all the others.
    #[serde(skip)]
    pub output: Vec<u8>,
}

/// Each contender's time is cut into at least so many turns.
const TURNS: u32 = 10;
/// More time then gives more turns, so that a busy spell on the machine falls on all contenders more evenly.
const LONGEST_TURN: Duration = Duration::from_millis(25);

/// One contender, from its first frame to its last.
pub struct Run<'a> {
    pub name: &'static str,
    role: Role,
    contender: Box<dyn Contender + 'a>,
    device: &'a RawDevice,
    case: &'a Case,
    software: bool,
    mode: Mode,
    effort: Effort,
    number: u32,
    first_frame: Duration,
    /// The Vulkan objects that it had made when timing began.
    objects: Option<u64>,
    samples: Vec<Sample>,
    spent: Duration,
}

impl<'a> Run<'a> {
    /// Prepares a contender and warms it up. `None` if it cannot run the case.
    pub fn start(
        library: &'a dyn Library,
        (name, role): (&'static str, Role),
        case: &'a Arc<Case>,
        mode: Mode,
        effort: Effort,
    ) -> Result<Option<Self>> {
        let start = Instant::now();
        let Some(contender) = library.prepare(name, case)? else { return Ok(None) };
        let (device, (number, first_frame, objects, samples, spent)) = (library.device(), Default::default());
        let software = device.is_software();
        let mut run = Run {
            name,
            role,
            contender,
            device,
            case,
            software,
            mode,
            effort,
            number,
            first_frame,
            objects,
            samples,
            spent,
        };
        run.restart()?;
        run.frame(false)?;
        run.first_frame = start.elapsed();
        // rdg has recordings to make for each frame in flight and each phase; the others prebuild theirs.
        let period = case.workload.period() as usize;
        run.frames(if role == Role::Ours { 6 * period } else { period - 1 }, effort.time / 3)?;
        run.objects = run.contender.counters().objects;
        Ok(Some(run))
    }

    /// Whether it has timed enough frames.
    pub fn is_done(&self) -> bool {
        self.spent >= self.effort.time && self.samples.len() >= self.effort.frames
    }

    /// Times some more frames.
    pub fn take_turn(&mut self) -> Result<()> {
        let start = Instant::now();
        let samples = self.frames(1, LONGEST_TURN.min(self.effort.time / TURNS))?;
        self.spent += start.elapsed();
        // The first frames of a turn find the processor's caches full of another contender.
        let cold = samples.len().div_ceil(5).min(samples.len() - 1);
        self.samples.extend(samples.into_iter().skip(cold));
        Ok(())
    }

    /// Takes the measurements that need no turns, and the output.
    pub fn finish(mut self) -> Result<Measurement> {
        let (case, samples, counters) = (self.case, std::mem::take(&mut self.samples), self.contender.counters());
        let held = if self.software { 0 } else { samples.len().min(15) };
        let held: Vec<_> = (0..held).map(|_| self.frame(true)).collect::<Result<_>>()?;
        let idle_cpu = (self.role == Role::Ours).then(|| self.frame(false).map(|_| idle_cpu())).transpose()?;

        // The output is checked last, so that anything cached has had its chance to go stale. All contenders end on
        // the same frame number, and where there is a history, on the same one.
        let period = case.workload.period();
        self.number = if period == 1 { LAST_FRAME - 1 } else { self.number };
        let allocations =
            (0..period).map(|_| self.allocations()).try_fold(0, |most, count| count.map(|n| n.max(most)))?;
        if period > 1 {
            self.restart()?;
            self.frames(2, Duration::ZERO)?;
        }
        let outputs = case.workload.outputs.iter().map(|&view| self.contender.read(view, self.number));
        Ok(Measurement {
            output: outputs.collect::<Result<Vec<_>>>()?.concat(),
            workload: case.workload.name.clone(),
            mode: self.mode,
            contender: self.name,
            host_us: median(samples.iter().map(|sample| sample.host)).expect("at least one frame is timed"),
            cpu_us: micros(samples.iter().map(|sample| sample.cpu).sum::<Duration>()) / samples.len() as f64,
            compile_us: median(samples.iter().filter_map(|sample| sample.compile)),
            gpu_us: median(samples.iter().chain(&held).filter_map(|sample| sample.gpu)),
            first_frame_ms: micros(self.first_frame) / 1000.0,
            idle_cpu,
            allocations,
            vulkan_objects: counters.objects.zip(self.objects).map(|(after, before)| after - before),
            transient_bytes: counters.transient_bytes,
            allocated_bytes: counters.allocated_bytes,
            frames: samples.len(),
            passes: case.steady.passes.len(),
            role: self.role,
        })
    }
}

#[derive(Default)]
struct Sample {
    host: Duration,
    cpu: Duration,
    compile: Option<Duration>,
    gpu: Option<Duration>,
}

impl Sample {
    fn add(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let (cpu, start) = (cpu_time(), Instant::now());
        work()?;
        self.host += start.elapsed();
        self.cpu += cpu_time() - cpu;
        Ok(())
    }
}

impl Run<'_> {
    fn restart(&mut self) -> Result<()> {
        self.number = 0;
        self.contender.run(&self.case.setup, 0)?;
        self.device.wait()?;
        self.contender.clean_up()
    }

    /// Steps to the next frame and describes it, which no contender is charged for.
    fn next(&mut self) -> Arc<Frame> {
        self.number += 1;
        match self.mode {
            Mode::Steady => self.case.steady.clone(),
            Mode::Changing => self.case.workload.changing(self.number.into()).expect("the workload changes").into(),
        }
    }

    /// With `held`, the device starts only when the whole frame is submitted, and its time is taken.
    fn frame(&mut self, held: bool) -> Result<Sample> {
        let (frame, mut sample) = (self.next(), Sample::default());
        let mut run = || sample.add(|| self.contender.run(&frame, self.number));
        if held {
            sample.gpu = Some(self.device.time(run)?);
        } else {
            run()?;
            self.device.wait()?;
        }
        sample.add(|| self.contender.clean_up())?;
        let counters = self.contender.counters();
        if let Some(ran) = counters.passes {
            ensure!(ran == frame.passes.len(), "{ran} of {} passes ran", frame.passes.len());
        }
        Ok(Sample { compile: counters.compile, ..sample })
    }

    fn frames(&mut self, at_least: usize, time: Duration) -> Result<Vec<Sample>> {
        let (start, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < at_least || start.elapsed() < time {
            // A software driver that started to draw would take the core from the thread being timed.
            samples.push(self.frame(self.software)?);
        }
        Ok(samples)
    }

    fn allocations(&mut self) -> Result<u64> {
        let frame = self.next();
        let (result, count) = heap::count(|| {
            self.contender.run(&frame, self.number)?;
            self.device.wait()?;
            self.contender.clean_up()
        });
        result.map(|()| count)
    }
}

fn cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn idle_cpu() -> f64 {
    const SLEEP: Duration = Duration::from_millis(50);
    let before = cpu_time();
    std::thread::sleep(SLEEP);
    (cpu_time() - before).div_duration_f64(SLEEP)
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1000.0
}

fn median(times: impl IntoIterator<Item = Duration>) -> Option<f64> {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_unstable();
    times.get(times.len() / 2).copied().map(micros)
}
