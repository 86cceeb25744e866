//! Reads and writes exactly the bytes of a texel, at any alignment.

use tuff_isa::{Args, Builder, Elem, Value};
use tuff_spec::Format;

use crate::lsu::words_if_in_line;

/// The accesses that cover a texel, widest first: each one's element and first byte.
fn pieces(format: Format, widest: Elem) -> impl Iterator<Item = (Elem, usize)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let fits = |elem: &Elem| elem.bytes() <= widest.bytes().min(format.bytes() - done);
        let elem = [Elem::I64, Elem::I32, Elem::I16, Elem::I8].into_iter().find(fits)?;
        done += elem.bytes();
        Some((elem, (done - elem.bytes()) as usize))
    })
}

/// The texel or block at `base + offsets` in each lane of `mask`, zero-extended; zero in the other lanes.
pub fn gather(b: &mut Builder, format: Format, base: Value, offsets: Value, mask: Value) -> Args {
    let apart = |b: &mut Builder| gather_apart(b, format, base, offsets, mask);
    match whole_words(format) {
        Some(count) => words_if_in_line(b, count, &[], [base, offsets, mask], apart),
        None => apart(b),
    }
}

fn whole_words(format: Format) -> Option<u8> {
    format.bytes().is_multiple_of(4).then_some((format.bytes() / 4) as u8)
}

fn gather_apart(b: &mut Builder, format: Format, base: Value, offsets: Value, mask: Value) -> Args {
    let mut texel = Args::new();
    for (elem, start) in pieces(format, Elem::I64) {
        let piece = b.gather(elem, base, offsets, start, mask);
        let low = if elem == Elem::I32 { piece } else { b.uconvert(piece, Elem::I32) };
        match texel.get_mut(start / 4) {
            Some(word) => {
                let placed = b.shl(low, 8 * (start % 4) as u32);
                *word = b.or(*word, placed);
            }
            None => texel.push(low),
        }
        if elem == Elem::I64 {
            texel.push(b.high(piece));
        }
    }
    texel
}

/// Writes `texel` to `base + offsets` in each lane of `mask`.
pub fn scatter(b: &mut Builder, format: Format, base: Value, offsets: Value, mask: Value, texel: &[Value]) {
    let apart = |b: &mut Builder| {
        scatter_apart(b, format, base, offsets, mask, texel);
        Args::new()
    };
    match whole_words(format) {
        Some(count) => words_if_in_line(b, count, &texel[..count.into()], [base, offsets, mask], apart),
        None => apart(b),
    };
}

fn scatter_apart(b: &mut Builder, format: Format, base: Value, offsets: Value, mask: Value, texel: &[Value]) {
    for (elem, start) in pieces(format, Elem::I32) {
        let word = b.lshr(texel[start / 4], 8 * (start % 4) as u32);
        let piece = if elem == Elem::I32 { word } else { b.uconvert(word, elem) };
        b.scatter(base, offsets, start, mask, piece);
    }
}
