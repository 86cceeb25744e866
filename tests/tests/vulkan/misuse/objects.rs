//! Misuse in making and updating objects.

use vk::DescriptorType as Type;

use crate::common::*;

fn device(gpu: &Gpu, queues: vk::DeviceQueueCreateInfo) {
    let queues = [queues];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    assert!(call!(gpu.instance.create_device(gpu.physical_device, &info, None)).is_err());
}

fn one_queue() -> vk::DeviceQueueCreateInfo<'static> {
    vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])
}

fn allocate(gpu: &Gpu, info: vk::MemoryAllocateInfo) -> vk::DeviceMemory {
    let memory = call!(gpu.device.allocate_memory(&info, None)).unwrap_or_default();
    gpu.on_drop(move |device| call!(device.free_memory(memory, None)));
    memory
}

fn bytes(size: u64) -> vk::MemoryAllocateInfo<'static> {
    vk::MemoryAllocateInfo::default().allocation_size(size)
}

fn view(gpu: &Gpu, format: Format) {
    let image = square(gpu, RGBA8);
    let info =
        vk::ImageViewCreateInfo::default().image(image.raw).format(format).subresource_range(image.whole());
    assert!(call!(gpu.device.create_image_view(&info, None)).is_err());
}

fn set_layout(gpu: &Gpu, kind: Type, count: u32) -> vk::DescriptorSetLayout {
    let bindings = [vk::DescriptorSetLayoutBinding::default().descriptor_type(kind).descriptor_count(count)];
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    let layout = call!(gpu.device.create_descriptor_set_layout(&info, None)).unwrap_or_default();
    gpu.on_drop(move |device| call!(device.destroy_descriptor_set_layout(layout, None)));
    layout
}

fn set(gpu: &Gpu, kind: Type) -> vk::DescriptorSet {
    let pool =
        call!(gpu.device.create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1), None))
            .unwrap();
    gpu.on_drop(move |device| call!(device.destroy_descriptor_pool(pool, None)));
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
    call!(gpu.device.allocate_descriptor_sets(&info.set_layouts(&[set_layout(gpu, kind, 4)]))).unwrap()[0]
}

fn write(gpu: &Gpu, held: Type, written: Type, element: u32) {
    let write = vk::WriteDescriptorSet::default().dst_set(set(gpu, held)).descriptor_type(written);
    call!(gpu.device.update_descriptor_sets(&[write.dst_array_element(element).descriptor_count(1)], &[]));
}

fn query_pool(gpu: &Gpu, kind: vk::QueryType) {
    assert!(
        call!(
            gpu.device
                .create_query_pool(&vk::QueryPoolCreateInfo::default().query_type(kind).query_count(1), None)
        )
        .is_err()
    );
}

#[test]
fn statistics_not_enabled() {
    let open = || Gpu::with_features(&|features| features.pipeline_statistics_query(false));
    super::expect("vkCreateQueryPool: without the pipelineStatisticsQuery feature", &open, &|gpu| {
        query_pool(gpu, vk::QueryType::PIPELINE_STATISTICS)
    });
}

misuses! {
    no_such_family: "vkCreateDevice: there is only queue family 0" => |gpu| device(gpu, one_queue().queue_family_index(1));
    too_many_queues: "vkCreateDevice: 99 queues are asked for" => |gpu| device(gpu, one_queue().queue_priorities(&[1.0; 99]));
    no_such_priority: "vkCreateDevice: there is no global priority" =>
        |gpu| device(gpu, one_queue().push_next(&mut vk::DeviceQueueGlobalPriorityCreateInfoKHR::default()));
    no_such_queue: "vkGetDeviceQueue: without queue 9 of family 0" => |gpu| call!(gpu.device.get_device_queue(0, 9));

    no_such_memory_type: "vkAllocateMemory: there is no memory type 3" => |gpu| allocate(gpu, bytes(4).memory_type_index(3));
    empty_memory: "vkAllocateMemory: the size is zero" => |gpu| allocate(gpu, bytes(0));
    unknown_handle_type: "vkAllocateMemory: only OPAQUE_FD can be exported" => |gpu| {
        let kinds = vk::ExternalMemoryHandleTypeFlags::OPAQUE_WIN32;
        allocate(gpu, bytes(4).push_next(&mut vk::ExportMemoryAllocateInfo::default().handle_types(kinds)))
    };
    not_for_export: "vkGetMemoryFdKHR: was not made for export" => |gpu| {
        let info = vk::MemoryGetFdInfoKHR::default().memory(allocate(gpu, bytes(4)));
        let table = ash::khr::external_memory_fd::Device::new(&gpu.instance, &gpu.device);
        call!(table.get_memory_fd(&info.handle_type(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD)))
    };
    map_outside: "vkMapMemory: offset 64 is outside the 64 bytes" =>
        |gpu| call!(gpu.device.map_memory(allocate(gpu, bytes(64)), 64, 1, Default::default()));
    memory_too_small: "vkBindBufferMemory: needs 16 bytes at offset 0, but the memory has 4" =>
        |gpu| call!(gpu.device.bind_buffer_memory(gpu.buffer(&RED).raw, allocate(gpu, bytes(4)), 0));

    image_too_wide: "vkCreateImage: a 99999x1x1 image" => |gpu| {
        let info = vk::ImageCreateInfo::default().format(RGBA8).extent(vk::Extent3D { width: 99_999, height: 1, depth: 1 });
        call!(gpu.device.create_image(&info.mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1), None))
    };
    layout_of_no_aspect: "vkGetImageSubresourceLayout: has no STENCIL aspect" => |gpu| {
        let part = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::STENCIL);
        call!(gpu.device.get_image_subresource_layout(square(gpu, RGBA8).raw, part))
    };
    incompatible_view: "vkCreateImageView: cannot be seen as R32G32B32A32_SFLOAT" => |gpu| view(gpu, RGBA32F);
    unknown_format: "vkCreateImageView: format ASTC_4X4_SFLOAT_BLOCK is not supported" => |gpu| view(gpu, Format::ASTC_4X4_SFLOAT_BLOCK);
    depth_texels: "vkCreateBufferView: a texel buffer cannot have format D32_SFLOAT" =>
        |gpu| call!(gpu.device.create_buffer_view(&vk::BufferViewCreateInfo::default().buffer(gpu.zeroed::<u32>(1).raw).format(Format::D32_SFLOAT), None));

    unknown_descriptor: "vkCreateDescriptorSetLayout: type SAMPLE_WEIGHT_IMAGE_QCOM is not supported" =>
        |gpu| set_layout(gpu, Type::SAMPLE_WEIGHT_IMAGE_QCOM, 1);
    huge_set: "vkCreateDescriptorSetLayout: at most 8388608 descriptors" => |gpu| set_layout(gpu, Type::SAMPLER, u32::MAX);
    too_many_sets: "vkCreatePipelineLayout: at most 8 descriptor sets, not 9" => |gpu| {
        let sets = [set_layout(gpu, Type::SAMPLER, 1); 9];
        call!(gpu.device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None))
    };
    write_past_the_set: "vkUpdateDescriptorSets: has no 1 descriptor(s) from binding 0[4] on" =>
        |gpu| write(gpu, Type::SAMPLER, Type::SAMPLER, 4);
    write_of_another_type: "vkUpdateDescriptorSets: a SAMPLER is written to a binding of another type" =>
        |gpu| write(gpu, Type::UNIFORM_BUFFER, Type::SAMPLER, 0);
    write_without_bytes: "vkUpdateDescriptorSets: has too few bytes" =>
        |gpu| write(gpu, Type::INLINE_UNIFORM_BLOCK, Type::INLINE_UNIFORM_BLOCK, 0);
    copy_of_another_type: "vkUpdateDescriptorSets: copied to a binding of another type" => |gpu| {
        let copy = vk::CopyDescriptorSet::default().src_set(set(gpu, Type::SAMPLER)).dst_set(set(gpu, Type::STORAGE_BUFFER));
        call!(gpu.device.update_descriptor_sets(&[], &[copy.descriptor_count(1)]))
    };

    no_such_attachment: "vkCreateRenderPass: names an attachment past the 0" => |gpu| {
        let colors = [vk::AttachmentReference::default()];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        call!(gpu.device.create_render_pass(&vk::RenderPassCreateInfo::default().subpasses(&subpasses), None))
    };
    unknown_query: "vkCreateQueryPool: query type RESULT_STATUS_ONLY_KHR is not supported" =>
        |gpu| query_pool(gpu, vk::QueryType::RESULT_STATUS_ONLY_KHR);
    results_do_not_fit: "vkGetQueryPoolResults: take 8 bytes, but there are 4" => |gpu| {
        let pool = gpu.queries(vk::QueryType::TIMESTAMP, 1).raw;
        call!(gpu.device.get_query_pool_results(pool, 0, &mut [0_u32], vk::QueryResultFlags::TYPE_64))
    };
    binary_as_timeline: "vkGetSemaphoreCounterValue: is not a timeline semaphore" => |gpu| gpu.counter(gpu.semaphore());
    unknown_clock: "vkGetCalibratedTimestamps: time domain QUERY_PERFORMANCE_COUNTER is not supported" => |gpu| {
        let domain = vk::CalibratedTimestampInfoEXT::default().time_domain(vk::TimeDomainEXT::QUERY_PERFORMANCE_COUNTER);
        call!(ash::ext::calibrated_timestamps::Device::new(&gpu.instance, &gpu.device).get_calibrated_timestamps(&[domain]))
    };
    unknown_object: "vkSetPrivateData: is of type DISPLAY_KHR, which Tuff does not have" => |gpu| {
        let slot = call!(gpu.device.create_private_data_slot(&Default::default(), None)).unwrap();
        gpu.on_drop(move |device| call!(device.destroy_private_data_slot(slot, None)));
        call!(gpu.device.set_private_data(vk::DisplayKHR::null(), slot, 1))
    };
}
