//! One worker's shader core: its memories, and the services that it gives a running routine.

use std::cell::Cell;

use tuff_instrument::Event;
use tuff_shader_core::{Abort, Frames, Host};
use tuff_spec::limits::SHARED_BYTES;

use super::draw_counters::DrawCounters;
use super::events::InstrumentPort;
use super::texture_service::SharedTextures;
use super::watchdog::{self, Watchdog};
use super::{BoundRoutine, BoundStage, ExecContext, WorkerContext};
use crate::base::{Breadcrumb, Counters, Fault, Registers, Service, address_of, address_of_mut, timestamp};
use crate::link::{Bindings, CompiledRoutine, DescriptorCache, Microcode, fault_site};
use crate::lsu::{SHARED_SLACK, Tlb};
use crate::texture;

/// Aligned so that neighbouring cores share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Core {
    pub counters: Counters,
    pub draw_counters: DrawCounters,
    pub instruments: InstrumentPort,
    frames: Frames,
    shared_memory: Vec<u8>,
    texture_unit: Box<texture::Unit>,
    shared_textures: SharedTextures,
    tlb: Tlb,
    descriptor_cache: DescriptorCache,
    /// The [epoch](super::Sm::invalidate_caches) of the last run.
    epoch: u64,
}

impl Core {
    /// Forgets what memory may no longer hold, and makes room for a run.
    fn prepare_caches(&mut self, epoch: u64, routine: &CompiledRoutine) -> Result<(), Fault> {
        let is_stale = std::mem::replace(&mut self.epoch, epoch) != epoch;
        if is_stale {
            self.texture_unit.invalidate();
        }
        if is_stale || self.descriptor_cache.is_full() || self.shared_textures.is_full() {
            self.descriptor_cache.clear();
        }
        if self.shared_textures.is_full() {
            self.shared_textures.clear();
        }
        if routine.uses_descriptor_cache { self.descriptor_cache.prepare() } else { Ok(()) }
    }

    /// Runs a group of `warps` warps.
    ///
    /// # Safety
    /// The addresses in `work` and `draw` must be valid for what the stage's microcode does with them, and the slice in
    /// which the stage was bound must still be running.
    pub unsafe fn run<M: Microcode>(
        &mut self,
        context: WorkerContext,
        stage: &BoundStage<M>,
        warps: u32,
        work: &M::Work,
        draw: &M::Draw,
    ) -> Result<(), Fault> {
        // SAFETY: the records are those of the routine's generator, and the caller vouches for their contents.
        unsafe { self.run_routine(context, &stage.bound, warps, [address_of(work), address_of(draw)]) }
    }

    unsafe fn run_routine(
        &mut self,
        WorkerContext { exec, push, .. }: WorkerContext,
        stage: &BoundRoutine,
        warps: u32,
        [work, draw]: [u64; 2],
    ) -> Result<(), Fault> {
        exec.workers.checkpoint()?;
        self.prepare_caches(exec.sm.epoch(), &stage.routine)?;
        if stage.bindings.program.shader.shared_bytes > 0 && self.shared_memory.is_empty() {
            self.shared_memory = vec![0; 3 * SHARED_BYTES as usize + 3 * SHARED_SLACK];
        }
        let registers = Registers {
            texture_unit: self.texture_unit.lend(),
            shared_memory: address_of_mut(&mut self.shared_memory[..]).next_multiple_of(64),
            has_progressed: Cell::new(0),
            tlb: self.tlb.prepare(stage.bindings.serial, stage.bindings.program.global_accesses),
            breadcrumb: Breadcrumb::default(),
            descriptor_cache: self.descriptor_cache.address(),
            serial: stage.bindings.serial,
            counts: address_of_mut(&mut self.counters.values),
            push: address_of(push),
        };
        let program = &stage.bindings.program;
        let has_instruments = !self.instruments.attached.is_empty();
        if has_instruments {
            self.instruments.send(&Event::BeginRun { shader_id: program.id as u64, shader: &program.shader });
        }
        let mut services = Services {
            instruments: &mut self.instruments,
            exec,
            bindings: &stage.bindings,
            registers: &registers,
            texture_unit: &mut self.texture_unit,
            shared_textures: &mut self.shared_textures,
            tlb: &mut self.tlb,
            descriptor_cache: &mut self.descriptor_cache,
            watchdog: Watchdog::default(),
            fault: None,
        };
        services.lend_memories();
        let arguments = [address_of(&stage.bindings.data[..]), address_of(&registers), work, draw];
        // SAFETY: the linker checks or clamps every access to the bindings and the core; the caller vouches for
        // the rest.
        let result = unsafe { stage.routine.routine.run(&mut self.frames, warps, arguments, &mut services) };
        let result = result.map_err(|Abort| services.fault.unwrap_or(Fault::OutOfMemory));
        if has_instruments {
            self.instruments.send(&Event::EndRun);
            self.counters.values += &std::mem::take(&mut self.instruments.output.counts);
        }
        result
    }
}

struct Services<'a> {
    instruments: &'a mut InstrumentPort,
    exec: &'a ExecContext<'a>,
    bindings: &'a Bindings,
    registers: &'a Registers,
    texture_unit: &'a mut texture::Unit,
    shared_textures: &'a mut SharedTextures,
    tlb: &'a mut Tlb,
    descriptor_cache: &'a mut DescriptorCache,
    watchdog: Watchdog,
    fault: Option<Fault>,
}

/// The record that a routine has passed to a service.
///
/// # Safety
/// `address` must be that of a `T` in the scratch memory of a routine that waits for the service.
unsafe fn record<'a, T>(address: u64) -> &'a mut T {
    // SAFETY: scratch memory is aligned, and nothing else uses it while its routine waits.
    unsafe { &mut *std::ptr::with_exposed_provenance_mut(address as usize) }
}

impl Services<'_> {
    /// Lets the routine use the memories that it shares with the services. Their addresses stay the same, but each
    /// mutable borrow here ends the permission that went with them, so it is given again before the routine goes on.
    fn lend_memories(&mut self) {
        self.texture_unit.lend();
        self.tlb.address();
        self.descriptor_cache.address();
    }

    /// # Safety
    /// A routine must be waiting for this call, and `argument` must be as [`Service`] says.
    unsafe fn serve(&mut self, service: Service, argument: u64) -> Result<u64, Fault> {
        let (space, bindings) = (self.exec.space, self.bindings);
        match service {
            Service::DecodeBlocks => self.texture_unit.service(argument),
            Service::BufferMiss => return self.descriptor_cache.buffer(space, bindings, argument),
            Service::BadBuffer => _ = bindings.buffer(space, (argument >> 32) as u16, argument as u32)?,
            Service::TextureMiss => {
                return self.shared_textures.record(self.exec, bindings, self.descriptor_cache, argument);
            }
            Service::Texture | Service::ProbedTexture => {
                // SAFETY: the caller's promise.
                let (request, is_probed) = (unsafe { record(argument) }, service == Service::ProbedTexture);
                self.shared_textures.serve(self.exec, bindings, self.texture_unit, request, is_probed)?;
                if is_probed {
                    self.instruments.texture(space, bindings, request, &self.texture_unit.outcome)?;
                }
            }
            Service::TlbMiss => {
                // SAFETY: the caller's promise.
                let record = unsafe { record(argument) };
                self.tlb.serve(space, record, &self.registers.breadcrumb)?
            }
            Service::Clock => return Ok(timestamp()),
            Service::ProbeMark => self.instruments.mark(argument),
            // SAFETY: the caller's promise.
            Service::ProbeWarp => self.instruments.begin_warp(unsafe { record(argument) }),
            Service::ProbeOutOfBounds => {
                // SAFETY: the caller's promise.
                let record = unsafe { record(argument) };
                self.instruments.out_of_bounds(space, bindings, record)?
            }
        }
        Ok(0)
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
        // SAFETY: this type is private, and only `run_routine` gives it to a routine, whose microcode makes the calls.
        let result = unsafe { self.serve(service, argument) };
        self.lend_memories();
        result.map_err(|fault| {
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
