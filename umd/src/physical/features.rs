//! The feature table, from which both the answers to queries and the checks at device creation derive.

use ash::vk;

use crate::abi::{Chained, In};
use crate::error::{Error, Result};

fn check_feature(name: &str, requested: vk::Bool32, is_supported: bool) -> Result {
    if requested != vk::FALSE && !is_supported {
        return Err(Error::routine(
            vk::Result::ERROR_FEATURE_NOT_PRESENT,
            format!("{name} is not supported"),
        ));
    }
    Ok(())
}

macro_rules! features {
    (
        core { $($core:ident: $has_core:literal,)* }
        $($structure:ident { $($name:ident: $has:literal),* $(,)? })*
    ) => {
        pub fn core() -> vk::PhysicalDeviceFeatures {
            vk::PhysicalDeviceFeatures { $($core: $has_core.into()),* }
        }

        pub fn chained(out: &mut Chained<vk::PhysicalDeviceFeatures2>) {
            out.features = core();
            $(if let Some(features) = out.next::<vk::$structure>() {
                $(features.$name = $has.into();)*
            })*
        }

        /// Fails if the application asks for a feature that Tuff lacks.
        pub fn check(info: &In<vk::DeviceCreateInfo>) -> Result {
            let chained = info.next::<vk::PhysicalDeviceFeatures2>().map(|all| &all.features);
            for features in [info.features()?, chained].into_iter().flatten() {
                $(check_feature(stringify!($core), features.$core, $has_core)?;)*
            }
            $(if let Some(features) = info.next::<vk::$structure>() {
                $(check_feature(stringify!($name), features.$name, $has)?;)*
            })*
            Ok(())
        }
    };
}

features! {
    core {
        robust_buffer_access: true,
        full_draw_index_uint32: true,
        image_cube_array: true,
        independent_blend: true,
        geometry_shader: true,
        tessellation_shader: true,
        sample_rate_shading: true,
        dual_src_blend: true,
        logic_op: true,
        multi_draw_indirect: true,
        draw_indirect_first_instance: true,
        depth_clamp: true,
        depth_bias_clamp: true,
        fill_mode_non_solid: true,
        depth_bounds: true,
        wide_lines: true,
        large_points: true,
        alpha_to_one: true,
        multi_viewport: true,
        sampler_anisotropy: true,
        texture_compression_etc2: false,
        texture_compression_astc_ldr: false,
        texture_compression_bc: true,
        occlusion_query_precise: true,
        pipeline_statistics_query: true,
        vertex_pipeline_stores_and_atomics: true,
        fragment_stores_and_atomics: true,
        shader_tessellation_and_geometry_point_size: true,
        shader_image_gather_extended: true,
        shader_storage_image_extended_formats: true,
        shader_storage_image_multisample: true,
        shader_storage_image_read_without_format: true,
        shader_storage_image_write_without_format: true,
        shader_uniform_buffer_array_dynamic_indexing: true,
        shader_sampled_image_array_dynamic_indexing: true,
        shader_storage_buffer_array_dynamic_indexing: true,
        shader_storage_image_array_dynamic_indexing: true,
        shader_clip_distance: true,
        shader_cull_distance: true,
        shader_float64: true,
        shader_int64: true,
        shader_int16: true,
        shader_resource_residency: false,
        shader_resource_min_lod: true,
        sparse_binding: false,
        sparse_residency_buffer: false,
        sparse_residency_image2_d: false,
        sparse_residency_image3_d: false,
        sparse_residency2_samples: false,
        sparse_residency4_samples: false,
        sparse_residency8_samples: false,
        sparse_residency16_samples: false,
        sparse_residency_aliased: false,
        variable_multisample_rate: true,
        inherited_queries: true,
    }
    PhysicalDeviceDepthClipEnableFeaturesEXT { depth_clip_enable: true }
    PhysicalDeviceHostQueryResetFeatures { host_query_reset: true }
    PhysicalDeviceIndexTypeUint8FeaturesKHR { index_type_uint8: true }
    PhysicalDeviceProtectedMemoryFeatures { protected_memory: false }
    PhysicalDeviceProvokingVertexFeaturesEXT {
        provoking_vertex_last: true,
        transform_feedback_preserves_provoking_vertex: false,
    }
    PhysicalDeviceShaderDrawParametersFeatures { shader_draw_parameters: true }
    PhysicalDeviceTransformFeedbackFeaturesEXT { transform_feedback: true, geometry_streams: true }
    PhysicalDeviceVertexAttributeDivisorFeaturesKHR {
        vertex_attribute_instance_rate_divisor: true,
        vertex_attribute_instance_rate_zero_divisor: true,
    }
}
