//! Unrolls loops that have one exit and a small, constant number of turns.

use tuff_diag::debug::Switch;

use crate::builder::{Options, rebuild};
use crate::cfg::Cfg;
use crate::weight::{is_private, weight};
use crate::{Block, Function, Op, Value, eval};

const MAX_TURNS: usize = 64;
/// The size that an unrolled loop may have, in [`weight`]s.
const MAX_SIZE: usize = 800;
/// The size that an unrolled loop may have if it uses private memory, which may then become registers.
const MAX_SIZE_WITH_ARRAYS: usize = 4000;
/// How much one call may add to a function.
const MAX_GROWTH: usize = 16_000;
/// How many instructions deep a counter's step or test may be.
const MAX_DEPTH: u32 = 4;

/// Gives nothing if no loop of the optimised `function` is worth unrolling.
pub fn unroll(function: &Function) -> Option<Function> {
    if function.blocks.len() == 1 || Switch::NoUnroll.is_on() {
        return None;
    }
    let cfg = Cfg::new(function);
    let mut sizes = vec![0; cfg.loops.len()];
    let mut limits = vec![MAX_SIZE; cfg.loops.len()];
    for &block in &cfg.order {
        let Some(index) = cfg.loop_of(block) else { continue };
        for inst in function.block(block).body.iter().map(|&value| function.inst(value)) {
            sizes[index] += weight(inst);
            if is_private(inst) {
                limits[index] = MAX_SIZE_WITH_ARRAYS;
            }
        }
        sizes[index] += 1;
    }
    let mut unrolled = vec![false; cfg.loops.len()];
    let mut growth = 0;
    for index in 0..cfg.loops.len() {
        let turns = (sizes[index] <= limits[index]).then(|| turns(function, &cfg, index)).flatten();
        let size = turns.map(|turns| turns.max(1) * sizes[index]);
        if let Some(size) = size.filter(|size| *size <= limits[index] && growth + size <= MAX_GROWTH) {
            growth += size - sizes[index];
            (unrolled[index], sizes[index]) = (true, size);
        }
        if let Some(parent) = cfg.loops[index].parent {
            sizes[parent] += sizes[index];
            limits[parent] = limits[parent].max(limits[index]);
        }
    }
    unrolled
        .contains(&true)
        .then(|| rebuild(function, &cfg, Options { unrolled: &unrolled, ..Options::default() }).0)
}

/// How often the loop's back edge is taken.
fn turns(function: &Function, cfg: &Cfg, index: usize) -> Option<usize> {
    let header = cfg.loops[index].header;
    let &[first, second] = cfg.predecessors(header) else { return None };
    let (entry, latch) = if cfg.is_back_edge(first, header) { (second, first) } else { (first, second) };
    let edges = |block: Block| function.block(block).terminator.edges().iter();
    let mut exits = cfg.order[cfg.loops[index].span.clone()].iter().filter_map(|&block| {
        Some((block, edges(block).position(|edge| !cfg.loop_contains(index, edge.target))?))
    });
    let (tester, exit_edge) = exits.next().filter(|_| exits.next().is_none())?;
    if cfg.loop_of(tester) != Some(index) || !cfg.dominates(tester, latch) || !cfg.is_back_edge(latch, header)
    {
        return None;
    }
    let condition = function.block(tester).terminator.condition()?;
    let params = &function.block(header).params;
    let passed = |from: Block, state: &[(Value, u64)]| -> Vec<(Value, u64)> {
        let args = edges(from).filter(|edge| edge.target == header).flat_map(|edge| &edge.args);
        params
            .iter()
            .zip(args)
            .filter_map(|(&param, &arg)| Some((param, evaluate(function, arg, state, 0)?)))
            .collect()
    };
    let mut state = passed(entry, &[]);
    for turn in 0..=MAX_TURNS {
        if (evaluate(function, condition, &state, 0)? == 0) == (exit_edge == 1) {
            return Some(turn);
        }
        state = passed(latch, &state);
    }
    None
}

/// The bits of a value that depends only on constants and the parameters in `state`.
fn evaluate(function: &Function, value: Value, state: &[(Value, u64)], depth: u32) -> Option<u64> {
    let inst = function.inst(value);
    match inst.op {
        Op::Const => Some(inst.imm),
        Op::Param => state.iter().find(|(param, _)| *param == value).map(|(_, bits)| *bits),
        op if op.is_lanewise() && depth < MAX_DEPTH => {
            let mut bits = [0; 3];
            for (bits, &arg) in bits.iter_mut().zip(&inst.args) {
                *bits = evaluate(function, arg, state, depth + 1)?;
            }
            Some(eval::lane(op, inst.ty.elem, function.ty(inst.args[0]).elem, bits, inst.imm))
        }
        _ => None,
    }
}
