//! The view volume, the guard band, depth clamping, and clip and cull distances.

use crate::common::*;

/// A quad over the viewport whose depth goes from -1 on the left to 3 on the right.
const SLOPE: [[f32; 4]; 4] =
    [[-1.0, -1.0, -1.0, 1.0], [1.0, -1.0, 3.0, 1.0], [-1.0, 1.0, -1.0, 1.0], [1.0, 1.0, 3.0, 1.0]];

#[test]
fn near_and_far_planes_cut_triangles() {
    coverage(&Gpu::open(), &SLOPE, |state| state.topology = PrimitiveTopology::TRIANGLE_STRIP)
        .assert_eq(|x, _| white_if((SIDE / 4..SIDE / 2).contains(&x)));
}

#[test]
fn depth_clamping_replaces_the_near_and_far_planes() {
    let gpu = Gpu::open();
    let depth = square(&gpu, Format::D32_SFLOAT);
    let (shaders, vertices) = ([positions()], [gpu.vec4s(&SLOPE)]);
    let viewports = [WHOLE.viewport().min_depth(0.25).max_depth(0.75)];
    let mut state = Graphics { vertices: &vertices, viewports: &viewports, ..Graphics::new(&shaders) };
    state.topology = PrimitiveTopology::TRIANGLE_STRIP;
    state.raster.depth_clamp_enable = vk::TRUE;
    gpu.pass(&[depth.cleared_depth(1.0, 0)])
        .draw::<[f32; 1]>(&state.with_depth(CompareOp::LESS), |cmd| cmd.draw(0..4))
        .assert_near(1e-5, |x, _| [0.25 + 0.5 * (4.0 * centre(x) - 1.0).clamp(0.0, 1.0)]);
}

#[test]
fn a_floor_that_runs_behind_the_eye_is_cut_at_the_near_plane() {
    // The floor lies 1 below the eye, from 8 behind it to 8 before it. The near plane is at 2.
    let floor = [(-50.0, -8.0), (50.0, -8.0), (-50.0, 8.0), (50.0, 8.0)];
    let gpu = Gpu::open();
    let vertices = [
        gpu.vec4s(&floor.map(|(x, distance)| [x, 1.0, distance - 2.0, distance])),
        gpu.vec4s(&floor.map(|(x, distance)| [x, distance, 0.0, 1.0])),
    ];
    let (shaders, topology) = ([positions_and_values(), varying("")], PrimitiveTopology::TRIANGLE_STRIP);
    draw(&gpu, &Graphics { vertices: &vertices, topology, ..Graphics::new(&shaders) }, 4).assert_near(
        5e-3,
        |x, y| {
            let distance = 1.0 / (2.0 * centre(y) - 1.0);
            let seen = [(2.0 * centre(x) - 1.0) * distance, distance, 0.0, 1.0];
            if (2.0..8.0).contains(&distance) { seen } else { CLEAR }
        },
    );
}

#[test]
fn triangles_far_beyond_the_viewport_still_meet_exactly() {
    let gpu = Gpu::open();
    for reach in [3.0, 300.0, 1e5] {
        let corners = [[-reach, -0.9 * reach], [reach, -reach], [-reach, reach], [reach, 0.9 * reach]];
        let corners = corners.map(|[x, y]| [x, y, 0.5, 1.0]);
        coverage(&gpu, &corners, |state| state.topology = PrimitiveTopology::TRIANGLE_STRIP)
            .assert_eq(|_, _| WHITE);
    }
}

#[test]
fn triangles_wholly_behind_the_eye_draw_nothing() {
    let behind = WHOLE.triangles(0.5).map(|position| position.map(|coordinate| -coordinate));
    coverage(&Gpu::open(), &behind, |_| {}).assert_eq(|_, _| CLEAR);
}

fn draw_with_distances(points: &[[f32; 4]], statements: &str, fragment_shader: Shader) -> Picture<Color> {
    let gpu = Gpu::open();
    let source = format!("layout(location = 0) in vec4 p; void main() {{ gl_Position = p; {statements} }}");
    let (shaders, vertices) = ([Stage::Vertex.glsl(&source), fragment_shader], [gpu.vec4s(points)]);
    draw(&gpu, &Graphics { vertices: &vertices, ..Graphics::new(&shaders) }, points.len() as u32)
}

#[test]
fn clip_distances_cut_and_reach_the_fragment_shader() {
    let statements =
        "gl_ClipDistance[0] = p.x + 0.5; gl_ClipDistance[1] = 0.25 - p.y; gl_ClipDistance[2] = 0.75 - p.x;";
    let shown =
        fragment("in float gl_ClipDistance[3];", "vec4(gl_ClipDistance[0], gl_ClipDistance[1], 0, 1)");
    draw_with_distances(&WHOLE.triangles(0.0), statements, shown).assert_near(1e-4, |x, y| {
        let distances = [2.0 * centre(x) - 0.5, 1.25 - 2.0 * centre(y), 0.0, 1.0];
        if rect(32, 0, 112, 80).holds(x, y) { distances } else { CLEAR }
    });
}

#[test]
fn cull_distances_drop_only_triangles_that_are_wholly_outside() {
    let (outside, across) = (rect(0, 0, 40, 40), rect(50, 50, 90, 90));
    let points = [outside.triangles(0.0), across.triangles(0.0)].concat();
    draw_with_distances(&points, "gl_CullDistance[0] = p.x;", white())
        .assert_eq(|x, y| white_if(across.holds(x, y)));
}

#[test]
fn a_symmetric_depth_range_starts_at_minus_w() {
    let gpu = Gpu::open();
    let slope = [[-1.0, -1.0, -2.0, 1.0], [3.0, -1.0, 6.0, 1.0], [-1.0, 3.0, -2.0, 1.0]];
    let (shaders, vertices) = ([positions(), fragment("", "vec4(gl_FragCoord.z)")], [gpu.vec4s(&slope)]);
    draw(&gpu, &Graphics { vertices: &vertices, is_depth_symmetric: true, ..Graphics::new(&shaders) }, 3)
        .assert_near(1e-4, |x, _| if (32..96).contains(&x) { [2.0 * centre(x) - 0.5; 4] } else { CLEAR });
}

/// A floor one unit below the eye, of one triangle that reaches far ahead and behind.
#[test]
fn attributes_near_the_eye_are_exact_on_a_huge_triangle() {
    let (gpu, shaders) = (Gpu::open(), [positions_and_values(), varying("")]);
    for reach in [4096.0f32, 131_072.0] {
        // Every number is exact, so the attribute at a pixel is where its ray meets the floor.
        let floor = [[-1.75, -1.0], [1.5, -1.25], [0.125, 1.5]].map(|corner| corner.map(|it| it * reach));
        let vertices = [
            gpu.vec4s(&floor.map(|[x, ahead]| [x, 1.0, ahead - 0.0625, ahead])),
            gpu.vec4s(&floor.map(|[x, ahead]| [x, ahead, 0.0, 1.0])),
        ];
        let picture = draw(&gpu, &Graphics { vertices: &vertices, ..Graphics::new(&shaders) }, 3);
        for (x, y) in (0..SIDE).flat_map(|x| (SIDE * 3 / 4..SIDE).map(move |y| (x, y))) {
            let ([across, down], [found_x, found_ahead, ..]) =
                ([x, y].map(|it| 2.0 * centre(it) - 1.0), picture.at(x, y));
            let error = (found_x - across / down).abs().max((found_ahead - 1.0 / down).abs());
            assert!(error < 0.002, "{error} at ({x}, {y}) with a reach of {reach}");
        }
    }
}
