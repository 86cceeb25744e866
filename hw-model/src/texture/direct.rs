//! Accesses at integer coordinates, with no sampler. Outside the view they read zero and write nothing.

use tuff_isa::shader::Dimension;
use tuff_isa::unit::{AtomicAccess, AtomicOp, TextureArgs};
use tuff_isa::{Builder, Value};

use super::cube::FACES;
use super::levels::Level;
use super::view::{Position, View};
use super::{as_int, nonzero};
use crate::texel;
use tuff_instrument::TextureOutcome;
use tuff_isa::field;

/// The texel that an instruction names. Where that is outside the view, it is some other texel.
struct Target {
    level: Level,
    position: Position,
    is_inside: Value,
}

impl Target {
    fn new(b: &mut Builder, view: &View, args: &TextureArgs) -> Target {
        let mut is_inside = b.mask(true);
        let mut confine = |b: &mut Builder, index: Value, count: Value| {
            let index = as_int(b, index);
            // Only a texel buffer can be empty.
            if b.known(index) == Some(0) && view.resource.dimension != Dimension::Buffer {
                return index;
            }
            let is_in_range = b.ult(index, count);
            is_inside = b.and(is_inside, is_in_range);
            b.select(is_in_range, index, 0)
        };
        let level = if view.resource.dimension == Dimension::Buffer {
            view.first_level(b)
        } else if view.resource.is_multisampled {
            let (first, samples) = (view.first_level(b), view.samples(b));
            let sample = confine(b, args.lod, samples);
            view.at_sample(b, first, sample)
        } else {
            let levels = view.levels(b);
            let index = confine(b, args.lod, levels);
            let choice = view.choose_level(b, index);
            view.level(b, choice)
        };
        let mut indices = [b.int(0); 3];
        for (axis, side) in level.sides.iter().enumerate() {
            let [coordinate, offset] = [args.coords[axis], args.offsets[axis]].map(|value| as_int(b, value));
            let (index, size) = (b.iadd(coordinate, offset), side.size(b));
            indices[axis] = confine(b, index, size);
        }
        if !matches!(view.resource.dimension, Dimension::D3 | Dimension::Buffer) {
            let layers = view.layers(b);
            indices[2] = confine(b, args.layer, layers);
        }
        let [x, y, z] = indices;
        view.report(b, field!(TextureOutcome, inside), |b| b.mask_bits(is_inside));
        Target { level, position: Position { x, y, z }, is_inside }
    }
}

/// The base, the offsets and the mask of an access to exactly the named texels.
fn locate(b: &mut Builder, view: &View, args: &TextureArgs) -> [Value; 3] {
    let target = Target::new(b, view, args);
    [view.base(b), view.offset(b, &target.level, target.position), b.and(args.mask, target.is_inside)]
}

pub fn fetch(b: &mut Builder, view: &View, args: &TextureArgs) -> [Value; 4] {
    let format = view.texel_format();
    let words = if view.resource.dimension == Dimension::Buffer {
        let [base, offsets, mask] = locate(b, view, args);
        texel::gather(b, format, base, offsets, mask)
    } else {
        let target = Target::new(b, view, args);
        let words = view.read(b, &target.level, target.position);
        words.into_iter().map(|word| b.select(target.is_inside, word, 0)).collect()
    };
    let color = texel::decode(b, format, &words);
    view.swizzle(b, color)
}

pub fn store(b: &mut Builder, view: &View, args: &TextureArgs) {
    let format = view.key.format;
    if format.block_side() == 1 {
        let [base, offsets, mask] = locate(b, view, args);
        let [red, green, blue, alpha, ..] = args.data;
        let words = texel::encode(b, format, [red, green, blue, alpha]);
        texel::scatter(b, format, base, offsets, mask, &words);
    }
}

/// The old values; `None`, with nothing done, unless texels are words.
pub fn atomic(b: &mut Builder, view: &View, op: AtomicOp, args: &TextureArgs) -> Option<Value> {
    (view.key.format.bytes() == 4).then(|| {
        let [base, offsets, mask] = locate(b, view, args);
        let operands = [args.data[0], args.data[1]].map(|operand| as_int(b, operand));
        b.atomic(AtomicAccess { op, is_local: false }, base, offsets, mask, operands)
    })
}

pub fn query_size(b: &mut Builder, view: &View, args: &TextureArgs) -> Vec<Value> {
    let level = match nonzero(b, args.lod) {
        None => view.first_level(b),
        Some(lod) => {
            let (lod, levels) = (as_int(b, lod), view.levels(b));
            let last = b.isub(levels, 1);
            let index = b.umin(lod, last);
            let choice = view.choose_level(b, index);
            view.level(b, choice)
        }
    };
    let mut sizes: Vec<_> = level.sides.iter().map(|side| side.size(b)).collect();
    if view.resource.is_arrayed {
        let layers = view.layers(b);
        sizes.push(if view.resource.dimension == Dimension::Cube { b.udiv(layers, FACES) } else { layers });
    }
    sizes
}
