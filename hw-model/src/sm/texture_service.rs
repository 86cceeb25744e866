//! Binds the textures that routines choose as they run, and finds the shared routines for them.

use std::sync::Arc;

use bytemuck::Zeroable;
use rustc_hash::FxHashMap;
use tuff_isa::shader::Resource;
use tuff_isa::unit::TextureAccess;
use tuff_shader_core::Frames;

use super::ExecContext;
use crate::base::{Fault, address_of, address_of_mut};
use crate::link::{
    Bindings, CompiledRoutine, DescriptorCache, SharedTextureKey, Tables, TextureChoice, TextureRecord,
    TextureRequest,
};
use crate::texture::{self, ImageKey, Site};

/// Between runs, a core lets go of its shared routines if it has this many.
const MANY_ROUTINES: usize = 256;

#[derive(Default)]
pub(super) struct SharedTextures {
    /// The descriptor cache points at these, so it must be cleared with them.
    routines: FxHashMap<SharedTextureKey, Arc<CompiledRoutine>>,
    frames: Frames,
}

impl SharedTextures {
    pub fn is_full(&self) -> bool {
        self.routines.len() >= MANY_ROUTINES
    }

    pub fn clear(&mut self) {
        self.routines.clear();
    }

    /// Serves a miss in the descriptor cache.
    pub fn record(
        &mut self,
        exec: &ExecContext,
        bindings: &Bindings,
        cache: &mut DescriptorCache,
        request: u64,
    ) -> Result<u64, Fault> {
        if let Some(record) = cache.find(bindings.serial, request) {
            return Ok(record);
        } else if cache.is_full() {
            return Ok(cache.address());
        }
        let TextureChoice { place, indices, guesses } = TextureChoice::from_request(request);
        let mut record = TextureRecord::zeroed();
        if let Ok((site, image, sampler)) = bindings.texture(exec.space, place, indices) {
            (record.image, record.sampler) = (image, sampler);
            let mut inlined = bindings.key.guesses_for(place).take(guesses);
            match inlined.position(|guess| guess == (site.image, site.sampler)) {
                Some(guess) => record.guess = guess as u64 + 1,
                None => {
                    let shared = self.routine(exec, bindings, place, site, false)?;
                    record.routine = shared.routine.callable().unwrap_or(0);
                }
            }
        }
        cache.insert(bindings.serial, request, record)
    }

    /// Runs a texture instruction for a routine: one that is probed, or that has no record.
    pub fn serve(
        &mut self,
        exec: &ExecContext,
        bindings: &Bindings,
        unit: &mut texture::Unit,
        request: &mut TextureRequest,
        is_probed: bool,
    ) -> Result<(), Fault> {
        let [place, indices @ ..] = request.target;
        let (site, image, sampler) = match bindings.texture(exec.space, place as usize, indices) {
            Ok(bound) => bound,
            // A descriptor that no invocation reaches may be stale or garbage.
            Err(_) if request.mask_bits == 0 => {
                request.results = Default::default();
                return Ok(());
            }
            Err(fault) => return Err(fault),
        };
        let shared = self.routine(exec, bindings, place as usize, site, is_probed)?;
        if is_probed {
            unit.outcome.reset(site.image == ImageKey::default());
        }
        let arguments = [address_of_mut(request), address_of(&image), address_of(&sampler), unit.lend()];
        // SAFETY: these are the arguments that `generate` reads, and the image was bound in this slice.
        let result = unsafe { shared.routine.run(&mut self.frames, 1, arguments, unit) };
        result.map_err(|_| Fault::OutOfMemory)
    }

    fn routine(
        &mut self,
        exec: &ExecContext,
        bindings: &Bindings,
        place: usize,
        site: Site,
        is_probed: bool,
    ) -> Result<Arc<CompiledRoutine>, Fault> {
        // Where the descriptors lie is no concern of the routine.
        let access = TextureAccess { image: 0, sampler: 0, ..site.access };
        let resource = Resource { array: Default::default(), ..site.resource };
        let operands = bindings.program.textures[place].operands;
        let key = SharedTextureKey { site: Site { access, resource, ..site }, operands, is_probed };
        if let Some(routine) = self.routines.get(&key) {
            return Ok(routine.clone());
        }
        let routine =
            exec.sm.caches.routine(&key, (), format_args!("texture {:?}", access.op), &mut |b| {
                key.generate(b);
                Ok(Tables::new())
            })?;
        self.routines.insert(key, routine.clone());
        Ok(routine)
    }
}
