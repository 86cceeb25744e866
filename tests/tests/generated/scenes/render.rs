//! Draws a scene with random state, and sums up all that it has produced.

use std::path::Path;

use fastrand::Rng;
use tuff_tests::vk::{self, Format};
use tuff_tests::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{geometry, shaders};
use crate::tools;

const TEXTURE_SIDE: u32 = 16;
const VEC4: Format = Format::R32G32B32A32_SFLOAT;
const COLOR_FORMATS: [Format; 6] = [
    Format::R8G8B8A8_UNORM,
    Format::R8G8B8A8_UNORM,
    Format::B8G8R8A8_SRGB,
    Format::A2B10G10R10_UNORM_PACK32,
    Format::R16G16B16A16_SFLOAT,
    VEC4,
];
const DEPTH_FORMATS: [Format; 4] =
    [Format::D16_UNORM, Format::D32_SFLOAT, Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, chances: u32) -> bool {
    rng.u32(..chances) == 0
}

fn texture<'g>(gpu: &'g Gpu, rng: &mut Rng, kind: vk::ImageViewType, layers: u32) -> Binding<'g> {
    let format = pick(rng, &[Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB, Format::R16G16_UNORM]);
    let levels = TEXTURE_SIDE.ilog2() + 1;
    let image =
        gpu.image(ImageDesc { kind, layers, levels, ..ImageDesc::new(format, TEXTURE_SIDE, TEXTURE_SIDE) });
    for level in 0..levels {
        let texels: Vec<u32> = (0..layers * (TEXTURE_SIDE >> level).pow(2)).map(|_| rng.u32(..)).collect();
        image.write(level, &texels);
    }
    let (filter, address) =
        (vk::Filter::from_raw(rng.i32(0..2)), vk::SamplerAddressMode::from_raw(rng.i32(0..4)));
    let is_anisotropic = one_in(rng, 5);
    let sampler =
        gpu.sampler(filter, address, |info| info.anisotropy_enable(is_anisotropic).max_anisotropy(4.0));
    Binding::Texture(image.view(), sampler)
}

fn stencil_state(rng: &mut Rng) -> vk::StencilOpState {
    let [fail_op, pass_op, depth_fail_op] = [(); 3].map(|()| vk::StencilOp::from_raw(rng.i32(0..8)));
    let compare_op =
        pick(rng, &[vk::CompareOp::ALWAYS, vk::CompareOp::NOT_EQUAL, vk::CompareOp::GREATER_OR_EQUAL]);
    vk::StencilOpState {
        fail_op,
        pass_op,
        depth_fail_op,
        compare_op,
        compare_mask: 3,
        write_mask: 0xff,
        reference: 2,
    }
}

fn blend_state(rng: &mut Rng) -> vk::PipelineColorBlendAttachmentState {
    // The factors that need no constant and no second source.
    let [source, destination] = [(); 2].map(|()| vk::BlendFactor::from_raw(rng.i32(0..10)));
    let channels = if one_in(rng, 6) { rng.u32(..16) } else { 15 };
    blending(source, destination)
        .blend_enable(one_in(rng, 3))
        .color_blend_op(vk::BlendOp::from_raw(if one_in(rng, 3) { rng.i32(0..5) } else { 0 }))
        .color_write_mask(vk::ColorComponentFlags::from_raw(channels))
}

fn vary_state(rng: &mut Rng, graphics: &mut Graphics) {
    use vk::{CompareOp, PrimitiveTopology as Topology};
    if one_in(rng, 5) {
        graphics.topology = pick(rng, &[Topology::POINT_LIST, Topology::LINE_LIST, Topology::TRIANGLE_STRIP]);
    }
    graphics.raster = (graphics.raster)
        .polygon_mode(vk::PolygonMode::from_raw(if one_in(rng, 8) { rng.i32(1..3) } else { 0 }))
        .cull_mode(vk::CullModeFlags::from_raw(if one_in(rng, 4) { rng.u32(1..3) } else { 0 }))
        .line_width(pick(rng, &[1.0, 3.0]))
        .depth_clamp_enable(one_in(rng, 5))
        .depth_bias_enable(one_in(rng, 6))
        .depth_bias_constant_factor(40.0)
        .depth_bias_slope_factor(-1.5);
    graphics.multisample = (graphics.multisample)
        .alpha_to_coverage_enable(one_in(rng, 8))
        .sample_shading_enable(one_in(rng, 10))
        .min_sample_shading(1.0);
    let usual = pick(rng, &[CompareOp::LESS, CompareOp::LESS_OR_EQUAL]);
    graphics.depth_stencil = (graphics.depth_stencil)
        .depth_test_enable(!one_in(rng, 6))
        .depth_write_enable(!one_in(rng, 5))
        .depth_compare_op(if one_in(rng, 4) { CompareOp::from_raw(rng.i32(1..8)) } else { usual })
        .stencil_test_enable(one_in(rng, 4))
        .front(stencil_state(rng))
        .back(stencil_state(rng));
}

/// With all NaNs alike, since their sign and payload may vary.
fn color_hash(image: &Image) -> u64 {
    match image.desc.format {
        VEC4 => hash(
            &image.read::<[f32; 4]>().texels.concat().iter().map(|it| canonical(*it)).collect::<Vec<_>>(),
        ),
        Format::R16G16B16A16_SFLOAT => {
            let halves = image.read::<[u16; 4]>().texels.concat();
            hash(&halves.iter().map(|&it| canonical(half::f16::from_bits(it).into())).collect::<Vec<_>>())
        }
        _ => hash(&image.read::<u32>().texels),
    }
}

fn canonical(value: f32) -> f32 {
    if value.is_nan() { f32::NAN } else { value }
}

fn hash<T: bytemuck::Pod>(values: &[T]) -> u64 {
    xxh3_64(bytemuck::cast_slice(values))
}

fn depth_stencil_hashes(image: &Image) -> [u64; 2] {
    let (format, depth) = (image.desc.format, vk::ImageAspectFlags::DEPTH);
    let depths = match format {
        Format::D16_UNORM => hash(&image.read_part::<u16>(0, depth).texels),
        _ => {
            hash(&image.read_part::<f32>(0, depth).texels.iter().map(|it| canonical(*it)).collect::<Vec<_>>())
        }
    };
    let has_stencil = matches!(format, Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT);
    [
        depths,
        if has_stencil { hash(&image.read_part::<u8>(0, vk::ImageAspectFlags::STENCIL).texels) } else { 0 },
    ]
}

struct Draw<'g> {
    pipeline: Pipeline<'g>,
    vertices: u32,
    instances: u32,
    scissor: vk::Rect2D,
    is_queried: bool,
    clears_first: bool,
}

fn random_rect(rng: &mut Rng, extent: vk::Extent2D) -> vk::Rect2D {
    let (x, y) = (rng.u32(..extent.width), rng.u32(..extent.height));
    let extent =
        vk::Extent2D { width: rng.u32(1..=extent.width - x), height: rng.u32(1..=extent.height - y) };
    vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent }
}

fn random_draw<'g>(
    gpu: &'g Gpu,
    rng: &mut Rng,
    pass: &Pass<'g>,
    shaders: &[Shader],
    bindings: &[Binding],
    kinds: usize,
) -> Draw<'g> {
    let vertices = geometry::vertices(rng, kinds);
    let (buffers, blend) =
        ([gpu.buffer(&vertices).vertices(32, &[(VEC4, 0), (VEC4, 16)])], [blend_state(rng)]);
    let dynamic = &[vk::DynamicState::SCISSOR];
    let mut graphics =
        Graphics { bindings, vertices: &buffers, blend: &blend, dynamic, ..Graphics::new(shaders) };
    vary_state(rng, &mut graphics);
    // Strips and lines join far vertices, and would take long.
    let is_list = graphics.topology == vk::PrimitiveTopology::TRIANGLE_LIST;
    Draw {
        pipeline: pass.pipeline(&graphics),
        vertices: vertices.len().min(if is_list { usize::MAX } else { 90 }) as u32,
        instances: pick(rng, &[1, 1, 1, 3]),
        scissor: if one_in(rng, 5) { random_rect(rng, pass.area().extent) } else { pass.area() },
        is_queried: one_in(rng, 3),
        clears_first: one_in(rng, 12),
    }
}

fn record(cmd: &Commands, draws: &[(u32, Draw)], queries: &Queries) {
    for (index, draw) in draws {
        if draw.clears_first {
            cmd.clear_rect(draw.scissor, [0.3, 0.6, 0.1, 1.0]);
        }
        cmd.bind(&draw.pipeline);
        cmd.set_scissor(draw.scissor);
        let issue = || cmd.draw_instanced(0..draw.vertices, 0..draw.instances);
        if !draw.is_queried {
            issue();
        }
        cmd.query(queries, *index, || _ = draw.is_queried.then(issue));
    }
}

/// `nan` is the bits of the NaN that the shaders get.
pub fn hashes(seed: u64, folder: &Path, nan: u32) -> String {
    let (gpu, rng) = (Gpu::open(), &mut Rng::with_seed(seed));
    let load = |name: String, stage| tools::load(&folder.join(name + ".spv"), stage).unwrap();
    let mut numbers: Vec<f32> = (0..36).map(|_| rng.f32()).collect();
    numbers[32] = f32::from_bits(nan);
    let counts = gpu.zeroed::<u32>(4);
    let bindings = [
        Binding::Uniform(gpu.buffer(&numbers)),
        texture(&gpu, rng, vk::ImageViewType::TYPE_2D, 1),
        texture(&gpu, rng, vk::ImageViewType::CUBE, 6),
        Binding::Storage(counts),
    ];
    let (width, height, samples) = (rng.u32(20..150), rng.u32(20..100), pick(rng, &[1, 1, 4]));
    let image = |format, samples| gpu.image(ImageDesc { samples, ..ImageDesc::new(format, width, height) });
    let (color, depth) =
        (image(pick(rng, &COLOR_FORMATS), samples), image(pick(rng, &DEPTH_FORMATS), samples));
    let resolved = (samples > 1).then(|| image(color.desc.format, 1));
    let pass = |color, depth| {
        gpu.pass(&[color, depth].into_iter().chain(resolved.map(Image::loaded)).collect::<Vec<_>>())
    };
    let first =
        pass(color.cleared([0.2, 0.1, 0.4, 0.5]), depth.cleared_depth(pick(rng, &[1.0, 1.0, 0.55]), 1));
    // Some scenes have no large triangles, which would paint over what went wrong in the small ones.
    let kinds = pick(rng, &[2, 3, geometry::KINDS.len(), geometry::KINDS.len()]);
    let draw = |index| {
        let fragment =
            load(shaders::fragment_name(seed, rng.usize(..shaders::FRAGMENT_SHADERS)), Stage::Fragment);
        let shaders = [load(shaders::vertex_name(seed), Stage::Vertex), fragment];
        (index, random_draw(&gpu, rng, &first, &shaders, &bindings, kinds))
    };
    let draws: Vec<(u32, Draw)> = (0..2 + seed as u32 % 5).map(draw).collect();
    let (early, late) = draws.split_at(if one_in(rng, 3) { rng.usize(..draws.len()) } else { draws.len() });
    let (second, queries) =
        (pass(color.loaded(), depth.loaded()), gpu.queries(vk::QueryType::OCCLUSION, draws.len() as u32));
    gpu.run(|cmd| {
        cmd.render(&first, || record(cmd, early, &queries));
        cmd.render(&second, || record(cmd, late, &queries));
    });
    format!(
        "colour {:016x}, depth and stencil {:016x?}, samples {:?}, counts {:?}",
        color_hash(&resolved.unwrap_or(color)),
        (samples == 1).then(|| depth_stencil_hashes(&depth)),
        queries.results::<1>().unwrap().concat(),
        counts.read::<u32>()
    )
}
