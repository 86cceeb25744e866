//! A descriptor whose resource is gone does harm only where an invocation reaches it.

use crate::common::*;

/// Points the last of the four buffers at one that is then destroyed, and the image likewise.
fn leave_stale(gpu: &Gpu, set: vk::DescriptorSet) {
    let buffer_info = vk::BufferCreateInfo::default().size(64).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let image_info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(RGBA8)
        .extent(vk::Extent3D { width: 4, height: 4, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::STORAGE);
    let device = &gpu.device;
    // SAFETY: these objects are used only here, and the set is not in use.
    unsafe {
        let memory = device
            .allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(1 << 16), None)
            .unwrap();
        let (buffer, image) = (
            device.create_buffer(&buffer_info, None).unwrap(),
            device.create_image(&image_info, None).unwrap(),
        );
        device.bind_buffer_memory(buffer, memory, 0).unwrap();
        device.bind_image_memory(image, memory, 4096).unwrap();
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(RGBA8);
        let image_view =
            device.create_image_view(&info.subresource_range(square(gpu, RGBA8).whole()), None).unwrap();
        let buffers = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
        let images = [vk::DescriptorImageInfo {
            image_view,
            image_layout: vk::ImageLayout::GENERAL,
            ..Default::default()
        }];
        let write = |binding, kind| {
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind)
        };
        let writes = [
            write(1, vk::DescriptorType::STORAGE_BUFFER).dst_array_element(3).buffer_info(&buffers),
            write(2, vk::DescriptorType::STORAGE_IMAGE).image_info(&images),
        ];
        device.update_descriptor_sets(&writes, &[]);
        device.destroy_image_view(image_view, None);
        device.destroy_image(image, None);
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
    }
}

/// Whether the device survives the statement, in which `n` is given at run time.
fn survives(statement: &str, n: u32) -> bool {
    let gpu = Gpu::open();
    let (state, live) = (gpu.buffer(&[n, 0]), Binding::Storage(gpu.zeroed::<u32>(16)));
    let image = gpu.image(ImageDesc { storage: true, ..ImageDesc::new(RGBA8, 4, 4) }).view();
    let source = format!(
        "#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer State {{ uint given, sum; }};
        layout(binding = 1) readonly buffer Words {{ uint w[]; }} words[4];
        layout(binding = 1) buffer Target {{ uint w[]; }} targets[4];
        layout(binding = 2, rgba8) uniform image2D image;
        void main() {{ uint n = given, i = gl_LocalInvocationIndex, x = 1; {statement} atomicAdd(sum, x); }}"
    );
    let bindings = [Binding::Storage(state), Binding::Array(&[live; 4]), Binding::StorageImage(image)];
    let (pipeline, done) = (gpu.compute(&Stage::Compute.glsl(&source), &bindings), gpu.timeline(0));
    let job = gpu.record(|cmd| {
        leave_stale(&gpu, pipeline.set.unwrap());
        cmd.bind(&pipeline);
        cmd.dispatch([1; 3]);
    });
    gpu.submit_to(gpu.queue, &[], &[job], &[(done, 1)]).unwrap();
    gpu.await_value(done, 1, PATIENCE).is_ok() && state.read::<u32>()[1] == 8
}

#[test]
fn only_a_descriptor_that_is_reached_loses_the_device() {
    const STATEMENTS: [&str; 9] = [
        "if (n == 4) x += words[3].w[0];",
        "if (i + 1 == n * n / 2 * (n / 4)) x += words[3].w[i];",
        "for (uint k = 0; k < 4; k++) if (k < n) x += words[k].w[0];",
        "for (uint k = 3; k < n; k++) x += words[3].w[0];",
        "for (uint k = 3; k < n; k++) x += words[given / 4 + 2].w[0];",
        "if (i < n) x += words[nonuniformEXT(i & 3)].w[0];",
        "if (n == 4) x += words[3].w.length();",
        "if (n == 4) targets[3].w[i] = 1;",
        "if (n == 4) x += uint(imageLoad(image, ivec2(0)).x);",
    ];
    let child = Child::new(|| {
        for statement in STATEMENTS {
            assert!(survives(statement, 3), "not reached: {statement}");
            assert!(!survives(statement, 4), "reached: {statement}");
        }
        Vec::new()
    });
    for settings in [&[][..], &[("TUFF_EXEC", "interp")], &[("TUFF_DEBUG", "general-memory,shared-textures")]]
    {
        for ChildOutput { stderr, .. } in on_both_hosts(&child, settings) {
            assert_eq!(stderr.matches("in memory freed earlier").count(), STATEMENTS.len(), "{stderr}");
        }
    }
}
