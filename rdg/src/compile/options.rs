//! The switches of the compiler and the runtime.

/// Which optimisations and aids are on. Every combination gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Drop passes whose results nothing needs.
    pub cull: bool,
    /// Run each pass as early as its inputs allow, not in the order of declaration.
    pub reorder: bool,
    /// Let raster passes with the same attachments share a render pass.
    pub merge: bool,
    /// Let transient resources share memory.
    pub alias: bool,
    /// Use the compute and transfer queues for passes that ask for them.
    pub async_queues: bool,
    /// Reuse plans and command buffers of earlier frames.
    pub replay: bool,
    /// Give each pass a level of its own, behind a barrier on everything. Off by default.
    pub full_barriers: bool,
    /// Run passes in a random legal order drawn from this seed, to expose undeclared dependencies.
    pub shuffle: Option<u64>,
    /// Time each pass on the device. Off by default.
    pub timing: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            cull: true,
            reorder: true,
            merge: true,
            alias: true,
            async_queues: true,
            replay: true,
            full_barriers: false,
            ..Options::NAIVE
        }
    }
}

impl Options {
    /// No optimisation at all: the order of declaration, full barriers, and memory for each resource.
    pub const NAIVE: Options = Options {
        cull: false,
        reorder: false,
        merge: false,
        alias: false,
        async_queues: false,
        replay: false,
        full_barriers: true,
        shuffle: None,
        timing: false,
    };
}
