//! Serves the texture instructions that are not inlined, by running a routine that all shaders share.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tuff_isa::shader::Resource;
use tuff_isa::unit::TextureAccess;
use tuff_shader_core::Frames;

use super::ExecContext;
use crate::base::{Fault, address_of, address_of_mut};
use crate::link::{Bindings, CompiledRoutine, SharedTextureKey, Tables, TextureRequest};
use crate::texture::{self, ImageData, ImageKey, SamplerData, Site};

/// A core forgets all its textures, or all its routines, when it has this many.
const MEMO_TEXTURES: usize = 7000;
const MEMO_ROUTINES: usize = 256;
/// A core's memory of the textures that it was last asked for.
#[derive(Default)]
pub(super) struct SharedTextures {
    /// By the bindings' serial number, the request's target, and whether it is probed.
    textures: FxHashMap<(u64, [u32; 3], bool), Resolved>,
    routines: FxHashMap<SharedTextureKey, Arc<CompiledRoutine>>,
    frames: Frames,
}

struct Resolved {
    routine: Arc<CompiledRoutine>,
    image: ImageData,
    sampler: SamplerData,
    is_null: bool,
}

impl SharedTextures {
    pub fn serve(
        &mut self,
        exec: &ExecContext,
        bindings: &Bindings,
        unit: &mut texture::Unit,
        request: &mut TextureRequest,
        is_probed: bool,
    ) -> Result<(), Fault> {
        if self.textures.len() >= MEMO_TEXTURES {
            self.textures.clear();
        }
        let resolved = match self.textures.entry((bindings.serial, request.target, is_probed)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                match resolve(exec, bindings, &mut self.routines, request.target, is_probed) {
                    Ok(resolved) => entry.insert(resolved),
                    // A descriptor that no invocation reaches may be stale or garbage.
                    Err(_) if request.mask_bits == 0 => {
                        request.results = Default::default();
                        return Ok(());
                    }
                    Err(fault) => return Err(fault),
                }
            }
        };
        if is_probed {
            unit.outcome.reset(resolved.is_null);
        }
        let arguments = [
            address_of_mut(request),
            address_of(&resolved.image),
            address_of(&resolved.sampler),
            unit.lend(),
        ];
        // SAFETY: these are the arguments that `generate` reads, and the image was bound in this slice.
        let result = unsafe { resolved.routine.routine.run(&mut self.frames, 1, arguments, unit) };
        result.map_err(|_| Fault::OutOfMemory)
    }
}

fn resolve(
    exec: &ExecContext,
    bindings: &Bindings,
    routines: &mut FxHashMap<SharedTextureKey, Arc<CompiledRoutine>>,
    target: [u32; 3],
    is_probed: bool,
) -> Result<Resolved, Fault> {
    let [place, indices @ ..] = target;
    let texture = &bindings.program.textures[place as usize];
    let (site, image, sampler) = bindings.texture(exec.space, texture, indices)?;
    // Where the descriptors lie is no concern of the routine.
    let access = TextureAccess { image: 0, sampler: 0, ..site.access };
    let resource = Resource { array: Default::default(), ..site.resource };
    let key =
        SharedTextureKey { site: Site { access, resource, ..site }, operands: texture.operands, is_probed };
    let is_null = site.image == ImageKey::default();
    if let Some(routine) = routines.get(&key) {
        return Ok(Resolved { routine: routine.clone(), image, sampler, is_null });
    }
    let routine = exec.sm.caches.routine(&key, (), format_args!("texture {:?}", access.op), &mut |b| {
        key.generate(b);
        Ok(Tables::new())
    })?;
    if routines.len() >= MEMO_ROUTINES {
        routines.clear();
    }
    routines.insert(key, routine.clone());
    Ok(Resolved { routine, image, sampler, is_null })
}
