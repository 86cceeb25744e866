//! The tables of surface and swapchain commands.

use super::Gate::{Adopted, Extension};
use super::{Group, nothing_to_do};
use crate::abi::destroy;
use crate::dispatch::entry::commands;
use crate::extensions::Extension::*;
use crate::wsi::{Surface, Swapchain, surface, swapchain};

pub const INSTANCE: &[Group] = commands! {
    Extension(KhrSurface) => {
        vkDestroySurfaceKHR(instance, surface, allocator) calls destroy(surface);
    }
    Extension(ExtHeadlessSurface) => {
        vkCreateHeadlessSurfaceEXT(instance, info, allocator, out) creates Surface::headless();
    }
    Extension(KhrXcbSurface) => {
        vkCreateXcbSurfaceKHR(instance, info, allocator, out) creates Surface::xcb(info);
    }
    Extension(KhrXlibSurface) => {
        vkCreateXlibSurfaceKHR(instance, info, allocator, out) creates Surface::xlib(info);
    }
    Extension(KhrWaylandSurface) => {
        vkCreateWaylandSurfaceKHR(instance, info, allocator, out) creates Surface::wayland(info);
    }
};

pub const PHYSICAL_DEVICE: &[Group] = commands! {
    Extension(KhrSurface) => {
        vkGetPhysicalDeviceSurfaceSupportKHR(gpu, family, surface, out) returns Surface::support(surface);
        vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu, surface, out) returns Surface::capabilities(surface);
        vkGetPhysicalDeviceSurfaceFormatsKHR(gpu, surface, count, out) calls Surface::formats(surface, out[count]);
        vkGetPhysicalDeviceSurfacePresentModesKHR(gpu, surface, count, out)
            calls Surface::present_modes(surface, out[count]);
    }
    Extension(KhrSwapchain) => {
        vkGetPhysicalDevicePresentRectanglesKHR(gpu, surface, count, out)
            calls Surface::present_rectangles(surface, out[count]);
    }
    Extension(KhrGetSurfaceCapabilities2) => {
        vkGetPhysicalDeviceSurfaceCapabilities2KHR(gpu, info, out) calls Surface::capabilities2(info, out);
        vkGetPhysicalDeviceSurfaceFormats2KHR(gpu, info, count, out) calls Surface::formats2(info, out[count]);
    }
    Extension(KhrXcbSurface) => {
        vkGetPhysicalDeviceXcbPresentationSupportKHR(gpu, family, connection, visual)
            calls surface::xcb_support(connection, visual);
    }
    Extension(KhrXlibSurface) => {
        vkGetPhysicalDeviceXlibPresentationSupportKHR(gpu, family, display, visual)
            calls surface::xlib_support(display, visual);
    }
    Extension(KhrWaylandSurface) => {
        vkGetPhysicalDeviceWaylandPresentationSupportKHR(gpu, family, display) calls surface::wayland_support();
    }
};

pub const DEVICE: &[Group] = commands! {
    Extension(KhrSwapchain) => {
        vkCreateSwapchainKHR(device, info, allocator, out) creates Swapchain::new(device, info);
        vkDestroySwapchainKHR(device, swapchain, allocator) calls destroy(swapchain);
        vkGetSwapchainImagesKHR(device, swapchain, count, out) calls Swapchain::images(swapchain, out[count]);
        vkAcquireNextImageKHR(device, swapchain, timeout, semaphore, fence, out)
            calls Swapchain::acquire(swapchain, timeout, semaphore, fence, out);
        vkAcquireNextImage2KHR(device, info, out) calls Swapchain::acquire2(info, out);
        vkGetDeviceGroupPresentCapabilitiesKHR(device, out) calls surface::group_capabilities(out);
        vkGetDeviceGroupSurfacePresentModesKHR(device, surface, out) returns surface::group_modes();
        vkQueuePresentKHR(queue, info) calls swapchain::present(queue, info);
    }
    Adopted(KhrSwapchainMaintenance1, ExtSwapchainMaintenance1) => {
        vkReleaseSwapchainImagesEXT(device, info) calls Swapchain::release(info);
    }
    Extension(ExtHdrMetadata) => {
        // No surface has an HDR colour space for it to describe.
        vkSetHdrMetadataEXT(device, count, swapchains, metadata) calls nothing_to_do();
    }
};
