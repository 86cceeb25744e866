//! Plain Vulkan values in the hardware's terms, and back.

use std::ffi::c_char;

use ash::vk;
use tuff_spec::state::Rect;
use tuff_spec::{descriptor, state};

use crate::error::{Result, misuse, require};

/// A Vulkan enum whose counterpart in the hardware has the same numbers.
pub trait Translate {
    type Hardware;
    fn translate(self) -> Result<Self::Hardware>;
}

macro_rules! same_numbers {
    ($($vulkan:ident => $hardware:ty,)*) => {$(
        impl Translate for vk::$vulkan {
            type Hardware = $hardware;

            fn translate(self) -> Result<$hardware> {
                let code = self.as_raw() as u32;
                <$hardware>::from_code(code)
                    .ok_or_else(|| misuse!("{code} is not a supported Vk{}", stringify!($vulkan)))
            }
        }
    )*};
}

same_numbers! {
    BlendFactor => state::BlendFactor,
    BlendOp => state::BlendOp,
    CompareOp => state::CompareOp,
    ComponentSwizzle => descriptor::Swizzle,
    CullModeFlags => state::CullMode,
    Filter => descriptor::Filter,
    Format => tuff_spec::Format,
    ImageTiling => tuff_spec::layout::Tiling,
    LogicOp => state::LogicOp,
    PipelineBindPoint => tuff_spec::packet::BindPoint,
    PolygonMode => state::PolygonMode,
    PrimitiveTopology => state::Topology,
    SamplerAddressMode => descriptor::AddressMode,
    SamplerMipmapMode => descriptor::Filter,
    StencilOp => state::StencilOp,
}

pub fn rect(vk::Rect2D { offset, extent }: vk::Rect2D) -> Rect {
    Rect { x: offset.x, y: offset.y, width: extent.width, height: extent.height }
}

/// `index` as the hardware holds it, if there are that many of the `things`.
pub fn index_below(index: u32, limit: usize, things: &str) -> Result<u8> {
    require!((index as usize) < limit, "there are only {limit} {things}, so none has index {index}");
    Ok(index as u8)
}

/// The `count` indices from `first` on, if there are that many of the `things`.
pub fn indices_below(first: u32, count: usize, limit: usize, things: &str) -> Result<std::ops::Range<usize>> {
    let indices = first as usize..first as usize + count;
    require!(indices.end <= limit, "there are only {limit} {things}, but {indices:?} are named");
    Ok(indices)
}

/// A zero-terminated text in an array, cut short if it does not fit.
pub fn fixed_text<const N: usize>(text: &[u8]) -> [c_char; N] {
    std::array::from_fn(|index| text.get(index).filter(|_| index + 1 < N).map_or(0, |&byte| byte as c_char))
}
