//! Moves words between memory order, where each item's words lie together, and one vector for each word.
//!
//! Each half of a vector is treated apart, since shuffles within halves are the cheap ones.

use tuff_isa::{Args, Builder, Elem, LANES, Value};

/// The same pattern in both halves: 0 to 3 pick from `x`, and 4 to 7 from `y`.
fn mix(b: &mut Builder, x: Value, y: Value, pattern: [u8; 4]) -> Value {
    let sources: [u8; LANES] =
        std::array::from_fn(|lane| pattern[lane % 4] % 4 + pattern[lane % 4] / 4 * 8 + lane as u8 / 4 * 4);
    b.shuffle(x, y, sources)
}

fn zip(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    [mix(b, x, y, [0, 4, 1, 5]), mix(b, x, y, [2, 6, 3, 7])]
}

fn transpose(b: &mut Builder, rows: &[Value]) -> Args {
    let (top, bottom) = (zip(b, rows[0], rows[1]), zip(b, rows[2], rows[3]));
    (0..4)
        .map(|column| mix(b, top[column / 2], bottom[column / 2], [[0, 1, 4, 5], [2, 3, 6, 7]][column % 2]))
        .collect()
}

/// From one, two or four vectors whose halves each hold four items in memory order.
pub fn split_words(b: &mut Builder, chunks: &[Value]) -> Args {
    match *chunks {
        [x, y] => Args::from_slice(&[mix(b, x, y, [0, 2, 4, 6]), mix(b, x, y, [1, 3, 5, 7])]),
        [_, _, _, _] => transpose(b, chunks),
        _ => chunks.into(),
    }
}

/// The inverse of [`split_words`].
pub fn join_words(b: &mut Builder, words: &[Value]) -> Args {
    match *words {
        [x, y] => Args::from_slice(&zip(b, x, y)),
        _ => split_words(b, words),
    }
}

/// The first `count` words of each lane. Row `i` gives the pointers of lanes `i` and `i + 4`.
pub fn load_rows(b: &mut Builder, rows: [[Value; 2]; 4], count: usize) -> Args {
    let four_words = |first: usize| {
        let chunks = rows.map(|halves| b.load_halves(Elem::I32, halves, first * size_of::<u32>()));
        transpose(b, &chunks)
    };
    (0..count).step_by(4).flat_map(four_words).collect()
}
