//! What a window system must provide.

use std::fmt::Display;

use ash::vk;

use crate::error::{Error, Result};
use crate::gpu::Allocation;

/// Every presentable format has four 8-bit channels, with alpha last.
pub const PIXEL_BYTES: usize = 4;
const FULL_ALPHA: u32 = u32::from_ne_bytes([0, 0, 0, u8::MAX]);

/// The byte order that X11 and Wayland servers take.
pub const BGRA_FORMATS: &[vk::Format] = &[vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM];

/// With no vertical blank to wait for, every mode shows each frame at once and whole.
pub const UNPACED_MODES: &[vk::PresentModeKHR] = &[
    vk::PresentModeKHR::IMMEDIATE,
    vk::PresentModeKHR::MAILBOX,
    vk::PresentModeKHR::FIFO,
    vk::PresentModeKHR::FIFO_RELAXED,
];

/// The choices that a window system gives a swapchain.
pub struct Offer {
    pub formats: &'static [vk::Format],
    pub modes: &'static [vk::PresentModeKHR],
    /// The mode that is offered beside `OPAQUE`.
    pub translucency: vk::CompositeAlphaFlagsKHR,
}

/// The choices that a swapchain made.
#[derive(Clone, Copy)]
pub struct Config {
    pub extent: vk::Extent2D,
    pub format: vk::Format,
    pub mode: vk::PresentModeKHR,
    pub is_opaque: bool,
}

impl Config {
    pub fn row_bytes(&self) -> usize {
        self.extent.width as usize * PIXEL_BYTES
    }

    pub fn frame_bytes(&self) -> usize {
        self.row_bytes() * self.extent.height as usize
    }
}

/// A finished image.
pub struct Frame<'a> {
    pub memory: &'a Allocation,
    pub row_pitch: u64,
}

impl Frame<'_> {
    /// Copies the pixels to `target`, with no gaps between rows.
    pub fn pack(&self, config: &Config, target: &mut [u8]) {
        for (row, target) in (0..).zip(target.chunks_exact_mut(config.row_bytes())) {
            self.memory.read(row * self.row_pitch, target);
        }
    }
}

pub fn make_opaque(pixels: &mut [u8]) {
    for pixel in pixels.as_chunks_mut::<PIXEL_BYTES>().0 {
        *pixel = (u32::from_ne_bytes(*pixel) | FULL_ALPHA).to_ne_bytes();
    }
}

pub trait Window: Send + Sync {
    fn offer(&self) -> Offer;

    /// Whether the window can show the offered formats.
    fn is_supported(&self) -> Result<bool> {
        Ok(true)
    }

    /// `None` where the window takes the size of whatever is presented.
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }

    fn presenter(&self, config: Config) -> Result<Box<dyn Presenter>>;
}

/// Whether a swapchain still has the size of its window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Exact,
    Resized,
}

pub trait Presenter: Send {
    /// Shows a copy of the frame, so that its image is free again at once.
    fn present(&mut self, frame: &Frame) -> Result<Fit>;
}

pub fn surface_lost(cause: impl Display) -> Error {
    Error::routine(vk::Result::ERROR_SURFACE_LOST_KHR, format!("the window or its server is gone: {cause}"))
}
