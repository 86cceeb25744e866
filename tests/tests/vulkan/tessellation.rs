//! Control shaders, the tessellator and evaluation shaders, in GLSL and in HLSL.

use crate::common::*;

fn indices() -> Shader {
    Stage::Vertex.glsl("layout(location = 0) out int index; void main() { index = gl_VertexIndex; }")
}

/// A control shader for one control point, whose levels are these GLSL expressions.
fn levels(outer: &str, inner: &str) -> Shader {
    Stage::TessControl.glsl(&format!(
        "layout(vertices = 1) out;
        void main() {{
            vec4 outer = vec4({outer}); vec2 inner = vec2({inner});
            gl_TessLevelOuter = float[](outer.x, outer.y, outer.z, outer.w);
            gl_TessLevelInner = float[](inner.x, inner.y);
        }}"
    ))
}

fn patches(shaders: &[Shader], patch_size: u32) -> Graphics<'_> {
    Graphics { patch_size, ..Graphics::new(shaders) }
}

/// The coordinates of each vertex of each primitive of one patch.
fn tessellate(gpu: &Gpu, layout: &str, outer: &str, inner: &str) -> Vec<[f32; 3]> {
    let evaluation = format!(
        "layout({layout}) in; layout(location = 0, xfb_offset = 0) out vec3 coordinates;
        void main() {{ coordinates = gl_TessCoord; gl_PointSize = 1; }}"
    );
    let shaders = [indices(), levels(outer, inner), Stage::TessEvaluation.glsl(&evaluation)];
    let mut state = patches(&shaders, 1);
    state.raster.rasterizer_discard_enable = vk::TRUE;
    let (buffer, counter) = (gpu.zeroed::<[f32; 3]>(6 * 64 * 64), gpu.zeroed::<u32>(1));
    gpu.canvas(1, 1)
        .draw::<Color>(&state, |cmd| cmd.stream_out(&[buffer], Some(&counter), || cmd.draw(0..1)));
    buffer.read()[..counter.read::<u32>()[0] as usize / 12].to_vec()
}

#[test]
fn each_domain_and_spacing_gives_the_specified_number_of_vertices() {
    let gpu = Gpu::open();
    for (layout, outer, inner, vertices) in [
        ("quads, equal_spacing, point_mode", "1", "1", 4),
        ("quads, equal_spacing, point_mode", "100", "100", 65 * 65),
        ("quads, equal_spacing, point_mode", "1, 2, 3, 3.2", "3, 5", 10 + 2 * 4),
        ("quads, fractional_even_spacing, point_mode", "2.5", "2.5", 5 * 5),
        ("quads, fractional_odd_spacing, point_mode", "3.5", "3.5", 6 * 6),
        ("triangles, equal_spacing, point_mode", "4", "4", 12 + 6 + 1),
        ("triangles, equal_spacing", "3", "3", 3 * 13),
        ("isolines, equal_spacing", "3, 5, 0, 0", "0", 2 * 3 * 5),
        ("quads, equal_spacing", "4, 4, 0, 4", "4", 0),
    ] {
        assert_eq!(tessellate(&gpu, layout, outer, inner).len(), vertices, "{layout} at {outer} and {inner}");
    }
}

#[test]
fn triangles_tile_the_domain_with_the_winding_asked_for() {
    let gpu = Gpu::open();
    for (layout, expected) in [
        ("quads, equal_spacing, cw", 1.0),
        ("quads, fractional_odd_spacing, ccw", -1.0),
        ("triangles, fractional_even_spacing, cw", 0.5),
        ("triangles, fractional_odd_spacing, ccw", -0.5),
    ] {
        let vertices = tessellate(&gpu, layout, "1, 7.3, 22.9, 64", "5.5, 40.1");
        let area = |t: &[[f32; 3]]| {
            ((t[1][0] - t[0][0]) * (t[2][1] - t[0][1]) - (t[2][0] - t[0][0]) * (t[1][1] - t[0][1])) / 2.0
        };
        let areas: Vec<_> = vertices.chunks(3).map(area).collect();
        assert!(areas.iter().all(|area| area * expected >= 0.0), "{layout} flips a triangle");
        assert!((areas.iter().sum::<f32>() - expected).abs() < 1e-4, "{layout}");
    }
}

/// Patches in a square grid over the viewport, warped within it so that any crack or overlap shows.
fn warped_grid(gpu: &Gpu, cells: u32, spacing: &str, level_at: &str) -> Picture<Color> {
    let cell = format!("vec2(gl_PrimitiveID % {cells}, gl_PrimitiveID / {cells})");
    let level = |offset: &str| level_at.replace('P', &format!("({cell} + vec2({offset}))"));
    let outer = ["0, 0.5", "0.5, 0", "1, 0.5", "0.5, 1"].map(level).join(", ");
    // The warp may fold a sliver over. Counting back faces as -1 cancels that, and hides no crack.
    let winding = fragment("", "vec4(gl_FrontFacing ? 1 : -1)");
    let evaluation = format!(
        "layout(quads, {spacing}) in;
        void main() {{
            precise vec2 p = ({cell} + gl_TessCoord.xy) * (2.0 / {cells}) - 1;
            precise vec2 warped = 1.2 * p + 0.1 * p.yx * p.yx;
            gl_Position = vec4(warped, 0, 1);
        }}"
    );
    let shaders =
        [indices(), levels(&outer, &level("0.5")), Stage::TessEvaluation.glsl(&evaluation), winding];
    draw(gpu, &Graphics { blend: &additive(), ..patches(&shaders, 1) }, cells * cells)
}

#[test]
fn neighbours_at_different_levels_leave_no_cracks() {
    let gpu = Gpu::open();
    for spacing in ["equal_spacing", "fractional_even_spacing", "fractional_odd_spacing"] {
        warped_grid(&gpu, 4, spacing, "1 + mod(dot(P, vec2(2.75, 4.25)), 9)").assert_eq(|_, _| WHITE);
    }
}

#[test]
fn thousands_of_patches_at_the_highest_level_lose_nothing() {
    const PATCHES: u32 = 2048;
    // Lavapipe does not finish this draw in minutes, so a peer gets a lower level.
    let level = if Driver::current().is_tuff() { 64_u32 } else { 4 };
    let gpu = Gpu::open();
    // Each patch is a column one pixel wide and 64 high, so that a lost row of quads leaves a hole.
    let evaluation = "layout(quads) in;
        void main() { gl_Position = vec4(vec2((gl_PrimitiveID + gl_TessCoord.x) / 2048, gl_TessCoord.y) * 2 - 1, 0, 1); }";
    let shaders = [
        indices(),
        levels(&level.to_string(), &level.to_string()),
        Stage::TessEvaluation.glsl(evaluation),
        white(),
    ];
    let queries = gpu.statistics(vk::QueryPipelineStatisticFlags::CLIPPING_INVOCATIONS);
    gpu.canvas(PATCHES, 64)
        .draw(&Graphics { blend: &additive(), ..patches(&shaders, 1) }, |cmd| {
            cmd.query(&queries, 0, || cmd.draw(0..PATCHES))
        })
        .assert_eq(|_, _| WHITE);
    assert_eq!(queries.results(), Some(vec![[u64::from(PATCHES * level * level * 2)]]));
}

#[test]
fn control_invocations_share_their_outputs_across_a_barrier() {
    let control = "layout(vertices = 20) out;
        layout(location = 0) in int index[];
        layout(location = 0) out int own[];
        layout(location = 1) out int next[];
        layout(location = 2) patch out int total;
        void main() {
            own[gl_InvocationID] = index[gl_InvocationID % gl_PatchVerticesIn] + 100 * gl_InvocationID;
            barrier();
            next[gl_InvocationID] = own[(gl_InvocationID + 9) % 20];
            if (gl_InvocationID == 13) { int sum = 0; for (int i = 0; i < 20; i++) sum += own[i]; total = sum; }
            if (gl_InvocationID < 4) gl_TessLevelOuter[gl_InvocationID] = 2;
            if (gl_InvocationID < 2) gl_TessLevelInner[gl_InvocationID] = 3;
        }";
    let evaluation = "layout(quads) in;
        layout(location = 0) in int own[];
        layout(location = 1) in int next[];
        layout(location = 2) patch in int total;
        layout(location = 0) out vec4 value;
        void main() {
            gl_Position = vec4((gl_PrimitiveID + gl_TessCoord.x) / 64 - 1, gl_TessCoord.y * 2 - 1, 0, 1);
            value = vec4(own[19], next[gl_PrimitiveID % 20], total, gl_PatchVerticesIn + gl_TessLevelInner[1]);
        }";
    let shaders = [
        indices(),
        Stage::TessControl.glsl(control),
        Stage::TessEvaluation.glsl(evaluation),
        varying("flat"),
    ];
    draw(&Gpu::open(), &patches(&shaders, 3), 3 * SIDE).assert_eq(|patch, _| {
        let own = |invocation: u32| 3 * patch + invocation % 3 + 100 * invocation;
        [own(19), own((patch + 9) % 20), (0..20).map(own).sum(), 23].map(|value| value as f32)
    });
}

const HEIGHT_FIELD: &str = r#"
    struct Corner { float2 place : PLACE; };
    struct Factors { float edges[4] : SV_TessFactor; float inside[2] : SV_InsideTessFactor; float width : WIDTH; };
    struct Vertex { float4 position : SV_Position; float2 data : DATA; };
    [[vk::binding(0)]] Texture2D<float> heights;
    [[vk::binding(1)]] SamplerState bilinear;

    Corner corner(uint id : SV_VertexID) {
        Corner result;
        result.place = float2(id / 4 % 2 + id % 2, id / 8 + id / 2 % 2) / 2;
        return result;
    }

    Factors factors(InputPatch<Corner, 4> corners) {
        Factors result;
        result.width = corners[1].place.x - corners[0].place.x;
        for (int i = 0; i < 4; i++) result.edges[i] = 16 * result.width;
        result.inside[0] = result.inside[1] = 16 * result.width;
        return result;
    }

    [domain("quad")] [partitioning("integer")] [outputtopology("triangle_cw")]
    [outputcontrolpoints(4)] [patchconstantfunc("factors")]
    Corner hull(InputPatch<Corner, 4> corners, uint id : SV_OutputControlPointID) { return corners[id]; }

    [domain("quad")]
    Vertex domain(Factors f, float2 uv : SV_DomainLocation, const OutputPatch<Corner, 4> corners) {
        float2 place = lerp(corners[0].place, corners[3].place, uv);
        float height = heights.SampleLevel(bilinear, (place * 16 + 0.5) / 17, 0);
        Vertex result;
        result.position = float4(place * 2 - 1, height, 1);
        result.data = float2(height, f.width);
        return result;
    }

    float4 shade(Vertex v) : SV_Target { return float4(v.position.z, v.data, 1); }
"#;

#[test]
fn hlsl_hull_and_domain_shaders_displace_by_a_height_map() {
    // A sum of one function of x and one of y is planar in each cell, however the cell is split.
    let along = |line: u32, step: u32| (line * step % 7) as f32 / 16.0;
    let between = |pixel: u32, step| {
        let weight = (pixel % 8) as f32 / 8.0 + 1.0 / 16.0;
        along(pixel / 8, step) * (1.0 - weight) + along(pixel / 8 + 1, step) * weight
    };
    let gpu = Gpu::open();
    let map = Picture::from_fn(17, 17, |x, y| along(x, 3) + along(y, 5)).texels;
    let bindings = [
        Binding::SampledImage(gpu.image_with(ImageDesc::new(Format::R32_SFLOAT, 17, 17), &map).view()),
        Binding::Sampler(gpu.sampler(Filter::LINEAR, SamplerAddressMode::CLAMP_TO_EDGE, |info| info)),
    ];
    let entries = [
        (Stage::Vertex, "corner"),
        (Stage::TessControl, "hull"),
        (Stage::TessEvaluation, "domain"),
        (Stage::Fragment, "shade"),
    ];
    let shaders = entries.map(|(stage, entry)| stage.hlsl(HEIGHT_FIELD, entry));
    draw(&gpu, &Graphics { bindings: &bindings, ..patches(&shaders, 4) }, 16).assert_near(3e-3, |x, y| {
        let height = between(x, 3) + between(y, 5);
        [height, height, 0.5, 1.0]
    });
}
