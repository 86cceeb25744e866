//! The parts of images that copies name, as the hardware's surfaces.

use ash::vk;
use smallvec::SmallVec;
use tuff_spec::layout::Surface;
use tuff_spec::packet::CopySurface;

use super::image::{Image, Plane, subrange};
use crate::abi::Obj;
use crate::error::{Result, misuse, require};

/// The layers of a level that a command names, or all the slices of a volume's level.
pub fn layers_of(image: &Image, plane: &Plane, level: u32, first: u32, count: u32) -> Result<Surface> {
    let surface = plane.level(level)?;
    if image.is_volume {
        return Ok(surface);
    }
    let layers = subrange(first, count, surface.extent[2], "layers")?;
    Ok(surface.layers(layers.start, layers.len() as u32))
}

/// A surface for each aspect that is named.
pub fn surfaces(image: &Obj<Image>, part: &vk::ImageSubresourceLayers) -> Result<SmallVec<[Surface; 2]>> {
    let planes = image.bound_planes(part.aspect_mask)?;
    planes
        .iter()
        .map(|plane| layers_of(image, plane, part.mip_level, part.base_array_layer, part.layer_count))
        .collect()
}

/// A region's size in blocks and layers.
fn block_extent(image: &Image, surface: &Surface, extent: vk::Extent3D) -> [u32; 3] {
    let [width, height] = surface.format.blocks_in([extent.width, extent.height]);
    let layers = if image.is_volume { extent.depth } else { surface.extent[2] };
    [width, height, layers]
}

/// Where a region of `extent` blocks starts, if it lies inside the surface.
fn block_offset(
    image: &Obj<Image>,
    surface: &Surface,
    offset: vk::Offset3D,
    extent: [u32; 3],
) -> Result<[u32; 3]> {
    let [width, height] = surface.format.info().block;
    // A negative offset becomes a huge one.
    let start = [
        offset.x as u32 / width,
        offset.y as u32 / height,
        if image.is_volume { offset.z as u32 } else { 0 },
    ];
    require!(
        (0..3).all(|axis| u64::from(start[axis]) + u64::from(extent[axis]) <= surface.extent[axis].into()),
        "{extent:?} blocks at {offset:?} overrun the {:?} blocks of that part of {image}",
        surface.extent
    );
    Ok(start)
}

/// A copy between images, for each of its aspects.
pub fn image_copies(
    from: &Obj<Image>,
    to: &Obj<Image>,
    region: &vk::ImageCopy,
) -> Result<SmallVec<[CopySurface; 2]>> {
    let pairs =
        surfaces(from, &region.src_subresource)?.into_iter().zip(surfaces(to, &region.dst_subresource)?);
    pairs
        .map(|(source, destination)| {
            require!(
                source.format.bytes() == destination.format.bytes(),
                "{from} and {to} differ in texel size"
            );
            let extent = block_extent(from, &source, region.extent);
            let source_offset = block_offset(from, &source, region.src_offset, extent)?;
            let destination_offset = block_offset(to, &destination, region.dst_offset, extent)?;
            Ok(CopySurface { source, source_offset, destination, destination_offset, extent })
        })
        .collect()
}

/// A copy to an image from plain rows at address zero, and the bytes that those span.
pub fn copy_from_rows(image: &Obj<Image>, region: &vk::BufferImageCopy) -> Result<(CopySurface, u64)> {
    let destination = surfaces(image, &region.image_subresource)?[0];
    let extent = block_extent(image, &destination, region.image_extent);
    let destination_offset = block_offset(image, &destination, region.image_offset, extent)?;

    let format = destination.format;
    let given = format.blocks_in([region.buffer_row_length, region.buffer_image_height]);
    let [across, down] =
        [0, 1].map(|axis| u64::from(if given[axis] == 0 { extent[axis] } else { given[axis] }));
    let row_pitch = across * u64::from(format.bytes());
    let layer_pitch = row_pitch.saturating_mul(down);
    let source =
        Surface { address: 0, format, extent, samples: 1, row_pitch, sample_pitch: layer_pitch, layer_pitch };
    let size = source.size().ok_or_else(|| misuse!("the region is larger than any buffer"))?;
    Ok((CopySurface { source, source_offset: [0; 3], destination, destination_offset, extent }, size))
}

pub fn reversed(
    CopySurface { source, source_offset, destination, destination_offset, extent }: CopySurface,
) -> CopySurface {
    CopySurface {
        source: destination,
        source_offset: destination_offset,
        destination: source,
        destination_offset: source_offset,
        extent,
    }
}
