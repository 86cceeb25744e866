//! Fences.

use std::sync::Arc;

use ash::vk;
use tuff_uapi::{Point, WaitMode};

use super::polling::Polling;
use super::timeline::{self, Payload, Timeline};
use crate::abi::{In, Obj};
use crate::device::Device;
use crate::error::Result;
use crate::external::{FENCE_SYNC_FILE, SIGNALLED_SYNC_FILE, is_exportable, require_opaque};
use crate::insight::checks_sync;

/// Signalled when its timeline has reached the latest point. Resetting it promises the next.
pub struct Fence {
    payload: Payload,
    polling: Polling,
}

impl Fence {
    pub fn new(device: &Device, info: &In<vk::FenceCreateInfo>) -> Result<Fence> {
        let kinds = info
            .next::<vk::ExportFenceCreateInfo>()
            .map(|export| export.handle_types.as_raw() & !FENCE_SYNC_FILE);
        let timeline = Timeline::new(&device.gpu, 0, is_exportable(kinds)?)?;
        if !info.flags.contains(vk::FenceCreateFlags::SIGNALED) {
            timeline.advance()?;
        }
        Ok(Fence { payload: Payload::new(timeline), polling: Polling::default() })
    }

    /// The point whose signal signals the fence.
    pub fn point(&self) -> Result<Point> {
        self.payload.get().latest()
    }

    pub fn timeline(&self) -> Arc<Timeline> {
        self.payload.get()
    }

    pub fn signal(&self) -> Result {
        self.payload.get().signal(self.point()?)
    }

    fn is_signalled(&self) -> Result<bool> {
        Ok(self.payload.get().value()? >= self.point()?.value)
    }

    pub fn status(&self) -> Result<vk::Result> {
        let is_signalled = self.is_signalled()? || self.polling.pause(&self.payload.get(), self.point()?)?;
        if is_signalled && checks_sync() {
            self.payload.get().note_seen(self.point()?.value);
        }
        Ok(if is_signalled { vk::Result::SUCCESS } else { vk::Result::NOT_READY })
    }

    pub fn reset_all(fences: &[In<vk::Fence>]) -> Result {
        fences.iter().try_for_each(|fence| fence.get()?.reset())
    }

    fn reset(&self) -> Result {
        self.payload.restore();
        // On a lost device there is nothing to reset, and this command may not say that it is lost.
        if self.is_signalled().unwrap_or(false) {
            self.payload.get().advance()?;
        }
        Ok(())
    }

    pub fn wait(
        device: &Device,
        fences: &[In<vk::Fence>],
        all: vk::Bool32,
        nanoseconds: u64,
    ) -> Result<vk::Result> {
        let points = fences.iter().map(|fence| {
            let timeline = fence.get()?.payload.get();
            Ok((timeline.latest()?, timeline))
        });
        let mode = if all == vk::FALSE { WaitMode::Any } else { WaitMode::All };
        timeline::wait(&device.gpu, points, mode, nanoseconds)
    }

    pub fn import(info: &In<vk::ImportFenceFdInfoKHR>) -> Result {
        if info.handle_type.as_raw() == FENCE_SYNC_FILE {
            let file = (info.fd != SIGNALLED_SYNC_FILE).then(|| info.file()).transpose()?;
            return info.get_fence()?.payload.import_sync_file(file);
        }
        require_opaque(info.handle_type.as_raw())?;
        info.get_fence()?.payload.import(info.file()?, info.flags.contains(vk::FenceImportFlags::TEMPORARY))
    }

    pub fn export(info: &In<vk::FenceGetFdInfoKHR>) -> Result<i32> {
        let fence: &Obj<Fence> = info.get_fence()?;
        if info.handle_type.as_raw() == FENCE_SYNC_FILE {
            return fence.payload.export_sync_file().and_then(|file| fence.reset().map(|()| file));
        }
        require_opaque(info.handle_type.as_raw())?;
        fence.payload.export(fence)
    }
}
