//! The device's identity, and the properties of its extensions.

use ash::vk;
use tuff_spec::limits as hardware;

use super::{API_VERSION, heap_size, limits};
use crate::abi::Chained;
use crate::translate::fixed_text;

/// Tuff has no registered vendor or driver ID, and borrows no one's.
pub const VENDOR_ID: u32 = 0;
pub const DEVICE_ID: u32 = 0;
const DRIVER_ID: vk::DriverId = vk::DriverId::from_raw(0);
const NAME: &str = "Tuff";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn pipeline_cache_uuid() -> [u8; vk::UUID_SIZE] {
    xxhash_rust::xxh3::xxh3_128(format!("{NAME} {VERSION}").as_bytes()).to_le_bytes()
}

fn driver_version() -> u32 {
    let parts =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let [major, minor, patch] = parts.map(|part| part.parse().unwrap_or(0));
    vk::make_api_version(0, major, minor, patch)
}

fn parse_conformance_version(text: &str) -> Option<[u8; 4]> {
    text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u8>>>()?.try_into().ok()
}

/// Zero, as for any driver that Khronos has not certified, unless the user asks for another.
fn conformance_version() -> vk::ConformanceVersion {
    static VERSION: std::sync::OnceLock<[u8; 4]> = std::sync::OnceLock::new();
    let [major, minor, subminor, patch] = *VERSION.get_or_init(|| {
        const VARIABLE: &str = "TUFF_CONFORMANCE_VERSION";
        let version = tuff_diag::setting(VARIABLE, "four numbers, such as 1.3.0.0", parse_conformance_version);
        if let Some([a, b, c, d]) = version {
            tracing::warn!(target: "api", "reporting conformance version {a}.{b}.{c}.{d}, as {VARIABLE} asks; Tuff is not certified");
        }
        version.unwrap_or_default()
    });
    vk::ConformanceVersion { major, minor, subminor, patch }
}

pub fn core() -> vk::PhysicalDeviceProperties {
    vk::PhysicalDeviceProperties {
        api_version: API_VERSION | vk::HEADER_VERSION,
        driver_version: driver_version(),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: fixed_text(format!("{NAME} {VERSION}").as_bytes()),
        pipeline_cache_uuid: pipeline_cache_uuid(),
        limits: limits::limits(),
        sparse_properties: vk::PhysicalDeviceSparseProperties::default(),
    }
}

/// Sets members of the structures in a chain.
macro_rules! fill_chain {
    ($out:ident: $($structure:ident { $($member:ident: $value:expr),* $(,)? })*) => {$(
        if let Some(properties) = $out.next::<vk::$structure>() {
            $(properties.$member = $value;)*
        }
    )*};
}

pub fn chained(out: &mut Chained<vk::PhysicalDeviceProperties2>) {
    out.properties = core();
    fill_chain! { out:
        PhysicalDeviceDriverProperties {
            driver_id: DRIVER_ID,
            driver_name: fixed_text(NAME.as_bytes()),
            driver_info: fixed_text(VERSION.as_bytes()),
            conformance_version: conformance_version(),
        }
        PhysicalDeviceMaintenance3Properties {
            max_per_set_descriptors: limits::DESCRIPTORS,
            max_memory_allocation_size: heap_size(),
        }
        PhysicalDevicePointClippingProperties {
            point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES,
        }
        PhysicalDeviceProvokingVertexPropertiesEXT {
            provoking_vertex_mode_per_pipeline: vk::TRUE,
            transform_feedback_preserves_triangle_fan_provoking_vertex: vk::FALSE,
        }
        PhysicalDeviceTransformFeedbackPropertiesEXT {
            max_transform_feedback_streams: hardware::STREAMS as u32,
            max_transform_feedback_buffers: hardware::STREAMS as u32,
            max_transform_feedback_buffer_size: hardware::BUFFER_RANGE.into(),
            max_transform_feedback_stream_data_size: limits::STREAM_OUT_STRIDE,
            max_transform_feedback_buffer_data_size: limits::STREAM_OUT_STRIDE,
            max_transform_feedback_buffer_data_stride: limits::STREAM_OUT_STRIDE,
            transform_feedback_queries: vk::TRUE,
            transform_feedback_streams_lines_triangles: vk::TRUE,
            transform_feedback_rasterization_stream_select: vk::TRUE,
            transform_feedback_draw: vk::TRUE,
        }
        PhysicalDeviceVertexAttributeDivisorPropertiesEXT { max_vertex_attrib_divisor: u32::MAX }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conformance_version_is_four_small_numbers() {
        assert_eq!(parse_conformance_version("1.3.0.10"), Some([1, 3, 0, 10]));
        for text in ["1.3", "1.3.0.0.0", "1.3.0.256", "1.3.x.0", ""] {
            assert_eq!(parse_conformance_version(text), None, "{text}");
        }
    }
}
