//! The texture unit against closed forms and the specification's equations.

use tuff_isa::LANES;
use tuff_isa::unit::{AtomicOp, LodMode};
use tuff_spec::Format;
use tuff_spec::descriptor::{AddressMode, Filter, ImageDescriptor, SamplerDescriptor};
use tuff_spec::layout::ImageLayout;
use tuff_spec::state::CompareOp;

use super::*;
use crate::base::address_of;
use crate::memory::AddressSpace;
use crate::rig::{Lanes, Rig};

/// Memory around an image holds this byte, which no test's texel does.
const POISON: u8 = 0x7b;
const MARGIN: u64 = 4096;
const EXPLICIT: TextureAccess = access(TextureOp::Sample, LodMode::Explicit);

const fn access(op: TextureOp, lod_mode: LodMode) -> TextureAccess {
    let atomic = AtomicOp::Add;
    TextureAccess {
        is_wide: false,
        op,
        image: 0,
        sampler: 0,
        lod_mode,
        has_min_lod: false,
        compares: false,
        component: 0,
        atomic,
    }
}

struct Image {
    space: AddressSpace,
    descriptor: ImageDescriptor,
    resource: Resource,
}

impl Image {
    /// `texel` gives the words of a block from its level and place.
    fn new(
        format: Format,
        dimension: Dimension,
        size: [u32; 3],
        levels: u8,
        texel: impl Fn(u32, [u32; 3]) -> [u32; 4],
    ) -> Image {
        let [width, height, depth] = size;
        let (depth, layers) = if dimension == Dimension::D3 { (depth, 1) } else { (1, depth as u16) };
        let layout = ImageLayout {
            format,
            extent: [width, height, depth],
            layers,
            levels,
            samples: 1,
            ..Default::default()
        };
        let (space, start) = AddressSpace::for_test(layout.size() + 2 * MARGIN);
        let guard = space.enter();
        let memory = guard.span_to_end(start).unwrap();
        memory.fill(&[POISON]);
        for (level, surface) in (0..).zip(layout.surfaces(MARGIN)) {
            let [width, height, layers] = surface.extent;
            for index in 0..width * height * layers {
                let place = [index % width, index / width % height, index / width / height];
                let pitches = [format.bytes().into(), surface.row_pitch, surface.layer_pitch];
                let offset: u64 = (0..3).map(|axis| u64::from(place[axis]) * pitches[axis]).sum();
                let words = texel(level, place);
                memory.write_bytes(
                    surface.address + offset,
                    &bytemuck::bytes_of(&words)[..format.bytes() as usize],
                );
            }
        }
        let descriptor =
            ImageDescriptor { address: start + MARGIN, layout, format, levels, layers, ..Default::default() };
        drop(guard);
        Image {
            space,
            descriptor,
            resource: Resource { dimension, is_arrayed: layers > 1, ..Default::default() },
        }
    }

    fn of_red(
        format: Format,
        dimension: Dimension,
        size: [u32; 3],
        levels: u8,
        red: impl Fn(u32, [u32; 3]) -> f32,
    ) -> Image {
        let texel = |level, place| texel::encode_constant(format, [red(level, place).to_bits(); 4]);
        Image::new(format, dimension, size, levels, texel)
    }

    /// A function from a warp's operands to its four results.
    fn instruction(
        &self,
        access: TextureAccess,
        sampler: SamplerDescriptor,
    ) -> impl FnMut(Operands) -> Vec<Lanes> {
        let (image, image_data) = bind_image(&self.descriptor, &self.resource, &self.space.enter()).unwrap();
        let (sampler, sampler_data) = bind_sampler(&sampler, &image);
        let site = Site { access, resource: self.resource, image, sampler, shape: WarpShape::Quads };
        let mut rig = Rig::new(7, |b, inputs| {
            let &[x, y, z, layer, lod, offset, datum] = inputs else { unreachable!() };
            let (coords, offsets, data) = ([x, y, z], [offset; 3], [datum; 6]);
            let args = TextureArgs { coords, layer, lod, offsets, reference: datum, data, ..plain_args(b) };
            let [image, sampler, unit] = [1, 2, 3].map(|index| b.argument(index));
            emit(b, &site, &args, &Pointers { image, sampler, unit, outcome: None }).to_vec()
        });
        if access.op == TextureOp::Atomic {
            rig.keep_one_engine();
        }
        move |Operands { coords: [x, y, z], layer, lod, offset, datum }| {
            let data = [address_of(&image_data), address_of(&sampler_data)];
            // SAFETY: the data were bound along with the keys, and the image outlives the function.
            unsafe { rig.run(&[x, y, z, layer, lod, offset, datum], data) }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Operands {
    coords: [Lanes; 3],
    layer: Lanes,
    lod: Lanes,
    offset: Lanes,
    datum: Lanes,
}

fn floats(mut lane: impl FnMut(usize) -> f32) -> Lanes {
    std::array::from_fn(|index| lane(index).to_bits())
}

fn at(point: [f32; 3]) -> Operands {
    Operands { coords: point.map(|coordinate| floats(|_| coordinate)), ..Operands::default() }
}

/// Two quads whose coordinates change by `steps` from pixel to pixel: u in x and v in y.
fn quads(start: [f32; 2], steps: [f32; 2]) -> Operands {
    let axis = |axis: usize| floats(|lane| start[axis] + steps[axis] * (lane >> axis & 1) as f32);
    Operands { coords: [axis(0), axis(1), [0; LANES]], ..Operands::default() }
}

fn red(results: &[Lanes]) -> f32 {
    f32::from_bits(results[0][0])
}

fn sampler(filter: Filter, mode: AddressMode) -> SamplerDescriptor {
    let (mag_filter, min_filter, mip_filter, address_modes) = (filter, filter, filter, [mode; 3]);
    SamplerDescriptor {
        mag_filter,
        min_filter,
        mip_filter,
        address_modes,
        max_lod: 1000.0,
        ..Default::default()
    }
}

/// Vulkan's "Wrapping Operation"; `None` is the border.
fn wrap(mode: AddressMode, index: i32, size: i32) -> Option<u32> {
    let mirror = |n: i32| if n >= 0 { n } else { -(1 + n) };
    let wrapped = match mode {
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::MirroredRepeat => size - 1 - mirror(index.rem_euclid(2 * size) - size),
        AddressMode::ClampToEdge => index.clamp(0, size - 1),
        AddressMode::ClampToBorder => index,
        AddressMode::MirrorClampToEdge => mirror(index).min(size - 1),
    };
    (0..size).contains(&wrapped).then_some(wrapped as u32)
}

fn noise(_level: u32, [x, y, z]: [u32; 3]) -> f32 {
    ((x * 73 + y * 151 + z * 37) % 256) as f32 / 255.0
}

/// Vulkan's filter equations over [`noise`], with a black border.
fn reference(filter: Filter, mode: AddressMode, sizes: &[u32], point: [f32; 3], offset: i32) -> f32 {
    let corner = |corner: usize| {
        let (mut place, mut weight) = ([0; 3], 1.0);
        for (axis, &size) in sizes.iter().enumerate() {
            let (position, side) = (point[axis] * size as f32, corner >> axis & 1);
            let position = if filter == Filter::Linear { position - 0.5 } else { position.floor() };
            place[axis] = wrap(mode, position.floor() as i32 + side as i32 + offset, size as i32)?;
            weight *= [1.0 - (position - position.floor()), position - position.floor()][side];
        }
        Some(weight * noise(0, place))
    };
    (0..1 << sizes.len()).filter_map(corner).sum()
}

#[test]
fn filters_and_address_modes_follow_the_equations() {
    let mut random = fastrand::Rng::with_seed(3);
    let shapes =
        [(Dimension::D1, [5, 1, 1], 1), (Dimension::D2, [7, 4, 1], 2), (Dimension::D3, [3, 1, 6], 3)];
    for format in [Format::B8G8R8A8_UNORM, Format::R8_UNORM, Format::R32_SFLOAT, Format::R16G16B16A16_UNORM] {
        for (dimension, size, axes) in shapes {
            let image = Image::of_red(format, dimension, size, 1, noise);
            for (&mode, &filter) in
                AddressMode::ALL.iter().flat_map(|mode| Filter::ALL.iter().map(move |f| (mode, f)))
            {
                let mut sample = image.instruction(EXPLICIT, sampler(filter, mode));
                for offset in [0, 0, -9, 2] {
                    // Multiples of 1/256 need no rounding, so the result is as exact as the arithmetic.
                    let points = [(); LANES].map(|()| [(); 3].map(|()| random.i32(-600..800) as f32 / 256.0));
                    let coords = [0, 1, 2].map(|axis| floats(|lane| points[lane][axis]));
                    let found =
                        sample(Operands { coords, offset: [offset as u32; LANES], ..Operands::default() });
                    for (point, found) in points.into_iter().zip(found[0].map(f32::from_bits)) {
                        let expected = reference(filter, mode, &size[..axes], point, offset);
                        assert!(
                            (found - expected).abs() < 5e-5,
                            "{format:?} {dimension:?} {mode:?} {filter:?} {point:?}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn srgb_is_filtered_within_a_tenth_of_a_code() {
    let image =
        Image::new(Format::B8G8R8A8_SRGB, Dimension::D2, [256, 1, 1], 1, |_, [x, ..]| [x * 0x0101_0101; 4]);
    let mut sample = image.instruction(EXPLICIT, sampler(Filter::Linear, AddressMode::ClampToEdge));
    let encoded = |linear: f32| {
        if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
    };
    for code in (0..=255u8).map(f32::from) {
        let color: Vec<_> =
            sample(at([(code + 0.5) / 256.0; 3])).iter().map(|lanes| f32::from_bits(lanes[0])).collect();
        assert!(color[..3].iter().all(|&linear| (255.0 * encoded(linear) - code).abs() < 0.1), "{code}");
        assert!((255.0 * color[3] - code).abs() < 1e-4 && (code < 255.0 || color == [1.0; 4]), "{code}");
    }
}

#[test]
fn derivatives_choose_the_level() {
    let image = Image::of_red(Format::R32_SFLOAT, Dimension::D2, [1024, 2, 1], 11, |level, _| level as f32);
    let implicit = access(TextureOp::Sample, LodMode::Implicit);
    let mut trilinear = image.instruction(implicit, sampler(Filter::Linear, AddressMode::Repeat));
    let mut nearest = image.instruction(implicit, sampler(Filter::Nearest, AddressMode::Repeat));
    for step in 0..=120 {
        let lod = step as f32 / 10.0 - 1.03;
        let operands = quads([0.25; 2], [lod.exp2() / 1024.0, 0.0]);
        assert!((red(&trilinear(operands)) - lod.clamp(0.0, 10.0)).abs() < 1.5 / 256.0, "{lod}");
        assert_eq!(red(&nearest(operands)), lod.round().clamp(0.0, 10.0));
    }
    assert_eq!(red(&trilinear(Operands { lod: floats(|_| 1.5), ..quads([0.0; 2], [0.0, 2.0]) })), 3.5);
}

#[test]
fn anisotropy_averages_along_the_long_axis_and_keeps_the_short_one_sharp() {
    let stripes = |level, [x, y, _]: [u32; 3]| {
        if level == 0 { 0.4 * (x % 2) as f32 + 0.2 * (y % 2) as f32 } else { 1.0 }
    };
    let image = Image::of_red(Format::R8G8B8A8_UNORM, Dimension::D2, [32, 32, 1], 4, stripes);
    let anisotropic =
        SamplerDescriptor { max_anisotropy: 16.0, ..sampler(Filter::Linear, AddressMode::Repeat) };
    let mut sample = image.instruction(access(TextureOp::Sample, LodMode::Implicit), anisotropic);
    let found = red(&sample(quads([1.5 / 32.0, 0.5], [1.0 / 32.0, 8.0 / 32.0])));
    assert!((found - 0.5).abs() < 0.002, "{found}");
}

#[test]
fn cubes_are_seamless() {
    const SIDE: u32 = 32;
    // A smooth function of the direction through each texel, by Vulkan's table of faces.
    let smooth = |[x, y, z]: [f32; 3]| 0.5 + (0.3 * x + 0.2 * y + 0.1 * z) / (x * x + y * y + z * z).sqrt();
    let image =
        Image::of_red(Format::R8G8B8A8_UNORM, Dimension::Cube, [SIDE, SIDE, 6], 1, |_, [i, j, face]| {
            let [s, t] = [i, j].map(|index| (2 * index + 1) as f32 / SIDE as f32 - 1.0);
            smooth(
                [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]]
                    [face as usize],
            )
        });
    let mut sample = image.instruction(EXPLICIT, sampler(Filter::Linear, AddressMode::Repeat));
    let steps = [-1.0, -0.999, -0.6, 0.3, 0.999, 1.0];
    for index in 0..steps.len().pow(3) {
        let direction = [0, 1, 2].map(|axis| steps[index / steps.len().pow(axis) % steps.len()]);
        let is_corner = direction.iter().all(|component: &f32| component.abs() > 0.9);
        let error = (red(&sample(at(direction))) - smooth(direction)).abs();
        assert!(error < if is_corner { 0.005 } else { 0.003 }, "{direction:?}: {error}");
    }
}

#[test]
fn gathers_and_comparisons_see_the_four_texels() {
    let image =
        Image::of_red(Format::D32_SFLOAT, Dimension::D2, [2, 2, 1], 1, |_, [x, y, _]| (x + 2 * y) as f32);
    let less =
        SamplerDescriptor { compare: CompareOp::Less, ..sampler(Filter::Linear, AddressMode::ClampToEdge) };
    let centre = Operands { datum: floats(|_| 2.5), ..at([0.5; 3]) };
    let gathered = image.instruction(access(TextureOp::Gather, LodMode::Explicit), less)(centre);
    assert_eq!(gathered, [2.0, 3.0, 1.0, 0.0].map(|depth| floats(|_| depth)));
    assert_eq!(red(&image.instruction(TextureAccess { compares: true, ..EXPLICIT }, less)(centre)), 0.25);
}

#[test]
fn storage_accesses_outside_the_image_do_nothing() {
    let image =
        Image::new(Format::R32_UINT, Dimension::D2, [3, 2, 2], 1, |_, [x, y, z]| [x + 10 * y + 100 * z; 4]);
    let run = |op, operands| image.instruction(access(op, LodMode::Explicit), Default::default())(operands);
    let coords = [[2, 3, 0, u32::MAX, 1, 0, 0, 2], [1, 0, 2, 0, 0, 0, 1, 1], [0; LANES]];
    let operands =
        Operands { coords, layer: [1, 0, 0, 0, 0, 2, 0, 1], datum: [5; LANES], ..Operands::default() };
    assert_eq!(run(TextureOp::Atomic, operands)[0], [112, 0, 0, 0, 1, 0, 10, 117]);
    assert_eq!(run(TextureOp::Fetch, operands)[0], [122, 0, 0, 0, 6, 0, 15, 122]);
    run(TextureOp::Store, operands);
    assert_eq!(run(TextureOp::Fetch, operands)[0], [5, 0, 0, 0, 5, 0, 5, 5]);
    assert_eq!(run(TextureOp::Fetch, Operands::default())[0], [0; LANES]);
    assert_eq!(run(TextureOp::QuerySize, Operands::default())[..3], [3, 2, 2].map(|size| [size; LANES]));
}

#[test]
fn compressed_blocks_decode_through_evictions() {
    // Each block is one colour, its first: the block's number as RGB565. There are more blocks than slots.
    let block = |_, [x, y, _]: [u32; 3]| [(x << 5) | (y % 32) | ((y / 32) << 11), 0, 0, 0];
    let image = Image::new(Format::BC1_RGB_UNORM_BLOCK, Dimension::D2, [256, 512, 1], 1, block);
    let mut fetch = image.instruction(access(TextureOp::Fetch, LodMode::Explicit), Default::default());
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..1500 {
        let coords = [256, 512, 1].map(|size| [(); LANES].map(|()| random.u32(..size)));
        let color = fetch(Operands { coords, ..Operands::default() });
        let field = |channel: usize, largest: f32| {
            color[channel].map(|bits| (f32::from_bits(bits) * largest).round() as u32)
        };
        assert_eq!(
            [field(1, 63.0), field(2, 31.0)],
            [coords[0].map(|x| x / 4), coords[1].map(|y| y / 4 % 32)]
        );
    }
}

#[test]
fn no_coordinate_leaves_the_image_or_sways_another_lane() {
    const WILD: [f32; 9] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 3e38, -3e9, -1e-20, 1.0, 0.0, 0.37];
    let mut random = fastrand::Rng::with_seed(9);
    let shapes = [(Dimension::D2, [5, 3, 2]), (Dimension::D3, [5, 3, 2]), (Dimension::Cube, [5, 5, 12])];
    for ((dimension, size), format) in
        shapes.into_iter().flat_map(|s| [(s, Format::R8G8B8A8_UNORM), (s, Format::R32_SFLOAT)])
    {
        let image = Image::of_red(format, dimension, size, 3, |level, place| noise(level, place) / 4.0);
        for &mode in AddressMode::ALL {
            let mixed = SamplerDescriptor { mag_filter: Filter::Nearest, ..sampler(Filter::Linear, mode) };
            let mut sample = image.instruction(EXPLICIT, mixed);
            for _ in 0..20 {
                let [x, y, z, layer, lod, offset] =
                    [(); 6].map(|()| floats(|_| WILD[random.usize(..WILD.len())]));
                let found = sample(Operands { coords: [x, y, z], layer, lod, offset, datum: x })[0];
                assert!(
                    found.iter().all(|&red| f32::from_bits(red) < 0.26),
                    "{dimension:?} {format:?} {mode:?}"
                );
                let [x, y, z, layer, lod, offset] =
                    [x, y, z, layer, lod, offset].map(|lanes| [lanes[0]; LANES]);
                assert_eq!(
                    sample(Operands { coords: [x, y, z], layer, lod, offset, datum: x })[0][0],
                    found[0]
                );
            }
        }
    }
}

#[test]
fn views_outside_their_image_or_memory_are_refused() {
    let Image { space, descriptor: good, resource } =
        Image::of_red(Format::R8_UNORM, Dimension::D2, [8, 8, 2], 2, noise);
    let taller = ImageLayout { extent: [8, 4096, 1], ..good.layout };
    for bad in [
        ImageDescriptor { first_level: 2, ..good },
        ImageDescriptor { first_layer: 1, ..good },
        ImageDescriptor { layers: 0, ..good },
        ImageDescriptor { format: Format::R32_UINT, ..good },
        ImageDescriptor { layout: taller, ..good },
    ] {
        assert!(bind_image(&bad, &resource, &space.enter()).is_err(), "{bad:?}");
    }
    assert_eq!(
        bind_image(&ImageDescriptor::default(), &resource, &space.enter()).unwrap().0,
        ImageKey::default()
    );
}
