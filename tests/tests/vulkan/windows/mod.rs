//! Presentation to real window systems: a private Xvfb, and a private headless weston.

mod wayland;
mod x11;

use ash::prelude::VkResult;
use tuff_tests::{Gpu, Submit, Swapchain, vk};

/// The red, green and blue of a pixel, which tell its place and its frame.
fn pattern(frame: u8, x: u32, y: u32) -> [u8; 3] {
    [x as u8, y as u8, frame.wrapping_add((x / 256 + 8 * (y / 256)) as u8)]
}

/// Presents [`pattern`], with an alpha that an opaque window must ignore. Says whether it was suboptimal.
fn present_pattern(gpu: &Gpu, swapchain: &Swapchain, frame: u8) -> VkResult<bool> {
    let (acquired, rendered) = ([gpu.semaphore()], [gpu.semaphore()]);
    let index = swapchain.acquire(acquired[0]);
    let image = swapchain.images[index as usize];
    let vk::Extent3D { width, height, .. } = image.region(0).image_extent;
    let pixels = (0..width * height).map(|at| pattern(frame, at % width, at / width));
    let staging = gpu.buffer(&pixels.map(|[red, green, blue]| [blue, green, red, 7]).collect::<Vec<_>>());
    let upload = gpu.record(|cmd| {
        cmd.transition(&image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
        cmd.copy_to_image(&staging, &image, image.region(0));
        cmd.transition(&image, vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
    });
    gpu.submit(&Submit { wait: &acquired, recordings: &[upload], signal: &rendered });
    swapchain.try_present(index, rendered[0])
}
