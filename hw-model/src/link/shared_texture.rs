//! Texture instructions that are not inlined: they call a routine that all shaders share.
//!
//! It is built by the same microcode as an inlined one, and gives the same bits.

use std::mem::offset_of;

use tuff_isa::unit::TextureArgs;
use tuff_isa::{Args, Builder, Elem, LANES, Type, Value};

use super::OperandKinds;
use crate::base::Service;
use crate::texture;
use crate::texture::{Pointers, Site};

/// The mask and the two array indices come before the operands that are vectors of words.
const FIRST_WORD_OPERAND: usize = 3;

#[repr(C)]
pub struct TextureRequest {
    pub operands: [[u32; LANES]; TextureArgs::COUNT],
    pub results: [[u32; LANES]; 4],
    pub mask_bits: u32,
    /// A place in the program's texture uses, and the array indices of image and sampler.
    pub target: [u32; 3],
}

fn operand_offset(index: usize) -> usize {
    offset_of!(TextureRequest, operands) + index * size_of::<[u32; LANES]>()
}

fn result_offset(index: usize) -> usize {
    offset_of!(TextureRequest, results) + index * size_of::<[u32; LANES]>()
}

/// Emits the call for texture use `place`. `request` is scratch memory for a [`TextureRequest`].
pub fn emit_call(
    b: &mut Builder,
    request: Value,
    place: usize,
    kinds: OperandKinds,
    args: TextureArgs,
) -> Args {
    for (index, operand) in args.to_array().into_iter().enumerate().skip(FIRST_WORD_OPERAND) {
        if kinds.zeros >> index & 1 == 0 {
            let operand = b.splat(operand);
            b.store(request, operand_offset(index), operand);
        }
    }
    let mask_bits = b.mask_bits(args.mask);
    b.store(request, offset_of!(TextureRequest, mask_bits), mask_bits);
    for (index, word) in [b.int(place as i32), args.image_index, args.sampler_index].into_iter().enumerate() {
        b.store(request, offset_of!(TextureRequest, target) + 4 * index, word);
    }
    Service::Texture.call(b, request);
    (0..4).map(|index| b.load(Elem::I32.vector(), request, result_offset(index))).collect()
}

/// The routine that serves a [`TextureRequest`].
pub fn texture_routine(site: &Site, kinds: OperandKinds) -> Builder {
    let mut b = Builder::default();
    let [request, image, sampler, unit] = [0, 1, 2, 3].map(|index| b.argument(index));
    let mask_bits = b.load(Elem::I32.scalar(), request, offset_of!(TextureRequest, mask_bits));
    let mut operands = vec![b.bits_mask(mask_bits), b.int(0), b.int(0)];
    for index in FIRST_WORD_OPERAND..TextureArgs::COUNT {
        let ty: Type = if kinds.floats >> index & 1 != 0 { Elem::F32.vector() } else { Elem::I32.vector() };
        let is_zero = kinds.zeros >> index & 1 != 0;
        operands.push(if is_zero {
            b.constant(ty, 0)
        } else {
            b.load_const(ty, request, operand_offset(index))
        });
    }
    let args = TextureArgs::from_slice(&operands).expect("one value was made for each operand");
    for (index, result) in
        texture::emit(&mut b, site, &args, &Pointers { image, sampler, unit }).into_iter().enumerate()
    {
        let result = b.splat(result);
        b.store(request, result_offset(index), result);
    }
    b
}
