//! Shader compilation, permutations, caching and reload for rdg.
