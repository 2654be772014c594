//! A compiled frame as plain data, each decision with its reason.

mod data;

pub use data::*;
