//! `VK_EXT_debug_utils` and `VK_EXT_debug_report`: callbacks that hear of errors, and the names of objects.

use std::ffi::CStr;

use ash::vk;

use crate::abi::{Callback, In, Subscription};
use crate::error::Result;
use crate::instance::Instance;
use crate::resource::{Buffer, DeviceMemory, Image};

pub struct Messenger {
    _subscription: Subscription,
}

impl Messenger {
    pub fn new(instance: &Instance, info: &In<vk::DebugUtilsMessengerCreateInfoEXT>) -> Result<Messenger> {
        Ok(Messenger { _subscription: Subscription::new(&instance.messengers, Callback::utils(info)) })
    }
}

pub struct ReportCallback {
    _subscription: Subscription,
}

impl ReportCallback {
    pub fn new(
        instance: &Instance,
        info: &In<vk::DebugReportCallbackCreateInfoEXT>,
    ) -> Result<ReportCallback> {
        Ok(ReportCallback { _subscription: Subscription::new(&instance.messengers, Callback::report(info)) })
    }
}

/// The loader gives the application's own messages to its callbacks, so they are only logged here.
pub fn log_message(text: Option<&CStr>) {
    tracing::debug!(target: "api", "the application says {:?}", text.unwrap_or_default());
}

pub fn log_utils_message(data: &In<vk::DebugUtilsMessengerCallbackDataEXT>) -> Result {
    data.text().map(log_message)
}

/// Names an object, in fault reports too.
pub fn name_object(info: &In<vk::DebugUtilsObjectNameInfoEXT>) -> Result {
    info.apply_name()?;
    if let Some(memory) = info.object::<DeviceMemory>() {
        memory.landmark.rename(memory);
    }
    if let Some(buffer) = info.object::<Buffer>()
        && let Some(landmark) = buffer.binding.landmark.get()
    {
        landmark.rename(buffer);
    }
    if let Some(image) = info.object::<Image>()
        && let Some(landmark) = image.binding.landmark.get()
    {
        landmark.rename(image);
    }
    Ok(())
}
