//! Passes that serve shaders and routines alike. They take well-typed, reducible SSA.

mod dead_code;
mod mem2reg;
mod pair;
mod params;
#[cfg(test)]
mod tests;
mod unroll;

pub use pair::{pair, pair_twins, unpair};
use tuff_diag::debug::{self, Switch};
pub use unroll::unroll;

use crate::builder::{Lower, Options, rebuild};
use crate::cfg::Cfg;
pub use crate::weight::{texture_weight, weight, weight_of};
use crate::{Block, Function, Terminator, Value, verify};

/// Each round that changes the control flow may open the way to more, but seldom after this many.
const MAX_ROUNDS: usize = 4;

/// Follows every pass: prints or verifies what it has left, if `TUFF_DEBUG` asks for that.
///
/// # Panics
/// If the verifier refuses the code. That is a bug in the pass.
pub fn inspect(pass: &str, function: &Function) {
    debug::print_after(pass, function);
    if Switch::Verify.is_on()
        && let Err(error) = verify::draft(function)
    {
        panic!("after the pass {pass}: {error}");
    }
}

/// Turns variables into SSA values.
pub fn mem2reg(function: &mut Function, cfg: &Cfg) {
    mem2reg::promote(function, cfg);
    inspect("mem2reg", function);
}

/// Removes block parameters that can hold only one value, and says whether there were any.
pub fn trivial_params(function: &mut Function, cfg: &Cfg) -> bool {
    let has_found = params::remove_trivial(function, cfg);
    inspect("trivial-params", function);
    has_found
}

/// Dead-code elimination.
pub fn dce(function: &mut Function) {
    if !Switch::NoDce.is_on() {
        dead_code::remove(function);
        inspect("dce", function);
    }
}

/// Folding, global value numbering and loop-invariant code motion. Says whether a branch was folded.
pub fn gvn_licm(function: &mut Function, cfg: &Cfg) -> bool {
    let has_folded_branch;
    (*function, has_folded_branch) = rebuild(function, cfg, Options::default());
    inspect("gvn-licm", function);
    has_folded_branch
}

/// Bypasses empty blocks, and says whether a branch now has a single target.
pub fn simplify_cfg(function: &mut Function) -> bool {
    let has_lost_branch = !Switch::NoSimplifyCfg.is_on() && dead_code::bypass_empty_blocks(function);
    inspect("simplify-cfg", function);
    has_lost_branch
}

/// Promotes variables, folds, numbers values, hoists out of loops and removes dead code.
pub fn optimise(mut function: Function) -> Function {
    let mut cfg = Cfg::new(&function);
    mem2reg(&mut function, &cfg);
    for _ in 0..MAX_ROUNDS {
        trivial_params(&mut function, &cfg);
        // What is dead need not be copied.
        dce(&mut function);
        let has_folded_branch = gvn_licm(&mut function, &cfg);
        dce(&mut function);
        let has_lost_branch = simplify_cfg(&mut function);
        let has_loops = !cfg.loops.is_empty();
        cfg = Cfg::new(&function);
        if !(has_lost_branch || has_loops && (has_folded_branch || trivial_params(&mut function, &cfg))) {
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
