//! The pixel phase: each worker takes a tile, and clears, shades and resolves it while it is in the cache.

use std::cmp::Reverse;

use smallvec::SmallVec;
use tuff_shader_core::Frames;

use super::framebuffer::BoundFramebuffer;
use super::tile_renderer::TileRenderer;
use super::{QueuedDraw, Renderer, tile_renderer};
use crate::base::Fault;
use crate::sm::ExecContext;
use crate::stages::raster::{Bins, TileGrid, batches_in_order};

/// A tile with this many primitives is prefetched, since the CPU cannot foresee the order in which they touch it.
const MANY_PRIMITIVES: usize = 16;
/// Tiles with fewer bin entries than this count as equally busy.
const BUSY_ENTRIES: usize = 512;

#[derive(Default)]
#[repr(align(128))]
pub struct Scratch {
    tile_renderer: tile_renderer::Scratch,
    resolve_frames: Frames,
}

pub(super) fn render(
    exec: &ExecContext,
    renderer: &Renderer,
    queue: &[QueuedDraw],
    framebuffer: &BoundFramebuffer,
    grid: TileGrid,
) -> Result<(), Fault> {
    let guards: SmallVec<[_; 8]> = renderer.workers.iter().map(|worker| worker.bins.read()).collect();
    let bins: SmallVec<[&Bins; 8]> = guards.iter().map(|guard| &**guard).collect();
    let mut tiles: Vec<u32> = if framebuffer.touches_every_tile() {
        (0..grid.count as u32).collect()
    } else {
        bins.iter().flat_map(|bins| bins.touched()).copied().collect()
    };
    tiles.sort_unstable();
    tiles.dedup();
    let entries = |tile: usize| bins.iter().map(|bins| bins.entries(tile)).sum::<usize>();
    // The busiest go first, so that no worker is left alone with one. The rest go down the columns, since a CPU
    // that reads ahead along a row would take lines from the worker of the next tile.
    tiles.sort_by_cached_key(|&tile| {
        (Reverse((entries(tile as usize) / BUSY_ENTRIES).checked_ilog2()), grid.bounds(tile as usize).min[0])
    });
    let primitives: usize = bins.iter().map(|bins| bins.primitive_count()).sum();
    tracing::debug!(target: "hw", draws = queue.len(), primitives, tiles = tiles.len(), "binned; shading the tiles");
    exec.spread(tiles.len(), &|worker, item| {
        let (tile, scratch) = (tiles[item] as usize, &mut *renderer.workers[worker].tiles.lock());
        let bounds = grid.bounds(tile);
        exec.begin_tile(worker, bounds.min);
        framebuffer.clear(bounds);
        if entries(tile) >= MANY_PRIMITIVES {
            framebuffer.prefetch(bounds);
        }
        TileRenderer::new((exec, worker), queue, framebuffer, bounds, &mut scratch.tile_renderer)
            .render(batches_in_order(&bins, tile))?;
        exec.charge(worker, None);
        framebuffer.resolve(&mut scratch.resolve_frames, bounds);
        Ok(())
    })
}
