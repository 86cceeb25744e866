//! Lays out the allocated blocks, hot ones first, and joins them with jumps.

use tuff_isa::Block;
use tuff_isa::cfg::Cfg;

use super::allocate::{Allocation, InputLocations, Move, Step};
use super::machine::Program;
use super::target::{Label, Placed, SlowPath, Target};
use crate::Error;

#[derive(Clone, Copy)]
struct Exit<'a> {
    moves: &'a [Move],
    target: Block,
}

struct Assembler<'a, T: Target> {
    target: T,
    program: &'a Program<T::Opcode>,
    cfg: &'a Cfg,
    allocation: &'a Allocation,
    labels: Vec<Label>,
    /// For each block, where a jump to it may as well go.
    destinations: Vec<Block>,
    /// Branches whose moves are made out of line.
    detours: Vec<(Label, Exit<'a>)>,
    slow_paths: Vec<SlowPath>,
}

pub fn assemble<T: Target>(
    program: &Program<T::Opcode>,
    cfg: &Cfg,
    allocation: &Allocation,
) -> Result<Vec<u8>, Error> {
    let mut target = T::new(program);
    let labels = program.blocks.iter().map(|_| target.new_label()).collect();
    let destinations = destinations(program, cfg, allocation);
    let mut layout: Vec<Block> =
        cfg.order.iter().copied().filter(|block| destinations[block.index()] == *block).collect();
    layout.sort_by_key(|&block| cfg.is_cold(block));
    let mut assembler = Assembler {
        target,
        program,
        cfg,
        allocation,
        labels,
        destinations,
        detours: Vec::new(),
        slow_paths: Vec::new(),
    };
    for (position, &block) in layout.iter().enumerate() {
        assembler.body(block);
        assembler.exits(block, layout.get(position + 1).copied());
    }
    for (label, exit) in std::mem::take(&mut assembler.detours) {
        assembler.target.bind(label);
        assembler.leave(exit, None);
    }
    assembler.slow_paths.sort_by_key(|path| path.call.is_some());
    for SlowPath { labels: [start, back], call } in assembler.slow_paths {
        assembler.target.bind(start);
        assembler.target.slow_path(call);
        assembler.target.jump(back);
    }
    assembler.target.finish()
}

/// Passes over blocks that only jump forwards.
fn destinations<O>(program: &Program<O>, cfg: &Cfg, allocation: &Allocation) -> Vec<Block> {
    let mut destinations: Vec<Block> = (0..program.blocks.len() as u32).map(Block).collect();
    for &block in cfg.order[1..].iter().rev() {
        let (data, allocated) = (program.block(block), &allocation.blocks[block.index()]);
        if let [edge] = &data.edges[..]
            && data.body.len() == 1
            && !cfg.is_back_edge(block, edge.target)
            && allocated.edges[0].is_empty()
            && allocated.steps.iter().all(|&step| allocation.as_move(program, step).is_none())
        {
            destinations[block.index()] = destinations[edge.target.index()];
        }
    }
    destinations
}

impl<'a, T: Target> Assembler<'a, T> {
    fn body(&mut self, block: Block) {
        if self.cfg.loop_at(block).is_some() && !self.cfg.is_cold(block) {
            self.target.align_loop();
        }
        self.target.bind(self.labels[block.index()]);
        for &step in &self.allocation.blocks[block.index()].steps {
            if let Step::Inst(index, registers) = step {
                let locations = InputLocations { registers, spill_locs: &self.program.spill_locs };
                let placed = Placed { inst: &self.program.insts[index as usize], locations };
                self.slow_paths.extend(self.target.instruction(&placed));
            } else if let Some(step) = self.allocation.as_move(self.program, step) {
                self.target.copy(step);
            }
        }
    }

    fn exit(&self, block: Block, edge: usize) -> Exit<'a> {
        let target = self.destinations[self.program.block(block).edges[edge].target.index()];
        Exit { moves: &self.allocation.blocks[block.index()].edges[edge], target }
    }

    fn exits(&mut self, block: Block, next: Option<Block>) {
        let count = self.program.block(block).edges.len();
        // The edge that is not branched along has its moves in line.
        let merit = |&edge: &usize| {
            let Exit { moves, target } = self.exit(block, edge);
            let repeats_moves = !moves.is_empty() && self.cfg.is_back_edge(block, target);
            (repeats_moves, Some(target) == next, !moves.is_empty(), self.cfg.is_cold(target))
        };
        let Some(in_line) = (0..count).max_by_key(merit) else { return };
        if let Some(test) = self.program.body(block).next_back().filter(|_| count == 2) {
            let taken = self.exit(block, 1 - in_line);
            let mut label = self.labels[taken.target.index()];
            if !taken.moves.is_empty() {
                label = self.target.new_label();
                self.detours.push((label, taken));
            }
            self.target.branch(test, in_line == 1, label);
        }
        self.leave(self.exit(block, in_line), next);
    }

    fn leave(&mut self, exit: Exit, next: Option<Block>) {
        exit.moves.iter().for_each(|&step| self.target.copy(step));
        if Some(exit.target) != next {
            self.target.jump(self.labels[exit.target.index()]);
        }
    }
}
