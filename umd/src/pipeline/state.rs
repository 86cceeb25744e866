//! The hardware's state blocks, from Vulkan's structures, and the table of the parts that may be dynamic.

use ash::vk;
use tuff_spec::limits::{COLOR_ATTACHMENTS, STREAMS};
use tuff_spec::packet::{DEPTH_ATTACHMENT, STENCIL_ATTACHMENT};
use tuff_spec::state::*;

use crate::abi::In;
use crate::error::{Result, misuse, require};
use crate::physical::limits::sample_counts;
use crate::render_pass::Subpass;
use crate::translate::{self, Translate};

/// The state blocks of which there is one each. What has no effect is left zero, so that equal states compare equal.
#[derive(Clone, Copy, Default)]
pub struct FixedState {
    pub input_assembly: InputAssembly,
    pub rasteriser: Rasteriser,
    pub multisample: Multisample,
    pub depth_stencil: DepthStencil,
    pub depth_stencil_values: DepthStencilValues,
    pub blend: Blend,
    pub blend_constants: BlendConstants,
}

/// Copies one dynamic part of the state, from the first to the second.
pub type Keeper = fn(&FixedState, &mut FixedState);

macro_rules! dynamic_states {
    ($($state:ident => [$($block:ident.$field:ident),*],)*) => {
        /// What a pipeline with this dynamic state leaves as it finds it.
        pub fn keeper(state: vk::DynamicState) -> Result<Keeper> {
            match state {
                $(vk::DynamicState::$state => Ok(|_from, _to| { $(_to.$block.$field = _from.$block.$field;)* }),)*
                _ => Err(misuse!("dynamic state {state:?} is not supported")),
            }
        }
    };
}

dynamic_states! {
    // A pipeline with dynamic viewports or scissors just has none of its own.
    VIEWPORT => [],
    SCISSOR => [],
    LINE_WIDTH => [rasteriser.line_width],
    DEPTH_BIAS => [rasteriser.bias_constant, rasteriser.bias_slope, rasteriser.bias_clamp],
    BLEND_CONSTANTS => [blend_constants.color],
    DEPTH_BOUNDS => [depth_stencil_values.bounds],
    STENCIL_COMPARE_MASK => [depth_stencil_values.compare_masks],
    STENCIL_WRITE_MASK => [depth_stencil_values.write_masks],
    STENCIL_REFERENCE => [depth_stencil_values.references],
}

fn is_on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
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
    pub(super) fn new(info: &In<vk::GraphicsPipelineCreateInfo>, is_tessellated: bool) -> Result<FixedState> {
        let mut state = FixedState {
            input_assembly: input_assembly(info, is_tessellated)?,
            rasteriser: rasteriser(info.rasterization()?)?,
            multisample: Multisample { samples: 1, sample_mask: 1, ..Default::default() },
            ..Default::default()
        };
        if state.rasteriser.discards {
            return Ok(state);
        }
        state.multisample = multisample(info.multisample()?)?;
        let subpass = info.pass()?.subpass(info.subpass)?;
        if (subpass.has(DEPTH_ATTACHMENT) || subpass.has(STENCIL_ATTACHMENT))
            && let Some(info) = info.depth_stencil()?
        {
            state.depth_stencil = depth_stencil(info, subpass)?;
            state.depth_stencil_values = depth_stencil_values(info);
        }
        if (0..COLOR_ATTACHMENTS).any(|number| subpass.has(number))
            && let Some(info) = info.color_blend()?
        {
            state.blend = blend(info, subpass)?;
            state.blend_constants.color = info.blend_constants;
        }
        Ok(state)
    }
}

fn input_assembly(info: &In<vk::GraphicsPipelineCreateInfo>, is_tessellated: bool) -> Result<InputAssembly> {
    let own = info.input_assembly()?;
    let restarts = is_on(own.primitive_restart_enable);
    let mut block = InputAssembly { topology: own.topology.translate()?, restarts, ..Default::default() };
    if is_tessellated {
        let tessellation = info.tessellation()?;
        let (count, limit) = (tessellation.patch_control_points, tuff_isa::shader::limits::PATCH_VERTICES);
        require!((1..=limit).contains(&count), "a patch has 1 to {limit} control points, not {count}");
        block.patch_vertices = count as u8;
        let origin = tessellation.next::<vk::PipelineTessellationDomainOriginStateCreateInfo>();
        block.is_domain_lower_left =
            origin.is_some_and(|origin| origin.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT);
    }
    Ok(block)
}

fn rasteriser(info: &In<vk::PipelineRasterizationStateCreateInfo>) -> Result<Rasteriser> {
    let provoking = info.next::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>();
    let clipping = info.next::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>();
    let stream = info.next::<vk::PipelineRasterizationStateStreamCreateInfoEXT>();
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
        viewport_count: 1,
        stream: translate::index_below(
            stream.map_or(0, |info| info.rasterization_stream),
            STREAMS,
            "streams",
        )?,
        line_width: info.line_width,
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

fn stencil_face(face: &vk::StencilOpState) -> Result<StencilFace> {
    Ok(StencilFace {
        compare: face.compare_op.translate()?,
        fail: face.fail_op.translate()?,
        depth_fail: face.depth_fail_op.translate()?,
        pass: face.pass_op.translate()?,
    })
}

fn depth_stencil(info: &vk::PipelineDepthStencilStateCreateInfo, subpass: &Subpass) -> Result<DepthStencil> {
    let has_depth = subpass.has(DEPTH_ATTACHMENT);
    let mut block = DepthStencil {
        tests_depth: has_depth && is_on(info.depth_test_enable),
        tests_bounds: has_depth && is_on(info.depth_bounds_test_enable),
        tests_stencil: subpass.has(STENCIL_ATTACHMENT) && is_on(info.stencil_test_enable),
        ..Default::default()
    };
    if block.tests_depth {
        block.writes_depth = is_on(info.depth_write_enable);
        block.compare = info.depth_compare_op.translate()?;
    }
    if block.tests_stencil {
        block.faces = [stencil_face(&info.front)?, stencil_face(&info.back)?];
    }
    Ok(block)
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

fn blend(info: &In<vk::PipelineColorBlendStateCreateInfo>, subpass: &Subpass) -> Result<Blend> {
    let mut block = Blend { applies_logic_op: is_on(info.logic_op_enable), ..Default::default() };
    if block.applies_logic_op {
        block.logic_op = info.logic_op.translate()?;
    }
    for (number, (attachment, info)) in block.attachments.iter_mut().zip(info.get_attachments()?).enumerate()
    {
        if subpass.has(number) {
            *attachment = attachment_blend(info)?;
        }
    }
    Ok(block)
}
