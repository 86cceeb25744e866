//! Texture instructions whose descriptors the routine was not specialised on. They look those up as they run, and then
//! take an inlined guess that fits, or else invoke a routine that all shaders share.
//!
//! All are built by the same microcode, and give the same bits.

use tuff_instrument::Row;
use tuff_isa::unit::TextureArgs;
use tuff_isa::{Args, Builder, Elem, LANES, Op, Type, Value, field};

use super::descriptor_cache::{self, TextureRecord};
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

/// A texture use and the elements that it has chosen, which fit one request to the descriptor cache.
pub struct TextureChoice {
    pub place: usize,
    pub indices: [u32; 2],
    /// How many guesses the routine has inlined.
    pub guesses: usize,
}

impl TextureChoice {
    /// An index that needs more bits lies outside every array.
    const INDEX_BITS: u32 = 21;
    const PLACE_BITS: u32 = 19;
    /// This tells it from a request for a buffer.
    const MARK: u64 = 1 << 63;

    pub fn from_request(request: u64) -> TextureChoice {
        let mut rest = request & !Self::MARK;
        let [image, sampler, place] = [Self::INDEX_BITS, Self::INDEX_BITS, Self::PLACE_BITS].map(|bits| {
            let field = rest & ((1 << bits) - 1);
            rest >>= bits;
            field as u32
        });
        TextureChoice { place: place as usize, indices: [image, sampler], guesses: rest as usize }
    }

    fn request(b: &mut Builder, place: usize, args: &TextureArgs, guesses: usize) -> Option<Value> {
        let known = (guesses << Self::PLACE_BITS | place) as u64;
        let known = b.constant(Type::POINTER, Self::MARK | known << (2 * Self::INDEX_BITS));
        let indices = [(args.image_index, 0), (args.sampler_index, Self::INDEX_BITS)];
        (place >> Self::PLACE_BITS == 0).then(|| {
            indices.into_iter().fold(known, |request, (index, shift)| {
                let index = b.umin(index, (1u32 << Self::INDEX_BITS) - 1);
                let wide = b.uconvert(index, Elem::I64);
                let placed = b.shl(wide, shift);
                b.or(request, placed)
            })
        })
    }
}

/// One texture instruction of a routine.
pub struct SharedTexture {
    /// Its place among the program's texture uses.
    pub place: usize,
    pub kinds: OperandKinds,
    pub args: TextureArgs,
    /// Scratch memory for a [`TextureRequest`].
    pub request: Value,
    pub unit: Value,
}

impl SharedTexture {
    pub fn emit(&self, b: &mut Builder, guesses: &[Site]) -> Args {
        match TextureChoice::request(b, self.place, &self.args, guesses.len()) {
            Some(request) => {
                let record = descriptor_cache::look_up(b, Service::TextureMiss, request);
                self.try_guesses(b, record, guesses, 0).into()
            }
            None => self.call_host(b, Service::Texture),
        }
    }

    fn try_guesses(&self, b: &mut Builder, record: Value, guesses: &[Site], tried: usize) -> Vec<Value> {
        let image = b.field_address(record, field!(TextureRecord, image));
        let sampler = b.field_address(record, field!(TextureRecord, sampler));
        let Some(site) = guesses.get(tried) else {
            if tried > 0 {
                b.mark_cold();
            }
            return self.invoke(b, record, [image, sampler]).into_vec();
        };
        let guess = b.load_const_field(record, field!(TextureRecord, guess));
        let fits = b.ieq(guess, tried as u32 + 1);
        b.choose(fits, |b, fits| {
            if !fits {
                return self.try_guesses(b, record, guesses, tried + 1);
            }
            let pointers = Pointers { image, sampler, unit: self.unit, outcome: None };
            texture::emit(b, site, &self.args, &pointers).map(|word| b.bitcast(word, Elem::I32)).to_vec()
        })
    }

    fn invoke(&self, b: &mut Builder, record: Value, [image, sampler]: [Value; 2]) -> Args {
        self.store_operands(b, self.kinds.zeros);
        let routine = b.load_const_field(record, field!(TextureRecord, routine));
        let has_routine = b.ine(routine, 0);
        b.choose(has_routine, |b, has_routine| {
            if has_routine {
                b.emit(Op::Invoke, Type::VOID, &[routine, self.request, image, sampler, self.unit], 0);
            } else {
                b.mark_cold();
                self.request_service(b, Service::Texture);
            }
            Vec::new()
        });
        self.results(b)
    }

    pub fn call_host(&self, b: &mut Builder, service: Service) -> Args {
        // The shared routine knows which operands are zero. An instrument does not.
        self.store_operands(b, if service == Service::ProbedTexture { 0 } else { self.kinds.zeros });
        self.request_service(b, service);
        self.results(b)
    }

    /// `skipped` has a bit for each operand.
    fn store_operands(&self, b: &mut Builder, skipped: u32) {
        let SharedTexture { request, args, .. } = *self;
        for (index, operand) in args.to_array().into_iter().enumerate().skip(FIRST_WORD_OPERAND) {
            if skipped >> index & 1 == 0 {
                let operand = b.splat(operand);
                b.store_field(request, field!(TextureRequest, operands).at(index), operand);
            }
        }
        let mask_bits = b.mask_bits(args.mask);
        b.store_field(request, field!(TextureRequest, mask_bits), mask_bits);
    }

    fn request_service(&self, b: &mut Builder, service: Service) {
        let SharedTexture { request, args, place, .. } = *self;
        for (index, word) in
            [b.int(place as i32), args.image_index, args.sampler_index].into_iter().enumerate()
        {
            b.store_field(request, field!(TextureRequest, target).at(index), word);
        }
        service.call(b, request);
    }

    fn results(&self, b: &mut Builder) -> Args {
        (0..4).map(|index| b.load_field(self.request, field!(TextureRequest, results).at(index))).collect()
    }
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
