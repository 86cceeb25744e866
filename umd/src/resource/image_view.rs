//! Image views, as shaders and as passes see them.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspects};
use tuff_spec::descriptor::{ChromaPlanes, ImageDescriptor};
use tuff_spec::format::Aspect;
use tuff_spec::layout::Surface;

use super::image::{Plane, subrange};
use super::transient::TransientPlanes;
use crate::abi::In;
use crate::device::Device;
use crate::error::{Result, require};
use crate::physical::planar::Planar;
use crate::translate::{self, Translate};

pub struct ImageView {
    descriptor: ImageDescriptor,
    /// The depth slices that it has as a storage image, if not all.
    slices: Option<std::ops::Range<u32>>,
    pub surfaces: Surfaces,
}

/// A view's first level in each plane. Those of aspects that the image lacks are absent.
#[derive(Clone, Default)]
pub struct Surfaces {
    pub color: Surface,
    pub depth: Surface,
    pub stencil: Surface,
    /// Present if a pass may draw to the view with more samples than it has.
    pub transient: Option<Arc<TransientPlanes>>,
}

impl ImageView {
    pub fn new(device: &Device, info: &In<vk::ImageViewCreateInfo>) -> Result<ImageView> {
        let image = info.get_image()?;
        let planes = image.bound_planes(info.subresource_range.aspect_mask)?;
        let mut descriptor = describe(info, &planes, image.is_volume)?;
        if let Some(own) = info.next::<vk::ImageViewMinLodCreateInfoEXT>() {
            descriptor.min_lod = own.min_lod - f32::from(descriptor.first_level);
        }
        let depth = descriptor.layout.level_extent(descriptor.first_level)[2];
        let slices = info.next::<vk::ImageViewSlicedCreateInfoEXT>();
        let slices =
            slices.map(|own| subrange(own.slice_offset, own.slice_count, depth, "slices")).transpose()?;

        // As an attachment, a view has both depth and stencil, whatever its aspect mask says.
        let is_color = planes[0].aspects.contains(Aspects::COLOR);
        let attached = if is_color {
            planes[..1].into()
        } else {
            image.bound_planes(Aspects::DEPTH | Aspects::STENCIL)?
        };
        let transient = image.may_be_multisampled.then(|| Arc::new(TransientPlanes::new(device.gpu.clone())));
        let mut surfaces = Surfaces { transient, ..Surfaces::default() };
        for plane in attached {
            let level = plane.level(descriptor.first_level.into())?;
            let surface = level.layers(descriptor.first_layer.into(), descriptor.layers.into());
            match plane.layout.format.info().aspect {
                Aspect::Color => surfaces.color = Surface { format: descriptor.format, ..surface },
                Aspect::Depth => surfaces.depth = surface,
                Aspect::Stencil => surfaces.stencil = surface,
            }
        }
        Ok(ImageView { descriptor, slices, surfaces })
    }

    pub fn descriptor(&self, ty: vk::DescriptorType) -> ImageDescriptor {
        match self.slices.as_ref().filter(|_| ty == vk::DescriptorType::STORAGE_IMAGE) {
            Some(slices) => {
                let (first_layer, layers) = (slices.start as u16, slices.len() as u16);
                ImageDescriptor { is_sliced: true, first_layer, layers, ..self.descriptor }
            }
            None => self.descriptor,
        }
    }
}

fn describe(info: &vk::ImageViewCreateInfo, planes: &[Plane], is_volume: bool) -> Result<ImageDescriptor> {
    let (plane, mut chroma) = (planes[0], ChromaPlanes::default());
    let (layout, range) = (plane.layout, info.subresource_range);
    let format = match Planar::of(info.format) {
        _ if !plane.aspects.contains(Aspects::COLOR) => layout.format,
        None => info.format.translate()?,
        Some(planar) => {
            let fits = planar.planes().eq(planes.iter().map(|plane| plane.layout.format));
            require!(fits, "the planes that are named cannot be seen as {:?}", info.format);
            let addresses = [planes[1].offset, planes[planes.len() - 1].offset];
            chroma = ChromaPlanes { format: planar.chroma, addresses, is_subsampled: planar.is_subsampled };
            planar.luma
        }
    };
    require!(format.can_view(layout.format), "an image of {:?} cannot be seen as {format:?}", layout.format);
    let levels = subrange(range.base_mip_level, range.level_count, layout.levels.into(), "levels")?;
    let sees_slices = is_volume && info.view_type != vk::ImageViewType::TYPE_3D;
    let all_layers =
        if sees_slices { layout.level_extent(levels.start as u8)[2] } else { layout.layers.into() };
    let layers = subrange(range.base_array_layer, range.layer_count, all_layers, "layers")?;
    Ok(ImageDescriptor {
        address: plane.offset,
        layout,
        format,
        swizzle: translate::swizzle(info.components)?,
        first_level: levels.start as u8,
        levels: levels.len() as u8,
        first_layer: layers.start as u16,
        layers: layers.len() as u16,
        chroma,
        ..ImageDescriptor::default()
    })
}
