//! Order, dominators and loops of a function's control flow. Nothing here recurses, and any graph is accepted.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Block, Function};

pub type Blocks = SmallVec<[Block; 2]>;

const NOWHERE: u32 = u32::MAX;

/// A natural loop.
#[derive(Clone, Debug)]
pub struct Loop {
    pub header: Block,
    /// The enclosing loop, as an index into [`Cfg::loops`].
    pub parent: Option<usize>,
    /// One for an outermost loop.
    pub depth: u32,
    /// Its part of [`Cfg::order`], which starts with the header.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
struct Node {
    position: u32,
    predecessors: Blocks,
    dominator: Block,
    /// The numbers of the blocks that it dominates, in a preorder walk of the dominator tree.
    subtree: Range<u32>,
    innermost: Option<usize>,
    is_cold: bool,
}

#[derive(Clone, Debug)]
pub struct Cfg {
    /// The reachable blocks. Only back edges point backwards, each loop is contiguous, and a cold block follows its
    /// hot siblings.
    pub order: Vec<Block>,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    /// If not, there are no loops here, and only `order`, positions and predecessors mean anything.
    pub is_reducible: bool,
    nodes: Vec<Node>,
}

/// The nearest block that dominates both, in a dominator tree where a block's `position` is after its dominator's.
///
/// This is the one step from which dominator trees are built, by [`Cfg`] at once and by the optimiser as it copies.
pub(crate) fn common_dominator(
    mut a: Block,
    mut b: Block,
    position: impl Fn(Block) -> usize,
    dominator: impl Fn(Block) -> Block,
) -> Block {
    while a != b {
        if position(a) > position(b) {
            a = dominator(a);
        } else {
            b = dominator(b);
        }
    }
    a
}

impl Cfg {
    /// `function` must have an entry block, and its edges must lead to blocks that exist.
    pub fn new(function: &Function) -> Cfg {
        let targets =
            |block: &crate::BlockData| block.terminator.edges().iter().map(|edge| edge.target).collect();
        let successors: Vec<Blocks> = function.blocks.iter().map(targets).collect();
        Cfg::of_graph(&successors, &|block| function.block(block).is_cold)
    }

    /// Analyses the graph in which block `i` leads to `successors[i]`. Earlier successors are placed first.
    pub fn of_graph(successors: &[Blocks], is_cold: &dyn Fn(Block) -> bool) -> Cfg {
        let node = Node {
            position: NOWHERE,
            predecessors: Blocks::new(),
            dominator: Block::ENTRY,
            subtree: 0..0,
            innermost: None,
            is_cold: false,
        };
        let nodes = vec![node; successors.len()];
        let mut cfg = Cfg { order: Vec::new(), loops: Vec::new(), is_reducible: true, nodes };
        cfg.set_order(reverse_postorder(successors));
        for &block in &cfg.order {
            for successor in &successors[block.index()] {
                cfg.nodes[successor.index()].predecessors.push(block);
            }
        }
        cfg.find_dominators(is_cold);
        cfg.is_reducible = cfg.order.iter().all(|&to| {
            cfg.predecessors(to).iter().all(|&from| !cfg.is_back_edge(from, to) || cfg.dominates(to, from))
        });
        if cfg.is_reducible {
            cfg.find_loops();
            cfg.arrange(successors);
        }
        cfg
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].position != NOWHERE
    }

    /// The place of a reachable block in [`Cfg::order`].
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block.index()].position as usize
    }

    /// The reachable blocks that lead here, once for each edge.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block.index()].predecessors
    }

    /// The immediate dominator; the entry block is its own.
    pub fn dominator(&self, block: Block) -> Block {
        self.nodes[block.index()].dominator
    }

    /// Whether every path to the reachable block `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.nodes[a.index()].subtree.contains(&self.nodes[b.index()].subtree.start)
    }

    /// The reachable blocks, each followed by all that it dominates. Only back edges point backwards.
    pub fn dominator_preorder(&self) -> Vec<Block> {
        let mut order = self.order.clone();
        for &block in &self.order {
            order[self.nodes[block.index()].subtree.start as usize] = block;
        }
        order
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }

    /// The innermost loop around a block, as an index into [`Cfg::loops`].
    pub fn loop_of(&self, block: Block) -> Option<usize> {
        self.nodes[block.index()].innermost
    }

    /// The loops around a block, innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.loop_of(block), |&index| self.loops[index].parent)
    }

    /// The loop that starts at this block.
    pub fn loop_at(&self, block: Block) -> Option<usize> {
        self.loop_of(block).filter(|&index| self.loops[index].header == block)
    }

    pub fn loop_depth(&self, block: Block) -> u32 {
        self.loop_of(block).map_or(0, |index| self.loops[index].depth)
    }

    pub fn loop_contains(&self, index: usize, block: Block) -> bool {
        self.loops[index].span.contains(&self.position(block))
    }

    /// Whether the block, or one that dominates it, is marked cold.
    pub fn is_cold(&self, block: Block) -> bool {
        self.nodes[block.index()].is_cold
    }

    fn set_order(&mut self, order: Vec<Block>) {
        for (position, block) in order.iter().enumerate() {
            self.nodes[block.index()].position = position as u32;
        }
        self.order = order;
    }

    /// One pass over the forward edges, which is exact for a reducible graph.
    fn find_dominators(&mut self, is_cold: &dyn Fn(Block) -> bool) {
        for position in 1..self.order.len() {
            let block = self.order[position];
            // Latest first, so that a long chain of early exits is walked only once.
            let forward =
                self.predecessors(block).iter().rev().filter(|&&from| !self.is_back_edge(from, block));
            let dominator =
                forward.copied().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Block::ENTRY);
            self.nodes[block.index()].dominator = dominator;
            self.nodes[block.index()].is_cold = is_cold(block) || self.is_cold(dominator);
        }
        let mut sizes = vec![1; self.nodes.len()];
        for &block in self.order[1..].iter().rev() {
            sizes[self.dominator(block).index()] += sizes[block.index()];
        }
        let mut next_free = vec![0; self.nodes.len()];
        for &block in &self.order {
            let parent = self.nodes[block.index()].dominator.index();
            let start = next_free[parent];
            next_free[parent] += sizes[block.index()];
            next_free[block.index()] = start + 1;
            self.nodes[block.index()].subtree = start..start + sizes[block.index()];
        }
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        common_dominator(a, b, |block| self.position(block), |block| self.dominator(block))
    }

    fn find_loops(&mut self) {
        // For each loop, a loop around it that is at least as far out as its parent; itself while it has none.
        let mut outer: Vec<usize> = Vec::new();
        for position in (0..self.order.len()).rev() {
            let header = self.order[position];
            let latches = self.predecessors(header).iter().filter(|&&from| self.is_back_edge(from, header));
            let mut pending: Vec<Block> = latches.copied().collect();
            if pending.is_empty() {
                continue;
            }
            let index = self.loops.len();
            self.loops.push(Loop { header, parent: None, depth: 1, span: 0..0 });
            outer.push(index);
            self.nodes[header.index()].innermost = Some(index);
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.loop_of(block) else {
                    self.nodes[block.index()].innermost = Some(index);
                    pending.extend(self.predecessors(block));
                    continue;
                };
                while outer[inner] != inner {
                    inner = std::mem::replace(&mut outer[inner], index);
                }
                if inner != index {
                    outer[inner] = index;
                    self.loops[inner].parent = Some(index);
                    pending.extend(self.predecessors(self.loops[inner].header));
                }
            }
        }
        for index in (0..self.loops.len()).rev() {
            self.loops[index].depth += self.loops[index].parent.map_or(0, |parent| self.loops[parent].depth);
        }
    }

    /// Sorts the blocks topologically, finishing each loop before anything outside it.
    fn arrange(&mut self, successors: &[Blocks]) {
        let mut unplaced_edges = vec![0; self.nodes.len()];
        for &block in &self.order {
            let forward = self.predecessors(block).iter().filter(|&&from| !self.is_back_edge(from, block));
            unplaced_edges[block.index()] = forward.count();
        }
        let top_level = self.loops.len();
        // For each loop, the hot and the cold blocks that could come next.
        let mut ready = vec![[Vec::new(), Vec::new()]; top_level + 1];
        ready[top_level][0].push(Block::ENTRY);
        let mut order = Vec::with_capacity(self.order.len());
        let mut open = top_level;
        loop {
            let Some(block) = ready[open].iter_mut().find_map(Vec::pop) else {
                let Some(finished) = self.loops.get_mut(open) else { break };
                finished.span.end = order.len();
                open = finished.parent.unwrap_or(top_level);
                continue;
            };
            if let Some(index) = self.loop_at(block) {
                self.loops[index].span.start = order.len();
                open = index;
            }
            order.push(block);
            for &next in
                successors[block.index()].iter().rev().filter(|&&next| !self.is_back_edge(block, next))
            {
                unplaced_edges[next.index()] -= 1;
                if unplaced_edges[next.index()] == 0 {
                    let around =
                        self.loop_at(next).map_or(self.loop_of(next), |index| self.loops[index].parent);
                    ready[around.unwrap_or(top_level)][usize::from(self.is_cold(next))].push(next);
                }
            }
        }
        self.set_order(order);
    }
}

fn reverse_postorder(successors: &[Blocks]) -> Vec<Block> {
    let mut is_seen = vec![false; successors.len()];
    let mut order = Vec::with_capacity(successors.len());
    let mut path = vec![(Block::ENTRY, successors[0].iter())];
    is_seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(&next) if std::mem::replace(&mut is_seen[next.index()], true) => {}
            Some(&next) => path.push((next, successors[next.index()].iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn analyse(edges: &[&[u32]], cold: &[u32]) -> Cfg {
        let successors: Vec<Blocks> = edges.iter().map(|to| to.iter().map(|&i| Block(i)).collect()).collect();
        Cfg::of_graph(&successors, &|block| cold.contains(&block.0))
    }

    #[test]
    fn loops_are_contiguous_and_nested() {
        let cfg = analyse(&[&[1], &[5, 2], &[3], &[5, 3, 4], &[1], &[], &[1]], &[]);
        assert_eq!(cfg.order, [0, 1, 2, 3, 4, 5].map(Block));
        assert_eq!([0, 1, 2, 3, 4, 5].map(|i| cfg.loop_depth(Block(i))), [0, 1, 1, 2, 1, 0]);
        assert_eq!(cfg.loops[1].span, 1..5);
        assert_eq!(cfg.dominator(Block(5)), Block(1));
        assert!(cfg.dominates(Block(2), Block(4)) && !cfg.dominates(Block(2), Block(5)));
        assert!(!cfg.is_reachable(Block(6)));
    }

    #[test]
    fn cold_blocks_follow_their_hot_siblings() {
        let cfg = analyse(&[&[1, 3], &[2], &[4], &[4], &[]], &[1]);
        assert_eq!(cfg.order, [0, 3, 1, 2, 4].map(Block));
        assert!(cfg.is_cold(Block(2)) && !cfg.is_cold(Block(4)));
    }

    #[test]
    fn a_loop_with_two_entries_is_irreducible() {
        assert!(!analyse(&[&[1, 2], &[2], &[1]], &[]).is_reducible);
    }
}
