//! Histories, against values that follow from the specification's formulas.

use super::*;

const DEPTH_STENCIL: Format = Format::D32_SFLOAT_S8_UINT;

/// Layers over the whole canvas, of six vertices each.
fn layers<'g>(gpu: &'g Gpu, depths: &[f32]) -> [Vertices<'g>; 1] {
    [gpu.vec4s(&depths.iter().flat_map(|&depth| WHOLE.triangles(depth)).collect::<Vec<_>>())]
}

#[test]
fn blends_are_told_with_their_inputs_and_labels() {
    let Some(application) = Application::new(|gpu| {
        let (shaders, vertices) = ([positions(), pushed_color()], layers(gpu, &[0.0]));
        let blend = [blending(BlendFactor::SRC_ALPHA, BlendFactor::ONE_MINUS_SRC_ALPHA)];
        let image = square(gpu, RGBA32F);
        gpu.set_name(image.raw, c"target");
        let pass = gpu.pass(&[image.cleared(BLUE)]);
        let pipeline =
            pass.pipeline(&Graphics { vertices: &vertices, blend: &blend, ..Graphics::new(&shaders) });
        gpu.set_name(pipeline.raw, c"glass");
        let picture = pass.run(|cmd| {
            cmd.bind(&pipeline);
            cmd.push(0, &[1.0f32, 0.0, 0.0, 0.5]);
            cmd.region(c"<b>\x1b[31m\"red\"", || cmd.draw(0..6));
            cmd.clear_rect(rect(64, 64, 128, 128).as_vk(), WHITE);
            cmd.push(0, &[0.0f32, 1.0, 0.0, 0.25]);
            cmd.draw(0..6);
        });
        bytes_of(picture, 10, 20)
    }) else {
        return;
    };
    let history = application.json("--pixel 10,20");
    let (fragments, last) = (&history["fragments"], [0.375f32, 0.25, 0.375, 0.625]);
    assert_eq!(each(fragments, "/colors/0/output"), json!([[1.0, 0.0, 0.0, 0.5], [0.0, 1.0, 0.0, 0.25]]));
    assert_eq!(each(fragments, "/colors/0/before/value"), json!([BLUE, [0.5, 0.0, 0.5, 0.75]]));
    assert_eq!(each(fragments, "/colors/0/after/value"), json!([[0.5, 0.0, 0.5, 0.75], last]));
    assert_eq!(each(fragments, "/labels"), json!([["<b>\u{1b}[31m\"red\""], []]));
    assert_eq!([each(fragments, "/draw"), each(fragments, "/primitive")], [json!([1, 2]), json!([0, 0])]);
    assert_eq!(
        (&fragments[0]["pipeline"], &history["final"][0]["image"]),
        (&json!("glass"), &json!("image \"target\""))
    );
    assert_eq!(
        (floats(&history["final"][0]["value"]), application.own_result()),
        (last.to_vec(), bytemuck::bytes_of(&last).to_vec())
    );

    let text = application.text("--pixel 100x101");
    assert!(!text.contains('\u{1b}') && text.contains("is cleared to (0, 0, 1, 1)"), "{text}");
    assert!(text.contains("a clear of colour 0: (0.5, 0, 0.5, 0.75) -> (1, 1, 1, 1)"), "{text}");
    assert!(text.contains("fragment 2 passes: primitive 1, vertices (3, 4, 5)"), "{text}");
    assert!(text.contains("(1, 1, 1, 1) -> (0.75, 1, 0.75, 0.8125)") && text.contains("a copy"), "{text}");
    application.assert_refuses("explain --pixel 128,5", &["outside every attachment", "pass 1, 128x128"]);
    application.assert_refuses("explain --pixel 5,5 --fragment 3", &["no fragment 3", "2 fragments"]);
    application.assert_refuses("explain --pixel -1,5", &["two whole numbers"]);
}

/// Opaque layers that cover whole tiles: Hi-Z would drop the far ones, and hidden-surface removal those drawn over.
#[test]
fn depth_tests_are_told_for_fragments_that_shortcuts_would_drop() {
    let Some(application) = Application::new(|gpu| {
        let (shaders, vertices) = ([positions(), pushed_color()], layers(gpu, &[0.5, 0.75, 0.25, 0.25]));
        let pass = gpu.pass(&[
            square(gpu, RGBA32F).cleared(CLEAR),
            square(gpu, Format::D32_SFLOAT).cleared_depth(1.0, 0),
        ]);
        let graphics =
            Graphics { vertices: &vertices, ..Graphics::new(&shaders) }.with_depth(CompareOp::LESS);
        let picture = pass.draw(&graphics, |cmd| {
            for (color, first) in [RED, GREEN, BLUE, WHITE].into_iter().zip((0..).step_by(6)) {
                cmd.push(0, &color);
                cmd.draw(first..first + 6);
            }
        });
        bytes_of(picture, 10, 20)
    }) else {
        return;
    };
    let history = application.json("--pixel 10,20");
    let fragments = &history["fragments"];
    assert_eq!(each(fragments, "/fate"), json!(["passed", "depth", "passed", "depth"]));
    assert_eq!(each(fragments, "/depth/fragment"), json!([0.5, 0.75, 0.25, 0.25]));
    assert_eq!(each(fragments, "/depth/stored"), json!([1.0, 0.5, 0.5, 0.25]));
    assert_eq!(each(fragments, "/colors/0/after/value"), json!([RED, null, BLUE, null]));
    assert_eq!(application.file("result"), bytemuck::bytes_of(&BLUE));

    let daemon = Daemon::start(&[], &[]);
    for host in [("TUFF_THREADS", "5"), ("TUFF_EXEC", "interp"), daemon.variable()] {
        let (_, stdout, stderr) = application.tuff("explain --json --pixel 10,20", &[host]);
        assert_eq!(
            serde_json::from_str::<Value>(&stdout).expect(&stderr)["fragments"],
            *fragments,
            "{host:?}"
        );
    }
}

#[test]
fn stencil_tests_are_told_with_what_they_leave() {
    let Some(application) = Application::new(|gpu| {
        let (shaders, vertices) = ([positions(), white()], layers(gpu, &[0.5, 0.75, 0.25]));
        let pass = gpu
            .pass(&[square(gpu, RGBA32F).cleared(CLEAR), square(gpu, DEPTH_STENCIL).cleared_depth(1.0, 3)]);
        let face = vk::StencilOpState {
            fail_op: vk::StencilOp::ZERO,
            pass_op: vk::StencilOp::INCREMENT_AND_CLAMP,
            depth_fail_op: vk::StencilOp::INVERT,
            compare_op: CompareOp::GREATER,
            compare_mask: 0xff,
            write_mask: 0xff,
            reference: 7,
        };
        let mut graphics =
            Graphics { vertices: &vertices, ..Graphics::new(&shaders) }.with_depth(CompareOp::LESS);
        graphics.depth_stencil = graphics.depth_stencil.stencil_test_enable(true).front(face).back(face);
        bytes_of(pass.draw(&graphics, |cmd| cmd.draw(0..18)), 10, 20)
    }) else {
        return;
    };
    let fragments = &application.json("--pixel 10,20")["fragments"];
    assert_eq!(each(fragments, "/fate"), json!(["passed", "depth", "stencil"]));
    assert_eq!(each(fragments, "/primitive"), json!([0, 2, 4]));
    assert_eq!(each(fragments, "/stencil/stored"), json!([3, 4, 251]));
    assert_eq!(each(fragments, "/stencil/after"), json!([4, 251, 0]));
    assert_eq!(each(fragments, "/stencil/passed"), json!([true, true, false]));
    assert_eq!(fragments[2]["stencil"]["reference"], 7);
}

#[test]
fn missing_triangles_are_named_with_the_cause() {
    let Some(application) = Application::new(|gpu| {
        let cut = Stage::Fragment.glsl(
            "layout(location = 0) out vec4 color; void main() { if (gl_FragCoord.z == 0.5) discard; color = vec4(1); }",
        );
        let mut points = [0.5, 1.5, 0.25, 0.25].map(|depth| WHOLE.triangles(depth));
        points[2].reverse();
        let (shaders, vertices) = ([positions(), cut], [gpu.vec4s(points.as_flattened())]);
        let mut graphics = Graphics {
            vertices: &vertices,
            dynamic: &[vk::DynamicState::SCISSOR],
            ..Graphics::new(&shaders)
        };
        graphics.raster =
            graphics.raster.cull_mode(vk::CullModeFlags::BACK).front_face(vk::FrontFace::CLOCKWISE);
        let picture = gpu.canvas(SIDE, SIDE).draw(&graphics, |cmd| {
            cmd.set_scissor(WHOLE.as_vk());
            cmd.draw(0..18);
            cmd.set_scissor(rect(64, 0, 128, 128).as_vk());
            cmd.draw(18..24);
        });
        bytes_of(picture, 10, 20)
    }) else {
        return;
    };
    let history = application.json("--pixel 10,20");
    assert_eq!(each(&history["fragments"], "/fate"), json!(["discard", "scissor"]));
    assert_eq!(each(&history["culled"], "/fate"), json!(["depth_clip", "facing"]));
    assert_eq!(each(&history["culled"], "/primitive"), json!([2, 5]));
    assert_eq!(history["culled"][0]["vertices"][1], json!({ "index": 7, "position": [1.0, -1.0, 1.5, 1.0] }));
    assert_eq!(history["final"][0]["value"], json!(CLEAR));
    assert!(
        application.text("--pixel 10,20 --fragment 1").contains("The fragment is discarded by its shader.")
    );
    application
        .assert_refuses("explain --pixel 10,20 --fragment 2", &["no shader ran", "outside the scissor"]);
    application.assert_refuses("explain --pixel 10,20 --fragment last", &["no fragment passed"]);
}

#[test]
fn each_sample_is_told_and_so_is_the_resolve() {
    let Some(application) = Application::new(|gpu| {
        // An edge down the middle of the pixel. Of the standard samples, 0 and 2 lie to its left.
        let points = [(10.5, -300.0), (10.5, 300.0), (-300.0, 0.0)].map(|(x, y)| pixel(x, y, 0.0));
        let (shaders, vertices) = ([positions(), pushed_color()], [gpu.vec4s(&points)]);
        let multisampled = gpu.image(ImageDesc { samples: 4, ..ImageDesc::new(RGBA32F, SIDE, SIDE) });
        let pass = gpu.pass(&[multisampled.cleared(BLUE), square(gpu, RGBA32F).cleared(CLEAR)]);
        let graphics = Graphics { vertices: &vertices, ..Graphics::new(&shaders) };
        let picture = pass.draw(&graphics, |cmd| {
            cmd.push(0, &RED);
            cmd.draw(0..3);
        });
        bytes_of(picture, 10, 20)
    }) else {
        return;
    };
    let (history, mean) = (application.json("--pixel 10,20"), [0.5f32, 0.0, 0.5, 1.0]);
    assert_eq!(each(&history["fragments"][0]["samples"], "/sample"), json!([0, 2]));
    assert_eq!(each(&history["final"][0]["samples"], "/value"), json!([RED, BLUE, RED, BLUE]));
    let end =
        history["events"].as_array().unwrap().iter().find(|event| event["event"] == "end_pass").unwrap();
    assert_eq!(end["resolves"][0]["after"]["value"], json!(mean));
    assert_eq!(application.file("result"), bytemuck::bytes_of(&mean));
}

#[test]
fn a_tessellated_triangle_is_told_with_its_patch_and_corners() {
    let Some(application) = Application::new(|gpu| {
        let control = "layout(vertices = 1) out;
            void main() { gl_TessLevelOuter = float[](4, 4, 4, 4); gl_TessLevelInner = float[](4, 4); }";
        // Patch 0 is the left half and patch 1 the right.
        let evaluation = "layout(quads) in; layout(location = 0) out vec4 value;
            void main() {
                gl_Position = vec4(gl_TessCoord.x + gl_PrimitiveID - 1, gl_TessCoord.y * 2 - 1, 0, 1);
                value = vec4(gl_TessCoord.xy, gl_PrimitiveID, 1);
            }";
        let shaders = [
            Stage::Vertex.glsl("void main() {}"),
            Stage::TessControl.glsl(control),
            Stage::TessEvaluation.glsl(evaluation),
            varying(""),
        ];
        bytes_of(draw(gpu, &Graphics { patch_size: 1, ..Graphics::new(&shaders) }, 2), 84, 40)
    }) else {
        return;
    };
    let history = application.json("--pixel 84,40");
    let fragment = &history["fragments"][0];
    assert_eq!(each(&history["fragments"], "/primitive"), json!([1]));
    assert_eq!(floats(&fragment["colors"][0]["output"]), [20.5 / 64.0, 40.5 / 128.0, 1.0, 1.0]);
    // The pixel lies in the cell from (1/4, 1/4) to (1/2, 1/2) of the domain.
    for corner in fragment["vertices"].as_array().unwrap() {
        let position = floats(&corner["position"]);
        assert!([0.25, 0.5].contains(&position[0]) && [-0.5, 0.0].contains(&position[1]), "{fragment}");
    }
}

#[test]
fn a_pixel_is_followed_through_dispatches_and_blits() {
    let Some(application) = Application::new(|gpu| {
        let [stored, shown] =
            [0; 2].map(|_| gpu.image(ImageDesc { storage: true, ..ImageDesc::new(RGBA32F, 8, 8) }));
        let source = "layout(local_size_x = 8, local_size_y = 8) in; layout(binding = 0, rgba32f) uniform image2D image;
            void main() { imageStore(image, ivec2(gl_LocalInvocationID), vec4(gl_LocalInvocationID, 1)); }";
        gpu.dispatch(source, &[Binding::StorageImage(stored.view())], 1);
        let corners =
            |left, right| [vk::Offset3D { x: left, y: 0, z: 0 }, vk::Offset3D { x: right, y: 8, z: 1 }];
        let (src_subresource, dst_subresource) = (stored.level(0), shown.level(0));
        let mirror = vk::ImageBlit {
            src_subresource,
            src_offsets: corners(8, 0),
            dst_subresource,
            dst_offsets: corners(0, 8),
        };
        gpu.run(|cmd| cmd.blit(&stored, &shown, mirror, Filter::NEAREST));
        Vec::new()
    }) else {
        return;
    };
    let history = application.json("--pixel 2,3");
    let event = |kind: &str| {
        history["events"].as_array().unwrap().iter().find(|event| event["event"] == kind).unwrap()
    };
    assert_eq!(event("dispatch")["stores"][0]["after"]["value"], json!([2.0, 3.0, 0.0, 1.0]));
    assert_eq!(event("blit")["source"]["pixel"], json!([5, 3]));
    assert_eq!(event("blit")["after"]["value"], json!([5.0, 3.0, 0.0, 1.0]));
}
