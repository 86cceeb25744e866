//! Descriptor buffers, with a mutable descriptor and an inline block in them.

use ash::ext::{descriptor_buffer, mutable_descriptor_type};
use vk::DescriptorType as Type;

use crate::common::*;

#[test]
fn a_dispatch_sees_the_descriptors_that_a_copy_before_it_wrote() {
    let Some(gpu) = gpu_with(descriptor_buffer::NAME).and_then(|_| gpu_with(mutable_descriptor_type::NAME))
    else {
        return;
    };
    let api = descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
    let binding = |number, ty, count| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(ty)
            .descriptor_count(count)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let bindings = [binding(0, Type::MUTABLE_EXT, 1), binding(1, Type::INLINE_UNIFORM_BLOCK, 4)];
    let lists = [vk::MutableDescriptorTypeListEXT::default()
        .descriptor_types(&[Type::SAMPLED_IMAGE, Type::STORAGE_BUFFER])];
    let mut mutable = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT);
    let sets = [object!(
        gpu,
        create_descriptor_set_layout,
        destroy_descriptor_set_layout,
        info.bindings(&bindings).push_next(&mut mutable)
    )];
    let layout = object!(
        gpu,
        create_pipeline_layout,
        destroy_pipeline_layout,
        vk::PipelineLayoutCreateInfo::default().set_layouts(&sets)
    );
    let shader = Stage::Compute.glsl(
        "layout(binding = 0) buffer Sum { uint sum; };
        layout(binding = 1) uniform Inline { uint term; };
        void main() { sum += term; }",
    );
    let info = vk::ComputePipelineCreateInfo::default().flags(vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT);
    let info = info.stage(gpu.stage(&shader).unwrap()).layout(layout);
    let pipeline =
        call!(gpu.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)).unwrap()[0];
    gpu.on_drop(move |device| call!(device.destroy_pipeline(pipeline, None)));

    let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    call!(gpu.instance.get_physical_device_properties2(
        gpu.physical_device,
        &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes)
    ));
    let size = call!(api.get_descriptor_set_layout_size(sets[0])).next_multiple_of(4);
    let [sum_at, term_at] =
        [0, 1].map(|number| call!(api.get_descriptor_set_layout_binding_offset(sets[0], number)) as usize);
    let sums = [gpu.buffer(&[100_u32]), gpu.buffer(&[200_u32])];
    let contents = [(sums[0], 7_u32), (sums[1], 9)].map(|(sum, term)| {
        let (mut bytes, range) =
            (vec![0; size as usize], vk::DescriptorAddressInfoEXT::default().address(sum.address()).range(4));
        let info = vk::DescriptorGetInfoEXT::default()
            .ty(Type::STORAGE_BUFFER)
            .data(vk::DescriptorDataEXT { p_storage_buffer: &range });
        call!(api.get_descriptor(&info, &mut bytes[sum_at..][..sizes.storage_buffer_descriptor_size]));
        bytes[term_at..][..4].copy_from_slice(&term.to_le_bytes());
        gpu.buffer(&bytes)
    });

    const OFFSET: u64 = 256;
    let (table, point) = (gpu.zeroed::<u8>((OFFSET + size) as usize), vk::PipelineBindPoint::COMPUTE);
    gpu.run(|cmd| {
        let info = vk::DescriptorBufferBindingInfoEXT::default()
            .usage(vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT);
        call!(gpu.device.cmd_bind_pipeline(cmd.raw, point, pipeline));
        call!(api.cmd_bind_descriptor_buffers(cmd.raw, &[info.address(table.address())]));
        call!(api.cmd_set_descriptor_buffer_offsets(cmd.raw, point, layout, 0, &[0], &[OFFSET]));
        for each in &contents {
            cmd.copy_buffer(each, &table, &[vk::BufferCopy { src_offset: 0, dst_offset: OFFSET, size }]);
            cmd.dispatch([1; 3]);
        }
    });
    assert_eq!(sums.map(|sum| sum.read::<u32>()[0]), [107, 209]);
}
