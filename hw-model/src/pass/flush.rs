//! Runs a pass's queue: geometry until the bins are full, then tiles, and again.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::batches::Batches;
use super::framebuffer::{BoundFramebuffer, Framebuffer};
use super::{Machinery, Pass, QueuedDraw, tiles};
use crate::Fault;
use crate::counters::Counter;
use crate::geometry::vertices::{Primitives, Vertices};
use crate::raster::{Tag, TileGrid};
use crate::setup::{self, Setup};
use crate::watch::Task;

/// The bins are emptied once they hold this much for each worker, so that they stay in the last-level cache.
const BIN_BYTES: usize = 4 << 20;
/// Waking a worker takes about as long as shading this many vertices.
const FEW_VERTICES: u64 = 1024;

struct Flush<'a> {
    machinery: &'a Machinery<'a>,
    framebuffer: &'a Framebuffer,
    queue: &'a [QueuedDraw],
    grid: TileGrid,
    batches: Mutex<Batches<'a>>,
    binned_bytes: AtomicUsize,
    owes_clears: AtomicBool,
    captures: bool,
}

pub(super) fn run(pass: &mut Pass, machinery: &Machinery, ends_pass: bool) -> Result<(), Fault> {
    let flush = Flush {
        machinery,
        framebuffer: &pass.framebuffer,
        queue: &pass.queue,
        grid: TileGrid::new(pass.framebuffer.area),
        batches: Mutex::new(Batches::new(&pass.queue)),
        binned_bytes: AtomicUsize::new(0),
        owes_clears: AtomicBool::new(std::mem::take(&mut pass.owes_clears)),
        captures: machinery.stream_out.lock().is_active,
    };
    machinery.units.sm.invalidate_textures();
    flush.empty_bins();
    let result = flush.geometry().and_then(|()| flush.tiles(ends_pass));
    pass.queue.clear();
    result
}

impl Flush<'_> {
    /// Whether a draw runs on one worker, which can then stop for tiles in the middle of a batch.
    fn is_serial(&self, draw: &QueuedDraw) -> bool {
        self.captures || self.machinery.renderer.is_immediate || draw.pipeline.is_serial
    }

    fn are_bins_full(&self) -> bool {
        let renderer = self.machinery.renderer;
        self.binned_bytes.load(Relaxed)
            > if renderer.is_immediate { 0 } else { BIN_BYTES * renderer.workers.len() }
    }

    fn empty_bins(&self) {
        self.machinery.renderer.workers.iter().for_each(|worker| worker.bins.write().reset(self.grid));
        self.binned_bytes.store(0, Relaxed);
    }

    fn geometry(&self) -> Result<(), Fault> {
        for draws in self.queue.chunk_by(|a, b| self.is_serial(a) == self.is_serial(b)) {
            self.batches.lock().draws.end += draws.len();
            let is_serial = self.is_serial(&draws[0]);
            let size = |queued: &QueuedDraw| {
                let vertices = u64::from(queued.draw.count) * u64::from(queued.draw.instances);
                if queued.pipeline.front_end.amplifies() { FEW_VERTICES } else { vertices.min(FEW_VERTICES) }
            };
            let is_small = is_serial || draws.iter().map(size).sum::<u64>() < FEW_VERTICES;
            loop {
                let step = |worker| Ok(!self.are_bins_full() && self.batch(worker, is_serial)?);
                self.machinery.units.drain(is_small, &step)?;
                if self.batches.lock().draws.is_empty() {
                    break;
                }
                self.tiles(false)?;
                self.batches.lock().restart_sequence();
            }
        }
        Ok(())
    }

    /// Takes the next batch as far as the bins; `false` if there is none.
    fn batch(&self, worker: usize, is_serial: bool) -> Result<bool, Fault> {
        let Machinery { units, renderer, .. } = self.machinery;
        let (scratch, setup_scratch) = &mut *renderer.workers[worker].geometry.lock();
        let Some(tag) = self.batches.lock().next(&mut scratch.batch) else { return Ok(false) };
        let queued @ QueuedDraw { pipeline, draw, index, origin, .. } = &self.queue[tag.draw as usize];
        units.begin_task(worker, Task::Geometry, Some(tag.draw));
        let mut sink = |vertices: Vertices, primitives: &Primitives, stream: usize| {
            units.sm.core(worker).counters.streams[stream][2] += primitives.count();
            if self.captures {
                self.capture(tag, (vertices, primitives), stream)?;
            }
            let Some((setup, _)) =
                pipeline.back_end.as_ref().filter(|_| stream == pipeline.rasterised_stream)
            else {
                return Ok(());
            };
            self.bin(worker, setup, tag, (vertices, primitives), setup_scratch);
            if is_serial && self.are_bins_full() { self.tiles(false) } else { Ok(()) }
        };
        let result = pipeline.front_end.run(queued.seat((units, worker)), (draw, *index), scratch, &mut sink);
        result.map(|()| true).map_err(|fault| origin.blame(fault))
    }

    fn bin(
        &self,
        worker: usize,
        setup: &Setup,
        tag: Tag,
        output: (Vertices, &Primitives),
        scratch: &mut setup::Scratch,
    ) {
        let Machinery { units, renderer, .. } = self.machinery;
        let mut bins = renderer.workers[worker].bins.write();
        let (before, mut core) = (bins.bytes(), units.sm.core(worker));
        setup.run(output, tag, scratch, &mut bins, &mut core.counters);
        let added = bins.bytes() - before;
        core.counters[Counter::BinBytes] += added as u64;
        self.binned_bytes.fetch_add(added, Relaxed);
    }

    fn capture(&self, tag: Tag, output: (Vertices, &Primitives), stream: usize) -> Result<(), Fault> {
        let Machinery { units, stream_out, .. } = self.machinery;
        let shader = &self.queue[tag.draw as usize].pipeline.front_end.last.shader;
        let written = stream_out.lock().write(units.space, shader, output, stream)?;
        let [total_written, total_sent, _] = &mut units.sm.core(0).counters.streams[stream];
        *total_written += written;
        *total_sent += output.1.count();
        Ok(())
    }

    fn tiles(&self, ends_pass: bool) -> Result<(), Fault> {
        let Machinery { units, renderer, .. } = self.machinery;
        let framebuffer =
            BoundFramebuffer::new(units, self.framebuffer, self.owes_clears.swap(false, Relaxed), ends_pass)?;
        tiles::render(units, renderer, self.queue, &framebuffer, self.grid)?;
        self.empty_bins();
        Ok(())
    }
}
