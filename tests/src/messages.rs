//! The errors that a driver reports through `VK_EXT_debug_utils`.

use std::ffi::c_void;
use std::sync::Mutex;

use crate::{Gpu, loader, vk};

type Heard = Mutex<Vec<String>>;

unsafe extern "system" fn hear(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    heard: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the data is the caller's for this call, and `errors_during` keeps the list alive.
    let (message, heard) = unsafe { ((*data).message_as_c_str(), &*heard.cast::<Heard>()) };
    heard
        .lock()
        .expect("no listener panics")
        .push(message.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}

impl Gpu {
    pub fn errors_during(&self, action: &dyn Fn()) -> Vec<String> {
        let (table, heard) =
            (ash::ext::debug_utils::Instance::new(loader(), &self.instance), Heard::default());
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(
                vk::DebugUtilsMessageTypeFlagsEXT::GENERAL | vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION,
            )
            .pfn_user_callback(Some(hear))
            .user_data(std::ptr::from_ref(&heard).cast_mut().cast());
        // SAFETY: the instance has the extension, and the list outlives the messenger.
        let messenger = unsafe { table.create_debug_utils_messenger(&info, None) }.expect("a messenger");
        action();
        // SAFETY: no other thread uses this instance.
        unsafe { table.destroy_debug_utils_messenger(messenger, None) };
        heard.into_inner().expect("no listener panics")
    }
}
