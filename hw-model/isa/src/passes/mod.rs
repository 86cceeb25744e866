//! Passes that serve shaders and routines alike. They take well-typed, reducible SSA.

mod dead_code;
mod params;
#[cfg(test)]
mod tests;
mod unroll;
mod variables;

pub use unroll::{unroll, weight};

use crate::builder::{Options, rebuild};
use crate::cfg::Cfg;
use crate::{Args, Builder, Function, Inst, Terminator, Value};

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
    dead_code::remove_unreachable(&mut function, &cfg);
    function
}

/// Copies an optimised function, and replaces the unit instructions for which `lower` gives results.
pub fn lower_units(
    function: &Function,
    lower: &mut dyn FnMut(&mut Builder, &Inst, &[Value]) -> Option<Args>,
) -> Function {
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
