//! Serves the texture instructions that are not inlined, by running a routine that all shaders share.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tuff_isa::shader::Resource;
use tuff_isa::unit::TextureAccess;
use tuff_shader_core::Frames;

use super::{ExecContext, Microcode};
use crate::base::{Fault, address_of, address_of_mut};
use crate::link::{Bindings, OperandKinds, TextureRequest, texture_routine};
use crate::texture;
use crate::texture::{ImageData, ImageKey, SamplerData, SamplerKey};

/// A core forgets all its textures, or all its routines, when it has this many.
const MEMO_TEXTURES: usize = 7000;
const MEMO_ROUTINES: usize = 256;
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
        exec: &ExecContext,
        bindings: &Bindings,
        unit: &mut texture::Unit,
        request: &mut TextureRequest,
    ) -> Result<(), Fault> {
        if self.textures.len() >= MEMO_TEXTURES {
            self.textures.clear();
        }
        let resolved = match self.textures.entry((bindings.serial, request.target)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => match resolve(exec, bindings, &mut self.routines, request.target) {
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
        // SAFETY: these are the arguments that `texture_routine` reads, and the image was bound in this slice.
        let result = unsafe { resolved.microcode.routine.run(&mut self.frames, 1, arguments, unit) };
        result.map_err(|_| Fault::OutOfMemory)
    }
}

fn resolve(
    exec: &ExecContext,
    bindings: &Bindings,
    routines: &mut FxHashMap<RoutineKey, Arc<Microcode>>,
    target: [u32; 3],
) -> Result<Resolved, Fault> {
    let [place, indices @ ..] = target;
    let texture = &bindings.program.textures[place as usize];
    let (site, image, sampler) = bindings.texture(exec.space, texture, indices)?;
    // Where the descriptors lie is no concern of the routine.
    let access = TextureAccess { image: 0, sampler: 0, ..site.access };
    let resource = Resource { array: Default::default(), ..site.resource };
    let key = (access, resource, site.image, site.sampler, texture.operands);
    if let Some(microcode) = routines.get(&key) {
        return Ok(Resolved { microcode: microcode.clone(), image, sampler });
    }
    let microcode = exec.sm.routines.get_or_make(&(None::<u128>, key), &mut || {
        exec.sm.assemble(
            texture_routine(&site, texture.operands),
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
