//! Gives unit instructions their masks, scalar descriptor indices, and the narrowest operands that serve.
//!
//! An index that differs between lanes gets a waterfall loop: each turn serves the lanes that agree with the first one left.

use tuff_isa::cfg::Cfg;
use tuff_isa::unit::{Field, LodMode, MemoryAccess, TextureAccess, TextureOp};
use tuff_isa::{Args, Builder, Inst, Op, Shader, Stage, Type, Value};

/// The place of the offset among a memory instruction's operands; the data follow.
const OFFSET: usize = 2;

/// The places of an instruction's descriptor indices.
fn index_operands(op: Op) -> &'static [usize] {
    match op {
        Op::BufferSize => &[0],
        Op::Read | Op::ReadConst | Op::Write | Op::Update | Op::CheckBuffer => &[1],
        Op::Traverse | Op::CallShader | Op::Report => &[1],
        Op::TextureRead | Op::TextureWrite => &[1, 2],
        _ => &[],
    }
}

fn obeys_mask(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Read | Write
            | Update
            | CheckBuffer
            | TextureRead
            | TextureWrite
            | WriteOutput
            | EmitVertex
            | EndPrimitive
            | Discard
            | SetCounts
            | Traverse
            | CallShader
    )
}

/// Gives the results up to the last that is `used`, and always the first.
pub fn emit(b: &mut Builder, inst: &Inst, mut args: Args, mask: Value, used: u8) -> Args {
    let mut divergent = Vec::new();
    for &place in index_operands(inst.op) {
        match b.uniform(args[place]) {
            Some(index) => args[place] = index,
            None => divergent.push((place, args[place])),
        }
    }
    if divergent.is_empty() {
        return request(b, inst, args, mask, used);
    }
    // Serves the first waiting lane and all with the same descriptors, until none waits.
    let waiting = b.var_with(mask);
    let vars: Vec<_> =
        (0..result_count(used)).filter(|_| inst.ty != Type::VOID).map(|_| b.var(inst.ty)).collect();
    b.repeat(|b| {
        let lanes = b.get(waiting);
        let bits = b.mask_bits(lanes);
        let first = b.ctz(bits);
        let served = divergent.iter().fold(lanes, |served, &(place, indices)| {
            args[place] = b.read_lane(indices, first);
            let is_same = b.ieq(indices, args[place]);
            b.and(served, is_same)
        });
        for (&var, result) in vars.iter().zip(request(b, inst, args, served, used)) {
            let old = b.get(var);
            let new = b.select(served, result, old);
            b.set(var, new);
        }
        let rest = b.and_not(lanes, served);
        b.set(waiting, rest);
        b.any(rest)
    });
    if vars.is_empty() { Args::from_slice(&[mask]) } else { vars.into_iter().map(|var| b.get(var)).collect() }
}

fn result_count(used: u8) -> usize {
    (used | 1).ilog2() as usize + 1
}

fn request(b: &mut Builder, inst: &Inst, mut args: Args, mask: Value, used: u8) -> Args {
    if obeys_mask(inst.op) {
        args[0] = mask;
    } else if inst.op == Op::Report {
        args[0] = b.and(args[0], mask);
    }
    let is_memory = matches!(inst.op, Op::Read | Op::ReadConst | Op::Write | Op::Update);
    let Some(access) = MemoryAccess::from_bits(inst.imm).filter(|_| is_memory) else {
        let ty = if inst.op == Op::BufferSize { inst.ty.elem.scalar() } else { inst.ty };
        return b.emit_parts(inst.op, ty, &args, inst.imm, result_count(used));
    };
    args[OFFSET] = b.uniform(args[OFFSET]).unwrap_or(args[OFFSET]);
    if matches!(inst.op, Op::Write | Op::Update) {
        return b.emit_parts(inst.op, inst.ty, &args, inst.imm, 1);
    }
    // Reads only from the first element that is used to the last.
    let skipped = if used == 0 { 0 } else { used.trailing_zeros() };
    let count = result_count(used >> skipped);
    args[OFFSET] = b.iadd(args[OFFSET], skipped * inst.ty.elem.bytes());
    let ty = Type { is_vector: b.ty(args[OFFSET]).is_vector || access.space.is_per_lane(), ..inst.ty };
    let mut results =
        b.emit_parts(inst.op, ty, &args, MemoryAccess { count: count as u8, ..access }.to_bits(), count);
    (0..skipped).for_each(|_| results.insert(0, results[0]));
    results
}

fn reads_other_lanes(inst: &Inst) -> bool {
    let is_implicit = |access: TextureAccess| {
        matches!(access.op, TextureOp::Sample | TextureOp::QueryLod) && access.lod_mode == LodMode::Implicit
    };
    matches!(inst.op, Op::Shuffle | Op::Exchange | Op::Ballot)
        || inst.op == Op::TextureRead && TextureAccess::from_bits(inst.imm).is_some_and(is_implicit)
}

/// For each loop, whether it ends once only helper lanes are left in it.
///
/// They must finish a loop if a derivative or a subgroup operation may see their results. But they cannot write
/// memory, and so might wait for ever in a loop that does.
pub fn loops_without_helpers(shader: &Shader, cfg: &Cfg) -> Vec<bool> {
    let function = &shader.function;
    if shader.stage != Stage::Fragment || cfg.loops.is_empty() {
        return vec![false; cfg.loops.len()];
    }
    let mut drops = vec![!function.placed().any(reads_other_lanes); cfg.loops.len()];
    for &block in &cfg.order {
        let writes = |inst: &Inst| match inst.op {
            Op::Write => MemoryAccess::from_bits(inst.imm).is_some_and(|access| !access.space.is_per_lane()),
            op => matches!(op, Op::Update | Op::TextureWrite),
        };
        if function.block(block).body.iter().any(|&value| writes(function.inst(value))) {
            cfg.loops_around(block).for_each(|index| drops[index] = true);
        }
    }
    drops
}
