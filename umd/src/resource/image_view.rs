//! Image views, as shaders and as passes see them.

use ash::vk;
use tuff_spec::descriptor::ImageDescriptor;
use tuff_spec::format::Aspect;
use tuff_spec::layout::Surface;

use super::image::{Plane, subrange};
use crate::abi::In;
use crate::error::{Result, require};
use crate::translate::Translate;

pub struct ImageView {
    pub descriptor: ImageDescriptor,
    pub surfaces: Surfaces,
}

/// A view's first level in each plane. Those of aspects that the image lacks are absent.
#[derive(Clone, Copy, Default)]
pub struct Surfaces {
    pub color: Surface,
    pub depth: Surface,
    pub stencil: Surface,
}

impl ImageView {
    pub fn new(info: &In<vk::ImageViewCreateInfo>) -> Result<ImageView> {
        let image = info.get_image()?;
        let descriptor =
            describe(info, &image.bound_planes(info.subresource_range.aspect_mask)?[0], image.is_volume)?;

        // As an attachment, a view has both depth and stencil, whatever its aspect mask says.
        let mut surfaces = Surfaces::default();
        let all_aspects =
            vk::ImageAspectFlags::COLOR | vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL;
        for plane in image.bound_planes(all_aspects)? {
            let level = plane.level(descriptor.first_level.into())?;
            let surface = level.layers(descriptor.first_layer.into(), descriptor.layers.into());
            match plane.layout.format.info().aspect {
                Aspect::Color => surfaces.color = Surface { format: descriptor.format, ..surface },
                Aspect::Depth => surfaces.depth = surface,
                Aspect::Stencil => surfaces.stencil = surface,
            }
        }
        Ok(ImageView { descriptor, surfaces })
    }
}

fn describe(info: &vk::ImageViewCreateInfo, plane: &Plane, is_volume: bool) -> Result<ImageDescriptor> {
    let (layout, range) = (plane.layout, info.subresource_range);
    let format =
        if plane.aspect() == vk::ImageAspectFlags::COLOR { info.format.translate()? } else { layout.format };
    require!(
        format.bytes() == layout.format.bytes() && format.block_side() <= layout.format.block_side(),
        "an image of {:?} cannot be seen as {format:?}",
        layout.format
    );
    let levels = subrange(range.base_mip_level, range.level_count, layout.levels.into(), "levels")?;
    let sees_slices = is_volume && info.view_type != vk::ImageViewType::TYPE_3D;
    let all_layers =
        if sees_slices { layout.level_extent(levels.start as u8)[2] } else { layout.layers.into() };
    let layers = subrange(range.base_array_layer, range.layer_count, all_layers, "layers")?;
    let vk::ComponentMapping { r, g, b, a } = info.components;
    Ok(ImageDescriptor {
        address: plane.offset,
        layout,
        format,
        swizzle: [r.translate()?, g.translate()?, b.translate()?, a.translate()?],
        first_level: levels.start as u8,
        levels: levels.len() as u8,
        first_layer: layers.start as u16,
        layers: layers.len() as u16,
    })
}
