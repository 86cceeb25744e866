//! Wide loads and stores for accesses whose lanes lie a constant distance apart.
//!
//! These check nothing, and may read up to 15 bytes past the last lane's elements.

use tuff_isa::{Args, Builder, Elem, LANES, Op, Value};

use super::link::Access;
use super::transpose::{join_words, load_rows, split_words};
use super::words::{self, WORD_BYTES};

/// Keeps every displacement small.
const MAX_STRIDE: usize = 1 << 20;
const HALF_BYTES: usize = 16;

/// An access whose lane `i` starts `i * stride` bytes after the first.
#[derive(Clone, Copy)]
pub struct Strided {
    pub first: Value,
    pub stride: usize,
}

impl Strided {
    /// The form of an access that wide instructions can serve.
    pub fn of(b: &mut Builder, access: &Access) -> Option<Strided> {
        let (first, stride) = b.affine(access.offset)?;
        Strided::new(access, first, stride.into())
    }

    pub fn new(access: &Access, first: Value, stride: i64) -> Option<Strided> {
        let stride = usize::try_from(stride).ok().filter(|stride| (1..=MAX_STRIDE).contains(stride))?;
        let (is_dense, are_words) = (stride == access.bytes(), access.elem_bytes() == 4);
        let is_wide = match access.count() {
            _ if access.values.is_empty() => true,
            1 => is_dense,
            2 => are_words && is_dense,
            count => are_words && count == 4 && stride >= HALF_BYTES,
        };
        is_wide.then_some(Strided { first, stride })
    }

    /// Bytes from the first lane's start to the last lane's end.
    pub fn extent(self, access: &Access) -> usize {
        (LANES - 1) * self.stride + access.bytes()
    }

    fn halves(self, b: &mut Builder, pointer: Value) -> [Value; 2] {
        [pointer, b.iadd(pointer, (self.stride * LANES / 2) as u32)]
    }

    pub fn load(self, b: &mut Builder, access: &Access, pointer: Value) -> Args {
        if self.stride == access.elem_bytes() {
            return (0..access.count())
                .map(|index| b.load(access.elem.vector(), pointer, index * self.stride))
                .collect();
        }
        let (halves, count) = (self.halves(b, pointer), access.bytes().div_ceil(WORD_BYTES));
        let words = match (self.stride, count) {
            (4, 1) => Args::from_elem(b.load(Elem::I32.vector(), pointer, 0), 1),
            (8, 1 | 2) => {
                let chunks = [0, HALF_BYTES].map(|offset| b.load_halves(Elem::I32, halves, offset));
                split_words(b, &chunks)
            }
            _ => load_rows(b, std::array::from_fn(|lane| (halves, lane * self.stride)), count),
        };
        words::unpack(b, access, &words)
    }

    pub fn access(self, b: &mut Builder, access: &Access, pointer: Value) -> Args {
        if access.op != Op::Write {
            return self.load(b, access, pointer);
        }
        self.store(b, pointer, access.values);
        Args::new()
    }

    /// Uses wide instructions at `pointer` if `is_inside` holds, and for a store the mask is full; else `otherwise`.
    pub fn access_or_else(
        self,
        b: &mut Builder,
        access: &Access,
        mut is_inside: Value,
        pointer: impl Fn(&mut Builder) -> Value,
        otherwise: impl Fn(&mut Builder) -> Args,
    ) -> Args {
        if access.op == Op::Write {
            let is_full = b.all(access.mask);
            is_inside = b.and(is_inside, is_full);
        }
        let results = b.choose(is_inside, |b, is_plain| {
            if !is_plain {
                b.mark_cold();
                return otherwise(b).into_vec();
            }
            let pointer = pointer(b);
            self.access(b, access, pointer).into_vec()
        });
        results.into()
    }

    /// Writes all lanes.
    pub fn store(self, b: &mut Builder, pointer: Value, values: &[Value]) {
        let values: Args = values.iter().map(|&value| b.splat(value)).collect();
        if let [value] = values[..] {
            return b.store(pointer, 0, value);
        }
        let halves = self.halves(b, pointer);
        let step = if values.len() == 2 { HALF_BYTES } else { self.stride };
        for (offset, chunk) in (0..).step_by(step).zip(join_words(b, &values)) {
            b.store_halves(halves, offset, chunk);
        }
    }
}
