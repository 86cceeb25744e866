//! The ring's write side.

use std::time::Duration;

use tuff_hw_model::device::Registers;
use tuff_spec::descriptor::Range;
use tuff_spec::ring::{Entry, Operation, RING_ENTRIES};

use crate::job::Job;

/// Short enough that others get their frames, long enough that switching costs nothing.
pub(crate) const SLICE: Duration = Duration::from_millis(8);

/// Writes the job's next turn to the ring, which is empty, and rings the doorbell. One interrupt follows.
pub(crate) fn write_turn(registers: &Registers, context: u64, job: &mut Job) {
    let waiting = &job.commands.buffers[job.loaded..];
    let loads = &waiting[..waiting.len().min(RING_ENTRIES as usize - 1)];
    let last = if loads.len() < waiting.len() {
        Operation::Notify
    } else {
        Operation::Run { begin: !loads.is_empty(), microseconds: SLICE.as_micros() as u64 }
    };
    job.loaded += loads.len();
    write(registers, context, loads, last);
}

/// As [`write_turn`], for a turn in which a parked job is given up.
pub(crate) fn write_abort(registers: &Registers, context: u64) {
    write(registers, context, &[], Operation::Abort { microseconds: SLICE.as_micros() as u64 });
}

fn write(registers: &Registers, context: u64, loads: &[Range], last: Operation) {
    let first = registers.ring.write_pointer();
    let mut pointer = first;
    for operation in loads
        .iter()
        .map(|buffer| Operation::Load { address: buffer.address, size: buffer.size })
        .chain([last])
    {
        registers.ring.write(pointer, Entry { context, operation }.encode());
        pointer += 1;
    }
    tracing::debug!(
        target: "ring",
        "doorbell for entries {first}..{pointer}: context {context} loads {} indirect buffers, then {last:?}",
        loads.len()
    );
    registers.ring_doorbell(pointer);
}
