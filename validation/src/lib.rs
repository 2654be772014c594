//! The plan checker and test harness of rdg.
//!
//! [`check`] proves a [`Plan`](rdg::Plan) safe with no device. [`validated`] makes a runtime on which the checker sees
//! every plan and the Vulkan validation layer every call; [`runtime`] and [`planner`] are its forms for tests.
//!
//! ```
//! let mut planner = rdg::Planner::new(rdg::Profile::simulated(3));
//! let mut graph = planner.graph();
//! let numbers = graph.buffer_from("numbers", &[1u32, 2, 3]);
//! let _readback = graph.read_back(numbers);
//! let mut plan = graph.plan()?;
//! assert_eq!(rdg_validation::check(&plan)?.passes, 2);
//!
//! plan.submissions[0].batches[1].before.clear();
//! assert_eq!(rdg_validation::check(&plan).unwrap_err().rule, rdg_validation::Rule::Race);
//! # Ok::<(), rdg::UserError>(())
//! ```

mod check;
mod harness;
pub mod random;
pub mod sky;
pub mod workloads;

pub use check::{Fault, Proof, Rule, check};
pub use harness::{Complaints, Report, TestRuntime, planner, prove, runtime, runtime_with, validated};
