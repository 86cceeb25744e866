//! Takes the ring from a crew whose slice has run out, so that no work, whatever it does, can keep the GPU.

use std::sync::Arc;

use tuff_spec::ring::Entry;

use super::gpu::Chip;
use super::{Workers, crew};

pub(super) fn run(chip: &Arc<Chip>) {
    let Chip { registers, roster, handler, .. } = &**chip;
    let hire = || {
        crew::hire(chip, Workers::alone())
            .inspect_err(
                |error| tracing::warn!(target: "hw", "cannot start a spare worker, so others wait: {error}"),
            )
            .is_ok()
    };
    while let Some((context, interrupt)) = roster.await_overrun(hire) {
        handler(interrupt);
        let next = registers.ring.peek().and_then(|(_, words)| Entry::decode(words));
        // A crew that is given the next turn too never notices.
        if next.is_none_or(|entry| entry.context != context) {
            roster.apply_brake(context);
        }
        if !next.is_some_and(|entry| roster.resume(entry, || registers.ring.advance())) {
            roster.offer_ring();
        }
    }
}
