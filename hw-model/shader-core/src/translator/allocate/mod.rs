//! Register allocation, in one pass over the blocks in order.
//!
//! A live value is in one register, or else at its spill location. When registers run out, the value whose next use is
//! furthest is spilled (Belady's rule). It is stored once, at its definition, unless the place of its eviction runs less
//! often than that.
//!
//! For example, with two registers:
//!
//! ```text
//! code            steps                       registers afterwards
//! a = load p      Inst, Define(a, r0)         r0: a
//! b = load q      Inst, Define(b, r1)         r0: a, r1: b
//! c = load r      Inst                        r0: c, r1: b    a is used last, so it loses its register
//! d = b + c       Inst                        r0: d           b and c die here
//! e = d * a       Load(a, r1), Inst           r0: e
//! ```
//!
//! When `a` is defined, nobody knows yet that it will be spilled. So each definition gets a [`Step::Define`], and
//! [`Allocation::as_move`] later makes a store of that for `a`, and nothing of that for `b`. Had `c` been loaded in a
//! cold block, a [`Step::Evict`] would store `a` there, and the hot path would store nothing. Where an edge's two ends
//! keep a value in different places, the edge gets moves.

mod entry;
mod file;
mod instruction;
mod moves;
mod slots;

use file::{File, Holders};
use smallvec::SmallVec;
use tuff_isa::Block;
use tuff_isa::cfg::Cfg;

use super::liveness::Liveness;
use super::machine::{Class, Edge, INPUTS, Program, Reg, SpillLoc};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(u8),
    SpillLoc(SpillLoc),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub class: Class,
    pub to: Location,
    pub from: Location,
}

/// The registers of one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assignment {
    pub result: u8,
    pub inputs: [Option<u8>; INPUTS],
    /// A bit for each, by class.
    pub scratch: [u32; 2],
}

/// Where an instruction finds its inputs.
pub struct InputLocations<'a> {
    pub registers: Assignment,
    pub spill_locs: &'a [SpillLoc],
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Inst(u32, Assignment),
    Load(Reg, u8),
    Copy {
        class: Class,
        to: u8,
        from: u8,
    },
    /// Stores a value that has just been defined, if it turns out to be spilled there.
    Define(Reg, u8),
    /// Stores a value, unless it turns out to be stored at its definition.
    Evict(Reg, u8),
}

#[derive(Clone, Default)]
pub struct AllocatedBlock {
    pub steps: Vec<Step>,
    /// What to do on each edge, in order.
    pub edges: SmallVec<[Vec<Move>; 2]>,
}

pub struct Allocation {
    pub blocks: Vec<AllocatedBlock>,
    spills: Vec<Spill>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spill {
    Never,
    WhereEvicted,
    /// Its spill location holds it for all of its life.
    AtDefinition,
}

impl Allocation {
    /// What a step other than an instruction comes to, if anything.
    pub fn as_move<O>(&self, program: &Program<O>, step: Step) -> Option<Move> {
        let store = |reg: Reg, from| Move {
            class: program.class(reg),
            to: Location::SpillLoc(program.spill_locs[reg.index()]),
            from: Location::Register(from),
        };
        match step {
            Step::Inst(..) => None,
            Step::Load(reg, to) => {
                Some(store(reg, to)).map(|Move { class, to, from }| Move { class, to: from, from: to })
            }
            Step::Copy { class, to, from } => {
                Some(Move { class, to: Location::Register(to), from: Location::Register(from) })
            }
            Step::Define(reg, from) => {
                (self.spills[reg.index()] == Spill::AtDefinition).then(|| store(reg, from))
            }
            Step::Evict(reg, from) => {
                (self.spills[reg.index()] != Spill::AtDefinition).then(|| store(reg, from))
            }
        }
    }
}

struct Allocator<'a, O> {
    program: &'a Program<O>,
    cfg: &'a Cfg,
    liveness: &'a Liveness<'a>,
    files: [File; 2],
    /// Each value's register, now.
    registers: Vec<Option<u8>>,
    spills: Vec<Spill>,
    /// Values that are joined by edges have the same web, and would best have the same register.
    webs: Vec<u32>,
    web_registers: Vec<Option<u8>>,
    entries: Vec<[Holders; 2]>,
    exits: Vec<[Holders; 2]>,
    block: Block,
    position: u32,
    steps: Vec<Step>,
}

/// Also gives each spilled value its spill location.
pub fn allocate<O>(program: &mut Program<O>, cfg: &Cfg, registers: [u32; 2]) -> Allocation {
    let liveness = Liveness::new(program, cfg);
    let mut allocator = Allocator::new(program, cfg, &liveness, registers);
    let mut blocks = vec![AllocatedBlock::default(); program.blocks.len()];
    for &block in &cfg.order {
        blocks[block.index()].steps = allocator.allocate_block(block);
    }
    let edges = || {
        cfg.order.iter().flat_map(|&from| (0..program.block(from).edges.len()).map(move |edge| (from, edge)))
    };
    let stores: Vec<_> =
        edges().map(|(from, edge)| (from, edge, allocator.spill_on_edge(from, edge))).collect();
    let Allocator { spills, entries, exits, .. } = allocator;
    let parking = slots::assign(program, cfg, &liveness, &spills);
    let mut allocation = Allocation { blocks, spills };
    for (from, index, stores) in stores {
        let edge = &program.block(from).edges[index];
        let (exit, entry) = (&exits[from.index()], &entries[edge.target.index()]);
        let mut parallel = transfers(program, edge, exit, entry);
        parallel.extend(stores.into_iter().filter_map(|step| allocation.as_move(program, step)));
        let spare = Class::ALL
            .map(|class| class as usize)
            .map(|class| registers[class] & !file::occupied(&exit[class]) & !file::occupied(&entry[class]));
        allocation.blocks[from.index()].edges.push(moves::sequence(parallel, spare, parking));
    }
    allocation
}

/// The moves, all at once, that set an edge's parameters and fill its target's registers.
fn transfers<O>(program: &Program<O>, edge: &Edge, exit: &[Holders; 2], entry: &[Holders; 2]) -> Vec<Move> {
    let params = &program.block(edge.target).params;
    let place = |state: &[Holders; 2], reg: Reg| {
        file::find(&state[program.class(reg) as usize], reg)
            .map_or(Location::SpillLoc(program.spill_locs[reg.index()]), Location::Register)
    };
    let moved = |(to, from): (Reg, Reg)| Move {
        class: program.class(to),
        to: place(entry, to),
        from: place(exit, from),
    };
    let changed =
        entry.as_flattened().iter().zip(exit.as_flattened()).filter(|(after, before)| after != before);
    let kept =
        changed.map(|(&reg, _)| (reg, reg)).filter(|(reg, _)| reg.is_virtual() && !params.contains(reg));
    params.iter().copied().zip(edge.args.iter().copied()).chain(kept).map(moved).collect()
}

impl<'a, O> Allocator<'a, O> {
    fn new(program: &'a Program<O>, cfg: &'a Cfg, liveness: &'a Liveness, registers: [u32; 2]) -> Self {
        let has_spill_loc =
            |&home| if home == SpillLoc::Unassigned { Spill::Never } else { Spill::AtDefinition };
        let empty = vec![[file::EMPTY; 2]; program.blocks.len()];
        Allocator {
            program,
            cfg,
            liveness,
            files: registers.map(File::new),
            registers: vec![None; program.reg_count()],
            spills: program.spill_locs.iter().map(has_spill_loc).collect(),
            webs: webs(program, cfg),
            web_registers: vec![None; program.reg_count()],
            entries: empty.clone(),
            exits: empty,
            block: Block::ENTRY,
            position: 0,
            steps: Vec::new(),
        }
    }

    fn allocate_block(&mut self, block: Block) -> Vec<Step> {
        let (span, body) = (self.liveness.span(block), &self.program.block(block).body);
        (self.block, self.position) = (block, span.start);
        self.steps.reserve(2 * body.len());
        self.enter_block();
        for (&index, position) in body.iter().zip(span.positions()) {
            self.position = position;
            self.allocate_inst(index);
        }
        self.exits[block.index()] = self.files.each_ref().map(|file| file.holders);
        std::mem::take(&mut self.steps)
    }

    /// Ranks blocks by how often they are expected to run.
    fn frequency(&self, block: Block) -> (bool, u32) {
        (!self.cfg.is_cold(block), self.cfg.loop_depth(block))
    }

    /// Sees to it that a value which leaves `register` is at its spill location. Gives the store to make here, if any.
    fn spill(&mut self, reg: Reg, register: u8, frequency: (bool, u32)) -> Option<Step> {
        let is_rarer = frequency < self.frequency(self.liveness.interval(reg).block);
        let spill = &mut self.spills[reg.index()];
        *spill = (*spill).max(if is_rarer { Spill::WhereEvicted } else { Spill::AtDefinition });
        (*spill == Spill::WhereEvicted).then_some(Step::Evict(reg, register))
    }

    /// Spills the values that lose their registers on an edge.
    fn spill_on_edge(&mut self, from: Block, edge: usize) -> Vec<Step> {
        let to = self.program.block(from).edges[edge].target;
        let frequency = self.frequency(from).min(self.frequency(to));
        let mut stores = Vec::new();
        for (exit, entry) in self.exits[from.index()].into_iter().zip(self.entries[to.index()]) {
            for (register, reg) in
                file::held(&exit).filter(|&(register, reg)| entry[usize::from(register)] != reg)
            {
                if self.liveness.is_live_in(reg, to) && !entry.contains(&reg) {
                    stores.extend(self.spill(reg, register, frequency));
                }
            }
        }
        stores
    }
}

/// Finds the set that `member` is in, given a link from each member towards its set's root.
fn root(links: &mut [u32], mut member: u32) -> u32 {
    while links[member as usize] != member {
        links[member as usize] = links[links[member as usize] as usize];
        member = links[member as usize];
    }
    member
}

fn webs<O>(program: &Program<O>, cfg: &Cfg) -> Vec<u32> {
    let mut links: Vec<u32> = (0..program.reg_count() as u32).collect();
    for (param, arg) in cfg.order.iter().flat_map(|&block| program.bindings(block)) {
        if !program.is_constant(arg) {
            let [param, arg] = [param, arg].map(|reg| root(&mut links, reg.0));
            links[arg as usize] = param;
        }
    }
    (0..links.len() as u32).map(|member| root(&mut links, member)).collect()
}
