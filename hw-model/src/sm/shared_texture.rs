//! Texture instructions that are not inlined: they call a routine that all shaders share.
//!
//! It is built by the same microcode as an inlined one, and gives the same bits.

use std::collections::hash_map::Entry;
use std::mem::offset_of;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tuff_isa::shader::Resource;
use tuff_isa::unit::{TextureAccess, TextureArgs};
use tuff_isa::{Args, Builder, Elem, LANES, Type, Value};
use tuff_shader_core::Frames;

use super::Microcode;
use super::bindings::Bindings;
use super::core::{TEXTURE_SERVICE, address_of, address_of_mut};
use super::program::OperandKinds;
use crate::Fault;
use crate::texture::{self, ImageData, ImageKey, Pointers, SamplerData, SamplerKey, Site};
use crate::units::Units;

/// A core forgets all its textures, or all its routines, when it has this many.
const MEMO_TEXTURES: usize = 7000;
const MEMO_ROUTINES: usize = 256;
/// The mask and the two array indices come before the operands that are vectors of words.
const FIRST_WORD_OPERAND: usize = 3;

#[repr(C)]
pub(super) struct TextureRequest {
    operands: [[u32; LANES]; TextureArgs::COUNT],
    results: [[u32; LANES]; 4],
    mask_bits: u32,
    /// A place in the program's texture uses, and the array indices of image and sampler.
    target: [u32; 3],
}

fn operand_offset(index: usize) -> usize {
    offset_of!(TextureRequest, operands) + index * size_of::<[u32; LANES]>()
}

fn result_offset(index: usize) -> usize {
    offset_of!(TextureRequest, results) + index * size_of::<[u32; LANES]>()
}

/// Emits the call for texture use `place`. `request` is scratch memory for a [`TextureRequest`].
pub(super) fn emit_call(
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
    b.call(TEXTURE_SERVICE, request);
    (0..4).map(|index| b.load(Elem::I32.vector(), request, result_offset(index))).collect()
}

fn generate(site: &Site, kinds: OperandKinds) -> Builder {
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

/// A core's memory of the textures that it was last asked for.
#[derive(Default)]
pub(super) struct SharedTextures {
    /// By the bindings' serial number and the request's target.
    textures: FxHashMap<(u64, [u32; 3]), Resolved>,
    routines: FxHashMap<RoutineKey, Arc<Microcode>>,
    frames: Frames,
}

type RoutineKey = (TextureAccess, Resource, ImageKey, SamplerKey, OperandKinds);

struct Resolved {
    microcode: Arc<Microcode>,
    image: ImageData,
    sampler: SamplerData,
}

impl SharedTextures {
    pub fn serve(
        &mut self,
        units: &Units,
        bindings: &Bindings,
        unit: &mut texture::Unit,
        request: &mut TextureRequest,
    ) -> Result<(), Fault> {
        if self.textures.len() >= MEMO_TEXTURES {
            self.textures.clear();
        }
        let resolved = match self.textures.entry((bindings.serial, request.target)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => match resolve(units, bindings, &mut self.routines, request.target) {
                Ok(resolved) => entry.insert(resolved),
                // A descriptor that no invocation reaches may be stale or garbage.
                Err(_) if request.mask_bits == 0 => {
                    request.results = Default::default();
                    return Ok(());
                }
                Err(fault) => return Err(fault),
            },
        };
        let arguments = [
            address_of_mut(request),
            address_of(&resolved.image),
            address_of(&resolved.sampler),
            address_of_mut(unit),
        ];
        // SAFETY: these are the arguments that `generate` reads, and the image was bound in this slice.
        let result = unsafe { resolved.microcode.routine.run(&mut self.frames, 1, arguments, unit) };
        result.map_err(|_| Fault::OutOfMemory)
    }
}

fn resolve(
    units: &Units,
    bindings: &Bindings,
    routines: &mut FxHashMap<RoutineKey, Arc<Microcode>>,
    target: [u32; 3],
) -> Result<Resolved, Fault> {
    let [place, indices @ ..] = target;
    let texture = &bindings.program.textures[place as usize];
    let (site, image, sampler) = bindings.texture(units.space, texture, indices)?;
    // Where the descriptors lie is no concern of the routine.
    let access = TextureAccess { image: 0, sampler: 0, ..site.access };
    let resource = Resource { array: Default::default(), ..site.resource };
    let key = (access, resource, site.image, site.sampler, texture.operands);
    if let Some(microcode) = routines.get(&key) {
        return Ok(Resolved { microcode: microcode.clone(), image, sampler });
    }
    let microcode = units.sm.routines.get_or_make(&(None::<u128>, key), &mut || {
        units.sm.assemble(
            generate(&site, texture.operands),
            Vec::new(),
            format_args!("texture {:?}", access.op),
        )
    })?;
    if routines.len() >= MEMO_ROUTINES {
        routines.clear();
    }
    routines.insert(key, microcode.clone());
    Ok(Resolved { microcode, image, sampler })
}
