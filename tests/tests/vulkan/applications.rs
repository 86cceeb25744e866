//! The Khronos tools, unmodified, under an X server of the test's own.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::*;

const VALIDATION: (&str, &str) = ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
/// The lavapipe of Debian and Ubuntu: slow, but an independent opinion on what a frame should look like.
const SYSTEM_LAVAPIPE: [&str; 2] =
    ["/usr/share/vulkan/icd.d/lvp_icd.x86_64.json", "/usr/share/vulkan/icd.d/lvp_icd.json"];

/// Requires success, and returns all that was printed.
fn output_of(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs it"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} ended with {}:\n{text}", output.status);
    text
}

#[track_caller]
fn assert_no_complaint(output: &str) {
    let complains =
        |line: &&str| line.starts_with("tuff ") || line.contains("VUID") || line.contains("UNASSIGNED-");
    assert_eq!(output.lines().find(complains), None);
}

/// Where vkcube puts its window, and how large.
const CORNER: u32 = 100;
const WINDOW: u32 = 500;

/// A vkcube that runs until it is dropped.
struct Cube<'a> {
    process: std::process::Child,
    server: &'a Xvfb,
}

impl<'a> Cube<'a> {
    fn start(driver: &Driver, server: &'a Xvfb) -> Self {
        let process =
            server.command(driver, "vkcube").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { process, server }
    }

    /// Waits until the window shows a cube on its grey background.
    fn wait_for_size(&mut self, width: u32, height: u32) {
        const BACKGROUND: [u8; 4] = [51, 51, 51, 255];
        let start = Instant::now();
        loop {
            let screen = self.view();
            let is_drawn = screen.at(width - 1, height - 1) == BACKGROUND
                && screen.at(width / 2, height / 2) != BACKGROUND;
            if is_drawn
                && screen.at(width, height - 1) != BACKGROUND
                && screen.at(width - 1, height) != BACKGROUND
            {
                return;
            }
            assert_eq!(self.process.try_wait().unwrap(), None, "vkcube ended");
            assert!(start.elapsed() < PATIENCE, "vkcube never showed a frame of {width}x{height}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// The screen from the window's corner on.
    fn view(&self) -> Picture<[u8; 4]> {
        let screen = self.server.screenshot();
        Picture::from_fn(screen.width - CORNER, screen.height() - CORNER, |x, y| {
            screen.at(CORNER + x, CORNER + y)
        })
    }

    /// Stops the spin with the space bar, and waits until the window has stood still for a while.
    fn still_frame(&mut self) -> Picture<[u8; 4]> {
        self.wait_for_size(WINDOW, WINDOW);
        self.xdotool("key space");
        let mut last = self.view();
        loop {
            std::thread::sleep(Duration::from_millis(500));
            let view = self.view();
            if view == last {
                return Picture::from_fn(WINDOW, WINDOW, |x, y| view.at(x, y));
            }
            last = view;
        }
    }

    /// Points at the window and acts on it.
    fn xdotool(&self, action: &str) -> String {
        let line = format!("xdotool mousemove {CORNER} {CORNER} {action}");
        output_of(&mut self.server.command(Driver::current(), &line))
    }

    fn resize(&mut self, width: u32, height: u32) {
        let location = self.xdotool("getmouselocation");
        let (_, window) = location.trim().split_once("window:").expect("xdotool names the window");
        self.xdotool(&format!("windowsize {window} {width} {height}"));
        self.wait_for_size(width, height);
    }
}

impl Drop for Cube<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn vulkaninfo_describes_the_device_and_validation_has_nothing_to_say() {
    let (server, name) = (Xvfb::start(), Gpu::open().name());
    let output = output_of(server.command(Driver::current(), "vulkaninfo --show-formats").envs([VALIDATION]));
    for expected in [&name, "PHYSICAL_DEVICE_TYPE_CPU", "VK_KHR_xcb_surface", "FORMAT_B8G8R8A8_UNORM"] {
        assert!(output.contains(expected), "no {expected} in:\n{output}");
    }
    assert_no_complaint(&output);
}

#[test]
fn both_cubes_run_and_validation_has_nothing_to_say() {
    let (server, name) = (Xvfb::start(), Gpu::open().name());
    for line in [
        "vkcube --c 10",
        "vkcubepp --c 10",
        "vkcube --c 10 --validate",
        "vkcubepp --c 10 --validate --use_staging",
    ] {
        let output = output_of(&mut server.command(Driver::current(), line));
        assert!(output.contains(&name), "{line} ran elsewhere:\n{output}");
        assert_no_complaint(&output);
    }
}

#[test]
fn vkcube_follows_its_window_through_resizes() {
    let server = Xvfb::start();
    let mut cube = Cube::start(Driver::current(), &server);
    cube.wait_for_size(WINDOW, WINDOW);
    for (width, height) in [(651, 333), (64, 490), (300, 200)] {
        cube.resize(width, height);
    }
}

#[test]
fn vkcube_looks_as_it_does_on_lavapipe() {
    const FRAMES_IN_A_TURN: u32 = 90;
    if Driver::current().skips_tuff_test() {
        return;
    }
    let manifest = SYSTEM_LAVAPIPE.into_iter().find(|path| Path::new(path).exists());
    let lavapipe = Driver::with_manifest(manifest.expect("`make test` installs mesa-vulkan-drivers"));
    let (server, frames) = (Xvfb::start(), tempfile::tempdir().unwrap());
    let expected = Cube::start(&lavapipe, &server).still_frame();
    let line = format!("vkcube --c {FRAMES_IN_A_TURN}");
    output_of(server.command(Driver::current(), &line).env("TUFF_FRAMES", frames.path()));
    // Lavapipe stopped at some step of the turn, so one of the frames is its twin.
    let opaque = |frame: Picture<[u8; 4]>| Picture {
        texels: frame.texels.iter().map(|&[r, g, b, _]| [r, g, b, 255]).collect(),
        ..frame
    };
    let frames =
        frames.path().read_dir().unwrap().map(|file| opaque(Picture::load_png(&file.unwrap().path())));
    let closest = frames.map(|frame| frame.share_differing(&expected, 3)).fold(1.0, f64::min);
    assert!(closest < 0.001, "{:.2}% of the pixels of the closest frame differ", 100.0 * closest);
}
