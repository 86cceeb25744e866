//! Textures of each dimension and kind of format, and views of them.

use vk::ImageViewType as Kind;

use crate::common::*;

fn sample_view(gpu: &Gpu, view: View, filter: Filter, sampler_type: &str, color: &str) -> Picture<Color> {
    let sampler = gpu.sampler(filter, SamplerAddressMode::CLAMP_TO_EDGE, |info| info);
    shade(
        gpu,
        16,
        &[Binding::Texture(view, sampler)],
        &format!("layout(binding = 0) uniform {sampler_type} t;"),
        color,
    )
}

/// An image whose texels count up in every channel, across rows, slices and layers.
fn counting(gpu: &Gpu, kind: Kind, size: [u32; 3], layers: u32) -> Image<'_> {
    let texels: Vec<_> = (0..size.iter().product::<u32>() * layers).map(|index| [index as f32; 4]).collect();
    gpu.image_with(ImageDesc { kind, size, layers, ..ImageDesc::new(RGBA32F, 1, 1) }, &texels)
}

#[test]
fn lines_arrays_and_volumes_are_addressed_along_each_axis() {
    let gpu = Gpu::open();
    for (kind, size, layers, sampler_type, coordinates, first, row) in [
        (Kind::TYPE_1D, [16, 1, 1], 1, "sampler1D", "uv.x", 0, 0),
        (Kind::TYPE_1D_ARRAY, [16, 1, 1], 16, "sampler1DArray", "vec2(uv.x, uv.y * 16 - 0.7)", 0, 16),
        (Kind::TYPE_2D_ARRAY, [16, 16, 1], 3, "sampler2DArray", "vec3(uv, 9)", 512, 16),
        (Kind::TYPE_3D, [16, 2, 16], 1, "sampler3D", "vec3(uv.x, 0.75, uv.y)", 16, 32),
    ] {
        let view = counting(&gpu, kind, size, layers).view();
        sample_view(&gpu, view, Filter::NEAREST, sampler_type, &format!("texture(t, {coordinates})"))
            .assert_eq(|x, y| [(first + x + row * y) as f32; 4]);
    }
}

#[test]
fn volumes_are_filtered_between_slices() {
    let gpu = Gpu::open();
    let view = counting(&gpu, Kind::TYPE_3D, [2, 2, 2], 1).view();
    sample_view(&gpu, view, Filter::LINEAR, "sampler3D", "texture(t, vec3(0.5, uv / 2 + 0.25))")
        .assert_near(0.03, |x, y| [0.5 + (x as f32 + 0.5) / 8.0 + (y as f32 + 0.5) / 4.0; 4]);
}

#[test]
fn each_cube_face_lies_as_specified() {
    let gpu = Gpu::open();
    let view = counting(&gpu, Kind::CUBE_ARRAY, [16, 16, 1], 12).view();
    let directions = ["1, -T, -S", "-1, -T, S", "S, 1, T", "S, -1, -T", "S, -T, 1", "-S, -T, -1"];
    for (direction, face) in directions.into_iter().zip(6..) {
        let direction = direction.replace('S', "(uv.x * 2 - 1)").replace('T', "(uv.y * 2 - 1)");
        sample_view(
            &gpu,
            view,
            Filter::NEAREST,
            "samplerCubeArray",
            &format!("texture(t, vec4(3 * vec3({direction}), 1))"),
        )
        .assert_eq(|x, y| [(256 * face + 16 * y + x) as f32; 4]);
    }
}

#[test]
fn cubes_are_filtered_across_their_edges() {
    let gpu = Gpu::open();
    let faces: Vec<_> = (0..6).flat_map(|face| [[face as f32; 4]; 16]).collect();
    let cube =
        gpu.image_with(ImageDesc { kind: Kind::CUBE, layers: 6, ..ImageDesc::new(RGBA32F, 4, 4) }, &faces);
    let edges =
        "vec4(texture(t, vec3(1, 1, 0)).r, texture(t, vec3(-1, 0, 1)).r, texture(t, vec3(0, -1, -1)).r, 0)";
    sample_view(&gpu, cube.view(), Filter::LINEAR, "samplerCube", edges)
        .assert_near(0.02, |_, _| [1.0, 2.5, 4.0, 0.0]);
}

#[test]
fn a_view_starts_at_its_own_level_and_layer() {
    let gpu = Gpu::open();
    let image = gpu.image(ImageDesc {
        kind: Kind::TYPE_2D_ARRAY,
        levels: 4,
        layers: 5,
        ..ImageDesc::new(RGBA32F, 24, 8)
    });
    image.write(1, &(0..5).flat_map(|layer| [[layer as f32; 4]; 48]).collect::<Vec<_>>());
    let part = image.whole().base_mip_level(1).level_count(2).base_array_layer(2).layer_count(3);
    let view = image.view_with(|info| info.subresource_range(part));
    let read = |color| sample_view(&gpu, view, Filter::NEAREST, "sampler2DArray", color);
    read("vec4(textureSize(t, 1), textureQueryLevels(t))").assert_eq(|_, _| [6.0, 2.0, 3.0, 2.0]);
    read("textureLod(t, vec3(uv, 1), 0)").assert_eq(|_, _| [3.0; 4]);
}

#[test]
fn views_swizzle_and_reinterpret() {
    use vk::ComponentSwizzle as Swizzle;
    let gpu = Gpu::open();
    let desc = ImageDesc { flags: vk::ImageCreateFlags::MUTABLE_FORMAT, ..ImageDesc::new(RGBA8, 1, 1) };
    let image = gpu.image_with(desc, &[[1_u8, 2, 3, 252]]);
    let swizzle =
        vk::ComponentMapping { r: Swizzle::A, g: Swizzle::ONE, b: Swizzle::IDENTITY, a: Swizzle::ZERO };
    let view = image.view_with(|info| info.format(Format::R8G8B8A8_SINT).components(swizzle));
    sample_view(&gpu, view, Filter::NEAREST, "isampler2D", "vec4(texture(t, uv))")
        .assert_eq(|_, _| [-4.0, 1.0, 3.0, 0.0]);
}

#[test]
fn each_kind_of_format_decodes_as_specified() {
    let gpu = Gpu::open();
    let formats: [(Format, &[u8], Color); 12] = [
        (Format::R8_UNORM, &[51], [0.2, 0.0, 0.0, 1.0]),
        (Format::R8G8_SNORM, &[0x80, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
        (Format::B8G8R8A8_SRGB, &[255, 188, 0, 51], [0.0, 0.5029, 1.0, 0.2]),
        (Format::B4G4R4A4_UNORM_PACK16, &[0x03, 0xf6], [0.0, 0.4, 1.0, 0.2]),
        (Format::A1R5G5B5_UNORM_PACK16, &[0x1f, 0x80], BLUE),
        (Format::A2B10G10R10_UNORM_PACK32, &[0xff, 0x03, 0x00, 0x40], [1.0, 0.0, 0.0, 1.0 / 3.0]),
        (Format::R16G16_SFLOAT, &[0x00, 0xc1, 0x00, 0x34], [-2.5, 0.25, 0.0, 1.0]),
        (Format::B10G11R11_UFLOAT_PACK32, &[0xe0, 0x03, 0x20, 0x70], [1.5, 2.0, 0.5, 1.0]),
        (Format::E5B9G9R9_UFLOAT_PACK32, &[0x00, 0x01, 0x01, 0x88], [2.0, 1.0, 0.0, 1.0]),
        // Blocks of one colour: the first end point, or for BC4 the second.
        (Format::BC1_RGB_UNORM_BLOCK, &[0x00, 0xf8, 0x1f, 0x00, 0, 0, 0, 0], RED),
        (
            Format::BC3_UNORM_BLOCK,
            &[51, 0, 0, 0, 0, 0, 0, 0, 0xe0, 0x07, 0, 0, 0, 0, 0, 0],
            [0.0, 1.0, 0.0, 0.2],
        ),
        (Format::BC4_UNORM_BLOCK, &[255, 102, 0x49, 0x92, 0x24, 0x49, 0x92, 0x24], [0.4, 0.0, 0.0, 1.0]),
    ];
    for (format, bytes, expected) in formats {
        println!("{format:?}");
        let view = gpu.image_with(ImageDesc::new(format, 1, 1), bytes).view();
        sample_view(&gpu, view, Filter::LINEAR, "sampler2D", "texture(t, uv)")
            .assert_near(0.004, |_, _| expected);
    }
}

#[test]
fn the_far_end_of_the_widest_image_is_reached() {
    let gpu = Gpu::open();
    let view = counting(&gpu, Kind::TYPE_2D, [16384, 2, 1], 1).view();
    sample_view(
        &gpu,
        view,
        Filter::NEAREST,
        "sampler2D",
        "texture(t, vec2(1 - gl_FragCoord.x / 16384, 0.75))",
    )
    .assert_eq(|x, _| [(32767 - x) as f32; 4]);
}
