//! The fragment stage: interpolation, the shader and the ROP, fused into one loop over a list of warps.

mod interpolate;
mod routine;

use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;
use tuff_isa::shader::SlotSet;
use tuff_isa::{Builder, Shader, Stage};
use tuff_spec::Format;
use tuff_spec::limits::{COLOR_ATTACHMENTS, SAMPLE_COUNTS, VIEWPORTS};
use tuff_spec::packet::{ATTACHMENTS, DEPTH_ATTACHMENT, STENCIL_ATTACHMENT};
use tuff_spec::state::{Attachment, DepthStencil, LineMode, Multisample};

use crate::Fault;
use crate::raster::WarpList;
use crate::rop::{self, ColorOutput, DepthStencilData, Target};
use crate::sm::{BoundStage, Program, Resources, address_of, address_of_mut};
use crate::state::GraphicsState;
use crate::units::Units;

/// What runs in a draw that has no fragment shader.
static NO_SHADER: LazyLock<Arc<Program>> = LazyLock::new(|| {
    let function = Builder::default().finish();
    Arc::new(Program::new(
        0,
        Shader { stage: Stage::Fragment, name: "none".into(), function, ..Shader::default() },
    ))
});

#[derive(Debug, Hash)]
struct Key {
    /// The slots that are stored for each vertex.
    inputs: SlotSet,
    /// Its sample mask is cleared, because the rasteriser applies that.
    multisample: Multisample,
    depth_stencil: DepthStencil,
    depth_format: Format,
    clamps_depth: bool,
    smooths_lines: bool,
    colors: SmallVec<[ColorOutput; COLOR_ATTACHMENTS]>,
    /// It counts for queries; or everything, for somebody who watches.
    counts: bool,
    counts_all: bool,
}

#[repr(C)]
struct DrawData {
    depth_stencil: DepthStencilData,
    blend_constants: [f32; 4],
    depth_ranges: [[f32; 2]; VIEWPORTS],
}

/// What a routine is run on: one layer of a tile.
#[repr(C)]
#[derive(Default)]
pub struct Work {
    warps: u64,
    count: u32,
    pub targets: [Target; ATTACHMENTS],
}

pub struct FragmentStage {
    stage: BoundStage,
    data: DrawData,
    pub samples: u8,
    pub enabled_samples: u64,
    is_per_sample: bool,
}

impl FragmentStage {
    /// `inputs` are the slots stored for each vertex; `counts` says that a query is active.
    pub fn new(
        units: &Units,
        state: &GraphicsState,
        resources: &Resources,
        attachments: &[Attachment; ATTACHMENTS],
        inputs: SlotSet,
        counts: bool,
    ) -> Result<FragmentStage, Fault> {
        let program = state.program(Stage::Fragment).unwrap_or(&NO_SHADER);
        let Multisample { samples, sample_mask, .. } = state.multisample;
        let formats = attachments.each_ref().map(|attachment| attachment.surface.format);
        let is_exported =
            |attachment: u8| (0..4).any(|word| program.shader.outputs.contains(4 * attachment + word));
        let colors = (0..COLOR_ATTACHMENTS as u8).filter(|&attachment| is_exported(attachment));
        let is_per_sample =
            samples > 1 && (state.multisample.is_per_sample || program.shader.fragment.is_per_sample);
        let key = Key {
            inputs,
            multisample: Multisample { sample_mask: 0, is_per_sample, ..state.multisample },
            depth_stencil: rop::effective(
                state.depth_stencil,
                formats[DEPTH_ATTACHMENT],
                formats[STENCIL_ATTACHMENT],
            ),
            depth_format: formats[DEPTH_ATTACHMENT],
            clamps_depth: state.rasteriser.clamps_depth,
            smooths_lines: state.rasteriser.line_mode == LineMode::Smooth,
            colors: colors
                .filter_map(|index| ColorOutput::new(&state.blend, index, formats[usize::from(index)]))
                .collect(),
            counts,
            counts_all: units.sm.is_watched(),
        };
        let tests = key.depth_stencil;
        let mut used = key
            .colors
            .iter()
            .map(|color| usize::from(color.attachment))
            .chain((tests.tests_depth || tests.tests_bounds).then_some(DEPTH_ATTACHMENT))
            .chain(tests.tests_stencil.then_some(STENCIL_ATTACHMENT));
        if !SAMPLE_COUNTS.contains(&samples)
            || used.any(|index| attachments[index].surface.samples != samples)
        {
            return Err(Fault::MalformedPacket(format!(
                "a draw has {samples} samples, and its attachments do not"
            )));
        }
        let data = DrawData {
            depth_stencil: state.depth_stencil_values.into(),
            blend_constants: state.blend_constants.color,
            depth_ranges: state
                .viewports
                .map(|view| [view.min_depth.min(view.max_depth), view.min_depth.max(view.max_depth)]),
        };
        let stage = units.sm.bind(units.space, program, resources, &key, routine::generate)?;
        Ok(FragmentStage {
            stage,
            data,
            samples,
            enabled_samples: WarpList::enabled_samples(samples, sample_mask),
            is_per_sample,
        })
    }

    pub fn bound(&self) -> &BoundStage {
        &self.stage
    }

    /// Shades the warps in `list`, and empties it.
    ///
    /// # Safety
    /// The targets must be those of the attachments that the stage was made for, and hold every warp. The warps'
    /// primitives must be this draw's, and still in the bins.
    pub unsafe fn shade(
        &self,
        (units, worker): (&Units, usize),
        list: &mut WarpList,
        work: &mut Work,
    ) -> Result<(), Fault> {
        let warps = list.take(self.is_per_sample);
        if warps.is_empty() {
            return Ok(());
        }
        (work.warps, work.count) = (address_of(warps), warps.len() as u32);
        let mut core = units.sm.core(worker);
        // SAFETY: the list is not empty, and the caller vouches for what it points at.
        unsafe { core.run(units, &self.stage, 1, address_of_mut(work), address_of(&self.data)) }
    }
}
