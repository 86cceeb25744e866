//! The compute unit: hands a dispatch's workgroups to the workers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use tuff_isa::field;

use tuff_isa::unit::SystemValue;
use tuff_isa::{Builder, Elem, Inst, LANES, Op, Type, Value};
use tuff_records::Task;
use tuff_spec::packet::Dispatch;

use crate::base::{Argument, Counter, Fault, Push};
use crate::link::Microcode;
use crate::link::Unhandled;
use crate::link::{Linker, Program, Resources, StageUnit, lanes_below};
use crate::sm::{BoundStage, ExecContext, WorkerContext};
use tuff_isa::StructField;

/// A run covers neighbouring workgroups of about this many invocations, to spread its set-up over them.
const RUN_INVOCATIONS: u32 = 4096;
/// But a dispatch is cut into at least this many runs where it can be, so that heavy ones balance.
const MIN_RUNS: u64 = 256;

/// A compute routine depends on no state.
#[derive(Debug, Hash)]
pub struct Key;

/// Workgroups that follow each other in x.
#[repr(C)]
pub struct Run {
    first: [u32; 3],
    length: u32,
    dispatch_count: [u32; 3],
}

fn invocations(program: &Program) -> u32 {
    program.shader.workgroup_size.iter().product()
}

pub fn bind(
    exec: &ExecContext,
    program: &Arc<Program>,
    resources: &Resources,
) -> Result<BoundStage<Key>, Fault> {
    exec.sm.bind(exec.space, program, resources, &Key)
}

/// Runs the dispatch from run `first_run` on. If the deadline passes first, gives the run to go on from.
pub fn dispatch(
    exec: &ExecContext,
    program: &Arc<Program>,
    (resources, push): (&Resources, &Push),
    Dispatch { first, count }: Dispatch,
    first_run: u64,
    deadline: Instant,
) -> Result<Option<u64>, Fault> {
    let rows = u64::from(count[1]) * u64::from(count[2]);
    let groups = rows.checked_mul(count[0].into()).filter(|&groups| groups < 1 << 63);
    let groups =
        groups.ok_or_else(|| Fault::MalformedPacket(format!("a dispatch of {count:?} workgroups")))?;
    let invocations = invocations(program);
    if groups == 0 || invocations == 0 {
        return Ok(None);
    }
    let stage = bind(exec, program, resources)?;
    let run_length = u64::from(RUN_INVOCATIONS / invocations).min(groups / MIN_RUNS).max(1) as u32;
    let runs_per_row = u64::from(count[0].div_ceil(run_length));
    let (runs, next) = (runs_per_row * rows, AtomicU64::new(first_run));
    let warps = if program.has_barriers { invocations.div_ceil(LANES as u32) } else { 1 };
    exec.sm.invalidate_caches();
    exec.drain(runs as usize, &|worker| {
        let index = next.fetch_add(1, Relaxed);
        if index >= runs {
            return Ok(false);
        }
        let (row, x) = (index / runs_per_row, (index % runs_per_row) as u32 * run_length);
        let place = [x, (row % u64::from(count[1])) as u32, (row / u64::from(count[1])) as u32];
        let first = std::array::from_fn(|axis| first[axis].wrapping_add(place[axis]));
        let run = Run { first, length: run_length.min(count[0] - x), dispatch_count: count };
        exec.begin_task(worker, Task::Workgroups, None);
        let mut core = exec.sm.core(worker);
        core.counters[Counter::Workgroups] += u64::from(run.length);
        core.counters[Counter::ComputeWarps] += u64::from(run.length * invocations.div_ceil(LANES as u32));
        core.counters[Counter::ComputeInvocations] += u64::from(run.length * invocations);
        // SAFETY: a `Run` holds no address, and the stage was bound above.
        unsafe { core.run(WorkerContext { exec, worker, push }, &stage, warps, &run, &()) }?;
        Ok(Instant::now() < deadline)
    })?;
    Ok(Some(next.into_inner()).filter(|&next| next < runs))
}

impl Microcode for Key {
    type Work = Run;
    type Draw = ();

    /// With barriers, each warp is a coroutine that goes through the run's workgroups. Without, one loop serves all
    /// warps, so that what is uniform is worked out once.
    fn generate(&self, b: &mut Builder, linker: &mut Linker) {
        let run = Argument::Work.get(b);
        let length = b.load_const_field(run, field!(Run, length));
        let invocations = invocations(linker.program);
        b.count_to(length, |b, group| {
            if linker.program.has_barriers {
                let subgroup = b.emit(Op::WarpIndex, Elem::I32.scalar(), &[], 0);
                linker.run_shader(b, &mut Workgroup { run, group, subgroup, invocations });
                // The next workgroup takes over the shared memory.
                b.emit(Op::Barrier, Type::VOID, &[], 0);
            } else {
                let subgroups = invocations.div_ceil(LANES as u32);
                let together = if linker.program.pairs() && subgroups.is_multiple_of(2) { 2 } else { 1 };
                let turns = b.int((subgroups / together) as i32);
                b.count_to(turns, |b, turn| {
                    let first = b.imul(turn, together);
                    let warp =
                        |member| Workgroup { run, group, subgroup: b.iadd(first, member), invocations };
                    let mut warps: Vec<Workgroup> = (0..together).map(warp).collect();
                    linker.run_warps(
                        b,
                        &mut warps.iter_mut().map(|warp| warp as &mut dyn StageUnit).collect::<Vec<_>>(),
                    );
                });
            }
        });
    }
}

struct Workgroup {
    run: Value,
    group: Value,
    subgroup: Value,
    invocations: u32,
}

impl StageUnit for Workgroup {
    fn system(&mut self, b: &mut Builder, value: SystemValue) -> Option<Value> {
        use SystemValue::*;
        let mut word = |axes: StructField<Run, [u32; 3]>, first: SystemValue| {
            b.load_const_field(self.run, axes.at(value as usize - first as usize))
        };
        Some(match value {
            WorkgroupIdX => {
                let first = word(field!(Run, first), WorkgroupIdX);
                b.iadd(first, self.group)
            }
            WorkgroupIdY | WorkgroupIdZ => word(field!(Run, first), WorkgroupIdX),
            WorkgroupCountX | WorkgroupCountY | WorkgroupCountZ => {
                word(field!(Run, dispatch_count), WorkgroupCountX)
            }
            SubgroupId => self.subgroup,
            Active => self.live_lanes(b),
            _ => return None,
        })
    }

    fn lower(
        &mut self,
        _: &mut Builder,
        _: &mut Linker,
        _: &Inst,
        _: &[Value],
    ) -> Result<Option<Value>, Unhandled> {
        Err(Unhandled)
    }

    fn live_lanes(&mut self, b: &mut Builder) -> Value {
        if self.invocations.is_multiple_of(LANES as u32) {
            return b.mask(true);
        }
        let (first, count) = (b.imul(self.subgroup, LANES as u32), b.int(self.invocations as i32));
        lanes_below(b, first, count)
    }
}
