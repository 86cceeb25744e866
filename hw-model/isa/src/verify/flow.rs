//! Checks blocks, edges and dominance.

use super::{Checked, require};
use crate::cfg::Cfg;
use crate::{Block, Elem, Function, Op, Value};

/// After this, the function can be walked without a panic.
pub fn check_indices(function: &Function) -> Checked {
    require!(!function.blocks.is_empty(), "there is no entry block");
    let exist = |values: &[Value]| match values.iter().find(|value| value.index() >= function.insts.len()) {
        Some(value) => Err(format!("{value} does not exist")),
        None => Ok(()),
    };
    function.insts.iter().try_for_each(|inst| exist(&inst.args))?;
    for block in &function.blocks {
        exist(&block.params)?;
        exist(&block.body)?;
        exist(block.terminator.condition().as_slice())?;
        for edge in block.terminator.edges() {
            require!(edge.target.index() < function.blocks.len(), "{} does not exist", edge.target);
            require!(edge.target != Block::ENTRY, "an edge leads to the entry block");
            exist(&edge.args)?;
        }
    }
    Ok(())
}

pub fn check(function: &Function, is_draft: bool) -> Result<Cfg, String> {
    require!(function.block(Block::ENTRY).params.is_empty(), "the entry block has parameters");
    let places = places(function)?;
    let cfg = Cfg::new(function);
    require!(cfg.is_reducible, "the control flow is irreducible");
    for &block in &cfg.order {
        let reach = |values: &[Value], position: usize| {
            for &value in values {
                let is_defined = match places[value.index()] {
                    Some((home, own)) if home == block => own < position,
                    Some((home, _)) => cfg.dominates(home, block),
                    None => function.inst(value).op == Op::Const,
                };
                require!(is_defined, "{block} uses {value} where its definition does not reach");
            }
            Ok(())
        };
        let data = function.block(block);
        for (index, &value) in data.body.iter().enumerate() {
            reach(&function.inst(value).args, index + 1)?;
        }
        reach(data.terminator.condition().as_slice(), usize::MAX)?;
        data.terminator.edges().iter().try_for_each(|edge| reach(&edge.args, usize::MAX))?;
        check_terminator(function, block, is_draft)?;
    }
    Ok(cfg)
}

/// Each value's block and its place there, which is zero for a parameter.
fn places(function: &Function) -> Result<Vec<Option<(Block, usize)>>, String> {
    let mut places = vec![None; function.insts.len()];
    for (block, data) in (0..).map(Block).zip(&function.blocks) {
        let params = data.params.iter().map(|&value| (value, 0));
        for (value, position) in params.chain(data.body.iter().copied().zip(1..)) {
            let op = function.inst(value).op;
            require!(
                op != Op::Const && (op == Op::Param) == (position == 0),
                "{value} is out of place in {block}"
            );
            require!(places[value.index()].replace((block, position)).is_none(), "{value} is defined twice");
        }
    }
    Ok(places)
}

fn check_terminator(function: &Function, block: Block, is_draft: bool) -> Checked {
    let terminator = &function.block(block).terminator;
    if let Some(condition) = terminator.condition() {
        let ty = function.ty(condition);
        require!(
            ty.elem == Elem::Bool && (is_draft || !ty.is_vector),
            "{block} branches on a {ty}, not a scalar bool"
        );
    }
    for edge in terminator.edges() {
        let params = function.block(edge.target).params.iter().map(|&param| function.ty(param));
        let fit = edge.args.iter().map(|&arg| function.ty(arg)).eq(params);
        require!(fit, "the arguments from {block} do not fit the parameters of {}", edge.target);
    }
    Ok(())
}
