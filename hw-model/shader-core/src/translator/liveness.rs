//! When values are needed, as positions along the order of blocks.
//!
//! A value counts as live from its definition to its last use, or to the end of the outermost loop that uses it and
//! does not define it. That needs no sets, and errs only towards keeping a value too long.

use tuff_isa::Block;
use tuff_isa::cfg::Cfg;

use super::machine::{Program, Reg};

/// Each instruction has four positions. Its own is where it reads; one before, its block's parameters appear; one
/// after, it writes; two after, its block's edges read.
pub const STEP: u32 = 4;
/// The distance that leaving a loop adds.
const FAR: u64 = 1 << 32;
const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// Nothing between the end and this position can run after the block.
    onward: u32,
}

impl Span {
    /// The positions at which its instructions read.
    pub fn positions(self) -> impl Iterator<Item = u32> {
        (self.start + 1..self.end).step_by(STEP as usize)
    }
}

#[derive(Clone, Copy)]
pub struct Interval {
    pub start: u32,
    pub end: u32,
    /// The defining block.
    pub block: Block,
}

pub struct Liveness<'a> {
    cfg: &'a Cfg,
    spans: Vec<Span>,
    loops: Vec<Span>,
    intervals: Vec<Interval>,
    /// Each value's uses in hot blocks, then those in cold blocks.
    uses: Vec<u32>,
    /// Where each of those lists starts.
    lists: Vec<u32>,
}

impl<'a> Liveness<'a> {
    pub fn new<O>(program: &Program<O>, cfg: &'a Cfg) -> Liveness<'a> {
        let spans = spans(program, cfg);
        let loop_span = |span: &std::ops::Range<usize>| {
            let [first, last] = [span.start, span.end - 1].map(|position| spans[cfg.order[position].index()]);
            Span { start: first.start, ..last }
        };
        let loops = cfg.loops.iter().map(|each| loop_span(&each.span)).collect();
        let intervals = vec![Interval { start: 0, end: 0, block: Block::ENTRY }; program.reg_count()];
        let mut liveness = Liveness { cfg, spans, loops, intervals, uses: Vec::new(), lists: Vec::new() };
        let uses = liveness.find_intervals(program);
        liveness.sort_uses(&uses);
        liveness
    }

    /// Gives the list and the position of each use, in order.
    fn find_intervals<O>(&mut self, program: &Program<O>) -> Vec<(u32, u32)> {
        let mut uses = Vec::with_capacity(2 * program.insts.len());
        for &block in &self.cfg.order {
            let (span, is_cold) = (self.span(block), u32::from(self.cfg.is_cold(block)));
            let defined_at = |start| Interval { start, end: start, block };
            let mut note_use = |this: &mut Self, reg: Reg, position| {
                let Interval { start, end, .. } = this.interval(reg);
                let outermost = this.loops_around(block).take_while(|around| around.start > start).last();
                this.intervals[reg.index()].end = end.max(outermost.map_or(position, |around| around.end));
                uses.push((2 * reg.0 + is_cold, position));
            };
            for param in &program.block(block).params {
                self.intervals[param.index()] = defined_at(span.start);
            }
            for (inst, position) in program.body(block).zip(span.positions()) {
                inst.uses().for_each(|reg| note_use(self, reg, position));
                if inst.result.is_virtual() {
                    self.intervals[inst.result.index()] = defined_at(position + 1);
                }
            }
            program.block(block).edge_args().for_each(|reg| note_use(self, reg, span.end));
        }
        uses
    }

    fn sort_uses(&mut self, uses: &[(u32, u32)]) {
        self.lists = vec![0; 2 * self.intervals.len() + 1];
        uses.iter().for_each(|&(list, _)| self.lists[list as usize] += 1);
        for list in 1..self.lists.len() {
            self.lists[list] += self.lists[list - 1];
        }
        self.uses = vec![0; uses.len()];
        for &(list, position) in uses.iter().rev() {
            self.lists[list as usize] -= 1;
            self.uses[self.lists[list as usize] as usize] = position;
        }
    }

    pub fn span(&self, block: Block) -> Span {
        self.spans[block.index()]
    }

    pub fn interval(&self, reg: Reg) -> Interval {
        self.intervals[reg.index()]
    }

    /// Innermost first.
    fn loops_around(&self, block: Block) -> impl Iterator<Item = Span> {
        let indices = std::iter::successors(self.cfg.loop_of(block), |&index| self.cfg.loops[index].parent);
        indices.map(|index| self.loops[index])
    }

    fn first_use_after(&self, reg: Reg, in_cold: bool, position: u32) -> u32 {
        let list = 2 * reg.index() + usize::from(in_cold);
        let uses = &self.uses[self.lists[list] as usize..self.lists[list + 1] as usize];
        uses.get(uses.partition_point(|&used| used <= position)).copied().unwrap_or(NEVER)
    }

    /// Whether a value from before the block may be needed in it, or after it.
    pub fn is_live_in(&self, reg: Reg, block: Block) -> bool {
        let (interval, span) = (self.interval(reg), self.span(block));
        interval.start < span.start && interval.end > span.start && self.cfg.dominates(interval.block, block)
    }

    pub fn is_live_after(&self, reg: Reg, block: Block, position: u32) -> bool {
        let (end, span) = (self.interval(reg).end, self.span(block));
        if end <= span.end {
            return end > position;
        }
        end >= span.onward || self.first_use_after(reg, self.cfg.is_cold(block), position) <= span.end
    }

    /// A position that ranks the value's next use. Hot code does not see the uses in cold code.
    pub fn next_use(&self, reg: Reg, block: Block, position: u32) -> u64 {
        let span = self.span(block);
        let mut next = self.first_use_after(reg, false, position);
        if next > span.end && next < span.onward {
            next = self.first_use_after(reg, false, span.onward);
        }
        if self.cfg.is_cold(block) {
            next = next.min(self.first_use_after(reg, true, position));
        }
        let mut exits = 0;
        for around in self.loops_around(block).take_while(|around| next > around.end) {
            if self.interval(reg).start < around.start {
                let first = self.first_use_after(reg, false, around.start);
                if first <= around.end {
                    return exits + u64::from(around.end) + u64::from(first - around.start);
                }
            }
            exits += FAR;
        }
        exits + u64::from(next)
    }
}

fn spans<O>(program: &Program<O>, cfg: &Cfg) -> Vec<Span> {
    let mut spans = vec![Span::default(); program.blocks.len()];
    // Constants count as defined at zero, before everything.
    let mut start = STEP;
    for &block in &cfg.order {
        let next = start + STEP * program.block(block).body.len() as u32;
        spans[block.index()] = Span { start, end: next - 1, onward: NEVER };
        start = next;
    }
    for &block in &cfg.order {
        let starts = program.block(block).edges.iter().map(|edge| spans[edge.target.index()].start);
        spans[block.index()].onward = starts.min().unwrap_or(NEVER).max(spans[block.index()].end);
    }
    spans
}
