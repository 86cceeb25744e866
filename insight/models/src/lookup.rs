//! The blocks of a modelled GPU's texture layout that hold the texels which Tuff's texture unit read.

use std::ops::Deref;

use tuff_instrument::TextureEvent;
use tuff_isa::unit::TextureOp;
use tuff_spec::format::Compression;

use crate::cache::{BLOCK_SIDE, Block};

pub struct Lookup<'a>(pub &'a TextureEvent<'a>);

impl<'a> Deref for Lookup<'a> {
    type Target = TextureEvent<'a>;

    fn deref(&self) -> &TextureEvent<'a> {
        self.0
    }
}

/// A level of the view, and a layer, face or depth slice.
#[derive(Clone, Copy)]
struct Picture {
    level: u8,
    layer: u32,
}

impl Lookup<'_> {
    fn block(&self, Picture { level, layer }: Picture, extent: [i32; 3], [x, y, z]: [i32; 3]) -> Block {
        let (image, texels) = (&self.image, (BLOCK_SIDE * BLOCK_SIDE) as u32);
        let (stored_bytes, decoded_bytes) = match image.format.info().compression {
            None => (texels * image.format.bytes(), texels * image.format.bytes()),
            Some(Compression::Bc6) => (image.format.bytes(), texels * 8),
            // A larger block is counted in parts of the usual size.
            Some(_) => {
                let [width, height] = image.format.info().block;
                ((image.format.bytes() * texels).div_ceil(width * height), texels * 4)
            }
        };
        let index = match self.axes() {
            1 => x as u64 / u64::from(texels),
            _ => (y / BLOCK_SIDE) as u64 * (extent[0] / BLOCK_SIDE + 1) as u64 + (x / BLOCK_SIDE) as u64,
        };
        // Each picture gets a range of its own, by a hash.
        let level = u64::from(image.first_level) + u64::from(level);
        let slice = u64::from(image.first_layer) + u64::from(layer) + z as u64;
        let picture = (image.address ^ level << 58 ^ slice << 42).wrapping_mul(0xff51_afd7_ed55_8ccd);
        let address =
            (picture >> 16 << 12).wrapping_add(index.wrapping_mul(stored_bytes.into())) & (u64::MAX >> 1);
        Block { address, stored_bytes, decoded_bytes }
    }

    /// Calls `touch` with the block of each texel that a lane reads.
    pub(crate) fn footprint(&self, lane: usize, touch: &mut dyn FnMut(Block)) {
        if self.access.op == TextureOp::Fetch {
            let (texel, layer, lod) = self.texel(lane);
            let picture = if self.resource.is_multisampled {
                Picture { level: 0, layer: (layer as u32).wrapping_mul(8).wrapping_add(lod as u32) }
            } else {
                Picture { level: lod as u8, layer: layer as u32 }
            };
            if self.is_inside(lane) {
                touch(self.block(picture, self.extent(picture.level), texel));
            }
            return;
        }
        for footprint in self.outcome.footprints() {
            let level = footprint.level[lane] as u8;
            let extent = self.extent(level);
            for [x, y, slice] in footprint.texels(lane) {
                touch(self.block(Picture { level, layer: slice }, extent, [x as i32, y as i32, 0]));
            }
        }
    }
}
