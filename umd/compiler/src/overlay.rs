//! Lays out private memory so that arrays which are never live together share their bytes.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tuff_diag::debug::Switch;
use tuff_isa::cfg::Cfg;
use tuff_isa::{Function, Inst, Op};

use crate::error::{Result, ensure};

#[derive(Clone, Copy)]
pub struct Request {
    pub array: u16,
    /// The number by which [`Op::Undefine`] names it.
    pub variable: Option<usize>,
    pub bytes: u32,
}

/// The place of an instruction's block in the order of the blocks, and its own place in that block.
type Position = (usize, usize);

/// For each array, from its first access to its last, and over each loop around whose back edge it may be live.
fn live_ranges(
    function: &Function,
    requests: &[Request],
    accessed: impl Fn(&Inst) -> Option<u16>,
) -> FxHashMap<u16, Range<Position>> {
    let cfg = Cfg::new(function);
    let body = |block| function.block(block).body.iter().map(|&value| function.inst(value));
    let mut is_born_in = FxHashSet::default();
    for &block in &cfg.order {
        for inst in body(block).filter(|inst| inst.op == Op::Undefine) {
            is_born_in.extend(cfg.loops_around(block).map(|index| (Some(inst.imm as usize), index)));
        }
    }
    let variables: FxHashMap<u16, Option<usize>> =
        requests.iter().map(|it| (it.array, it.variable)).collect();
    let mut ranges = FxHashMap::<u16, Range<Position>>::default();
    for (position, &block) in cfg.order.iter().enumerate() {
        for (place, array) in
            body(block).enumerate().filter_map(|(place, inst)| Some((place, accessed(inst)?)))
        {
            let Some(&variable) = variables.get(&array) else { continue };
            let carried =
                cfg.loops_around(block).take_while(|&index| !is_born_in.contains(&(variable, index)));
            let live = match carried.last().map(|index| &cfg.loops[index].span) {
                Some(span) => (span.start, 0)..(span.end, 0),
                None => (position, place)..(position, place + 1),
            };
            let range = ranges.entry(array).or_insert(live.clone());
            *range = range.start.min(live.start)..range.end.max(live.end);
        }
    }
    ranges
}

/// Gives each array the first byte at which it fits, in the order in which they come to life.
pub fn allocate(
    function: &Function,
    mut requests: Vec<Request>,
    accessed: impl Fn(&Inst) -> Option<u16>,
    limit: u32,
) -> Result<Vec<(Request, u32)>> {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let ranges = live_ranges(function, &requests, accessed);
    let range = |request: &Request| ranges.get(&request.array).cloned().unwrap_or_default();
    requests.sort_by_key(|request| range(request).start);
    // The bytes in use, in order, each with the position at which they come free.
    let mut live: Vec<(Range<u32>, Position)> = Vec::new();
    let place = |request: Request| {
        let Range { start: birth, end: death } = range(&request);
        if !Switch::NoArrayOverlay.is_on() {
            live.retain(|(_, end)| *end > birth);
        }
        let after = |index: usize| index.checked_sub(1).map_or(0, |before| live[before].0.end);
        let gap = (0..live.len()).find(|&index| live[index].0.start - after(index) >= request.bytes);
        let index = gap.unwrap_or(live.len());
        let start = after(index);
        ensure!(
            start + request.bytes <= limit,
            "the arrays that are indexed at run time, and live together, need more than {limit} bytes"
        );
        live.insert(index, (start..start + request.bytes, death));
        Ok((request, start))
    };
    requests.into_iter().map(place).collect()
}
