//! One worker's shader core: its memories, and the services that it gives a running routine.

use std::cell::Cell;

use tuff_isa::shader::limits::SHARED_BYTES;
use tuff_shader_core::{Abort, Frames, Host};

use super::bindings::Bindings;
use super::buffer_cache::BufferCache;
use super::global::{Miss, Tlb};
use super::local::SHARED_SLACK;
use super::probe::{MARK_SERVICE, Observers, Reported, STRAY_SERVICE};
use super::shared_texture::{SharedTextures, TextureRequest};
use super::watchdog::{self, Watchdog};
use super::whereabouts::Trail;
use super::{BoundStage, Seat};
use crate::counters::Counters;
use crate::units::Units;
use crate::watch::Ledger;
use crate::{Fault, texture};

/// Takes a resource in the high half and an index in the low half, and fills their entry of the [`BufferCache`].
pub(super) const BUFFER_SERVICE: u32 = texture::DECODE_SERVICE + 1;
/// Takes the address of a [`TextureRequest`].
pub(super) const TEXTURE_SERVICE: u32 = BUFFER_SERVICE + 1;
/// Takes the address of a [`Miss`].
pub(super) const GLOBAL_SERVICE: u32 = TEXTURE_SERVICE + 1;
pub(super) const CLOCK_SERVICE: u32 = GLOBAL_SERVICE + 1;

/// Where a routine may read `value`.
pub fn address_of<T: ?Sized>(value: &T) -> u64 {
    (&raw const *value).expose_provenance() as u64
}

/// Where a routine may read and write `value`.
pub fn address_of_mut<T: ?Sized>(value: &mut T) -> u64 {
    (&raw mut *value).expose_provenance() as u64
}

/// What a routine finds at [`super::Argument::Core`].
#[repr(C)]
pub(super) struct Registers {
    pub texture_unit: u64,
    pub shared_memory: u64,
    /// The routine sets this when a warp ends, or reaches a barrier that is in no loop.
    pub has_progressed: Cell<u32>,
    pub tlb: u64,
    pub trail: Trail,
    pub buffer_cache: u64,
    /// That of the bindings.
    pub serial: u64,
    /// The address of the core's counts.
    pub counts: u64,
    pub push: u64,
}

/// Aligned so that neighbouring cores share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Core {
    pub counters: Counters,
    pub ledger: Ledger,
    pub profiler: Option<Box<tuff_models::Profiler>>,
    /// What the watcher has yet to hear of.
    pub news: Vec<tuff_records::Record>,
    reported: Reported,
    frames: Frames,
    shared_memory: Vec<u8>,
    texture_unit: Box<texture::Unit>,
    shared_textures: SharedTextures,
    tlb: Tlb,
    buffer_cache: BufferCache,
}

impl Core {
    pub(super) fn invalidate_textures(&mut self) {
        self.texture_unit.invalidate();
    }

    /// Runs a group of `warps` warps.
    ///
    /// # Safety
    /// `work` and `draw` must be what the stage's microcode expects as those arguments, and the slice in which
    /// the stage was bound must still be running.
    pub unsafe fn run(
        &mut self,
        Seat { units, push, .. }: Seat,
        stage: &BoundStage,
        warps: u32,
        work: u64,
        draw: u64,
    ) -> Result<(), Fault> {
        units.workers.checkpoint()?;
        if stage.bindings.program.shader.shared_bytes > 0 && self.shared_memory.is_empty() {
            self.shared_memory = vec![0; 3 * SHARED_BYTES as usize + 3 * SHARED_SLACK];
        }
        let registers = Registers {
            texture_unit: address_of_mut(&mut *self.texture_unit),
            shared_memory: address_of_mut(&mut self.shared_memory[..]).next_multiple_of(64),
            has_progressed: Cell::new(0),
            tlb: self.tlb.prepare(stage.bindings.serial, stage.bindings.program.global_accesses),
            trail: Trail::default(),
            buffer_cache: self.buffer_cache.address(),
            serial: stage.bindings.serial,
            counts: address_of_mut(&mut self.counters.values),
            push: address_of(push),
        };
        let program = &stage.bindings.program;
        self.profiler.iter_mut().for_each(|profiler| profiler.begin_run(program.id as u64, &program.shader));
        let mut services = Services {
            observers: Observers {
                profiler: self.profiler.as_deref_mut(),
                reported: &mut self.reported,
                news: &mut self.news,
            },
            units,
            bindings: &stage.bindings,
            registers: &registers,
            texture_unit: &mut self.texture_unit,
            shared_textures: &mut self.shared_textures,
            tlb: &mut self.tlb,
            buffer_cache: &mut self.buffer_cache,
            watchdog: Watchdog::default(),
            fault: None,
        };
        let arguments = [address_of(&stage.bindings.data[..]), address_of(&registers), work, draw];
        // SAFETY: the linker checks or clamps every access to the bindings and the core; the caller vouches for
        // the rest.
        let result =
            unsafe { stage.microcode.routine.run(&mut self.frames, warps, arguments, &mut services) };
        services
            .observers
            .profiler
            .iter_mut()
            .for_each(|profiler| self.counters.values += &profiler.end_run());
        result.map_err(|Abort| services.fault.unwrap_or(Fault::OutOfMemory))
    }
}

struct Services<'a> {
    observers: Observers<'a>,
    units: &'a Units<'a>,
    bindings: &'a Bindings,
    registers: &'a Registers,
    texture_unit: &'a mut texture::Unit,
    shared_textures: &'a mut SharedTextures,
    tlb: &'a mut Tlb,
    buffer_cache: &'a mut BufferCache,
    watchdog: Watchdog,
    fault: Option<Fault>,
}

impl Services<'_> {
    fn serve(&mut self, service: u32, argument: u64) -> Result<u64, Fault> {
        match service {
            BUFFER_SERVICE => self.buffer_cache.serve(self.units.space, self.bindings, argument).map(|()| 0),
            TEXTURE_SERVICE => {
                let request = std::ptr::with_exposed_provenance_mut::<TextureRequest>(argument as usize);
                // SAFETY: microcode passes a request in its scratch memory, and waits for this call.
                let request = unsafe { &mut *request };
                self.shared_textures.serve(self.units, self.bindings, self.texture_unit, request).map(|()| 0)
            }
            CLOCK_SERVICE => Ok(crate::command::query::timestamp()),
            // SAFETY: only probes call these services.
            MARK_SERVICE..=STRAY_SERVICE => unsafe {
                self.observers
                    .serve((self.units.space, self.units.sm.probes()), self.bindings, service, argument)
                    .map(|()| 0)
            },
            GLOBAL_SERVICE => {
                // SAFETY: as for a texture request.
                let miss = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<Miss>(argument as usize) };
                Ok(self.tlb.serve(self.units.space, miss, &self.registers.trail).map(|()| 0)?)
            }
            _ => self.texture_unit.call(service, argument).map_err(|Abort| Fault::OutOfMemory),
        }
    }

    fn abort(&mut self, cause: Fault) -> Abort {
        // SAFETY: services are only used while their routine waits for them.
        let site = unsafe { self.registers.trail.follow(&self.bindings.program.shader) };
        self.fault = Some(Fault::InShader { site: site.into(), cause: cause.into() });
        Abort
    }
}

impl Host for Services<'_> {
    fn call(&mut self, service: u32, argument: u64) -> Result<u64, Abort> {
        self.serve(service, argument).map_err(|fault| {
            if service != GLOBAL_SERVICE {
                self.registers.trail.clear();
            }
            self.abort(fault)
        })
    }

    fn poll(&mut self) -> Result<(), Abort> {
        self.units.workers.checkpoint().map_err(|fault| self.abort(fault))?;
        let stuck_for = self.watchdog.look(self.registers.has_progressed.take() != 0);
        let hang_time = self.units.sm.hang_time();
        if stuck_for > watchdog::spin_time(self.bindings.program.watches_memory, hang_time) {
            self.units.workers.note_spinning();
        }
        if hang_time.is_some_and(|limit| stuck_for > limit) {
            return Err(self.abort(Fault::Hang("shader".to_owned())));
        }
        Ok(())
    }
}
