//! Wayland surfaces: `wl_shm` buffers, on a private event queue of the application's connection.

use std::ffi::c_void;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ash::vk;
use memmap2::MmapMut;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wayland_client::backend::{Backend, ObjectId, WaylandError};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_callback::WlCallback;
use wayland_client::protocol::wl_registry::WlRegistry;
use wayland_client::protocol::wl_shm::{Format, WlShm};
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle};

use super::shared_memory;
use super::window::{BGRA_FORMATS, Config, Fit, Frame, Offer, Presenter, Window, make_opaque, surface_lost};
use crate::error::{Error, Result};

/// A compositor sends no frame callback for a hidden window, whose application must still get on.
const PATIENCE: Duration = Duration::from_millis(250);
/// One on screen, one that the compositor is about to show, one that it has not yet seen, and one to fill.
const MAX_BUFFERS: usize = 4;

#[derive(Clone)]
pub struct WaylandWindow {
    surface: WlSurface,
    shm: WlShm,
    queue: Arc<Mutex<EventQueue<Events>>>,
}

impl WaylandWindow {
    /// # Safety
    /// These are a `wl_display` and its `wl_surface`, which outlive the result and all that is made from it.
    pub unsafe fn new(display: *mut c_void, surface: *mut c_void) -> Result<WaylandWindow> {
        // SAFETY: the caller's promise. Both are only borrowed.
        let (backend, surface) = unsafe {
            (
                Backend::from_foreign_display(display.cast()),
                ObjectId::from_ptr(WlSurface::interface(), surface.cast()),
            )
        };
        let connection = Connection::from_backend(backend);
        let surface = surface.and_then(|id| WlSurface::from_id(&connection, id)).map_err(surface_lost)?;
        let (globals, queue) = registry_queue_init(&connection).map_err(surface_lost)?;
        let shm = globals.bind(&queue.handle(), 1..=1, ()).map_err(surface_lost)?;
        Ok(WaylandWindow { surface, shm, queue: Arc::new(Mutex::new(queue)) })
    }

    /// Handles events until `ready` gives a value, for at most [`PATIENCE`].
    fn wait<T>(&self, ready: impl Fn() -> Option<T>) -> Result<Option<T>> {
        let deadline = Instant::now() + PATIENCE;
        let mut queue = self.queue.lock();
        loop {
            queue.dispatch_pending(&mut Events).map_err(surface_lost)?;
            let (value, left) = (ready(), deadline.saturating_duration_since(Instant::now()));
            if value.is_some() || left.is_zero() {
                return Ok(value);
            }
            tolerate_blocking(queue.flush())?;
            read_events(&queue, left)?;
        }
    }
}

fn read_events(queue: &EventQueue<Events>, timeout: Duration) -> Result {
    let Some(reader) = queue.prepare_read() else { return Ok(()) };
    let socket = reader.connection_fd();
    let polled = poll(&mut [PollFd::new(&socket, PollFlags::IN)], Timespec::try_from(timeout).ok().as_ref());
    if polled.is_ok_and(|ready| ready > 0) { tolerate_blocking(reader.read().map(drop)) } else { Ok(()) }
}

fn tolerate_blocking(result: std::result::Result<(), WaylandError>) -> Result {
    match result {
        Err(WaylandError::Io(error)) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
        result => result.map_err(surface_lost),
    }
}

impl Window for WaylandWindow {
    fn offer(&self) -> Offer {
        let modes = &[vk::PresentModeKHR::MAILBOX, vk::PresentModeKHR::FIFO];
        Offer { formats: BGRA_FORMATS, modes, translucency: vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED }
    }

    fn presenter(&self, config: Config) -> Result<Box<dyn Presenter>> {
        let handle = self.queue.lock().handle();
        let mut presenter = WaylandPresenter {
            window: self.clone(),
            handle,
            config,
            buffers: Vec::new(),
            frame_due: Awaited::default(),
        };
        presenter.add_buffer()?;
        Ok(Box::new(presenter))
    }
}

/// An event that the compositor owes: the release of a buffer, or a frame callback.
#[derive(Clone, Default)]
struct Awaited(Arc<AtomicBool>);

impl Awaited {
    fn is_pending(&self) -> bool {
        self.0.load(SeqCst)
    }

    fn set_pending(&self, is_pending: bool) {
        self.0.store(is_pending, SeqCst);
    }
}

struct Buffer {
    handle: WlBuffer,
    memory: MmapMut,
    release: Awaited,
}

struct WaylandPresenter {
    window: WaylandWindow,
    handle: QueueHandle<Events>,
    config: Config,
    buffers: Vec<Buffer>,
    frame_due: Awaited,
}

impl WaylandPresenter {
    fn add_buffer(&mut self) -> Result<usize> {
        let Config { extent, is_opaque, .. } = self.config;
        let (memory, file) = shared_memory::create(self.config.frame_bytes()).map_err(|error| {
            Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot make a Wayland buffer: {error}"))
        })?;
        // The largest image has 2^30 bytes.
        let (width, height, stride) =
            (extent.width as i32, extent.height as i32, self.config.row_bytes() as i32);
        let format = if is_opaque { Format::Xrgb8888 } else { Format::Argb8888 };
        let release = Awaited::default();
        let pool = self.window.shm.create_pool(file.as_fd(), stride * height, &self.handle, ());
        let handle = pool.create_buffer(0, width, height, stride, format, &self.handle, release.clone());
        pool.destroy();
        self.buffers.push(Buffer { handle, memory, release });
        Ok(self.buffers.len() - 1)
    }

    /// `None` if the compositor keeps them all.
    fn free_buffer(&mut self) -> Result<Option<usize>> {
        read_events(&self.window.queue.lock(), Duration::ZERO)?;
        let can_add = self.buffers.len() < MAX_BUFFERS;
        let released = || self.buffers.iter().position(|buffer| !buffer.release.is_pending());
        self.window.wait(|| (can_add || released().is_some()).then_some(()))?;
        match released() {
            None if can_add => self.add_buffer().map(Some),
            found => Ok(found),
        }
    }
}

impl Presenter for WaylandPresenter {
    fn present(&mut self, frame: &Frame) -> Result<Fit> {
        self.window.wait(|| (!self.frame_due.is_pending()).then_some(()))?;
        let Some(index) = self.free_buffer()? else {
            tracing::debug!(target: "wsi", "frame dropped: the compositor has released no buffer");
            return Ok(Fit::Exact);
        };
        let (buffer, surface) = (&mut self.buffers[index], &self.window.surface);
        frame.pack(&self.config, &mut buffer.memory);
        if self.config.is_opaque {
            // The format ignores alpha, yet weston lets it through to screenshots.
            make_opaque(&mut buffer.memory);
        }
        buffer.release.set_pending(true);
        surface.attach(Some(&buffer.handle), 0, 0);
        surface.damage(0, 0, i32::MAX, i32::MAX);
        if self.config.mode == vk::PresentModeKHR::FIFO && !self.frame_due.is_pending() {
            self.frame_due.set_pending(true);
            surface.frame(&self.handle, self.frame_due.clone());
        }
        surface.commit();
        tolerate_blocking(self.window.queue.lock().flush())?;
        Ok(Fit::Exact)
    }
}

impl Drop for WaylandPresenter {
    fn drop(&mut self) {
        self.buffers.iter().for_each(|buffer| buffer.handle.destroy());
    }
}

/// The receiver of the private queue's events.
struct Events;

/// An object whose one event is what is awaited.
trait Notifier: Proxy {}
impl Notifier for WlBuffer {}
impl Notifier for WlCallback {}

impl<N: Notifier> Dispatch<N, Awaited> for Events {
    fn event(_: &mut Self, _: &N, _: N::Event, awaited: &Awaited, _: &Connection, _: &QueueHandle<Self>) {
        awaited.set_pending(false);
    }
}

impl Dispatch<WlRegistry, GlobalListContents> for Events {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: <WlRegistry as Proxy>::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

// Every compositor has the two formats that are used, so its list is of no interest.
wayland_client::delegate_noop!(Events: ignore WlShm);
wayland_client::delegate_noop!(Events: WlShmPool);
