//! Surfaces that show nothing. `TUFF_FRAMES` still gets their frames.

use ash::vk;

use super::window::{Config, Fit, Frame, Offer, Presenter, UNPACED_MODES, Window};
use crate::error::Result;

const FORMATS: &[vk::Format] = &[
    vk::Format::B8G8R8A8_SRGB,
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_SRGB,
    vk::Format::R8G8B8A8_UNORM,
];

pub struct Headless;

impl Window for Headless {
    fn offer(&self) -> Offer {
        Offer {
            formats: FORMATS,
            modes: UNPACED_MODES,
            translucency: vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED,
        }
    }

    fn presenter(&self, _: Config) -> Result<Box<dyn Presenter>> {
        Ok(Box::new(Headless))
    }
}

impl Presenter for Headless {
    fn present(&mut self, _: &Frame) -> Result<Fit> {
        Ok(Fit::Exact)
    }
}
