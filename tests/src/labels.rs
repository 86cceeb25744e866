//! The names and labels of `VK_EXT_debug_utils`.

use std::ffi::CStr;

use ash::ext::debug_utils;

use crate::{Commands, Gpu, vk};

impl Gpu {
    fn debug_utils(&self) -> debug_utils::Device {
        debug_utils::Device::new(&self.instance, &self.device)
    }

    pub fn set_name(&self, object: impl vk::Handle, name: &CStr) {
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(name);
        // SAFETY: handles live as long as their `Gpu`.
        unsafe { self.debug_utils().set_debug_utils_object_name(&info) }.expect("the name is taken");
    }

    /// Opens a region on the first queue.
    pub fn label_queue(&self, text: &CStr) {
        let label = vk::DebugUtilsLabelEXT::default().label_name(text);
        // SAFETY: a `Gpu` is used by one thread.
        unsafe { self.debug_utils().queue_begin_debug_utils_label(self.queue, &label) };
    }
}

impl Commands<'_> {
    pub fn region(&self, text: &CStr, body: impl FnOnce()) {
        let (table, label) = (self.gpu.debug_utils(), vk::DebugUtilsLabelEXT::default().label_name(text));
        // SAFETY: the buffer is being recorded by this thread.
        unsafe { table.cmd_begin_debug_utils_label(self.raw, &label) };
        body();
        // SAFETY: as above.
        unsafe { table.cmd_end_debug_utils_label(self.raw) };
    }
}
