//! Passes that serve shaders and routines alike. They take well-typed, reducible SSA.

mod dead_code;
mod pair;
mod params;
#[cfg(test)]
mod tests;
mod unroll;
mod variables;

pub use pair::pair;
pub use unroll::{texture_weight, unroll, weight};

use crate::builder::{Lower, Options, rebuild};
use crate::cfg::Cfg;
use crate::{Block, Function, Terminator, Value};

/// Each round that changes the control flow may open the way to more, but seldom after this many.
const MAX_ROUNDS: usize = 4;

/// Promotes variables, folds, numbers values, hoists out of loops and removes dead code.
pub fn optimise(mut function: Function) -> Function {
    let mut cfg = Cfg::new(&function);
    variables::promote(&mut function, &cfg);
    for _ in 0..MAX_ROUNDS {
        params::remove_trivial(&mut function, &cfg);
        // What is dead need not be copied.
        dead_code::remove(&mut function);
        let (rebuilt, has_folded_branch) = rebuild(&function, &cfg, Options::default());
        function = rebuilt;
        dead_code::remove(&mut function);
        let has_lost_branch = dead_code::bypass_empty_blocks(&mut function);
        let has_loops = !cfg.loops.is_empty();
        cfg = Cfg::new(&function);
        if !(has_lost_branch
            || has_loops && (has_folded_branch || params::remove_trivial(&mut function, &cfg)))
        {
            break;
        }
    }
    reorder(&mut function, &cfg.order);
    function
}

/// Keeps the blocks of `order`, which must hold all that are reachable, and numbers them that way.
pub fn reorder(function: &mut Function, order: &[Block]) {
    let mut old = std::mem::take(&mut function.blocks);
    let mut renamed = vec![Block::ENTRY; old.len()];
    for (block, number) in order.iter().zip(0..) {
        renamed[block.index()] = Block(number);
        function.blocks.push(std::mem::take(&mut old[block.index()]));
    }
    for edge in function.blocks.iter_mut().flat_map(|block| block.terminator.edges_mut()) {
        edge.target = renamed[edge.target.index()];
    }
}

/// Copies an optimised function, and replaces the unit instructions for which `lower` gives results.
pub fn lower_units(function: &Function, lower: Lower) -> Function {
    rebuild(function, &Cfg::new(function), Options { lower: Some(lower), ..Options::default() }).0
}

/// Values that stand for others.
struct Aliases(Vec<Value>);

impl Aliases {
    fn new(function: &Function) -> Aliases {
        Aliases((0..function.insts.len() as u32).map(Value).collect())
    }

    fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(value.index()).filter(|&&next| next != value) {
            self.0[value.index()] = self.0.get(next.index()).copied().unwrap_or(next);
            value = next;
        }
        value
    }

    fn apply(mut self, function: &mut Function) {
        for block in &mut function.blocks {
            for &value in &block.body {
                function.insts[value.index()].args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
            }
            if let Terminator::Branch(condition, _) = &mut block.terminator {
                *condition = self.resolve(*condition);
            }
            for edge in block.terminator.edges_mut() {
                edge.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
            }
        }
    }
}
