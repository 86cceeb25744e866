//! Framebuffers, and render passes that have begun on one.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;
use tuff_spec::packet::BeginPass;
use tuff_spec::state::Rect;

use super::plan::{Subpass, Target};
use super::{ClearBits, Rendering, render_area};
use crate::abi::In;
use crate::error::{Result, misuse, require};
use crate::resource::Surfaces;

pub struct Framebuffer {
    /// An imageless one gets them when a pass begins.
    attachments: Option<Arc<[Surfaces]>>,
    size: [u32; 2],
    layers: u32,
}

fn surfaces(views: &[In<vk::ImageView>]) -> Result<Arc<[Surfaces]>> {
    views.iter().map(|view| Ok(view.get()?.surfaces.clone())).collect()
}

impl Framebuffer {
    pub fn new(info: &In<vk::FramebufferCreateInfo>) -> Result<Framebuffer> {
        let is_imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
        let attachments = if is_imageless { None } else { Some(surfaces(info.views()?)?) };
        Ok(Framebuffer { attachments, size: [info.width, info.height], layers: info.layers })
    }
}

pub struct PassInstance {
    subpasses: Arc<[Subpass]>,
    attachments: Arc<[Surfaces]>,
    clears: SmallVec<[ClearBits; 4]>,
    area: Rect,
    layers: u32,
    pub subpass: usize,
    /// Each with the subpass that it comes before.
    pub dependencies: Arc<[(u32, tuff_spec::packet::Dependency)]>,
}

impl PassInstance {
    pub fn new(info: &In<vk::RenderPassBeginInfo>) -> Result<PassInstance> {
        let (pass, framebuffer) = (info.pass()?, info.get_framebuffer()?);
        let attachments = match (&framebuffer.attachments, info.next::<vk::RenderPassAttachmentBeginInfo>()) {
            (Some(own), _) => own.clone(),
            (None, Some(given)) => surfaces(given.views()?)?,
            (None, None) => Arc::default(),
        };
        let (needed, given) = (pass.attachment_count, attachments.len());
        require!(needed <= given, "{pass} has {needed} attachment(s), but {framebuffer} has {given}");
        let area = render_area(info.render_area, info.next())?;
        let [width, height] = framebuffer.size;
        let fits = |start: i32, length: u32, side: u32| {
            start >= 0 && start as u64 + u64::from(length) <= side.into()
        };
        require!(
            fits(area.x, area.width, width) && fits(area.y, area.height, height),
            "the render area {area:?} is outside the {width}x{height} of {framebuffer}"
        );
        // The values are ignored, and may be a wild pointer, when nothing is cleared.
        let cleared = pass
            .subpasses
            .iter()
            .flat_map(|subpass| subpass.targets.iter().chain(&subpass.unresolved))
            .filter(|target| target.clears);
        let clear_count = cleared.map(|target| target.attachment + 1).max().unwrap_or(0);
        let values = if clear_count == 0 { &[] } else { info.clears()? };
        require!(
            clear_count <= values.len(),
            "{pass} needs {clear_count} clear value(s), not {}",
            values.len()
        );
        Ok(PassInstance {
            subpasses: pass.subpasses.clone(),
            attachments,
            clears: values[..clear_count].iter().map(ClearBits::new).collect(),
            area,
            layers: framebuffer.layers,
            subpass: 0,
            dependencies: pass.dependencies.clone(),
        })
    }

    /// The pass that only clears, if the present subpass needs one first, and then the subpass's own.
    pub fn renderings(&self) -> Result<(Option<Rendering>, Rendering)> {
        let subpass = self
            .subpasses
            .get(self.subpass)
            .ok_or_else(|| misuse!("there is no subpass {}", self.subpass))?;
        let clearing = (!subpass.unresolved.is_empty())
            .then(|| self.rendering(&subpass.unresolved, subpass.views, None));
        Ok((
            clearing.transpose()?,
            self.rendering(&subpass.targets, subpass.views, subpass.implicit_samples)?,
        ))
    }

    fn rendering(&self, targets: &[Target], views: u16, implicit_samples: Option<u8>) -> Result<Rendering> {
        let mut rendering = Rendering::empty(BeginPass { area: self.area, layers: self.layers, views });
        for target in targets {
            let view = &self.attachments[target.attachment];
            let clear = self.clears.get(target.attachment).copied().filter(|_| target.clears);
            let resolve = target.resolve.map(|to| &self.attachments[to]).zip(target.resolve_mode);
            let attachment = rendering.attach(target.number, view, clear, resolve);
            attachment.kept_views = target.kept_views;
            let is_in = |other: &Subpass| other.targets.iter().any(|own| own.attachment == target.attachment);
            attachment.is_undefined_before = target.is_undefined_before;
            attachment.is_undefined_after = target.store != vk::AttachmentStoreOp::STORE
                && !self.subpasses.iter().skip(self.subpass + 1).any(is_in);
            attachment.is_left_alone = target.store == vk::AttachmentStoreOp::NONE;
            if let Some(samples) = implicit_samples {
                rendering.multisample_last(view, samples, target.resolve_mode, false)?;
            }
        }
        Ok(rendering)
    }
}
