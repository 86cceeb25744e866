//! Microcode for buffer accesses. One that is not wholly inside its buffer reads zero, or is dropped.

use tuff_isa::unit::{AtomicAccess, MemoryAccess};
use tuff_isa::{Args, Builder, Elem, Op, Type, Value};

use super::link::Access;
use super::strided::Strided;
use crate::memory::Span;

/// Two scalar i64 values. The size is below 2^31, and a few bytes past the end are readable.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub base: Value,
    pub size: Value,
}

impl Buffer {
    pub fn size_word(self, b: &mut Builder) -> Value {
        b.uconvert(self.size, Elem::I32)
    }

    /// Whether `bytes` at each offset lie inside.
    fn holds(self, b: &mut Builder, offset: Value, bytes: usize) -> Value {
        let size = self.size_word(b);
        let room = b.isub(size, bytes as u32 - 1);
        let limit = b.smax(room, 0);
        b.ult(offset, limit)
    }

    pub fn access(self, b: &mut Builder, access: &Access) -> Args {
        let by_lanes = |b: &mut Builder| in_parts(b, access, |b, part| self.access_lanes(b, part));
        match (access.op, b.uniform(access.offset), Strided::of(b, access)) {
            (Op::Read | Op::ReadConst, Some(offset), _) => {
                in_parts(b, &Access { offset, ..*access }, |b, part| self.read_scalars(b, part))
            }
            (Op::Read | Op::ReadConst | Op::Write, _, Some(strided)) => {
                let is_inside = self.holds(b, strided.first, strided.extent(access));
                strided.access_or_else(
                    b,
                    access,
                    is_inside,
                    |b| b.advance(self.base, strided.first),
                    by_lanes,
                )
            }
            _ => by_lanes(b),
        }
    }

    fn read_scalars(self, b: &mut Builder, access: &Access) -> Args {
        let is_inside = self.holds(b, access.offset, access.bytes());
        let inside = b.advance(self.base, access.offset);
        let zeros = b.constant(Type::POINTER, Span::EMPTY.host_address());
        let pointer = b.select(is_inside, inside, zeros);
        load_scalars(b, access, pointer)
    }

    fn access_lanes(self, b: &mut Builder, access: &Access) -> Args {
        let is_inside = self.holds(b, access.offset, access.bytes());
        let mask = b.and(access.mask, is_inside);
        access_lanes(b, access, self.base, access.offset, mask, false)
    }
}

/// Serves an access whole, or element by element if each needs its own check.
fn in_parts(b: &mut Builder, access: &Access, serve: impl Fn(&mut Builder, &Access) -> Args) -> Args {
    if !access.memory.is_per_element || !access.values.is_empty() {
        return serve(b, access);
    }
    let element = |index: usize| {
        let offset = b.iadd(access.offset, (index * access.elem_bytes()) as u32);
        serve(b, &Access { memory: MemoryAccess { count: 1, ..access.memory }, offset, ..*access })[0]
    };
    (0..access.count()).map(element).collect()
}

pub fn load_scalars(b: &mut Builder, access: &Access, pointer: Value) -> Args {
    let op = if access.op == Op::ReadConst { Op::LoadConst } else { Op::Load };
    let offsets = (0..access.count()).map(|index| (index * access.elem_bytes()) as u64);
    offsets.map(|offset| b.emit(op, access.elem.scalar(), &[pointer], offset)).collect()
}

/// Serves each lane in `mask` apart. `is_local` says that no other worker sees the memory.
pub fn access_lanes(
    b: &mut Builder,
    access: &Access,
    base: Value,
    offsets: Value,
    mask: Value,
    is_local: bool,
) -> Args {
    let step = access.elem_bytes();
    match (access.op, access.values) {
        (Op::Update, &[value, comparand]) => {
            let aligned = b.and(offsets, -(step as i32));
            let atomic = AtomicAccess { op: access.memory.atomic, is_local };
            Args::from_elem(b.atomic(atomic, base, aligned, mask, [value, comparand]), 1)
        }
        (Op::Write, values) => {
            for (index, &value) in values.iter().enumerate() {
                b.scatter(base, offsets, index * step, mask, value);
            }
            Args::new()
        }
        _ => (0..access.count())
            .map(|index| b.gather(access.elem, base, offsets, index * step, mask))
            .collect(),
    }
}
