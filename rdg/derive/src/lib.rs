//! Derive macros for rdg's shader parameters.
