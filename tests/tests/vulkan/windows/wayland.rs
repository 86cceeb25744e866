//! Wayland surfaces, under a headless weston.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use ash::khr;
use tuff_tests::{Driver, Gpu, Picture, loader, vk};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_compositor::WlCompositor;
use wayland_client::protocol::wl_registry::{Event, WlRegistry};
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle, delegate_noop};

use super::present_pattern;

const SOCKET: &str = "wayland-test";
const BARE_DESKTOP: &str = "[shell]\npanel-position=none\nstartup-animation=none\n";

/// A process that ends when dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        match attempt() {
            Some(value) => return value,
            None => thread::sleep(Duration::from_millis(50)),
        }
    }
    panic!("gave up waiting for {what}")
}

struct Weston {
    _process: Process,
    folder: tempfile::TempDir,
}

impl Weston {
    /// The screen has the size of vkcube's window, which therefore fills it.
    fn start() -> (Self, UnixStream) {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("weston.ini");
        fs::write(&config, BARE_DESKTOP).unwrap();
        let process = Command::new("weston")
            .args("--backend=headless-backend.so --use-pixman --width=500 --height=500".split(' '))
            .args(["--debug", "--socket", SOCKET, "--config"])
            .arg(config)
            .env("XDG_RUNTIME_DIR", folder.path())
            .stderr(Stdio::null())
            .spawn();
        let weston =
            Self { _process: Process(process.expect("weston starts; `make test` installs it")), folder };
        let socket = eventually("weston", || UnixStream::connect(weston.folder.path().join(SOCKET)).ok());
        (weston, socket)
    }

    fn client(&self, program: &str) -> Command {
        let mut command = Driver::current().command(program);
        command
            .env("XDG_RUNTIME_DIR", self.folder.path())
            .env("WAYLAND_DISPLAY", SOCKET)
            .stdout(Stdio::null());
        command
    }

    fn screenshot(&self) -> Picture<[u8; 4]> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = self.client("weston-screenshooter");
        assert!(
            command.current_dir(&folder).env("XDG_PICTURES_DIR", folder.path()).status().unwrap().success()
        );
        Picture::load_png(&files_in(folder.path())[0])
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn the_compositor_shows_the_frames_that_vkcube_presents() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let (weston, _) = Weston::start();
    let frames = tempfile::tempdir().unwrap();
    let cube = Process(weston.client("vkcube-wayland").env("TUFF_FRAMES", frames.path()).spawn().unwrap());
    // By now every buffer has been released and used again.
    eventually("20 frames", || (files_in(frames.path()).len() > 20).then_some(()));
    let screen = weston.screenshot();
    let finished = files_in(frames.path()).len();
    eventually("one more frame", || (files_in(frames.path()).len() > finished).then_some(()));
    drop(cube);

    assert!(screen.count(|[red, _, blue, _]| red != blue) > 1000, "the screen shows no coloured cube");
    let mut recent = files_in(frames.path()).into_iter().take(finished).skip(10);
    assert!(
        recent.any(|path| Picture::load_png(&path).texels == screen.texels),
        "the screen shows no recent frame"
    );
}

struct Ignored;

impl Dispatch<WlRegistry, GlobalListContents> for Ignored {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}
delegate_noop!(Ignored: WlCompositor);
delegate_noop!(Ignored: ignore WlSurface);

#[test]
fn a_hidden_window_goes_on_and_a_dead_compositor_is_a_lost_surface() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let (weston, socket) = Weston::start();
    let connection = Connection::from_socket(socket).unwrap();
    let (globals, queue) = registry_queue_init::<Ignored>(&connection).unwrap();
    let compositor: WlCompositor = globals.bind(&queue.handle(), 1..=1, ()).unwrap();
    // With no role it is never shown, and gets no frame callback.
    let window = compositor.create_surface(&queue.handle(), ());

    let gpu = Gpu::open();
    let info = vk::WaylandSurfaceCreateInfoKHR::default().display(connection.backend().display_ptr().cast());
    let functions = khr::wayland_surface::Instance::new(loader(), &gpu.instance);
    // SAFETY: the connection and the window outlive the `Gpu`.
    let surface =
        unsafe { functions.create_wayland_surface(&info.surface(window.id().as_ptr().cast()), None) };
    let swapchain = gpu.swapchain(surface.unwrap(), 65, 40);
    for frame in 0..3 {
        assert_eq!(present_pattern(&gpu, &swapchain, frame), Ok(false));
    }
    drop(weston);
    assert_eq!(present_pattern(&gpu, &swapchain, 3), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
}
