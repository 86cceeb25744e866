//! The pixel phase: each worker takes a tile, and clears, shades and resolves it while it is in the cache.

use smallvec::SmallVec;
use tuff_shader_core::Frames;

use super::framebuffer::BoundFramebuffer;
use super::{QueuedDraw, Renderer};
use crate::Fault;
use crate::fragment::{FragmentStage, Work};
use crate::raster::{Bins, Bounds, Primitive, TileGrid, WarpList, primitives_in_order};
use crate::units::Units;

#[derive(Default)]
#[repr(align(128))]
pub struct Scratch {
    warps: WarpList,
    work: Work,
    resolve_frames: Frames,
}

pub(super) fn render(
    units: &Units,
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
    let primitives: usize = bins.iter().map(|bins| bins.primitive_count()).sum();
    tracing::debug!(target: "hw", draws = queue.len(), primitives, tiles = tiles.len(), "binned; shading the tiles");
    units.spread(tiles.len(), &|worker, item| {
        let (tile, scratch) = (tiles[item] as usize, &mut *renderer.workers[worker].tiles.lock());
        let bounds = grid.bounds(tile);
        units.begin_tile(worker, bounds);
        framebuffer.clear(bounds);
        shade((units, worker), queue, framebuffer, bounds, primitives_in_order(&bins, tile), scratch)?;
        units.charge(worker, None);
        framebuffer.resolve(&mut scratch.resolve_frames, bounds);
        Ok(())
    })
}

fn shade<'a>(
    core: (&Units, usize),
    queue: &[QueuedDraw],
    framebuffer: &BoundFramebuffer,
    tile: Bounds,
    primitives: impl Iterator<Item = &'a Primitive>,
    Scratch { warps, work, .. }: &mut Scratch,
) -> Result<(), Fault> {
    let mut primitives = primitives.peekable();
    while let Some(&&Primitive { draw, layer, .. }) = primitives.peek() {
        let (_, stage): &(_, FragmentStage) =
            queue[draw as usize].pipeline.back_end.as_ref().expect("a draw that discards bins nothing");
        core.0.charge(core.1, Some(draw));
        framebuffer.aim(&mut work.targets, layer);
        while !warps.is_full()
            && let Some(primitive) = primitives.next_if(|next| next.draw == draw && next.layer == layer)
        {
            warps.rasterise(primitive, tile, stage.samples, stage.enabled_samples);
        }
        // SAFETY: the stage was made for this pass's attachments, which are padded to hold any warp of the area in
        // any of its layers. The bins are locked, and all these warps are of this draw.
        unsafe { stage.shade(core, warps, work) }
            .map_err(|fault| queue[draw as usize].origin.blame(fault))?;
    }
    Ok(())
}
