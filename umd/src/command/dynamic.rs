//! The commands that set dynamic state.

use ash::vk;
use tuff_spec::limits::VIEWPORTS;

use super::Recorder;
use crate::error::Result;
use crate::pipeline::{FixedState, scissor, viewport};
use crate::translate::indices_below;

/// Sets the front value, the back value or both.
fn set_faces(values: &mut [u8; 2], faces: vk::StencilFaceFlags, value: u32) {
    for (face, place) in [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK].into_iter().zip(values) {
        if faces.contains(face) {
            *place = value as u8;
        }
    }
}

impl Recorder {
    fn fixed(&mut self) -> &mut FixedState {
        self.state.changed.fixed = true;
        &mut self.state.fixed
    }

    pub fn set_viewports(&mut self, first: u32, viewports: &[vk::Viewport]) -> Result {
        for (index, given) in indices_below(first, viewports.len(), VIEWPORTS, "viewports")?.zip(viewports) {
            self.state.viewports[index] = Some(viewport(index, given));
        }
        self.state.changed.viewports = true;
        Ok(())
    }

    pub fn set_scissors(&mut self, first: u32, scissors: &[vk::Rect2D]) -> Result {
        for (index, given) in indices_below(first, scissors.len(), VIEWPORTS, "scissors")?.zip(scissors) {
            self.state.scissors[index] = Some(scissor(index, given));
        }
        self.state.changed.viewports = true;
        Ok(())
    }

    pub fn set_line_width(&mut self, width: f32) {
        self.fixed().rasteriser.line_width = width;
    }

    pub fn set_depth_bias(&mut self, constant: f32, clamp: f32, slope: f32) {
        let rasteriser = &mut self.fixed().rasteriser;
        (rasteriser.bias_constant, rasteriser.bias_clamp, rasteriser.bias_slope) = (constant, clamp, slope);
    }

    pub fn set_blend_constants(&mut self, color: &[f32; 4]) {
        self.fixed().blend_constants.color = *color;
    }

    pub fn set_depth_bounds(&mut self, min: f32, max: f32) {
        self.fixed().depth_stencil_values.bounds = [min, max];
    }

    pub fn set_stencil_compare_mask(&mut self, faces: vk::StencilFaceFlags, mask: u32) {
        set_faces(&mut self.fixed().depth_stencil_values.compare_masks, faces, mask);
    }

    pub fn set_stencil_write_mask(&mut self, faces: vk::StencilFaceFlags, mask: u32) {
        set_faces(&mut self.fixed().depth_stencil_values.write_masks, faces, mask);
    }

    pub fn set_stencil_reference(&mut self, faces: vk::StencilFaceFlags, reference: u32) {
        set_faces(&mut self.fixed().depth_stencil_values.references, faces, reference);
    }
}
