//! The multisampled planes that stand in for a single-sampled view while a pass draws to it with more samples.

use std::sync::Arc;

use parking_lot::Mutex;
use tuff_spec::layout::{ImageLayout, Surface, Tiling};
use tuff_spec::limits::RESOURCE_BYTES;

use super::memory::too_large;
use crate::error::Result;
use crate::gpu::{Allocation, Gpu};

/// Each is made when a pass first needs it, and lasts as long as the view.
pub struct TransientPlanes {
    gpu: Arc<Gpu>,
    planes: Mutex<Vec<(Surface, Allocation)>>,
}

impl TransientPlanes {
    pub(super) fn new(gpu: Arc<Gpu>) -> TransientPlanes {
        TransientPlanes { gpu, planes: Mutex::default() }
    }

    /// A surface like one of the view's own, but for its samples.
    pub fn like(
        &self,
        &Surface { format, extent: [width, height, layers], .. }: &Surface,
        samples: u8,
    ) -> Result<Surface> {
        let mut planes = self.planes.lock();
        if let Some((known, _)) =
            planes.iter().find(|(known, _)| (known.format, known.samples) == (format, samples))
        {
            return Ok(*known);
        }
        let (extent, layers) = ([width, height, 1], layers as u16);
        let layout = ImageLayout { format, tiling: Tiling::Optimal, extent, layers, levels: 1, samples };
        if !layout.is_within_limits() {
            return Err(too_large(layout.size(), "maxResourceSize", RESOURCE_BYTES));
        }
        let memory = self.gpu.allocate_whole(layout.size())?;
        let surface = layout.surfaces(memory.address()).next().unwrap_or_default();
        planes.push((surface, memory));
        Ok(surface)
    }
}
