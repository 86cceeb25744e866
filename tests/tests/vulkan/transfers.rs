//! Copies, fills, clears and blits.

use crate::common::*;

fn numbered(gpu: &Gpu, width: u32, height: u32) -> Image<'_> {
    gpu.image_with(
        ImageDesc::new(RGBA32F, width, height),
        &Picture::from_fn(width, height, coordinates).texels,
    )
}

fn coordinates(x: u32, y: u32) -> Color {
    [x as f32, y as f32, 0.0, 1.0]
}

fn offset(x: i32, y: i32) -> vk::Offset3D {
    vk::Offset3D { x, y, z: 0 }
}

/// Between two boxes of `[left, top, right, bottom]`.
fn blit_region(
    from: vk::ImageSubresourceLayers,
    source: [i32; 4],
    to: vk::ImageSubresourceLayers,
    target: [i32; 4],
) -> vk::ImageBlit {
    let corners = |[left, top, x, y]: [i32; 4]| [offset(left, top), vk::Offset3D { x, y, z: 1 }];
    vk::ImageBlit {
        src_subresource: from,
        src_offsets: corners(source),
        dst_subresource: to,
        dst_offsets: corners(target),
    }
}

#[test]
fn fills_updates_and_copies_touch_only_their_bytes() {
    let gpu = Gpu::open();
    let (first, second) = (gpu.zeroed::<u8>(16), gpu.buffer(&[9_u8; 16]));
    let region = |src_offset, dst_offset, size| vk::BufferCopy { src_offset, dst_offset, size };
    gpu.run(|cmd| {
        cmd.fill(&first, 4..16, 0x0403_0201);
        cmd.update(&first, 8, &[0x0807_0605]);
        cmd.copy_buffer(&first, &second, &[region(3, 1, 7), region(15, 13, 1)]);
    });
    assert_eq!(first.read::<u8>(), [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4]);
    assert_eq!(second.read::<u8>(), [9, 0, 1, 2, 3, 4, 5, 6, 9, 9, 9, 9, 9, 4, 9, 9]);
}

#[test]
fn every_level_and_layer_keeps_its_own_bytes_for_each_texel_size() {
    fn check<const N: usize>(gpu: &Gpu, format: Format) {
        let image = gpu.image(ImageDesc {
            kind: vk::ImageViewType::TYPE_2D_ARRAY,
            levels: 6,
            layers: 3,
            ..ImageDesc::new(format, 37, 21)
        });
        let mut random = fastrand::Rng::with_seed(1);
        let mut texels = |level: u32| -> Vec<[u8; N]> {
            (0..(37 >> level) * (21 >> level).max(1) * 3).map(|_| [(); N].map(|()| random.u8(..))).collect()
        };
        let levels: Vec<_> = (0..6).map(|level| (level, texels(level))).collect();
        levels.iter().for_each(|(level, texels)| image.write(*level, texels));
        for (level, texels) in &levels {
            assert!(
                image.read_part::<[u8; N]>(*level, vk::ImageAspectFlags::COLOR).texels == *texels,
                "{format:?} level {level}"
            );
        }
    }
    let gpu = Gpu::open();
    check::<1>(&gpu, Format::R8_UNORM);
    check::<2>(&gpu, Format::R5G6B5_UNORM_PACK16);
    check::<4>(&gpu, RGBA8);
    check::<8>(&gpu, Format::R16G16B16A16_UINT);
    check::<16>(&gpu, Format::R32G32B32A32_UINT);
}

#[test]
fn a_buffer_with_long_rows_is_copied_into_part_of_an_image() {
    let gpu = Gpu::open();
    let image = gpu.image_with(ImageDesc::new(Format::R32_UINT, 50, 40), &[0_u32; 2000]);
    let words = gpu.buffer(&(0..1000).collect::<Vec<u32>>());
    let region = image.region(0).buffer_offset(12).buffer_row_length(30).image_offset(offset(7, 9));
    gpu.run(|cmd| {
        cmd.copy_to_image(
            &words,
            &image,
            region.image_extent(vk::Extent3D { width: 21, height: 13, depth: 1 }),
        )
    });
    image
        .read()
        .assert_eq(|x, y| if rect(7, 9, 28, 22).holds(x, y) { 3 + (x - 7) + 30 * (y - 9) } else { 0 });
}

#[test]
fn part_of_an_image_is_copied_over_a_clear_colour() {
    let gpu = Gpu::open();
    let (from, to) = (numbered(&gpu, 70, 70), square(&gpu, RGBA32F));
    let region = vk::ImageCopy {
        src_subresource: from.level(0),
        src_offset: offset(3, 5),
        dst_subresource: to.level(0),
        dst_offset: offset(50, 61),
        extent: vk::Extent3D { width: 67, height: 33, depth: 1 },
    };
    gpu.run(|cmd| {
        cmd.clear_color(&to, BLUE);
        cmd.copy_image(&from, &to, region);
    });
    to.read()
        .assert_eq(|x, y| if rect(50, 61, 117, 94).holds(x, y) { coordinates(x - 47, y - 56) } else { BLUE });
}

#[test]
fn depth_and_stencil_are_cleared_and_read_apart() {
    let gpu = Gpu::open();
    let image = square(&gpu, Format::D32_SFLOAT_S8_UINT);
    gpu.run(|cmd| cmd.clear_depth(&image, 0.375, 0xa5));
    image.read_part(0, vk::ImageAspectFlags::DEPTH).assert_eq(|_, _| 0.375_f32);
    image.read_part(0, vk::ImageAspectFlags::STENCIL).assert_eq(|_, _| 0xa5_u8);
}

#[test]
fn a_blit_scales_mirrors_and_converts() {
    let gpu = Gpu::open();
    let texels = Picture::from_fn(32, 32, |x, y| [x as u8, y as u8, 7, 255]).texels;
    let (from, to) =
        (gpu.image_with(ImageDesc::new(RGBA8, 32, 32), &texels), square(&gpu, Format::B8G8R8A8_UNORM));
    let region = blit_region(from.level(0), [32, 0, 0, 16], to.level(0), [0, 0, 128, 128]);
    gpu.run(|cmd| cmd.blit(&from, &to, region, Filter::NEAREST));
    to.read().assert_eq(|x, y| [7, (y / 8) as u8, 31 - (x / 4) as u8, 255]);
}

#[test]
fn linear_blits_build_a_chain_of_mip_levels() {
    let gpu = Gpu::open();
    let texels = Picture::from_fn(32, 32, coordinates).texels;
    let image = gpu.image_with(ImageDesc { levels: 6, ..ImageDesc::new(RGBA32F, 32, 32) }, &texels);
    gpu.run(|cmd| {
        for level in 1..6 {
            let side = 32 >> level;
            let region = blit_region(
                image.level(level - 1),
                [0, 0, 2 * side, 2 * side],
                image.level(level),
                [0, 0, side, side],
            );
            cmd.blit(&image, &image, region, Filter::LINEAR);
        }
    });
    for level in 1..6 {
        let mean = |coordinate: u32| (coordinate as f32 + 0.5) * (1 << level) as f32 - 0.5;
        image
            .read_part(level, vk::ImageAspectFlags::COLOR)
            .assert_near(1e-3, |x, y| [mean(x), mean(y), 0.0, 1.0]);
    }
}

#[test]
fn device_addresses_can_stand_for_buffers() {
    let Some(gpu) = gpu_with(c"VK_KHR_device_address_commands") else { return };
    type Fill = unsafe extern "system" fn(vk::CommandBuffer, *const [u64; 2], u32, u32);
    type Update = unsafe extern "system" fn(vk::CommandBuffer, *const [u64; 2], u32, u64, *const u32);
    let find = |name: &std::ffi::CStr| {
        call!(gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr())).unwrap()
    };
    let fill = call!(std::mem::transmute::<unsafe extern "system" fn(), Fill>(find(c"vkCmdFillMemoryKHR")));
    let update =
        call!(std::mem::transmute::<unsafe extern "system" fn(), Update>(find(c"vkCmdUpdateMemoryKHR")));
    let words = gpu.zeroed::<u32>(6);
    gpu.run(|cmd| {
        call!(fill(cmd.raw, &[words.address() + 4, 8], 0, 7));
        call!(update(cmd.raw, &[words.address() + 16, 8], 0, 8, [1, 2].as_ptr()));
    });
    assert_eq!(words.read::<u32>(), [0, 7, 7, 0, 1, 2]);
}
