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
            crate::headers::$author::$name::NAME,
            crate::headers::$author::$name::SPEC_VERSION,
        ),)*)*];

        impl Extension {
            /// The suffix of its commands, such as `KHR`.
            pub fn author(self) -> &'static str {
                const AUTHORS: &[&str] = &[$($(stringify!([<$author:upper>]),)*)*];
                AUTHORS[self as usize]
            }
        }
    }};
}

extensions! {
    Instance {
        ext::debug_report,
        ext::debug_utils,
        ext::headless_surface,
        ext::surface_maintenance1,
        ext::swapchain_colorspace,
        khr::device_group_creation,
        khr::external_fence_capabilities,
        khr::external_memory_capabilities,
        khr::external_semaphore_capabilities,
        khr::get_physical_device_properties2,
        khr::get_surface_capabilities2,
        khr::surface,
        khr::surface_maintenance1,
        khr::surface_protected_capabilities,
        khr::wayland_surface,
        khr::xcb_surface,
        khr::xlib_surface,
    }
    Device {
        ext::_4444_formats,
        ext::attachment_feedback_loop_dynamic_state,
        ext::attachment_feedback_loop_layout,
        ext::blend_operation_advanced,
        ext::border_color_swizzle,
        ext::calibrated_timestamps,
        ext::color_write_enable,
        ext::conditional_rendering,
        ext::custom_border_color,
        ext::depth_bias_control,
        ext::depth_clip_control,
        ext::depth_clip_enable,
        ext::depth_range_unrestricted,
        ext::descriptor_buffer,
        ext::descriptor_indexing,
        ext::device_fault,
        ext::dynamic_rendering_unused_attachments,
        ext::extended_dynamic_state,
        ext::extended_dynamic_state2,
        ext::extended_dynamic_state3,
        ext::fragment_shader_interlock,
        ext::global_priority,
        ext::global_priority_query,
        ext::graphics_pipeline_library,
        ext::hdr_metadata,
        ext::host_image_copy,
        ext::host_query_reset,
        ext::image_2d_view_of_3d,
        ext::image_robustness,
        ext::image_sliced_view_of_3d,
        ext::image_view_min_lod,
        ext::index_type_uint8,
        ext::inline_uniform_block,
        ext::legacy_vertex_attributes,
        ext::line_rasterization,
        ext::load_store_op_none,
        ext::memory_budget,
        ext::memory_priority,
        ext::mesh_shader,
        ext::multi_draw,
        ext::multisampled_render_to_single_sampled,
        ext::mutable_descriptor_type,
        ext::nested_command_buffer,
        ext::non_seamless_cube_map,
        ext::pageable_device_local_memory,
        ext::pipeline_creation_cache_control,
        ext::pipeline_creation_feedback,
        ext::pipeline_library_group_handles,
        ext::pipeline_protected_access,
        ext::pipeline_robustness,
        ext::post_depth_coverage,
        ext::primitive_topology_list_restart,
        ext::primitives_generated_query,
        ext::private_data,
        ext::provoking_vertex,
        ext::queue_family_foreign,
        ext::rasterization_order_attachment_access,
        ext::robustness2,
        ext::sample_locations,
        ext::sampler_filter_minmax,
        ext::scalar_block_layout,
        ext::separate_stencil_usage,
        ext::shader_atomic_float,
        ext::shader_atomic_float2,
        ext::shader_demote_to_helper_invocation,
        ext::shader_image_atomic_int64,
        ext::shader_object,
        ext::shader_replicated_composites,
        ext::shader_stencil_export,
        ext::shader_subgroup_ballot,
        ext::shader_subgroup_vote,
        ext::shader_viewport_index_layer,
        ext::subgroup_size_control,
        ext::swapchain_maintenance1,
        ext::texel_buffer_alignment,
        ext::tooling_info,
        ext::transform_feedback,
        ext::vertex_attribute_divisor,
        ext::vertex_input_dynamic_state,
        ext::ycbcr_2plane_444_formats,
        ext::ycbcr_image_arrays,
        ext::zero_initialize_device_memory,
        google::decorate_string,
        google::hlsl_functionality1,
        google::user_type,
        khr::_16bit_storage,
        khr::_8bit_storage,
        khr::acceleration_structure,
        khr::bind_memory2,
        khr::buffer_device_address,
        khr::calibrated_timestamps,
        khr::compute_shader_derivatives,
        khr::cooperative_matrix,
        khr::copy_commands2,
        khr::create_renderpass2,
        khr::dedicated_allocation,
        khr::deferred_host_operations,
        khr::depth_stencil_resolve,
        khr::descriptor_update_template,
        khr::device_address_commands,
        khr::device_group,
        khr::draw_indirect_count,
        khr::driver_properties,
        khr::dynamic_rendering,
        khr::dynamic_rendering_local_read,
        khr::external_fence,
        khr::external_fence_fd,
        khr::external_memory,
        khr::external_memory_fd,
        khr::external_semaphore,
        khr::external_semaphore_fd,
        khr::format_feature_flags2,
        khr::get_memory_requirements2,
        khr::global_priority,
        khr::image_format_list,
        khr::imageless_framebuffer,
        khr::incremental_present,
        khr::index_type_uint8,
        khr::line_rasterization,
        khr::load_store_op_none,
        khr::maintenance1,
        khr::maintenance2,
        khr::maintenance3,
        khr::maintenance4,
        khr::maintenance5,
        khr::maintenance6,
        khr::maintenance7,
        khr::maintenance8,
        khr::maintenance9,
        khr::map_memory2,
        khr::multiview,
        khr::performance_query,
        khr::pipeline_executable_properties,
        khr::pipeline_library,
        khr::push_descriptor,
        khr::ray_query,
        khr::ray_tracing_maintenance1,
        khr::ray_tracing_pipeline,
        khr::ray_tracing_position_fetch,
        khr::relaxed_block_layout,
        khr::robustness2,
        khr::sampler_mirror_clamp_to_edge,
        khr::sampler_ycbcr_conversion,
        khr::separate_depth_stencil_layouts,
        khr::shader_atomic_int64,
        khr::shader_clock,
        khr::shader_draw_parameters,
        khr::shader_expect_assume,
        khr::shader_float16_int8,
        khr::shader_float_controls,
        khr::shader_float_controls2,
        khr::shader_integer_dot_product,
        khr::shader_maximal_reconvergence,
        khr::shader_non_semantic_info,
        khr::shader_quad_control,
        khr::shader_relaxed_extended_instruction,
        khr::shader_subgroup_extended_types,
        khr::shader_subgroup_rotate,
        khr::shader_terminate_invocation,
        khr::spirv_1_4,
        khr::storage_buffer_storage_class,
        khr::swapchain,
        khr::swapchain_maintenance1,
        khr::swapchain_mutable_format,
        khr::synchronization2,
        khr::timeline_semaphore,
        khr::unified_image_layouts,
        khr::uniform_buffer_standard_layout,
        khr::variable_pointers,
        khr::vertex_attribute_divisor,
        khr::vulkan_memory_model,
        khr::workgroup_memory_explicit_layout,
        khr::zero_initialize_workgroup_memory,
    }
}

fn offered(level: Level) -> impl Iterator<Item = (Extension, &'static CStr, u32)> {
    TABLE
        .iter()
        .filter(move |row| row.1 == level)
        .map(|&(extension, _, name, version)| (extension, name, version))
}

#[derive(Clone, Copy)]
pub struct ExtensionSet([bool; TABLE.len()]);

impl Default for ExtensionSet {
    fn default() -> ExtensionSet {
        ExtensionSet([false; TABLE.len()])
    }
}

impl ExtensionSet {
    pub fn all(level: Level) -> ExtensionSet {
        ExtensionSet(std::array::from_fn(|index| TABLE[index].1 == level))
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

    /// Shader objects bring the commands of all the extensions for dynamic state.
    pub fn with_implied_commands(self) -> ExtensionSet {
        use Extension::*;
        let implied = [
            ExtExtendedDynamicState,
            ExtExtendedDynamicState2,
            ExtExtendedDynamicState3,
            ExtVertexInputDynamicState,
        ];
        if self.contains(ExtShaderObject) { implied.into_iter().fold(self, ExtensionSet::with) } else { self }
    }

    fn with(mut self, extension: Extension) -> ExtensionSet {
        self.0[extension as usize] = true;
        self
    }

    pub fn union(self, other: ExtensionSet) -> ExtensionSet {
        ExtensionSet(std::array::from_fn(|index| self.0[index] || other.0[index]))
    }

    pub fn contains(&self, extension: Extension) -> bool {
        self.0[extension as usize]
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
