//! Signals that would otherwise end the command with drafts of its output still on the disk.

use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// SIGHUP is left alone, since a handler would undo `nohup`.
pub fn watch() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    thread::spawn(move || {
        // Once SIGXFSZ is caught, a write past the limit on file sizes fails like any other.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            rdg_assets::Outputs::abandon_all(|| _ = emulate_default_handler(signal));
        }
    });
    Ok(())
}
