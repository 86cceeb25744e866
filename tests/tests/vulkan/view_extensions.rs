//! Views and samplers that see less of an image: minimum levels, slices, and cube faces by themselves.

use ash::ext;

use crate::common::*;

fn view_with_next<T>(image: &Image, next: &T) -> View {
    image.view_with(|info| vk::ImageViewCreateInfo { p_next: std::ptr::from_ref(next).cast(), ..info })
}

#[test]
fn no_sample_reads_below_a_views_minimum_level() {
    let Some(gpu) = gpu_with(ext::image_view_min_lod::NAME) else { return };
    let image = gpu.image(ImageDesc { levels: 4, ..ImageDesc::new(Format::R32_SFLOAT, 8, 8) });
    (0..4).for_each(|level| image.write(level, &[level as f32; 64]));
    let view = view_with_next(&image, &vk::ImageViewMinLodCreateInfoEXT::default().min_lod(2.0));
    let [all, first] = [vk::LOD_CLAMP_NONE, 0.0]
        .map(|last| gpu.sampler(Filter::LINEAR, SamplerAddressMode::REPEAT, |info| info.max_lod(last)));
    let textures = [Binding::Texture(view, all), Binding::Texture(view, first)];
    let color = "vec4(textureLod(t[0], uv, 0).r, textureLod(t[0], uv, 2.5).r, texture(t[1], uv).r, texelFetch(t[0], ivec2(0), 3).r)";
    shade(&gpu, 8, &[Binding::Array(&textures)], "layout(binding = 0) uniform sampler2D t[2];", color)
        .assert_eq(|_, _| [2.0, 2.5, 2.0, 3.0]);
}

#[test]
fn a_sliced_view_starts_at_its_slice_and_has_only_its_own_depth() {
    let Some(gpu) = gpu_with(ext::image_sliced_view_of_3d::NAME) else { return };
    let desc = ImageDesc {
        kind: vk::ImageViewType::TYPE_3D,
        size: [1, 1, 6],
        storage: true,
        ..ImageDesc::new(Format::R32_UINT, 1, 1)
    };
    let image = gpu.image_with(desc, &[0_u32; 6]);
    let view =
        view_with_next(&image, &vk::ImageViewSlicedCreateInfoEXT::default().slice_offset(2).slice_count(3));
    let source = "layout(binding = 0, r32ui) uniform uimage3D image;
        void main() { imageStore(image, ivec3(0, 0, gl_WorkGroupID.x), uvec4(10 * imageSize(image).z + gl_WorkGroupID.x)); }";
    gpu.dispatch(source, &[Binding::StorageImage(view)], 4);
    assert_eq!(image.read::<u32>().texels, [0, 0, 30, 31, 32, 0]);
}

#[test]
fn a_cube_with_seams_does_not_filter_across_its_faces() {
    let Some(gpu) = gpu_with(ext::non_seamless_cube_map::NAME) else { return };
    let faces: Vec<f32> = (0..24).map(|texel| (texel / 4) as f32).collect();
    let cube = gpu.image_with(
        ImageDesc { kind: vk::ImageViewType::CUBE, layers: 6, ..ImageDesc::new(Format::R32_SFLOAT, 2, 2) },
        &faces,
    );
    // Just on the +z side of its edge with +x.
    for (flags, expected) in
        [(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT, 4.0), (Default::default(), 2.0)]
    {
        let sampler =
            gpu.sampler(Filter::LINEAR, SamplerAddressMode::CLAMP_TO_EDGE, |info| info.flags(flags));
        let declaration = "layout(binding = 0) uniform samplerCube cube;";
        shade(
            &gpu,
            2,
            &[Binding::Texture(cube.view(), sampler)],
            declaration,
            "texture(cube, vec3(0.999, 0, 1)).rrrr",
        )
        .assert_near(0.02, |_, _| [expected; 4]);
    }
}
