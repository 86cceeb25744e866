//! Removes instructions, parameters, blocks and branches that make no difference. Loops stay, since they may not end.

use super::params;
use crate::{Block, Edge, Effect, Function, Terminator, Value};

pub fn remove(function: &mut Function) {
    let is_live = liveness(function);
    function.blocks.iter_mut().for_each(|block| block.body.retain(|value| is_live[value.index()]));
    params::retain(function, &|param| is_live[param.index()]);
}

fn liveness(function: &Function) -> Vec<bool> {
    const END: u32 = u32::MAX;
    // What edges pass to each parameter, as linked lists.
    let mut first_source = vec![END; function.insts.len()];
    let mut sources: Vec<(Value, u32)> = Vec::new();
    let mut pending = Vec::new();
    for block in &function.blocks {
        let stays =
            |value: &&Value| matches!(function.inst(**value).op.info().effect, Effect::Check | Effect::Write);
        pending.extend(block.body.iter().filter(stays));
        pending.extend(block.terminator.condition());
        for edge in block.terminator.edges() {
            for (&param, &arg) in function.block(edge.target).params.iter().zip(&edge.args) {
                let next = std::mem::replace(&mut first_source[param.index()], sources.len() as u32);
                sources.push((arg, next));
            }
        }
    }
    let mut is_live = vec![false; function.insts.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            pending.extend(function.inst(value).args.iter().filter(|arg| !is_live[arg.index()]));
            let mut link = first_source[value.index()];
            while let Some(&(source, next)) = sources.get(link as usize) {
                pending.push(source);
                link = next;
            }
        }
    }
    is_live
}

/// Leads edges past blocks that only jump on, and says whether a branch now has a single target. Only back edges
/// may point to earlier blocks.
pub fn bypass_empty_blocks(function: &mut Function) -> bool {
    let mut is_header = vec![false; function.blocks.len()];
    let mut has_lost_branch = false;
    for (index, block) in function.blocks.iter().enumerate() {
        let back_edges = block.terminator.edges().iter().filter(|edge| edge.target.index() <= index);
        back_edges.for_each(|edge| is_header[edge.target.index()] = true);
    }
    for index in (0..function.blocks.len()).rev() {
        let mut terminator = std::mem::take(&mut function.blocks[index].terminator);
        for edge in terminator.edges_mut().iter_mut().filter(|edge| !is_header[edge.target.index()]) {
            if let Some(onward) = onward_edge(function, edge.target, &is_header) {
                *edge = onward.clone();
            }
        }
        if let Terminator::Branch(_, [taken, other]) = &terminator {
            has_lost_branch |= taken.target == other.target;
            if taken == other {
                terminator = Terminator::Jump(taken.clone());
            }
        }
        function.blocks[index].terminator = terminator;
    }
    has_lost_branch
}

/// The jump out of an empty block. One that enters a loop stays, as the place for what is hoisted.
fn onward_edge<'a>(function: &'a Function, block: Block, is_header: &[bool]) -> Option<&'a Edge> {
    let data = function.block(block);
    let Terminator::Jump(edge) = &data.terminator else { return None };
    let enters_loop = is_header[edge.target.index()] && edge.target > block;
    (data.params.is_empty() && data.body.is_empty() && !enters_loop).then_some(edge)
}
