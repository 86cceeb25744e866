//! The transfer commands that take a structure. No extension of Tuff's adds to their regions, so those are plain.

use ash::vk;
use smallvec::SmallVec;

use super::Recorder;
use crate::abi::In;
use crate::error::Result;

macro_rules! with_plain_regions {
    ($($name:ident($info:ident) => $plain:ident($region:ident { $($member:ident),* } $(, $more:ident)?);)*) => {
        impl Recorder {$(
            pub fn $name(&mut self, info: &In<vk::$info>) -> Result {
                let regions: SmallVec<[_; 4]> =
                    info.get_regions()?.iter().map(|region| vk::$region { $($member: region.$member),* }).collect();
                self.$plain(info.source()?, info.destination()?, &regions $(, info.$more)?)
            }
        )*}
    };
}

with_plain_regions! {
    copy_buffer2(CopyBufferInfo2) => copy_buffer(BufferCopy { src_offset, dst_offset, size });
    copy_image2(CopyImageInfo2) =>
        copy_image(ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent });
    resolve_image2(ResolveImageInfo2) =>
        resolve_image(ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent });
    blit_image2(BlitImageInfo2) =>
        blit_image(ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets }, filter);
    copy_buffer_to_image2(CopyBufferToImageInfo2) => copy_buffer_to_image(BufferImageCopy {
        buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
    });
    copy_image_to_buffer2(CopyImageToBufferInfo2) => copy_image_to_buffer(BufferImageCopy {
        buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
    });
}
