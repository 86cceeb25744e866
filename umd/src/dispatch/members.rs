//! The table of pointers and handles inside the application's structures, and the reading of its unions.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use ash::vk;

use crate::abi::convert::{conversions, convert};
use crate::abi::input::members;
use crate::abi::{FromRaw, In, Obj};
use crate::command::{CommandBuffer, CommandPool};
use crate::descriptor::{DescriptorPool, DescriptorSet, PipelineLayout};
use crate::error::Result;
use crate::pipeline::ShaderModule;
use crate::render_pass::{Framebuffer, RenderPass};
use crate::resource::{Buffer, DeviceMemory, Image, ImageView, Sampler, SamplerYcbcrConversion};
use crate::sync::{Fence, Semaphore};
use crate::wsi::{Surface, Swapchain};

members! {
    vk::SubmitInfo2<'_> {
        waits: &[In<vk::SemaphoreSubmitInfo<'_>>] = p_wait_semaphore_infos[wait_semaphore_info_count],
        buffers: &[In<vk::CommandBufferSubmitInfo<'_>>] = p_command_buffer_infos[command_buffer_info_count],
        signals: &[In<vk::SemaphoreSubmitInfo<'_>>] = p_signal_semaphore_infos[signal_semaphore_info_count],
    }
    vk::SemaphoreSubmitInfo<'_> { get_semaphore: &Obj<Semaphore> = semaphore }
    vk::CommandBufferSubmitInfo<'_> { buffer: &Obj<CommandBuffer> = command_buffer }
    vk::TimelineSemaphoreSubmitInfo<'_> {
        waits: Option<&[u64]> = p_wait_semaphore_values[wait_semaphore_value_count],
        signals: Option<&[u64]> = p_signal_semaphore_values[signal_semaphore_value_count],
    }
    vk::SemaphoreSignalInfo<'_> { get_semaphore: &Obj<Semaphore> = semaphore }
    vk::SemaphoreWaitInfo<'_> {
        get_semaphores: &[In<vk::Semaphore>] = p_semaphores[semaphore_count],
        get_values: &[u64] = p_values[semaphore_count],
    }
    vk::ImportSemaphoreFdInfoKHR<'_> { get_semaphore: &Semaphore = semaphore }
    vk::SemaphoreGetFdInfoKHR<'_> { get_semaphore: &Obj<Semaphore> = semaphore }
    vk::ImportFenceFdInfoKHR<'_> { get_fence: &Fence = fence }
    vk::FenceGetFdInfoKHR<'_> { get_fence: &Obj<Fence> = fence }
    vk::MemoryGetFdInfoKHR<'_> { get_memory: &Obj<DeviceMemory> = memory }

    vk::ApplicationInfo<'_> { name: Option<&CStr> = p_application_name }
    vk::InstanceCreateInfo<'_> {
        application: Option<&In<vk::ApplicationInfo<'_>>> = p_application_info,
        extensions: &[In<*const c_char>] = pp_enabled_extension_names[enabled_extension_count],
    }
    vk::DeviceCreateInfo<'_> {
        queues: &[In<vk::DeviceQueueCreateInfo<'_>>] = p_queue_create_infos[queue_create_info_count],
        extensions: &[In<*const c_char>] = pp_enabled_extension_names[enabled_extension_count],
        features: Option<&vk::PhysicalDeviceFeatures> = p_enabled_features,
    }
    vk::DependencyInfo<'_> {
        memory: &[vk::MemoryBarrier2<'_>] = p_memory_barriers[memory_barrier_count],
        buffers: &[In<vk::BufferMemoryBarrier2<'_>>] = p_buffer_memory_barriers[buffer_memory_barrier_count],
        images: &[In<vk::ImageMemoryBarrier2<'_>>] = p_image_memory_barriers[image_memory_barrier_count],
    }
    vk::BufferMemoryBarrier<'_> { get_buffer: &Obj<Buffer> = buffer }
    vk::BufferMemoryBarrier2<'_> { get_buffer: &Obj<Buffer> = buffer }
    vk::ImageMemoryBarrier<'_> { get_image: &Obj<Image> = image }
    vk::ImageMemoryBarrier2<'_> { get_image: &Obj<Image> = image }
    vk::BindSparseInfo<'_> {
        waits: &[In<vk::Semaphore>] = p_wait_semaphores[wait_semaphore_count],
        buffers: &[In<vk::SparseBufferMemoryBindInfo<'_>>] = p_buffer_binds[buffer_bind_count],
        images: &[In<vk::SparseImageOpaqueMemoryBindInfo<'_>>] = p_image_opaque_binds[image_opaque_bind_count],
        signals: &[In<vk::Semaphore>] = p_signal_semaphores[signal_semaphore_count],
    }
    vk::SparseBufferMemoryBindInfo<'_> {
        get_buffer: &Obj<Buffer> = buffer,
        get_binds: &[In<vk::SparseMemoryBind>] = p_binds[bind_count],
    }
    vk::SparseImageOpaqueMemoryBindInfo<'_> {
        get_image: &Obj<Image> = image,
        get_binds: &[In<vk::SparseMemoryBind>] = p_binds[bind_count],
    }
    vk::SparseMemoryBind { optional_memory: Option<&Obj<DeviceMemory>> = memory }
    vk::SubmitInfo<'_> {
        wait_stages: Option<&[vk::PipelineStageFlags]> = p_wait_dst_stage_mask[wait_semaphore_count],
        waits: &[In<vk::Semaphore>] = p_wait_semaphores[wait_semaphore_count],
        buffers: &[In<vk::CommandBuffer>] = p_command_buffers[command_buffer_count],
        signals: &[In<vk::Semaphore>] = p_signal_semaphores[signal_semaphore_count],
    }
    vk::PhysicalDeviceSurfaceInfo2KHR<'_> { get_surface: Option<&Surface> = surface }
    vk::SwapchainCreateInfoKHR<'_> { get_surface: Option<&Surface> = surface, old: Option<&Swapchain> = old_swapchain }
    vk::AcquireNextImageInfoKHR<'_> {
        chain: &Swapchain = swapchain,
        get_semaphore: Option<&Semaphore> = semaphore,
        get_fence: Option<&Fence> = fence,
    }
    vk::BindImageMemorySwapchainInfoKHR<'_> { chain: Option<&Swapchain> = swapchain }
    vk::PresentInfoKHR<'_> {
        waits: &[In<vk::Semaphore>] = p_wait_semaphores[wait_semaphore_count],
        chains: &[In<vk::SwapchainKHR>] = p_swapchains[swapchain_count],
        indices: &[u32] = p_image_indices[swapchain_count],
    }
    vk::SwapchainPresentFenceInfoEXT<'_> { get_fences: &[In<vk::Fence>] = p_fences[swapchain_count] }
    vk::ReleaseSwapchainImagesInfoEXT<'_> {
        chain: &Swapchain = swapchain,
        indices: &[u32] = p_image_indices[image_index_count],
    }
    vk::PipelineInfoKHR<'_> { get_pipeline: &crate::pipeline::Pipeline = pipeline }
    vk::PipelineExecutableInfoKHR<'_> { get_pipeline: &crate::pipeline::Pipeline = pipeline }
    vk::QueryPoolPerformanceCreateInfoKHR<'_> { indices: &[u32] = p_counter_indices[counter_index_count] }
    vk::DebugUtilsLabelEXT<'_> { text: Option<&CStr> = p_label_name }
    vk::DebugUtilsMessengerCallbackDataEXT<'_> { text: Option<&CStr> = p_message }
    vk::DebugUtilsObjectNameInfoEXT<'_> { name: Option<&CStr> = p_object_name }

    vk::BufferMemoryRequirementsInfo2<'_> { get_buffer: &Buffer = buffer }
    vk::BindBufferMemoryInfo<'_> { get_buffer: &Obj<Buffer> = buffer, get_memory: &DeviceMemory = memory }
    vk::BufferViewCreateInfo<'_> { get_buffer: &Obj<Buffer> = buffer }
    vk::BufferDeviceAddressInfo<'_> { get_buffer: &Obj<Buffer> = buffer }
    vk::DeviceBufferMemoryRequirements<'_> { info: &In<vk::BufferCreateInfo<'_>> = p_create_info }
    vk::DeviceImageMemoryRequirements<'_> { info: &In<vk::ImageCreateInfo<'_>> = p_create_info }
    vk::ImageMemoryRequirementsInfo2<'_> { get_image: &Image = image }
    vk::BindImageMemoryInfo<'_> { get_image: &Obj<Image> = image, get_memory: &DeviceMemory = memory }
    vk::MemoryMapInfoKHR<'_> { get_memory: &Obj<DeviceMemory> = memory }
    vk::DeviceImageSubresourceInfoKHR<'_> {
        info: &In<vk::ImageCreateInfo<'_>> = p_create_info,
        part: &vk::ImageSubresource2KHR<'_> = p_subresource,
    }
    vk::ImageViewCreateInfo<'_> { get_image: &Obj<Image> = image }
    vk::SamplerYcbcrConversionInfo<'_> { get_conversion: &SamplerYcbcrConversion = conversion }
    vk::CopyMemoryToImageInfoEXT<'_> {
        destination: &Obj<Image> = dst_image,
        get_regions: &[In<vk::MemoryToImageCopyEXT<'_>>] = p_regions[region_count],
    }
    vk::CopyImageToMemoryInfoEXT<'_> {
        source: &Obj<Image> = src_image,
        get_regions: &[In<vk::ImageToMemoryCopyEXT<'_>>] = p_regions[region_count],
    }
    vk::CopyImageToImageInfoEXT<'_> {
        source: &Obj<Image> = src_image,
        destination: &Obj<Image> = dst_image,
        get_regions: &[vk::ImageCopy2<'_>] = p_regions[region_count],
    }

    vk::MutableDescriptorTypeCreateInfoEXT<'_> {
        lists: &[In<vk::MutableDescriptorTypeListEXT<'_>>] =
            p_mutable_descriptor_type_lists[mutable_descriptor_type_list_count],
    }
    vk::MutableDescriptorTypeListEXT<'_> { types: &[vk::DescriptorType] = p_descriptor_types[descriptor_type_count] }
    vk::SetDescriptorBufferOffsetsInfoEXT<'_> {
        get_layout: &PipelineLayout = layout,
        buffers: &[u32] = p_buffer_indices[set_count],
        get_offsets: &[u64] = p_offsets[set_count],
    }
    vk::BindDescriptorBufferEmbeddedSamplersInfoEXT<'_> { get_layout: &PipelineLayout = layout }
    vk::DescriptorSetLayoutCreateInfo<'_> {
        get_bindings: &[In<vk::DescriptorSetLayoutBinding<'_>>] = p_bindings[binding_count],
    }
    vk::DescriptorSetLayoutBinding<'_> { samplers: Option<&[In<vk::Sampler>]> = p_immutable_samplers[descriptor_count] }
    vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_> {
        flags: &[vk::DescriptorBindingFlags] = p_binding_flags[binding_count],
    }
    vk::DescriptorSetVariableDescriptorCountAllocateInfo<'_> { counts: &[u32] = p_descriptor_counts[descriptor_set_count] }
    vk::WriteDescriptorSetInlineUniformBlock<'_> { bytes: &[u8] = p_data[data_size] }
    vk::PipelineLayoutCreateInfo<'_> { sets: &[In<vk::DescriptorSetLayout>] = p_set_layouts[set_layout_count] }
    vk::DescriptorSetAllocateInfo<'_> {
        pool: &Obj<DescriptorPool> = descriptor_pool,
        layouts: &[In<vk::DescriptorSetLayout>] = p_set_layouts[descriptor_set_count],
    }
    vk::WriteDescriptorSet<'_> {
        set: &Obj<DescriptorSet> = dst_set,
        images: &[In<vk::DescriptorImageInfo>] = p_image_info[descriptor_count],
        buffers: &[In<vk::DescriptorBufferInfo>] = p_buffer_info[descriptor_count],
        texel_buffers: &[In<vk::BufferView>] = p_texel_buffer_view[descriptor_count],
    }
    vk::CopyDescriptorSet<'_> { source: &Obj<DescriptorSet> = src_set, destination: &Obj<DescriptorSet> = dst_set }
    vk::DescriptorImageInfo { get_sampler: &Sampler = sampler, view: Option<&ImageView> = image_view }
    vk::DescriptorBufferInfo { get_buffer: Option<&Obj<Buffer>> = buffer }
    vk::DescriptorUpdateTemplateCreateInfo<'_> {
        entries: &[vk::DescriptorUpdateTemplateEntry] = p_descriptor_update_entries[descriptor_update_entry_count],
    }

    vk::RenderPassCreateInfo<'_> {
        get_attachments: &[vk::AttachmentDescription] = p_attachments[attachment_count],
        get_subpasses: &[In<vk::SubpassDescription<'_>>] = p_subpasses[subpass_count],
        get_dependencies: &[vk::SubpassDependency] = p_dependencies[dependency_count],
    }
    vk::SubpassDescription<'_> {
        inputs: &[vk::AttachmentReference] = p_input_attachments[input_attachment_count],
        colors: &[vk::AttachmentReference] = p_color_attachments[color_attachment_count],
        resolves: Option<&[vk::AttachmentReference]> = p_resolve_attachments[color_attachment_count],
        depth_stencil: Option<&vk::AttachmentReference> = p_depth_stencil_attachment,
    }
    vk::RenderPassMultiviewCreateInfo<'_> { masks: &[u32] = p_view_masks[subpass_count] }
    vk::RenderPassCreateInfo2<'_> {
        get_attachments: &[vk::AttachmentDescription2<'_>] = p_attachments[attachment_count],
        get_subpasses: &[In<vk::SubpassDescription2<'_>>] = p_subpasses[subpass_count],
        get_dependencies: &[In<vk::SubpassDependency2<'_>>] = p_dependencies[dependency_count],
    }
    vk::SubpassDescription2<'_> {
        inputs: &[vk::AttachmentReference2<'_>] = p_input_attachments[input_attachment_count],
        colors: &[vk::AttachmentReference2<'_>] = p_color_attachments[color_attachment_count],
        resolves: Option<&[vk::AttachmentReference2<'_>]> = p_resolve_attachments[color_attachment_count],
        depth_stencil: Option<&vk::AttachmentReference2<'_>> = p_depth_stencil_attachment,
    }
    vk::SubpassDescriptionDepthStencilResolve<'_> {
        reference: Option<&vk::AttachmentReference2<'_>> = p_depth_stencil_resolve_attachment,
    }
    vk::RenderPassAttachmentBeginInfo<'_> { views: &[In<vk::ImageView>] = p_attachments[attachment_count] }
    vk::DeviceGroupRenderPassBeginInfo<'_> { areas: &[vk::Rect2D] = p_device_render_areas[device_render_area_count] }
    vk::RenderingInfo<'_> {
        colors: &[In<vk::RenderingAttachmentInfo<'_>>] = p_color_attachments[color_attachment_count],
        depth: Option<&In<vk::RenderingAttachmentInfo<'_>>> = p_depth_attachment,
        stencil: Option<&In<vk::RenderingAttachmentInfo<'_>>> = p_stencil_attachment,
    }
    vk::RenderingAttachmentInfo<'_> {
        view: Option<&ImageView> = image_view,
        resolve_view: Option<&ImageView> = resolve_image_view,
    }
    vk::FramebufferCreateInfo<'_> { views: &[In<vk::ImageView>] = p_attachments[attachment_count] }
    vk::RenderPassBeginInfo<'_> {
        pass: &Obj<RenderPass> = render_pass,
        get_framebuffer: &Obj<Framebuffer> = framebuffer,
        clears: &[In<vk::ClearValue>] = p_clear_values[clear_value_count],
    }
    vk::BindDescriptorSetsInfoKHR<'_> {
        sets: &[In<vk::DescriptorSet>] = p_descriptor_sets[descriptor_set_count],
        offsets: &[u32] = p_dynamic_offsets[dynamic_offset_count],
    }
    vk::PushConstantsInfoKHR<'_> { bytes: &[u8] = p_values[size] }
    vk::PushDescriptorSetInfoKHR<'_> {
        get_layout: &PipelineLayout = layout,
        writes: &[In<vk::WriteDescriptorSet<'_>>] = p_descriptor_writes[descriptor_write_count],
    }
    vk::PushDescriptorSetWithTemplateInfoKHR<'_> {
        template: &crate::descriptor::UpdateTemplate = descriptor_update_template,
        get_layout: &PipelineLayout = layout,
        get_data: crate::abi::TemplateData<'_> = p_data,
    }
    vk::RenderingAttachmentLocationInfoKHR<'_> {
        locations: Option<&[u32]> = p_color_attachment_locations[color_attachment_count],
    }
    vk::SampleLocationsInfoEXT<'_> { locations: &[vk::SampleLocationEXT] = p_sample_locations[sample_locations_count] }
    vk::CommandBufferBeginInfo<'_> { inheritance: Option<&In<vk::CommandBufferInheritanceInfo<'_>>> = p_inheritance_info }
    vk::CommandBufferAllocateInfo<'_> { pool: &Obj<CommandPool> = command_pool }
    vk::ConditionalRenderingBeginInfoEXT<'_> { get_buffer: &Obj<Buffer> = buffer }
    vk::CopyBufferInfo2<'_> {
        source: &Obj<Buffer> = src_buffer,
        destination: &Obj<Buffer> = dst_buffer,
        get_regions: &[vk::BufferCopy2<'_>] = p_regions[region_count],
    }
    vk::CopyImageInfo2<'_> {
        source: &Obj<Image> = src_image,
        destination: &Obj<Image> = dst_image,
        get_regions: &[vk::ImageCopy2<'_>] = p_regions[region_count],
    }
    vk::CopyBufferToImageInfo2<'_> {
        source: &Obj<Buffer> = src_buffer,
        destination: &Obj<Image> = dst_image,
        get_regions: &[vk::BufferImageCopy2<'_>] = p_regions[region_count],
    }
    vk::CopyImageToBufferInfo2<'_> {
        source: &Obj<Image> = src_image,
        destination: &Obj<Buffer> = dst_buffer,
        get_regions: &[vk::BufferImageCopy2<'_>] = p_regions[region_count],
    }
    vk::BlitImageInfo2<'_> {
        source: &Obj<Image> = src_image,
        destination: &Obj<Image> = dst_image,
        get_regions: &[vk::ImageBlit2<'_>] = p_regions[region_count],
    }
    vk::ResolveImageInfo2<'_> {
        source: &Obj<Image> = src_image,
        destination: &Obj<Image> = dst_image,
        get_regions: &[vk::ImageResolve2<'_>] = p_regions[region_count],
    }

    vk::PipelineShaderStageCreateInfo<'_> {
        get_module: &Obj<ShaderModule> = module,
        entry: &CStr = p_name,
        specialization: Option<&In<vk::SpecializationInfo<'_>>> = p_specialization_info,
    }
    vk::SpecializationInfo<'_> {
        entries: &[vk::SpecializationMapEntry] = p_map_entries[map_entry_count],
        bytes: &[u8] = p_data[data_size],
    }
    vk::ShaderCreateInfoEXT<'_> {
        bytes: &[u8] = p_code[code_size],
        entry: &CStr = p_name,
        sets: &[In<vk::DescriptorSetLayout>] = p_set_layouts[set_layout_count],
        specialization: Option<&In<vk::SpecializationInfo<'_>>> = p_specialization_info,
    }
    vk::PipelineLibraryCreateInfoKHR<'_> { get_libraries: &[In<vk::Pipeline>] = p_libraries[library_count] }
    vk::PipelineColorWriteCreateInfoEXT<'_> { enables: &[vk::Bool32] = p_color_write_enables[attachment_count] }
    vk::ComputePipelineCreateInfo<'_> { get_layout: &PipelineLayout = layout }
    vk::GraphicsPipelineCreateInfo<'_> {
        get_stages: &[In<vk::PipelineShaderStageCreateInfo<'_>>] = p_stages[stage_count],
        vertex_input: &In<vk::PipelineVertexInputStateCreateInfo<'_>> = p_vertex_input_state,
        input_assembly: &vk::PipelineInputAssemblyStateCreateInfo<'_> = p_input_assembly_state,
        tessellation: &In<vk::PipelineTessellationStateCreateInfo<'_>> = p_tessellation_state,
        viewport: &In<vk::PipelineViewportStateCreateInfo<'_>> = p_viewport_state,
        rasterization: &In<vk::PipelineRasterizationStateCreateInfo<'_>> = p_rasterization_state,
        multisample: &In<vk::PipelineMultisampleStateCreateInfo<'_>> = p_multisample_state,
        depth_stencil: Option<&vk::PipelineDepthStencilStateCreateInfo<'_>> = p_depth_stencil_state,
        color_blend: Option<&In<vk::PipelineColorBlendStateCreateInfo<'_>>> = p_color_blend_state,
        dynamic: Option<&In<vk::PipelineDynamicStateCreateInfo<'_>>> = p_dynamic_state,
        get_layout: &PipelineLayout = layout,
        pass: Option<&RenderPass> = render_pass,
    }
    vk::PipelineRenderingCreateInfo<'_> { formats: &[vk::Format] = p_color_attachment_formats[color_attachment_count] }
    vk::PipelineVertexInputStateCreateInfo<'_> {
        bindings: &[vk::VertexInputBindingDescription] =
            p_vertex_binding_descriptions[vertex_binding_description_count],
        attributes: &[vk::VertexInputAttributeDescription] =
            p_vertex_attribute_descriptions[vertex_attribute_description_count],
    }
    vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_> {
        divisors: &[vk::VertexInputBindingDivisorDescriptionKHR] =
            p_vertex_binding_divisors[vertex_binding_divisor_count],
    }
    vk::PipelineViewportStateCreateInfo<'_> {
        get_viewports: &[vk::Viewport] = p_viewports[viewport_count],
        get_scissors: &[vk::Rect2D] = p_scissors[scissor_count],
    }
    vk::PipelineMultisampleStateCreateInfo<'_> { mask: Option<&vk::SampleMask> = p_sample_mask }
    vk::PipelineColorBlendStateCreateInfo<'_> {
        get_attachments: &[vk::PipelineColorBlendAttachmentState] = p_attachments[attachment_count],
    }
    vk::PipelineDynamicStateCreateInfo<'_> { states: &[vk::DynamicState] = p_dynamic_states[dynamic_state_count] }
}

// These arrays of new handles have their counts in the command's structure.
conversions! {
    [T] (first, info): (*mut T, *const vk::DescriptorSetAllocateInfo<'_>) => &mut [MaybeUninit<T>] {
        FromRaw::from_raw((first, <&vk::DescriptorSetAllocateInfo>::from_raw(info)?.descriptor_set_count))
    }
    [T] (first, info): (*mut T, *const vk::CommandBufferAllocateInfo<'_>) => &mut [MaybeUninit<T>] {
        FromRaw::from_raw((first, <&vk::CommandBufferAllocateInfo>::from_raw(info)?.command_buffer_count))
    }
}

impl In<vk::ShaderModuleCreateInfo<'_>> {
    /// The code as bytes, since applications are not always careful to align it.
    pub fn bytes(&self) -> Result<&[u8]> {
        // SAFETY: the pointer and the size are the application's.
        unsafe { convert((self.p_code.cast::<u8>(), self.code_size), "the code") }
    }
}

/// Declares accessors for the structures and unions that lie inside others.
macro_rules! parts {
    ($($structure:ty { $name:ident: $ty:ty = $member:ident })*) => {$(
        impl In<$structure> {
            pub fn $name(&self) -> &In<$ty> {
                // SAFETY: `In` is transparent, and the member is the application's as the whole is.
                unsafe { &*std::ptr::from_ref::<$ty>(&self.$member).cast() }
            }
        }
    )*};
}

parts! {
    vk::ComputePipelineCreateInfo<'_> { get_stage: vk::PipelineShaderStageCreateInfo<'_> = stage }
    vk::PipelineSampleLocationsStateCreateInfoEXT<'_> { info: vk::SampleLocationsInfoEXT<'_> = sample_locations_info }
    vk::ClearAttachment { value: vk::ClearValue = clear_value }
    vk::RenderingAttachmentInfo<'_> { value: vk::ClearValue = clear_value }
    vk::SamplerCustomBorderColorCreateInfoEXT<'_> { color: vk::ClearColorValue = custom_border_color }
}

/// Each accessor may be called only for the descriptor types that select its member of the union.
impl In<vk::DescriptorGetInfoEXT<'_>> {
    pub fn sampler(&self) -> Result<&Sampler> {
        // SAFETY: the pointer and the handle behind it are the application's.
        unsafe { convert(*convert::<_, &vk::Sampler>(self.data.p_sampler, "pSampler")?, "the sampler") }
    }

    pub fn image(&self) -> Result<Option<&In<vk::DescriptorImageInfo>>> {
        // SAFETY: the members for all kinds of image are such a pointer, which is the application's.
        unsafe { FromRaw::from_raw(self.data.p_sampled_image) }
    }

    pub fn structure(&self) -> u64 {
        // SAFETY: this member is a plain number.
        unsafe { self.data.acceleration_structure }
    }

    pub fn address(&self) -> Result<Option<&vk::DescriptorAddressInfoEXT<'_>>> {
        // SAFETY: the members for all kinds of buffer are such a pointer, which is the application's.
        unsafe { FromRaw::from_raw(self.data.p_storage_buffer) }
    }
}

impl In<vk::ClearColorValue> {
    pub fn bits(&self) -> [u32; 4] {
        // SAFETY: every member of the union is plain numbers, which the application has written.
        unsafe { self.uint32 }
    }
}

impl In<vk::ClearValue> {
    pub fn color_bits(&self) -> [u32; 4] {
        // SAFETY: as for a `ClearColorValue`.
        unsafe { self.color.uint32 }
    }

    pub fn get_depth_stencil(&self) -> vk::ClearDepthStencilValue {
        // SAFETY: as for a `ClearColorValue`.
        unsafe { self.depth_stencil }
    }
}

impl In<vk::PipelineCreationFeedbackCreateInfo<'_>> {
    /// Writes the feedback on the whole pipeline, and says that there is none on its stages.
    pub fn report(&self, feedback: vk::PipelineCreationFeedback) -> Result {
        let stages = (self.p_pipeline_stage_creation_feedbacks, self.pipeline_stage_creation_feedback_count);
        // SAFETY: the pointers and the count are the application's.
        unsafe {
            <&mut [MaybeUninit<_>]>::from_raw(stages)?.fill(MaybeUninit::new(Default::default()));
            super::entry::write(self.p_pipeline_creation_feedback, feedback)
        }
    }
}

impl In<vk::GraphicsPipelineCreateInfo<'_>> {
    pub fn dynamic_states(&self) -> Result<&[vk::DynamicState]> {
        self.dynamic()?.map_or(Ok(&[]), |own| own.states())
    }
}

impl In<vk::BindMemoryStatusKHR<'_>> {
    pub fn report(&self, result: vk::Result) -> Result {
        // SAFETY: the pointer is the application's.
        unsafe { super::entry::write(self.p_result, result) }
    }
}

impl In<vk::PresentInfoKHR<'_>> {
    /// Writes one swapchain's result, if the application wants them.
    pub fn set_result(&self, place: usize, result: vk::Result) {
        if !self.p_results.is_null() && place < self.swapchain_count as usize {
            // SAFETY: the array is the application's, with one element for each swapchain.
            unsafe { self.p_results.add(place).write(result) }
        }
    }
}
