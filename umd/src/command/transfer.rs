//! Copies, blits, resolves and clears: the work of the copy engine.

use ash::vk;
use tuff_spec::descriptor::Range;
use tuff_spec::format::Aspect;
use tuff_spec::layout::Surface;
use tuff_spec::packet::*;
use tuff_spec::state::ResolveMode;

use super::Recorder;
use crate::abi::{In, Obj};
use crate::error::Result;
use crate::render_pass::ClearBits;
use crate::resource::region::{copy_from_rows, image_copies, layers_of, reversed, surfaces};
use crate::resource::{Buffer, Image, subrange};
use crate::translate::Translate;

/// A copy from a buffer to an image.
fn upload(buffer: &Obj<Buffer>, image: &Obj<Image>, region: &vk::BufferImageCopy) -> Result<CopySurface> {
    let (mut copy, size) = copy_from_rows(image, region)?;
    copy.source.address = buffer.address(region.buffer_offset, size)?;
    Ok(copy)
}

impl Recorder {
    fn push_transfer(&mut self, packet: impl Into<Packet>) -> Result {
        self.require_outside_pass()?;
        self.stream.push(packet);
        Ok(())
    }

    pub fn copy_buffer(
        &mut self,
        from: &Obj<Buffer>,
        to: &Obj<Buffer>,
        regions: &[vk::BufferCopy],
    ) -> Result {
        regions.iter().try_for_each(|&vk::BufferCopy { src_offset, dst_offset, size }| {
            let (source, destination) = (from.address(src_offset, size)?, to.address(dst_offset, size)?);
            self.push_transfer(CopyBuffer { source, destination, size })
        })
    }

    pub fn update_buffer(&mut self, buffer: &Obj<Buffer>, offset: u64, bytes: &[u8]) -> Result {
        let Range { address: source, size } = self.stream.store(bytes)?;
        self.push_transfer(CopyBuffer { source, destination: buffer.address(offset, size)?, size })
    }

    pub fn fill_buffer(&mut self, buffer: &Obj<Buffer>, offset: u64, size: u64, value: u32) -> Result {
        let Range { address, size } = buffer.range(offset, size)?;
        let whole_words = size - size % size_of::<u32>() as u64;
        self.push_transfer(FillBuffer {
            range: Range { address, size: whole_words },
            value,
            is_internal: false,
        })
    }

    pub fn copy_image(&mut self, from: &Obj<Image>, to: &Obj<Image>, regions: &[vk::ImageCopy]) -> Result {
        for region in regions {
            image_copies(from, to, region)?.into_iter().try_for_each(|copy| self.push_transfer(copy))?;
        }
        Ok(())
    }

    pub fn resolve_image(
        &mut self,
        from: &Obj<Image>,
        to: &Obj<Image>,
        regions: &[vk::ImageResolve],
    ) -> Result {
        for &vk::ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent } in regions
        {
            let copy = vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
            for region in image_copies(from, to, &copy)? {
                self.push_transfer(ResolveSurface { region, mode: ResolveMode::Average })?;
            }
        }
        Ok(())
    }

    pub fn copy_buffer_to_image(
        &mut self,
        buffer: &Obj<Buffer>,
        image: &Obj<Image>,
        regions: &[vk::BufferImageCopy],
    ) -> Result {
        regions.iter().try_for_each(|region| self.push_transfer(upload(buffer, image, region)?))
    }

    pub fn copy_image_to_buffer(
        &mut self,
        image: &Obj<Image>,
        buffer: &Obj<Buffer>,
        regions: &[vk::BufferImageCopy],
    ) -> Result {
        regions.iter().try_for_each(|region| self.push_transfer(reversed(upload(buffer, image, region)?)))
    }

    pub fn blit_image(
        &mut self,
        from: &Obj<Image>,
        to: &Obj<Image>,
        regions: &[vk::ImageBlit],
        filter: vk::Filter,
    ) -> Result {
        let (filter, is_volume) = (filter.translate()?, from.is_volume || to.is_volume);
        let corners = |image: &Image, surface: &Surface, [a, b]: [vk::Offset3D; 2]| {
            let [near, far] = if image.is_volume { [a.z, b.z] } else { [0, surface.extent[2] as i32] };
            [[a.x, a.y, near], [b.x, b.y, far]]
        };
        for region in regions {
            let (source_part, destination_part) = (&region.src_subresource, &region.dst_subresource);
            let layout = from.bound_planes(source_part.aspect_mask)?[0].layout;
            for (source, destination) in
                surfaces(from, source_part)?.into_iter().zip(surfaces(to, destination_part)?)
            {
                let [width, height, _] = layout.level_extent(source_part.mip_level as u8);
                self.push_transfer(BlitSurface {
                    source,
                    source_size: [width, height],
                    source_region: corners(from, &source, region.src_offsets),
                    destination,
                    destination_region: corners(to, &destination, region.dst_offsets),
                    filter,
                    is_volume,
                })?;
            }
        }
        Ok(())
    }

    pub fn clear_color_image(
        &mut self,
        image: &Obj<Image>,
        color: &In<vk::ClearColorValue>,
        ranges: &[vk::ImageSubresourceRange],
    ) -> Result {
        let bits = ClearBits { color: color.bits(), ..Default::default() };
        ranges.iter().try_for_each(|range| self.clear_image(image, bits, range))
    }

    pub fn clear_depth_stencil_image(
        &mut self,
        image: &Obj<Image>,
        value: &vk::ClearDepthStencilValue,
        ranges: &[vk::ImageSubresourceRange],
    ) -> Result {
        ranges.iter().try_for_each(|range| self.clear_image(image, ClearBits::depth_stencil(value), range))
    }

    fn clear_image(
        &mut self,
        image: &Obj<Image>,
        bits: ClearBits,
        range: &vk::ImageSubresourceRange,
    ) -> Result {
        for plane in image.bound_planes(range.aspect_mask)? {
            let value = match plane.layout.format.info().aspect {
                Aspect::Color => bits.color,
                Aspect::Depth => bits.depth,
                Aspect::Stencil => bits.stencil,
            };
            for level in
                subrange(range.base_mip_level, range.level_count, plane.layout.levels.into(), "levels")?
            {
                let surface = layers_of(image, &plane, level, range.base_array_layer, range.layer_count)?;
                self.push_transfer(ClearSurface { surface, value })?;
            }
        }
        Ok(())
    }
}
