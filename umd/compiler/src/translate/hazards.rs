//! Checks, once a draft is whole, that no read which copy propagation delayed can see a later write.
//!
//! The translator assumes that none does. Where it was wrong, it starts again and makes the copy.

use rustc_hash::{FxHashMap, FxHashSet};
use tuff_isa::cfg::Cfg;
use tuff_isa::{Block, Builder, Function};

/// What a write may change, as a whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Which value a local variable stands for.
    Alias(usize),
    Array(u16),
    /// Any two descriptors or addresses may overlap.
    Buffers,
    Shared,
    /// Payloads and hit attributes.
    Calls,
}

/// A place in the draft. Within a block, serial numbers give the order.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    serial: u32,
}

/// The assumption that some storage has not changed since a point.
#[derive(Clone, Copy)]
pub struct Guard {
    since: Point,
    storage: Storage,
    /// The id of the load or variable that must have a copy of its own if the assumption fails.
    culprit: u32,
}

#[derive(Default)]
pub struct Hazards {
    serial: u32,
    writes: Vec<(Storage, Point)>,
    /// Past these, other invocations may have written.
    barriers: Vec<Point>,
    reads: Vec<(Guard, Point)>,
    /// Variables that were taken for aliases, and then changed in part.
    changed_aliases: FxHashSet<u32>,
}

/// A point's place in the order of the blocks.
type Position = (usize, u32);

impl Hazards {
    fn here(&mut self, b: &Builder) -> Point {
        self.serial += 1;
        Point { block: b.current_block(), serial: self.serial }
    }

    pub fn guard(&mut self, b: &Builder, storage: Storage, culprit: u32) -> Guard {
        Guard { since: self.here(b), storage, culprit }
    }

    pub fn note_write(&mut self, b: &Builder, storage: Storage) {
        let point = self.here(b);
        self.writes.push((storage, point));
    }

    pub fn note_barrier(&mut self, b: &Builder) {
        let point = self.here(b);
        self.barriers.push(point);
    }

    pub fn note_read(&mut self, b: &Builder, guard: Option<Guard>) {
        let point = self.here(b);
        self.reads.extend(guard.map(|guard| (guard, point)));
    }

    pub fn note_changed_alias(&mut self, variable: u32) {
        self.changed_aliases.insert(variable);
    }

    /// The loads and variables that need a copy. With none, the draft is right.
    pub fn culprits(self, function: &Function) -> FxHashSet<u32> {
        if self.reads.is_empty() {
            return self.changed_aliases;
        }
        let cfg = Cfg::new(function);
        let writes = self.writes_in_order(&cfg);
        let (mut variables, mut loads) = (self.changed_aliases, FxHashSet::default());
        for (guard, read) in self.reads.into_iter().filter(|(_, read)| cfg.is_reachable(read.block)) {
            let writes = writes.get(&guard.storage).map_or(&[][..], Vec::as_slice);
            if !holds(&cfg, guard.since, read, writes) {
                let is_alias = matches!(guard.storage, Storage::Alias(_));
                if is_alias { &mut variables } else { &mut loads }.insert(guard.culprit);
            }
        }
        // A variable's copy may be all that the loads before it need.
        if variables.is_empty() { loads } else { variables }
    }

    fn writes_in_order(&self, cfg: &Cfg) -> FxHashMap<Storage, Vec<Position>> {
        let position = |point: &Point| (cfg.position(point.block), point.serial);
        let mut writes = FxHashMap::<Storage, Vec<Position>>::default();
        for (storage, point) in &self.writes {
            writes.entry(*storage).or_default().push(position(point));
        }
        for (storage, positions) in &mut writes {
            if matches!(storage, Storage::Buffers | Storage::Shared) {
                positions.extend(self.barriers.iter().map(position));
            }
            positions.sort_unstable();
        }
        writes
    }
}

/// Whether every path to `read` passes `since`, and none of `writes` after it.
fn holds(cfg: &Cfg, since: Point, read: Point, writes: &[Position]) -> bool {
    if !cfg.is_reducible || !cfg.dominates(since.block, read.block) {
        return false;
    }
    let start = (cfg.position(since.block), since.serial);
    let repeated = cfg.loops_around(read.block).take_while(|&index| !cfg.loop_contains(index, since.block));
    let end = repeated
        .last()
        .map_or((cfg.position(read.block), read.serial), |index| (cfg.loops[index].span.end, 0));
    writes.get(writes.partition_point(|&write| write < start)).is_none_or(|&next| next > end)
}
