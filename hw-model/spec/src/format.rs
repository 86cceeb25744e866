//! The format table. A format's name spells out its layout, and everything else is derived from the name.
//!
//! The codes equal those of Vulkan 1.0, so that the driver needs no second table; later formats have codes from 190
//! on. Depth and stencil always lie in separate planes, so there are no combined formats.

use std::fmt;

use crate::{DecodeError, Wire};

/// The code of a format in the table, or [`Format::NONE`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Format(u8);

/// What a channel's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// Unorm, with the sRGB curve on all but alpha.
    Srgb,
    Ufloat,
    Sfloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    Color,
    Depth,
    Stencil,
}

/// The kinds of compressed blocks. All but ASTC's are 4x4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compression {
    Bc1Opaque,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6,
    Bc7,
    Etc2Opaque,
    Etc2PunchThrough,
    Etc2,
    EacRed,
    EacRedGreen,
    Astc,
}

/// A bit field of a little-endian texel; absent if it has no bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    pub shift: u8,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct FormatInfo {
    pub name: &'static str,
    /// The size of a texel, or of a compressed block.
    pub bytes: u32,
    pub numeric: Numeric,
    pub aspect: Aspect,
    /// Red (or depth, or stencil), green, blue, alpha. Compressed formats have none.
    pub channels: [Channel; 4],
    pub shared_exponent: Channel,
    pub compression: Option<Compression>,
    /// The width and height of a block, in texels.
    pub block: [u32; 2],
}

macro_rules! formats {
    ($($name:ident = $code:literal,)*) => {
        impl Format {
            $(pub const $name: Format = Format($code);)*
            pub const ALL: &[Format] = &[$(Format::$name),*];
        }

        static TABLE: [Option<FormatInfo>; 256] = {
            let mut table = [None; 256];
            $(table[$code] = Some(describe(stringify!($name)));)*
            table
        };
    };
}

formats! {
    R4G4_UNORM_PACK8 = 1, R4G4B4A4_UNORM_PACK16 = 2, B4G4R4A4_UNORM_PACK16 = 3,
    R5G6B5_UNORM_PACK16 = 4, B5G6R5_UNORM_PACK16 = 5,
    R5G5B5A1_UNORM_PACK16 = 6, B5G5R5A1_UNORM_PACK16 = 7, A1R5G5B5_UNORM_PACK16 = 8,
    R8_UNORM = 9, R8_SNORM = 10, R8_USCALED = 11,
    R8_SSCALED = 12, R8_UINT = 13, R8_SINT = 14,
    R8_SRGB = 15,
    R8G8_UNORM = 16, R8G8_SNORM = 17, R8G8_USCALED = 18,
    R8G8_SSCALED = 19, R8G8_UINT = 20, R8G8_SINT = 21,
    R8G8_SRGB = 22,
    R8G8B8_UNORM = 23, R8G8B8_SNORM = 24, R8G8B8_USCALED = 25,
    R8G8B8_SSCALED = 26, R8G8B8_UINT = 27, R8G8B8_SINT = 28,
    R8G8B8_SRGB = 29,
    B8G8R8_UNORM = 30, B8G8R8_SNORM = 31, B8G8R8_USCALED = 32,
    B8G8R8_SSCALED = 33, B8G8R8_UINT = 34, B8G8R8_SINT = 35,
    B8G8R8_SRGB = 36,
    R8G8B8A8_UNORM = 37, R8G8B8A8_SNORM = 38, R8G8B8A8_USCALED = 39,
    R8G8B8A8_SSCALED = 40, R8G8B8A8_UINT = 41, R8G8B8A8_SINT = 42,
    R8G8B8A8_SRGB = 43,
    B8G8R8A8_UNORM = 44, B8G8R8A8_SNORM = 45, B8G8R8A8_USCALED = 46,
    B8G8R8A8_SSCALED = 47, B8G8R8A8_UINT = 48, B8G8R8A8_SINT = 49,
    B8G8R8A8_SRGB = 50,
    A8B8G8R8_UNORM_PACK32 = 51, A8B8G8R8_SNORM_PACK32 = 52, A8B8G8R8_USCALED_PACK32 = 53,
    A8B8G8R8_SSCALED_PACK32 = 54, A8B8G8R8_UINT_PACK32 = 55, A8B8G8R8_SINT_PACK32 = 56,
    A8B8G8R8_SRGB_PACK32 = 57,
    A2R10G10B10_UNORM_PACK32 = 58, A2R10G10B10_SNORM_PACK32 = 59, A2R10G10B10_USCALED_PACK32 = 60,
    A2R10G10B10_SSCALED_PACK32 = 61, A2R10G10B10_UINT_PACK32 = 62, A2R10G10B10_SINT_PACK32 = 63,
    A2B10G10R10_UNORM_PACK32 = 64, A2B10G10R10_SNORM_PACK32 = 65, A2B10G10R10_USCALED_PACK32 = 66,
    A2B10G10R10_SSCALED_PACK32 = 67, A2B10G10R10_UINT_PACK32 = 68, A2B10G10R10_SINT_PACK32 = 69,
    R16_UNORM = 70, R16_SNORM = 71, R16_USCALED = 72,
    R16_SSCALED = 73, R16_UINT = 74, R16_SINT = 75,
    R16_SFLOAT = 76,
    R16G16_UNORM = 77, R16G16_SNORM = 78, R16G16_USCALED = 79,
    R16G16_SSCALED = 80, R16G16_UINT = 81, R16G16_SINT = 82,
    R16G16_SFLOAT = 83,
    R16G16B16_UNORM = 84, R16G16B16_SNORM = 85, R16G16B16_USCALED = 86,
    R16G16B16_SSCALED = 87, R16G16B16_UINT = 88, R16G16B16_SINT = 89,
    R16G16B16_SFLOAT = 90,
    R16G16B16A16_UNORM = 91, R16G16B16A16_SNORM = 92, R16G16B16A16_USCALED = 93,
    R16G16B16A16_SSCALED = 94, R16G16B16A16_UINT = 95, R16G16B16A16_SINT = 96,
    R16G16B16A16_SFLOAT = 97,
    R32_UINT = 98, R32_SINT = 99, R32_SFLOAT = 100,
    R32G32_UINT = 101, R32G32_SINT = 102, R32G32_SFLOAT = 103,
    R32G32B32_UINT = 104, R32G32B32_SINT = 105, R32G32B32_SFLOAT = 106,
    R32G32B32A32_UINT = 107, R32G32B32A32_SINT = 108, R32G32B32A32_SFLOAT = 109,
    B10G11R11_UFLOAT_PACK32 = 122, E5B9G9R9_UFLOAT_PACK32 = 123,
    D16_UNORM = 124, X8_D24_UNORM_PACK32 = 125, D32_SFLOAT = 126, S8_UINT = 127,
    BC1_RGB_UNORM_BLOCK = 131, BC1_RGB_SRGB_BLOCK = 132,
    BC1_RGBA_UNORM_BLOCK = 133, BC1_RGBA_SRGB_BLOCK = 134,
    BC2_UNORM_BLOCK = 135, BC2_SRGB_BLOCK = 136,
    BC3_UNORM_BLOCK = 137, BC3_SRGB_BLOCK = 138,
    BC4_UNORM_BLOCK = 139, BC4_SNORM_BLOCK = 140,
    BC5_UNORM_BLOCK = 141, BC5_SNORM_BLOCK = 142,
    BC6H_UFLOAT_BLOCK = 143, BC6H_SFLOAT_BLOCK = 144,
    BC7_UNORM_BLOCK = 145, BC7_SRGB_BLOCK = 146,
    ETC2_R8G8B8_UNORM_BLOCK = 147, ETC2_R8G8B8_SRGB_BLOCK = 148,
    ETC2_R8G8B8A1_UNORM_BLOCK = 149, ETC2_R8G8B8A1_SRGB_BLOCK = 150,
    ETC2_R8G8B8A8_UNORM_BLOCK = 151, ETC2_R8G8B8A8_SRGB_BLOCK = 152,
    EAC_R11_UNORM_BLOCK = 153, EAC_R11_SNORM_BLOCK = 154,
    EAC_R11G11_UNORM_BLOCK = 155, EAC_R11G11_SNORM_BLOCK = 156,
    ASTC_4X4_UNORM_BLOCK = 157, ASTC_4X4_SRGB_BLOCK = 158,
    ASTC_5X4_UNORM_BLOCK = 159, ASTC_5X4_SRGB_BLOCK = 160,
    ASTC_5X5_UNORM_BLOCK = 161, ASTC_5X5_SRGB_BLOCK = 162,
    ASTC_6X5_UNORM_BLOCK = 163, ASTC_6X5_SRGB_BLOCK = 164,
    ASTC_6X6_UNORM_BLOCK = 165, ASTC_6X6_SRGB_BLOCK = 166,
    ASTC_8X5_UNORM_BLOCK = 167, ASTC_8X5_SRGB_BLOCK = 168,
    ASTC_8X6_UNORM_BLOCK = 169, ASTC_8X6_SRGB_BLOCK = 170,
    ASTC_8X8_UNORM_BLOCK = 171, ASTC_8X8_SRGB_BLOCK = 172,
    ASTC_10X5_UNORM_BLOCK = 173, ASTC_10X5_SRGB_BLOCK = 174,
    ASTC_10X6_UNORM_BLOCK = 175, ASTC_10X6_SRGB_BLOCK = 176,
    ASTC_10X8_UNORM_BLOCK = 177, ASTC_10X8_SRGB_BLOCK = 178,
    ASTC_10X10_UNORM_BLOCK = 179, ASTC_10X10_SRGB_BLOCK = 180,
    ASTC_12X10_UNORM_BLOCK = 181, ASTC_12X10_SRGB_BLOCK = 182,
    ASTC_12X12_UNORM_BLOCK = 183, ASTC_12X12_SRGB_BLOCK = 184,
    A4R4G4B4_UNORM_PACK16 = 190, A4B4G4R4_UNORM_PACK16 = 191, A1B5G5R5_UNORM_PACK16 = 192, A8_UNORM = 193,
    R10X6_UNORM_PACK16 = 194, R10X6G10X6_UNORM_2PACK16 = 195,
    R12X4_UNORM_PACK16 = 196, R12X4G12X4_UNORM_2PACK16 = 197,
}

const ABSENT: Channel = Channel { shift: 0, bits: 0 };

const NO_FORMAT: FormatInfo = FormatInfo {
    name: "NONE",
    bytes: 0,
    numeric: Numeric::Unorm,
    aspect: Aspect::Color,
    channels: [ABSENT; 4],
    shared_exponent: ABSENT,
    compression: None,
    block: [1; 2],
};

impl Format {
    /// An unused attachment or attribute, or a null descriptor. It has no bytes and no channels.
    pub const NONE: Format = Format(0);

    pub fn from_code(code: u32) -> Option<Format> {
        TABLE.get(code as usize)?.map(|_| Format(code as u8))
    }

    pub fn info(self) -> &'static FormatInfo {
        TABLE[usize::from(self.0)].as_ref().unwrap_or(&NO_FORMAT)
    }

    pub fn is_none(self) -> bool {
        self == Format::NONE
    }

    pub fn bytes(self) -> u32 {
        self.info().bytes
    }

    pub fn is_compressed(self) -> bool {
        self.info().compression.is_some()
    }

    /// The blocks that cover so many texels across and down.
    pub fn blocks_in(self, texels: [u32; 2]) -> [u32; 2] {
        [0, 1].map(|axis| texels[axis].div_ceil(self.info().block[axis]))
    }

    /// Whether a view of this format can see an image of that one: block for block, or each block as a texel.
    pub fn can_view(self, image: Format) -> bool {
        self.bytes() == image.bytes() && (!self.is_compressed() || self.info().block == image.info().block)
    }

    /// How many of red, green, blue and alpha an uncompressed format has.
    pub fn channel_count(self) -> usize {
        self.info().channels.iter().filter(|channel| channel.bits != 0).count()
    }

    pub fn is_integer(self) -> bool {
        matches!(self.info().numeric, Numeric::Uint | Numeric::Sint)
    }

    /// Whether the texture unit reads it, and the copy engine blits from it.
    pub fn is_sampled(self) -> bool {
        !self.is_none()
    }

    /// Whether the ROP, storage writes and blits write it. Their texels are a power of two in size.
    pub fn is_writable(self) -> bool {
        let info = self.info();
        let is_scaled = matches!(info.numeric, Numeric::Uscaled | Numeric::Sscaled);
        info.bytes.is_power_of_two()
            && info.compression.is_none()
            && info.shared_exponent.bits == 0
            && !is_scaled
    }

    /// Whether vertex attributes and texel buffers may have it.
    pub fn is_fetchable(self) -> bool {
        let info = self.info();
        !self.is_none()
            && info.aspect == Aspect::Color
            && info.compression.is_none()
            && info.numeric != Numeric::Srgb
    }

    /// Whether the triangles of an acceleration structure may have vertices of this format.
    pub fn holds_positions(self) -> bool {
        let is_number = matches!(self.info().numeric, Numeric::Unorm | Numeric::Snorm | Numeric::Sfloat);
        self.is_fetchable()
            && is_number
            && self.channel_count() >= 2
            && (8..=32).contains(&self.info().channels[0].bits)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.info().name)
    }
}

impl Wire for Format {
    const SIZE: usize = 1;

    fn encode(&self, bytes: &mut [u8]) {
        bytes[0] = self.0;
    }

    fn decode(bytes: &[u8]) -> Result<Format, DecodeError> {
        match bytes[0].into() {
            0 => Ok(Format::NONE),
            value => Format::from_code(value).ok_or(DecodeError::BadValue { name: "Format", value }),
        }
    }
}

const fn contains(name: &str, part: &str) -> bool {
    let (name, part) = (name.as_bytes(), part.as_bytes());
    let (mut start, mut matched) = (0, 0);
    while matched < part.len() && start + part.len() <= name.len() {
        (start, matched) =
            if name[start + matched] == part[matched] { (start, matched + 1) } else { (start + 1, 0) };
    }
    matched == part.len()
}

/// The value beside the first of `choices` that is part of `name`.
const fn named<T: Copy>(name: &str, mut choices: &[(&str, T)]) -> Option<T> {
    while let [(part, value), rest @ ..] = choices {
        if contains(name, part) {
            return Some(*value);
        }
        choices = rest;
    }
    None
}

const NUMERICS: &[(&str, Numeric)] = &[
    ("UNORM", Numeric::Unorm),
    ("SNORM", Numeric::Snorm),
    ("USCALED", Numeric::Uscaled),
    ("SSCALED", Numeric::Sscaled),
    ("UINT", Numeric::Uint),
    ("SINT", Numeric::Sint),
    ("SRGB", Numeric::Srgb),
    ("UFLOAT", Numeric::Ufloat),
    ("SFLOAT", Numeric::Sfloat),
];

const BLOCKS: &[(&str, (Compression, u32))] = &[
    ("BC1_RGB_", (Compression::Bc1Opaque, 8)),
    ("BC1", (Compression::Bc1, 8)),
    ("BC2", (Compression::Bc2, 16)),
    ("BC3", (Compression::Bc3, 16)),
    ("BC4", (Compression::Bc4, 8)),
    ("BC5", (Compression::Bc5, 16)),
    ("BC6", (Compression::Bc6, 16)),
    ("BC7", (Compression::Bc7, 16)),
    ("ETC2_R8G8B8_", (Compression::Etc2Opaque, 8)),
    ("ETC2_R8G8B8A1", (Compression::Etc2PunchThrough, 8)),
    ("ETC2", (Compression::Etc2, 16)),
    ("EAC_R11_", (Compression::EacRed, 8)),
    ("EAC", (Compression::EacRedGreen, 16)),
    ("ASTC", (Compression::Astc, 16)),
];

/// The sides that an ASTC format's name may give, as in `ASTC_10X5_`.
const BLOCK_WIDTHS: &[(&str, u32)] =
    &[("_4X", 4), ("_5X", 5), ("_6X", 6), ("_8X", 8), ("_10X", 10), ("_12X", 12)];
const BLOCK_HEIGHTS: &[(&str, u32)] =
    &[("X4_", 4), ("X5_", 5), ("X6_", 6), ("X8_", 8), ("X10_", 10), ("X12_", 12)];

const fn describe(name: &'static str) -> FormatInfo {
    let numeric = named(name, NUMERICS).expect("a format's name has its numeric kind");
    let mut info = FormatInfo { name, numeric, ..NO_FORMAT };
    if let Some((compression, bytes)) = named(name, BLOCKS) {
        let block = match (named(name, BLOCK_WIDTHS), named(name, BLOCK_HEIGHTS)) {
            (Some(width), Some(height)) => [width, height],
            _ => [4; 2],
        };
        return FormatInfo { compression: Some(compression), bytes, block, ..info };
    }
    // Packed formats name the fields of each word from the top bit down, the others from the first byte up.
    let packed_bits = named(name, &[("PACK8", 8), ("PACK16", 16), ("PACK32", 32)]);
    let (mut text, mut used) = (name.as_bytes(), 0);
    loop {
        let (letter, bits, rest) = match text {
            [b'_', rest @ ..] => (b'_', 0, rest),
            [letter, tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] => {
                (*letter, (*tens - b'0') * 10 + (*ones - b'0'), rest)
            }
            [letter, ones @ b'0'..=b'9', rest @ ..] => (*letter, *ones - b'0', rest),
            _ => break,
        };
        let shift = match packed_bits {
            Some(word) => used / word * word + word - used % word - bits,
            None => used,
        };
        let channel = Channel { shift, bits };
        match letter {
            b'R' => info.channels[0] = channel,
            b'G' => info.channels[1] = channel,
            b'B' => info.channels[2] = channel,
            b'A' => info.channels[3] = channel,
            b'E' => info.shared_exponent = channel,
            b'D' => (info.channels[0], info.aspect) = (channel, Aspect::Depth),
            b'S' => (info.channels[0], info.aspect) = (channel, Aspect::Stencil),
            _ => {}
        }
        (text, used) = (rest, used + bits);
    }
    info.bytes = used as u32 / 8;
    info
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(format: Format) -> [(u8, u8); 4] {
        format.info().channels.map(|channel| (channel.shift, channel.bits))
    }

    #[test]
    fn layouts_follow_the_vulkan_specification() {
        assert_eq!(fields(Format::B8G8R8A8_SRGB), [(16, 8), (8, 8), (0, 8), (24, 8)]);
        assert_eq!(fields(Format::R5G6B5_UNORM_PACK16), [(11, 5), (5, 6), (0, 5), (0, 0)]);
        assert_eq!(fields(Format::A2B10G10R10_UINT_PACK32), [(0, 10), (10, 10), (20, 10), (30, 2)]);
        assert_eq!(fields(Format::X8_D24_UNORM_PACK32)[0], (0, 24));
        assert_eq!(Format::E5B9G9R9_UFLOAT_PACK32.info().shared_exponent, Channel { shift: 27, bits: 5 });
        assert_eq!(fields(Format::R10X6G10X6_UNORM_2PACK16), [(6, 10), (22, 10), (0, 0), (0, 0)]);
        assert_eq!(Format::ASTC_10X5_SRGB_BLOCK.blocks_in([21, 10]), [3, 2]);
        assert_eq!(Format::S8_UINT.info().aspect, Aspect::Stencil);
        let sizes = [Format::R32G32B32A32_SFLOAT, Format::R16G16B16_SNORM, Format::BC4_SNORM_BLOCK]
            .map(Format::bytes);
        assert_eq!(sizes, [16, 6, 8]);
    }

    #[test]
    fn unknown_codes_are_refused() {
        assert_eq!(Format::from_code(37), Some(Format::R8G8B8A8_UNORM));
        assert_eq!(Format::decode(&[200]), Err(DecodeError::BadValue { name: "Format", value: 200 }));
    }
}
