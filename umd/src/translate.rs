//! Plain Vulkan values in the hardware's terms, and back.

use std::ffi::c_char;

use ash::vk;
use tuff_spec::packet::{BindPoint, Stage};
use tuff_spec::state::Rect;
use tuff_spec::{Format, descriptor, state};

use crate::error::{Result, misuse, require};

/// A Vulkan enum that has a counterpart in the hardware.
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
    BlendOverlapEXT => state::BlendOverlap,
    CompareOp => state::CompareOp,
    ComponentSwizzle => descriptor::Swizzle,
    CullModeFlags => state::CullMode,
    DepthBiasRepresentationEXT => state::BiasUnit,
    Filter => descriptor::Filter,
    ImageTiling => tuff_spec::layout::Tiling,
    LogicOp => state::LogicOp,
    PolygonMode => state::PolygonMode,
    PrimitiveTopology => state::Topology,
    SamplerAddressMode => descriptor::AddressMode,
    SamplerMipmapMode => descriptor::Filter,
    SamplerReductionMode => descriptor::Reduction,
    SamplerYcbcrModelConversion => descriptor::YcbcrModel,
    StencilOp => state::StencilOp,
}

impl Translate for vk::PipelineBindPoint {
    type Hardware = BindPoint;

    fn translate(self) -> Result<BindPoint> {
        match self {
            Self::GRAPHICS => Ok(BindPoint::Graphics),
            Self::COMPUTE => Ok(BindPoint::Compute),
            Self::RAY_TRACING_KHR => Ok(BindPoint::RayTracing),
            _ => Err(misuse!("{} is not a supported VkPipelineBindPoint", self.as_raw())),
        }
    }
}

impl Translate for vk::IndexType {
    type Hardware = state::IndexType;

    fn translate(self) -> Result<state::IndexType> {
        match self {
            Self::UINT8_EXT => Ok(state::IndexType::U8),
            Self::UINT16 => Ok(state::IndexType::U16),
            Self::UINT32 => Ok(state::IndexType::U32),
            _ => Err(misuse!("index type {self:?} is not supported")),
        }
    }
}

impl Translate for vk::ShaderStageFlags {
    type Hardware = Stage;

    fn translate(self) -> Result<Stage> {
        let found = Stage::ALL.iter().copied().find(|&stage| stage_flag(stage) == self);
        found.ok_or_else(|| misuse!("shader stage {self:?} is not supported"))
    }
}

pub fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Flags;
    match stage {
        Stage::Vertex => Flags::VERTEX,
        Stage::TessControl => Flags::TESSELLATION_CONTROL,
        Stage::TessEval => Flags::TESSELLATION_EVALUATION,
        Stage::Geometry => Flags::GEOMETRY,
        Stage::Task => Flags::TASK_EXT,
        Stage::Mesh => Flags::MESH_EXT,
        Stage::Fragment => Flags::FRAGMENT,
        Stage::Compute => Flags::COMPUTE,
        Stage::RayGeneration => Flags::RAYGEN_KHR,
        Stage::Miss => Flags::MISS_KHR,
        Stage::ClosestHit => Flags::CLOSEST_HIT_KHR,
        Stage::AnyHit => Flags::ANY_HIT_KHR,
        Stage::Intersection => Flags::INTERSECTION_KHR,
        Stage::Callable => Flags::CALLABLE_KHR,
    }
}

/// The hardware numbers the formats of Vulkan 1.0 as Vulkan does.
pub fn format(format: vk::Format) -> Option<Format> {
    match format {
        vk::Format::A4R4G4B4_UNORM_PACK16 => Some(Format::A4R4G4B4_UNORM_PACK16),
        vk::Format::A4B4G4R4_UNORM_PACK16 => Some(Format::A4B4G4R4_UNORM_PACK16),
        vk::Format::A1B5G5R5_UNORM_PACK16_KHR => Some(Format::A1B5G5R5_UNORM_PACK16),
        vk::Format::A8_UNORM_KHR => Some(Format::A8_UNORM),
        vk::Format::R10X6_UNORM_PACK16 => Some(Format::R10X6_UNORM_PACK16),
        vk::Format::R10X6G10X6_UNORM_2PACK16 => Some(Format::R10X6G10X6_UNORM_2PACK16),
        vk::Format::R12X4_UNORM_PACK16 => Some(Format::R12X4_UNORM_PACK16),
        vk::Format::R12X4G12X4_UNORM_2PACK16 => Some(Format::R12X4G12X4_UNORM_2PACK16),
        // Shaders join the two words.
        vk::Format::R64_UINT | vk::Format::R64_SINT => Some(Format::R32G32_UINT),
        _ if !(vk::Format::UNDEFINED..=vk::Format::ASTC_12X12_SRGB_BLOCK).contains(&format) => None,
        _ => Format::from_code(format.as_raw() as u32),
    }
}

impl Translate for vk::Format {
    type Hardware = Format;

    fn translate(self) -> Result<Format> {
        format(self).ok_or_else(|| misuse!("format {self:?} is not supported"))
    }
}

pub fn swizzle(
    vk::ComponentMapping { r, g, b, a }: vk::ComponentMapping,
) -> Result<[descriptor::Swizzle; 4]> {
    Ok([r.translate()?, g.translate()?, b.translate()?, a.translate()?])
}

/// A member that is ignored may hold anything.
pub fn unless_ignored<T: Default>(value: Result<T>, is_ignored: bool) -> Result<T> {
    if is_ignored { Ok(value.unwrap_or_default()) } else { value }
}

pub fn sample_count(flags: vk::SampleCountFlags) -> Result<u8> {
    let samples = flags.as_raw();
    require!(
        tuff_spec::limits::SAMPLE_COUNTS.map(u32::from).contains(&samples),
        "rasterisation with {samples} samples is not supported"
    );
    Ok(samples as u8)
}

pub fn is_on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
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
pub fn fixed_text<const N: usize>(text: impl AsRef<[u8]>) -> [c_char; N] {
    let mut field = [0; N];
    field[..N - 1].iter_mut().zip(text.as_ref()).for_each(|(to, &byte)| *to = byte as c_char);
    field
}
