//! One pass of the hardware. Dynamic rendering describes it directly.

use ash::vk::{self, RenderingFlags as Flags};
use smallvec::SmallVec;
use tuff_spec::layout::Surface;
use tuff_spec::limits::COLOR_ATTACHMENTS;
use tuff_spec::packet::{BeginPass, BindAttachment, CopySurface, DEPTH_ATTACHMENT, STENCIL_ATTACHMENT};
use tuff_spec::state::{Attachment, ResolveMode};

use super::{ClearBits, for_attachment, implicit_samples, render_area, resolve_mode, view_mask};
use crate::abi::In;
use crate::error::{Result, misuse};
use crate::resource::Surfaces;
use crate::translate;

pub struct Rendering {
    /// What must be copied before the pass begins.
    pub loads: Vec<CopySurface>,
    pub attachments: SmallVec<[BindAttachment; 4]>,
    pub begin: BeginPass,
}

impl Rendering {
    /// A pass that is suspended and resumed becomes two, of which the first clears and the second resolves.
    pub fn new(info: &In<vk::RenderingInfo>) -> Result<Rendering> {
        let (area, views) = (render_area(info.render_area, info.next())?, view_mask(info.view_mask)?);
        let mut rendering = Rendering::empty(BeginPass { area, layers: info.layer_count, views });
        let colors = info.colors()?;
        let numbers = translate::indices_below(0, colors.len(), COLOR_ATTACHMENTS, "colour attachments")?;
        let others = [(DEPTH_ATTACHMENT, info.depth()?), (STENCIL_ATTACHMENT, info.stencil()?)];
        for (number, own) in numbers.zip(colors.iter().map(Some)).chain(others) {
            let Some(own) = own else { continue };
            let Some(view) = own.view()? else { continue };
            let clears = own.load_op == vk::AttachmentLoadOp::CLEAR && !info.flags.contains(Flags::RESUMING);
            let mode = resolve_mode(own.resolve_mode)?.filter(|_| !info.flags.contains(Flags::SUSPENDING));
            let resolve = match mode {
                Some(mode) => own.resolve_view()?.map(|to| (&to.surfaces, mode)),
                None => None,
            };
            let attachment = rendering.attach(
                number,
                &view.surfaces,
                clears.then(|| ClearBits::new(own.value())),
                resolve,
            );
            attachment.is_undefined_before =
                own.load_op == vk::AttachmentLoadOp::DONT_CARE && !info.flags.contains(Flags::RESUMING);
            attachment.is_undefined_after =
                own.store_op != vk::AttachmentStoreOp::STORE && !info.flags.contains(Flags::SUSPENDING);
            attachment.is_left_alone = own.store_op == vk::AttachmentStoreOp::NONE;
            if let Some(samples) = implicit_samples(info.next())? {
                rendering.multisample_last(
                    &view.surfaces,
                    samples,
                    mode,
                    info.flags.contains(Flags::RESUMING),
                )?;
            }
        }
        Ok(rendering)
    }

    pub(super) fn empty(begin: BeginPass) -> Rendering {
        Rendering { loads: Vec::new(), attachments: SmallVec::new(), begin }
    }

    /// Makes a view the hardware's attachment of this number.
    pub(super) fn attach(
        &mut self,
        number: usize,
        view: &Surfaces,
        clear: Option<ClearBits>,
        resolve: Option<(&Surfaces, ResolveMode)>,
    ) -> &mut Attachment {
        let plane = |view: &Surfaces| for_attachment(number, [view.color, view.depth, view.stencil]);
        let bits = clear.unwrap_or_default();
        let attachment = Attachment {
            surface: plane(view),
            clears: clear.is_some(),
            kept_views: 0,
            clear_value: for_attachment(number, [bits.color, bits.depth, bits.stencil]),
            resolve: resolve.map_or_else(Surface::default, |(to, _)| plane(to)),
            resolve_mode: resolve.map(|(_, mode)| mode).unwrap_or_default(),
            ..Attachment::default()
        };
        let place = self.attachments.len();
        self.attachments.push(BindAttachment { index: number as u8, attachment });
        &mut self.attachments[place].attachment
    }

    /// If the last attachment has one sample, puts a plane with more in its place, which starts as a copy of it and is
    /// resolved to it. A pass that `resumes` finds that plane as it was left.
    pub(super) fn multisample_last(
        &mut self,
        view: &Surfaces,
        samples: u8,
        mode: Option<ResolveMode>,
        resumes: bool,
    ) -> Result {
        let last = self.attachments.last_mut().map(|last| &mut last.attachment);
        let Some(attachment) = last.filter(|own| own.surface.samples == 1 && samples > 1) else {
            return Ok(());
        };
        let transient = view.transient.as_ref().ok_or_else(|| {
            misuse!("an attachment lacks VK_IMAGE_CREATE_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_BIT_EXT")
        })?;
        let (source, plane) = (attachment.surface, transient.like(&attachment.surface, samples)?);
        attachment.surface = plane;
        if let Some(mode) = mode {
            (attachment.resolve, attachment.resolve_mode) = (source, mode);
        }
        if resumes || attachment.is_undefined_before || attachment.clears && attachment.kept_views == 0 {
            return Ok(());
        }
        let area = self.begin.area;
        let offset = [area.x.max(0) as u32, area.y.max(0) as u32, 0];
        let extent = std::array::from_fn(|axis| {
            [area.width, area.height, u32::MAX][axis].min(source.extent[axis].saturating_sub(offset[axis]))
        });
        self.loads.extend((0..u64::from(samples)).map(|sample| {
            let destination =
                Surface { address: plane.address + sample * plane.sample_pitch, samples: 1, ..plane };
            CopySurface { source, source_offset: offset, destination, destination_offset: offset, extent }
        }));
        Ok(())
    }
}
