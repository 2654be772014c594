//! Tests of the runtime on a device, under the validation layer and the plan checker.

mod random;
