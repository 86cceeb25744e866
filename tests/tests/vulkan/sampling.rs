//! Filtering, addressing and the choice of mip level, on 2D textures.

use crate::common::*;

const TEXTURE: &str = "layout(binding = 0) uniform sampler2D t;";

fn sample(gpu: &Gpu, image: Image, sampler: vk::Sampler, side: u32, color: &str) -> Picture<Color> {
    shade(gpu, side, &[Binding::Texture(image.view(), sampler)], TEXTURE, color)
}

fn plain(gpu: &Gpu, filter: Filter) -> vk::Sampler {
    gpu.sampler(filter, SamplerAddressMode::REPEAT, |info| info)
}

/// A texture of 256x256 in which each level holds its own number.
fn numbered_levels(gpu: &Gpu) -> Image<'_> {
    let image = gpu.image(ImageDesc { levels: 9, ..ImageDesc::new(RGBA32F, 256, 256) });
    (0..9).for_each(|level| image.write(level, &vec![[level as f32; 4]; 1 << (2 * (8 - level))]));
    image
}

/// A texture of 8x8 in which each texel holds its own column and row.
fn numbered_texels(gpu: &Gpu) -> Image<'_> {
    let texels = Picture::from_fn(8, 8, |x, y| [x as f32, y as f32, 0.0, 1.0]).texels;
    gpu.image_with(ImageDesc::new(RGBA32F, 8, 8), &texels)
}

/// The level that `color` reads from [`numbered_levels`], where `uv` alone would cover a texel with each pixel.
#[track_caller]
fn assert_level(gpu: &Gpu, image: Image, sampler: vk::Sampler, color: &str, level: f32) {
    // Implementations may approximate the logarithm.
    sample(gpu, image, sampler, 16, &color.replace("uv", "(uv / 16)")).assert_near(0.1, |_, _| [level; 4]);
}

#[test]
fn the_level_follows_the_faster_changing_coordinate() {
    let gpu = Gpu::open();
    let (image, nearest) = (numbered_levels(&gpu), plain(&gpu, Filter::NEAREST));
    for (scale, level) in
        [("0.3", 0.0), ("1", 0.0), ("2", 1.0), ("3.5", 2.0), ("vec2(1, 16)", 4.0), ("4000", 8.0)]
    {
        assert_level(&gpu, image, nearest, &format!("texture(t, uv * {scale})"), level);
    }
    assert_level(&gpu, image, nearest, "texture(t, uv.yx * -8)", 3.0);
}

#[test]
fn trilinear_filtering_weighs_two_levels() {
    let gpu = Gpu::open();
    let (image, linear) = (numbered_levels(&gpu), plain(&gpu, Filter::LINEAR));
    assert_level(&gpu, image, linear, "texture(t, uv * 3)", 3_f32.log2());
    sample(&gpu, image, linear, SIDE, "textureLod(t, uv, uv.x * 10 - 1)")
        .assert_near(0.07, |x, _| [(centre(x) * 10.0 - 1.0).clamp(0.0, 8.0); 4]);
}

#[test]
fn bias_gradients_and_clamps_move_the_level() {
    let gpu = Gpu::open();
    let (image, linear) = (numbered_levels(&gpu), plain(&gpu, Filter::LINEAR));
    assert_level(&gpu, image, linear, "texture(t, uv * 2, 1.5)", 2.5);
    assert_level(&gpu, image, linear, "textureGrad(t, uv, vec2(0.125, 0), vec2(0, 0.01))", 5.0);
    assert_level(&gpu, image, linear, "textureProj(t, vec3(uv * 8, 2))", 2.0);
    assert_level(&gpu, image, linear, "textureQueryLod(t, uv * 8).xyxy", 3.0);
    let limited = gpu.sampler(Filter::LINEAR, SamplerAddressMode::REPEAT, |info| {
        info.mip_lod_bias(1.0).min_lod(2.0).max_lod(4.5)
    });
    for (scale, level) in [(1, 2.0), (4, 3.0), (64, 4.5)] {
        assert_level(&gpu, image, limited, &format!("texture(t, uv * {scale})"), level);
    }
}

#[test]
fn a_receding_floor_uses_smaller_levels_with_distance() {
    let gpu = Gpu::open();
    let (image, linear) = (numbered_levels(&gpu), plain(&gpu, Filter::LINEAR));
    // v = 2^(4y) changes by 4 ln 2 * v over the canvas, and the texture has two texels to a pixel.
    sample(&gpu, image, linear, SIDE, "texture(t, vec2(uv.x, exp2(4 * uv.y)))")
        .assert_near(0.15, |_, y| [4.0 * centre(y) + (8.0 * 2_f32.ln()).log2(); 4]);
}

#[test]
fn anisotropy_keeps_detail_across_the_direction_of_stretch() {
    let gpu = Gpu::open();
    let image = gpu.image(ImageDesc { levels: 7, ..ImageDesc::new(RGBA8, 64, 64) });
    image.write(0, &Picture::from_fn(64, 64, |x, _| [if x / 2 % 2 == 0 { 0_u8 } else { 255 }; 4]).texels);
    image.write(1, &Picture::from_fn(32, 32, |x, _| [if x % 2 == 0 { 0_u8 } else { 255 }; 4]).texels);
    (2..7).for_each(|level| image.write(level, &vec![[128_u8; 4]; 1 << (2 * (6 - level))]));
    let stretched = "texture(t, uv * vec2(1, 8))";
    sample(&gpu, image, plain(&gpu, Filter::LINEAR), 64, stretched).assert_near(0.01, |_, _| [0.5; 4]);
    let sharp = gpu.sampler(Filter::LINEAR, SamplerAddressMode::REPEAT, |info| {
        info.anisotropy_enable(true).max_anisotropy(16.0)
    });
    sample(&gpu, image, sharp, 64, stretched).assert_near(0.3, |x, _| [(x / 2 % 2) as f32; 4]);
}

#[test]
fn bilinear_filtering_of_bytes_matches_the_formula() {
    let mut random = fastrand::Rng::with_seed(1);
    let texture = Picture::from_fn(13, 7, |_, _| [(); 4].map(|()| random.u8(..)));
    let gpu = Gpu::open();
    let image = gpu.image_with(ImageDesc::new(RGBA8, 13, 7), &texture.texels);
    sample(&gpu, image, plain(&gpu, Filter::LINEAR), SIDE, "texture(t, uv * 2 - 1)").assert_near(
        3.0 / 255.0,
        |x, y| {
            let (u, v) = (centre(x) * 26.0 + 12.5, centre(y) * 14.0 + 6.5);
            let tap = |dx: u32, dy: u32, channel: usize| {
                let weight = (1.0 - dx as f32 - u.fract()).abs() * (1.0 - dy as f32 - v.fract()).abs();
                weight * f32::from(texture.at((u as u32 + dx) % 13, (v as u32 + dy) % 7)[channel]) / 255.0
            };
            [0, 1, 2, 3].map(|channel| {
                tap(0, 0, channel) + tap(1, 0, channel) + tap(0, 1, channel) + tap(1, 1, channel)
            })
        },
    );
}

#[test]
fn each_address_mode_maps_coordinates_outside_the_texture() {
    type Mapping = fn(i32) -> Option<i32>;
    let modes: [(SamplerAddressMode, Mapping); 4] = [
        (SamplerAddressMode::REPEAT, |i| Some(i.rem_euclid(8))),
        (SamplerAddressMode::MIRRORED_REPEAT, |i| Some(i.rem_euclid(16).min(15 - i.rem_euclid(16)))),
        (SamplerAddressMode::CLAMP_TO_EDGE, |i| Some(i.clamp(0, 7))),
        (SamplerAddressMode::CLAMP_TO_BORDER, |i| (0..8).contains(&i).then_some(i)),
    ];
    let gpu = Gpu::open();
    let image = numbered_texels(&gpu);
    for (mode, map) in modes {
        let sampler =
            gpu.sampler(Filter::NEAREST, mode, |info| info.border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE));
        sample(&gpu, image, sampler, 64, "texture(t, uv * 8 - 4)").assert_eq(|x, y| {
            map(x as i32 - 32).zip(map(y as i32 - 32)).map_or(WHITE, |(x, y)| [x as f32, y as f32, 0.0, 1.0])
        });
    }
}

#[test]
fn offsets_fetches_and_gathers_pick_the_texels_that_they_name() {
    let gpu = Gpu::open();
    let (image, nearest) = (numbered_texels(&gpu), plain(&gpu, Filter::NEAREST));
    let wrapped = |values: [u32; 4]| values.map(|value| (value % 8) as f32);
    sample(&gpu, image, nearest, 8, "textureOffset(t, uv, ivec2(3, -2))")
        .assert_eq(|x, y| wrapped([x + 3, y + 6, 0, 1]));
    sample(&gpu, image, nearest, 8, "texelFetch(t, ivec2(gl_FragCoord.yx), 0)")
        .assert_eq(|x, y| wrapped([y, x, 0, 1]));
    sample(&gpu, image, nearest, 8, "textureGather(t, uv + 1.0 / 16, 0)")
        .assert_eq(|x, _| wrapped([x, x + 1, x + 1, x]));
    sample(&gpu, image, nearest, 8, "textureGatherOffset(t, uv + 1.0 / 16, ivec2(0, 2), 1)")
        .assert_eq(|_, y| wrapped([y + 3, y + 3, y + 2, y + 2]));
}

#[test]
fn unnormalised_coordinates_count_texels() {
    let gpu = Gpu::open();
    let sampler = gpu.sampler(Filter::LINEAR, SamplerAddressMode::CLAMP_TO_EDGE, |info| {
        info.unnormalized_coordinates(true).mipmap_mode(vk::SamplerMipmapMode::NEAREST).max_lod(0.0)
    });
    let along = |coordinate: u32| (coordinate as f32 / 2.0 - 0.25).clamp(0.0, 7.0);
    sample(&gpu, numbered_texels(&gpu), sampler, 32, "textureLod(t, gl_FragCoord.xy / 2, 0)")
        .assert_near(0.01, |x, y| [along(x), along(y), 0.0, 1.0]);
}

#[test]
fn depth_comparisons_are_filtered_after_they_are_made() {
    let gpu = Gpu::open();
    let image = gpu.image_with(ImageDesc::new(Format::D32_SFLOAT, 2, 1), &[0.25_f32, 0.75]);
    let sampler = gpu.sampler(Filter::LINEAR, SamplerAddressMode::CLAMP_TO_EDGE, |info| {
        info.compare_enable(true).compare_op(CompareOp::LESS)
    });
    let declaration = "layout(binding = 0) uniform sampler2DShadow t;";
    shade(&gpu, SIDE, &[Binding::Texture(image.view(), sampler)], declaration, "vec4(texture(t, uv.xyy))")
        .assert_near(0.01, |x, y| {
            let right = (2.0 * centre(x) - 0.5).clamp(0.0, 1.0);
            [f32::from(centre(y) < 0.25) * (1.0 - right) + f32::from(centre(y) < 0.75) * right; 4]
        });
}

#[test]
fn a_pass_samples_what_the_one_before_drew() {
    let gpu = Gpu::open();
    let (first, second) = (gpu.pass(&[square(&gpu, RGBA8).cleared(BLUE)]), gpu.canvas(SIDE, SIDE));
    let area = rect(5, 50, 70, 120);
    let (shaders, vertices) = ([positions(), white()], [gpu.vec4s(&area.triangles(0.0))]);
    let drawing = first.pipeline(&Graphics { vertices: &vertices, ..Graphics::new(&shaders) });
    let shaders = [full_screen(), fragment(TEXTURE, "texture(t, gl_FragCoord.yx / 128)")];
    let bindings = [Binding::Texture(first.attachments[0].image.view(), plain(&gpu, Filter::NEAREST))];
    let transposing = second.pipeline(&Graphics { bindings: &bindings, ..Graphics::new(&shaders) });
    gpu.run(|cmd| {
        for (pass, pipeline, vertices) in [(&first, &drawing, 6), (&second, &transposing, 3)] {
            cmd.render(pass, || {
                cmd.bind(pipeline);
                cmd.draw(0..vertices);
            });
        }
    });
    second.read().assert_eq(|x, y| if area.holds(y, x) { WHITE } else { BLUE });
}

#[test]
fn a_reduction_takes_the_least_or_the_greatest_texel() {
    let gpu = Gpu::open();
    let image = gpu.image_with(ImageDesc::new(Format::R32_SFLOAT, 2, 2), &[3.0_f32, -1.0, 7.0, 2.0]);
    for (mode, expected) in [(vk::SamplerReductionMode::MIN, -1.0_f32), (vk::SamplerReductionMode::MAX, 7.0)]
    {
        let reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
        let p_next = std::ptr::from_ref(&reduction).cast();
        let sampler = gpu.sampler(Filter::LINEAR, SamplerAddressMode::CLAMP_TO_EDGE, |info| {
            vk::SamplerCreateInfo { p_next, ..info }
        });
        let bindings = [Binding::Texture(image.view(), sampler)];
        shade(
            &gpu,
            4,
            &bindings,
            "layout(binding = 0) uniform sampler2D image;",
            "texture(image, vec2(0.4)).rrrr",
        )
        .assert_eq(|_, _| [expected; 4]);
    }
}

#[test]
fn a_custom_border_has_its_own_colour() {
    let (gpu, color) = (Gpu::open(), [0.25, 2.0, -3.0, 0.5]);
    let image = gpu.image_with(ImageDesc::new(RGBA32F, 1, 1), &[RED]);
    let custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
        .custom_border_color(vk::ClearColorValue { float32: color });
    let (p_next, border_color) = (std::ptr::from_ref(&custom).cast(), vk::BorderColor::FLOAT_CUSTOM_EXT);
    let sampler = gpu.sampler(Filter::NEAREST, SamplerAddressMode::CLAMP_TO_BORDER, |info| {
        vk::SamplerCreateInfo { p_next, border_color, ..info }
    });
    let bindings = [Binding::Texture(image.view(), sampler)];
    shade(
        &gpu,
        4,
        &bindings,
        "layout(binding = 0) uniform sampler2D image;",
        "texture(image, uv * vec2(2, 1))",
    )
    .assert_eq(|x, _| if x < 2 { RED } else { color });
}
