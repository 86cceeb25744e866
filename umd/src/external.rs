//! Sharing by file descriptor. Memory, semaphores and fences have an opaque handle; fences and binary semaphores
//! also have sync files.

use std::os::fd::OwnedFd;

use ash::vk;

use crate::abi::{Chained, In};
use crate::error::{Error, Result, misuse, require};

/// The bit of `OPAQUE_FD`, which is the same for all three.
const OPAQUE: u32 = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD.as_raw();
const _: () = assert!(
    OPAQUE == vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD.as_raw()
        && OPAQUE == vk::ExternalFenceHandleTypeFlags::OPAQUE_FD.as_raw()
);

/// Whether an object that is made with these handle types can be exported.
pub fn is_exportable(kinds: Option<u32>) -> Result<bool> {
    let kinds = kinds.unwrap_or(0);
    require!(
        kinds & !OPAQUE == 0,
        "handle types {kinds:#x} are asked for, but only OPAQUE_FD can be exported"
    );
    Ok(kinds != 0)
}

/// The bits of `SYNC_FD`.
pub const SEMAPHORE_SYNC_FILE: u32 = vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD.as_raw();
pub const FENCE_SYNC_FILE: u32 = vk::ExternalFenceHandleTypeFlags::SYNC_FD.as_raw();
/// What stands for a sync file that has been signalled. Only the Linux kernel can make any other.
pub const SIGNALLED_SYNC_FILE: i32 = -1;

pub fn require_opaque(kind: u32) -> Result {
    if kind == OPAQUE {
        return Ok(());
    }
    let cause = format!("handle type {kind:#x} is not supported, only OPAQUE_FD is");
    Err(Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, cause))
}

/// A new descriptor for the file that `owner` has if it is exportable.
pub fn duplicate(file: Option<&OwnedFd>, owner: &dyn std::fmt::Display) -> Result<OwnedFd> {
    let file = file.ok_or_else(|| misuse!("{owner} was not made for export"))?;
    file.try_clone().map_err(|error| Error::new(vk::Result::ERROR_TOO_MANY_OBJECTS, error.to_string()))
}

/// Vulkan has this query only for other kinds of file.
pub fn file_properties() -> Result {
    Err(Error::new(
        vk::Result::ERROR_INVALID_EXTERNAL_HANDLE,
        "only opaque files can be imported, and they have no properties",
    ))
}

fn memory_properties(kind: vk::ExternalMemoryHandleTypeFlags) -> vk::ExternalMemoryProperties {
    use vk::ExternalMemoryFeatureFlags as Features;
    let properties = vk::ExternalMemoryProperties::default().compatible_handle_types(kind);
    if kind.as_raw() != OPAQUE {
        return properties;
    }
    properties
        .export_from_imported_handle_types(kind)
        .external_memory_features(Features::EXPORTABLE | Features::IMPORTABLE)
}

pub fn buffer_properties(
    info: &vk::PhysicalDeviceExternalBufferInfo,
    mut out: Chained<vk::ExternalBufferProperties>,
) {
    out.external_memory_properties = memory_properties(info.handle_type);
}

/// Answers the part of an image format query that concerns sharing.
pub fn image_properties(
    info: &In<vk::PhysicalDeviceImageFormatInfo2>,
    out: &mut Chained<vk::ImageFormatProperties2>,
) -> Result {
    let kind = info
        .next::<vk::PhysicalDeviceExternalImageFormatInfo>()
        .map(|own| own.handle_type)
        .unwrap_or_default();
    if let Some(external) = out.next::<vk::ExternalImageFormatProperties>() {
        external.external_memory_properties = memory_properties(kind);
    }
    if kind.as_raw() & !OPAQUE != 0 {
        out.image_format_properties = vk::ImageFormatProperties::default();
        return Err(Error::routine(
            vk::Result::ERROR_FORMAT_NOT_SUPPORTED,
            format!("no image can be shared as {kind:?}"),
        ));
    }
    Ok(())
}

pub fn semaphore_properties(
    info: &In<vk::PhysicalDeviceExternalSemaphoreInfo>,
    mut out: Chained<vk::ExternalSemaphoreProperties>,
) {
    use vk::ExternalSemaphoreFeatureFlags as Features;
    let is_timeline = info
        .next::<vk::SemaphoreTypeCreateInfo>()
        .is_some_and(|own| own.semaphore_type == vk::SemaphoreType::TIMELINE);
    let offered = if is_timeline { OPAQUE } else { OPAQUE | SEMAPHORE_SYNC_FILE };
    let kinds = info.handle_type & vk::ExternalSemaphoreHandleTypeFlags::from_raw(offered);
    (out.compatible_handle_types, out.export_from_imported_handle_types) = (kinds, kinds);
    out.external_semaphore_features =
        if kinds.is_empty() { Features::empty() } else { Features::EXPORTABLE | Features::IMPORTABLE };
}

pub fn fence_properties(
    info: &vk::PhysicalDeviceExternalFenceInfo,
    mut out: Chained<vk::ExternalFenceProperties>,
) {
    use vk::ExternalFenceFeatureFlags as Features;
    let kinds = info.handle_type & vk::ExternalFenceHandleTypeFlags::from_raw(OPAQUE | FENCE_SYNC_FILE);
    (out.compatible_handle_types, out.export_from_imported_handle_types) = (kinds, kinds);
    out.external_fence_features =
        if kinds.is_empty() { Features::empty() } else { Features::EXPORTABLE | Features::IMPORTABLE };
}
