//! Global value numbering (GVN) and loop-invariant code motion (LICM), done while a function is rebuilt block by block.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tuff_diag::debug::Switch;

use crate::cfg;
use crate::unit::{Field, MemoryAccess, TextureAccess, TextureOp};
use crate::{Block, Effect, Function, Inst, Op, Value};

pub enum Placement {
    /// An earlier instruction has this result.
    Known(Value),
    Into(Block),
}

/// A block's place in the dominator tree.
#[derive(Clone, Copy)]
struct Node {
    dominator: Block,
    depth: usize,
    /// The header of the innermost loop around it.
    header: Option<Block>,
    is_cold: bool,
}

pub struct GvnLicm {
    nodes: Vec<Node>,
    /// The dominators of the current block, from the entry down to itself.
    path: Vec<Block>,
    homes: Vec<Block>,
    by_hash: FxHashMap<u64, Value>,
    /// Memory may have changed since the values before this one were made.
    first_fresh: usize,
    /// Conditions whose truth is known in all that a block dominates.
    facts: FxHashMap<Value, (Block, bool)>,
}

impl GvnLicm {
    pub fn with_capacity(instructions: usize) -> GvnLicm {
        GvnLicm {
            nodes: vec![Node { dominator: Block::ENTRY, depth: 0, header: None, is_cold: false }],
            path: vec![Block::ENTRY],
            homes: Vec::with_capacity(instructions),
            by_hash: FxHashMap::with_capacity_and_hasher(instructions, FxBuildHasher),
            first_fresh: 0,
            facts: FxHashMap::default(),
        }
    }

    /// Declares the next block, which forward edges reach from `sources`.
    pub fn add_block(&mut self, sources: impl Iterator<Item = Block>, header: Option<Block>, is_cold: bool) {
        let dominator = sources.reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Block::ENTRY);
        let above = self.node(dominator);
        self.nodes.push(Node {
            dominator,
            depth: above.depth + 1,
            header,
            is_cold: is_cold || above.is_cold,
        });
    }

    fn node(&self, block: Block) -> Node {
        self.nodes[block.index()]
    }

    /// Blocks are numbered in the order in which they are declared.
    fn common_dominator(&self, a: Block, b: Block) -> Block {
        cfg::common_dominator(a, b, |block| block.index(), |block| self.node(block).dominator)
    }

    pub fn enter(&mut self, mut block: Block, next_value: usize) {
        let mut missing = Vec::new();
        while !self.dominates_current(block) {
            missing.push(block);
            block = self.node(block).dominator;
        }
        self.path.truncate(self.node(block).depth + 1);
        if !missing.is_empty() {
            self.first_fresh = next_value;
        }
        self.path.extend(missing.into_iter().rev());
    }

    fn dominates_current(&self, block: Block) -> bool {
        self.path.get(self.node(block).depth) == Some(&block)
    }

    pub fn set_home(&mut self, value: Value, block: Block) {
        self.homes.resize(value.index(), Block::ENTRY);
        self.homes.push(block);
    }

    fn home(&self, value: Value) -> Block {
        self.homes.get(value.index()).copied().unwrap_or(Block::ENTRY)
    }

    pub fn assume(&mut self, condition: Value, holds: bool, within: Block) {
        if !Switch::NoSimplifyCfg.is_on() {
            self.facts.insert(condition, (within, holds));
        }
    }

    pub fn truth(&self, condition: Value) -> Option<bool> {
        self.facts
            .get(&condition)
            .filter(|(block, _)| self.dominates_current(*block))
            .map(|(_, holds)| *holds)
    }

    /// Decides where `inst`, which would be the function's next value, belongs.
    pub fn place(&mut self, function: &Function, inst: &Inst) -> Placement {
        let value = Value(function.insts.len() as u32);
        let mut block = self.path[self.path.len() - 1];
        let effect = inst.op.info().effect;
        if effect == Effect::Write || may_be_volatile(inst) {
            self.first_fresh = value.index();
        } else {
            let hash = FxBuildHasher.hash_one(inst);
            let earlier = self.by_hash.get(&hash).copied().filter(|&earlier| {
                let is_current = effect != Effect::Read || earlier.index() >= self.first_fresh;
                is_current && self.dominates_current(self.home(earlier)) && function.inst(earlier) == inst
            });
            if let Some(earlier) = earlier.filter(|_| !Switch::NoGvn.is_on()) {
                return Placement::Known(earlier);
            }
            self.by_hash.insert(hash, value);
            if inst.op == Op::Part {
                block = self.home(inst.args[0]);
            } else if effect == Effect::Pure && !Switch::NoLicm.is_on() {
                block = self.outside_loops(block, inst);
            }
        }
        self.set_home(value, block);
        Placement::Into(block)
    }

    /// The block before the outermost loop around `block` that leaves the operands of `inst` alone.
    fn outside_loops(&self, mut block: Block, inst: &Inst) -> Block {
        while let Some(header) = self.node(block).header.map(|header| self.node(header)) {
            let is_invariant = inst.args.iter().all(|&arg| self.node(self.home(arg)).depth < header.depth);
            if !is_invariant || self.node(block).is_cold != self.node(header.dominator).is_cold {
                break;
            }
            block = header.dominator;
        }
        block
    }
}

fn may_be_volatile(inst: &Inst) -> bool {
    match inst.op {
        Op::Read => MemoryAccess::from_bits(inst.imm).is_none_or(|access| access.is_volatile),
        Op::TextureRead => TextureAccess::from_bits(inst.imm)
            .is_none_or(|access| matches!(access.op, TextureOp::Fetch | TextureOp::FetchRaw)),
        _ => false,
    }
}
