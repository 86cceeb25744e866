//! Microcode that reads and writes the slots of stored vertices.

use tuff_isa::shader::SlotSet;
use tuff_isa::{Builder, Elem, LANES, Op, Value, Var};

use super::vertices::ROW_BYTES;
use crate::link::Linker;

/// The values that a shader has exported so far, for the slots that anyone will read.
pub struct Exports {
    slots: SlotSet,
    vars: Vec<Var>,
}

impl Exports {
    pub fn new(b: &mut Builder, slots: SlotSet) -> Exports {
        let zero = b.constant(Elem::I32.vector(), 0);
        Exports { slots, vars: slots.iter().map(|_| b.var_with(zero)).collect() }
    }

    /// Serves an `export` instruction.
    pub fn set(&self, b: &mut Builder, slot: u64, args: &[Value]) {
        if let Some(row) = self.slots.rank(slot as u8) {
            let (old, new) = (b.get(self.vars[row]), b.bitcast(args[1], Elem::I32));
            let merged = b.select(args[0], new, old);
            b.set(self.vars[row], merged);
        }
    }

    /// The word in a slot; `None` if the shader has no such output.
    pub fn get(&self, b: &mut Builder, slot: u8) -> Option<Value> {
        self.slots.rank(slot).map(|row| b.get(self.vars[row]))
    }

    pub fn rows(&self, b: &mut Builder) -> Vec<Value> {
        self.vars.iter().map(|&var| b.get(var)).collect()
    }
}

pub fn store_block(b: &mut Builder, block: Value, rows: &[Value]) {
    for (row, &words) in rows.iter().enumerate() {
        let words = b.splat(words);
        b.store(block, row * ROW_BYTES, words);
    }
}

/// Stores the block of the warp whose first lane is vertex `first`.
pub fn store_warp(b: &mut Builder, base: Value, first: Value, exports: &Exports) {
    let rows = exports.rows(b);
    let offset = b.imul(first, (rows.len() * ROW_BYTES / LANES) as u32);
    let block = b.advance(base, offset);
    store_block(b, block, &rows);
}

/// Stored vertices, as a shader indexes them. The caller clamps vertex numbers; any slot number is safe.
#[derive(Clone, Copy)]
pub struct Records {
    pub base: Value,
    pub slots: SlotSet,
    /// Nothing writes them while the routine runs.
    pub is_constant: bool,
}

impl Records {
    /// The byte offset of each lane's word, and the lanes whose slot is stored; `None` if none's is.
    fn locate(
        &self,
        b: &mut Builder,
        linker: &mut Linker,
        vertex: Value,
        slot: Value,
    ) -> Option<(Value, Value)> {
        let (row, is_stored) = match b.known(slot) {
            Some(slot) => {
                let row = self.slots.rank(slot.try_into().ok()?)?;
                (b.int((row * ROW_BYTES) as i32), b.mask(true))
            }
            None => {
                let offsets = (0..=u8::MAX)
                    .map(|slot| self.slots.rank(slot).map_or(u32::MAX, |row| (row * ROW_BYTES) as u32));
                let (table, all) = (linker.table(b, offsets.collect()), b.mask(true));
                let clamped = b.umin(slot, u32::from(u8::MAX));
                let entry = b.shl(clamped, 2);
                let row = b.gather(Elem::I32, table, entry, 0, all);
                (row, b.sle(0, row))
            }
        };
        let (block, lane) = (b.udiv(vertex, LANES as u32), b.urem(vertex, LANES as u32));
        let (block, lane) = (b.imul(block, (self.slots.count() * ROW_BYTES) as u32), b.shl(lane, 2));
        let start = b.iadd(block, lane);
        Some((b.iadd(start, row), is_stored))
    }

    pub fn read(&self, b: &mut Builder, linker: &mut Linker, vertex: Value, slot: Value) -> Option<Value> {
        let (offset, is_stored) = self.locate(b, linker, vertex, slot)?;
        let Some(offset) = b.uniform(offset).filter(|_| b.known(is_stored) == Some(1)) else {
            return Some(b.gather(Elem::I32, self.base, offset, 0, is_stored));
        };
        let pointer = b.advance(self.base, offset);
        // As floats, the words are broadcast straight from memory.
        Some(b.emit(
            if self.is_constant { Op::LoadConst } else { Op::Load },
            Elem::F32.scalar(),
            &[pointer],
            0,
        ))
    }

    pub fn write(&self, b: &mut Builder, linker: &mut Linker, [mask, vertex, slot, value]: [Value; 4]) {
        if let Some((offset, is_stored)) = self.locate(b, linker, vertex, slot) {
            let mask = b.and(mask, is_stored);
            b.scatter(self.base, offset, 0, mask, value);
        }
    }
}

/// The stored vertex that entry `position` of a list of 16-bit indices names.
pub fn read_index(b: &mut Builder, indices: Value, position: Value) -> Value {
    let offset = b.shl(position, 1);
    let index = match b.uniform(offset) {
        Some(offset) => {
            let pointer = b.advance(indices, offset);
            b.load_const(Elem::I16.scalar(), pointer, 0)
        }
        None => {
            let all = b.mask(true);
            b.gather(Elem::I16, indices, offset, 0, all)
        }
    };
    b.uconvert(index, Elem::I32)
}

/// The lanes that a shader is told are active, in a warp whose spare lanes repeat a real one. Without side effects
/// the repeats are harmless, and a full mask folds away.
pub fn active_lanes(b: &mut Builder, linker: &Linker, real: Value) -> Value {
    if linker.program.has_side_effects { real } else { b.mask(true) }
}
