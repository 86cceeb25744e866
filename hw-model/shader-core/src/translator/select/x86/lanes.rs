//! Shuffles, by the quickest instruction of AVX2 that can do each.

use std::array::from_fn;

use tuff_isa::{Effect, Function, Inst, LANES, Op};

use super::SWAP_MIDDLE;
use crate::translator::machine::{Address, Lanes, Reg};
use crate::translator::select::Selector;
use crate::translator::x86::forms::*;

const HALF: usize = LANES / 2;

/// For each lane of a result, its source lane, if it matters. Lanes from [`LANES`] on are those of a second register.
type Picks = [Option<usize>; LANES];

/// Finds immediate fields, given for each lane and its pick the field that decides it and the value that this needs.
fn fields(picks: Picks, width: usize, need: impl Fn(usize, usize) -> Option<(usize, usize)>) -> Option<i32> {
    let mut values = [None; LANES];
    for (lane, pick) in picks.into_iter().enumerate() {
        if let Some(pick) = pick {
            let (field, value) = need(lane, pick)?;
            if *values[field].get_or_insert(value) != value {
                return None;
            }
        }
    }
    Some(values.iter().enumerate().map(|(field, value)| value.unwrap_or(0) << (field * width)).sum::<usize>()
        as i32)
}

fn follows(picks: Picks, pattern: impl Fn(usize) -> usize) -> bool {
    (0..LANES).all(|lane| picks[lane].is_none_or(|pick| pick == pattern(lane)))
}

fn stays_in_half(lane: usize, pick: usize) -> bool {
    pick % LANES / HALF == lane / HALF
}

/// The immediate of `vpshufd`, or of `vshufps` if the upper pair of each half comes from a second register.
fn within_halves(picks: Picks, is_binary: bool) -> Option<i32> {
    let is_right_source =
        |lane: usize, pick: usize| pick / LANES == usize::from(is_binary && lane % HALF >= 2);
    fields(picks, 2, |lane, pick| {
        (stays_in_half(lane, pick) && is_right_source(lane, pick)).then_some((lane % HALF, pick % HALF))
    })
}

/// The immediate of an instruction that moves whole groups of lanes.
fn in_groups(picks: Picks, lanes: usize, width: usize) -> Option<i32> {
    fields(picks, width, |lane, pick| (pick % lanes == lane % lanes).then_some((lane / lanes, pick / lanes)))
}

/// The one known lane of its first operand that an instruction reads, if that has words.
fn single_lane(function: &Function, inst: &Inst) -> Option<usize> {
    let [first, rest @ ..] = inst.imm.to_le_bytes();
    let lane = match inst.op {
        Op::Shuffle if rest.iter().all(|&pick| pick == first) => first.into(),
        Op::ReadLane => function.constant(inst.args[1])? as usize,
        _ => return None,
    };
    (lane < LANES && inst.ty.elem.bits() == 32).then_some(lane)
}

pub fn count_lane_reads(function: &Function) -> Vec<u8> {
    let mut counts = vec![0u8; function.insts.len()];
    for inst in function.placed().filter(|inst| single_lane(function, inst).is_some()) {
        counts[inst.args[0].index()] = counts[inst.args[0].index()].saturating_add(1);
    }
    counts
}

impl Selector<'_> {
    /// A load picks a lane with no help from the vector unit, so a vector with many such uses is stored first.
    fn stored_lane(&mut self, inst: &Inst, source: Reg) -> Option<Address> {
        let lane = single_lane(self.function, inst)?;
        if usize::from(self.native.lane_reads[inst.args[0].index()]) <= HALF {
            return None;
        }
        let address = match self.native.stored.get(&source) {
            Some(&(address, block)) if self.cfg.dominates(block, self.block) => address,
            _ => {
                let offset = self.program.frame_bytes.next_multiple_of(size_of::<Lanes>());
                let address = Address::at(Reg::FRAME, offset as i32);
                self.program.frame_bytes = offset + size_of::<Lanes>();
                self.store(STORE_V, address, source, 0);
                self.native.stored.insert(source, (address, self.block));
                address
            }
        };
        Some(Address { displacement: address.displacement + (lane * size_of::<u32>()) as i32, ..address })
    }

    pub fn read_word(&mut self, inst: &Inst, words: Reg, lane: usize) -> Reg {
        if let Some(address) = self.stored_lane(inst, words) {
            return self.load(MOV[0], address, Effect::Read);
        }
        let moved = self.rearrange(words, from_fn(|place| (place == 0).then_some(lane)));
        self.op(FIRST_WORD, [moved])
    }

    pub fn spread_word(&mut self, word: Reg) -> Reg {
        let first = self.op(VMOVD_IN, [word]);
        self.op(VPBROADCASTD, [first])
    }

    pub fn broadcast_lane(&mut self, a: Reg, lane: usize) -> Reg {
        self.rearrange(a, [Some(lane); LANES])
    }

    pub fn permute(&mut self, a: Reg, picks: Reg) -> Reg {
        self.op(VPERMD, [picks, a])
    }

    pub fn shuffle(&mut self, inst: &Inst, sources: [Reg; 2], picks: [usize; LANES]) -> Reg {
        match self.stored_lane(inst, sources[0]) {
            Some(address) => self.broadcast(address, Effect::Read),
            None => self.combine(sources, picks.map(Some)),
        }
    }

    pub fn unzip(&mut self, interleaved: [Reg; 2]) -> [Reg; 2] {
        const EVEN_AND_ODD: [i32; 2] = [0b10_00_10_00, 0b11_01_11_01];
        EVEN_AND_ODD.map(|picks| self.op_imm(VSHUFPS, &interleaved, picks))
    }

    pub fn spread_half(&mut self, bits: Reg) -> Reg {
        let first = self.op(VMOVD_IN, [bits]);
        self.op(VPBROADCASTW, [first])
    }

    pub fn pack_words(&mut self, words: Reg) -> Reg {
        let doubled = self.op(VPACKUSDW, [words, words]);
        self.op_imm(VPERMQ, &[doubled], SWAP_MIDDLE)
    }

    pub fn separate_words(&mut self, words: Reg) -> Reg {
        let control = self.byte_table(from_fn(|byte| (byte % 8 / 2 * 4 + byte / 8 * 2 + byte % 2) as u8));
        let sorted = self.op(SHUFFLE_BYTES, [words, control]);
        self.op_imm(VPERMQ, &[sorted], SWAP_MIDDLE)
    }

    pub fn upper_half(&mut self, a: Reg) -> Reg {
        self.op_imm(VEXTRACTF128, &[a], 1)
    }

    /// A shuffle of one register, by the quickest instruction that can do it.
    fn rearrange(&mut self, a: Reg, picks: Picks) -> Reg {
        if follows(picks, |lane| lane) || self.known_word(a).is_some() {
            return a;
        } else if let Some(imm) = within_halves(picks, false) {
            return self.op_imm(VPSHUFD, &[a], imm);
        } else if follows(picks, |_| 0) {
            return self.op(VPBROADCASTD, [a]);
        } else if let Some(moved) = self.move_halves([a, a], picks) {
            return moved;
        } else if let Some(imm) = in_groups(picks, 2, 2) {
            return self.op_imm(VPERMQ, &[a], imm);
        }
        let control = self.constant(picks.map(|pick| pick.unwrap_or(0) as u32));
        let crosses = (0..LANES).any(|lane| picks[lane].is_some_and(|pick| !stays_in_half(lane, pick)));
        if crosses { self.op(VPERMD, [control, a]) } else { self.op(VPERMILPS, [a, control]) }
    }

    fn move_halves(&mut self, sources: [Reg; 2], picks: Picks) -> Option<Reg> {
        let imm = in_groups(picks, HALF, 4)?;
        let [low, high] = [imm & 0xf, imm >> 4].map(|half| half as usize);
        Some(match (low % 2, high % 2) {
            (0, 0) => self.op_imm(VINSERTF128, &[sources[low / 2], sources[high / 2]], 1),
            _ => self.op_imm(VPERM2F128, &sources, imm),
        })
    }

    fn combine(&mut self, sources: [Reg; 2], picks: Picks) -> Reg {
        let from = |source: usize| {
            picks.map(|pick| {
                pick.filter(|pick| sources[pick / LANES] == sources[source]).map(|pick| pick % LANES)
            })
        };
        if let Some(only) = (0..2).find(|&source| !from(source).contains(&None)) {
            return self.rearrange(sources[only], from(only));
        }
        let from_second: i32 = (0..LANES).filter(|&lane| from(0)[lane].is_none()).map(|lane| 1 << lane).sum();
        if (0..2).any(|source| !follows(from(source), |lane| lane)) {
            if let Some(result) =
                self.move_halves(sources, picks).or_else(|| self.combine_within_halves(sources, picks))
            {
                return result;
            }
            let swapped = from_fn(|lane| picks[[0, 1, 4, 5, 2, 3, 6, 7][lane]]);
            if let Some(result) = self.combine_within_halves(sources, swapped) {
                return self.op_imm(VPERMQ, &[result], SWAP_MIDDLE);
            }
        }
        let moved = [0, 1].map(|source| self.rearrange(sources[source], from(source)));
        self.op_imm(VPBLENDD, &moved, from_second)
    }

    fn combine_within_halves(&mut self, [a, b]: [Reg; 2], picks: Picks) -> Option<Reg> {
        for (sources, picks) in [([a, b], picks), ([b, a], picks.map(|pick| pick.map(|pick| pick ^ LANES)))] {
            if let Some(imm) = within_halves(picks, true) {
                return Some(self.op_imm(VSHUFPS, &sources, imm));
            }
            for (form, first) in [(ZIP_LOW, 0), (ZIP_HIGH, 2)] {
                if follows(picks, |lane| lane % 2 * LANES + lane / HALF * HALF + first + lane % HALF / 2) {
                    return Some(self.op(form, sources));
                }
            }
        }
        None
    }
}
