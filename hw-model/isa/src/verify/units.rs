//! Checks a shader's requests to hardware units against its stage and its header.

use super::{Checked, require};
use crate::shader::{ResourceKind, SlotSet, limits, slot};
use crate::unit::{
    BufferHandle, Callee, Field, Interpolation, MemoryAccess, ShaderCall, Space, SystemValue, TextureAccess,
    TextureOp,
};
use crate::{Elem, Inst, Op, Shader, Stage};

const TEXEL_COMPONENTS: u8 = 4;

pub fn check(shader: &Shader, inst: &Inst) -> Checked {
    require!(is_in_stage(inst.op, shader.stage), "it is not allowed in a {:?} shader", shader.stage);
    match inst.op {
        Op::System => {
            let ty = decode::<SystemValue>(inst)?.ty();
            require!(inst.ty == ty, "this system value is a {ty}");
        }
        Op::Attribute => {
            require!(inst.imm < slot::GENERIC.into(), "there is no such attribute");
            check_slot(inst.imm, shader.inputs)?;
        }
        Op::Interpolate => check_slot(decode::<Interpolation>(inst)?.slot.into(), shader.inputs)?,
        Op::Export => check_slot(inst.imm, shader.outputs)?,
        Op::ReadInput | Op::ReadOutput | Op::WriteOutput => _ = decode::<bool>(inst)?,
        Op::EmitVertex | Op::EndPrimitive => {
            require!(inst.imm < limits::STREAMS as u64, "there is no such stream")
        }
        Op::BufferSize | Op::CheckBuffer => check_buffer(shader, decode(inst)?)?,
        Op::Read | Op::ReadConst | Op::Write | Op::Update => check_memory(shader, inst, decode(inst)?)?,
        Op::TextureRead | Op::TextureWrite => check_texture(shader, inst, decode(inst)?)?,
        Op::Locate | Op::Mark => check_source(shader, inst.imm)?,
        Op::Traverse => {
            require!(shader.ray_records > 0, "the shader has no ray record");
            check_source(shader, inst.imm)?
        }
        Op::Report => require!(inst.imm < shader.sites.len() as u64, "there is no such site"),
        Op::CallShader => check_call(shader, decode(inst)?)?,
        Op::Part => check_part(shader.function.inst(inst.args[0]), inst.imm)?,
        _ => {}
    }
    Ok(())
}

fn is_in_stage(op: Op, stage: Stage) -> bool {
    match op {
        Op::Attribute => stage == Stage::Vertex,
        Op::ReadInput => matches!(stage, Stage::TessControl | Stage::TessEval | Stage::Geometry),
        Op::ReadOutput | Op::WriteOutput => matches!(stage, Stage::TessControl | Stage::Mesh),
        Op::SetCounts => matches!(stage, Stage::Task | Stage::Mesh),
        Op::EmitVertex | Op::EndPrimitive => stage == Stage::Geometry,
        Op::Interpolate | Op::IsHelper | Op::Discard => stage == Stage::Fragment,
        Op::Export => matches!(stage, Stage::Vertex | Stage::TessEval | Stage::Geometry | Stage::Fragment),
        Op::Barrier => stage == Stage::TessControl || stage.has_workgroups(),
        _ => true,
    }
}

fn check_call(shader: &Shader, ShaderCall { callee, source }: ShaderCall) -> Checked {
    let is_allowed = match shader.stage {
        Stage::RayGeneration | Stage::ClosestHit | Stage::Miss => {
            callee == Callee::Callable || shader.ray_records > 0
        }
        Stage::Intersection => callee == Callee::AnyHit,
        Stage::Callable => callee == Callee::Callable,
        _ => false,
    };
    require!(is_allowed, "this {:?} shader cannot call a {callee:?} shader", shader.stage);
    check_source(shader, source.into())
}

fn decode<T: Field>(inst: &Inst) -> Result<T, String> {
    T::from_bits(inst.imm).ok_or_else(|| "its immediate does not decode".to_owned())
}

fn check_slot(slot: u64, declared: SlotSet) -> Checked {
    require!(u8::try_from(slot).is_ok_and(|slot| declared.contains(slot)), "the header lacks slot {slot}");
    Ok(())
}

fn check_source(shader: &Shader, number: u64) -> Checked {
    require!(number <= shader.sources.len() as u64, "there is no such source line");
    Ok(())
}

fn check_resource(shader: &Shader, index: u16, kind: ResourceKind) -> Checked {
    let found = shader.resources.get(usize::from(index)).map(|resource| resource.kind);
    require!(found == Some(kind), "resource {index} is no {kind:?}");
    Ok(())
}

fn check_buffer(shader: &Shader, index: u16) -> Checked {
    if index == BufferHandle::ANY { Ok(()) } else { check_resource(shader, index, ResourceKind::Buffer) }
}

fn check_memory(shader: &Shader, inst: &Inst, access: MemoryAccess) -> Checked {
    const ADDRESS_OPERANDS: usize = 3;
    let MemoryAccess { space, count, .. } = access;
    let offset = shader.function.ty(inst.args[2]);
    let data = inst.args.get(ADDRESS_OPERANDS).map_or(inst.ty, |&value| shader.function.ty(value));
    let is_allowed = match space {
        Space::Buffer => check_buffer(shader, access.resource).map(|()| true)?,
        Space::Push | Space::Constants => matches!(inst.op, Op::Read | Op::ReadConst),
        Space::Global => {
            check_source(shader, access.resource.into())?;
            inst.op != Op::ReadConst && offset.elem == Elem::I64
        }
        Space::Shared | Space::SharedOrigins => inst.op != Op::ReadConst && shader.stage.has_workgroups(),
        Space::TaskPayload => matches!(inst.op, Op::Read | Op::ReadConst) && shader.stage == Stage::Mesh,
        Space::IncomingRay if !shader.stage.is_callee() || shader.stage == Stage::Callable => false,
        Space::IncomingPayload if !shader.stage.is_callee() => false,
        _ => matches!(inst.op, Op::Read | Op::Write) && data.elem.bits() == Elem::I32.bits(),
    };
    require!(is_allowed, "{space:?} memory does not allow this access");
    match inst.op {
        Op::Update => require!(count <= 1, "an atomic has one element"),
        Op::Write => {
            require!(
                usize::from(count) == inst.args.len() - ADDRESS_OPERANDS,
                "it must write {count} values"
            );
        }
        _ => {
            require!((1..=TEXEL_COMPONENTS).contains(&count), "it cannot read {count} elements");
            require!(
                data.is_vector == (offset.is_vector || space.is_per_lane()),
                "its result has the wrong shape"
            );
        }
    }
    Ok(())
}

fn check_texture(shader: &Shader, inst: &Inst, access: TextureAccess) -> Checked {
    let writes = matches!(access.op, TextureOp::Store | TextureOp::Atomic);
    require!(writes == (inst.op == Op::TextureWrite), "it cannot do {:?}", access.op);
    require!(access.component < TEXEL_COMPONENTS, "there is no component {}", access.component);
    if matches!(access.op, TextureOp::Sample | TextureOp::Gather | TextureOp::QueryLod) {
        check_resource(shader, access.sampler, ResourceKind::Sampler)?;
    }
    check_resource(shader, access.image, ResourceKind::Image)
}

fn check_part(whole: &Inst, part: u64) -> Checked {
    let results = match whole.op {
        Op::TextureRead => TEXEL_COMPONENTS,
        Op::TextureWrite => 1 + u8::from(decode::<TextureAccess>(whole)?.is_wide),
        Op::Read | Op::ReadConst => decode::<MemoryAccess>(whole)?.count,
        _ => 1,
    };
    require!((1..results.into()).contains(&part), "its operand has no result {part}");
    Ok(())
}
