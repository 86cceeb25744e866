//! Descriptors for descriptor buffers, which are tables that the application fills itself.

use std::mem::MaybeUninit;

use ash::vk::{self, DescriptorType as Type};
use tuff_isa::shader::ResourceKind;
use tuff_spec::Wire;
use tuff_spec::descriptor::Range;

use super::layout::Contents;
use crate::abi::In;
use crate::error::{Result, misuse, require};
use crate::physical::limits::SAMPLER_DESCRIPTOR_BYTES;
use crate::resource::{BufferView, Sampler};

fn range(info: &vk::DescriptorAddressInfoEXT) -> Range {
    Range { address: info.address, size: if info.address == 0 { 0 } else { info.range } }
}

/// `vkGetDescriptorEXT`.
pub fn get(info: &In<vk::DescriptorGetInfoEXT>, out: &mut [MaybeUninit<u8>]) -> Result {
    let (ty, contents) = (info.ty, Contents::of(info.ty)?);
    require!(
        out.len() == contents.size() as usize,
        "a {ty:?} descriptor has {} bytes, not {}",
        contents.size(),
        out.len()
    );
    let mut bytes = [0; SAMPLER_DESCRIPTOR_BYTES as usize];
    let mut sampler: Option<&Sampler> = None;
    match contents {
        Contents::Sampler => sampler = Some(info.sampler()?),
        Contents::Image | Contents::ImageAndSampler => {
            if let Some(image) = info.image()? {
                image.view()?.map(|view| view.descriptor(ty)).unwrap_or_default().encode(&mut bytes);
                sampler = (ty == Type::COMBINED_IMAGE_SAMPLER).then(|| image.get_sampler()).transpose()?;
            }
        }
        Contents::TexelBuffer => {
            if let Some(own) = info.address()?.filter(|own| own.address != 0) {
                BufferView::of_range(range(own), own.format)?.descriptor.encode(&mut bytes);
            }
        }
        Contents::Structure => info.structure().encode(&mut bytes),
        Contents::Buffer => info.address()?.map(range).unwrap_or_default().encode(&mut bytes),
        _ => return Err(misuse!("a descriptor buffer holds no {ty:?} descriptors")),
    }
    if let (Some(sampler), Some(offset)) = (sampler, contents.offset_of(ResourceKind::Sampler)) {
        sampler.descriptor.encode(&mut bytes[offset as usize..]);
    }
    out.iter_mut().zip(bytes).for_each(|(out, byte)| _ = out.write(byte));
    Ok(())
}
