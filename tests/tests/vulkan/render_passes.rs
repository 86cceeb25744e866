//! Load operations, render areas, subpasses and secondary command buffers.

use crate::common::*;

#[test]
fn a_clear_stays_inside_the_render_area_and_a_load_keeps_the_rest() {
    let gpu = Gpu::open();
    let (image, area, patch) = (square(&gpu, RGBA32F), rect(3, 37, 99, 101), rect(90, 0, 91, 50));
    let (clearing, loading) = (gpu.pass(&[image.cleared(RED)]), gpu.pass(&[image.loaded()]));
    gpu.run(|cmd| {
        cmd.clear_color(&image, BLUE);
        cmd.render_with(&clearing, area.as_vk(), vk::SubpassContents::INLINE, || {});
        cmd.render(&loading, || cmd.clear_rect(patch.as_vk(), GREEN));
    });
    image.read().assert_eq(|x, y| {
        [(patch, GREEN), (area, RED), (WHOLE, BLUE)].iter().find(|(part, _)| part.holds(x, y)).unwrap().1
    });
}

#[test]
fn a_clear_between_draws_keeps_its_place_in_the_order() {
    let gpu = Gpu::open();
    let (shaders, blend, patch) = ([full_screen(), white()], additive(), rect(30, 30, 90, 70));
    let picture =
        gpu.canvas(SIDE, SIDE).draw(&Graphics { blend: &blend, ..Graphics::new(&shaders) }, |cmd| {
            cmd.draw(0..3);
            cmd.clear_rect(patch.as_vk(), [10.0; 4]);
            cmd.draw(0..3);
        });
    picture.assert_eq(|x, y| [if patch.holds(x, y) { 11.0_f32 } else { 2.0 }; 4]);
}

#[test]
fn a_later_subpass_reads_colour_and_depth_of_an_earlier_one() {
    let gpu = Gpu::open();
    let (lit, albedo, depth) = (square(&gpu, RGBA32F), square(&gpu, RGBA8), square(&gpu, Format::D32_SFLOAT));
    let subpasses = [
        Subpass { colors: vec![1], depth: Some(2), ..Subpass::default() },
        Subpass { inputs: vec![1, 2], colors: vec![0], ..Subpass::default() },
    ];
    let attachments =
        [lit.cleared(CLEAR), albedo.cleared(BLUE).discarded(), depth.cleared_depth(0.75, 0).discarded()];
    let (pass, object) = (gpu.pass_with(&attachments, &subpasses), rect(9, 20, 77, 111));
    let inputs = "layout(binding = 0, input_attachment_index = 0) uniform subpassInput albedo;
        layout(binding = 1, input_attachment_index = 1) uniform subpassInput depth;";
    let shaders = [full_screen(), fragment(inputs, "subpassLoad(albedo) * subpassLoad(depth).r")];
    let bindings = [Binding::Input(albedo.view()), Binding::Input(depth.view())];
    let lighting = pass.pipeline(&Graphics { bindings: &bindings, subpass: 1, ..Graphics::new(&shaders) });
    let (shaders, vertices) = ([positions(), white()], [gpu.vec4s(&object.triangles(0.25))]);
    let picture = pass.draw(
        &Graphics { vertices: &vertices, ..Graphics::new(&shaders) }.with_depth(CompareOp::LESS),
        |cmd| {
            cmd.draw(0..6);
            cmd.next_subpass();
            cmd.bind(&lighting);
            cmd.draw(0..3);
        },
    );
    picture.assert_eq(|x, y| if object.holds(x, y) { [0.25_f32; 4] } else { [0.0, 0.0, 0.75, 0.75] });
}

#[test]
fn secondary_buffers_draw_into_the_pass_with_their_own_state() {
    let gpu = Gpu::open();
    let (pass, shaders) = (gpu.canvas(SIDE, SIDE), [full_screen(), pushed_color()]);
    let pipeline =
        pass.pipeline(&Graphics { dynamic: &[vk::DynamicState::SCISSOR], ..Graphics::new(&shaders) });
    let patch = rect(50, 60, 70, 100);
    let secondaries = [(WHOLE, RED), (patch, GREEN)].map(|(area, color)| {
        gpu.record_secondary(Some(&pass), |cmd| {
            cmd.bind(&pipeline);
            cmd.set_scissor(area.as_vk());
            cmd.push(0, &color);
            cmd.draw(0..3);
        })
    });
    let contents = vk::SubpassContents::SECONDARY_COMMAND_BUFFERS;
    gpu.run(|cmd| {
        cmd.render_with(&pass, pass.area(), contents, || {
            secondaries.iter().for_each(|each| cmd.execute(each))
        })
    });
    pass.read().assert_eq(|x, y| if patch.holds(x, y) { GREEN } else { RED });
}

#[test]
fn a_fragment_reads_the_depth_that_was_there_before_its_own() {
    let gpu = Gpu::open();
    let depth = square(&gpu, Format::D32_SFLOAT);
    let subpass = Subpass { inputs: vec![1], colors: vec![0], depth: Some(1), ..Subpass::default() };
    let pass = gpu.pass_with(&[square(&gpu, RGBA32F).cleared(CLEAR), depth.loaded()], &[subpass]);
    gpu.run(|cmd| cmd.clear_depth(&depth, 0.75, 0));
    let input = "layout(binding = 0, input_attachment_index = 0) uniform subpassInput depth;";
    let shaders = [full_screen(), fragment(input, "subpassLoad(depth).xxxx")];
    let state = Graphics { bindings: &[Binding::Input(depth.view())], ..Graphics::new(&shaders) };
    pass.draw(&state.with_depth(CompareOp::LESS), |cmd| cmd.draw(0..3)).assert_eq(|_, _| [0.75f32; 4]);
}
