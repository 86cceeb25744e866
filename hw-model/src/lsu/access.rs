//! Describes a memory instruction to the generators that serve it.

use tuff_isa::unit::MemoryAccess;
use tuff_isa::{Elem, Op, Value};

/// One read, write or atomic update.
pub struct Access<'a> {
    pub op: Op,
    pub memory: MemoryAccess,
    pub elem: Elem,
    pub mask: Value,
    pub offset: Value,
    /// What is written; or an atomic's value and comparand.
    pub values: &'a [Value],
}

impl Access<'_> {
    pub fn count(&self) -> usize {
        if self.op == Op::Write { self.values.len() } else { self.memory.count.max(1).into() }
    }

    pub fn elem_bytes(&self) -> usize {
        self.elem.bytes() as usize
    }

    pub fn bytes(&self) -> usize {
        self.count() * self.elem_bytes()
    }
}
