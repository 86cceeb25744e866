//! Multi-planar formats, in terms of the hardware's formats for their planes.

use ash::vk::Format as Vk;
use tuff_spec::Format;

/// Whether chroma has half the texels across and down, for 4:2:0, 4:2:2 and 4:4:4.
const SUBSAMPLINGS: [[bool; 2]; 3] = [[true, true], [true, false], [false, false]];

/// A format for each subsampling, and the formats of luma and of chroma that they share.
const FAMILIES: [([Vk; 3], [Format; 2]); 8] = [
    (
        [Vk::G8_B8_R8_3PLANE_420_UNORM, Vk::G8_B8_R8_3PLANE_422_UNORM, Vk::G8_B8_R8_3PLANE_444_UNORM],
        [Format::R8_UNORM, Format::R8_UNORM],
    ),
    (
        [Vk::G8_B8R8_2PLANE_420_UNORM, Vk::G8_B8R8_2PLANE_422_UNORM, Vk::G8_B8R8_2PLANE_444_UNORM],
        [Format::R8_UNORM, Format::R8G8_UNORM],
    ),
    (
        [
            Vk::G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16,
            Vk::G10X6_B10X6_R10X6_3PLANE_422_UNORM_3PACK16,
            Vk::G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16,
        ],
        [Format::R10X6_UNORM_PACK16, Format::R10X6_UNORM_PACK16],
    ),
    (
        [
            Vk::G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16,
            Vk::G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16,
            Vk::G10X6_B10X6R10X6_2PLANE_444_UNORM_3PACK16,
        ],
        [Format::R10X6_UNORM_PACK16, Format::R10X6G10X6_UNORM_2PACK16],
    ),
    (
        [
            Vk::G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16,
            Vk::G12X4_B12X4_R12X4_3PLANE_422_UNORM_3PACK16,
            Vk::G12X4_B12X4_R12X4_3PLANE_444_UNORM_3PACK16,
        ],
        [Format::R12X4_UNORM_PACK16, Format::R12X4_UNORM_PACK16],
    ),
    (
        [
            Vk::G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16,
            Vk::G12X4_B12X4R12X4_2PLANE_422_UNORM_3PACK16,
            Vk::G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16,
        ],
        [Format::R12X4_UNORM_PACK16, Format::R12X4G12X4_UNORM_2PACK16],
    ),
    (
        [
            Vk::G16_B16_R16_3PLANE_420_UNORM,
            Vk::G16_B16_R16_3PLANE_422_UNORM,
            Vk::G16_B16_R16_3PLANE_444_UNORM,
        ],
        [Format::R16_UNORM, Format::R16_UNORM],
    ),
    (
        [Vk::G16_B16R16_2PLANE_420_UNORM, Vk::G16_B16R16_2PLANE_422_UNORM, Vk::G16_B16R16_2PLANE_444_UNORM],
        [Format::R16_UNORM, Format::R16G16_UNORM],
    ),
];

#[derive(Clone, Copy)]
pub struct Planar {
    pub luma: Format,
    pub chroma: Format,
    pub is_subsampled: [bool; 2],
}

impl Planar {
    pub fn of(format: Vk) -> Option<Planar> {
        FAMILIES.iter().find_map(|&(members, [luma, chroma])| {
            let place = members.iter().position(|&member| member == format)?;
            Some(Planar { luma, chroma, is_subsampled: SUBSAMPLINGS[place] })
        })
    }

    pub fn planes(self) -> impl Iterator<Item = Format> {
        [self.luma].into_iter().chain(std::iter::repeat_n(self.chroma, 2 / self.chroma.channel_count()))
    }
}
