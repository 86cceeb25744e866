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
}

records! {
    /// A range of GPU memory; also the descriptor of a uniform or storage buffer.
    #[derive(Eq, Hash)]
    Range { address: u64, size: u64 }

    /// A view of one plane. The shader says whether it is addressed as 1D, 2D, 3D or cube.
    #[derive(Eq, Hash)]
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
    }
}
