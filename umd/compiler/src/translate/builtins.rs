//! Built-in inputs that come from the GPU itself.

use spirv::BuiltIn;
use tuff_isa::unit::{Field, SystemValue};
use tuff_isa::{Elem, LANES, Op, Stage, Type, Value};

use super::Translator;
use super::bits::reinterpret;
use super::subgroup::{ballot_words, lane_mask};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;

fn components(built_in: BuiltIn) -> &'static [SystemValue] {
    use SystemValue::*;
    match built_in {
        BuiltIn::VertexIndex => &[VertexIndex],
        BuiltIn::InstanceIndex => &[InstanceIndex],
        BuiltIn::BaseVertex => &[BaseVertex],
        BuiltIn::BaseInstance => &[BaseInstance],
        BuiltIn::DrawIndex => &[DrawIndex],
        BuiltIn::ViewIndex => &[ViewIndex],
        BuiltIn::PrimitiveId => &[PrimitiveId],
        BuiltIn::InvocationId => &[InvocationId],
        BuiltIn::PatchVertices => &[PatchVertices],
        BuiltIn::TessCoord => &[TessCoordU, TessCoordV, TessCoordW],
        BuiltIn::FragCoord => &[FragCoordX, FragCoordY, FragCoordZ, FragCoordW],
        BuiltIn::FrontFacing => &[FrontFacing],
        BuiltIn::PointCoord => &[PointCoordX, PointCoordY],
        BuiltIn::SampleId => &[SampleId],
        BuiltIn::SamplePosition => &[SamplePositionX, SamplePositionY],
        BuiltIn::SampleMask => &[SampleMask],
        BuiltIn::Layer => &[Layer],
        BuiltIn::ViewportIndex => &[ViewportIndex],
        BuiltIn::WorkgroupId => &[WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ],
        BuiltIn::NumWorkgroups => &[WorkgroupCountX, WorkgroupCountY, WorkgroupCountZ],
        BuiltIn::LaunchIdKHR => &[LaunchIdX, LaunchIdY, LaunchIdZ],
        BuiltIn::LaunchSizeKHR => &[LaunchSizeX, LaunchSizeY, LaunchSizeZ],
        _ => &[],
    }
}

impl Translator<'_> {
    pub(super) fn system(&mut self, value: SystemValue) -> Value {
        self.b.emit(Op::System, value.ty(), &[], value.to_bits())
    }

    pub(super) fn built_in(&mut self, built_in: BuiltIn, component: u32) -> Result<Value> {
        let is_replaced = built_in == BuiltIn::ViewIndex && self.request.is_view_device_index;
        let (built_in, axis) =
            (if is_replaced { BuiltIn::DeviceIndex } else { built_in }, component as usize);
        if let Some(value) = self.ray_built_in(built_in, component) {
            return Ok(value);
        }
        if let Some(&value) = components(built_in).get(axis) {
            let first = self.system(value);
            return Ok(if value == SystemValue::WorkgroupIdX { self.own_workgroup(first) } else { first });
        }
        if (BuiltIn::SubgroupEqMask as u32..=BuiltIn::SubgroupLtMask as u32).contains(&(built_in as u32)) {
            let subgroup = self.subgroup_layout();
            let bits = lane_mask(&mut self.b, subgroup, built_in);
            let words = ballot_words(&mut self.b, bits);
            return Ok(words[axis.min(words.len() - 1)]);
        }
        let size = self.shader.workgroup_size;
        let stage = if self.shader.stage.has_workgroups() { Stage::Compute } else { self.shader.stage };
        Ok(match (built_in, stage, axis) {
            (BuiltIn::HelperInvocation, Stage::Fragment, 0) => self.b.emit(Op::IsHelper, Type::MASK, &[], 0),
            (BuiltIn::SubgroupSize, _, 0) => self.b.int(self.subgroup_size as i32),
            (BuiltIn::SubgroupLocalInvocationId, _, 0) => self.subgroup_layout().lane,
            (BuiltIn::SubgroupId, Stage::Compute, 0) if self.subgroup_size < LANES as u32 => {
                let index = self.local_index();
                self.b.udiv(index, self.subgroup_size)
            }
            (BuiltIn::SubgroupId, Stage::Compute, 0) => {
                let warp = self.system(SystemValue::SubgroupId);
                self.b.udiv(warp, self.subgroup_size / LANES as u32)
            }
            (BuiltIn::NumSubgroups, Stage::Compute, 0) => {
                self.b.int(self.workgroup_invocations().div_ceil(self.subgroup_size) as i32)
            }
            (BuiltIn::DeviceIndex, _, 0) => self.b.int(0),
            (BuiltIn::WorkgroupSize, Stage::Compute, 0..3) => self.b.int(size[axis] as i32),
            (BuiltIn::LocalInvocationIndex, Stage::Compute, 0)
                if self.has_derivative_quads || self.shader.packs_workgroups =>
            {
                (0..3).rfold(self.b.int(0), |index, axis| {
                    let (earlier, id) = (self.b.imul(index, size[axis]), self.local_id(axis));
                    self.b.iadd(earlier, id)
                })
            }
            (BuiltIn::LocalInvocationIndex, Stage::Compute, 0) => self.local_index(),
            (BuiltIn::LocalInvocationId, Stage::Compute, 0..3) => self.local_id(axis),
            (BuiltIn::GlobalInvocationId, Stage::Compute, 0) if self.shader.packs_workgroups => {
                let group = self.system(SystemValue::WorkgroupIdX);
                let first = self.b.imul(group, size[0]);
                self.b.ramp(first, 1)
            }
            (BuiltIn::GlobalInvocationId, Stage::Compute, 0..3) => {
                let (group, local) = (self.built_in(BuiltIn::WorkgroupId, component)?, self.local_id(axis));
                let first = self.b.imul(group, size[axis]);
                self.b.iadd(first, local)
            }
            _ => bail!("built-in {built_in:?} is not supported in a {:?} shader", self.shader.stage),
        })
    }

    pub(super) fn read_clock(&mut self, inst: &Instruction) -> Result<()> {
        let (elem, time) =
            (self.ty(inst.result_type()?)?.elem()?, self.b.emit(Op::Clock, Elem::I64.vector(), &[], 0));
        ensure!(elem.is_int(), "its result has the wrong type");
        let scalars = reinterpret(&mut self.b, &[time], elem);
        self.define(inst, scalars)
    }

    /// The local invocation index of the warp's first lane.
    fn warp_start(&mut self) -> Value {
        if self.workgroup_invocations() <= LANES as u32 {
            return self.b.int(0);
        }
        let warp = self.system(SystemValue::SubgroupId);
        self.b.imul(warp, LANES as u32)
    }

    /// Each lane's workgroup along x, from the first lane's.
    fn own_workgroup(&mut self, first: Value) -> Value {
        match self.shader.workgroup_size[0] as usize {
            _ if !self.shader.packs_workgroups => first,
            1 => self.b.ramp(first, 1),
            width => {
                let later = self.b.lanes(std::array::from_fn(|lane| (lane / width) as i8));
                self.b.iadd(first, later)
            }
        }
    }

    pub(super) fn local_index(&mut self) -> Value {
        let start = self.warp_start();
        self.b.ramp(start, 1)
    }

    /// A warp holds the same row of each of its workgroups, and its subgroup's id says which.
    fn packed_id(&mut self, axis: usize) -> Value {
        let ([width, height, _], row) = (self.shader.workgroup_size, self.system(SystemValue::SubgroupId));
        match axis {
            0 => self.b.lanes(std::array::from_fn(|lane| (lane as u32 % width) as i8)),
            1 => self.b.urem(row, height),
            _ => self.b.udiv(row, height),
        }
    }

    /// Each four lanes are a 2x2 quad, and the quads go row by row.
    fn id_among_quads(&mut self, axis: usize) -> Value {
        let (index, quads) = (self.local_index(), self.shader.workgroup_size.map(|side| side / 2));
        let b = &mut self.b;
        let (steps, bits) =
            (b.udiv(index, if axis == 0 { 4 } else { 4 * quads[0] }), b.lshr(index, axis as u32));
        let (quad, within) = (b.urem(steps, quads[axis]), b.and(bits, 1));
        let corner = b.shl(quad, 1);
        b.or(corner, within)
    }

    /// A scalar or a ramp, where the workgroup's shape keeps a warp within one row or layer.
    fn local_id(&mut self, axis: usize) -> Value {
        let size = self.shader.workgroup_size;
        if size[axis] == 1 {
            return self.b.int(0);
        }
        if self.shader.packs_workgroups {
            return self.packed_id(axis);
        } else if self.has_derivative_quads && axis < 2 {
            return self.id_among_quads(axis);
        }
        let (period, is_last) =
            (size[..axis].iter().product::<u32>(), size[axis + 1..].iter().all(|&size| size == 1));
        let is_uniform = period.is_multiple_of(LANES as u32);
        let is_ramp = period == 1 && size[axis].is_multiple_of(LANES as u32);
        let index = if is_uniform || is_ramp { self.warp_start() } else { self.local_index() };
        let steps = self.b.udiv(index, period);
        let id = if is_last { steps } else { self.b.urem(steps, size[axis]) };
        if is_ramp { self.b.ramp(id, 1) } else { id }
    }
}
