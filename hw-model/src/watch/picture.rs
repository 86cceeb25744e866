//! A small RGB picture of what a pass has drawn.

use tuff_records::{Maps, Texel};
use tuff_spec::format::{Aspect, Numeric};
use tuff_spec::layout::Surface;

use crate::base::Fault;
use crate::memory::SpaceGuard;
use crate::pass::Framebuffer;
use crate::stages::copy::{BoundSurface, read_texel};

/// The first attachment, or where that is resolved to.
pub fn subject(framebuffer: &Framebuffer) -> Option<Surface> {
    let planes =
        framebuffer.attachments.iter().flat_map(|attachment| [attachment.resolve, attachment.surface]);
    planes.into_iter().find(|surface| !surface.format.is_none())
}

/// Takes one pixel of the first layer for each cell of `maps`. Depth and integers are stretched over their range.
pub fn take(space: &SpaceGuard, surface: &Surface, origin: [u32; 2], maps: &mut Maps) -> Result<(), Fault> {
    BoundSurface::bind(surface, space)?;
    let info = surface.format.info();
    let cells = (0..maps.size[1]).flat_map(|y| (0..maps.size[0]).map(move |x| [x, y]));
    let texels = cells.flat_map(|cell| {
        let [x, y] = [0, 1].map(|axis| origin[axis] + cell[axis] * maps.scale);
        let Texel(samples) = read_texel(space, &Surface { samples: 1, ..*surface }, [x, y, 0]);
        let channels = samples.first().map_or(&[][..], |sample| &sample.channels);
        [0, 1, 2].map(|index| {
            channels.get(if channels.len() == 1 { 0 } else { index }).map_or(0.0, |it| it.to_f64() as f32)
        })
    });
    let is_signed = info.numeric == Numeric::Snorm;
    let values: Vec<f32> = texels.map(|value| if is_signed { 0.5 + value / 2.0 } else { value }).collect();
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
