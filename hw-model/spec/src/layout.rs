//! How images lie in memory.
//!
//! A plane holds its levels in order, a level its layers (or depth slices), a layer one picture for each sample,
//! and a picture its rows of blocks. Pictures are padded to whole 4x2 pixel warps, which the ROP reads and writes
//! at once.

use crate::Format;
use crate::limits::{IMAGE_LAYERS, IMAGE_LEVELS, IMAGE_SIDE, RESOURCE_BYTES, SAMPLE_COUNTS};
use crate::wire::{enums, records};

/// Rows start on cache lines, so that workers on neighbouring tiles share none.
pub const ROW_ALIGNMENT: u32 = 64;
/// Bytes after a plane's last row, so that the texture unit may fetch texels in wide units.
pub const TAIL_BYTES: u64 = 64;

enums! {
    Tiling { Optimal, Linear }
}

records! {
    /// One plane of an image, whole. The layout depends on nothing else, so images may alias.
    #[derive(Eq, Hash)]
    ImageLayout {
        /// The format that the image was made with; only the size and extent of its blocks matter.
        format: Format,
        tiling: Tiling,
        /// In texels. Either the depth or the number of layers is one.
        extent: [u32; 3],
        layers: u16,
        levels: u8,
        samples: u8,
    }

    /// Some layers of one level of a plane, or a buffer seen as such.
    Surface {
        address: u64,
        /// [`Format::NONE`] if there is no surface.
        format: Format,
        /// Width and height in blocks, then layers or depth slices.
        extent: [u32; 3],
        samples: u8,
        row_pitch: u64,
        sample_pitch: u64,
        layer_pitch: u64,
    }
}

impl ImageLayout {
    /// The layout of another plane of the same image, which may have half the texels across and down.
    pub fn subsampled(&self, format: Format, halves: [bool; 2]) -> ImageLayout {
        let [width, height] = [0, 1].map(|axis| self.extent[axis].div_ceil(1 + u32::from(halves[axis])));
        ImageLayout { format, extent: [width, height, self.extent[2]], ..*self }
    }

    /// The size of a level in texels.
    pub fn level_extent(&self, level: u8) -> [u32; 3] {
        self.extent.map(|side| side.checked_shr(level.into()).unwrap_or(0).max(1))
    }

    /// Every level, with all its layers, of a plane that starts at `address`. The layout must be within the limits.
    pub fn surfaces(&self, address: u64) -> impl Iterator<Item = Surface> + '_ {
        self.levels_at(address, self.pads_rows())
    }

    /// Padding only helps the cache, so an image that it would push past the size limit does without.
    fn pads_rows(&self) -> bool {
        // Even with 16 bytes a texel, 8 samples, all levels and padding, this many texels stay below the limit.
        const SURELY_SMALL: u64 = 1 << 21;
        let texels =
            self.extent.iter().fold(u64::from(self.layers), |texels, &side| texels * u64::from(side));
        self.tiling == Tiling::Optimal && (texels <= SURELY_SMALL || self.level_bytes(true) <= RESOURCE_BYTES)
    }

    fn level_bytes(&self, pads_rows: bool) -> u64 {
        self.levels_at(0, pads_rows).map(|level| level.layer_pitch * u64::from(level.extent[2])).sum()
    }

    fn levels_at(&self, mut address: u64, pads_rows: bool) -> impl Iterator<Item = Surface> + '_ {
        (0..self.levels).map(move |level| {
            let [width, height, depth] = self.level_extent(level);
            let [width, height] = self.format.blocks_in([width, height]);
            let row_pitch = u64::from(self.row_pitch(width, pads_rows));
            let sample_pitch = row_pitch * u64::from(height.next_multiple_of(2));
            let surface = Surface {
                address,
                format: self.format,
                extent: [width, height, depth * u32::from(self.layers)],
                samples: self.samples,
                row_pitch,
                sample_pitch,
                layer_pitch: sample_pitch * u64::from(self.samples),
            };
            address += surface.layer_pitch * u64::from(surface.extent[2]);
            surface
        })
    }

    fn row_pitch(&self, width: u32, pads_rows: bool) -> u32 {
        let tight = (width.next_multiple_of(4) * self.format.bytes()).next_multiple_of(ROW_ALIGNMENT);
        // With a pitch like this, the rows of a tile would compete for a few cache sets.
        let is_conflicting = pads_rows && tight.is_multiple_of(512);
        if is_conflicting { tight + ROW_ALIGNMENT } else { tight }
    }

    pub fn size(&self) -> u64 {
        self.level_bytes(self.pads_rows()) + TAIL_BYTES
    }

    /// Whether each dimension is within its limit, whatever the size.
    pub fn has_valid_shape(&self) -> bool {
        let [width, height, depth] = self.extent;
        [width, height].iter().all(|side| (1..=IMAGE_SIDE).contains(side))
            && (1..=IMAGE_LAYERS).contains(&depth.saturating_mul(self.layers.into()))
            && (1..=IMAGE_LEVELS).contains(&self.levels.into())
            && SAMPLE_COUNTS.contains(&self.samples)
    }

    pub fn is_within_limits(&self) -> bool {
        self.has_valid_shape() && self.size() <= RESOURCE_BYTES + TAIL_BYTES
    }
}

impl Surface {
    /// The `count` layers from `first` on.
    pub fn layers(&self, first: u32, count: u32) -> Surface {
        let [width, height, _] = self.extent;
        Surface {
            address: self.address + u64::from(first) * self.layer_pitch,
            extent: [width, height, count],
            ..*self
        }
    }

    /// Where a block is. It wraps, since a surface in a packet may be garbage.
    pub fn block_address(&self, [x, y, layer, sample]: [u32; 4]) -> u64 {
        let steps = [
            (x, self.format.bytes().into()),
            (y, self.row_pitch),
            (layer, self.layer_pitch),
            (sample, self.sample_pitch),
        ];
        steps.iter().fold(self.address, |sum, &(count, pitch)| {
            sum.wrapping_add(u64::wrapping_mul(pitch, count.into()))
        })
    }

    /// Bytes from the first block to the end of the last; `None` if that overflows.
    pub fn size(&self) -> Option<u64> {
        let [width, height, layers] = self.extent.map(u64::from);
        let steps =
            [(height, self.row_pitch), (self.samples.into(), self.sample_pitch), (layers, self.layer_pitch)];
        if width == 0 || steps.iter().any(|&(count, _)| count == 0) {
            return Some(0);
        }
        let row = width * u64::from(self.format.bytes());
        steps.iter().try_fold(row, |size, &(count, pitch)| size.checked_add((count - 1).checked_mul(pitch)?))
    }
}
