//! Calls to the application's debug callbacks.

use std::ffi::{CString, c_void};

use ash::vk;

use super::In;

/// A `VK_EXT_debug_utils` or `VK_EXT_debug_report` callback that asked to hear of errors.
#[derive(Clone, Copy)]
pub struct Callback {
    function: Function,
    user_data: *mut c_void,
}

#[derive(Clone, Copy)]
enum Function {
    Utils(vk::PFN_vkDebugUtilsMessengerCallbackEXT, vk::DebugUtilsMessageTypeFlagsEXT),
    Report(vk::PFN_vkDebugReportCallbackEXT),
}

// SAFETY: Vulkan lets these callbacks be called from any thread, and `user_data` is only handed back.
unsafe impl Send for Callback {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callback {}

impl Callback {
    pub fn utils(info: &In<vk::DebugUtilsMessengerCreateInfoEXT>) -> Option<Callback> {
        let function = Function::Utils(info.pfn_user_callback, info.message_type);
        let wants_errors = info.message_severity.contains(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR);
        wants_errors.then_some(Callback { function, user_data: info.p_user_data })
    }

    pub fn report(info: &In<vk::DebugReportCallbackCreateInfoEXT>) -> Option<Callback> {
        let function = Function::Report(info.pfn_callback);
        let wants_errors = info.flags.contains(vk::DebugReportFlagsEXT::ERROR);
        wants_errors.then_some(Callback { function, user_data: info.p_user_data })
    }

    pub fn send_error(&self, kind: vk::DebugUtilsMessageTypeFlagsEXT, message: &str) {
        const SOURCE: &std::ffi::CStr = c"Tuff";
        let Ok(message) = CString::new(message.replace('\0', "\\0")) else { return };
        match self.function {
            Function::Utils(Some(call), kinds) if kinds.intersects(kind) => {
                let data = vk::DebugUtilsMessengerCallbackDataEXT::default()
                    .message_id_name(SOURCE)
                    .message(&message);
                // SAFETY: the application keeps a callback callable until it destroys it; `data` outlives the call.
                unsafe { call(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR, kind, &data, self.user_data) };
            }
            Function::Report(Some(call)) => {
                let (flags, object) = (vk::DebugReportFlagsEXT::ERROR, vk::DebugReportObjectTypeEXT::UNKNOWN);
                // SAFETY: as above.
                unsafe { call(flags, object, 0, 0, 0, SOURCE.as_ptr(), message.as_ptr(), self.user_data) };
            }
            _ => {}
        }
    }
}
