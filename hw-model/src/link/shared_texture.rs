//! Texture instructions that are not inlined: they call a routine that all shaders share.
//!
//! It is built by the same microcode as an inlined one, and gives the same bits.

use tuff_instrument::Row;
use tuff_isa::unit::TextureArgs;
use tuff_isa::{Args, Builder, Elem, LANES, Value, field};

use super::probe::ProbeSite;
use super::program::OperandKinds;
use crate::base::Service;
use crate::texture::{self, Pointers, Site};

/// The mask and the two array indices come before the operands that are vectors of words.
const FIRST_WORD_OPERAND: usize = 3;

/// What a shader's routine and a shared routine exchange, in scratch memory.
#[repr(C)]
pub struct TextureRequest {
    pub operands: [Row; TextureArgs::COUNT],
    pub results: [Row; 4],
    pub mask_bits: u32,
    /// A place in the program's texture uses, and the array indices of image and sampler.
    pub target: [u32; 3],
    /// This is only used for [`Service::ProbedTexture`].
    pub site: ProbeSite,
}

/// Emits the call for texture use `place`. `request` is scratch memory for a [`TextureRequest`].
pub fn emit_call(
    b: &mut Builder,
    service: Service,
    request: Value,
    (place, kinds): (usize, OperandKinds),
    args: TextureArgs,
) -> Args {
    for (index, operand) in args.to_array().into_iter().enumerate().skip(FIRST_WORD_OPERAND) {
        // The shared routine knows which operands are zero. An instrument does not.
        if kinds.zeros >> index & 1 == 0 || service == Service::ProbedTexture {
            let operand = b.splat(operand);
            b.store_field(request, field!(TextureRequest, operands).at(index), operand);
        }
    }
    let mask_bits = b.mask_bits(args.mask);
    b.store_field(request, field!(TextureRequest, mask_bits), mask_bits);
    for (index, word) in [b.int(place as i32), args.image_index, args.sampler_index].into_iter().enumerate() {
        b.store_field(request, field!(TextureRequest, target).at(index), word);
    }
    service.call(b, request);
    (0..4).map(|index| b.load_field(request, field!(TextureRequest, results).at(index))).collect()
}

/// All that a shared routine depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SharedTextureKey {
    pub site: Site,
    pub operands: OperandKinds,
    /// It fills in the texture unit's outcome.
    pub is_probed: bool,
}

impl SharedTextureKey {
    /// The routine's arguments point at a [`TextureRequest`], the image's and the sampler's data, and the texture unit.
    pub fn generate(&self, b: &mut Builder) {
        let [request, image, sampler, unit] = [0, 1, 2, 3].map(|index| b.argument(index));
        let mask_bits = b.load_field(request, field!(TextureRequest, mask_bits));
        let mut operands = vec![b.bits_mask(mask_bits), b.int(0), b.int(0)];
        for index in FIRST_WORD_OPERAND..TextureArgs::COUNT {
            let row = field!(TextureRequest, operands).at(index);
            let [is_zero, is_float] =
                [self.operands.zeros, self.operands.floats].map(|bits| bits >> index & 1 != 0);
            operands.push(if is_zero {
                b.constant(if is_float { Elem::F32 } else { Elem::I32 }.vector(), 0)
            } else if is_float {
                b.load_const_field(request, row.part::<[f32; LANES]>(0))
            } else {
                b.load_const_field(request, row)
            });
        }
        let args = TextureArgs::from_slice(&operands).expect("one value was made for each operand");
        let outcome = self.is_probed.then(|| b.field_address(unit, field!(texture::Unit, outcome)));
        let results = texture::emit(b, &self.site, &args, &Pointers { image, sampler, unit, outcome });
        for (index, result) in results.into_iter().enumerate() {
            let result = b.splat(result);
            b.store_field(request, field!(TextureRequest, results).at(index), result);
        }
    }
}
