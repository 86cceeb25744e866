//! Misuse of surfaces and swapchains.

use ash::khr;

use crate::common::*;

/// Makes a swapchain of two images on a headless surface, as `adjust` leaves it, and gives it to `misuse`.
fn swapchain(
    gpu: &Gpu,
    adjust: impl FnOnce(vk::SwapchainCreateInfoKHR) -> vk::SwapchainCreateInfoKHR,
    misuse: impl FnOnce(&khr::swapchain::Device, vk::SwapchainKHR),
) {
    let headless = ash::ext::headless_surface::Instance::new(loader(), &gpu.instance);
    let surface = call!(headless.create_headless_surface(&Default::default(), None)).unwrap();
    let table = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
    let info = vk::SwapchainCreateInfoKHR::default()
        .surface(surface)
        .min_image_count(2)
        .image_format(Format::B8G8R8A8_UNORM)
        .image_extent(WHOLE.as_vk().extent)
        .image_array_layers(1)
        .present_mode(vk::PresentModeKHR::FIFO);
    if let Ok(swapchain) = call!(table.create_swapchain(&adjust(info), None)) {
        misuse(&table, swapchain);
        call!(table.destroy_swapchain(swapchain, None));
    }
    call!(khr::surface::Instance::new(loader(), &gpu.instance).destroy_surface(surface, None));
}

fn refused(gpu: &Gpu, adjust: impl FnOnce(vk::SwapchainCreateInfoKHR) -> vk::SwapchainCreateInfoKHR) {
    swapchain(gpu, adjust, |_, _| panic!("the swapchain was made"));
}

/// A loader may put off making the driver's surface until it is used.
fn touch(gpu: &Gpu, surface: Result<vk::SurfaceKHR, vk::Result>) {
    if let Ok(surface) = surface {
        let table = khr::surface::Instance::new(loader(), &gpu.instance);
        assert!(call!(table.get_physical_device_surface_support(gpu.physical_device, 0, surface)).is_err());
        call!(table.destroy_surface(surface, None));
    }
}

misuses! {
    format: "vkCreateSwapchainKHR: has no format D32_SFLOAT" => |gpu| refused(gpu, |info| info.image_format(Format::D32_SFLOAT));
    mode: "vkCreateSwapchainKHR: has no present mode" =>
        |gpu| refused(gpu, |info| info.present_mode(vk::PresentModeKHR::SHARED_DEMAND_REFRESH));
    layers: "vkCreateSwapchainKHR: has 1 layer, not 2" => |gpu| refused(gpu, |info| info.image_array_layers(2));
    images: "vkCreateSwapchainKHR: 99 images are asked for" => |gpu| refused(gpu, |info| info.min_image_count(99));
    not_acquired: "vkQueuePresentKHR: image 1 is not acquired" => |gpu| swapchain(gpu, |info| info, |table, chain| {
        _ = call!(table.queue_present(gpu.queue, &vk::PresentInfoKHR::default().swapchains(&[chain]).image_indices(&[1])));
    });
    no_such_image: "vkBindImageMemory2: has no image 2" => |gpu| swapchain(gpu, |info| info, |_, chain| {
        let mut source = vk::BindImageMemorySwapchainInfoKHR::default().swapchain(chain).image_index(2);
        let info = vk::BindImageMemoryInfo::default().image(square(gpu, RGBA8).raw).push_next(&mut source);
        _ = call!(gpu.device.bind_image_memory2(&[info]));
    });
    no_connection: "vkCreateXcbSurfaceKHR: connection is null" => |gpu| {
        touch(gpu, call!(khr::xcb_surface::Instance::new(loader(), &gpu.instance).create_xcb_surface(&Default::default(), None)))
    };
    no_display: "vkCreateXlibSurfaceKHR: dpy is null" => |gpu| {
        touch(gpu, call!(khr::xlib_surface::Instance::new(loader(), &gpu.instance).create_xlib_surface(&Default::default(), None)))
    };
    no_compositor: "vkCreateWaylandSurfaceKHR: display or surface is null" => |gpu| {
        let table = khr::wayland_surface::Instance::new(loader(), &gpu.instance);
        touch(gpu, call!(table.create_wayland_surface(&Default::default(), None)))
    };
}
