//! Turns the atomics of a warp whose lanes all name one word into a single one.

use tuff_isa::unit::{AtomicAccess, AtomicOp};
use tuff_isa::{Builder, Elem, LANES, Op, Value};

/// The instruction that combines two lanes' values, and the value that changes nothing.
fn combination(op: AtomicOp) -> Option<(Op, i32)> {
    Some(match op {
        AtomicOp::Add | AtomicOp::Sub => (Op::IAdd, 0),
        AtomicOp::SMin => (Op::SMin, i32::MAX),
        AtomicOp::SMax => (Op::SMax, i32::MIN),
        AtomicOp::UMin => (Op::UMin, -1),
        AtomicOp::UMax => (Op::UMax, 0),
        AtomicOp::And => (Op::And, -1),
        AtomicOp::Or => (Op::Or, 0),
        AtomicOp::Xor => (Op::Xor, 0),
        AtomicOp::Exchange | AtomicOp::CompareExchange | AtomicOp::FAdd => return None,
    })
}

/// Gives what each lane of `mask` would have read, had they gone in order. `None` if the access is not of this kind.
pub fn combine(
    b: &mut Builder,
    atomic: AtomicAccess,
    [base, offset, mask, value]: [Value; 4],
) -> Option<Value> {
    let (op, identity) = combination(atomic.op).filter(|_| b.ty(value).elem == Elem::I32)?;
    b.uniform(offset)?;
    let identity = b.constant(Elem::I32.vector(), identity as u64);
    let shifted = |b: &mut Builder, values: Value, distance: u8| {
        b.shuffle(
            values,
            identity,
            std::array::from_fn(|lane| (lane as u8).checked_sub(distance).unwrap_or(LANES as u8)),
        )
    };
    let own = b.select(mask, value, identity);
    let totals = [1, 2, 4].into_iter().fold(own, |totals, distance| {
        let earlier = shifted(b, totals, distance);
        b.binary(op, totals.into(), earlier.into())
    });
    let (last, is_needed) = (b.int(LANES as i32 - 1), b.any(mask));
    let bits = b.select(is_needed, 1 << (LANES - 1), 0);
    let last_lane = b.bits_mask(bits);
    let old = b.atomic(atomic, base, offset, last_lane, [totals, totals]);
    let (old, earlier) = (b.read_lane(old, last), shifted(b, totals, 1));
    let seen = b.binary(if atomic.op == AtomicOp::Sub { Op::ISub } else { op }, old.into(), earlier.into());
    Some(b.select(mask, seen, 0))
}
