//! The `rdg` command.

fn main() {}
