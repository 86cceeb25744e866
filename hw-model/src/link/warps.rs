//! Microcode that goes through a list of items, a warp at a time.

use tuff_isa::{Builder, LANES, Value};

/// The lanes whose index, counted from `first`, is below `count`.
pub fn lanes_below(b: &mut Builder, first: Value, count: Value) -> Value {
    let indices = b.ramp(first, 1);
    b.slt(indices, count)
}

/// Runs `body(b, first lane's index)` for as many warps as hold `count` lanes, which must not be zero.
pub fn for_each_warp(b: &mut Builder, count: Value, body: impl FnOnce(&mut Builder, Value)) {
    let zero = b.int(0);
    let counter = b.var_with(zero);
    b.repeat(|b| {
        let first = b.get(counter);
        body(b, first);
        let next = b.iadd(first, LANES as u32);
        b.set(counter, next);
        b.ult(next, count)
    });
}
