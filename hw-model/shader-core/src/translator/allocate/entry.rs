//! Decides which values are in which registers when a block starts. Edges then bring that about.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuff_isa::Block;

use super::file::{self, Holders, members};
use super::{Allocator, Spill, Step};
use crate::translator::machine::{Class, Reg};

/// How much of a loop is examined, so that deep nests stay near-linear.
const LOOP_SURVEY_LIMIT: usize = 4096;
/// Registers that a loop keeps free for loading operands.
const LOAD_ROOM: usize = 1;

/// Values in falling order of their claim to a register, each with the register that it would like.
type Claims = SmallVec<[(Reg, Option<u8>); 16]>;

impl<O> Allocator<'_, O> {
    pub(super) fn enter_block(&mut self) {
        let block = self.block;
        let forward = || {
            self.cfg.predecessors(block).iter().copied().filter(|&from| !self.cfg.is_back_edge(from, block))
        };
        // The last hot predecessor, which usually falls through to here, needs no moves.
        let Some(main) = forward().max_by_key(|&from| (!self.cfg.is_cold(from), self.cfg.position(from)))
        else {
            return;
        };
        let peers: SmallVec<[Block; 4]> = forward()
            .filter(|&from| from != main && self.cfg.is_cold(from) == self.cfg.is_cold(main))
            .collect();
        for class in Class::ALL {
            let claims = match self.cfg.loop_at(block) {
                Some(index) => self.loop_claims(class, main, index),
                None => self.merge_claims(class, main, &peers),
            };
            self.grant(class, &claims);
            self.entries[block.index()][class as usize] = self.files[class as usize].holders;
        }
        for &param in &self.program.block(block).params {
            match self.registers[param.index()] {
                Some(register) => {
                    self.steps.push(Step::Define(param, register));
                    self.web_registers[self.webs[param.index()] as usize] = Some(register);
                }
                None => self.spills[param.index()] = Spill::AtDefinition,
            }
        }
        for class in Class::ALL {
            self.files[class as usize].reserved = self.loop_param_registers(class);
            let holders = self.files[class as usize].holders;
            file::held(&holders).for_each(|(_, reg)| self.advance(reg));
        }
    }

    fn loop_param_registers(&self, class: Class) -> u32 {
        let Some(index) = self.cfg.loop_of(self.block) else { return 0 };
        let header = self.cfg.loops[index].header;
        let held = file::held(&self.entries[header.index()][class as usize]);
        let params = held.filter(|&(_, reg)| self.liveness.interval(reg).block == header);
        params.fold(0, |mask, (register, _)| mask | 1 << register)
    }

    fn exit(&self, block: Block, class: Class) -> &Holders {
        &self.exits[block.index()][class as usize]
    }

    /// The values that come from `main` in registers and live on.
    fn survivors(&self, class: Class, main: Block) -> impl Iterator<Item = (Reg, Option<u8>)> {
        let live =
            file::held(self.exit(main, class)).filter(|&(_, reg)| self.liveness.is_live_in(reg, self.block));
        live.map(|(register, reg)| (reg, Some(register)))
    }

    /// The block's parameters, each with its argument from `main` and the register of that.
    fn params(&self, class: Class, main: Block) -> impl Iterator<Item = (Reg, Reg, Option<u8>)> {
        let edge = self.program.block(main).edges.iter().find(|edge| edge.target == self.block);
        let pairs =
            self.program.block(self.block).params.iter().zip(edge.into_iter().flat_map(|edge| &edge.args));
        let pairs = pairs.filter(move |(param, _)| self.program.class(**param) == class);
        pairs.map(move |(&param, &arg)| (param, arg, file::find(self.exit(main, class), arg)))
    }

    fn merge_claims(&self, class: Class, main: Block, peers: &[Block]) -> Claims {
        let is_in_all = |(reg, _): &(Reg, _)| peers.iter().all(|&peer| self.exit(peer, class).contains(reg));
        let params = self
            .params(class, main)
            .filter(|&(_, arg, register)| register.is_some() || self.program.is_constant(arg));
        self.survivors(class, main)
            .filter(is_in_all)
            .chain(params.map(|(param, _, register)| (param, register)))
            .collect()
    }

    /// Parameters come first, then what the loop reads from outside, then what merely outlives it: as far as they
    /// leave room for the loop's own values.
    fn loop_claims(&self, class: Class, main: Block, index: usize) -> Claims {
        let mut claims: Claims =
            self.params(class, main).map(|(param, _, register)| (param, register)).collect();
        claims.sort_by_key(|&(param, _)| self.liveness.next_use(param, self.block, self.position));
        let Some((peak, invariants)) = self.survey(class, index) else { return Claims::new() };
        let count = self.files[class as usize].usable.count_ones() as usize;
        let room = (count + claims.len()).saturating_sub(peak.max(claims.len()) + LOAD_ROOM);
        let mut ranked: Vec<_> = invariants.iter().map(|(&reg, &weight)| (Reverse(weight), reg.0)).collect();
        ranked.sort_unstable();
        claims.extend(
            ranked
                .iter()
                .take(room)
                .map(|&(_, reg)| (Reg(reg), file::find(self.exit(main, class), Reg(reg)))),
        );
        claims.extend(self.survivors(class, main).filter(|(reg, _)| !invariants.contains_key(reg)));
        claims.truncate(room);
        claims
    }

    /// The most values of the loop's own that its hot path has at once, and a weight for each outside value that it
    /// reads. `None` if no register survives a turn.
    fn survey(&self, class: Class, index: usize) -> Option<(usize, FxHashMap<Reg, u32>)> {
        let blocks = self.cfg.order[self.cfg.loops[index].span.clone()].iter().copied();
        let blocks = blocks.filter(|&block| self.cfg.is_cold(block) == self.cfg.is_cold(self.block));
        let is_ours = |reg: &Reg| reg.is_virtual() && self.program.class(*reg) == class;
        let end = |reg: &Reg| Reverse(self.liveness.interval(*reg).end);
        let (mut live_until, mut peak, mut weights, mut surveyed) =
            (BinaryHeap::new(), 0, FxHashMap::default(), 0);
        for block in blocks {
            live_until.extend(self.program.block(block).params.iter().filter(|reg| is_ours(reg)).map(end));
            for (inst, position) in self.program.body(block).zip(self.liveness.span(block).positions()) {
                surveyed += 1;
                if inst.constraints.is_barrier {
                    return None;
                } else if surveyed > LOOP_SURVEY_LIMIT {
                    return Some((peak, weights));
                }
                for (place, reg) in inst.inputs().into_iter().enumerate().filter(|(_, reg)| is_ours(reg)) {
                    if self.liveness.interval(reg).start < self.position {
                        *weights.entry(reg).or_default() +=
                            if inst.constraints.folds >> place & 1 != 0 { 1 } else { 4 };
                    }
                }
                while live_until.peek().is_some_and(|&Reverse(end)| end <= position) {
                    live_until.pop();
                }
                live_until.extend(Some(&inst.result).filter(|reg| is_ours(reg)).map(end));
                peak = peak.max(live_until.len() + usize::from(inst.constraints.scratch[class as usize]));
            }
        }
        Some((peak, weights))
    }

    /// Replaces what the registers hold with as many of the claims as fit.
    fn grant(&mut self, class: Class, claims: &Claims) {
        let file = &self.files[class as usize];
        let granted = &claims[..claims.len().min(file.usable.count_ones() as usize)];
        members(file.usable & !file.free).for_each(|register| self.release(class, register));
        for &(reg, wish) in granted {
            if let Some(register) =
                wish.filter(|register| self.files[class as usize].free >> register & 1 != 0)
            {
                self.occupy(reg, register);
            }
        }
        for &(reg, _) in granted {
            if self.registers[reg.index()].is_none() {
                let free = self.files[class as usize].free;
                let preferred = self.web_registers[self.webs[reg.index()] as usize];
                let register = preferred.filter(|register| free >> register & 1 != 0);
                self.occupy(reg, register.unwrap_or(free.ilog2() as u8));
            }
        }
    }
}
