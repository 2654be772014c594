//! Tests of the compiler and the checker that need no device.

mod mutation;
mod oracle;
mod random;
