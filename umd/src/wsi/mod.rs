//! Presentation: surfaces, swapchains, and one module for each window system.

mod capture;
mod headless;
mod shared_memory;
pub mod surface;
pub mod swapchain;
mod wayland;
mod window;
mod x11;

pub use surface::Surface;
pub use swapchain::Swapchain;
