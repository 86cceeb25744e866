//! Deals out the batches of queued draws, in order.

use std::ops::Range;

use super::QueuedDraw;
use super::pipeline::FrontEnd;
use super::tasks::Tasks;
use crate::base::Fault;
use crate::sm::ExecContext;
use crate::stages::geometry::{Cursor, Scratch};
use crate::stages::raster::Tag;

pub struct Batches<'a> {
    queue: &'a [QueuedDraw],
    /// The draws that are still to be dealt, wholly or in part.
    pub draws: Range<usize>,
    cursor: Cursor,
    tasks: Tasks,
    sequence: u32,
}

impl<'a> Batches<'a> {
    pub fn new(queue: &'a [QueuedDraw]) -> Batches<'a> {
        Batches { queue, draws: 0..0, cursor: Cursor::default(), tasks: Tasks::default(), sequence: 0 }
    }

    /// Nothing once the draws, or the sequence numbers, have run out, or while tasks are awaited.
    pub fn next(&mut self, scratch: &mut Scratch, exec: &ExecContext) -> Result<Option<Tag>, Fault> {
        let Some(index) = self.draws.clone().next().filter(|_| self.sequence < u32::MAX) else {
            return Ok(None);
        };
        let QueuedDraw { pipeline, draw, origin, .. } = &self.queue[index];
        let has_more = match &pipeline.front_end {
            FrontEnd::Vertices(stages) => stages
                .input(exec.space, draw)
                .and_then(|input| self.cursor.cut(&input, draw, &mut scratch.batch, exec.workers)),
            FrontEnd::Meshlets(_) if self.tasks.are_awaited(index) => return Ok(None),
            FrontEnd::Meshlets(stages) => {
                Ok(self.tasks.cut(index, stages.batch_workgroups, &mut scratch.mesh.batch))
            }
        };
        if !has_more.map_err(|fault| origin.blame(fault))? {
            self.cursor = Cursor::default();
            self.draws.start += 1;
        }
        self.sequence += 1;
        Ok(Some(Tag { sequence: self.sequence, draw: index as u32 }))
    }

    /// Runs more tasks if the next batch waits for them, and says whether it did.
    pub fn run_tasks(&mut self, exec: &ExecContext) -> Result<bool, Fault> {
        let next = self.draws.start;
        let is_waiting =
            self.queue[next].pipeline.front_end.meshlets().is_some() && self.tasks.are_awaited(next);
        if is_waiting {
            self.tasks.run(exec, &self.queue[..self.draws.end])?;
        }
        Ok(is_waiting)
    }

    /// Starts the numbering again, once the bins are empty.
    pub fn restart_sequence(&mut self) {
        self.sequence = 0;
    }
}
