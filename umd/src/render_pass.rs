//! Render passes and framebuffers. Each subpass becomes one of the hardware's passes.
//!
//! The hardware draws in place, so store operations and dependencies need nothing, and of the load operations only
//! a clear does, in the first subpass that uses the attachment.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;
use tuff_spec::layout::Surface;
use tuff_spec::limits::COLOR_ATTACHMENTS;
use tuff_spec::packet::{BeginPass, BindAttachment, DEPTH_ATTACHMENT, STENCIL_ATTACHMENT};
use tuff_spec::state::Attachment;

use crate::abi::In;
use crate::error::{Result, misuse, require};
use crate::physical::formats;
use crate::resource::Surfaces;
use crate::translate;

/// One of the hardware's attachments in a subpass. The indices are those of the render pass's attachments.
#[derive(Clone, Copy)]
struct Target {
    number: usize,
    attachment: usize,
    clears: bool,
    resolve: Option<usize>,
}

#[derive(Default)]
pub struct Subpass {
    targets: Vec<Target>,
}

impl Subpass {
    /// Whether it has the hardware's attachment of this number.
    pub fn has(&self, number: usize) -> bool {
        self.targets.iter().any(|target| target.number == number)
    }
}

pub struct RenderPass {
    subpasses: Arc<[Subpass]>,
    attachment_count: usize,
}

/// Walks through the subpasses in order, noting which attachments have been used.
struct Planner<'a> {
    attachments: &'a [vk::AttachmentDescription],
    is_used: Vec<bool>,
}

impl Planner<'_> {
    fn index(&self, reference: Option<&vk::AttachmentReference>) -> Result<Option<usize>> {
        let index =
            reference.map(|reference| reference.attachment).filter(|&index| index != vk::ATTACHMENT_UNUSED);
        let count = self.attachments.len();
        require!(
            index.is_none_or(|index| (index as usize) < count),
            "a subpass names an attachment past the {count}"
        );
        Ok(index.map(|index| index as usize))
    }

    fn target(&self, number: usize, attachment: usize, resolve: Option<usize>) -> Target {
        let description = &self.attachments[attachment];
        let load =
            if number == STENCIL_ATTACHMENT { description.stencil_load_op } else { description.load_op };
        Target {
            number,
            attachment,
            clears: load == vk::AttachmentLoadOp::CLEAR && !self.is_used[attachment],
            resolve,
        }
    }

    fn plan(&mut self, info: &In<vk::SubpassDescription>) -> Result<Subpass> {
        let (colors, resolves) = (info.colors()?, info.resolves()?.unwrap_or_default());
        translate::indices_below(0, colors.len(), COLOR_ATTACHMENTS, "colour attachments")?;
        let mut targets = Vec::new();
        for (number, color) in colors.iter().enumerate() {
            if let Some(attachment) = self.index(Some(color))? {
                targets.push(self.target(number, attachment, self.index(resolves.get(number))?));
            }
        }
        if let Some(attachment) = self.index(info.depth_stencil()?)? {
            for plane in formats::planes(self.attachments[attachment].format) {
                let is_stencil = plane.info().aspect == tuff_spec::format::Aspect::Stencil;
                let number = if is_stencil { STENCIL_ATTACHMENT } else { DEPTH_ATTACHMENT };
                targets.push(self.target(number, attachment, None));
            }
        }
        for reference in info.inputs()?.iter().chain(colors).chain(resolves).chain(info.depth_stencil()?) {
            if let Some(attachment) = self.index(Some(reference))? {
                self.is_used[attachment] = true;
            }
        }
        Ok(Subpass { targets })
    }
}

impl RenderPass {
    pub fn new(info: &In<vk::RenderPassCreateInfo>) -> Result<RenderPass> {
        let attachments = info.get_attachments()?;
        let mut planner = Planner { attachments, is_used: vec![false; attachments.len()] };
        let subpasses =
            info.get_subpasses()?.iter().map(|subpass| planner.plan(subpass)).collect::<Result<_>>()?;
        Ok(RenderPass { subpasses, attachment_count: attachments.len() })
    }

    pub fn subpass(&self, index: u32) -> Result<&Subpass> {
        self.subpasses.get(index as usize).ok_or_else(|| misuse!("the render pass has no subpass {index}"))
    }

    pub fn granularity() -> vk::Extent2D {
        vk::Extent2D { width: 1, height: 1 }
    }
}

pub struct Framebuffer {
    attachments: Arc<[Surfaces]>,
    size: [u32; 2],
    layers: u32,
}

impl Framebuffer {
    pub fn new(info: &In<vk::FramebufferCreateInfo>) -> Result<Framebuffer> {
        let attachments = info.views()?.iter().map(|view| Ok(view.get()?.surfaces)).collect::<Result<_>>()?;
        Ok(Framebuffer { attachments, size: [info.width, info.height], layers: info.layers })
    }
}

/// A clear value as each aspect has it, in the form that the hardware takes.
#[derive(Clone, Copy, Default)]
pub struct ClearBits {
    pub color: [u32; 4],
    pub depth: [u32; 4],
    pub stencil: [u32; 4],
}

impl ClearBits {
    pub fn new(value: &In<vk::ClearValue>) -> ClearBits {
        ClearBits { color: value.color_bits(), ..ClearBits::depth_stencil(&value.get_depth_stencil()) }
    }

    pub fn depth_stencil(value: &vk::ClearDepthStencilValue) -> ClearBits {
        let stencil = value.stencil & u32::from(u8::MAX);
        ClearBits { color: [0; 4], depth: [value.depth.to_bits(), 0, 0, 0], stencil: [stencil, 0, 0, 0] }
    }
}

/// A render pass that has begun.
pub struct PassInstance {
    subpasses: Arc<[Subpass]>,
    attachments: Arc<[Surfaces]>,
    clears: SmallVec<[ClearBits; 4]>,
    pub begin: BeginPass,
    pub subpass: usize,
}

impl PassInstance {
    pub fn new(info: &In<vk::RenderPassBeginInfo>) -> Result<PassInstance> {
        let (pass, framebuffer) = (info.pass()?, info.get_framebuffer()?);
        let (needed, given) = (pass.attachment_count, framebuffer.attachments.len());
        require!(needed <= given, "{pass} has {needed} attachment(s), but {framebuffer} has {given}");
        let area = translate::rect(info.render_area);
        let [width, height] = framebuffer.size;
        let fits = |start: i32, length: u32, side: u32| {
            start >= 0 && start as u64 + u64::from(length) <= side.into()
        };
        require!(
            fits(area.x, area.width, width) && fits(area.y, area.height, height),
            "the render area {area:?} is outside the {width}x{height} of {framebuffer}"
        );
        // The values are ignored, and may be a wild pointer, when nothing is cleared.
        let cleared =
            pass.subpasses.iter().flat_map(|subpass| &subpass.targets).filter(|target| target.clears);
        let clear_count = cleared.map(|target| target.attachment + 1).max().unwrap_or(0);
        let values = if clear_count == 0 { &[] } else { info.clears()? };
        require!(
            clear_count <= values.len(),
            "{pass} needs {clear_count} clear value(s), not {}",
            values.len()
        );
        Ok(PassInstance {
            subpasses: pass.subpasses.clone(),
            attachments: framebuffer.attachments.clone(),
            clears: values[..clear_count].iter().map(ClearBits::new).collect(),
            begin: BeginPass { area, layers: framebuffer.layers },
            subpass: 0,
        })
    }

    /// The attachments of the present subpass.
    pub fn bindings(&self) -> Result<impl Iterator<Item = BindAttachment>> {
        let subpass = self
            .subpasses
            .get(self.subpass)
            .ok_or_else(|| misuse!("there is no subpass {}", self.subpass))?;
        Ok(subpass.targets.iter().map(|target| self.binding(target)))
    }

    fn binding(&self, target: &Target) -> BindAttachment {
        let view = &self.attachments[target.attachment];
        let clear = self.clears.get(target.attachment).filter(|_| target.clears).copied().unwrap_or_default();
        let (surface, clear_value) = match target.number {
            DEPTH_ATTACHMENT => (view.depth, clear.depth),
            STENCIL_ATTACHMENT => (view.stencil, clear.stencil),
            _ => (view.color, clear.color),
        };
        let resolve = target.resolve.map_or_else(Surface::default, |resolve| self.attachments[resolve].color);
        let attachment =
            Attachment { surface, clears: target.clears, clear_value, resolve, ..Default::default() };
        BindAttachment { index: target.number as u8, attachment }
    }
}
