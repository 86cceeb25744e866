//! A small RGB picture of what a pass has drawn.

use tuff_records::Maps;
use tuff_spec::format::{Aspect, FormatInfo, Numeric};
use tuff_spec::layout::Surface;

use crate::base::Fault;
use crate::memory::SpaceGuard;
use crate::pass::Framebuffer;
use crate::stages::copy::BoundSurface;

/// The first attachment, or where that is resolved to.
pub fn subject(framebuffer: &Framebuffer) -> Option<Surface> {
    let planes =
        framebuffer.attachments.iter().flat_map(|attachment| [attachment.resolve, attachment.surface]);
    planes.into_iter().find(|surface| !surface.format.is_none())
}

/// Takes one pixel of the first layer for each cell of `maps`. Depth and integers are stretched over their range.
pub fn take(space: &SpaceGuard, surface: &Surface, origin: [u32; 2], maps: &mut Maps) -> Result<(), Fault> {
    let (span, info) = (BoundSurface::bind(surface, space)?.span, surface.format.info());
    let cells = (0..maps.size[1]).flat_map(|y| (0..maps.size[0]).map(move |x| [x, y]));
    let texels = cells.flat_map(|cell| {
        let [x, y] = [0, 1].map(|axis| u64::from(origin[axis] + cell[axis] * maps.scale));
        let mut bytes = [0; size_of::<u128>()];
        let offset = y.wrapping_mul(surface.row_pitch).wrapping_add(x * u64::from(info.bytes));
        span.read_bytes(offset, &mut bytes[..info.bytes as usize]);
        let is_grey = info.channels[1].bits == 0;
        [0, 1, 2].map(|index| channel(info, u128::from_le_bytes(bytes), if is_grey { 0 } else { index }))
    });
    let values: Vec<f32> = texels.collect();
    let (low, high) = if info.aspect != Aspect::Color || surface.format.is_integer() {
        values.iter().fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)))
    } else {
        (0.0, 1.0)
    };
    let is_linear_light =
        info.aspect == Aspect::Color && matches!(info.numeric, Numeric::Sfloat | Numeric::Ufloat);
    let shown =
        |value: f32| if is_linear_light { value.powf(1.0 / 2.2) } else { (value - low) / (high - low) };
    maps.picture = values.into_iter().map(|value| (shown(value) * 255.0).round() as u8).collect();
    Ok(())
}

fn channel(info: &FormatInfo, texel: u128, index: usize) -> f32 {
    let (width, shift) = (u32::from(info.channels[index].bits).min(32), info.channels[index].shift);
    if width == 0 {
        return 0.0;
    }
    let ones = u32::MAX >> (32 - width);
    let bits = (texel >> shift) as u32 & ones;
    let signed = ((bits << (32 - width)) as i32 >> (32 - width)) as f32;
    match info.numeric {
        Numeric::Unorm | Numeric::Srgb => bits as f32 / ones as f32,
        Numeric::Snorm => 0.5 + signed / ones as f32,
        Numeric::Uint | Numeric::Uscaled => bits as f32,
        Numeric::Sint | Numeric::Sscaled => signed,
        Numeric::Sfloat if width == 32 => f32::from_bits(bits),
        Numeric::Sfloat => half::f16::from_bits(bits as u16).into(),
        Numeric::Ufloat => half::f16::from_bits((bits << 15u32.saturating_sub(width)) as u16).into(),
    }
}
