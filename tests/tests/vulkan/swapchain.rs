//! Acquiring, drawing into and presenting the images of a headless swapchain.

use crate::common::*;

const FRAMES: u8 = 10;

/// Presents frames whose red counts up from `first`, and checks each image before it is presented.
pub fn present_frames(gpu: &Gpu, swapchain: &Swapchain, first: u8) {
    for red in first..first + FRAMES {
        let (acquired, rendered) = ([gpu.semaphore()], [gpu.semaphore()]);
        let index = swapchain.acquire(acquired[0]);
        let image = swapchain.images[index as usize];
        let pass = gpu.pass(&[image.cleared([f32::from(red) / 255.0, 0.0, 1.0, 1.0])]);
        let drawing = gpu.record(|cmd| {
            cmd.transition(&image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
            cmd.render(&pass, || {});
        });
        gpu.submit(&Submit { wait: &acquired, recordings: &[drawing], signal: &[] });
        image.read().assert_eq(|_, _| [255, 0, red, 255]);
        let release = gpu
            .record(|cmd| cmd.transition(&image, vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR));
        gpu.submit(&Submit { wait: &[], recordings: &[release], signal: &rendered });
        swapchain.present(index, rendered[0]);
    }
}

fn present_at_two_sizes() {
    let gpu = Gpu::open();
    let swapchain = gpu.headless_swapchain(70, 50);
    present_frames(&gpu, &swapchain, 0);
    present_frames(&gpu, &swapchain.resized(33, 90), FRAMES);
}

#[test]
fn images_go_round_and_a_new_swapchain_takes_over() {
    present_at_two_sizes();
}

#[test]
fn presented_frames_are_written_as_png_on_request() {
    let child = Child::new(|| {
        present_at_two_sizes();
        Vec::new()
    });
    if Driver::current().skips_tuff_test() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    child.run(&[("TUFF_FRAMES", folder.path().to_str().unwrap())]);
    assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(2 * FRAMES));
    for red in 0..2 * FRAMES {
        let frame = Picture::load_png(&folder.path().join(format!("frame-{:06}.png", red + 1)));
        assert_eq!((frame.width, frame.height()), if red < FRAMES { (70, 50) } else { (33, 90) });
        frame.assert_eq(|_, _| [red, 0, 255, 255]);
    }
}
