//! Semaphores. The waits of a binary one are submitted after their signals, so each waits for the latest point.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use tuff_uapi::{ContextId, Point, WaitMode};

use super::timeline::{self, Payload, Timeline};
use crate::abi::{In, Obj};
use crate::device::Device;
use crate::error::{Error, Result, misuse, require};
use crate::external::{SEMAPHORE_SYNC_FILE, SIGNALLED_SYNC_FILE, is_exportable, require_opaque};

pub struct Semaphore {
    payload: Payload,
    pub is_binary: bool,
    /// The queue and the value of the latest signal that was submitted.
    submitted: Mutex<Option<(ContextId, u64)>>,
}

impl Semaphore {
    pub fn new(device: &Device, info: &In<vk::SemaphoreCreateInfo>) -> Result<Semaphore> {
        let kind = info.next::<vk::SemaphoreTypeCreateInfo>();
        let initial = kind
            .filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE)
            .map(|kind| kind.initial_value);
        let kinds = info
            .next::<vk::ExportSemaphoreCreateInfo>()
            .map(|export| export.handle_types.as_raw() & !SEMAPHORE_SYNC_FILE);
        let timeline = Timeline::new(&device.gpu, initial.unwrap_or(0), is_exportable(kinds)?)?;
        Ok(Semaphore {
            payload: Payload::new(timeline),
            is_binary: initial.is_none(),
            submitted: Mutex::new(None),
        })
    }

    /// Signals a binary semaphore from the host.
    pub fn signal_now(&self) -> Result {
        let timeline = self.payload.get();
        timeline.signal(timeline.advance()?)
    }

    pub fn counter(semaphore: &Obj<Semaphore>) -> Result<u64> {
        let timeline = semaphore.timeline()?;
        timeline.value().inspect(|&value| timeline.note_seen(value))
    }

    pub fn signal(device: &Device, info: &In<vk::SemaphoreSignalInfo>) -> Result {
        let semaphore = info.get_semaphore()?;
        let timeline = semaphore.timeline()?;
        if let Some(error) = semaphore.check_rise(info.value, None) {
            device.messengers.note_misuse("vkSignalSemaphore", &error);
        }
        timeline.note_host_signal(info.value);
        timeline.signal(timeline.at(info.value))
    }

    pub fn wait(device: &Device, info: &In<vk::SemaphoreWaitInfo>, nanoseconds: u64) -> Result<vk::Result> {
        let points = info.get_semaphores()?.iter().zip(info.get_values()?).map(|(semaphore, &value)| {
            let timeline = semaphore.get()?.timeline()?;
            Ok((timeline.at(value), timeline))
        });
        let mode =
            if info.flags.contains(vk::SemaphoreWaitFlags::ANY) { WaitMode::Any } else { WaitMode::All };
        timeline::wait(&device.gpu, points, mode, nanoseconds)
    }

    pub fn import(info: &In<vk::ImportSemaphoreFdInfoKHR>) -> Result {
        if info.handle_type.as_raw() == SEMAPHORE_SYNC_FILE {
            let file = (info.fd != SIGNALLED_SYNC_FILE).then(|| info.file()).transpose()?;
            return info.get_semaphore()?.payload.import_sync_file(file);
        }
        require_opaque(info.handle_type.as_raw())?;
        let is_temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
        let semaphore = info.get_semaphore()?;
        *semaphore.submitted.lock() = None;
        semaphore.payload.import(info.file()?, is_temporary)
    }

    pub fn export(info: &In<vk::SemaphoreGetFdInfoKHR>) -> Result<i32> {
        let semaphore = info.get_semaphore()?;
        if info.handle_type.as_raw() == SEMAPHORE_SYNC_FILE {
            return semaphore.payload.export_sync_file().inspect(|_| semaphore.payload.restore());
        }
        require_opaque(info.handle_type.as_raw())?;
        semaphore.payload.export(semaphore)
    }
}

impl Obj<Semaphore> {
    fn timeline(&self) -> Result<Arc<Timeline>> {
        require!(!self.is_binary, "{self} is not a timeline semaphore");
        Ok(self.payload.get())
    }

    fn point_at(&self, timeline: &Timeline, value: Option<u64>) -> Result<Point> {
        Ok(timeline
            .at(value.ok_or_else(|| misuse!("{self} is a timeline semaphore, and is given no value"))?))
    }

    /// The mistake, if a signal from the host or from `queue` is sure not to raise a timeline semaphore. Such a
    /// signal changes nothing.
    pub fn check_rise(&self, value: u64, queue: Option<ContextId>) -> Option<Error> {
        if self.is_binary {
            return None;
        }
        let previous = queue.and_then(|queue| self.submitted.lock().replace((queue, value)));
        let pending = previous.filter(|previous| Some(previous.0) == queue).map_or(0, |previous| previous.1);
        let reached = self.payload.get().value().ok()?.max(pending);
        (value <= reached).then(|| {
            misuse!("a signal must raise {self}, but {value} is not greater than its value of {reached}; it is ignored")
        })
    }

    /// The point for a wait operation. Its timeline must be held until the job is queued.
    pub fn wait_point(&self, value: Option<u64>) -> Result<(Point, Arc<Timeline>)> {
        let timeline = self.payload.get();
        self.payload.restore();
        Ok((if self.is_binary { timeline.latest()? } else { self.point_at(&timeline, value)? }, timeline))
    }

    /// The point for a signal operation, which for a binary semaphore is promised now.
    pub fn signal_point(&self, value: Option<u64>) -> Result<(Point, Arc<Timeline>)> {
        let timeline = self.payload.get();
        Ok((if self.is_binary { timeline.advance()? } else { self.point_at(&timeline, value)? }, timeline))
    }
}
