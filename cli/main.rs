//! The `rdg` command: arguments, progress and messages. One file a subcommand.

mod bake;
mod demo;
mod devices;
mod gpu;
mod plan;
mod rehearsal;
mod render;
mod save;
mod shaders;
#[cfg(unix)]
mod signals;
mod stage;
#[cfg(feature = "view")]
mod view;

use std::error::Error;
use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// What a subcommand returns. An error is printed once, and its message must name the file and the cause.
type Result<T = (), E = Box<dyn Error>> = std::result::Result<T, E>;

#[derive(Parser)]
#[command(name = "rdg", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Bake the built-in sky, draw the built-in scene and dump their graphs; needs no input
    Demo(demo::Args),
    /// Turn skies into image-based lighting: a specular cube, SH and a preview
    Bake(bake::Args),
    /// Draw a glTF scene under a sky, into a picture
    Render(render::Args),
    /// Show a glTF scene in a window
    #[cfg(feature = "view")]
    View(view::Args),
    /// Check, explain, draw or compare saved plans; needs no GPU
    #[command(subcommand)]
    Plan(plan::Tool),
    /// Compile and list the built-in shader permutations
    Shaders(shaders::Args),
    /// List the Vulkan devices, best first
    Devices,
}

/// Wrong usage that only shows after parsing. It exits with 2, like what the parser refuses.
#[derive(Debug)]
struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for Usage {}

/// Prints a line of results. A reader that has left, such as `head`, is no failure.
fn print(line: impl fmt::Display) -> Result {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(format!("standard output: {error}").into()),
        _ => Ok(()),
    }
}

fn run(command: Command) -> Result {
    #[cfg(unix)]
    signals::watch()?;
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Bake(args) => bake::run(args),
        Command::Render(args) => render::run(args),
        #[cfg(feature = "view")]
        Command::View(args) => view::run(args),
        Command::Plan(tool) => plan::run(tool),
        Command::Shaders(args) => shaders::run(args),
        Command::Devices => devices::run(),
    }
}

fn main() -> ExitCode {
    // Under RUST_BACKTRACE, spirq takes a backtrace at each look-up, some milliseconds a shader. Panics keep theirs.
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("RUST_LIB_BACKTRACE", "0") };
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}
