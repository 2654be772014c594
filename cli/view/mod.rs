//! `rdg view`: a scene in a window.

mod controls;
mod viewer;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use self::viewer::Viewer;
use crate::Result;
use crate::gpu::GpuOptions;
use crate::stage::{StageOptions, parse_size};

/// How often an idle window looks for changed files.
const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = controls::HELP)]
pub struct Args {
    /// A .gltf or .glb file, which is read again whenever it is saved [default: the built-in scene]
    #[arg(value_name = "SCENE")]
    model: Option<PathBuf>,
    /// The window's first width and height
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    size: [u32; 2],
    /// While nothing moves, refine the picture over this many frames, then rest
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    #[command(flatten)]
    stage: StageOptions,
    #[command(flatten)]
    gpu: GpuOptions,
}

struct App<'a> {
    args: &'a Args,
    viewer: Option<Viewer<'a>>,
    outcome: Result,
}

pub fn run(args: Args) -> Result {
    let events = EventLoop::new()
        .map_err(|error| format!("cannot open a window ({error}); `rdg render` draws without a display"))?;
    let mut app = App { args: &args, viewer: None, outcome: Ok(()) };
    events.run_app(&mut app)?;
    app.outcome
}

impl App<'_> {
    /// Keeps the first failure, and leaves the loop on it.
    fn settle(&mut self, events: &ActiveEventLoop, outcome: Result) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            events.exit();
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.viewer.is_none() {
            let opened = Viewer::open(self.args, events).map(|viewer| self.viewer = Some(viewer));
            self.settle(events, opened);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let outcome = self.viewer.as_mut().map_or(Ok(()), |viewer| viewer.handle(events, event));
        self.settle(events, outcome);
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if let Some(viewer) = &mut self.viewer {
            viewer.follow_files();
        }
        events.set_control_flow(ControlFlow::wait_duration(POLL));
    }

    /// The swapchain must go while the display is still connected.
    fn exiting(&mut self, events: &ActiveEventLoop) {
        let closed = self.viewer.take().map_or(Ok(()), Viewer::close);
        self.settle(events, closed);
    }
}
