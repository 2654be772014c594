//! Runtimes under the validation layer and the plan checker.

use std::ops::{Deref, DerefMut};

use rdg::{Config, Messages, Plan, Planner, Profile, Runtime, UserError};

/// The checker as a hook for [`Runtime::on_plan`], for a runtime that is adopted or runs with no layer.
///
/// # Errors
///
/// The [`Fault`](crate::Fault) of the plan.
pub fn prove(plan: &Plan) -> Result<(), UserError> {
    crate::check(plan)?;
    Ok(())
}

/// Makes a runtime under the validation layer, with its synchronisation checks. A frame whose plan the checker
/// faults fails with [`rdg::Error::Rejected`], and none of it runs.
///
/// # Errors
///
/// Those of [`Runtime::new`], which include a missing layer.
pub fn validated(mut config: Config) -> rdg::Result<(Runtime, Report)> {
    config.device.validate = true;
    let mut runtime = Runtime::new(config)?;
    runtime.on_plan(prove);
    let report = Report(runtime.device().messages());
    Ok((runtime, report))
}

/// What the validation layer has to say about a [`validated`] runtime.
#[must_use = "nobody sees the layer's messages unless the report is finished"]
pub struct Report(Messages);

/// The messages of the validation layer.
#[derive(Debug, thiserror::Error)]
#[error("the validation layer reported:\n{}", .0.join("\n"))]
pub struct Complaints(pub Vec<String>);

impl Report {
    /// Call it after the runtime and its resources are dropped, so that leaks count too.
    ///
    /// # Errors
    ///
    /// Every message that has not been [taken](Messages::take).
    pub fn finish(&self) -> Result<(), Complaints> {
        let messages = self.0.take();
        if messages.is_empty() { Ok(()) } else { Err(Complaints(messages)) }
    }
}

/// A [`validated`] runtime for a test. Dropping it panics if the layer has said anything.
pub struct TestRuntime {
    // Fields are dropped in order, so the verdict covers the runtime's own clean-up.
    runtime: Runtime,
    _verdict: Verdict,
}

struct Verdict(Report);

impl Drop for Verdict {
    fn drop(&mut self) {
        match self.0.finish() {
            Err(complaints) if std::thread::panicking() => eprintln!("{complaints}"),
            Err(complaints) => panic!("{complaints}"),
            Ok(()) => {}
        }
    }
}

impl Deref for TestRuntime {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl DerefMut for TestRuntime {
    fn deref_mut(&mut self) -> &mut Runtime {
        &mut self.runtime
    }
}

/// A runtime for a test, with the default configuration.
///
/// # Panics
///
/// If there is no device or no validation layer: a test never skips.
#[track_caller]
pub fn runtime() -> TestRuntime {
    runtime_with(Config::default())
}

/// Like [`runtime`], with a configuration.
#[track_caller]
pub fn runtime_with(config: Config) -> TestRuntime {
    match validated(config) {
        Ok((runtime, report)) => TestRuntime { runtime, _verdict: Verdict(report) },
        Err(error) => panic!("{error}"),
    }
}

/// A planner for a simulated device with this many queues, which checks the plan of every graph that it executes.
pub fn planner(queues: u32) -> Planner {
    let mut planner = Planner::new(Profile::simulated(queues));
    planner.on_plan(prove);
    planner
}
