//! xcb and Xlib windows, checked on the server's screen.

use std::ffi::{CString, c_char};

use ash::khr;
use tuff_tests::{Driver, Gpu, Xvfb, loader, vk};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{self, ConnectionExt};
use x11rb::xcb_ffi::XCBConnection;

use super::{pattern, present_pattern};

/// Make it before the [`Gpu`], whose surfaces must not outlive its connection.
struct Window {
    connection: XCBConnection,
    id: xproto::Window,
    area: xproto::Rectangle,
}

const SMALL: xproto::Rectangle = xproto::Rectangle { x: 20, y: 10, width: 301, height: 67 };

fn display_name(server: &Xvfb) -> CString {
    CString::new(server.display.clone()).unwrap()
}

impl Window {
    fn new(server: &Xvfb, area: xproto::Rectangle) -> Self {
        let (connection, screen) = XCBConnection::connect(Some(&display_name(server))).unwrap();
        let (id, root) = (connection.generate_id().unwrap(), connection.setup().roots[screen].root);
        let (xproto::Rectangle { x, y, width, height }, class) = (area, xproto::WindowClass::INPUT_OUTPUT);
        connection.create_window(0, id, root, x, y, width, height, 0, class, 0, &Default::default()).unwrap();
        connection.map_window(id).unwrap().check().unwrap();
        Self { connection, id, area }
    }

    fn xcb_surface(&self, gpu: &Gpu) -> vk::SurfaceKHR {
        let info =
            vk::XcbSurfaceCreateInfoKHR::default().connection(self.connection.get_raw_xcb_connection());
        // SAFETY: the connection outlives the `Gpu`.
        unsafe {
            khr::xcb_surface::Instance::new(loader(), &gpu.instance)
                .create_xcb_surface(&info.window(self.id), None)
        }
        .unwrap()
    }

    fn xlib_surface(&self, gpu: &Gpu, server: &Xvfb) -> vk::SurfaceKHR {
        type OpenDisplay = unsafe extern "C" fn(*const c_char) -> *mut vk::Display;
        // SAFETY: this is the function's signature, and neither the library nor the display is ever closed.
        unsafe {
            let xlib = Box::leak(Box::new(libloading::Library::new("libX11.so.6").unwrap()));
            let display = xlib.get::<OpenDisplay>(b"XOpenDisplay\0").unwrap()(display_name(server).as_ptr());
            let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(display).window(self.id.into());
            khr::xlib_surface::Instance::new(loader(), &gpu.instance)
                .create_xlib_surface(&info, None)
                .unwrap()
        }
    }

    /// Presents more frames than there are images, and looks at the screen after each.
    fn check_frames(&self, gpu: &Gpu, server: &Xvfb, surface: vk::SurfaceKHR) {
        let swapchain = gpu.swapchain(surface, self.area.width.into(), self.area.height.into());
        for frame in 0..=swapchain.images.len() as u8 {
            assert_eq!(present_pattern(gpu, &swapchain, frame), Ok(false));
            self.check_screen(server, frame);
        }
    }

    fn check_screen(&self, server: &Xvfb, frame: u8) {
        let inside = |at: u32, start: i16, size: u16| {
            at.checked_add_signed(-i32::from(start)).filter(|&at| at < size.into())
        };
        server.screenshot().assert_eq(|x, y| {
            let place = inside(x, self.area.x, self.area.width).zip(inside(y, self.area.y, self.area.height));
            let [red, green, blue] = place.map_or([0; 3], |(x, y)| pattern(frame, x, y));
            [red, green, blue, u8::MAX]
        });
    }
}

#[test]
fn an_xcb_window_shows_each_frame() {
    let server = Xvfb::start();
    let window = Window::new(&server, SMALL);
    let gpu = Gpu::open();
    window.check_frames(&gpu, &server, window.xcb_surface(&gpu));
}

#[test]
fn an_xlib_window_shows_each_frame() {
    let server = Xvfb::start();
    let window = Window::new(&server, SMALL);
    let gpu = Gpu::open();
    window.check_frames(&gpu, &server, window.xlib_surface(&gpu, &server));
}

#[test]
fn without_shared_memory_a_frame_longer_than_a_request_arrives_whole() {
    // Requests end at 4 MiB, which is in row 873 of this window, and that row is on the screen.
    let server = Xvfb::start_with(&["-extension", "MIT-SHM", "-maxbigreqsize", "1"]);
    let window = Window::new(&server, xproto::Rectangle { x: 0, y: -500, width: 1200, height: 1000 });
    let gpu = Gpu::open();
    window.check_frames(&gpu, &server, window.xcb_surface(&gpu));
}

#[test]
fn a_resize_is_reported_until_the_swapchain_is_replaced() {
    let server = Xvfb::start();
    let mut window = Window::new(&server, SMALL);
    let gpu = Gpu::open();
    let swapchain = gpu.swapchain(window.xcb_surface(&gpu), SMALL.width.into(), SMALL.height.into());
    let size = xproto::ConfigureWindowAux::new().width(90).height(200);
    window.connection.configure_window(window.id, &size).unwrap().check().unwrap();
    window.area = xproto::Rectangle { width: 90, height: 200, ..SMALL };
    assert_eq!(present_pattern(&gpu, &swapchain, 0), Ok(true));
    assert_eq!(present_pattern(&gpu, &swapchain.resized(90, 200), 1), Ok(false));
    window.check_screen(&server, 1);
}

/// Presents once, lets `end` take the window away, and presents again.
fn check_surface_is_lost(end: impl FnOnce(&Window, &mut Option<Xvfb>)) {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let server = Xvfb::start();
    let window = Window::new(&server, SMALL);
    let mut server = Some(server);
    let gpu = Gpu::open();
    let swapchain = gpu.swapchain(window.xcb_surface(&gpu), SMALL.width.into(), SMALL.height.into());
    assert_eq!(present_pattern(&gpu, &swapchain, 0), Ok(false));
    end(&window, &mut server);
    assert_eq!(present_pattern(&gpu, &swapchain, 1), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
    assert!(
        !matches!(window.connection.poll_for_event(), Ok(Some(_))),
        "the application got the driver's errors"
    );
}

#[test]
fn a_closed_window_is_a_lost_surface() {
    check_surface_is_lost(|window, _| window.connection.destroy_window(window.id).unwrap().check().unwrap());
}

#[test]
fn a_dead_server_is_a_lost_surface() {
    check_surface_is_lost(|_, server| *server = None);
}
