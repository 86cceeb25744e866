//! Deals out the batches of queued draws, in order.

use std::ops::Range;

use super::QueuedDraw;
use crate::base::Fault;
use crate::sm::ExecContext;
use crate::stages::geometry::{Batch, Cursor};
use crate::stages::raster::Tag;

pub struct Batches<'a> {
    queue: &'a [QueuedDraw],
    /// The draws that are still to be dealt, wholly or in part.
    pub draws: Range<usize>,
    cursor: Cursor,
    sequence: u32,
}

impl<'a> Batches<'a> {
    pub fn new(queue: &'a [QueuedDraw]) -> Batches<'a> {
        Batches { queue, draws: 0..0, cursor: Cursor::default(), sequence: 0 }
    }

    /// Nothing once the draws, or the sequence numbers, have run out.
    pub fn next(&mut self, batch: &mut Batch, exec: &ExecContext) -> Result<Option<Tag>, Fault> {
        let Some(index) = self.draws.clone().next().filter(|_| self.sequence < u32::MAX) else {
            return Ok(None);
        };
        let QueuedDraw { pipeline, draw, origin, .. } = &self.queue[index];
        let input = pipeline.front_end.input(exec.space, draw);
        let has_more = input.and_then(|input| self.cursor.cut(&input, draw, batch, exec.workers));
        if !has_more.map_err(|fault| origin.blame(fault))? {
            self.cursor = Cursor::default();
            self.draws.start += 1;
        }
        self.sequence += 1;
        Ok(Some(Tag { sequence: self.sequence, draw: index as u32 }))
    }

    /// Starts the numbering again, once the bins are empty.
    pub fn restart_sequence(&mut self) {
        self.sequence = 0;
    }
}
