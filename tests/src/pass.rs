//! Render passes with their framebuffers.

use bytemuck::Pod;

use crate::{Commands, Gpu, Graphics, Image, ImageDesc, Picture, vk};

#[derive(Clone, Copy)]
pub struct Attachment<'g> {
    pub image: Image<'g>,
    pub load: vk::AttachmentLoadOp,
    pub store: vk::AttachmentStoreOp,
    pub clear: vk::ClearValue,
}

impl<'g> Image<'g> {
    /// This image as an attachment that keeps its contents.
    pub fn loaded(self) -> Attachment<'g> {
        let (load, store) = (vk::AttachmentLoadOp::LOAD, vk::AttachmentStoreOp::STORE);
        Attachment { image: self, load, store, clear: vk::ClearValue::default() }
    }

    pub fn cleared(self, color: [f32; 4]) -> Attachment<'g> {
        let clear = vk::ClearValue { color: vk::ClearColorValue { float32: color } };
        Attachment { load: vk::AttachmentLoadOp::CLEAR, clear, ..self.loaded() }
    }

    pub fn cleared_depth(self, depth: f32, stencil: u32) -> Attachment<'g> {
        let clear = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } };
        Attachment { load: vk::AttachmentLoadOp::CLEAR, clear, ..self.loaded() }
    }
}

impl Attachment<'_> {
    /// Has the pass start from undefined contents.
    pub fn overwritten(self) -> Self {
        Self { load: vk::AttachmentLoadOp::DONT_CARE, ..self }
    }

    /// Has the pass leave the contents undefined.
    pub fn discarded(self) -> Self {
        Self { store: vk::AttachmentStoreOp::DONT_CARE, ..self }
    }

    fn description(&self) -> vk::AttachmentDescription {
        vk::AttachmentDescription::default()
            .format(self.image.desc.format)
            .samples(vk::SampleCountFlags::from_raw(self.image.desc.samples))
            .load_op(self.load)
            .store_op(self.store)
            .stencil_load_op(self.load)
            .stencil_store_op(self.store)
            .initial_layout(vk::ImageLayout::GENERAL)
            .final_layout(vk::ImageLayout::GENERAL)
    }
}

/// The attachments that a subpass uses, by index. Each subpass waits for the one before.
#[derive(Clone, Default)]
pub struct Subpass {
    pub inputs: Vec<u32>,
    pub colors: Vec<u32>,
    pub resolves: Vec<u32>,
    pub depth: Option<u32>,
}

pub struct Pass<'g> {
    pub raw: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub attachments: Vec<Attachment<'g>>,
    pub(crate) subpasses: Vec<Subpass>,
    pub(crate) gpu: &'g Gpu,
}

impl Gpu {
    /// A pass into one new attachment of four floats, cleared to zero.
    pub fn canvas(&self, width: u32, height: u32) -> Pass<'_> {
        self.pass(&[self
            .image(ImageDesc::new(vk::Format::R32G32B32A32_SFLOAT, width, height))
            .cleared([0.0; 4])])
    }

    /// A pass of one subpass. Single-sampled images after a multisampled first one are its resolves.
    pub fn pass<'g>(&'g self, attachments: &[Attachment<'g>]) -> Pass<'g> {
        let mut subpass = Subpass::default();
        for (desc, index) in attachments.iter().map(|each| each.image.desc).zip(0..) {
            if desc.aspects() != vk::ImageAspectFlags::COLOR {
                subpass.depth = Some(index);
            } else if desc.samples < attachments[0].image.desc.samples {
                subpass.resolves.push(index);
            } else {
                subpass.colors.push(index);
            }
        }
        self.pass_with(attachments, &[subpass])
    }

    pub fn pass_with<'g>(&'g self, attachments: &[Attachment<'g>], subpasses: &[Subpass]) -> Pass<'g> {
        let raw = self.render_pass(attachments, subpasses);
        let views: Vec<_> = attachments.iter().map(|each| each.image.view()).collect();
        let ImageDesc { size: [width, height, _], layers, .. } = attachments[0].image.desc;
        let info = vk::FramebufferCreateInfo::default().render_pass(raw).attachments(&views);
        let info = info.width(width).height(height).layers(layers);
        let framebuffer = create!(self, create_framebuffer, destroy_framebuffer, info);
        Pass { raw, framebuffer, attachments: attachments.to_vec(), subpasses: subpasses.to_vec(), gpu: self }
    }

    fn render_pass(&self, attachments: &[Attachment], subpasses: &[Subpass]) -> vk::RenderPass {
        let attachments: Vec<_> = attachments.iter().map(Attachment::description).collect();
        let references: Vec<_> = subpasses
            .iter()
            .map(|each| [&each.inputs, &each.colors, &each.resolves, each.depth.as_slice()].map(references))
            .collect();
        let subpasses: Vec<_> = references.iter().map(subpass_description).collect();
        let dependencies: Vec<_> = (1..subpasses.len() as u32).map(dependency_on_previous).collect();
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        create!(self, create_render_pass, destroy_render_pass, info.dependencies(&dependencies))
    }
}

fn references(indices: &[u32]) -> Vec<vk::AttachmentReference> {
    let layout = vk::ImageLayout::GENERAL;
    indices.iter().map(|&attachment| vk::AttachmentReference { attachment, layout }).collect()
}

fn subpass_description(references: &[Vec<vk::AttachmentReference>; 4]) -> vk::SubpassDescription<'_> {
    let [inputs, colors, resolves, depth] = references;
    let mut subpass = vk::SubpassDescription::default().input_attachments(inputs).color_attachments(colors);
    if !resolves.is_empty() {
        subpass = subpass.resolve_attachments(resolves);
    }
    depth.first().map_or(subpass, |depth| subpass.depth_stencil_attachment(depth))
}

fn dependency_on_previous(subpass: u32) -> vk::SubpassDependency {
    vk::SubpassDependency::default()
        .src_subpass(subpass - 1)
        .dst_subpass(subpass)
        .src_stage_mask(vk::PipelineStageFlags::ALL_GRAPHICS)
        .dst_stage_mask(vk::PipelineStageFlags::ALL_GRAPHICS)
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
}

impl Pass<'_> {
    pub fn area(&self) -> vk::Rect2D {
        let [width, height, _] = self.attachments[0].image.desc.size;
        vk::Extent2D { width, height }.into()
    }

    /// Runs the pass with one pipeline bound, and reads the first attachment that has one sample.
    pub fn draw<T: Pod>(&self, graphics: &Graphics, record: impl FnOnce(&Commands)) -> Picture<T> {
        let pipeline = self.pipeline(graphics);
        self.run(|cmd| {
            cmd.bind(&pipeline);
            record(cmd);
        })
    }

    /// Runs the pass, and reads the first attachment that has one sample.
    pub fn run<T: Pod>(&self, record: impl FnOnce(&Commands)) -> Picture<T> {
        self.gpu.run(|cmd| cmd.render(self, || record(cmd)));
        self.read()
    }

    /// Reads the first attachment that has one sample.
    pub fn read<T: Pod>(&self) -> Picture<T> {
        let mut images = self.attachments.iter().map(|each| each.image);
        images.find(|image| image.desc.samples == 1).expect("an attachment has one sample").read()
    }
}
