//! GPU times in the Trace Event format, which Perfetto and `chrome://tracing` open.

use serde_json::json;

use super::{PassTime, words};
use crate::model::Queue;

/// The times of one frame as a trace for <https://ui.perfetto.dev>.
///
/// Slices on one track must nest, and the passes of a level merely overlap, so each queue gets as many tracks as it
/// had passes in flight.
pub fn trace(times: &[PassTime]) -> String {
    let mut events = vec![json!({ "ph": "M", "name": "process_name", "pid": 1, "args": { "name": "GPU" } })];
    let mut first_track = 1;
    for queue in Queue::ALL {
        let mut times: Vec<&PassTime> = times.iter().filter(|time| time.queue == queue).collect();
        times.sort_by(|one, other| one.start_ns.total_cmp(&other.start_ns));
        let mut busy_until: Vec<f64> = Vec::new();
        for time in times {
            // Viewers count whole nanoseconds; rounding here keeps slices that touch from overlapping there.
            let (start, end) = (time.start_ns.round(), time.end_ns.max(time.start_ns).round());
            let lane = busy_until.iter().position(|&busy| busy <= start).unwrap_or(busy_until.len());
            let track = first_track + lane;
            if lane == busy_until.len() {
                let name = format!("{} queue", words::queue(queue));
                events.push(
                    json!({ "ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": { "name": name } }),
                );
                busy_until.push(end);
            }
            busy_until[lane] = end;
            events.push(json!({
                "ph": "X", "name": time.name, "cat": "pass", "pid": 1, "tid": track,
                "ts": start / 1e3, "dur": (end - start) / 1e3,
                "args": { "pass": time.pass, "scope": time.scopes.join("/") },
            }));
        }
        first_track += busy_until.len();
    }
    let events: Vec<String> = events.iter().map(ToString::to_string).collect();
    format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}
