//! Executes one instruction for one warp.

use std::array::from_fn;
use std::sync::atomic::{Ordering, fence};

use tuff_isa::unit::{AtomicAccess, Field};
use tuff_isa::{Elem, Function, Inst, LANES, Op, Value, eval};

use crate::{Abort, Frames, Host, POLL_INTERVAL, Routine, memory};

/// Zero-extended elements. A scalar is the same in all.
pub type Lanes = [u64; LANES];

pub struct Warp<'a> {
    pub function: &'a Function,
    pub values: &'a mut [Lanes],
    pub arguments: [u64; 4],
    pub host: &'a mut dyn Host,
    pub index: u64,
    pub scratch: u64,
    pub polls_left: u32,
    pub callee_frames: &'a mut Option<Box<Frames>>,
}

impl Warp<'_> {
    pub fn get(&self, value: Value) -> Lanes {
        self.function.constant(value).map_or_else(|| self.values[value.index()], |bits| [bits; LANES])
    }

    fn operand(&self, inst: &Inst, index: usize) -> Lanes {
        inst.args.get(index).map_or([0; LANES], |&arg| self.get(arg))
    }

    fn operand_elem(&self, inst: &Inst, index: usize) -> Elem {
        self.function.ty(inst.args[index]).elem
    }

    /// # Safety
    /// The addresses that the instruction accesses must be valid.
    pub unsafe fn execute(&mut self, inst: &Inst) -> Result<Lanes, Abort> {
        let (a, b) = (self.operand(inst, 0), self.operand(inst, 1));
        let picks = inst.imm.to_le_bytes();
        Ok(match inst.op {
            op if op.is_lanewise() => {
                let (c, source) = (self.operand(inst, 2), self.operand_elem(inst, 0));
                let lane = |i: usize| eval::lane(op, inst.ty.elem, source, [a[i], b[i], c[i]], inst.imm);
                if inst.ty.is_vector { from_fn(lane) } else { [lane(0); LANES] }
            }
            Op::Splat => a,
            Op::Ramp => from_fn(|i| a[0].wrapping_add(inst.imm.wrapping_mul(i as u64)) & Elem::I32.ones()),
            Op::Lanes => picks.map(|byte| u64::from(byte as i8 as u32)),
            Op::Shuffle => picks.map(usize::from).map(|pick| [&a, &b][pick / LANES % 2][pick % LANES]),
            Op::Permute | Op::ReadLane => b.map(|pick| a[pick as usize % LANES]),
            Op::MaskBits => [a.iter().rev().fold(0, |bits, lane| bits << 1 | lane); LANES],
            Op::BitsMask => from_fn(|i| a[0] >> i & 1),
            Op::AnyLane => [a.contains(&1).into(); LANES],
            Op::Argument => [self.arguments[inst.imm as usize]; LANES],
            Op::Scratch => [self.scratch; LANES],
            Op::WarpIndex => [self.index; LANES],
            Op::Call => [self.host.call(inst.imm as u32, a[0])?; LANES],
            Op::PureCall if a[0] != 0 => b,
            Op::PureCall => [self.host.call(inst.imm as u32, self.operand(inst, 2)[0])?; LANES],
            Op::Invoke => {
                let arguments = from_fn(|index| self.operand(inst, 1 + index)[0]);
                // SAFETY: the caller vouches for the routine's address, and for what that does with its arguments.
                unsafe {
                    let routine = &*std::ptr::with_exposed_provenance::<Routine>(a[0] as usize);
                    routine.run(self.callee_frames.get_or_insert_default(), 1, arguments, self.host)?;
                }
                a
            }
            Op::Poll => self.poll(inst.imm as u32 + 1).map(|()| a)?,
            Op::Fence => {
                fence(Ordering::SeqCst);
                a
            }
            // SAFETY: the caller's promise is passed on.
            _ => unsafe { self.access(inst, a[0], b) },
        })
    }

    fn poll(&mut self, work: u32) -> Result<(), Abort> {
        self.polls_left = self.polls_left.saturating_sub(work);
        if self.polls_left != 0 {
            return Ok(());
        }
        self.polls_left = POLL_INTERVAL;
        self.host.poll()
    }

    /// Executes a memory instruction, whose first two operands are given.
    ///
    /// # Safety
    /// The addresses that it accesses must be valid.
    unsafe fn access(&self, inst: &Inst, base: u64, second: Lanes) -> Lanes {
        let stored = inst.args.last().copied().filter(|_| inst.ty.elem == Elem::Void);
        let ty = stored.map_or(inst.ty, |value| self.function.ty(value));
        let is_masked = matches!(inst.op, Op::Gather | Op::Scatter | Op::Atomic);
        let mask = if is_masked { self.operand(inst, 2) } else { [1; LANES] };
        let displacement = if inst.op == Op::Atomic { 0 } else { inst.imm as i32 as u64 };
        let in_row = |start: u64, index: usize| start.wrapping_add(index as u64 * u64::from(ty.elem.bytes()));
        let mut result = [0; LANES];
        for lane in (0..if ty.is_vector { LANES } else { 1 }).filter(|&lane| mask[lane] != 0) {
            let address = displacement.wrapping_add(match inst.op {
                _ if is_masked => {
                    base.wrapping_add_signed(eval::signed(second[lane], self.operand_elem(inst, 1)))
                }
                Op::LoadHalves | Op::StoreHalves if lane >= LANES / 2 => in_row(second[0], lane - LANES / 2),
                _ => in_row(base, lane),
            });
            // SAFETY: the caller's promise.
            unsafe {
                if let Some(value) = stored {
                    memory::write(address, ty.elem, self.get(value)[lane]);
                } else if inst.op == Op::Atomic {
                    let access = AtomicAccess::from_bits(inst.imm).unwrap_or_default();
                    let [value, comparand] = [3, 4].map(|index| self.operand(inst, index)[lane]);
                    result[lane] = memory::update(address, ty.elem, access, value, comparand);
                } else {
                    result[lane] = memory::read(address, ty.elem);
                }
            }
        }
        if ty.is_vector { result } else { [result[0]; LANES] }
    }
}
