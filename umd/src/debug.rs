//! `VK_EXT_debug_utils` and `VK_EXT_debug_report`: callbacks that hear of errors, and the names of objects.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use crate::abi::{Callback, In, set_object_name};
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::resource::{Buffer, DeviceMemory, Image};

/// The callbacks of one instance.
#[derive(Default)]
pub struct Messengers(Mutex<Vec<Arc<Option<Callback>>>>);

impl Messengers {
    /// Tells of a mistake that does not fail the command.
    pub fn note_misuse(&self, command: &str, error: &Error) {
        tracing::error!(target: "api", "{command}: {}", error.cause());
        self.send(command, error);
    }

    pub fn send(&self, command: &str, error: &Error) {
        let kind = match error.code() {
            vk::Result::ERROR_VALIDATION_FAILED_EXT => vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION,
            _ => vk::DebugUtilsMessageTypeFlagsEXT::GENERAL,
        };
        let message = format!("{command}: {}", error.cause());
        // The lock is not held while the application runs.
        let callbacks: Vec<Callback> = self.0.lock().iter().filter_map(|callback| **callback).collect();
        callbacks.iter().for_each(|callback| callback.send_error(kind, &message));
    }
}

/// Keeps a callback among its instance's.
struct Subscription {
    messengers: Arc<Messengers>,
    callback: Arc<Option<Callback>>,
}

impl Subscription {
    fn new(instance: &Instance, callback: Option<Callback>) -> Subscription {
        let callback = Arc::new(callback);
        instance.messengers.0.lock().push(callback.clone());
        Subscription { messengers: instance.messengers.clone(), callback }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.messengers.0.lock().retain(|other| !Arc::ptr_eq(other, &self.callback));
    }
}

pub struct Messenger {
    _subscription: Subscription,
}

impl Messenger {
    pub fn new(instance: &Instance, info: &In<vk::DebugUtilsMessengerCreateInfoEXT>) -> Result<Messenger> {
        Ok(Messenger { _subscription: Subscription::new(instance, Callback::utils(info)) })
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
        Ok(ReportCallback { _subscription: Subscription::new(instance, Callback::report(info)) })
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
    set_object_name(info)?;
    info.object::<DeviceMemory>().inspect(|memory| memory.landmark.rename(memory));
    info.object::<Buffer>()
        .inspect(|buffer| _ = buffer.binding.landmark.get().inspect(|mark| mark.rename(buffer)));
    info.object::<Image>()
        .inspect(|image| _ = image.binding.landmark.get().inspect(|mark| mark.rename(image)));
    Ok(())
}
