//! Tests of the runtime on a device, under the validation layer and the plan checker.

mod allocations;
mod failures;
mod features;
mod frames;
mod kit;
mod optional;
mod random;
mod refusals;
mod replay;
mod scenarios;
mod shim;
