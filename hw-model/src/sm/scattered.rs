//! Accesses whose lanes may lie anywhere. These check nothing.

use tuff_isa::unit::AtomicAccess;
use tuff_isa::{Args, Builder, Elem, LANES, Op, Value};

use super::link::Access;
use super::transpose::{join_words, load_rows};
use super::words::{self, WORD_BYTES};

/// The addresses of lanes `i` and `i + 4`, for each `i` below four.
fn lane_pointers(b: &mut Builder, base: Value, offsets: Value) -> [[Value; 2]; LANES / 2] {
    let offsets = b.splat(offsets);
    let upper = b.shuffle(offsets, offsets, [4, 5, 6, 7, 4, 5, 6, 7]);
    std::array::from_fn(|lane| {
        let lane = b.int(lane as i32);
        [offsets, upper].map(|half| {
            let offset = b.read_lane(half, lane);
            b.advance(base, offset)
        })
    })
}

/// Reads in every lane, with one load for each 16 bytes. So it may reach up to 15 bytes past a lane's elements.
pub fn read_all(b: &mut Builder, access: &Access, base: Value, offsets: Value) -> Args {
    let all = b.mask(true);
    let words = match access.bytes().div_ceil(WORD_BYTES) {
        _ if access.count() == 1 => return Args::from_elem(b.gather(access.elem, base, offsets, 0, all), 1),
        1 => Args::from_elem(b.gather(Elem::I32, base, offsets, 0, all), 1),
        2 => {
            let both = b.gather(Elem::I64, base, offsets, 0, all);
            Args::from_slice(&[b.uconvert(both, Elem::I32), b.high(both)])
        }
        count => {
            let pointers = lane_pointers(b, base, offsets);
            load_rows(b, pointers.map(|halves| (halves, 0)), count)
        }
    };
    words::unpack(b, access, &words)
}

/// Serves the lanes of `mask`, and touches nothing else. `is_local` says that no other worker sees the memory.
pub fn access_lanes(
    b: &mut Builder,
    access: &Access,
    base: Value,
    offsets: Value,
    mask: Value,
    is_local: bool,
) -> Args {
    let step = access.elem_bytes();
    let scatter = |b: &mut Builder| {
        access
            .values
            .iter()
            .zip(0..)
            .for_each(|(&value, index)| b.scatter(base, offsets, index * step, mask, value));
    };
    match (access.op, access.values) {
        (Op::Update, &[value, comparand]) => {
            let aligned = b.and(offsets, -(step as i32));
            let atomic = AtomicAccess { op: access.memory.atomic, is_local };
            return Args::from_elem(b.atomic(atomic, base, aligned, mask, [value, comparand]), 1);
        }
        (Op::Write, [_, _, _, _]) if step == WORD_BYTES && b.ty(offsets).elem == Elem::I32 => {
            let is_full = b.all(mask);
            b.choose(is_full, |b, is_full| {
                if is_full {
                    store_rows(b, access.values, base, offsets)
                } else {
                    scatter(b)
                }
                Vec::new()
            });
        }
        (Op::Write, _) => scatter(b),
        _ => {
            return (0..access.count())
                .map(|index| b.gather(access.elem, base, offsets, index * step, mask))
                .collect();
        }
    }
    Args::new()
}

fn store_rows(b: &mut Builder, words: &[Value], base: Value, offsets: Value) {
    let words: Args = words.iter().map(|&word| b.splat(word)).collect();
    for (halves, chunk) in lane_pointers(b, base, offsets).into_iter().zip(join_words(b, &words)) {
        b.store_halves(halves, 0, chunk);
    }
}
