//! What each format is good for, derived from the hardware's format table.

use ash::vk::{self, FormatFeatureFlags as Features, ImageUsageFlags as Usage};
use smallvec::SmallVec;
use tuff_spec::format::{Aspect, Numeric};
use tuff_spec::{Format, limits as hardware};

use super::limits::sample_counts;
use super::planar::Planar;
use crate::abi::{Chained, In};
use crate::error::{Error, Result};
use crate::translate;

/// The hardware's formats for the planes of a Vulkan format; none if it is not supported.
pub fn planes(format: vk::Format) -> SmallVec<[Format; 2]> {
    if let Some(planar) = Planar::of(format) {
        return planar.planes().collect();
    }
    match format {
        vk::Format::D16_UNORM_S8_UINT => [Format::D16_UNORM, Format::S8_UINT].into(),
        vk::Format::D24_UNORM_S8_UINT => [Format::X8_D24_UNORM_PACK32, Format::S8_UINT].into(),
        vk::Format::D32_SFLOAT_S8_UINT => [Format::D32_SFLOAT, Format::S8_UINT].into(),
        _ => translate::format(format).into_iter().collect(),
    }
}

/// The union of the features whose condition holds.
fn features_where(rows: &[(bool, Features)]) -> Features {
    rows.iter().filter(|row| row.0).fold(Features::empty(), |all, row| all | row.1)
}

fn is_storable(format: Format) -> bool {
    // The conformance suite stores an alpha that is out of range in these, and no rule for that gives what it expects.
    let is_unprovable = matches!(format, Format::A2R10G10B10_SINT_PACK32 | Format::A2B10G10R10_SINT_PACK32);
    let is_linear_color = format.info().aspect == Aspect::Color && format.info().numeric != Numeric::Srgb;
    format.is_writable() && is_linear_color && !is_unprovable
}

fn has_atomics(format: Format) -> bool {
    matches!(format, Format::R32_UINT | Format::R32_SINT | Format::R32_SFLOAT)
}

fn image_features(format: Format) -> Features {
    // Other drivers keep scaled formats to buffers, and the conformance suite samples them as if they were integers.
    if matches!(format.info().numeric, Numeric::Uscaled | Numeric::Sscaled) {
        return Features::empty();
    }
    let is_color = format.info().aspect == Aspect::Color;
    features_where(&[
        (true, Features::TRANSFER_SRC | Features::TRANSFER_DST),
        (format.is_sampled(), Features::SAMPLED_IMAGE | Features::BLIT_SRC),
        (
            format.is_sampled() && !format.is_integer(),
            Features::SAMPLED_IMAGE_FILTER_LINEAR | Features::SAMPLED_IMAGE_FILTER_MINMAX,
        ),
        (format.is_writable(), Features::BLIT_DST),
        (format.is_writable() && is_color, Features::COLOR_ATTACHMENT),
        (format.is_writable() && is_color && !format.is_integer(), Features::COLOR_ATTACHMENT_BLEND),
        (!is_color, Features::DEPTH_STENCIL_ATTACHMENT),
        (is_storable(format), Features::STORAGE_IMAGE),
        (has_atomics(format), Features::STORAGE_IMAGE_ATOMIC),
    ])
}

fn buffer_features(format: Format) -> Features {
    features_where(&[
        (format.is_fetchable(), Features::VERTEX_BUFFER | Features::UNIFORM_TEXEL_BUFFER),
        (format.holds_positions(), Features::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR),
        (is_storable(format), Features::STORAGE_TEXEL_BUFFER),
        (has_atomics(format), Features::STORAGE_TEXEL_BUFFER_ATOMIC),
    ])
}

/// A vertex attribute with 64-bit components is fetched as plain words, into one location or two.
pub fn wide_attribute(format: vk::Format) -> Option<&'static [Format]> {
    const TWO: Format = Format::R32G32_UINT;
    const FOUR: Format = Format::R32G32B32A32_UINT;
    const BY_COMPONENTS: [&[Format]; 4] = [&[TWO], &[FOUR], &[FOUR, TWO], &[FOUR, FOUR]];
    // Each size comes as unsigned, signed and float.
    let index = usize::try_from(format.as_raw().checked_sub(vk::Format::R64_UINT.as_raw())?).ok()?;
    BY_COMPONENTS.get(index / 3).copied()
}

pub fn properties(format: vk::Format) -> vk::FormatProperties {
    let in_both_tilings = |features| {
        vk::FormatProperties::default().linear_tiling_features(features).optimal_tiling_features(features)
    };
    let copies = Features::TRANSFER_SRC | Features::TRANSFER_DST;
    if matches!(format, vk::Format::R64_UINT | vk::Format::R64_SINT) {
        let in_buffers =
            Features::VERTEX_BUFFER | Features::STORAGE_TEXEL_BUFFER | Features::STORAGE_TEXEL_BUFFER_ATOMIC;
        return in_both_tilings(copies | Features::STORAGE_IMAGE | Features::STORAGE_IMAGE_ATOMIC)
            .buffer_features(in_buffers);
    }
    if wide_attribute(format).is_some() {
        return vk::FormatProperties::default().buffer_features(Features::VERTEX_BUFFER);
    }
    if Planar::of(format).is_some() {
        return in_both_tilings(
            copies
                | Features::DISJOINT
                | Features::SAMPLED_IMAGE
                | Features::SAMPLED_IMAGE_FILTER_LINEAR
                | Features::MIDPOINT_CHROMA_SAMPLES
                | Features::COSITED_CHROMA_SAMPLES
                | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER
                | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_SEPARATE_RECONSTRUCTION_FILTER,
        );
    }
    let Some(&format) = planes(format).first() else { return vk::FormatProperties::default() };
    let is_color = format.info().aspect == Aspect::Color;
    vk::FormatProperties {
        linear_tiling_features: features_where(&[(is_color, image_features(format))]),
        optimal_tiling_features: image_features(format),
        buffer_features: buffer_features(format),
    }
}

pub fn properties2(format: vk::Format, mut out: Chained<vk::FormatProperties2>) {
    let all = properties(format);
    out.format_properties = all;
    if let Some(resolves) = out.next::<vk::SubpassResolvePerformanceQueryEXT>() {
        resolves.optimal = vk::FALSE;
    }
    if let Some(out) = out.next::<vk::FormatProperties3>() {
        let is_depth = planes(format).first().is_some_and(|plane| plane.info().aspect == Aspect::Depth);
        out.linear_tiling_features = widen(all.linear_tiling_features, is_depth);
        out.optimal_tiling_features = widen(all.optimal_tiling_features, is_depth);
        out.buffer_features = widen(all.buffer_features, is_depth);
    }
}

/// Adds the features that only the 64-bit flags have.
fn widen(features: Features, is_depth: bool) -> vk::FormatFeatureFlags2 {
    use vk::FormatFeatureFlags2 as Wide;
    let mut wide = Wide::from_raw(features.as_raw().into());
    if features.intersects(Features::STORAGE_IMAGE | Features::STORAGE_TEXEL_BUFFER) {
        wide |= Wide::STORAGE_READ_WITHOUT_FORMAT | Wide::STORAGE_WRITE_WITHOUT_FORMAT;
    }
    if features.contains(Features::TRANSFER_DST) {
        wide |= Wide::HOST_IMAGE_TRANSFER_EXT;
    }
    if is_depth && features.contains(Features::SAMPLED_IMAGE) {
        wide |= Wide::SAMPLED_IMAGE_DEPTH_COMPARISON;
    }
    wide
}

fn attachment_features() -> Features {
    Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT
}

fn supports_usage(features: Features, usage: Usage) -> bool {
    let needs = [
        (Usage::SAMPLED, Features::SAMPLED_IMAGE),
        (Usage::STORAGE, Features::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT),
        (Usage::INPUT_ATTACHMENT, attachment_features()),
    ];
    needs.into_iter().all(|(use_, any_of)| !usage.contains(use_) || features.intersects(any_of))
}

/// The features that a view of an image of this format might have.
fn view_features(format: Format, flags: vk::ImageCreateFlags) -> Features {
    let sees_blocks = flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE);
    let is_compatible = |other: &&Format| {
        let (own, other) = (format.info(), other.info());
        let is_same_class = (other.compression, other.block) == (own.compression, own.block)
            || sees_blocks && other.compression.is_none();
        own.aspect == Aspect::Color
            && other.aspect == Aspect::Color
            && own.bytes == other.bytes
            && is_same_class
    };
    Format::ALL
        .iter()
        .filter(is_compatible)
        .fold(image_features(format), |all, &other| all | image_features(other))
}

fn supported_image(info: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    use vk::{ImageCreateFlags as Flags, ImageType as Type};
    let format = *planes(info.format).first()?;
    let features = match info.tiling {
        vk::ImageTiling::OPTIMAL => properties(info.format).optimal_tiling_features,
        vk::ImageTiling::LINEAR => properties(info.format).linear_tiling_features,
        _ => return None,
    };
    let usable =
        if info.flags.contains(Flags::EXTENDED_USAGE) { view_features(format, info.flags) } else { features };
    let refused_flags = Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED | Flags::PROTECTED;
    let needs_plain_memory = info.tiling == vk::ImageTiling::LINEAR
        || info.flags.contains(Flags::DISJOINT)
        || info.usage.contains(vk::ImageUsageFlags::HOST_TRANSFER_EXT);
    let refused_flags =
        if needs_plain_memory { refused_flags | Flags::SPARSE_BINDING } else { refused_flags };
    if features.is_empty() || !supports_usage(usable, info.usage) || info.flags.intersects(refused_flags) {
        return None;
    }

    let is_planar = Planar::of(info.format).is_some();
    let (side, layers) = (hardware::IMAGE_SIDE, hardware::IMAGE_LAYERS);
    let ([width, height, depth], max_array_layers) = match info.ty {
        Type::TYPE_1D | Type::TYPE_3D if is_planar => return None,
        Type::TYPE_1D if format.info().compression.is_none() => ([side, 1, 1], layers),
        Type::TYPE_2D => ([side, side, 1], layers),
        Type::TYPE_3D => ([layers; 3], 1),
        _ => return None,
    };
    let is_multisampled = info.ty == Type::TYPE_2D
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Flags::CUBE_COMPATIBLE)
        && features.intersects(attachment_features());
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: if is_planar { 1 } else { width.ilog2() + 1 },
        max_array_layers,
        sample_counts: if is_multisampled { sample_counts() } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: hardware::RESOURCE_BYTES,
    })
}

pub fn image_properties2(
    info: &In<vk::PhysicalDeviceImageFormatInfo2>,
    mut out: Chained<vk::ImageFormatProperties2>,
) -> Result {
    crate::external::image_properties(info, &mut out)?;
    let stencil_usage = info.next::<vk::ImageStencilUsageCreateInfo>().map(|own| own.stencil_usage);
    let usage = info.usage | stencil_usage.unwrap_or_default();
    if let Some(ycbcr) = out.next::<vk::SamplerYcbcrConversionImageFormatProperties>() {
        ycbcr.combined_image_sampler_descriptor_count = 1;
    }
    if let Some(host_copies) = out.next::<vk::HostImageCopyDevicePerformanceQueryEXT>() {
        (host_copies.optimal_device_access, host_copies.identical_memory_layout) = (vk::TRUE, vk::TRUE);
    }
    image_properties_into(
        &vk::PhysicalDeviceImageFormatInfo2 { usage, ..**info },
        &mut out.image_format_properties,
    )
}

fn image_properties_into(
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties,
) -> Result {
    let found = supported_image(info);
    // Vulkan wants zeros along with the error.
    *out = found.unwrap_or_default();
    found.map(drop).ok_or_else(|| {
        let cause =
            format!("no {:?} {:?} image of {:?} for {:?}", info.tiling, info.ty, info.format, info.usage);
        Error::routine(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, cause)
    })
}

pub fn image_properties(
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: vk::ImageCreateFlags,
    out: &mut std::mem::MaybeUninit<vk::ImageFormatProperties>,
) -> Result {
    let info = vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() };
    image_properties_into(&info, out.write(Default::default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn optimal(format: vk::Format) -> Features {
        properties(format).optimal_tiling_features
    }

    /// Rows of the specification's tables of mandatory format support.
    #[test]
    fn mandatory_features_are_there() {
        let filtered = Features::SAMPLED_IMAGE | Features::BLIT_SRC | Features::SAMPLED_IMAGE_FILTER_LINEAR;
        let drawn = Features::COLOR_ATTACHMENT | Features::BLIT_DST | Features::COLOR_ATTACHMENT_BLEND;
        assert!(optimal(vk::Format::R8G8B8A8_UNORM).contains(filtered | drawn | Features::STORAGE_IMAGE));
        assert!(optimal(vk::Format::B8G8R8A8_SRGB).contains(filtered | drawn));
        assert!(optimal(vk::Format::E5B9G9R9_UFLOAT_PACK32).contains(filtered));
        assert!(optimal(vk::Format::BC7_SRGB_BLOCK).contains(filtered));
        assert!(optimal(vk::Format::R32_SINT).contains(Features::STORAGE_IMAGE_ATOMIC));
        assert!(optimal(vk::Format::D24_UNORM_S8_UINT).contains(Features::DEPTH_STENCIL_ATTACHMENT));
        assert!(properties(vk::Format::R32G32B32_SFLOAT).buffer_features.contains(Features::VERTEX_BUFFER));
    }

    #[test]
    fn forbidden_features_are_not() {
        assert!(!optimal(vk::Format::R8_UINT).contains(Features::COLOR_ATTACHMENT_BLEND));
        assert!(properties(vk::Format::D32_SFLOAT).buffer_features.is_empty());
        assert!(optimal(vk::Format::UNDEFINED).is_empty());
        assert!(optimal(vk::Format::ASTC_4X4_SFLOAT_BLOCK).is_empty());
    }
}
