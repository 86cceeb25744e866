//! Implicit synchronisation: finds the jobs on a device's other queues that a new job must come after.

use std::sync::Arc;

use tuff_hw_model::command::Footprint;
use tuff_hw_model::device::Partition;

use crate::job::{Commands, JobId};

/// A job is compared with this many of a queue's newest, and comes after all that are older.
pub(crate) const COMPARED_JOBS: usize = 256;

/// The unfinished jobs of one queue, newest first.
pub(crate) struct Backlog {
    pub newest: JobId,
    /// At most one more than are compared.
    pub jobs: Vec<Arc<Commands>>,
}

impl Commands {
    fn footprint(&self, partition: &Partition) -> &Footprint {
        self.footprint.get_or_init(|| partition.footprint(&self.buffers))
    }
}

/// For each queue, the newest job that conflicts with `commands`. A job may end while it is scanned, and its memory
/// be reused; what is found then does not matter.
pub(crate) fn predecessors(partition: &Partition, commands: &Commands, backlogs: &[Backlog]) -> Vec<JobId> {
    let newest_conflict = |Backlog { newest, jobs }: &Backlog| {
        let age = jobs.iter().enumerate().position(|(age, other)| {
            age == COMPARED_JOBS
                || !other.buffers.is_empty()
                    && other.footprint(partition).conflicts_with(commands.footprint(partition))
        })?;
        Some(JobId { number: newest.number - age as u64, ..*newest })
    };
    backlogs.iter().filter_map(newest_conflict).collect()
}
