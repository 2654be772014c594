//! A compiled frame as plain data, each decision with its reason, and the tools that explain one.
//!
//! The tools need no device. They index into a plan freely, so they may panic on one that was edited by hand, but
//! never on one from the compiler or from [`Plan::from_json`].

mod bounds;
mod budget;
mod data;
mod diff;
mod dot;
mod file;
mod html;
mod index;
mod reasons;
#[cfg(test)]
mod tests;
mod trace;
mod watch;
mod why;
mod words;

pub use budget::{Budget, OverBudget};
pub use data::*;
pub use diff::Diff;
pub use file::FileError;
pub use trace::trace;
pub(crate) use watch::Spot;
pub use watch::Watch;
pub use why::UnknownName;
