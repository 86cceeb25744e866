//! The table of the state that may be dynamic.

use ash::vk;
use tuff_spec::state::{BlendFactor, Topology};

use super::FixedState;
use crate::error::{Result, misuse};

/// A row is `STATE => [its fields] if when a draw needs it`.
macro_rules! dynamic_states {
    ($state:ident; $($name:ident => [$($block:ident.$field:ident),*] if $is_needed:expr,)*) => { pastey::paste! {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Dynamic { $([<$name:camel>]),* }

        const TABLE: &[(Dynamic, vk::DynamicState)] = &[$((Dynamic::[<$name:camel>], vk::DynamicState::$name)),*];

        impl Dynamic {
            pub(super) fn copy(self, from: &FixedState, to: &mut FixedState) {
                match self { $(Dynamic::[<$name:camel>] => { $(to.$block.$field = from.$block.$field;)* })* }
            }

            pub(super) fn is_needed(self, $state: &FixedState) -> bool {
                match self { $(Dynamic::[<$name:camel>] => $is_needed,)* }
            }
        }
    }};
}

dynamic_states! { state;
    // Each viewport, scissor and stride is checked by itself.
    VIEWPORT => [] if false,
    SCISSOR => [] if false,
    SCISSOR_WITH_COUNT => [] if false,
    VERTEX_INPUT_BINDING_STRIDE => [] if false,
    VIEWPORT_WITH_COUNT => [rasteriser.viewport_count] if rasterises(state),

    PRIMITIVE_TOPOLOGY => [input_assembly.topology] if true,
    PRIMITIVE_RESTART_ENABLE => [input_assembly.restarts] if true,
    PATCH_CONTROL_POINTS_EXT => [input_assembly.patch_vertices] if state.input_assembly.topology == Topology::Patches,

    RASTERIZER_DISCARD_ENABLE => [rasteriser.discards] if true,
    CULL_MODE => [rasteriser.cull_mode] if rasterises(state),
    FRONT_FACE => [rasteriser.is_front_clockwise] if rasterises(state),
    LINE_WIDTH => [rasteriser.line_width] if draws_lines(state),
    LINE_STIPPLE_EXT => [rasteriser.stipple_factor, rasteriser.stipple_pattern]
        if draws_lines(state) && state.rasteriser.stipples_lines,
    DEPTH_BIAS_ENABLE => [rasteriser.biases_depth] if rasterises(state),
    DEPTH_BIAS => [rasteriser.bias_constant, rasteriser.bias_slope, rasteriser.bias_clamp]
        if rasterises(state) && state.rasteriser.biases_depth,

    DEPTH_TEST_ENABLE => [depth_stencil.tests_depth] if state.has_depth(),
    DEPTH_WRITE_ENABLE => [depth_stencil.writes_depth] if state.depth_stencil.tests_depth,
    DEPTH_COMPARE_OP => [depth_stencil.compare] if state.depth_stencil.tests_depth,
    DEPTH_BOUNDS_TEST_ENABLE => [depth_stencil.tests_bounds] if false,
    DEPTH_BOUNDS => [depth_stencil_values.bounds] if state.depth_stencil.tests_bounds,
    STENCIL_TEST_ENABLE => [depth_stencil.tests_stencil] if state.has_stencil(),
    STENCIL_OP => [depth_stencil.faces] if state.depth_stencil.tests_stencil,
    STENCIL_COMPARE_MASK => [depth_stencil_values.compare_masks] if state.depth_stencil.tests_stencil,
    STENCIL_WRITE_MASK => [depth_stencil_values.write_masks] if state.depth_stencil.tests_stencil,
    STENCIL_REFERENCE => [depth_stencil_values.references] if state.depth_stencil.tests_stencil,

    BLEND_CONSTANTS => [blend_constants.color] if blends_with_constants(state),
    LOGIC_OP_EXT => [blend.logic_op] if state.blend.applies_logic_op,
}

fn rasterises(state: &FixedState) -> bool {
    !state.rasteriser.discards
}

fn draws_lines(state: &FixedState) -> bool {
    rasterises(state)
        && !state.has_geometry_shader
        && matches!(state.input_assembly.topology, Topology::Lines | Topology::LineStrip)
}

fn blends_with_constants(state: &FixedState) -> bool {
    use BlendFactor::*;
    let equations =
        state.blend.attachments.iter().flat_map(|attachment| [attachment.color, attachment.alpha]);
    let mut factors = equations.flat_map(|equation| [equation.source, equation.destination]);
    factors.any(|factor| {
        matches!(factor, ConstantColor | OneMinusConstantColor | ConstantAlpha | OneMinusConstantAlpha)
    })
}

impl std::fmt::Debug for Dynamic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "VK_DYNAMIC_STATE_{:?}", TABLE[*self as usize].1)
    }
}

#[derive(Clone, Copy, Default)]
pub struct DynamicSet(u32);

const _: () = assert!(TABLE.len() <= u32::BITS as usize);

impl DynamicSet {
    pub(super) fn new(states: &[vk::DynamicState]) -> Result<DynamicSet> {
        let mut set = DynamicSet::default();
        for state in states {
            let row = TABLE.iter().find(|row| row.1 == *state);
            set.insert(row.ok_or_else(|| misuse!("dynamic state {state:?} is not supported"))?.0);
        }
        Ok(set)
    }

    pub fn insert(&mut self, state: Dynamic) {
        self.0 |= 1 << state as u32;
    }

    pub fn contains(self, state: Dynamic) -> bool {
        self.0 >> state as u32 & 1 != 0
    }

    pub(super) fn without(self, other: DynamicSet) -> DynamicSet {
        DynamicSet(self.0 & !other.0)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Dynamic> {
        TABLE.iter().map(|row| row.0).filter(move |&state| self.contains(state))
    }
}
