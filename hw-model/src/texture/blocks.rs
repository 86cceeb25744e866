//! The cache of decoded blocks, through which compressed images are read.
//!
//! Microcode checks the tags and reads the texels. On a miss it hands the blocks' bytes to [`Unit::service`], which
//! also answers with each lane's texel, since two lanes may want different blocks in one slot.

use tuff_isa::field;

use bytemuck::Zeroable;
use tuff_isa::{Args, Builder, Elem, LANES, Value};

use tuff_spec::format::{Compression, Numeric};
use tuff_spec::{Format, Wire};

use super::Unit;
use crate::base::Service;
use crate::texel;

pub const SIDE: u32 = 4;
const TEXELS: usize = (SIDE * SIDE) as usize;
const SLOTS: usize = 2048;
/// Two to the 32 over the golden ratio, which spreads a lattice of blocks evenly over the slots.
const HASH_FACTOR: u32 = 0x9e37_79b1;

type Lanes = [u32; LANES];
/// The first words of a block's texels, or the second words.
type Plane = [u32; TEXELS];

#[derive(Zeroable)]
#[repr(C)]
pub struct Cache {
    planes: [[Plane; SLOTS]; 2],
    /// The low half of a block's address and its image's tag, which is never zero.
    tags: [[u32; 2]; SLOTS],
    miss: Miss,
    is_filled: bool,
}

/// What microcode and service exchange on a miss.
#[derive(Zeroable)]
#[repr(C)]
struct Miss {
    block_words: [Lanes; 4],
    addresses: Lanes,
    slots: Lanes,
    texels: Lanes,
    answer_words: [Lanes; 2],
}

impl Cache {
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_filled) {
            self.tags.fill([0; 2]);
        }
    }

    pub fn serve_miss(&mut self, image_tag: u32) {
        let Cache { planes, tags, miss, is_filled } = self;
        let format = Format::from_code(image_tag & 0xff).unwrap_or_default();
        *is_filled = true;
        for lane in 0..LANES {
            let (slot, tag) = (miss.slots[lane] as usize % SLOTS, [miss.addresses[lane], image_tag]);
            if tags[slot] != tag {
                tags[slot] = tag;
                let [first, second] = planes.each_mut().map(|plane| &mut plane[slot]);
                decode(format, &bytemuck::cast(miss.block_words.map(|words| words[lane])), first, second);
            }
            for (answer, plane) in miss.answer_words.iter_mut().zip(&*planes) {
                answer[lane] = plane[slot][miss.texels[lane] as usize % TEXELS];
            }
        }
    }
}

/// Views with one tag start less than 1 GiB apart and are at most 2 GiB long, so that the low half of an address
/// tells their blocks apart.
pub fn image_tag(base: u64, format: Format) -> u32 {
    let mut code = [0];
    format.encode(&mut code);
    ((base >> 30) as u32) << 8 | u32::from(code[0])
}

/// The format of a block's texels once they are decoded; an uncompressed format is its own.
pub fn decoded_format(format: Format) -> Format {
    let info = format.info();
    match (info.compression, info.numeric) {
        (None, _) => format,
        (Some(Compression::Bc4), Numeric::Snorm) => Format::R8_SNORM,
        (Some(Compression::Bc4), _) => Format::R8_UNORM,
        (Some(Compression::Bc5), Numeric::Snorm) => Format::R8G8_SNORM,
        (Some(Compression::Bc5), _) => Format::R8G8_UNORM,
        (Some(Compression::Bc6), _) => Format::R16G16B16_SFLOAT,
        (_, Numeric::Srgb) => Format::R8G8B8A8_SRGB,
        _ => Format::R8G8B8A8_UNORM,
    }
}

fn decode(format: Format, block: &[u8; 16], first: &mut Plane, second: &mut Plane) {
    let info = format.info();
    let is_signed = matches!(info.numeric, Numeric::Snorm | Numeric::Sfloat);
    let pitch = |per_texel: usize| per_texel * SIDE as usize;
    let rgba = bytemuck::bytes_of_mut(first);
    match info.compression {
        None => {}
        Some(Compression::Bc1 | Compression::Bc1Opaque) => bcdec_rs::bc1(block, rgba, pitch(4)),
        Some(Compression::Bc2) => bcdec_rs::bc2(block, rgba, pitch(4)),
        Some(Compression::Bc3) => bcdec_rs::bc3(block, rgba, pitch(4)),
        Some(Compression::Bc7) => bcdec_rs::bc7(block, rgba, pitch(4)),
        Some(Compression::Bc4) => {
            let mut red = [0; TEXELS];
            bcdec_rs::bc4(block, &mut red, pitch(1), is_signed);
            *first = red.map(u32::from);
        }
        Some(Compression::Bc5) => {
            let mut red_green = [0u16; TEXELS];
            bcdec_rs::bc5(block, bytemuck::bytes_of_mut(&mut red_green), pitch(2), is_signed);
            *first = red_green.map(u32::from);
        }
        Some(Compression::Bc6) => {
            let mut halves = [[0u16; 3]; TEXELS];
            bcdec_rs::bc6h_half(block, halves.as_flattened_mut(), pitch(3), is_signed);
            *first = halves.map(|[red, green, _]| u32::from(red) | u32::from(green) << 16);
            *second = halves.map(|[_, _, blue]| blue.into());
        }
    }
}

/// The texel that each lane wants.
pub struct Lookup {
    pub format: Format,
    pub base: Value,
    pub image_tag: Value,
    /// The block's distance in bytes from `base`.
    pub offset: Value,
    /// Within the block.
    pub texel: Value,
}

/// Texels of the [`decoded_format`].
pub fn read(b: &mut Builder, unit: Value, lookup: &Lookup) -> Args {
    let (cache, all) = (b.load_const_field(unit, field!(Unit, cache)), b.mask(true));
    let base = b.uconvert(lookup.base, Elem::I32);
    let address = b.iadd(base, lookup.offset);
    let block_number = b.lshr(address, lookup.format.bytes().ilog2());
    let hash = b.imul(block_number, HASH_FACTOR);
    let slot = b.lshr(hash, u32::BITS - SLOTS.ilog2());
    let tag_offset = b.imul(slot, size_of::<[u32; 2]>() as u32);
    let tag = b.gather(Elem::I64, cache, tag_offset, field!(Cache, tags).offset(), all);
    let (held_address, held_image) = (b.uconvert(tag, Elem::I32), b.high(tag));
    let (has_address, has_image) = (b.ieq(held_address, address), b.ieq(held_image, lookup.image_tag));
    let hits = b.and(has_address, has_image);
    let all_hit = b.all(hits);
    let words = 0..texel::words(decoded_format(lookup.format));
    let texel = b.choose(all_hit, |b, is_hit| {
        if is_hit {
            let (block, within) = (b.imul(slot, size_of::<Plane>() as u32), b.shl(lookup.texel, 2));
            let offset = b.iadd(block, within);
            let plane = |word| field!(Cache, planes).at(word).offset();
            return words.clone().map(|word| b.gather(Elem::I32, cache, offset, plane(word), all)).collect();
        }
        b.mark_cold();
        let miss = b.field_address(cache, field!(Cache, miss));
        report_miss(b, miss, lookup, address, slot);

        words.clone().map(|word| b.load_field(miss, field!(Miss, answer_words).at(word))).collect()
    });
    Args::from_vec(texel)
}

fn report_miss(b: &mut Builder, miss: Value, lookup: &Lookup, address: Value, slot: Value) {
    let all = b.mask(true);
    for (index, word) in
        texel::gather(b, lookup.format, lookup.base, lookup.offset, all).into_iter().enumerate()
    {
        b.store_field(miss, field!(Miss, block_words).at(index), word);
    }
    let fields = [field!(Miss, addresses), field!(Miss, slots), field!(Miss, texels)];
    for (field, value) in fields.into_iter().zip([address, slot, lookup.texel]) {
        let lanes = b.splat(value);
        b.store_field(miss, field, lanes);
    }
    let argument = b.uconvert(lookup.image_tag, Elem::I64);
    Service::DecodeBlocks.call(b, argument);
}
