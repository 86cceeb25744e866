//! One worker's shader core: its memories, and the services that it gives a running routine.

use std::cell::Cell;

use tuff_isa::shader::limits::SHARED_BYTES;
use tuff_shader_core::{Abort, Frames, Host};

use super::texture_service::SharedTextures;
use super::watchdog::Watchdog;
use super::{BoundStage, DrawCounters, ExecContext, WorkerContext, watchdog};
use crate::base::{Breadcrumb, Counters, Fault, Registers, Service, address_of, address_of_mut, timestamp};
use crate::link::{Bindings, BufferCache, Observers, Reported, TextureRequest, fault_site};
use crate::lsu::{Miss, SHARED_SLACK, Tlb};
use crate::texture;

/// Aligned so that neighbouring cores share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Core {
    pub counters: Counters,
    pub draw_counters: DrawCounters,
    pub profiler: Option<Box<tuff_models::Profiler>>,
    /// What the watcher has yet to hear of.
    pub pending_records: Vec<tuff_records::Record>,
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
        WorkerContext { exec, push, .. }: WorkerContext,
        stage: &BoundStage,
        warps: u32,
        work: u64,
        draw: u64,
    ) -> Result<(), Fault> {
        exec.workers.checkpoint()?;
        if stage.bindings.program.shader.shared_bytes > 0 && self.shared_memory.is_empty() {
            self.shared_memory = vec![0; 3 * SHARED_BYTES as usize + 3 * SHARED_SLACK];
        }
        let registers = Registers {
            texture_unit: address_of_mut(&mut *self.texture_unit),
            shared_memory: address_of_mut(&mut self.shared_memory[..]).next_multiple_of(64),
            has_progressed: Cell::new(0),
            tlb: self.tlb.prepare(stage.bindings.serial, stage.bindings.program.global_accesses),
            breadcrumb: Breadcrumb::default(),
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
                pending_records: &mut self.pending_records,
            },
            exec,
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
    exec: &'a ExecContext<'a>,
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
    fn serve(&mut self, service: Service, argument: u64) -> Result<u64, Fault> {
        match service {
            Service::BufferMiss => {
                self.buffer_cache.serve(self.exec.space, self.bindings, argument).map(|()| 0)
            }
            Service::Texture => {
                let request = std::ptr::with_exposed_provenance_mut::<TextureRequest>(argument as usize);
                // SAFETY: microcode passes a request in its scratch memory, and waits for this call.
                let request = unsafe { &mut *request };
                self.shared_textures.serve(self.exec, self.bindings, self.texture_unit, request).map(|()| 0)
            }
            Service::Clock => Ok(timestamp()),
            // SAFETY: only probes call these services.
            Service::ProbeMark | Service::ProbeWarp | Service::ProbeLookup | Service::ProbeOutOfBounds => unsafe {
                self.observers
                    .serve((self.exec.space, self.exec.sm.probes()), self.bindings, service, argument)
                    .map(|()| 0)
            },
            Service::TlbMiss => {
                // SAFETY: as for a texture request.
                let miss = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<Miss>(argument as usize) };
                Ok(self.tlb.serve(self.exec.space, miss, &self.registers.breadcrumb).map(|()| 0)?)
            }
            Service::DecodeBlocks => {
                self.texture_unit.service(argument);
                Ok(0)
            }
        }
    }

    fn abort(&mut self, cause: Fault) -> Abort {
        // SAFETY: services are only used while their routine waits for them.
        let site = unsafe { fault_site::locate(&self.registers.breadcrumb, &self.bindings.program.shader) };
        self.fault = Some(Fault::InShader { site: site.into(), cause: cause.into() });
        Abort
    }
}

impl Host for Services<'_> {
    fn call(&mut self, service: u32, argument: u64) -> Result<u64, Abort> {
        let service = Service::from_number(service).expect("microcode calls only services");
        self.serve(service, argument).map_err(|fault| {
            if service != Service::TlbMiss {
                self.registers.breadcrumb.clear();
            }
            self.abort(fault)
        })
    }

    fn poll(&mut self) -> Result<(), Abort> {
        self.exec.workers.checkpoint().map_err(|fault| self.abort(fault))?;
        let stuck_for = self.watchdog.look(self.registers.has_progressed.take() != 0);
        let hang_time = self.exec.sm.hang_time();
        if stuck_for > watchdog::spin_time(self.bindings.program.watches_memory, hang_time) {
            self.exec.workers.note_spinning();
        }
        if hang_time.is_some_and(|limit| stuck_for > limit) {
            return Err(self.abort(Fault::Hang("shader".to_owned())));
        }
        Ok(())
    }
}
