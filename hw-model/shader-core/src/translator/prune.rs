//! Removes what selection made in vain: the parts of folded patterns, and unused forms and halves of values.

use rustc_hash::FxHashMap;
use tuff_isa::{Block, Effect};

use super::machine::{Program, Reg};

pub fn prune<O>(program: &mut Program<O>) {
    let is_needed = needed_regs(program);
    let is_needed = |reg: Reg| reg.is_virtual() && is_needed[reg.index()];
    let params: Vec<_> = program.blocks.iter().map(|block| block.params.clone()).collect();
    for block in &mut program.blocks {
        block.params.retain(|&param| is_needed(param));
        block.body.retain(|&index| {
            let inst = &program.insts[index as usize];
            inst.constraints.effect == Effect::Write || is_needed(inst.result)
        });
        for edge in &mut block.edges {
            let mut kept = params[edge.target.index()].iter().map(|&param| is_needed(param));
            edge.args.retain(|_| kept.next() == Some(true));
        }
    }
}

fn needed_regs<O>(program: &Program<O>) -> Vec<bool> {
    let mut definitions = vec![None; program.reg_count()];
    let mut pending = Vec::new();
    for inst in &program.insts {
        if inst.constraints.effect == Effect::Write {
            pending.extend(inst.uses());
        } else {
            definitions[inst.result.index()] = Some(inst);
        }
    }
    let mut args = FxHashMap::<Reg, Vec<Reg>>::default();
    for (param, arg) in (0..program.blocks.len() as u32).flat_map(|block| program.bindings(Block(block))) {
        args.entry(param).or_default().push(arg);
    }
    let mut is_needed = vec![false; program.reg_count()];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut is_needed[reg.index()], true) {
            match definitions[reg.index()] {
                Some(inst) => pending.extend(inst.uses()),
                None => pending.extend(args.get(&reg).into_iter().flatten()),
            }
        }
    }
    is_needed
}
