//! Elements of any width as the 32-bit words that hold them in memory, so that a lane's access is made in one piece.

use tuff_isa::{Args, Builder, Elem, Value};

use super::Access;

pub const WORD_BYTES: usize = 4;

/// The elements that `access` reads, from the words that start at its offset.
pub fn unpack(b: &mut Builder, access: &Access, words: &[Value]) -> Args {
    let element = |index: usize| {
        let byte = index * access.elem_bytes();
        let word = words[byte / WORD_BYTES];
        let bits = if access.elem_bytes() > WORD_BYTES {
            b.pair(word, words[byte / WORD_BYTES + 1])
        } else {
            let lowered = b.lshr(word, (byte % WORD_BYTES * 8) as u32);
            b.uconvert(lowered, access.elem.as_integer())
        };
        b.bitcast(bits, access.elem)
    };
    (0..access.count()).map(element).collect()
}

/// Several values as words, if they fill one to four of those and are not words already.
pub fn pack_words(b: &mut Builder, values: &[Value]) -> Option<Args> {
    let elem = b.ty(*values.get(1)?).elem;
    let (size, bytes) = (elem.bytes() as usize, elem.bytes() as usize * values.len());
    if size == WORD_BYTES || !bytes.is_multiple_of(WORD_BYTES) || bytes > 4 * WORD_BYTES {
        return None;
    }
    let mut words = Args::from_elem(b.int(0), bytes / WORD_BYTES);
    for (&value, byte) in values.iter().zip((0..).step_by(size)) {
        let bits = b.bitcast(value, elem.as_integer());
        let low = b.uconvert(bits, Elem::I32);
        let placed = b.shl(low, (byte % WORD_BYTES * 8) as u32);
        words[byte / WORD_BYTES] = b.or(words[byte / WORD_BYTES], placed);
        if size > WORD_BYTES {
            words[byte / WORD_BYTES + 1] = b.high(bits);
        }
    }
    Some(words)
}
