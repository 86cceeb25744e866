//! Descriptors: what shaders find in descriptor tables. All zeros is a null descriptor, which reads as zero.
//!
//! Enums are numbered as in Vulkan.

use crate::Format;
use crate::layout::ImageLayout;
use crate::wire::{enums, records};

enums! {
    Swizzle { Identity, Zero, One, R, G, B, A }
    Filter { Nearest, Linear }
    CompareOp { Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always }
    /// How a filter combines the texels that have a weight.
    Reduction { Average, Min, Max }
    AddressMode { Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge }
    YcbcrModel { RgbIdentity, YcbcrIdentity, Bt709, Bt601, Bt2020 }
}

records! {
    /// A range of GPU memory; also the descriptor of a uniform or storage buffer.
    #[derive(Eq, Hash)]
    Range { address: u64, size: u64 }

    /// The planes of a multi-planar image after its first, which holds green or luma.
    #[derive(Eq, Hash)]
    ChromaPlanes {
        /// None if there are no such planes. With two channels, one plane holds blue and red; else each has its own.
        format: Format,
        addresses: [u64; 2],
        /// Whether they have half the texels across, and down.
        is_subsampled: [bool; 2],
    }

    /// A view of one plane, or of those of a multi-planar image. The shader says whether it is addressed as 1D, 2D, 3D or cube.
    ImageDescriptor {
        /// The start of the whole plane, or of a texel buffer's range.
        address: u64,
        /// For a texel buffer, only `extent[0]` counts: the number of texels, which lie packed.
        layout: ImageLayout,
        /// Its blocks are as large as the layout's. If only the layout's are compressed, each is one texel.
        format: Format,
        swizzle: [Swizzle; 4],
        first_level: u8,
        levels: u8,
        /// Layers, or the depth slices of a 3D image that is seen as an array.
        first_layer: u16,
        layers: u16,
        /// A 3D view has only the depth slices that `first_layer` and `layers` name.
        is_sliced: bool,
        /// No finer level is read. It counts from `first_level`.
        min_lod: f32,
        chroma: ChromaPlanes,
    }

    /// Vulkan's sampler Y'CbCr conversion.
    #[derive(Eq, Hash)]
    YcbcrConversion {
        is_enabled: bool,
        model: YcbcrModel,
        is_narrow_range: bool,
        swizzle: [Swizzle; 4],
        /// Across and down: a chroma sample lies on the even luma sample, and not midway between two.
        is_cosited: [bool; 2],
        chroma_filter: Filter,
    }

    SamplerDescriptor {
        mag_filter: Filter,
        min_filter: Filter,
        mip_filter: Filter,
        address_modes: [AddressMode; 3],
        reduction: Reduction,
        compare: CompareOp,
        is_unnormalized: bool,
        /// Anisotropic filtering is on if this is above one.
        max_anisotropy: f32,
        lod_bias: f32,
        min_lod: f32,
        max_lod: f32,
        /// The bits of four floats, or four integers for an integer image.
        border: [u32; 4],
        /// Each face of a cube is addressed by itself, with the address modes.
        has_cube_seams: bool,
        ycbcr: YcbcrConversion,
    }
}

impl ImageDescriptor {
    /// The address and the layout of each chroma plane.
    pub fn chroma_planes(&self) -> impl Iterator<Item = (u64, ImageLayout)> {
        let ChromaPlanes { format, addresses, is_subsampled } = self.chroma;
        let layout = self.layout.subsampled(format, is_subsampled);
        let count = if format.is_none() { 0 } else { 2 / format.channel_count().clamp(1, 2) };
        addresses.into_iter().take(count).map(move |address| (address, layout))
    }
}
