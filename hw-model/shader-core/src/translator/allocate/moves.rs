//! Puts moves that are meant to happen all at once into an order that has the same effect.

use rustc_hash::FxHashMap;

use super::{Location, Move};
use crate::translator::machine::{Class, SpillLoc};

/// `spare` has the registers of each class that hold nothing before or after. No move of the result is from memory to
/// memory.
pub fn sequence(mut parallel: Vec<Move>, spare: [u32; 2], parking: [SpillLoc; 2]) -> Vec<Move> {
    parallel.retain(|step| step.to != step.from);
    let mut sequence = Vec::new();
    for class in Class::ALL {
        let own: Vec<Move> = parallel.iter().copied().filter(|step| step.class == class).collect();
        let spare =
            (spare[class as usize] != 0).then(|| Location::Register(spare[class as usize].ilog2() as u8));
        let [for_cycles, for_relays] = parking.map(Location::SpillLoc);
        let needs_relay =
            |step: &Move| matches!((step.to, step.from), (Location::SpillLoc(_), Location::SpillLoc(_)));
        let cycle_breaker = spare.filter(|_| !own.iter().any(needs_relay)).unwrap_or(for_cycles);
        for step in order(own, cycle_breaker) {
            let Move { to, from, .. } = step;
            let path: &[(Location, Location)] = match spare {
                _ if !needs_relay(&step) => &[(to, from)],
                Some(relay) => &[(relay, from), (to, relay)],
                None => &[(for_relays, BORROWED), (BORROWED, from), (to, BORROWED), (BORROWED, for_relays)],
            };
            sequence.extend(path.iter().map(|&(to, from)| Move { class, to, from }));
        }
    }
    sequence
}

/// Relays a value when no register is spare, and is then restored.
const BORROWED: Location = Location::Register(1);

/// Writes each place after all moves that read it, and breaks cycles by way of `breaker`.
fn order(moves: Vec<Move>, breaker: Location) -> Vec<Move> {
    if moves.len() < 2 {
        return moves;
    }
    let mut readers = FxHashMap::<Location, u32>::default();
    moves.iter().for_each(|step| *readers.entry(step.from).or_default() += 1);
    let mut writers: FxHashMap<Location, Move> = moves.iter().map(|&step| (step.to, step)).collect();
    let mut ordered = Vec::with_capacity(moves.len());
    for step in &moves {
        let mut place = step.to;
        while let Some(next) =
            (readers.get(&place).is_none_or(|&count| count == 0)).then(|| writers.remove(&place)).flatten()
        {
            ordered.push(next);
            readers.entry(next.from).and_modify(|count| *count -= 1);
            place = next.from;
        }
    }
    for step in moves {
        if writers.contains_key(&step.to) {
            ordered.push(Move { to: breaker, from: step.to, ..step });
            let mut place = step.to;
            while let Some(next) = writers.remove(&place) {
                ordered.push(if next.from == step.to { Move { from: breaker, ..next } } else { next });
                place = next.from;
            }
        }
    }
    ordered
}
