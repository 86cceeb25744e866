//! Gives spilled values their places in the frame. Values whose lives do not overlap share one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tuff_isa::cfg::Cfg;

use super::{Spill, root};
use crate::translator::liveness::Liveness;
use crate::translator::machine::{Class, Program, Reg, SpillLoc};

/// Also gives two vector slots for the moves on edges.
pub fn assign<O>(
    program: &mut Program<O>,
    cfg: &Cfg,
    liveness: &Liveness,
    spills: &[Spill],
) -> [SpillLoc; 2] {
    let needs_slot = |reg: &Reg| spills[reg.index()] != Spill::Never && !program.is_constant(*reg);
    let all = (0..program.reg_count() as u32).map(Reg);
    let spilled: Vec<Reg> = all.clone().filter(needs_slot).collect();
    let mut lives: Vec<_> =
        all.map(|reg| liveness.interval(reg)).map(|life| (life.start, life.end)).collect();

    // An argument that shares its parameter's slot need not be copied there.
    let mut links: Vec<u32> = (0..program.reg_count() as u32).collect();
    for (param, arg) in cfg.order.iter().flat_map(|&block| program.bindings(block)) {
        let [a, b] = [param, arg].map(|reg| root(&mut links, reg.0) as usize);
        if needs_slot(&param) && needs_slot(&arg) && (lives[a].1 < lives[b].0 || lives[b].1 < lives[a].0) {
            lives[a] = (lives[a].0.min(lives[b].0), lives[a].1.max(lives[b].1));
            links[b] = a as u32;
        }
    }

    let mut groups: Vec<Reg> = spilled.iter().copied().filter(|reg| links[reg.index()] == reg.0).collect();
    groups.sort_unstable_by_key(|reg| (lives[reg.index()], reg.0));
    for class in Class::ALL {
        let mut busy_until = BinaryHeap::new();
        for reg in groups.iter().filter(|reg| program.classes[reg.index()] == class) {
            let (start, end) = lives[reg.index()];
            let is_reusable = busy_until.peek().is_some_and(|&Reverse((until, _))| until < start);
            let reused = is_reusable.then(|| busy_until.pop()).flatten().map(|Reverse((_, offset))| offset);
            let offset = reused.unwrap_or_else(|| grow(&mut program.frame_bytes, class));
            busy_until.push(Reverse((end, offset)));
            program.spill_locs[reg.index()] = SpillLoc::Fixed(Reg::FRAME, offset);
        }
    }
    for reg in spilled {
        program.spill_locs[reg.index()] = program.spill_locs[root(&mut links, reg.0) as usize];
    }
    [(); 2].map(|()| SpillLoc::Fixed(Reg::FRAME, grow(&mut program.frame_bytes, Class::Vector)))
}

fn grow(frame_bytes: &mut usize, class: Class) -> i32 {
    let offset = frame_bytes.next_multiple_of(class.bytes());
    *frame_bytes = offset + class.bytes();
    offset as i32
}
