//! Geometry shaders: amplification, order, instancing, adjacency, layers and viewports.

use crate::common::*;

/// Emits a rectangle given in pixels, with `value` for the fragment shader, after running `PER_VERTEX`.
const EMIT_RECT: &str = "layout(location = 0) out vec4 value;
    void emit_rect(vec2 corner, vec2 size, vec4 color) {
        for (int i = 0; i < 4; i++) {
            gl_Position = vec4((corner + size * vec2(i & 1, i >> 1)) / 64 - 1, 0, 1);
            value = color;
            PER_VERTEX;
            EmitVertex();
        }
        EndPrimitive();
    }";

/// Shaders whose geometry stage has these layouts and this body, and sees each vertex's index as `index`.
fn shaders(layouts: &str, per_vertex: &str, body: &str) -> [Shader; 3] {
    let vertex =
        Stage::Vertex.glsl("layout(location = 0) out int index; void main() { index = gl_VertexIndex; }");
    let emit = EMIT_RECT.replace("PER_VERTEX", per_vertex);
    let geometry = format!("{layouts} layout(location = 0) in int index[]; {emit} void main() {{ {body} }}");
    [vertex, Stage::Geometry.glsl(&geometry), varying("flat")]
}

fn points(shaders: &[Shader]) -> Graphics<'_> {
    Graphics { topology: PrimitiveTopology::POINT_LIST, ..Graphics::new(shaders) }
}

#[test]
fn each_invocation_emits_as_much_as_it_chooses() {
    let layouts = "layout(points) in; layout(triangle_strip, max_vertices = 64) out;";
    let body = "for (int i = 0; i < index[0] % 17; i++) emit_rect(vec2(index[0], 8 * i), vec2(1, 7), vec4(gl_PrimitiveIDIn, i, 0, 1));";
    draw(&Gpu::open(), &points(&shaders(layouts, "", body)), SIDE).assert_eq(|x, y| {
        if y / 8 < x % 17 && y % 8 < 7 { [x as f32, (y / 8) as f32, 0.0, 1.0] } else { CLEAR }
    });
}

#[test]
fn output_keeps_the_order_of_inputs_then_instances_then_emission() {
    let layouts = "layout(points, invocations = 5) in; layout(triangle_strip, max_vertices = 8) out;";
    let body = "for (int i = 0; i < 2; i++) {
        int n = (index[0] * 5 + gl_InvocationID) * 2 + i;
        emit_rect(vec2(n % 128, 0), vec2(128, 4), vec4(n));
    }";
    draw(&Gpu::open(), &points(&shaders(layouts, "", body)), 1280)
        .assert_eq(|x, y| if y < 4 { [(12800 - SIDE + x) as f32; 4] } else { CLEAR });
}

#[test]
fn adjacent_vertices_arrive_in_the_specified_order() {
    let gpu = Gpu::open();
    let cases: [(_, _, _, &[&[u32]]); 3] = [
        (PrimitiveTopology::LINE_STRIP_WITH_ADJACENCY, "lines_adjacency", 5, &[&[0, 1, 2, 3], &[1, 2, 3, 4]]),
        (PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY, "triangles_adjacency", 7, &[&[0, 1, 2, 3, 4, 5]]),
        (
            PrimitiveTopology::TRIANGLE_STRIP_WITH_ADJACENCY,
            "triangles_adjacency",
            10,
            &[&[0, 1, 2, 6, 4, 3], &[2, 5, 6, 8, 4, 0], &[4, 2, 6, 9, 8, 7]],
        ),
    ];
    for (topology, input, vertices, primitives) in cases {
        let layouts = format!("layout({input}) in; layout(triangle_strip, max_vertices = 24) out;");
        // A triangle may start at any of its corners, so each row starts at its lowest.
        let body = "int first = 0, n = index.length();
            for (int i = 0; i < n; i += 2) if (index[i] < index[first]) first = i;
            for (int i = 0; i < n; i++) emit_rect(vec2(i, gl_PrimitiveIDIn), vec2(1), vec4(index[(first + i) % n]));";
        draw(&gpu, &Graphics { topology, ..Graphics::new(&shaders(&layouts, "", body)) }, vertices)
            .assert_eq(|x, y| {
                [primitives
                    .get(y as usize)
                    .and_then(|row| row.get(x as usize))
                    .map_or(0.0, |&index| index as f32); 4]
            });
    }
}

#[test]
fn unfinished_primitives_are_dropped() {
    let layouts = "layout(points) in; layout(triangle_strip, max_vertices = 8) out;";
    let stray =
        "gl_Position = vec4(-1, 1, 0, 1); EmitVertex(); gl_Position = vec4(1, 1, 0, 1); EmitVertex();";
    let body = format!("{stray} EndPrimitive(); emit_rect(vec2(10), vec2(20), vec4(1)); {stray}");
    draw(&Gpu::open(), &points(&shaders(layouts, "", &body)), 3)
        .assert_eq(|x, y| white_if(rect(10, 10, 30, 30).holds(x, y)));
}

#[test]
fn primitives_go_to_the_layer_that_they_name() {
    let gpu = Gpu::open();
    let layouts = "layout(points, invocations = 5) in; layout(triangle_strip, max_vertices = 4) out;";
    let mut shaders = shaders(
        layouts,
        "gl_Layer = gl_InvocationID + 1",
        "emit_rect(vec2(0), vec2(128), vec4(gl_InvocationID));",
    );
    shaders[2] = fragment("layout(location = 0) flat in vec4 value;", "vec4(value.x, gl_Layer, 0, 0)");
    let image = gpu.image(ImageDesc {
        kind: vk::ImageViewType::TYPE_2D_ARRAY,
        layers: 6,
        ..ImageDesc::new(RGBA32F, SIDE, SIDE)
    });
    gpu.pass(&[image.cleared(BLUE)]).draw(&points(&shaders), |cmd| cmd.draw(0..1)).assert_eq(|_, row| {
        match row / SIDE {
            0 => BLUE,
            layer => [layer as f32 - 1.0, layer as f32, 0.0, 0.0],
        }
    });
}

#[test]
fn primitives_go_to_the_viewport_that_they_name() {
    let layouts = "layout(points) in; layout(triangle_strip, max_vertices = 4) out;";
    let shaders =
        shaders(layouts, "gl_ViewportIndex = index[0]", "emit_rect(vec2(-50), vec2(300), vec4(index[0]));");
    let viewports =
        Picture::from_fn(4, 4, |x, y| rect(32 * x, 32 * y, 32 * x + 32, 32 * y + 32).viewport()).texels;
    draw(&Gpu::open(), &Graphics { viewports: &viewports, ..points(&shaders) }, 16)
        .assert_eq(|x, y| [(x / 32 + y / 32 * 4) as f32; 4]);
}
