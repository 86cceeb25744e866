//! Microcode for a [ray record](tuff_spec::ray). The same code serves one lane with scalars, or a warp with vectors.

use tuff_isa::{Builder, Elem, LANES, Type, Value};
use tuff_spec::ray::{self, flag, hit};

const ROW_BYTES: usize = size_of::<[u32; LANES]>();

#[derive(Clone, Copy)]
pub struct Record {
    /// The first word of the lane, or of the warp.
    start: Value,
    /// For a warp, the lanes that are written.
    mask: Option<Value>,
}

/// Whether a scalar condition holds, or a mask has a lane.
pub fn any(b: &mut Builder, condition: Value) -> Value {
    if b.ty(condition).is_vector { b.any(condition) } else { condition }
}

impl Record {
    pub fn of_warp(rows: Value, mask: Value) -> Record {
        Record { start: rows, mask: Some(mask) }
    }

    pub fn of_lane(b: &mut Builder, rows: Value, lane: Value) -> Record {
        let skipped = b.shl(lane, 2);
        Record { start: b.advance(rows, skipped), mask: None }
    }

    /// The same record, for writes to these lanes. One lane is written whatever they are.
    pub fn within(self, lanes: Value) -> Record {
        Record { mask: self.mask.map(|_| lanes), ..self }
    }

    fn load(self, b: &mut Builder, elem: Elem, word: u32) -> Value {
        b.load(Type { elem, is_vector: self.mask.is_some() }, self.start, word as usize * ROW_BYTES)
    }

    pub fn get(self, b: &mut Builder, word: u32) -> Value {
        self.load(b, Elem::I32, word)
    }

    pub fn float(self, b: &mut Builder, word: u32) -> Value {
        self.load(b, Elem::F32, word)
    }

    pub fn set(self, b: &mut Builder, word: u32, mut value: Value) {
        if let Some(mask) = self.mask {
            let old = self.load(b, b.ty(value).elem, word);
            value = b.select(mask, value, old);
        }
        b.store(self.start, word as usize * ROW_BYTES, value);
    }

    pub fn set_constant(self, b: &mut Builder, word: u32, value: u32) {
        let value = b.int(value as i32);
        self.set(b, word, value);
    }

    /// The origin and the direction, in the world.
    pub fn ray(self, b: &mut Builder) -> [[Value; 3]; 2] {
        [ray::ORIGIN, ray::DIRECTION].map(|first| [0, 1, 2].map(|axis| self.float(b, first + axis)))
    }

    /// Where the ray starts and ends, as vectors. The start is never below zero, so distances order as their bits do.
    pub fn range(self, b: &mut Builder) -> [Value; 2] {
        let [start, end] = [ray::T_MIN, ray::COMMITTED + hit::T].map(|word| {
            let value = self.float(b, word);
            b.splat(value)
        });
        [b.fmax(start, 0.0), end]
    }

    /// The ray's own flags and its pipeline's.
    pub fn flags(self, b: &mut Builder) -> Value {
        let flags = self.get(b, ray::FLAGS);
        let of_pipeline = b.lshr(flags, flag::PIPELINE_SHIFT);
        b.or(flags, of_pipeline)
    }
}
