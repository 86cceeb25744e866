//! The calls between umd and kmd.
//!
//! Every argument and result is plain data or a file, so the calls work the same in one process or over a socket.
//! kmd trusts none of them. `tuff_kmd::connect` gives the [`Kernel`] of this process.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::time::Duration;

/// A buffer object's GPU address is a multiple of this.
pub const GPU_ALIGNMENT: u64 = 1 << 16;
/// A buffer object's CPU mapping starts at a multiple of this.
pub const HOST_ALIGNMENT: u64 = 1 << 12;

/// The kernel-mode driver, as one client sees it.
pub trait Kernel: Send + Sync {
    /// Opens a device with an empty address space. The first one starts the GPU's threads.
    fn open_device(&self, on_loss: LossHandler) -> Result<Box<dyn Device>>;

    /// The most bytes that this process may hold in buffer objects, given that it holds `usage` now.
    fn memory_budget(&self, usage: u64) -> u64;
}

/// Called once if the device is lost: by the first call that finds it so, or else when the device is dropped.
pub type LossHandler = Box<dyn Fn(&Loss) + Send + Sync>;

/// Why a device was lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loss {
    /// A line with the cause, and then lines that say where it arose.
    pub cause: String,
    /// The context of the job that faulted and the job's number there, from 1. Absent if no job is to blame.
    pub job: Option<(ContextId, u64)>,
    /// The address and length of the access, for a page fault.
    pub access: Option<(u64, u64)>,
}

/// One GPU address space and the objects in it.
///
/// Dropping it discards its queued jobs, waits for the one that runs and frees all its objects.
pub trait Device: Send + Sync {
    /// Makes `size` zeroed bytes, mapped for the GPU and the CPU. Unmapped addresses lie on both sides.
    fn create_buffer(&self, size: u64) -> Result<BufferObject>;
    /// As [`Self::create_buffer`], with a file through which any device, in any process, can import the memory.
    fn create_shared_buffer(&self, size: u64) -> Result<(BufferObject, OwnedFd)>;
    fn import_buffer(&self, file: BorrowedFd, size: u64) -> Result<BufferObject>;
    /// Makes a sparse buffer object, whose pages jobs can bind to those of shared ones. The CPU must not touch it.
    fn reserve_buffer(&self, size: u64) -> Result<BufferObject>;
    /// Frees the buffer object that starts at `address`. Later GPU accesses to it are page faults.
    fn free_buffer(&self, address: u64);

    /// Makes a queue of jobs, which run in the order of their submission.
    fn create_context(&self, priority: Priority) -> Result<ContextId>;
    /// Destroys a context. Jobs that have not finished are discarded.
    fn destroy_context(&self, context: ContextId);

    /// Makes a 64-bit counter that only grows.
    fn create_timeline(&self, initial: u64) -> Result<TimelineId>;
    /// As [`Self::create_timeline`], with a file through which any device, in any process, can import it.
    fn create_shared_timeline(&self, initial: u64) -> Result<(TimelineId, OwnedFd)>;
    fn import_timeline(&self, file: BorrowedFd) -> Result<TimelineId>;
    /// Adds to the timeline's promise, and gives the sum. The promise starts at 0 and means nothing to kmd: the
    /// users of a timeline keep there the value that its latest signal will raise it to.
    fn promise(&self, timeline: TimelineId, increase: i64) -> Result<u64>;
    /// Destroys a timeline. Jobs that already name it keep it until they finish.
    fn destroy_timeline(&self, timeline: TimelineId);
    /// The timeline's present value. Fails once the device is lost.
    fn query_timeline(&self, timeline: TimelineId) -> Result<u64>;
    /// Raises a timeline from the host. A value at or below the present one changes nothing.
    fn signal_timeline(&self, point: Point) -> Result<()>;
    /// Waits for the points and says whether they were reached in time. `Duration::MAX` never expires.
    /// Fails once the device is lost.
    fn wait(&self, points: &[Point], mode: WaitMode, timeout: Duration) -> Result<bool>;

    /// Queues a job and returns at once. If the job is discarded, it still signals its shared timelines, so that
    /// no other device waits for ever.
    fn submit(&self, context: ContextId, job: &Job<'_>) -> Result<()>;

    /// [`Error::DeviceLost`], with the reason, once a job of this device has faulted.
    fn status(&self) -> Result<()>;
}

/// Memory that the GPU and the CPU share coherently.
#[derive(Clone, Copy, Debug)]
pub struct BufferObject {
    /// The GPU address of the first byte, never 0. It also names the object.
    pub address: u64,
    pub size: u64,
    /// The CPU mapping, valid until the object is freed or its device dropped.
    pub host: NonNull<u8>,
}

// SAFETY: this is only a description; whoever dereferences `host` answers for that access.
unsafe impl Send for BufferObject {}
// SAFETY: as for `Send`.
unsafe impl Sync for BufferObject {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimelineId(pub u64);

/// A context's share of the GPU while others are busy too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    Realtime,
}

/// The moment when a timeline is at or above a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub timeline: TimelineId,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitMode {
    All,
    Any,
}

/// A run of packets in GPU memory. `size` is in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectBuffer {
    pub address: u64,
    pub size: u64,
}

/// One submission. Any of its lists may be empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Job<'a> {
    /// Points to reach before the job starts. Their signals need not have been submitted yet.
    pub waits: &'a [Point],
    pub buffers: &'a [IndirectBuffer],
    /// Points to signal when the job, and so every earlier one of its context, has finished.
    pub signals: &'a [Point],
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("out of memory")]
    OutOfMemory,
    #[error("the device is lost: {0}")]
    DeviceLost(String),
    #[error("invalid argument: {0}")]
    InvalidArgument(String),
    /// The call would pass a limit, which the text names.
    #[error("{0}")]
    Limit(String),
    #[error("the file cannot be imported: {0}")]
    BadFile(String),
    /// The kernel-mode driver cannot be reached or cannot start.
    #[error("{0}")]
    Unavailable(String),
}

pub type Result<T> = std::result::Result<T, Error>;
