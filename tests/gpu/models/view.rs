//! `rdg view` in a real window, on an X server of the test's own, driven by `xdotool`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::*;

/// Ends its process when a test fails.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct Desktop<'a> {
    folder: &'a Path,
    display: String,
    _server: Process,
}

impl<'a> Desktop<'a> {
    fn start(folder: &'a Path) -> Self {
        let mut server = Command::new("Xvfb");
        server
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "320x240x24", "-fbdir"])
            .arg(folder);
        let mut server = Process(server.stdout(Stdio::piped()).spawn().expect("`scripts/setup --tests` installs Xvfb"));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().expect("Xvfb starts").unwrap();
        Self { folder, display: format!(":{number}"), _server: server }
    }

    fn xdotool(&self, arguments: &str) -> String {
        let output = Command::new("xdotool").env("DISPLAY", &self.display).args(arguments.split(' ')).output();
        String::from_utf8(output.expect("`scripts/setup --tests` installs xdotool").stdout).unwrap()
    }

    /// How many pixels on the screen are bright in red alone, and in green alone.
    fn red_and_green(&self) -> [usize; 2] {
        // An XWD file: a header, a table of colours, then BGRX pixels.
        let file = fs::read(self.folder.join("Xvfb_screen0")).unwrap();
        let field = |index: usize| u32::from_be_bytes(file[4 * index..][..4].try_into().unwrap()) as usize;
        let pixels = file[field(0) + 12 * field(19)..].chunks(4);
        [(2, 1), (1, 2)].map(|(on, off)| pixels.clone().filter(|bgr| bgr[on] > 200 && bgr[off] < 180).count())
    }

    fn log(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    #[track_caller]
    fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed() < Duration::from_secs(120), "never saw that {what}\n{}", self.log("stderr"));
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

#[test]
fn the_window_orbits_resizes_reloads_and_reports_its_passes() {
    let folder = tempfile::tempdir().unwrap();
    let desktop = Desktop::start(folder.path());
    save(folder.path(), &square([1.0, 0.0, 0.0, 1.0]));
    let log = |name| File::create(folder.path().join(name)).unwrap();
    let mut command =
        rdg(folder.path(), "view square.gltf --size 128x128 --sky none --samples 2 --validate --eye 0,0,4 --fov 90");
    command.env("DISPLAY", &desktop.display).stdout(log("stdout")).stderr(log("stderr"));
    let mut viewer = Process(command.spawn().unwrap());
    let shows = |what, red: f64, green: f64| {
        let near = |count: usize, area: f64| (count as f64 - area).abs() <= 0.12 * area;
        desktop.until(what, || {
            desktop.red_and_green().into_iter().zip([red, green]).all(|(count, area)| near(count, area))
        });
    };
    let window = |action: &str| desktop.xdotool(&format!("search --name ^rdg: {action}"));

    // The square is a quarter of the window's height.
    shows("the square is drawn", 32.0 * 32.0, 0.0);
    desktop.until("the picture comes to rest", || window("getwindowname").trim().ends_with("still"));
    window("windowsize 256 224");
    shows("it follows the window's size", 56.0 * 56.0, 0.0);

    // A drag of a third of the height turns by 60 degrees, which about halves the square.
    window("windowfocus mousemove 100 100 mousedown 1 mousemove 175 100 mouseup 1");
    shows("it orbits", 0.55 * 56.0 * 56.0, 0.0);
    // winit takes both the press and the release of a synthetic wheel button for a notch.
    desktop.xdotool("key f click 4");
    desktop.until("it zooms", || desktop.red_and_green()[0] > 62 * 62);
    desktop.xdotool("key f");

    fs::write(folder.path().join("square.gltf"), "{").unwrap();
    desktop.until("a damaged model is reported", || desktop.log("stderr").contains("warning: square.gltf: not valid"));
    shows("the last good model stays", 56.0 * 56.0, 0.0);
    save(folder.path(), &square([0.0, 1.0, 0.0, 1.0]));
    shows("the saved model is shown", 0.0, 56.0 * 56.0);

    desktop.xdotool("key t");
    desktop.until("the passes are timed", || desktop.log("stdout").contains("tone map"));
    desktop.xdotool("key q");
    desktop.until("it quits", || viewer.0.try_wait().unwrap().is_some());
    assert!(viewer.0.wait().unwrap().success(), "{}", desktop.log("stderr"));
}

#[test]
fn without_a_display_it_says_so() {
    let output = rdg(Path::new("."), "view").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot open a window"));
}
