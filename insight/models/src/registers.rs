//! The peak of live registers, in the order that the ISA has its instructions.

use rustc_hash::FxHashSet;
use tuff_isa::cfg::Cfg;
use tuff_isa::{Block, BlockData, Elem, Function, Op, Value};

/// Uniform values and masks are taken to lie in a scalar file.
fn registers(function: &Function, value: Value) -> u32 {
    let inst = function.inst(value);
    let is_free =
        !inst.ty.is_vector || inst.ty.elem == Elem::Bool || matches!(inst.op, Op::Const | Op::Splat);
    if is_free { 0 } else { inst.ty.elem.bits().div_ceil(32) }
}

fn passed(block: &BlockData) -> impl Iterator<Item = Value> + '_ {
    block.terminator.edges().iter().flat_map(|edge| edge.args.iter().copied())
}

/// For each block, the values that later blocks need.
fn live_out(function: &Function) -> Vec<FxHashSet<Value>> {
    let (cfg, blocks) = (Cfg::new(function), || function.blocks.iter().zip((0..).map(Block)));
    let mut homes = vec![Block::ENTRY; function.insts.len()];
    for (data, block) in blocks() {
        data.params.iter().chain(&data.body).for_each(|value| homes[value.index()] = block);
    }
    let (mut live, mut waiting) = (vec![FxHashSet::default(); function.blocks.len()], Vec::new());
    for (data, user) in blocks().filter(|&(_, block)| cfg.is_reachable(block)) {
        let operands = data.body.iter().flat_map(|&value| function.inst(value).args.iter().copied());
        for value in operands.chain(passed(data)).filter(|&value| registers(function, value) > 0) {
            waiting.push(user);
            while let Some(block) = waiting.pop() {
                if block != homes[value.index()] {
                    waiting.extend(
                        cfg.predecessors(block).iter().filter(|before| live[before.index()].insert(value)),
                    );
                }
            }
        }
    }
    live
}

/// The most 32-bit vector registers that are live at once.
pub fn peak_registers(function: &Function) -> u32 {
    let mut peak = 0;
    for (block, mut live) in function.blocks.iter().zip(live_out(function)) {
        live.extend(passed(block));
        let mut count: u32 = live.iter().map(|&value| registers(function, value)).sum();
        peak = peak.max(count);
        for &value in block.body.iter().rev() {
            if live.remove(&value) {
                count -= registers(function, value);
            }
            let args = function.inst(value).args.iter().filter(|&&arg| live.insert(arg));
            count += args.map(|&arg| registers(function, arg)).sum::<u32>();
            peak = peak.max(count);
        }
    }
    peak
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_live_around_a_loop_that_does_not_use_it() {
        let text = "b0:
              %0: f32x8 = attribute
              %1: f32x8 = attribute #0x1
              jump b1(%1, i32(0))
            b1(%2: f32x8, %3: i32):
              %4: f64x8 = fconvert %2
              %5: f32x8 = fconvert %4
              %6: f32x8 = fadd %5, %2
              %7: i32 = iadd %3, i32(1)
              %8: bool = ult %7, i32(10)
              branch %8, b1(%6, %7), b2
            b2:
              export mask(1), %0
              return";
        // %0, %2, and the two halves of %4.
        assert_eq!(peak_registers(&text.parse().unwrap()), 4);
    }
}
