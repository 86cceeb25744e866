//! The reference interpreter, which defines what a routine does.

mod execute;

use execute::{Lanes, Warp};
use tuff_isa::{Block, Function, Inst, LANES, Op, Terminator, Value};

use crate::frames::FrameMemory;
use crate::{Abort, Frames, Host, POLL_INTERVAL};

pub struct Interpreted {
    function: Function,
    has_barrier: bool,
    /// The values that may be live at a barrier.
    lasting: Vec<Value>,
}

/// The next instruction of a warp.
#[derive(Clone, Copy)]
struct ProgramCounter {
    block: Block,
    index: usize,
}

/// Buffers that are kept from run to run.
#[derive(Default)]
pub struct State {
    /// The running warp's values.
    values: Vec<Lanes>,
    /// The lasting values of each warp.
    saved: Vec<Lanes>,
    /// `None` for a warp that has returned.
    places: Vec<Option<ProgramCounter>>,
    edge_args: Vec<Lanes>,
    callee_frames: Option<Box<Frames>>,
}

impl Interpreted {
    pub fn new(function: Function) -> Interpreted {
        let has_barrier = function.placed().any(|inst| inst.op == Op::Barrier);
        let lasting = if has_barrier { lasting_values(&function) } else { Vec::new() };
        Interpreted { function, has_barrier, lasting }
    }

    pub fn has_barrier(&self) -> bool {
        self.has_barrier
    }

    pub fn size_bytes(&self) -> usize {
        self.function.insts.len() * (size_of::<Inst>() + size_of::<Value>())
            + size_of_val(&self.function.blocks[..])
    }

    /// # Safety
    /// As for [`crate::Routine::run`].
    pub unsafe fn run(
        &self,
        frames: &mut FrameMemory,
        State { values, saved, places, edge_args, callee_frames }: &mut State,
        warps: u32,
        arguments: [u64; 4],
        host: &mut dyn Host,
    ) -> Result<(), Abort> {
        let (function, warps) = (&self.function, warps as usize);
        let scratch_bytes = (function.scratch_bytes as usize).next_multiple_of(32);
        // Without barriers each warp ends before the next starts, so all can use the same scratch memory.
        let stride = if self.has_barrier { scratch_bytes } else { 0 };
        let memory = frames.reserve(scratch_bytes.max(stride * warps))? as u64;
        for (list, length) in
            [(&mut *values, function.insts.len()), (&mut *saved, self.lasting.len() * warps)]
        {
            list.try_reserve(length.saturating_sub(list.len())).map_err(|_| Abort)?;
            list.resize(list.len().max(length), [0; LANES]);
        }
        places.clear();
        places.resize(warps, Some(ProgramCounter { block: Block::ENTRY, index: 0 }));
        let mut warp = Warp {
            function,
            values,
            arguments,
            host,
            index: 0,
            scratch: 0,
            polls_left: POLL_INTERVAL,
            callee_frames,
        };
        while places.iter().any(Option::is_some) {
            for (index, place) in places.iter_mut().enumerate() {
                let Some(start) = *place else { continue };
                let own = &mut saved[index * self.lasting.len()..];
                (warp.index, warp.scratch) = (index as u64, memory + (index * stride) as u64);
                self.lasting.iter().zip(&*own).for_each(|(value, lanes)| warp.values[value.index()] = *lanes);
                // SAFETY: the caller's promise is passed on.
                *place = unsafe { run_to_barrier(&mut warp, start, edge_args) }?;
                self.lasting.iter().zip(own).for_each(|(value, lanes)| *lanes = warp.values[value.index()]);
            }
        }
        Ok(())
    }
}

/// Gives the place after the barrier, or `None` if the warp has returned.
///
/// # Safety
/// As for [`crate::Routine::run`].
unsafe fn run_to_barrier(
    warp: &mut Warp,
    mut place: ProgramCounter,
    edge_args: &mut Vec<Lanes>,
) -> Result<Option<ProgramCounter>, Abort> {
    let function = warp.function;
    loop {
        let block = function.block(place.block);
        for &value in &block.body[place.index..] {
            place.index += 1;
            let inst = function.inst(value);
            if inst.op == Op::Barrier {
                return Ok(Some(place));
            }
            // SAFETY: the caller's promise is passed on.
            warp.values[value.index()] = unsafe { warp.execute(inst) }?;
        }
        let edge = match &block.terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => &edges[usize::from(warp.get(*condition)[0] == 0)],
            Terminator::Return => return Ok(None),
        };
        edge_args.extend(edge.args.iter().map(|&arg| warp.get(arg)));
        for (param, lanes) in function.block(edge.target).params.iter().zip(edge_args.drain(..)) {
            warp.values[param.index()] = lanes;
        }
        place = ProgramCounter { block: edge.target, index: 0 };
    }
}

/// The values that are used outside the barrier-free part of a block that defines them.
fn lasting_values(function: &Function) -> Vec<Value> {
    let mut homes = vec![0; function.insts.len()];
    let mut lasting = Vec::new();
    let mut part = 0;
    for block in &function.blocks {
        part += 1;
        block.params.iter().for_each(|param| homes[param.index()] = part);
        for &value in &block.body {
            let inst = function.inst(value);
            lasting.extend(inst.args.iter().filter(|arg| homes[arg.index()] != part));
            homes[value.index()] = part;
            part += u32::from(inst.op == Op::Barrier);
        }
        let args = block.terminator.edges().iter().flat_map(|edge| edge.args.iter().copied());
        lasting.extend(args.chain(block.terminator.condition()).filter(|arg| homes[arg.index()] != part));
    }
    lasting.retain(|&value| function.constant(value).is_none());
    lasting.sort_unstable();
    lasting.dedup();
    lasting
}
