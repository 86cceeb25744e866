//! A device that lives in the daemon. Its memory and timelines are mapped here too, so waits send no message.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tuff_hw_model::memory::Pages;
use tuff_uapi::{
    BufferObject, ContextId, Device, Error, Job, Loss, LossHandler, Point, Priority, Result, TimelineId,
    WaitMode,
};

use super::Connection;
use crate::board::{Board, DEVICE_CELLS, Slot, mapping_error};
use crate::fence::{LossNotifier, Waiters};
use crate::headroom::require_address_space;
use crate::job::count_parts;
use crate::protocol::{Reply, Request};
use crate::timeline::no_such_timeline;

/// A daemon that is killed wakes no one, so a wait looks at the socket this often.
const HEARTBEAT: Duration = Duration::from_millis(100);

pub(super) struct RemoteDevice {
    connection: Connection,
    waiters: Waiters,
    loss_notifier: LossNotifier,
    buffers: Mutex<BTreeMap<u64, Pages>>,
    timelines: Mutex<BTreeMap<u64, Slot>>,
}

/// The kernel drops a file that the receiver has no descriptor for.
fn expected(file: Option<OwnedFd>) -> Result<OwnedFd> {
    file.ok_or_else(|| Error::Limit("this process has no file descriptor left".into()))
}

impl RemoteDevice {
    pub fn open(connection: Connection, on_loss: LossHandler) -> Result<Self> {
        let file = match connection.call(&Request::OpenDevice {}, None) {
            Ok((Reply::Failed { error }, _)) => return Err(error),
            Ok((_, file)) => expected(file)?,
            Err(error) => return Err(Error::Unavailable(format!("the daemon has gone: {error}"))),
        };
        Ok(Self {
            connection,
            waiters: Waiters::new(Board::import(file.as_fd(), DEVICE_CELLS).map_err(mapping_error)?),
            loss_notifier: LossNotifier::new(on_loss),
            buffers: Mutex::default(),
            timelines: Mutex::default(),
        })
    }

    /// Gives the number and the file of the reply, as far as it has them.
    fn call(&self, request: Request, file: Option<BorrowedFd>) -> Result<(u64, Option<OwnedFd>)> {
        match self.connection.call(&request, file) {
            Ok((Reply::Number { number }, file)) => Ok((number, file)),
            Ok((Reply::Failed { error: error @ Error::DeviceLost(_) }, _)) => self.status().and(Err(error)),
            Ok((Reply::Failed { error }, _)) => Err(error),
            Ok((_, file)) => Ok((0, file)),
            Err(error) if error.kind() == ErrorKind::Unsupported => Err(Error::DeviceLost(error.to_string())),
            Err(error) => {
                self.waiters.lose(daemon_gone());
                self.status().and(Err(Error::DeviceLost(error.to_string())))
            }
        }
    }

    /// Releases something. A daemon that has gone has released it already.
    fn release(&self, request: Request) {
        let _ = self.connection.call(&request, None);
    }

    /// As [`Device::status`], without the system call that tells whether the daemon lives.
    fn known_status(&self) -> Result<()> {
        if self.waiters.loss().is_none() && self.waiters.board.header().lost.load(SeqCst) != 0 {
            self.waiters.lose(match self.connection.call(&Request::Explain {}, None) {
                Ok((Reply::Lost { loss }, _)) => loss,
                _ => daemon_gone(),
            });
        }
        self.loss_notifier.status(&self.waiters)
    }

    /// Maps a buffer object that the daemon has made.
    fn map(&self, address: u64, size: u64, file: Result<BorrowedFd>) -> Result<BufferObject> {
        let pages = require_address_space(size)
            .and(file)
            .and_then(|file| Pages::import(file, size).map_err(mapping_error));
        let pages = pages.inspect_err(|_| self.release(Request::FreeBuffer { address }))?;
        let host = pages.host();
        self.buffers.lock().insert(address, pages);
        Ok(BufferObject { address, size, host })
    }

    /// Maps a shared timeline that the daemon has named.
    fn map_timeline(&self, id: u64, file: Result<BorrowedFd>) -> Result<TimelineId> {
        let timeline = TimelineId(id);
        let board = file.and_then(|file| Board::import(file, 1).map_err(mapping_error));
        let board = board.inspect_err(|_| self.release(Request::DestroyTimeline { timeline }))?;
        self.timelines.lock().insert(id, Slot::only(board));
        Ok(timeline)
    }

    fn slot(&self, timeline: TimelineId) -> Result<Slot> {
        self.timelines.lock().get(&timeline.0).cloned().ok_or_else(no_such_timeline)
    }
}

fn daemon_gone() -> Loss {
    Loss { cause: "the daemon has gone".into(), ..Loss::default() }
}

fn borrow(file: &Result<OwnedFd>) -> Result<BorrowedFd<'_>> {
    file.as_ref().map(AsFd::as_fd).map_err(Error::clone)
}

impl Device for RemoteDevice {
    fn create_buffer(&self, size: u64) -> Result<BufferObject> {
        Ok(self.create_shared_buffer(size)?.0)
    }

    fn create_shared_buffer(&self, size: u64) -> Result<(BufferObject, OwnedFd)> {
        let (address, file) = self.call(Request::CreateBuffer { size }, None)?;
        let file = expected(file);
        Ok((self.map(address, size, borrow(&file))?, file?))
    }

    fn import_buffer(&self, file: BorrowedFd, size: u64) -> Result<BufferObject> {
        let (address, _) = self.call(Request::ImportBuffer { size }, Some(file))?;
        self.map(address, size, Ok(file))
    }

    fn reserve_buffer(&self, size: u64) -> Result<BufferObject> {
        let (address, _) = self.call(Request::ReserveBuffer { size }, None)?;
        Ok(BufferObject { address, size, host: NonNull::dangling() })
    }

    fn free_buffer(&self, address: u64) {
        let pages = self.buffers.lock().remove(&address);
        drop(pages);
        self.release(Request::FreeBuffer { address });
    }

    fn create_context(&self, priority: Priority) -> Result<ContextId> {
        Ok(ContextId(self.call(Request::CreateContext { priority }, None)?.0))
    }

    fn destroy_context(&self, context: ContextId) {
        self.release(Request::DestroyContext { context });
    }

    fn create_timeline(&self, initial: u64) -> Result<TimelineId> {
        let (id, _) = self.call(Request::CreateTimeline { initial }, None)?;
        self.timelines.lock().insert(id, Slot { board: self.waiters.board.clone(), index: id as usize });
        Ok(TimelineId(id))
    }

    fn create_shared_timeline(&self, initial: u64) -> Result<(TimelineId, OwnedFd)> {
        let (id, file) = self.call(Request::CreateSharedTimeline { initial }, None)?;
        let file = expected(file);
        Ok((self.map_timeline(id, borrow(&file))?, file?))
    }

    fn import_timeline(&self, file: BorrowedFd) -> Result<TimelineId> {
        let (id, _) = self.call(Request::ImportTimeline {}, Some(file))?;
        self.map_timeline(id, Ok(file))
    }

    fn promise(&self, timeline: TimelineId, increase: i64) -> Result<u64> {
        Ok(self.slot(timeline)?.promise(increase))
    }

    fn destroy_timeline(&self, timeline: TimelineId) {
        self.timelines.lock().remove(&timeline.0);
        self.release(Request::DestroyTimeline { timeline });
    }

    fn query_timeline(&self, timeline: TimelineId) -> Result<u64> {
        let value = self.slot(timeline)?.value();
        self.status().map(|()| value)
    }

    fn signal_timeline(&self, point: Point) -> Result<()> {
        self.call(Request::Signal { point }, None).map(drop)
    }

    fn wait(&self, points: &[Point], mode: WaitMode, timeout: Duration) -> Result<bool> {
        let slots = points.iter().map(|point| Ok((self.slot(point.timeline)?, point.value)));
        let (slots, start) = (slots.collect::<Result<Vec<_>>>()?, Instant::now());
        loop {
            let left = timeout.saturating_sub(start.elapsed());
            if self.waiters.wait(&slots, mode, left.min(HEARTBEAT)) {
                return self.known_status().map(|()| true);
            }
            self.status()?;
            if left <= HEARTBEAT {
                return Ok(false);
            }
        }
    }

    fn submit(&self, context: ContextId, job: &Job<'_>) -> Result<()> {
        count_parts(job)?;
        let (waits, buffers, signals) = (job.waits.to_vec(), job.buffers.to_vec(), job.signals.to_vec());
        self.call(Request::Submit { context, waits, buffers, signals }, None).map(drop)
    }

    fn status(&self) -> Result<()> {
        if self.connection.is_closed() {
            self.waiters.lose(daemon_gone());
        }
        self.known_status()
    }
}

impl Drop for RemoteDevice {
    fn drop(&mut self) {
        // A loss that the client never noticed is still reported.
        let _ = self.known_status();
        self.release(Request::Close {});
    }
}
