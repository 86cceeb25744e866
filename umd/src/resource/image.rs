//! Images: one plane, or a depth plane followed by a stencil plane.

use ash::vk::{self, Handle};
use smallvec::SmallVec;
use tuff_spec::format::Aspect;
use tuff_spec::layout::{ImageLayout, Surface};
use tuff_spec::limits::{IMAGE_LAYERS, IMAGE_SIDE, RESOURCE_BYTES, SAMPLE_COUNTS};

use super::memory::{Binding, DeviceMemory, bind_each, too_large};
use crate::abi::{Chained, In, Obj};
use crate::error::{Error, Result, misuse, require};
use crate::physical::formats;
use crate::physical::limits::RESOURCE_ALIGNMENT;
use crate::translate::Translate;

pub struct Image {
    pub binding: Binding,
    pub is_volume: bool,
    planes: SmallVec<[Plane; 2]>,
}

#[derive(Clone, Copy)]
pub struct Plane {
    pub layout: ImageLayout,
    /// From the start of the image, or, in a plane from [`Obj::bound_planes`], from that of the address space.
    pub offset: u64,
}

impl Plane {
    pub fn aspect(&self) -> vk::ImageAspectFlags {
        match self.layout.format.info().aspect {
            Aspect::Color => vk::ImageAspectFlags::COLOR,
            Aspect::Depth => vk::ImageAspectFlags::DEPTH,
            Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
        }
    }

    /// One level, with all its layers or depth slices.
    pub fn level(&self, level: u32) -> Result<Surface> {
        let surface = self.layout.surfaces(self.offset).nth(level as usize);
        surface.ok_or_else(|| misuse!("the image has {} level(s), so no level {level}", self.layout.levels))
    }
}

/// The `count` of `total` levels or layers from `first` on, where a count of `!0` means the rest.
pub fn subrange(first: u32, count: u32, total: u32, things: &str) -> Result<std::ops::Range<u32>> {
    let count = if count == vk::REMAINING_ARRAY_LAYERS { total.saturating_sub(first) } else { count };
    require!(
        first < total && (1..=total - first).contains(&count),
        "{count} {things} from {first} on are not among the image's {total}"
    );
    Ok(first..first + count)
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo) -> Result<Image> {
        let image = Image::lay_out(info)?;
        let (size, vk::Extent3D { width, height, depth }) = (image.binding.size(), info.extent);
        if !image.planes.iter().all(|plane| plane.layout.is_within_limits()) {
            return Err(too_large(size, "maxResourceSize", RESOURCE_BYTES));
        }
        tracing::debug!(
            target: "api",
            "new {width}x{height}x{depth} {:?} image: {} level(s), {} layer(s), {} sample(s), {size} bytes",
            info.format, info.mip_levels, info.array_layers, info.samples.as_raw()
        );
        Ok(image)
    }

    /// The result may be too large to make.
    fn lay_out(info: &vk::ImageCreateInfo) -> Result<Image> {
        let formats = formats::planes(info.format);
        if formats.is_empty() {
            let cause = format!("format {:?} is not supported", info.format);
            return Err(Error::new(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, cause));
        }
        let (mut planes, mut size) = (SmallVec::new(), 0);
        for format in formats {
            let layout = plane_layout(info, format)?;
            planes.push(Plane { layout, offset: size });
            size += layout.size().next_multiple_of(RESOURCE_ALIGNMENT);
        }
        Ok(Image {
            binding: Binding::new(size),
            is_volume: info.image_type == vk::ImageType::TYPE_3D,
            planes,
        })
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        self.binding.requirements()
    }

    pub fn requirements2(
        info: &In<vk::ImageMemoryRequirementsInfo2>,
        out: Chained<vk::MemoryRequirements2>,
    ) -> Result {
        info.get_image().map(|image| image.binding.requirements2(out))
    }

    pub fn create(info: &In<vk::ImageCreateInfo>) -> Result<Image> {
        Image::new(&effective(info))
    }

    pub fn requirements_of(
        info: &In<vk::DeviceImageMemoryRequirements>,
        out: Chained<vk::MemoryRequirements2>,
    ) -> Result {
        Image::lay_out(&effective(info.info()?)).map(|image| image.binding.requirements2(out))
    }

    pub fn bind(image: &Obj<Image>, memory: &DeviceMemory, offset: u64) -> Result {
        image.binding.bind(memory, offset, image)
    }

    pub fn bind_all(infos: &[In<vk::BindImageMemoryInfo>]) -> Result {
        bind_each(infos, |info| {
            if let Some(own) = info.next::<vk::BindImageMemorySwapchainInfoKHR>()
                && let Some(swapchain) = own.chain()?
            {
                return Image::bind(info.get_image()?, swapchain.memory(own.image_index)?, 0);
            }
            Image::bind(info.get_image()?, info.get_memory()?, info.memory_offset)
        })
    }

    pub fn subresource_layout2(
        &self,
        part: &vk::ImageSubresource2KHR,
        mut out: Chained<vk::SubresourceLayout2KHR>,
    ) -> Result {
        self.subresource_layout(&part.image_subresource).map(|layout| out.subresource_layout = layout)
    }

    pub fn subresource_layout_of(
        info: &In<vk::DeviceImageSubresourceInfoKHR>,
        out: Chained<vk::SubresourceLayout2KHR>,
    ) -> Result {
        Image::lay_out(&effective(info.info()?))?.subresource_layout2(info.part()?, out)
    }

    pub fn subresource_layout(&self, subresource: &vk::ImageSubresource) -> Result<vk::SubresourceLayout> {
        let plane = self.planes.iter().find(|plane| subresource.aspect_mask.contains(plane.aspect()));
        let plane = plane.ok_or_else(|| misuse!("the image has no {:?} aspect", subresource.aspect_mask))?;
        let layer = subrange(subresource.array_layer, 1, plane.layout.layers.into(), "layers")?.start;
        let level = plane.level(subresource.mip_level)?;
        let slices = if self.is_volume { level.extent[2] } else { 1 };
        Ok(vk::SubresourceLayout {
            offset: level.layers(layer, slices).address,
            size: level.layer_pitch * u64::from(slices),
            row_pitch: level.row_pitch,
            array_pitch: level.layer_pitch,
            depth_pitch: level.layer_pitch,
        })
    }
}

/// An image that is to be bound to a swapchain's memory is laid out as the swapchain's own.
fn effective<'a>(info: &In<vk::ImageCreateInfo<'a>>) -> vk::ImageCreateInfo<'a> {
    let swapchain = info.next::<vk::ImageSwapchainCreateInfoKHR>().filter(|own| !own.swapchain.is_null());
    if swapchain.is_some() { info.tiling(vk::ImageTiling::LINEAR) } else { **info }
}

fn plane_layout(info: &vk::ImageCreateInfo, format: tuff_spec::Format) -> Result<ImageLayout> {
    let vk::Extent3D { width, height, depth } = info.extent;
    // A number that does not fit becomes zero, which is outside the limits too.
    let layout = ImageLayout {
        format,
        tiling: info.tiling.translate()?,
        extent: [width, height, depth],
        layers: info.array_layers.try_into().unwrap_or(0),
        levels: info.mip_levels.try_into().unwrap_or(0),
        samples: info.samples.as_raw().try_into().unwrap_or(0),
    };
    require!(
        layout.has_valid_shape(),
        "a {width}x{height}x{depth} image with {} level(s), {} layer(s) and {} sample(s) is outside the limits: \
        maxImageDimension2D is {IMAGE_SIDE}, maxImageDimension3D and maxImageArrayLayers are {IMAGE_LAYERS}, \
        and the sample counts are {SAMPLE_COUNTS:?}",
        info.mip_levels,
        info.array_layers,
        info.samples.as_raw()
    );
    Ok(layout)
}

impl Obj<Image> {
    /// The planes that have any of the `aspects`, at their GPU addresses. There is at least one.
    pub fn bound_planes(&self, aspects: vk::ImageAspectFlags) -> Result<SmallVec<[Plane; 2]>> {
        let address = self.binding.address(self)?;
        let chosen = self.planes.iter().filter(|plane| aspects.contains(plane.aspect()));
        let planes: SmallVec<_> =
            chosen.map(|plane| Plane { offset: address + plane.offset, ..*plane }).collect();
        require!(!planes.is_empty(), "{self} has no {aspects:?} aspect");
        Ok(planes)
    }
}
