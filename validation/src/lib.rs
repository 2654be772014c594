//! The plan checker and test harness of rdg.

pub mod workloads;
