//! Surfaces whose memory has been checked, and boxes of their blocks.

use std::ops::Range;

use tuff_spec::layout::Surface;
use tuff_spec::limits::IMAGE_SIDE;
use tuff_spec::packet::CopySurface;
use tuff_spec::state::Rect;

use super::malformed;
use crate::base::Fault;
use crate::memory::{SpaceGuard, Span};

/// A surface with its memory. The default is absent and empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct BoundSurface<'a> {
    pub surface: Surface,
    pub span: Span<'a>,
}

impl<'a> BoundSurface<'a> {
    pub fn bind(surface: &Surface, space: &'a SpaceGuard) -> Result<Self, Fault> {
        let size = surface.size().ok_or_else(|| malformed("a surface's size overflows", surface))?;
        Ok(BoundSurface { surface: *surface, span: space.span(surface.address, size)? })
    }

    /// Sets every sample of the part of `rect` that is on the surface to an encoded texel.
    pub fn clear(&self, rect: Rect, layer: u32, texel: [u32; 4]) {
        if let Some(region) = self.clip(rect, layer) {
            region.clear(texel);
        }
    }

    /// The part of a rectangle that is on the surface, if any.
    pub(super) fn clip(&self, rect: Rect, layer: u32) -> Option<Region<'a>> {
        let [width, height, layers] = self.surface.extent;
        let clip = |start: i32, length: u32, limit: u32| {
            let [start, end] =
                [0, length].map(|step| (i64::from(start) + i64::from(step)).clamp(0, limit.into()));
            (start < end).then_some((start as u32, (end - start) as u32))
        };
        let ((x, width), (y, height)) =
            (clip(rect.x, rect.width, width)?, clip(rect.y, rect.height, height)?);
        (layer < layers).then_some(Region { bound: *self, offset: [x, y, layer], extent: [width, height, 1] })
    }
}

/// A box of a surface's blocks, with all their samples.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub bound: BoundSurface<'a>,
    pub offset: [u32; 3],
    pub extent: [u32; 3],
}

impl<'a> Region<'a> {
    pub fn new(bound: &BoundSurface<'a>, offset: [u32; 3], extent: [u32; 3]) -> Result<Self, Fault> {
        let surface = &bound.surface;
        let fits =
            |axis: usize| extent[axis] <= IMAGE_SIDE.min(surface.extent[axis].saturating_sub(offset[axis]));
        if !(0..3).all(fits) || surface.format.is_none() || surface.samples == 0 {
            return Err(malformed(
                &format!("{extent:?} blocks at {offset:?} do not lie in a surface"),
                surface,
            ));
        }
        Ok(Region { bound: *bound, offset, extent })
    }

    /// A copy's source and destination.
    pub fn pair(packet: &CopySurface, space: &'a SpaceGuard) -> Result<[Self; 2], Fault> {
        if packet.source.format.bytes() != packet.destination.format.bytes() {
            return Err(malformed("a copy's surfaces differ in the size of their blocks", packet));
        }
        let bind = |surface, offset| Region::new(&BoundSurface::bind(surface, space)?, offset, packet.extent);
        Ok([
            bind(&packet.source, packet.source_offset)?,
            bind(&packet.destination, packet.destination_offset)?,
        ])
    }

    /// The bytes of one texel, with all its samples.
    pub fn texel_bytes(&self) -> u64 {
        u64::from(self.bound.surface.format.bytes()) * u64::from(self.bound.surface.samples)
    }

    /// Some rows of one of its layers.
    pub fn rows(&self, layer: u32, rows: Range<u32>) -> Self {
        let [x, y, z] = self.offset;
        Region {
            offset: [x, y + rows.start, z + layer],
            extent: [self.extent[0], rows.len() as u32, 1],
            ..*self
        }
    }

    /// The memory from its first block to its last.
    pub fn span(&self) -> Option<Span<'a>> {
        let surface = self.bound.surface;
        let pitches = [surface.format.bytes().into(), surface.row_pitch, surface.layer_pitch];
        let start = (0..3).map(|axis| u64::from(self.offset[axis]) * pitches[axis]).sum();
        self.bound.span.sub(start, Surface { extent: self.extent, ..surface }.size()?)
    }

    /// Each row of each sample of the first layer.
    fn row_spans(&self) -> Option<impl Iterator<Item = Span<'a>>> {
        let Surface { format, samples, row_pitch, sample_pitch, .. } = self.bound.surface;
        let (span, [width, height, _]) = (self.span()?, self.extent.map(u64::from));
        let length = width * u64::from(format.bytes());
        let starts = (0..samples.into())
            .flat_map(move |sample: u64| (0..height).map(move |row| sample * sample_pitch + row * row_pitch));
        Some(starts.filter_map(move |start| span.sub(start, length)))
    }

    pub fn clear(&self, texel: [u32; 4]) -> Option<()> {
        let mut rows = self.row_spans()?;
        let first = rows.next()?;
        first.fill(&bytemuck::bytes_of(&texel)[..self.bound.surface.format.bytes() as usize]);
        rows.try_for_each(|row| row.copy_from(0, first))
    }

    pub fn copy_from(&self, source: &Region) -> Option<()> {
        self.row_spans()?.zip(source.row_spans()?).try_for_each(|(row, source)| row.copy_from(0, source))
    }
}
