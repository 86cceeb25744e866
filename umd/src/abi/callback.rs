//! Calls to the application's debug callbacks.

use std::ffi::{CString, c_void};

use ash::vk;

use super::In;

/// A `VK_EXT_debug_utils` or `VK_EXT_debug_report` callback that asked to hear of errors, or of what shaders print.
#[derive(Clone, Copy)]
pub struct Callback {
    function: Function,
    user_data: *mut c_void,
    wants_errors: bool,
    wants_information: bool,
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
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let function = Function::Utils(info.pfn_user_callback, info.message_type);
        Callback::new(
            function,
            info.p_user_data,
            [Severity::ERROR, Severity::INFO].map(|it| info.message_severity.contains(it)),
        )
    }

    pub fn report(info: &In<vk::DebugReportCallbackCreateInfoEXT>) -> Option<Callback> {
        use vk::DebugReportFlagsEXT as Flags;
        let function = Function::Report(info.pfn_callback);
        Callback::new(
            function,
            info.p_user_data,
            [Flags::ERROR, Flags::INFORMATION].map(|it| info.flags.contains(it)),
        )
    }

    fn new(
        function: Function,
        user_data: *mut c_void,
        [wants_errors, wants_information]: [bool; 2],
    ) -> Option<Callback> {
        (wants_errors || wants_information).then_some(Callback {
            function,
            user_data,
            wants_errors,
            wants_information,
        })
    }

    /// The message gets those of `kinds` that the callback asked for.
    pub fn send(&self, is_error: bool, kinds: vk::DebugUtilsMessageTypeFlagsEXT, message: &str) {
        use vk::{DebugReportFlagsEXT as Flags, DebugUtilsMessageSeverityFlagsEXT as Severity};
        const SOURCE: &std::ffi::CStr = c"Tuff";
        let (is_wanted, severity, flags) = if is_error {
            (self.wants_errors, Severity::ERROR, Flags::ERROR)
        } else {
            (self.wants_information, Severity::INFO, Flags::INFORMATION)
        };
        let (Ok(message), true) = (CString::new(message.replace('\0', "\\0")), is_wanted) else { return };
        match self.function {
            Function::Utils(Some(call), wanted) if wanted.intersects(kinds) => {
                let data = vk::DebugUtilsMessengerCallbackDataEXT::default()
                    .message_id_name(SOURCE)
                    .message(&message);
                // SAFETY: the application keeps a callback callable until it destroys it; `data` outlives the call.
                unsafe { call(severity, kinds & wanted, &data, self.user_data) };
            }
            Function::Report(Some(call)) => {
                let object = vk::DebugReportObjectTypeEXT::UNKNOWN;
                // SAFETY: as above.
                unsafe { call(flags, object, 0, 0, 0, SOURCE.as_ptr(), message.as_ptr(), self.user_data) };
            }
            _ => {}
        }
    }
}
