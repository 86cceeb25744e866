//! The extension table.

use std::ffi::{CStr, c_char};

use ash::vk;

use crate::abi::{Enumeration, In};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Instance,
    Device,
}

macro_rules! extensions {
    ($($level:ident { $($author:ident::$name:ident,)* })*) => { pastey::paste! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Extension { $($([<$author:camel $name:camel>],)*)* }

        const TABLE: &[(Extension, Level, &CStr, u32)] = &[$($((
            Extension::[<$author:camel $name:camel>],
            Level::$level,
            ash::$author::$name::NAME,
            ash::$author::$name::SPEC_VERSION,
        ),)*)*];
    }};
}

extensions! {
    Instance {
        ext::debug_report,
        ext::debug_utils,
        ext::headless_surface,
        khr::get_physical_device_properties2,
        khr::get_surface_capabilities2,
        khr::surface,
        khr::wayland_surface,
        khr::xcb_surface,
        khr::xlib_surface,
    }
    Device {
        ext::depth_clip_enable,
        ext::host_query_reset,
        ext::index_type_uint8,
        ext::provoking_vertex,
        ext::transform_feedback,
        ext::vertex_attribute_divisor,
        khr::bind_memory2,
        khr::dedicated_allocation,
        khr::descriptor_update_template,
        khr::draw_indirect_count,
        khr::driver_properties,
        khr::get_memory_requirements2,
        khr::image_format_list,
        khr::maintenance1,
        khr::maintenance2,
        khr::maintenance3,
        khr::relaxed_block_layout,
        khr::sampler_mirror_clamp_to_edge,
        khr::shader_draw_parameters,
        khr::storage_buffer_storage_class,
        khr::swapchain,
    }
}

const _: () = assert!(TABLE.len() <= u128::BITS as usize);

impl Extension {
    /// The suffix of its commands, such as `KHR`.
    pub fn author(self) -> &'static str {
        let name = TABLE[self as usize].2.to_str().unwrap_or_default();
        name.split('_').nth(1).unwrap_or_default()
    }
}

fn offered(level: Level) -> impl Iterator<Item = (Extension, &'static CStr, u32)> {
    TABLE
        .iter()
        .filter(move |row| row.1 == level)
        .map(|&(extension, _, name, version)| (extension, name, version))
}

#[derive(Clone, Copy, Default)]
pub struct ExtensionSet(u128);

impl ExtensionSet {
    pub fn all(level: Level) -> ExtensionSet {
        offered(level).fold(ExtensionSet::default(), |set, (extension, ..)| set.with(extension))
    }

    /// The extensions that an application enables.
    pub fn named(level: Level, names: &[In<*const c_char>]) -> Result<ExtensionSet> {
        names.iter().try_fold(ExtensionSet::default(), |set, name| {
            let name = name.text()?;
            let missing =
                || Error::routine(vk::Result::ERROR_EXTENSION_NOT_PRESENT, format!("{name} is not offered"));
            let (extension, ..) =
                offered(level).find(|row| row.1.to_bytes() == name.as_bytes()).ok_or_else(missing)?;
            Ok(set.with(extension))
        })
    }

    fn with(self, extension: Extension) -> ExtensionSet {
        ExtensionSet(self.0 | 1 << extension as u32)
    }

    pub fn union(self, other: ExtensionSet) -> ExtensionSet {
        ExtensionSet(self.0 | other.0)
    }

    pub fn contains(self, extension: Extension) -> bool {
        self.0 >> extension as u32 & 1 != 0
    }
}

impl std::fmt::Debug for ExtensionSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let members = TABLE.iter().filter(|row| self.contains(row.0));
        f.debug_list().entries(members.map(|row| row.2)).finish()
    }
}

pub fn enumerate(
    level: Level,
    layer: Option<&CStr>,
    out: Enumeration<vk::ExtensionProperties>,
) -> Result<vk::Result> {
    if layer.is_some() {
        return Err(Error::routine(vk::Result::ERROR_LAYER_NOT_PRESENT, "a driver has no layers"));
    }
    Ok(out.fill(offered(level).map(|(_, name, spec_version)| vk::ExtensionProperties {
        extension_name: crate::translate::fixed_text(name.to_bytes()),
        spec_version,
    })))
}
