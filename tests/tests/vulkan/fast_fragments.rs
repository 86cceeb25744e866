//! The fragment stage's fast paths and their fallbacks, each against a closed form.

use crate::common::*;

const GENERAL: &str = "general-memory,shared-textures,no-pair,no-merge";

fn bytes(picture: &Picture<Color>) -> Vec<u8> {
    bytemuck::cast_slice(&picture.texels).to_vec()
}

/// More kinds of image than a routine inlines guesses for, so that the others are invoked.
#[test]
fn a_run_time_index_reaches_images_of_any_kind() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let maps: Vec<_> = (0..12u8)
            .map(|index| {
                let filter = [Filter::NEAREST, Filter::LINEAR][usize::from(index) / 6];
                let (desc, value) = (|format| ImageDesc::new(format, 2, 2), 20 * index);
                let image = match index % 4 {
                    0 => gpu.image_with(desc(RGBA8), &[[value, 0, 0, 255]; 4]),
                    1 => gpu.image_with(desc(Format::R8_UNORM), &[value; 4]),
                    2 => gpu.image_with(desc(Format::R16_UNORM), &[u16::from(value) * 257; 4]),
                    _ => gpu.image_with(desc(Format::R32_SFLOAT), &[f32::from(value) / 255.0; 4]),
                };
                Binding::Texture(image.view(), gpu.sampler(filter, SamplerAddressMode::REPEAT, |info| info))
            })
            .collect();
        let shaders = [
            full_screen(),
            Stage::Fragment.modern_glsl(
                &["EXT_nonuniform_qualifier"],
                "layout(binding = 0) uniform sampler2D maps[12];
                layout(location = 0) out vec4 color;
                void main() {
                    uvec2 at = uvec2(gl_FragCoord.xy);
                    color = textureLod(maps[nonuniformEXT((at.x / (1 + at.y / 8) + at.y / 4) % 12)], vec2(0.3), 0);
                }",
            ),
        ];
        let picture =
            draw(&gpu, &Graphics { bindings: &[Binding::Array(&maps)], ..Graphics::new(&shaders) }, 3);
        let red = |x: u32, y: u32| ((x / (1 + y / 8) + y / 4) % 12 * 20) as f32 / 255.0;
        picture.assert_near(0.002, |x, y| [red(x, y), 0.0, 0.0, 1.0]);
        bytes(&picture)
    });
    assert_same_with_switches(&child, &["", GENERAL], "texture Sample");
}

/// The offsets take some warps over each edge of the image, where they must leave the wide loads.
#[test]
fn taps_that_meet_an_image_texel_for_texel_filter_as_any_others() {
    const SIZE: i32 = SIDE as i32;
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let words = seeded_words(2, (SIDE * SIDE) as usize, u32::MAX);
        let mut results = Vec::new();
        for (format, channels) in [(RGBA8, 4), (Format::R8G8_UNORM, 2), (Format::R8_UNORM, 1)] {
            let texels: &[u8] = &bytemuck::cast_slice(&words)[..words.len() * channels];
            let view = gpu.image_with(ImageDesc::new(format, SIDE, SIDE), texels).view();
            use SamplerAddressMode as Mode;
            for mode in [Mode::CLAMP_TO_EDGE, Mode::REPEAT, Mode::CLAMP_TO_BORDER] {
                let red = |x: i32, y: i32| {
                    let [u, v] = [x, y].map(|it| {
                        if mode == Mode::REPEAT { it.rem_euclid(SIZE) } else { it.clamp(0, SIZE - 1) }
                    });
                    let is_border = mode == Mode::CLAMP_TO_BORDER && (u, v) != (x, y);
                    if is_border {
                        0.0
                    } else {
                        f32::from(texels[(v * SIZE + u) as usize * channels]) / 255.0
                    }
                };
                let bindings = [Binding::Texture(view, gpu.sampler(Filter::LINEAR, mode, |info| info))];
                let picture = shade(
                    &gpu,
                    SIDE,
                    &bindings,
                    "layout(binding = 0) uniform sampler2D map;
                    float tap(float x, float y) { return texture(map, (gl_FragCoord.xy + vec2(x, y)) / 128).r; }",
                    "vec4(tap(0, 0), tap(2.25, -3), tap(-5, 1.5), texelFetch(map, ivec2(gl_FragCoord.xy), 0).r)",
                );
                picture.assert_near(0.01, |x, y| {
                    let near = |right: i32, down: i32| red(x as i32 + right, y as i32 + down);
                    [
                        near(0, 0),
                        0.75 * near(2, -3) + 0.25 * near(3, -3),
                        (near(-5, 1) + near(-5, 2)) / 2.0,
                        near(0, 0),
                    ]
                });
                results.extend(bytes(&picture));
            }
        }
        results
    });
    assert_same_with_switches(&child, &["eager-twins", "", GENERAL], "(twins)");
}

/// Enough work for a shader's warps to be worth merging, which adds nothing.
const HEAVY: &str = "layout(location = 0) in vec4 value;
    vec4 wave(vec4 x) { return sin(sin(sin(x + 1) + 2) + 3); }
    vec4 nothing() { return step(1000, wave(wave(wave(value)))); }";

#[test]
fn merged_warps_of_small_triangles_keep_each_pixels_own_inputs() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let pixels = || (0..2).flat_map(|layer| (0..64 * 64).map(move |at| (at % 64, at / 64, layer)));
        // The second layer covers every third pixel of the first.
        let drawn = || pixels().filter(|&(x, y, layer): &(u32, u32, u32)| layer == 0 || (x + y) % 3 == 0);
        let around = |(x, y, _)| {
            [(0.1, 0.1), (1.3, 0.1), (0.1, 1.3)].map(|(dx, dy)| pixel(x as f32 + dx, y as f32 + dy, 0.0))
        };
        let color = |(x, y, layer): (u32, u32, u32)| [x as f32, y as f32, layer as f32, 1.0];
        let (points, values): (Vec<_>, Vec<_>) =
            (drawn().flat_map(around).collect(), drawn().flat_map(|it| [color(it); 3]).collect());
        let vertices = [gpu.vec4s(&points), gpu.vec4s(&values)];
        let mut results = Vec::new();
        for expression in ["value + nothing()", "value + nothing() + fwidth(value)"] {
            let shaders = [positions_and_values(), fragment(HEAVY, expression)];
            let picture =
                draw(&gpu, &Graphics { vertices: &vertices, ..Graphics::new(&shaders) }, points.len() as u32);
            picture.assert_near(0.001, |x, y| {
                if x < 64 && y < 64 { color((x, y, u32::from((x + y) % 3 == 0))) } else { CLEAR }
            });
            results.extend(bytes(&picture));
        }
        results
    });
    assert_same_with_switches(&child, &["", GENERAL], "(merged)");
}

#[test]
fn twins_blend_overlapping_primitives_in_order() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let rects = [rect(0, 0, 127, 125), rect(3, 5, 90, 77), rect(40, 41, 43, 42), rect(41, 0, 128, 60)];
        let points: Vec<_> = rects.iter().flat_map(|rect| rect.triangles(0.0)).collect();
        let values: Vec<_> = (0..24).map(|corner| [(corner / 6 + 1) as f32, 0.0, 0.0, 0.5]).collect();
        let shaders = [
            positions_and_values(),
            Stage::Fragment.glsl(
                "layout(location = 0) flat in vec4 value;
                layout(location = 0) out vec4 color;
                void main() { if (int(gl_FragCoord.x + gl_FragCoord.y) % 7 == 0) discard; color = value; }",
            ),
        ];
        let (vertices, blend) =
            ([gpu.vec4s(&points), gpu.vec4s(&values)], [blending(BlendFactor::ONE, BlendFactor::SRC_ALPHA)]);
        let picture =
            draw(&gpu, &Graphics { vertices: &vertices, blend: &blend, ..Graphics::new(&shaders) }, 24);
        picture.assert_eq(|x, y| {
            let over = (1..).zip(rects).filter(|(_, rect)| rect.holds(x, y) && (x + y + 1) % 7 != 0);
            over.fold(CLEAR, |[red, _, _, alpha], (value, _)| {
                [value as f32 + red / 2.0, 0.0, 0.0, 0.5 + alpha / 2.0]
            })
        });
        bytes(&picture)
    });
    assert_same_with_switches(&child, &["eager-twins", ""], "(twins)");
}

/// The queries' draws wait in one queue with draws that no query counts, and two pipelines take turns.
#[test]
fn many_occlusion_queries_share_a_flush() {
    const COUNT: u32 = 100;
    let gpu = Gpu::open();
    let column = |index: u32| rect(index, 0, index + 2, index + 1);
    let points: Vec<_> = (0..COUNT).flat_map(|index| column(index).triangles(0.0)).collect();
    let (pass, vertices) = (gpu.canvas(SIDE, SIDE), [gpu.vec4s(&points)]);
    let pipelines = ["vec4(1, 0, 0, 1)", "vec4(0, 1, 0, 1)"].map(|color| {
        pass.pipeline(&Graphics { vertices: &vertices, ..Graphics::new(&[positions(), fragment("", color)]) })
    });
    let queries = gpu.queries(vk::QueryType::OCCLUSION, COUNT);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            for index in 0..COUNT {
                let draw = || cmd.draw(6 * index..6 * index + 6);
                cmd.bind(&pipelines[index as usize % 2]);
                cmd.query(&queries, index, || (0..index % 3).for_each(|_| draw()));
                draw();
            }
        });
    });
    let expected: Vec<_> = (0..COUNT).map(|index| [u64::from(index % 3 * column(index).area())]).collect();
    assert_eq!(queries.results().unwrap(), expected);
    let last = |x: u32, y: u32| (0..COUNT).rfind(|&index| column(index).holds(x, y));
    pass.read::<Color>().assert_eq(|x, y| last(x, y).map_or(CLEAR, |index| [RED, GREEN][index as usize % 2]));
}
