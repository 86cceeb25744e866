//! Execution modes, which fill the shader's header.

use spirv::{ExecutionMode as Mode, FPFastMathMode, Op as Spv};
use tuff_isa::shader::{OutputPrimitive, TessDomain, TessSpacing, Winding, limits};
use tuff_isa::{Elem, Stage};

use super::Translator;
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;

impl Translator<'_> {
    pub(super) fn execution_modes(&mut self, function: u32, declarations: &[Instruction]) -> Result<()> {
        self.shader.geometry.invocations = (self.shader.stage == Stage::Geometry).into();
        for inst in
            declarations.iter().filter(|inst| matches!(inst.op, Spv::ExecutionMode | Spv::ExecutionModeId))
        {
            if inst.operands.first() == Some(&function) {
                inst.blame(self.execution_mode(inst))?;
            }
        }
        if self.shader.stage.has_workgroups() {
            let (size, limit) = (self.shader.workgroup_size, limits::WORKGROUP_INVOCATIONS);
            let is_allowed = (1..=limit).contains(&self.workgroup_invocations());
            ensure!(is_allowed, "the workgroup's size is {size:?}; it must have 1 to {limit} invocations");
            let is_even = size[..2].iter().all(|side| side.is_multiple_of(2));
            ensure!(
                is_even || !self.has_derivative_quads,
                "a workgroup of {size:?} cannot be cut into quads"
            );
        }
        Ok(())
    }

    pub(super) fn workgroup_invocations(&self) -> u32 {
        self.shader.workgroup_size.iter().fold(1, |product: u32, &size| product.saturating_mul(size))
    }

    /// Takes the size from three ids.
    pub(super) fn set_workgroup_size(&mut self, inst: &Instruction, first: usize) -> Result<()> {
        for axis in 0..3 * usize::from(self.shader.stage.has_workgroups()) {
            self.shader.workgroup_size[axis] = self.constant_operand(inst, first + axis)?;
        }
        Ok(())
    }

    fn execution_mode(&mut self, inst: &Instruction) -> Result<()> {
        let shader = &mut self.shader;
        let is_geometry = shader.stage == Stage::Geometry;
        let is_mesh = shader.stage == Stage::Mesh;
        match inst.enumerant(1, Mode::from_u32)? {
            // A constant that is decorated as the workgroup's size takes precedence.
            Mode::LocalSize | Mode::LocalSizeId if shader.workgroup_size != [0; 3] => {}
            Mode::LocalSize => shader.workgroup_size = [inst.word(2)?, inst.word(3)?, inst.word(4)?],
            Mode::LocalSizeId => self.set_workgroup_size(inst, 2)?,
            Mode::SpacingEqual => shader.tess.spacing = Some(TessSpacing::Equal),
            Mode::SpacingFractionalEven => shader.tess.spacing = Some(TessSpacing::FractionalEven),
            Mode::SpacingFractionalOdd => shader.tess.spacing = Some(TessSpacing::FractionalOdd),
            Mode::VertexOrderCw => shader.tess.winding = Some(Winding::Clockwise),
            Mode::VertexOrderCcw => shader.tess.winding = Some(Winding::CounterClockwise),
            Mode::PointMode => shader.tess.is_point_mode = true,
            Mode::Triangles if !is_geometry => shader.tess.domain = Some(TessDomain::Triangles),
            Mode::Quads => shader.tess.domain = Some(TessDomain::Quads),
            Mode::Isolines => shader.tess.domain = Some(TessDomain::Isolines),
            Mode::OutputVertices if is_mesh => shader.mesh.max_vertices = inst.word(2)?,
            Mode::OutputPrimitivesEXT => shader.mesh.max_primitives = inst.word(2)?,
            Mode::OutputPoints if is_mesh => shader.mesh.vertices_each = 1,
            Mode::OutputLinesEXT => shader.mesh.vertices_each = 2,
            Mode::OutputTrianglesEXT => shader.mesh.vertices_each = 3,
            Mode::OutputVertices if is_geometry => shader.geometry.max_vertices = inst.word(2)?,
            Mode::OutputVertices => shader.tess.output_vertices = inst.word(2)?,
            Mode::Invocations => shader.geometry.invocations = inst.word(2)?.max(1),
            Mode::OutputPoints => shader.geometry.output = OutputPrimitive::Points,
            Mode::OutputLineStrip => shader.geometry.output = OutputPrimitive::LineStrip,
            Mode::OutputTriangleStrip => shader.geometry.output = OutputPrimitive::TriangleStrip,
            Mode::EarlyFragmentTests => shader.fragment.has_early_tests = true,
            Mode::PostDepthCoverage => shader.fragment.has_post_depth_coverage = true,
            Mode::DerivativeGroupQuadsKHR => self.has_derivative_quads = true,
            Mode::FPFastMathDefault => {
                let (elem, flags) = (self.ty(inst.word(2)?)?.elem()?, self.constant_operand(inst, 3)?);
                self.fast_math_defaults.push((elem, FPFastMathMode::from_bits_retain(flags)));
            }
            // One worker shades a pixel's fragments one after another, in the order of their primitives.
            Mode::PixelInterlockOrderedEXT | Mode::PixelInterlockUnorderedEXT => {}
            Mode::SampleInterlockOrderedEXT | Mode::SampleInterlockUnorderedEXT => {}
            // Every shader runs as these ask.
            Mode::MaximallyReconvergesKHR | Mode::QuadDerivativesKHR | Mode::RequireFullQuadsKHR => {}
            Mode::DerivativeGroupLinearKHR => {}
            Mode::Xfb => self.outputs.are_captured = true,
            Mode::InputPoints | Mode::InputLines | Mode::InputLinesAdjacency => {}
            Mode::Triangles | Mode::InputTrianglesAdjacency | Mode::OriginUpperLeft => {}
            Mode::DepthReplacing | Mode::DepthGreater | Mode::DepthLess | Mode::DepthUnchanged => {}
            Mode::SignedZeroInfNanPreserve => self.rounds_halves |= inst.word(2)? == 16,
            Mode::StencilRefReplacingEXT | Mode::RoundingModeRTE => {}
            mode @ (Mode::DenormPreserve | Mode::DenormFlushToZero) => {
                let bits = inst.word(2)?;
                let is_kept = bits == Elem::F16.bits();
                ensure!(
                    is_kept == (mode == Mode::DenormPreserve),
                    "{mode:?} is not supported for {bits}-bit floats"
                );
                let flushed = [Elem::F32, Elem::F64].into_iter().find(|elem| elem.bits() == bits);
                self.flushed.extend(flushed.filter(|elem| !self.flushed.contains(elem)));
            }
            mode => bail!("execution mode {mode:?} is not supported"),
        }
        Ok(())
    }
}
