//! State that is set in the command buffer.

use vk::DynamicState as Dynamic;

use crate::common::*;

#[test]
fn depth_culling_and_discard_change_between_draws_of_one_pipeline() {
    let gpu = Gpu::open();
    let device = &gpu.device;
    let attachments =
        [square(&gpu, RGBA32F).cleared(CLEAR), square(&gpu, Format::D32_SFLOAT).cleared_depth(0.5, 0)];
    let (shaders, vertices, blend) =
        ([positions(), pushed_color()], [gpu.vec4s(&WHOLE.triangles(0.75))], additive());
    let dynamic = [
        Dynamic::DEPTH_TEST_ENABLE,
        Dynamic::DEPTH_COMPARE_OP,
        Dynamic::CULL_MODE,
        Dynamic::RASTERIZER_DISCARD_ENABLE,
    ];
    let mut state =
        Graphics { vertices: &vertices, blend: &blend, dynamic: &dynamic, ..Graphics::new(&shaders) };
    state.raster.rasterizer_discard_enable = vk::TRUE;
    let (none, back) = (vk::CullModeFlags::NONE, vk::CullModeFlags::BACK);
    // The quad is behind the cleared depth, and faces away.
    let draws = [
        (false, CompareOp::LESS, none, false),
        (true, CompareOp::LESS, none, false),
        (true, CompareOp::GREATER, none, false),
        (true, CompareOp::GREATER, back, false),
        (true, CompareOp::GREATER, none, true),
    ];
    let picture = gpu.pass(&attachments).draw(&state, |cmd| {
        for (index, (tests, compare, culled, discards)) in draws.into_iter().enumerate() {
            call!(device.cmd_set_depth_test_enable(cmd.raw, tests));
            call!(device.cmd_set_depth_compare_op(cmd.raw, compare));
            call!(device.cmd_set_cull_mode(cmd.raw, culled));
            call!(device.cmd_set_rasterizer_discard_enable(cmd.raw, discards));
            cmd.push(0, &[(1 << index) as f32; 4]);
            cmd.draw(0..6);
        }
    });
    picture.assert_eq(|_, _| [0b00101 as f32; 4]);
}

#[test]
fn topology_stride_and_viewports_come_from_the_command_buffer() {
    let gpu = Gpu::open();
    let (device, area) = (&gpu.device, rect(16, 32, 80, 96));
    let spaced = WHOLE.corners(0.0).map(|corner| [corner, [f32::NAN; 4]]);
    let (shaders, vertices) = ([positions(), white()], [gpu.vec4s(spaced.as_flattened())]);
    let dynamic = [
        Dynamic::PRIMITIVE_TOPOLOGY,
        Dynamic::VERTEX_INPUT_BINDING_STRIDE,
        Dynamic::VIEWPORT_WITH_COUNT,
        Dynamic::SCISSOR_WITH_COUNT,
    ];
    let state = Graphics { vertices: &vertices, dynamic: &dynamic, ..Graphics::new(&shaders) };
    let picture = gpu.canvas(SIDE, SIDE).draw(&state, |cmd| {
        call!(device.cmd_set_primitive_topology(cmd.raw, PrimitiveTopology::TRIANGLE_STRIP));
        call!(device.cmd_bind_vertex_buffers2(
            cmd.raw,
            0,
            &[vertices[0].buffer.raw],
            &[0],
            None,
            Some(&[32])
        ));
        call!(device.cmd_set_viewport_with_count(cmd.raw, &[area.viewport()]));
        call!(device.cmd_set_scissor_with_count(cmd.raw, &[WHOLE.as_vk()]));
        cmd.draw(0..4);
    });
    picture.assert_eq(|x, y| white_if(area.holds(x, y)));
}
