//! Surfaces, and the questions that applications ask about them.

use ash::vk::{self, ImageUsageFlags as Usage};
use tuff_spec::limits::IMAGE_SIDE;

use super::headless::Headless;
use super::wayland::WaylandWindow;
use super::window::Window;
use super::x11::{Server, X11Window};
use crate::abi::{Chained, Enumeration, In};
use crate::error::{Error, Result, require};

pub(super) const MAX_IMAGES: u32 = 64;
/// The current extent of a surface that takes its size from the swapchain.
const ANY_EXTENT: vk::Extent2D = square(u32::MAX);

const fn square(side: u32) -> vk::Extent2D {
    vk::Extent2D { width: side, height: side }
}

pub struct Surface {
    /// Absent if Tuff cannot reach the window system.
    window: Option<Box<dyn Window>>,
}

/// `surface` is absent if it is another driver's.
pub(super) fn window_of(surface: Option<&Surface>) -> Result<&dyn Window> {
    let window = surface.and_then(|surface| surface.window.as_deref());
    window
        .ok_or_else(|| Error::new(vk::Result::ERROR_SURFACE_LOST_KHR, "Tuff cannot present to this surface"))
}

// Valid usage has a connection outlive the surfaces on it, and a surface its swapchains.
impl Surface {
    /// The loader fails the call for every driver if one fails it, so a window that cannot be reached gives a
    /// surface that is not supported.
    fn new(window: Result<impl Window + 'static>) -> Surface {
        let window = window.inspect_err(
            |error| tracing::warn!(target: "wsi", "cannot present to a surface: {}", error.cause()),
        );
        Surface { window: window.ok().map(|window| Box::new(window) as _) }
    }

    pub fn headless() -> Result<Surface> {
        Ok(Surface::new(Ok(Headless)))
    }

    pub fn xcb(info: &In<vk::XcbSurfaceCreateInfoKHR>) -> Result<Surface> {
        require!(!info.connection.is_null(), "connection is null");
        // SAFETY: the connection is the application's.
        let server = unsafe { Server::from_xcb(info.connection) };
        Ok(Surface::new(server.map(|server| X11Window { server, id: info.window })))
    }

    pub fn xlib(info: &In<vk::XlibSurfaceCreateInfoKHR>) -> Result<Surface> {
        require!(!info.dpy.is_null(), "dpy is null");
        // SAFETY: the display is the application's.
        let server = unsafe { Server::from_xlib(info.dpy.cast()) };
        Ok(Surface::new(server.map(|server| X11Window { server, id: info.window as u32 })))
    }

    pub fn wayland(info: &In<vk::WaylandSurfaceCreateInfoKHR>) -> Result<Surface> {
        require!(!info.display.is_null() && !info.surface.is_null(), "display or surface is null");
        // SAFETY: both are the application's.
        Ok(Surface::new(unsafe { WaylandWindow::new(info.display, info.surface) }))
    }

    pub fn support(surface: Option<&Surface>) -> Result<vk::Bool32> {
        Ok(window_of(surface).map_or(Ok(false), Window::is_supported)?.into())
    }

    pub fn capabilities(surface: Option<&Surface>) -> Result<vk::SurfaceCapabilitiesKHR> {
        let window = window_of(surface)?;
        let extent = window.extent()?;
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            max_image_count: MAX_IMAGES,
            current_extent: extent.unwrap_or(ANY_EXTENT),
            min_image_extent: extent.unwrap_or(square(1)),
            max_image_extent: extent.unwrap_or(square(IMAGE_SIDE)),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE | window.offer().translucency,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }

    pub fn capabilities2(
        info: &In<vk::PhysicalDeviceSurfaceInfo2KHR>,
        mut out: Chained<vk::SurfaceCapabilities2KHR>,
    ) -> Result {
        let capabilities = Surface::capabilities(info.get_surface()?)?;
        out.surface_capabilities = capabilities;
        if let Some(protection) = out.next::<vk::SurfaceProtectedCapabilitiesKHR>() {
            protection.supports_protected = vk::FALSE;
        }
        if let Some(scaling) = out.next::<vk::SurfacePresentScalingCapabilitiesEXT>() {
            scaling.supported_present_scaling = Default::default();
            (scaling.supported_present_gravity_x, scaling.supported_present_gravity_y) = Default::default();
            scaling.min_scaled_image_extent = capabilities.min_image_extent;
            scaling.max_scaled_image_extent = capabilities.max_image_extent;
        }
        if let Some(compatible) = out.next::<vk::SurfacePresentModeCompatibilityEXT>() {
            // A swapchain keeps the mode that it was made with.
            let mode = info.next::<vk::SurfacePresentModeEXT>().map(|own| own.present_mode);
            // SAFETY: nothing has written the structure, so the array and its count are the application's.
            let _ = unsafe {
                Enumeration::new(compatible.p_present_modes, &raw mut compatible.present_mode_count)
            }?
            .fill(mode);
        }
        Ok(())
    }

    fn offered_formats(surface: Option<&Surface>) -> Result<impl Iterator<Item = vk::SurfaceFormatKHR>> {
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        Ok(window_of(surface)?
            .offer()
            .formats
            .iter()
            .map(move |&format| vk::SurfaceFormatKHR { format, color_space }))
    }

    pub fn formats(surface: Option<&Surface>, out: Enumeration<vk::SurfaceFormatKHR>) -> Result<vk::Result> {
        Ok(out.fill(Surface::offered_formats(surface)?))
    }

    pub fn formats2(
        info: &In<vk::PhysicalDeviceSurfaceInfo2KHR>,
        out: Enumeration<vk::SurfaceFormat2KHR>,
    ) -> Result<vk::Result> {
        let formats = Surface::offered_formats(info.get_surface()?)?;
        Ok(out.fill_chained(formats, |out, format| out.surface_format = format))
    }

    pub fn present_rectangles(surface: Option<&Surface>, out: Enumeration<vk::Rect2D>) -> Result<vk::Result> {
        Ok(out.fill([Surface::capabilities(surface)?.max_image_extent.into()]))
    }

    pub fn present_modes(
        surface: Option<&Surface>,
        out: Enumeration<vk::PresentModeKHR>,
    ) -> Result<vk::Result> {
        Ok(out.fill(window_of(surface)?.offer().modes.iter().copied()))
    }
}

/// # Safety
/// `connection` is the application's `xcb_connection_t`.
pub unsafe fn xcb_support(
    connection: *mut vk::xcb_connection_t,
    visual: vk::xcb_visualid_t,
) -> Result<vk::Bool32> {
    require!(!connection.is_null(), "connection is null");
    // SAFETY: the caller's promise.
    Ok(unsafe { Server::from_xcb(connection) }?.can_show(visual).into())
}

/// # Safety
/// `display` is the application's Xlib `Display`.
pub unsafe fn xlib_support(display: *mut vk::Display, visual: vk::VisualID) -> Result<vk::Bool32> {
    require!(!display.is_null(), "dpy is null");
    // SAFETY: the caller's promise.
    Ok(unsafe { Server::from_xlib(display.cast()) }?.can_show(visual).into())
}

/// Every compositor takes shared-memory buffers.
pub fn wayland_support() -> vk::Bool32 {
    vk::TRUE
}

/// The one device of a group presents its own images.
pub fn group_modes() -> vk::DeviceGroupPresentModeFlagsKHR {
    vk::DeviceGroupPresentModeFlagsKHR::LOCAL
}

pub fn group_capabilities(mut out: Chained<vk::DeviceGroupPresentCapabilitiesKHR>) {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = group_modes();
}
