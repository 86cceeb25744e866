//! Loop-closed SSA for the values of a loop's header: those that are used after the loop leave it as arguments.
//!
//! Liveness is by intervals. Without this, a sum that leaves through the header's test would stay live through the whole
//! body, beside its next value, and take two registers.

use rustc_hash::FxHashMap;
use tuff_isa::Block;
use tuff_isa::cfg::Cfg;

use super::machine::{Program, Reg, SpillLoc};

pub fn close_loops<O>(program: &mut Program<O>, cfg: &Cfg) {
    // For each value of a header, the header and the place of its exit among its edges.
    let mut exits: FxHashMap<Reg, (Block, usize)> = FxHashMap::default();
    for (index, each) in cfg.loops.iter().enumerate() {
        let header = program.block(each.header);
        let is_own_exit = |target| !cfg.loop_contains(index, target) && cfg.predecessors(target).len() == 1;
        let exit = header.edges.iter().position(|edge| is_own_exit(edge.target));
        if let Some(edge) = exit.filter(|_| each.span.len() > 1) {
            let results = program.body(each.header).map(|inst| inst.result).filter(|reg| reg.is_virtual());
            exits.extend(header.params.iter().copied().chain(results).map(|reg| (reg, (each.header, edge))));
        }
    }
    if exits.is_empty() {
        return;
    }
    let mut copies = FxHashMap::default();
    let mut close = |program: &mut Program<O>, reg: Reg, user: Block| {
        let Some(&(header, edge)) = exits.get(&reg) else { return reg };
        let exit = program.block(header).edges[edge].target;
        if !cfg.dominates(exit, user) {
            return reg;
        }
        *copies.entry(reg).or_insert_with(|| {
            let copy = program.new_reg(program.class(reg), SpillLoc::Unassigned);
            program.blocks[exit.index()].params.push(copy);
            program.blocks[header.index()].edges[edge].args.push(reg);
            copy
        })
    };
    for &block in &cfg.order {
        for place in 0..program.block(block).body.len() {
            let index = program.block(block).body[place] as usize;
            let [a, b, c, d, base, offset] =
                program.insts[index].inputs().map(|reg| close(program, reg, block));
            let inst = &mut program.insts[index];
            (inst.operands, inst.address.base, inst.address.index) = ([a, b, c, d], base, offset);
        }
        for edge in 0..program.block(block).edges.len() {
            for place in 0..program.block(block).edges[edge].args.len() {
                let arg = close(program, program.block(block).edges[edge].args[place], block);
                program.blocks[block.index()].edges[edge].args[place] = arg;
            }
        }
    }
}
