//! Misuse of the commands of Vulkan 1.4 and of later extensions.

use ash::{ext, khr};

use super::refused;
use crate::common::*;

fn upload(gpu: &Gpu, texels: *const u8, width: u32) {
    let image = gpu.image(ImageDesc { host_copies: true, ..ImageDesc::new(Format::R8_UINT, 4, 4) });
    let region =
        vk::MemoryToImageCopyEXT::default().host_pointer(texels.cast()).image_subresource(image.level(0));
    let regions = [region.image_extent(vk::Extent3D { width, height: 1, depth: 1 })];
    let info = vk::CopyMemoryToImageInfoEXT::default().dst_image(image.raw).regions(&regions);
    assert!(
        call!(ext::host_image_copy::Device::new(&gpu.instance, &gpu.device).copy_memory_to_image(&info))
            .is_err()
    );
}

fn descriptor_buffers(gpu: &Gpu) -> ext::descriptor_buffer::Device {
    ext::descriptor_buffer::Device::new(&gpu.instance, &gpu.device)
}

fn layout_with(gpu: &Gpu, ty: vk::DescriptorType) -> bool {
    let bindings = [vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1)];
    call!(gpu.device.create_descriptor_set_layout(
        &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
        None
    ))
    .is_ok()
}

misuses! {
    host_copy_outside_its_image: "vkCopyMemoryToImageEXT: overrun the [4, 4, 1] blocks" =>
        |gpu| upload(gpu, [0; 5].as_ptr(), 5);
    host_copy_from_null: "vkCopyMemoryToImageEXT: pHostPointer is null" => |gpu| upload(gpu, std::ptr::null(), 4);
    descriptor_of_the_wrong_size: "vkGetDescriptorEXT: descriptor has 16 bytes, not 8" => |gpu| {
        let info = vk::DescriptorGetInfoEXT::default().ty(vk::DescriptorType::STORAGE_BUFFER);
        call!(descriptor_buffers(gpu).get_descriptor(&info, &mut [0; 8]))
    };
    offset_into_no_descriptor_buffer: "vkCmdSetDescriptorBufferOffsetsEXT: no descriptor buffer is bound" => |gpu| {
        let (layout, point) = (gpu.compute(&Stage::Compute.glsl("void main() {}"), &[]).layout, vk::PipelineBindPoint::COMPUTE);
        refused(gpu, |cmd| call!(descriptor_buffers(gpu).cmd_set_descriptor_buffer_offsets(cmd.raw, point, layout, 0, &[0], &[0])))
    };
    mutable_binding_without_types: "vkCreateDescriptorSetLayout: has no list of types" =>
        |gpu| assert!(!layout_with(gpu, vk::DescriptorType::MUTABLE_EXT));
    attachment_locations_outside_a_pass: "vkCmdSetRenderingAttachmentLocationsKHR: no render pass has begun" => |gpu| {
        let api = khr::dynamic_rendering_local_read::Device::new(&gpu.instance, &gpu.device);
        refused(gpu, |cmd| call!((api.fp().cmd_set_rendering_attachment_locations_khr)(cmd.raw, &Default::default())))
    };
    plain_image_seen_as_planes: "vkCreateImageView: cannot be seen as G8_B8R8_2PLANE_420_UNORM" => |gpu| {
        let image = square(gpu, Format::R8_UNORM);
        let info = vk::ImageViewCreateInfo::default().image(image.raw).subresource_range(image.whole());
        assert!(call!(gpu.device.create_image_view(&info.format(Format::G8_B8R8_2PLANE_420_UNORM), None)).is_err())
    };
}
