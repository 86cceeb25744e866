//! What matters of a render pass's description, from either version of Vulkan's structures.

use ash::vk;

use tuff_spec::packet::Dependency;

use crate::abi::In;
use crate::dependency::{ALL_MEMORY, Scope, dependency};
use crate::error::Result;

pub struct Description {
    pub attachments: Vec<AttachmentUse>,
    pub subpasses: Vec<SubpassUse>,
    /// Each with the subpass that it comes before.
    pub dependencies: Vec<(u32, Dependency)>,
}

pub struct AttachmentUse {
    pub format: vk::Format,
    pub load: vk::AttachmentLoadOp,
    pub stencil_load: vk::AttachmentLoadOp,
    pub store: vk::AttachmentStoreOp,
    pub stencil_store: vk::AttachmentStoreOp,
}

/// Indices of attachments, any of which may be `VK_ATTACHMENT_UNUSED`.
#[derive(Default)]
pub struct SubpassUse {
    pub inputs: Vec<u32>,
    pub colors: Vec<u32>,
    pub resolves: Vec<u32>,
    pub depth_stencil: Option<u32>,
    pub depth_stencil_resolve: Option<u32>,
    /// For depth and for stencil.
    pub resolve_modes: [vk::ResolveModeFlags; 2],
    pub implicit_samples: Option<u8>,
    pub views: u32,
}

/// The members that both versions have, under the same names.
macro_rules! common_parts {
    ($info:ident) => {{
        let attachments = $info.get_attachments()?.iter().map(|own| AttachmentUse {
            format: own.format,
            load: own.load_op,
            stencil_load: own.stencil_load_op,
            store: own.store_op,
            stencil_store: own.stencil_store_op,
        });
        let subpasses = $info.get_subpasses()?.iter().map(|own| {
            Ok(SubpassUse {
                inputs: own.inputs()?.iter().map(|used| used.attachment).collect(),
                colors: own.colors()?.iter().map(|used| used.attachment).collect(),
                resolves: own.resolves()?.into_iter().flatten().map(|used| used.attachment).collect(),
                depth_stencil: own.depth_stencil()?.map(|used| used.attachment),
                ..SubpassUse::default()
            })
        });
        let dependencies =
            $info.get_dependencies()?.iter().filter(|own| own.src_subpass != own.dst_subpass).map(|own| {
                let (source, target) = (
                    Scope::old(own.src_stage_mask, own.src_access_mask),
                    Scope::old(own.dst_stage_mask, own.dst_access_mask),
                );
                (own.dst_subpass, dependency(source, target, ALL_MEMORY))
            });
        let (attachments, dependencies) = (attachments.collect(), dependencies.collect());
        Description { attachments, subpasses: subpasses.collect::<Result<_>>()?, dependencies }
    }};
}

impl Description {
    pub fn new(info: &In<vk::RenderPassCreateInfo>) -> Result<Description> {
        let mut description = common_parts!(info);
        if let Some(multiview) = info.next::<vk::RenderPassMultiviewCreateInfo>() {
            description
                .subpasses
                .iter_mut()
                .zip(multiview.masks()?)
                .for_each(|(subpass, &mask)| subpass.views = mask);
        }
        Ok(description)
    }

    pub fn new2(info: &In<vk::RenderPassCreateInfo2>) -> Result<Description> {
        let mut description = common_parts!(info);
        for own in info.get_dependencies()?.iter().filter(|own| own.src_subpass != own.dst_subpass) {
            description.dependencies.extend(own.next::<vk::MemoryBarrier2>().map(|it| {
                let (source, target) = (
                    Scope(it.src_stage_mask, it.src_access_mask),
                    Scope(it.dst_stage_mask, it.dst_access_mask),
                );
                (own.dst_subpass, dependency(source, target, ALL_MEMORY))
            }));
        }
        for (subpass, info) in description.subpasses.iter_mut().zip(info.get_subpasses()?) {
            subpass.views = info.view_mask;
            subpass.implicit_samples = super::implicit_samples(info.next())?;
            if let Some(resolve) = info.next::<vk::SubpassDescriptionDepthStencilResolve>() {
                subpass.resolve_modes = [resolve.depth_resolve_mode, resolve.stencil_resolve_mode];
                subpass.depth_stencil_resolve = resolve.reference()?.map(|used| used.attachment);
            }
        }
        Ok(description)
    }
}
