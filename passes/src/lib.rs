//! Copy, mip, sky-light and mesh passes for rdg.
