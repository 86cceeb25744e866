//! Wide loads and stores for accesses whose lanes lie a constant distance apart.
//!
//! These check nothing, and may read up to 12 bytes past the last lane's elements.

use tuff_isa::{Args, Builder, LANES, Op, Value};

use super::link::Access;
use super::transpose::{join_words, split_words};

/// Beyond this, lanes are no neighbours and a gather is as good.
pub const MAX_STRIDE: usize = 256;
const HALF_BYTES: usize = 16;

/// An access whose lane `i` starts `i * stride` bytes after the first.
#[derive(Clone, Copy)]
pub struct Strided {
    pub first: Value,
    stride: usize,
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
            1 => is_dense,
            _ if access.values.is_empty() => are_words,
            2 => are_words && is_dense,
            count => are_words && count == 4 && stride >= HALF_BYTES,
        };
        is_wide.then_some(Strided { first, stride })
    }

    /// Bytes from the first lane's start to the last lane's end.
    pub fn extent(self, access: &Access) -> usize {
        (LANES - 1) * self.stride + access.bytes()
    }

    /// The offsets of the 16-byte chunks that hold the first four lanes.
    fn chunks(self, access: &Access) -> impl Iterator<Item = usize> + use<> {
        let is_dense_pair = access.count() == 2 && self.stride == access.bytes();
        let (count, step) = if is_dense_pair { (2, HALF_BYTES) } else { (4, self.stride) };
        (0..count).map(move |chunk| chunk * step)
    }

    fn halves(self, b: &mut Builder, pointer: Value) -> [Value; 2] {
        [pointer, b.iadd(pointer, (self.stride * LANES / 2) as u32)]
    }

    pub fn load(self, b: &mut Builder, access: &Access, pointer: Value) -> Args {
        if access.count() == 1 {
            return Args::from_elem(b.load(access.elem.vector(), pointer, 0), 1);
        }
        let halves = self.halves(b, pointer);
        let chunks: Args =
            self.chunks(access).map(|offset| b.load_halves(access.elem, halves, offset)).collect();
        split_words(b, &chunks)[..access.count()].into()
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
            if access.op == Op::Write {
                self.store(b, access, pointer, access.values);
                return Vec::new();
            }
            self.load(b, access, pointer).into_vec()
        });
        results.into()
    }

    /// Writes all lanes.
    pub fn store(self, b: &mut Builder, access: &Access, pointer: Value, values: &[Value]) {
        let values: Args = values.iter().map(|&value| b.splat(value)).collect();
        if let [value] = values[..] {
            return b.store(pointer, 0, value);
        }
        let halves = self.halves(b, pointer);
        for (offset, chunk) in self.chunks(access).zip(join_words(b, &values)) {
            b.store_halves(halves, offset, chunk);
        }
    }
}
