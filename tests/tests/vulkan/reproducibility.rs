//! Results are the same bytes for any number of threads, either engine, either render mode, and any fast path.

use tuff_tests::scenes::{Scale, Scene};

use crate::common::*;

const SETTINGS: [&[(&str, &str)]; 7] = [
    &[("TUFF_THREADS", "2")],
    &[("TUFF_THREADS", "5")],
    &[("TUFF_EXEC", "interp")],
    &[("TUFF_RENDER", "immediate"), ("TUFF_THREADS", "1")],
    &[("TUFF_RENDER", "immediate"), ("TUFF_THREADS", "5"), ("TUFF_EXEC", "interp")],
    &[("TUFF_DEBUG", "eager-twins")],
    &[("TUFF_DEBUG", "no-pair,no-merge,no-packing,general-memory,shared-textures")],
];

fn assert_reproducible(name: &str) {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let workload = (Scene::named(name).unwrap().prepare)(&gpu, Scale::Small);
        workload.frame.run();
        workload.result()
    });
    let first = child.run(&[("TUFF_THREADS", "1")]).result;
    let distinct: std::collections::HashSet<_> = first.chunks(4).collect();
    assert!(distinct.len() > 100, "the scene shows too little to compare");
    for settings in SETTINGS {
        let other = child.run(settings).result;
        let differing = first.iter().zip(&other).filter(|(a, b)| a != b).count();
        assert!(other == first, "{differing} bytes differ with {settings:?}");
    }
}

#[test]
fn blended_layers() {
    assert_reproducible("layers");
}

#[test]
fn lit_mesh() {
    assert_reproducible("mesh");
}

#[test]
fn matrix_product() {
    assert_reproducible("matmul");
}

#[test]
fn displaced_terrain() {
    assert_reproducible("terrain");
}

#[test]
fn geometry_shader_sprites() {
    assert_reproducible("sprites");
}

#[test]
fn multisampled_mesh() {
    assert_reproducible("msaa");
}

#[test]
fn anisotropic_ground() {
    assert_reproducible("ground");
}

#[test]
fn bindless_materials() {
    assert_reproducible("bindless");
}

#[test]
fn uniform_index() {
    assert_reproducible("chosen");
}

#[test]
fn post_processing() {
    assert_reproducible("post");
}

#[test]
fn float_and_compressed_textures() {
    assert_reproducible("formats");
}

#[test]
fn clipped_interface() {
    assert_reproducible("interface");
}

#[test]
fn triangles_of_one_pixel() {
    assert_reproducible("specks");
}

#[test]
fn depth_pre_pass() {
    assert_reproducible("prepass");
}

#[test]
fn workgroups_of_one_invocation() {
    assert_reproducible("single");
}

#[test]
fn half_precision_product() {
    assert_reproducible("half");
}

#[test]
fn quantised_product() {
    assert_reproducible("quantised");
}

#[test]
fn bouncing_rays() {
    assert_reproducible("bounce");
}

#[test]
fn path_tracer() {
    assert_reproducible("paths");
}

#[test]
fn culled_meshlets() {
    assert_reproducible("meshlets");
}

/// Clumps of small triangles, whose shader applies a subgroup operation to the result of a divergent loop.
fn draw_clumps(operation: &str) -> Vec<u8> {
    let (gpu, mut random) = (Gpu::open(), fastrand::Rng::with_seed(5));
    let mut corner = |index: u32| {
        let [x, y] = [index / 12 % 20, index / 240].map(|clump| 6.0 * clump as f32 + 5.0 * random.f32());
        pixel(x, y, random.f32())
    };
    let corners: Vec<[f32; 4]> = (0..4800).map(&mut corner).collect();
    let source = format!(
        "layout(location = 0) out vec4 color;
            void main() {{
                float x = gl_FragCoord.z;
                for (int k = 0; k < int(gl_FragCoord.z * 9); k++) x = fract(x * 1.3 + 0.1);
                color = vec4({operation});
                if (x < 0.1) discard;
            }}"
    );
    let shaders = [
        positions(),
        Stage::Fragment
            .modern_glsl(&["KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_ballot"], &source),
    ];
    let (vertices, depth) = ([gpu.vec4s(&corners)], square(&gpu, Format::D32_SFLOAT).cleared_depth(1.0, 0));
    let graphics = Graphics { vertices: &vertices, ..Graphics::new(&shaders).with_depth(CompareOp::LESS) };
    let pass = gpu.pass(&[square(&gpu, RGBA32F).cleared(CLEAR), depth]);
    bytemuck::cast_slice(&pass.draw::<Color>(&graphics, |cmd| cmd.draw(0..4800)).texels).to_vec()
}

fn assert_same_paired_or_not(child: Child) {
    if !Driver::current().skips_tuff_test() {
        let alone = child.run(&[("TUFF_DEBUG", "no-pair")]).result;
        assert!(child.run(&[]).result == alone && child.run(&[("TUFF_DEBUG", "small-bins")]).result == alone);
    }
}

#[test]
fn subgroups_have_the_same_lanes_paired_or_not() {
    assert_same_paired_or_not(Child::new(|| draw_clumps("subgroupAdd(x)")));
}

#[test]
fn helper_lanes_finish_a_loop_whose_result_a_ballot_sees() {
    assert_same_paired_or_not(Child::new(|| draw_clumps("subgroupBallot(x < 0.5).x")));
}

#[test]
fn the_payload_of_a_nan_reaches_no_texel() {
    const EXPRESSIONS: [&str; 8] = [
        "texture(plane, vec2(uv.x, nan))",
        "texture(plane, uv, nan)",
        "textureLod(plane, uv, nan)",
        "textureGrad(plane, uv, vec2(nan, 0.1), vec2(0.2, nan))",
        "texture(cube, vec3(uv - 0.5, nan)) + texture(cube, vec3(nan))",
        "vec4(exp2(nan), log2(nan), sin(nan), pow(nan, uv.x))",
        "vec4(atan(nan, uv.x), atan(uv.x, nan), tanh(nan), sign(nan))",
        "vec4(int(nan), uint(nan), round(nan), unpackUnorm4x8(packUnorm4x8(vec4(nan))).x)",
    ];
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let sampler = gpu.sampler(Filter::LINEAR, SamplerAddressMode::REPEAT, |info| info);
    let [plane, cube] =
        [(vk::ImageViewType::TYPE_2D, 1), (vk::ImageViewType::CUBE, 6)].map(|(kind, layers)| {
            let image = gpu.image(ImageDesc { kind, layers, levels: 4, ..ImageDesc::new(RGBA8, 8, 8) });
            (0..4).for_each(|level| {
                image.write(level, &seeded_words(level.into(), 64 * layers as usize, u32::MAX))
            });
            Binding::Texture(image.view(), sampler)
        });
    let declarations = "layout(location = 0) in vec2 uv;
        layout(binding = 0) uniform Given { float nan; };
        layout(binding = 1) uniform sampler2D plane;
        layout(binding = 2) uniform samplerCube cube;";
    for expression in EXPRESSIONS {
        let shaders = [full_screen(), fragment(declarations, expression)];
        let [first, rest @ ..] = [0x7fc0_0000u32, 0xffc0_0000, 0x7fff_ffff, 0xff80_0001].map(|nan| {
            let bindings = [Binding::Uniform(gpu.buffer(&[nan; 4])), plane, cube];
            let pass = gpu.pass(&[gpu.image(ImageDesc::new(RGBA8, 16, 16)).cleared(CLEAR)]);
            pass.draw::<u32>(&Graphics { bindings: &bindings, ..Graphics::new(&shaders) }, |cmd| {
                cmd.draw(0..3)
            })
            .texels
        });
        assert!(rest.iter().all(|other| *other == first), "{expression}");
    }
}
