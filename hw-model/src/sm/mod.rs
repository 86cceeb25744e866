//! The shader cores: they fuse a shader with the microcode around it, bind its resources, and run it.
//!
//! A stage describes its microcode with a key. [`Sm::bind`] adds what the descriptors say, and finds or builds
//! the routine for that. Everything else reaches the routine as data, through its four arguments.

mod context;
mod core;
mod draw_counters;
mod texture_service;
mod watchdog;

pub use core::Core;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use context::{ExecContext, WorkerContext};
pub use draw_counters::DrawCounters;
use parking_lot::{Mutex, MutexGuard};
use tuff_isa::{Builder, passes};
use tuff_shader_core::{Engine, Routine};

use crate::base::{Counters, Fault, timestamp};
use crate::link;
use crate::link::{Bindings, Cache, Linker, PerfMap, Program, Programs, Resources};
use crate::memory::AddressSpace;

/// A shader must not hang because its probes make it slower.
const PROBE_SLOWDOWN: u32 = 20;

pub struct Sm {
    engine: Engine,
    hang_time: Option<Duration>,
    pub programs: Arc<Programs>,
    routines: Cache<Microcode>,
    cores: Vec<Mutex<Core>>,
    /// The bits of [`watch`], for this slice.
    wants: AtomicU8,
    perf_map: Option<PerfMap>,
}

/// A routine, with the tables whose addresses are built into it.
pub struct Microcode {
    routine: Routine,
    _tables: Vec<Box<[u32]>>,
}

/// A stage that is ready to run, until the slice ends.
#[derive(Clone)]
pub struct BoundStage {
    microcode: Arc<Microcode>,
    bindings: Arc<Bindings>,
}

impl BoundStage {
    pub fn program(&self) -> &Program {
        &self.bindings.program
    }

    /// Takes up other descriptors, and says whether its routine serves for them.
    pub fn rebind(&mut self, space: &AddressSpace, resources: &Resources) -> Result<bool, Fault> {
        if self.bindings.are_from(resources) {
            return Ok(true);
        }
        let bindings = Bindings::new(space, &self.bindings.program, resources)?;
        let old = std::mem::replace(&mut self.bindings, Arc::new(bindings));
        Ok(old.key == self.bindings.key)
    }

    /// The host memory that its descriptors take.
    pub fn binding_bytes(&self) -> usize {
        self.bindings.data.len()
    }

    pub fn disassemble(&self) -> Option<String> {
        self.microcode.routine.disassemble()
    }
}

impl Sm {
    pub fn new(
        programs: Arc<Programs>,
        engine: Engine,
        workers: usize,
        hang_ms: u64,
        writes_perf_map: bool,
    ) -> Sm {
        // The interpreter is about this much slower, and a shader must not hang for that reason alone.
        let slowdown = if engine == Engine::Interpreter { 50 } else { 1 };
        Sm {
            engine,
            hang_time: (hang_ms != 0).then(|| Duration::from_millis(hang_ms.saturating_mul(slowdown))),
            programs,
            routines: Cache::default(),
            cores: (0..workers).map(|_| Mutex::default()).collect(),
            wants: AtomicU8::new(0),
            perf_map: writes_perf_map.then(PerfMap::open).flatten(),
        }
    }

    pub fn core(&self, worker: usize) -> MutexGuard<'_, Core> {
        self.cores[worker].lock()
    }

    /// Whether every counter is wanted, and by draw. That must not change how the work is done.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.wants.load(Relaxed) != 0
    }

    pub fn watch(&self, wants: u8) {
        self.wants.store(wants, Relaxed);
    }

    fn probes(&self) -> u8 {
        self.wants.load(Relaxed) & (link::CHECKS_RANGES | link::PROFILES)
    }

    /// Then all work is done by worker 0, so that the models see it in one order.
    pub fn is_profiled(&self) -> bool {
        self.probes() & link::PROFILES != 0
    }

    fn hang_time(&self) -> Option<Duration> {
        let slowdown = if self.probes() == 0 { 1 } else { PROBE_SLOWDOWN };
        self.hang_time.map(|time| time.saturating_mul(slowdown))
    }

    pub fn cores(&self) -> usize {
        self.cores.len()
    }

    /// Binds a shader's resources, and finds its routine. `generate` builds that, and may look at nothing but
    /// `key` and the shader.
    pub fn bind<K: Hash + std::fmt::Debug>(
        &self,
        space: &AddressSpace,
        program: &Arc<Program>,
        resources: &Resources,
        key: &K,
        generate: fn(&mut Builder, &mut Linker, &K),
    ) -> Result<BoundStage, Fault> {
        let bindings = Arc::new(Bindings::new(space, program, resources)?);
        let bound = &bindings.key;
        let microcode =
            self.routines.get_or_make(&(Some(program.id), bound, key, self.probes()), &mut || {
                let (mut builder, mut linker) = (Builder::default(), Linker::new(program, bound));
                linker.probes = self.probes();
                let start = timestamp();
                program.count_variant();
                generate(&mut builder, &mut linker, key);
                let name = format_args!("{:?} shader {:?}", program.shader.stage, program.shader.name);
                tracing::trace!(target: "shader", "{name} is specialised on {key:?}");
                let routine = self.assemble(builder, linker.into_tables(), name);
                if self.is_watched() {
                    let span = tuff_records::Span { start, end: timestamp() };
                    self.core(0)
                        .pending_records
                        .push(tuff_records::Record::Routine { name: name.to_string(), span });
                }
                routine
            })?;
        Ok(BoundStage { microcode, bindings })
    }

    fn assemble(
        &self,
        builder: Builder,
        tables: Vec<Box<[u32]>>,
        name: std::fmt::Arguments,
    ) -> Result<(Microcode, usize), Fault> {
        let start = Instant::now();
        passes::inspect("link", builder.function());
        let function = passes::optimise(builder.finish());
        tracing::trace!(target: "shader", "routine for {name}:\n{function}");
        let instructions = function.placed().count();
        let routine = Routine::new(function, self.engine)
            .map_err(|error| Fault::BadShader(format!("no routine for {name}: {error}")))?;
        if let Some((map, code)) = self.perf_map.as_ref().zip(routine.code_range()) {
            map.add(code, name);
        }
        let size = routine.size_bytes() + tables.iter().map(|table| size_of_val(&**table)).sum::<usize>();
        let microseconds = start.elapsed().as_micros() as u64;
        tracing::debug!(target: "hw", instructions, bytes = size, microseconds, "fused {name} with its microcode");
        Ok((Microcode { routine, _tables: tables }, size))
    }

    /// Moves what the cores have counted into `total`.
    pub fn collect_counters(&self, total: &mut Counters) {
        for core in &self.cores {
            let core = &mut *core.lock();
            if self.is_watched() {
                core.draw_counters.switch(&mut core.counters, Default::default());
                total.absorb(&mut core.draw_counters.charged);
            }
            total.absorb(&mut core.counters);
        }
    }

    /// Makes the texture units forget decoded blocks, since memory may have changed.
    pub fn invalidate_textures(&self) {
        self.cores.iter().for_each(|core| core.lock().invalidate_textures());
    }
}
