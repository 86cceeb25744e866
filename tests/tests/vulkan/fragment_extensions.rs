//! Advanced blending, sample locations, interlock, and passes that remap or multisample their attachments.

use ash::{ext, khr};

use crate::common::*;

#[test]
fn advanced_blend_operations_follow_their_formulas() {
    let Some(gpu) = gpu_with(ext::blend_operation_advanced::NAME) else { return };
    use vk::{BlendOp as Op, BlendOverlapEXT as Overlap};
    // The colours are (0.8, 0.4, 0.2) at an alpha of 0.5, over (0.25, 0.5, 1) at an alpha of 0.8.
    let rows = [
        (Op::MULTIPLY_EXT, Overlap::UNCORRELATED, [0.26, 0.32, 0.5, 0.9]),
        (Op::XOR_EXT, Overlap::CONJOINT, [0.075, 0.15, 0.3, 0.3]),
        (Op::DIFFERENCE_EXT, Overlap::DISJOINT, [0.45, 0.36, 0.78, 1.0]),
        (Op::HSL_LUMINOSITY_EXT, Overlap::CONJOINT, [0.212_98, 0.408_65, 0.8, 0.8]),
        (Op::MINUS_CLAMPED_EXT, Overlap::UNCORRELATED, [0.0, 0.2, 0.7, 0.3]),
    ];
    let shaders = [full_screen(), fragment("", "vec4(0.8, 0.4, 0.2, 0.5)")];
    for (op, overlap, expected) in rows {
        let blend = [additive()[0].color_blend_op(op).alpha_blend_op(op)];
        let modes = vk::PipelineColorBlendAdvancedStateCreateInfoEXT::default()
            .dst_premultiplied(true)
            .blend_overlap(overlap);
        let graphics = Graphics { blend: &blend, advanced_blend: Some(modes), ..Graphics::new(&shaders) };
        let picture: Picture<Color> = gpu
            .pass(&[square(&gpu, RGBA32F).cleared([0.2, 0.4, 0.8, 0.8])])
            .draw(&graphics, |cmd| cmd.draw(0..3));
        picture.assert_near(1e-4, |_, _| expected);
    }
}

#[test]
fn a_core_operation_in_place_of_an_advanced_one_keeps_the_equations() {
    let Some(gpu) = gpu_with(ext::extended_dynamic_state3::NAME) else { return };
    if Driver::current().skips_tuff_test() {
        return;
    }
    let commands = ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
    let (shaders, blend) = ([full_screen(), white()], additive());
    let dynamic = [vk::DynamicState::COLOR_BLEND_EQUATION_EXT, vk::DynamicState::COLOR_BLEND_ADVANCED_EXT];
    let graphics = Graphics { blend: &blend, dynamic: &dynamic, ..Graphics::new(&shaders) };
    let sum = vk::ColorBlendEquationEXT::default()
        .src_color_blend_factor(BlendFactor::ONE)
        .dst_color_blend_factor(BlendFactor::ONE);
    let picture: Picture<Color> = gpu.canvas(8, 8).draw(&graphics, |cmd| {
        call!(commands.cmd_set_color_blend_equation(cmd.raw, 0, &[sum]));
        call!(commands.cmd_set_color_blend_advanced(cmd.raw, 0, &[Default::default()]));
        cmd.draw_instanced(0..3, 0..2);
    });
    picture.assert_eq(|_, _| [2.0, 2.0, 2.0, 0.0]);
}

/// A thin upright rectangle around the line between columns 7 and 8.
fn sliver(gpu: &Gpu) -> [Vertices<'_>; 1] {
    let corners = [[7.97, 7.97], [8.03, 7.97], [7.97, 99.0], [8.03, 7.97], [8.03, 99.0], [7.97, 99.0]];
    [gpu.vec4s(&corners.map(|[x, y]| pixel(x, y, 0.0)))]
}

#[test]
fn samples_on_a_pixels_very_edge_are_covered_where_they_lie() {
    let Some(gpu) = gpu_with(ext::sample_locations::NAME) else { return };
    let places =
        [[0.0, 0.0], [0.0, 0.5], [0.5, 0.5], [0.9375, 0.5]].map(|[x, y]| vk::SampleLocationEXT { x, y });
    let info = vk::SampleLocationsInfoEXT::default().sample_locations_per_pixel(vk::SampleCountFlags::TYPE_4);
    let info = info.sample_location_grid_size(vk::Extent2D { width: 1, height: 1 }).sample_locations(&places);
    let mut state = vk::PipelineSampleLocationsStateCreateInfoEXT::default()
        .sample_locations_enable(true)
        .sample_locations_info(info);
    let (shaders, vertices) = ([positions(), white()], sliver(&gpu));
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().push_next(&mut state);
    let (many, one) =
        (gpu.image(ImageDesc { samples: 4, ..ImageDesc::new(RGBA32F, SIDE, SIDE) }), square(&gpu, RGBA32F));
    let pass = gpu.pass(&[many.cleared(CLEAR), one.loaded()]);
    let pipeline = pass.pipeline(&Graphics { vertices: &vertices, multisample, ..Graphics::new(&shaders) });
    gpu.run(|cmd| {
        cmd.bind(&pipeline);
        cmd.render(&pass, || cmd.draw(0..6));
    });
    one.read().assert_eq(|x, y| if x == 8 && (8..99).contains(&y) { [0.5_f32; 4] } else { CLEAR });
}

#[test]
fn interlocked_fragments_run_in_the_order_of_their_primitives() {
    let Some(gpu) = gpu_with(ext::fragment_shader_interlock::NAME) else { return };
    let shader = Stage::Fragment.modern_glsl(
        &["ARB_fragment_shader_interlock"],
        "layout(pixel_interlock_ordered) in;
        layout(binding = 0, r32ui) coherent uniform uimage2D digits;
        void main() {
            ivec2 at = ivec2(gl_FragCoord);
            beginInvocationInterlockARB();
            imageStore(digits, at, imageLoad(digits, at) * 10 + gl_PrimitiveID / 2 + 1);
            endInvocationInterlockARB();
        }",
    );
    let digits = gpu.image(ImageDesc { storage: true, ..ImageDesc::new(Format::R32_UINT, SIDE, SIDE) });
    gpu.run(|cmd| cmd.clear_color(&digits, CLEAR));
    let (shaders, vertices) = ([positions(), shader], [gpu.vec4s(&WHOLE.triangles(0.0).repeat(9))]);
    let bindings = [Binding::StorageImage(digits.view())];
    draw(&gpu, &Graphics { vertices: &vertices, bindings: &bindings, ..Graphics::new(&shaders) }, 54);
    digits.read().assert_eq(|_, _| 123_456_789_u32);
}

fn loaded(image: Image) -> vk::RenderingAttachmentInfo<'static> {
    vk::RenderingAttachmentInfo::default().image_view(image.view()).image_layout(vk::ImageLayout::GENERAL)
}

#[test]
fn a_single_sampled_image_is_drawn_to_with_four_samples_and_keeps_what_it_had() {
    let Some(gpu) = gpu_with(ext::multisampled_render_to_single_sampled::NAME) else { return };
    let flags = vk::ImageCreateFlags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT;
    let (image, four) =
        (gpu.image(ImageDesc { flags, ..ImageDesc::new(RGBA32F, SIDE, SIDE) }), vk::SampleCountFlags::TYPE_4);
    // Up to the middle of column 8, which leaves two of the standard samples on each side.
    let (shaders, vertices) = (
        [positions(), white()],
        [gpu.vec4s(&[pixel(8.5, -300.0, 0.0), pixel(8.5, 400.0, 0.0), pixel(-300.0, 64.0, 0.0)])],
    );
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(four);
    let graphics =
        Graphics { vertices: &vertices, multisample, dynamic_views: Some(0), ..Graphics::new(&shaders) };
    let (pipeline, colors) = (
        gpu.pass(&[image.loaded()]).pipeline(&graphics),
        [loaded(image).resolve_mode(vk::ResolveModeFlags::AVERAGE)],
    );
    let mut samples = vk::MultisampledRenderToSingleSampledInfoEXT::default()
        .multisampled_render_to_single_sampled_enable(true)
        .rasterization_samples(four);
    let info = vk::RenderingInfo::default()
        .render_area(WHOLE.as_vk())
        .layer_count(1)
        .color_attachments(&colors)
        .push_next(&mut samples);
    gpu.run(|cmd| {
        cmd.clear_color(&image, RED);
        cmd.bind(&pipeline);
        call!(gpu.device.cmd_begin_rendering(cmd.raw, &info));
        cmd.draw(0..3);
        call!(gpu.device.cmd_end_rendering(cmd.raw));
    });
    image.read().assert_eq(|x, _| [WHITE, [1.0, 0.5, 0.5, 1.0], RED][x.clamp(7, 9) as usize - 7]);
}

#[test]
fn attachment_locations_send_an_output_elsewhere_until_the_rendering_ends() {
    // Other drivers need the pipeline to have the same locations.
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let api = khr::dynamic_rendering_local_read::Device::new(&gpu.instance, &gpu.device);
    let (images, shaders) = ([square(&gpu, RGBA32F), square(&gpu, RGBA32F)], [full_screen(), pushed_color()]);
    let pipeline = gpu
        .pass(&images.map(Image::loaded))
        .pipeline(&Graphics { dynamic_views: Some(0), ..Graphics::new(&shaders) });
    let colors = images.map(loaded);
    let info =
        vk::RenderingInfo::default().render_area(WHOLE.as_vk()).layer_count(1).color_attachments(&colors);
    let moved = vk::RenderingAttachmentLocationInfoKHR::default()
        .color_attachment_locations(&[vk::ATTACHMENT_UNUSED, 0]);
    gpu.run(|cmd| {
        cmd.bind(&pipeline);
        for color in [GREEN, BLUE] {
            call!(gpu.device.cmd_begin_rendering(cmd.raw, &info));
            if color == GREEN {
                call!((api.fp().cmd_set_rendering_attachment_locations_khr)(cmd.raw, &moved));
            }
            cmd.push(0, &color);
            cmd.draw(0..3);
            call!(gpu.device.cmd_end_rendering(cmd.raw));
        }
    });
    images[0].read().assert_eq(|_, _| BLUE);
    images[1].read().assert_eq(|_, _| GREEN);
}
