//! The copy engine against closed forms.

use tuff_spec::descriptor::Filter;
use tuff_spec::layout::{ImageLayout, Surface};
use tuff_spec::packet::BlitSurface;
use tuff_spec::state::Rect;

use super::*;
use crate::base::Settings;
use crate::memory::AddressSpace;

const MEMORY_BYTES: u64 = 4 << 20;

struct Gpu {
    engine: Engine,
    space: SpaceGuard<'static>,
    workers: WorkerPool,
    free: u64,
}

impl Gpu {
    fn new() -> Gpu {
        let (space, free) = AddressSpace::for_test(MEMORY_BYTES);
        let engine = Engine::new(
            Caches::new(&Settings { engine: tuff_shader_core::Engine::Interp, ..Settings::default() }).into(),
        );
        Gpu { engine, space: Box::leak(Box::new(space)).enter(), workers: WorkerPool::new(3).unwrap(), free }
    }

    /// A surface of one-word texels, which `texel` gives from their column, row and sample.
    fn surface(
        &mut self,
        format: Format,
        [width, height]: [u32; 2],
        samples: u8,
        texel: fn([u32; 3]) -> u32,
    ) -> Surface {
        let layout = ImageLayout {
            format,
            extent: [width, height, 1],
            layers: 1,
            levels: 1,
            samples,
            ..Default::default()
        };
        let surface = layout.surfaces(self.free).next().unwrap();
        self.free += layout.size();
        let span = BoundSurface::bind(&surface, &self.space).unwrap().span;
        places(&surface).for_each(|(place, offset)| span.write(offset, texel(place)).unwrap());
        surface
    }

    fn assert_texels(&self, surface: &Surface, expected: impl Fn([u32; 3]) -> u32) {
        let span = BoundSurface::bind(surface, &self.space).unwrap().span;
        places(surface)
            .for_each(|(place, offset)| assert_eq!(span.read(offset), Some(expected(place)), "{place:?}"));
    }
}

fn places(surface: &Surface) -> impl Iterator<Item = ([u32; 3], u64)> {
    let [width, height, _] = surface.extent;
    (0..width * height * u32::from(surface.samples)).map(move |index| {
        let place = [index % width, index / width % height, index / width / height];
        let [x, y, sample] = place.map(u64::from);
        (place, 4 * x + y * surface.row_pitch + sample * surface.sample_pitch)
    })
}

#[test]
fn a_large_copy_moves_its_box_and_nothing_else() {
    let mut gpu = Gpu::new();
    let source = gpu.surface(Format::R32_UINT, [500, 400], 1, |[x, y, _]| y << 16 | x);
    let destination = gpu.surface(Format::R32_SFLOAT, [500, 400], 1, |_| u32::MAX);
    let copy = CopySurface {
        source,
        source_offset: [3, 1, 0],
        destination,
        destination_offset: [1, 5, 0],
        extent: [490, 390, 1],
    };
    gpu.engine.copy_surface(&copy, &gpu.space, &gpu.workers).unwrap();
    let is_inside = |x, y| (1..491).contains(&x) && (5..395).contains(&y);
    gpu.assert_texels(
        &destination,
        |[x, y, _]| if is_inside(x, y) { (y - 4) << 16 | (x + 2) } else { u32::MAX },
    );
    for source_offset in [[11, 0, 0], [0, u32::MAX, 0], [0, 0, 1]] {
        assert!(
            gpu.engine
                .copy_surface(&CopySurface { source_offset, ..copy }, &gpu.space, &gpu.workers)
                .is_err()
        );
    }
}

#[test]
fn a_clear_is_clipped_and_sets_every_sample() {
    let mut gpu = Gpu::new();
    let surface = gpu.surface(Format::R32_UINT, [9, 4], 4, |_| 1);
    let bound = BoundSurface::bind(&surface, &gpu.space).unwrap();
    bound.clear(Rect { x: -2, y: 2, width: 7, height: u32::MAX }, 0, [0x0102_0304, 0, 0, 0]);
    bound.clear(Rect { x: 0, y: 0, width: 9, height: 4 }, 1, [7; 4]);
    gpu.assert_texels(&surface, |[x, y, _]| if x < 5 && y >= 2 { 0x0102_0304 } else { 1 });
}

#[test]
fn resolves_combine_samples_by_format_and_mode() {
    let mut gpu = Gpu::new();
    // Half of the samples are opaque red, and the others transparent black.
    for (format, mode, expected) in [
        (Format::R8G8B8A8_UNORM, ResolveMode::Average, 0x8000_0080),
        (Format::R8G8B8A8_SRGB, ResolveMode::Average, 0x8000_00bc),
        (Format::R8G8B8A8_UINT, ResolveMode::Average, 0),
        (Format::R8G8B8A8_UINT, ResolveMode::Max, 0xff00_00ff),
    ] {
        let source = gpu.surface(format, [12, 2], 4, |[.., sample]| sample % 2 * 0xff00_00ff);
        let destination = gpu.surface(format, [12, 2], 1, |_| 1);
        let region = CopySurface { source, destination, extent: [11, 2, 1], ..Default::default() };
        gpu.engine.resolve_surface(&ResolveSurface { region, mode }, &gpu.space, &gpu.workers).unwrap();
        gpu.assert_texels(&destination, |[x, ..]| if x < 11 { expected } else { 1 });
    }
}

#[test]
fn a_blit_scales_flips_and_converts() {
    let mut gpu = Gpu::new();
    let source = gpu.surface(Format::R8G8B8A8_UNORM, [20, 6], 1, |[x, y, _]| (2 * y) << 8 | (4 * x));
    let destination = gpu.surface(Format::B8G8R8A8_UNORM, [10, 3], 1, |_| 0);
    let blit = BlitSurface {
        source,
        source_size: [20, 6],
        source_region: [[0; 3], [20, 6, 1]],
        destination,
        destination_region: [[0, 3, 0], [10, 0, 1]],
        filter: Filter::Linear,
        is_volume: false,
    };
    gpu.engine.blit_surface(&blit, &gpu.space, &gpu.workers).unwrap();
    gpu.assert_texels(&destination, |[x, y, _]| (8 * x + 2) << 16 | (4 * (2 - y) + 1) << 8);
}
