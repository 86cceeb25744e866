//! The hardware's state blocks, from Vulkan's structures.

use ash::vk;
use tuff_spec::limits::{COLOR_ATTACHMENTS, STREAMS};
use tuff_spec::packet::{DEPTH_ATTACHMENT, STENCIL_ATTACHMENT};
use tuff_spec::state::*;

use super::dynamic::{Dynamic, DynamicSet};
use crate::abi::In;
use crate::error::{Result, misuse, require};
use crate::physical::limits::sample_counts;
use crate::render_pass::Presence;
use crate::translate::{self, Translate, is_on};

/// The state blocks of which there is one each.
#[derive(Clone, Copy, Default)]
pub struct FixedState {
    pub input_assembly: InputAssembly,
    pub rasteriser: Rasteriser,
    pub multisample: Multisample,
    pub depth_stencil: DepthStencil,
    pub depth_stencil_values: DepthStencilValues,
    pub blend: Blend,
    pub blend_constants: BlendConstants,
    pub(super) has_geometry_shader: bool,
    presence: Presence,
}

pub fn viewport(index: usize, viewport: &vk::Viewport) -> Viewport {
    let vk::Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
    Viewport { index: index as u8, x, y, width, height, min_depth, max_depth }
}

pub fn scissor(index: usize, rect: &vk::Rect2D) -> Scissor {
    Scissor { index: index as u8, rect: translate::rect(*rect) }
}

impl FixedState {
    /// Follows only the pointers that Vulkan does not say are ignored.
    pub(super) fn new(
        info: &In<vk::GraphicsPipelineCreateInfo>,
        is_tessellated: bool,
        dynamic: DynamicSet,
    ) -> Result<FixedState> {
        let mut state = FixedState {
            input_assembly: input_assembly(info, is_tessellated, dynamic)?,
            rasteriser: rasteriser(info.rasterization()?)?,
            multisample: Multisample { samples: 1, sample_mask: 1, ..Default::default() },
            ..Default::default()
        };
        state.rasteriser.discards &= !dynamic.contains(Dynamic::RasterizerDiscardEnable);
        if state.rasteriser.discards {
            return Ok(state);
        }
        state.multisample = multisample(info.multisample()?)?;
        let clip_control = info.viewport()?.next::<vk::PipelineViewportDepthClipControlCreateInfoEXT>();
        state.rasteriser.is_depth_symmetric = clip_control.is_some_and(|own| is_on(own.negative_one_to_one));
        let presence = Presence::of_pipeline(info)?;
        if (presence.has(DEPTH_ATTACHMENT) || presence.has(STENCIL_ATTACHMENT))
            && let Some(info) = info.depth_stencil()?
        {
            state.depth_stencil = depth_stencil(info, dynamic)?;
            state.depth_stencil_values = depth_stencil_values(info);
        }
        if (0..COLOR_ATTACHMENTS).any(|number| presence.has(number))
            && let Some(info) = info.color_blend()?
        {
            state.blend = blend(info, presence, dynamic)?;
            state.blend_constants.color = info.blend_constants;
        }
        state.presence = presence;
        Ok(state)
    }

    pub(super) fn has_depth(&self) -> bool {
        !self.rasteriser.discards && self.presence.has(DEPTH_ATTACHMENT)
    }

    pub(super) fn has_stencil(&self) -> bool {
        !self.rasteriser.discards && self.presence.has(STENCIL_ATTACHMENT)
    }

    /// Zeroes what has no effect, so that states that act alike compare equal and share routines.
    pub(super) fn simplify(&mut self) {
        let (has_depth, has_stencil) = (self.has_depth(), self.has_stencil());
        let tests = &mut self.depth_stencil;
        tests.tests_depth &= has_depth;
        tests.tests_bounds &= has_depth;
        tests.tests_stencil &= has_stencil;
        if !tests.tests_depth {
            (tests.writes_depth, tests.compare) = Default::default();
        }
        if !tests.tests_stencil {
            tests.faces = Default::default();
        }
        if self.rasteriser.discards {
            self.blend = Blend::default();
        }
        if !self.blend.applies_logic_op {
            self.blend.logic_op = LogicOp::default();
        }
    }
}

/// A member that is ignored may hold anything.
fn unless_ignored<T: Default>(value: Result<T>, is_ignored: bool) -> Result<T> {
    if is_ignored { Ok(value.unwrap_or_default()) } else { value }
}

pub fn patch_vertices(count: u32) -> Result<u8> {
    let limit = tuff_spec::limits::PATCH_VERTICES;
    require!((1..=limit).contains(&count), "a patch has 1 to {limit} control points, not {count}");
    Ok(count as u8)
}

fn input_assembly(
    info: &In<vk::GraphicsPipelineCreateInfo>,
    is_tessellated: bool,
    dynamic: DynamicSet,
) -> Result<InputAssembly> {
    let own = info.input_assembly()?;
    let restarts = is_on(own.primitive_restart_enable);
    let mut block = InputAssembly { topology: own.topology.translate()?, restarts, ..Default::default() };
    let is_dynamic = dynamic.contains(Dynamic::PatchControlPointsExt);
    if is_tessellated && !(is_dynamic && info.p_tessellation_state.is_null()) {
        let tessellation = info.tessellation()?;
        block.patch_vertices = unless_ignored(patch_vertices(tessellation.patch_control_points), is_dynamic)?;
        let origin = tessellation.next::<vk::PipelineTessellationDomainOriginStateCreateInfo>();
        block.is_domain_lower_left =
            origin.is_some_and(|origin| origin.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT);
    }
    Ok(block)
}

fn line_mode(mode: vk::LineRasterizationModeKHR) -> Result<LineMode> {
    use vk::LineRasterizationModeKHR as Mode;
    match mode {
        Mode::DEFAULT | Mode::RECTANGULAR => Ok(LineMode::Rectangular),
        Mode::BRESENHAM => Ok(LineMode::Bresenham),
        Mode::RECTANGULAR_SMOOTH => Ok(LineMode::Smooth),
        _ => Err(misuse!("line rasterisation mode {mode:?} is not supported")),
    }
}

fn rasteriser(info: &In<vk::PipelineRasterizationStateCreateInfo>) -> Result<Rasteriser> {
    let provoking = info.next::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>();
    let clipping = info.next::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>();
    let stream = info.next::<vk::PipelineRasterizationStateStreamCreateInfoEXT>();
    let lines =
        info.next::<vk::PipelineRasterizationLineStateCreateInfoKHR>().map(|own| **own).unwrap_or_default();
    let clamps_depth = is_on(info.depth_clamp_enable);
    Ok(Rasteriser {
        discards: is_on(info.rasterizer_discard_enable),
        polygon_mode: info.polygon_mode.translate()?,
        cull_mode: info.cull_mode.translate()?,
        is_front_clockwise: info.front_face == vk::FrontFace::CLOCKWISE,
        is_provoking_last: provoking
            .is_some_and(|info| info.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX),
        clamps_depth,
        clips_depth: clipping.map_or(!clamps_depth, |info| is_on(info.depth_clip_enable)),
        is_depth_symmetric: false,
        viewport_count: 1,
        stream: translate::index_below(
            stream.map_or(0, |info| info.rasterization_stream),
            STREAMS,
            "streams",
        )?,
        line_width: info.line_width,
        line_mode: line_mode(lines.line_rasterization_mode)?,
        stipples_lines: is_on(lines.stippled_line_enable),
        stipple_factor: lines.line_stipple_factor as u16,
        stipple_pattern: lines.line_stipple_pattern,
        biases_depth: is_on(info.depth_bias_enable),
        bias_constant: info.depth_bias_constant_factor,
        bias_slope: info.depth_bias_slope_factor,
        bias_clamp: info.depth_bias_clamp,
    })
}

fn multisample(info: &In<vk::PipelineMultisampleStateCreateInfo>) -> Result<Multisample> {
    let samples = info.rasterization_samples.as_raw();
    require!(
        samples.is_power_of_two() && sample_counts().contains(info.rasterization_samples),
        "rasterisation with {samples} samples is not supported"
    );
    Ok(Multisample {
        samples: samples as u8,
        sample_mask: (info.mask()?.unwrap_or(&!0) & ((1 << samples) - 1)) as u8,
        is_per_sample: is_on(info.sample_shading_enable) && info.min_sample_shading * samples as f32 > 1.0,
        alpha_to_coverage: is_on(info.alpha_to_coverage_enable),
        alpha_to_one: is_on(info.alpha_to_one_enable),
    })
}

pub fn stencil_face(face: &vk::StencilOpState) -> Result<StencilFace> {
    Ok(StencilFace {
        compare: face.compare_op.translate()?,
        fail: face.fail_op.translate()?,
        depth_fail: face.depth_fail_op.translate()?,
        pass: face.pass_op.translate()?,
    })
}

fn depth_stencil(
    info: &vk::PipelineDepthStencilStateCreateInfo,
    dynamic: DynamicSet,
) -> Result<DepthStencil> {
    let (tests_depth, tests_stencil) = (is_on(info.depth_test_enable), is_on(info.stencil_test_enable));
    let face =
        |face| unless_ignored(stencil_face(face), !tests_stencil || dynamic.contains(Dynamic::StencilOp));
    Ok(DepthStencil {
        tests_depth,
        writes_depth: is_on(info.depth_write_enable),
        compare: unless_ignored(
            info.depth_compare_op.translate(),
            !tests_depth || dynamic.contains(Dynamic::DepthCompareOp),
        )?,
        tests_bounds: is_on(info.depth_bounds_test_enable),
        tests_stencil,
        faces: [face(&info.front)?, face(&info.back)?],
    })
}

fn depth_stencil_values(info: &vk::PipelineDepthStencilStateCreateInfo) -> DepthStencilValues {
    let faces = [info.front, info.back];
    DepthStencilValues {
        bounds: [info.min_depth_bounds, info.max_depth_bounds],
        references: faces.map(|face| face.reference as u8),
        compare_masks: faces.map(|face| face.compare_mask as u8),
        write_masks: faces.map(|face| face.write_mask as u8),
    }
}

fn equation(source: vk::BlendFactor, destination: vk::BlendFactor, op: vk::BlendOp) -> Result<BlendEquation> {
    Ok(BlendEquation {
        source: source.translate()?,
        destination: destination.translate()?,
        op: op.translate()?,
    })
}

fn attachment_blend(info: &vk::PipelineColorBlendAttachmentState) -> Result<AttachmentBlend> {
    let write_mask = (info.color_write_mask & vk::ColorComponentFlags::RGBA).as_raw() as u8;
    if !is_on(info.blend_enable) {
        return Ok(AttachmentBlend { write_mask, ..Default::default() });
    }
    Ok(AttachmentBlend {
        blends: true,
        color: equation(info.src_color_blend_factor, info.dst_color_blend_factor, info.color_blend_op)?,
        alpha: equation(info.src_alpha_blend_factor, info.dst_alpha_blend_factor, info.alpha_blend_op)?,
        write_mask,
    })
}

fn blend(
    info: &In<vk::PipelineColorBlendStateCreateInfo>,
    presence: Presence,
    dynamic: DynamicSet,
) -> Result<Blend> {
    let mut block = Blend { applies_logic_op: is_on(info.logic_op_enable), ..Default::default() };
    let is_ignored = !block.applies_logic_op || dynamic.contains(Dynamic::LogicOpExt);
    block.logic_op = unless_ignored(info.logic_op.translate(), is_ignored)?;
    for (number, (attachment, info)) in block.attachments.iter_mut().zip(info.get_attachments()?).enumerate()
    {
        if presence.has(number) {
            *attachment = attachment_blend(info)?;
        }
    }
    Ok(block)
}
