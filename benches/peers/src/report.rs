//! Prints the measurements, and holds them against the targets.

use crate::contenders::Role;
use crate::measure::{Measurement, Mode};

const MIB: f64 = (1 << 20) as f64;
const HEADLINE: [&str; 3] = ["frame-200", "frame-2000", "deferred"];

fn mode_name(mode: Mode) -> &'static str {
    if mode == Mode::Steady { "steady" } else { "changing" }
}

pub fn heading(workload: &str, mode: Mode) -> String {
    let title = format!("{workload}, {}", mode_name(mode));
    let columns = ["host us", "all CPU us", "compile us", "GPU us", "first ms", "mallocs", "transient", "allocated"];
    format!("\n{title:<24}{}", columns.map(|column| format!("{column:>12}")).concat())
}

pub fn row(m: &Measurement) -> String {
    let number = |value: Option<f64>| value.map_or(String::new(), |value| format!("{value:.1}"));
    let size = |bytes: Option<u64>| bytes.map_or(String::new(), |bytes| format!("{:.2} MiB", bytes as f64 / MIB));
    let cells = [
        number(Some(m.host_us)),
        number(Some(m.cpu_us)),
        number(m.compile_us),
        number(m.gpu_us),
        number(Some(m.first_frame_ms)),
        m.allocations.to_string(),
        size(m.transient_bytes),
        size(m.allocated_bytes),
    ];
    format!("  {:<22}{}", m.contender, cells.map(|cell| format!("{cell:>12}")).concat()).trim_end().into()
}

/// A line for each target whose measurements were taken.
pub fn targets(all: &[Measurement]) -> Vec<String> {
    let mut targets = Targets { all, lines: Vec::new() };
    let mut workloads: Vec<_> = all.iter().map(|m| m.workload.as_str()).collect();
    workloads.dedup();
    let checks: [fn(&mut Targets, &str) -> Option<()>; 9] = [
        |t, workload| t.against_peers(workload, Mode::Steady, 10.0),
        |t, workload| t.against_peers(workload, Mode::Changing, 2.0),
        |t, workload| t.nothing_made(workload),
        |t, workload| t.closures(workload),
        |t, workload| t.compile(workload),
        |t, workload| t.compile_growth(workload),
        |t, workload| t.gpu(workload),
        |t, workload| t.memory(workload),
        |t, workload| t.idle(workload),
    ];
    for check in checks {
        for workload in &workloads {
            check(&mut targets, workload);
        }
    }
    targets.lines
}

/// Each check returns `None`, and adds no line, when it does not apply or a measurement is missing.
struct Targets<'a> {
    all: &'a [Measurement],
    lines: Vec<String>,
}

impl<'a> Targets<'a> {
    fn of(&self, workload: &str, mode: Mode, contender: &str) -> Option<&'a Measurement> {
        self.all.iter().find(|m| (m.workload.as_str(), m.mode, m.contender) == (workload, mode, contender))
    }

    fn add(&mut self, holds: bool, workload: &str, text: String) -> Option<()> {
        self.lines.push(format!("  {:<7}{workload:<14}{text}", if holds { "holds" } else { "MISSED" }));
        Some(())
    }

    /// On other workloads than the headline ones, rdg need only be the fastest.
    fn against_peers(&mut self, workload: &str, mode: Mode, headline_factor: f64) -> Option<()> {
        let peers = self.all.iter().filter(|m| m.workload == workload && m.mode == mode && m.role == Role::Peer);
        let best = peers.min_by(|a, b| a.host_us.total_cmp(&b.host_us))?;
        let ratio = best.host_us / self.of(workload, mode, "rdg")?.host_us;
        let wanted = if HEADLINE.contains(&workload) { headline_factor } else { 1.0 };
        let one_queue = self.of(workload, mode, "rdg-one-queue").map(|ours| best.host_us / ours.host_us);
        let one_queue = one_queue.map(|ratio| format!("; {ratio:.2} on one queue")).unwrap_or_default();
        let (mode, best) = (mode_name(mode), best.contender);
        self.add(
            ratio >= wanted,
            workload,
            format!("{mode}: {ratio:.2} times as fast as {best} (at least {wanted}){one_queue}"),
        )
    }

    fn nothing_made(&mut self, workload: &str) -> Option<()> {
        let ours = self.of(workload, Mode::Steady, "rdg")?;
        let (allocations, objects) = (ours.allocations, ours.vulkan_objects?);
        let text = format!("steady: {allocations} heap allocations, {objects} Vulkan objects created (none)");
        self.add(allocations + objects == 0, workload, text)
    }

    fn closures(&mut self, workload: &str) -> Option<()> {
        HEADLINE.contains(&workload).then_some(())?;
        let ours = self.of(workload, Mode::Steady, "rdg-closures")?.host_us;
        let against = |contender| Some(ours / self.of(workload, Mode::Steady, contender)?.host_us);
        let ratio = against("ash")?;
        let others =
            ["ash-general", "ash-replanned"].map(|name| against(name).map(|by| format!("; {by:.2} of {name}")));
        let others: String = others.into_iter().flatten().collect();
        self.add(ratio <= 1.3, workload, format!("closures: {ratio:.2} of the time of ash (at most 1.3){others}"))
    }

    fn compile(&mut self, workload: &str) -> Option<()> {
        HEADLINE.contains(&workload).then_some(())?;
        let time = |contender| self.of(workload, Mode::Changing, contender)?.compile_us;
        let ratio = ["vulkano-rebuilt", "vulkano-pushed"].into_iter().filter_map(time).reduce(f64::min)? / time("rdg")?;
        self.add(ratio >= 3.0, workload, format!("compile: {ratio:.2} times as fast as vulkano (at least 3)"))
    }

    fn compile_growth(&mut self, workload: &str) -> Option<()> {
        (workload == "frame-20000").then_some(())?;
        let per_pass = |name| self.of(name, Mode::Changing, "rdg").and_then(|m| Some(m.compile_us? / m.passes as f64));
        let ratio = per_pass(workload)? / per_pass("frame-200")?;
        self.add(ratio <= 1.5, workload, format!("compile: {ratio:.2} of the cost per pass at 200 (at most 1.5)"))
    }

    fn gpu(&mut self, workload: &str) -> Option<()> {
        (workload == "frame-200").then_some(())?;
        let time = |contender| self.of(workload, Mode::Steady, contender)?.gpu_us;
        let ratio = time("rdg")? / time("ash")?;
        self.add(ratio <= 1.1, workload, format!("GPU: {ratio:.2} of the time of ash (at most 1.1)"))
    }

    /// Every peer keeps an image for each texture, as `ash-replanned` does.
    fn memory(&mut self, workload: &str) -> Option<()> {
        (workload == "frame-2000").then_some(())?;
        for mode in [Mode::Steady, Mode::Changing] {
            let bytes = |contender| Some(self.of(workload, mode, contender)?.transient_bytes? as f64);
            if let Some(ratio) = bytes("ash-replanned").zip(bytes("rdg")).map(|(theirs, ours)| theirs / ours) {
                let text = format!("{}: 1/{ratio:.1} of the peers' transient memory (at most 1/40)", mode_name(mode));
                self.add(ratio >= 40.0, workload, text);
            }
        }
        Some(())
    }

    /// Judged where recording threads have just worked.
    fn idle(&mut self, workload: &str) -> Option<()> {
        (workload == "frame-2000").then_some(())?;
        let percent = 100.0 * self.of(workload, Mode::Changing, "rdg")?.idle_cpu?;
        self.add(percent < 5.0, workload, format!("idle: {percent:.1}% of a core (under 5%)"))
    }
}
