//! Samplers.

use ash::vk;
use tuff_spec::descriptor::SamplerDescriptor;
use tuff_spec::limits;
use tuff_spec::state::CompareOp;

use crate::error::Result;
use crate::translate::Translate;

pub struct Sampler {
    pub descriptor: SamplerDescriptor,
}

impl Sampler {
    pub fn new(info: &vk::SamplerCreateInfo) -> Result<Sampler> {
        let is_anisotropic = info.anisotropy_enable != vk::FALSE;
        let descriptor = SamplerDescriptor {
            mag_filter: info.mag_filter.translate()?,
            min_filter: info.min_filter.translate()?,
            mip_filter: info.mipmap_mode.translate()?,
            address_modes: [
                info.address_mode_u.translate()?,
                info.address_mode_v.translate()?,
                info.address_mode_w.translate()?,
            ],
            compare: if info.compare_enable != vk::FALSE {
                info.compare_op.translate()?
            } else {
                CompareOp::Never
            },
            is_unnormalized: info.unnormalized_coordinates != vk::FALSE,
            max_anisotropy: if is_anisotropic {
                info.max_anisotropy.min(limits::ANISOTROPY.into())
            } else {
                1.0
            },
            lod_bias: info.mip_lod_bias,
            min_lod: info.min_lod,
            max_lod: info.max_lod,
            border: border(info.border_color),
        };
        Ok(Sampler { descriptor })
    }
}

/// A sampler that never clamps to the border may name any colour, so none is an error.
fn border(color: vk::BorderColor) -> [u32; 4] {
    const ONE: u32 = 1f32.to_bits();
    match color {
        vk::BorderColor::FLOAT_OPAQUE_BLACK => [0, 0, 0, ONE],
        vk::BorderColor::INT_OPAQUE_BLACK => [0, 0, 0, 1],
        vk::BorderColor::FLOAT_OPAQUE_WHITE => [ONE; 4],
        vk::BorderColor::INT_OPAQUE_WHITE => [1; 4],
        _ => [0; 4],
    }
}
