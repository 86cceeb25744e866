//! Lowers a draft's exchanges between lanes to the cheapest instruction that serves.

use tuff_isa::{Builder, Elem, LANES, Op, Value, eval};

/// How many instructions deep a constant pattern of lanes may be.
const MAX_DEPTH: u32 = 3;

/// The lanes of an i32 that depends on nothing but the lane's number.
fn known_lanes(b: &Builder, value: Value, depth: u32) -> Option<[u64; LANES]> {
    let inst = b.function().inst(value);
    let operand = |index: usize| known_lanes(b, inst.args[index], depth.checked_sub(1)?);
    match inst.op {
        _ if inst.ty.elem != Elem::I32 => None,
        Op::Const => Some([inst.imm; LANES]),
        Op::Lanes => Some(inst.imm.to_le_bytes().map(|byte| (byte as i8 as u32).into())),
        Op::Ramp => {
            let first = b.known(inst.args[0])?;
            Some(std::array::from_fn(|lane| (first + lane as u64 * inst.imm) & Elem::I32.ones()))
        }
        op if op.is_lanewise() && inst.args.len() == 2 => {
            let (x, y) = (operand(0)?, operand(1)?);
            Some(std::array::from_fn(|lane| eval::lane(op, Elem::I32, Elem::I32, [x[lane], y[lane], 0], 0)))
        }
        _ => None,
    }
}

pub fn exchange(b: &mut Builder, x: Value, sources: Value) -> Value {
    match (b.uniform(sources), known_lanes(b, sources, MAX_DEPTH)) {
        (Some(lane), _) => b.read_lane(x, lane),
        (_, Some(lanes)) => b.shuffle(x, x, lanes.map(|lane| lane as u8 % LANES as u8)),
        _ => b.permute(x, sources),
    }
}
