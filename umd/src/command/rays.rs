//! The commands that launch ray tracing pipelines.

use ash::vk::StridedDeviceAddressRegionKHR as Region;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::LAUNCH_INVOCATIONS;
use tuff_spec::packet::{BindPoint, Launch, ShaderTable, TraceRays};

use super::Recorder;
use crate::error::{Result, misuse, require};

fn launch(generation: &Region, tables: [&Region; 3], size: [u32; 3]) -> Launch {
    let [miss, hit, callable] =
        tables.map(|it| ShaderTable { address: it.device_address, size: it.size, stride: it.stride });
    Launch {
        ray_generation: Range { address: generation.device_address, size: generation.size },
        miss,
        hit,
        callable,
        size,
    }
}

impl Recorder {
    fn push_launch(&mut self, packet: TraceRays) -> Result {
        self.require_outside_pass()?;
        let (sets, flags) =
            self.state.ray_pipeline.ok_or_else(|| misuse!("no ray tracing pipeline is bound"))?;
        self.state.require_sets(BindPoint::RayTracing, sets)?;
        self.stream.push(TraceRays { flags, ..packet });
        self.dispatches += 1;
        Ok(())
    }

    pub fn trace_rays(
        &mut self,
        generation: &Region,
        miss: &Region,
        hit: &Region,
        callable: &Region,
        (width, (height, depth)): (u32, (u32, u32)),
    ) -> Result {
        let size = [width, height, depth];
        require!(
            size.into_iter().fold(1, u32::saturating_mul) <= LAUNCH_INVOCATIONS,
            "a launch has at most {LAUNCH_INVOCATIONS} rays, not {size:?}"
        );
        self.push_launch(TraceRays {
            launch: launch(generation, [miss, hit, callable], size),
            ..TraceRays::default()
        })
    }

    pub fn trace_rays_indirect(
        &mut self,
        generation: &Region,
        miss: &Region,
        hit: &Region,
        callable: &Region,
        address: u64,
    ) -> Result {
        let launch = launch(generation, [miss, hit, callable], [0; 3]);
        self.push_launch(TraceRays { launch, size_address: address, ..TraceRays::default() })
    }

    pub fn trace_rays_indirect2(&mut self, address: u64) -> Result {
        self.push_launch(TraceRays { launch_address: address, ..TraceRays::default() })
    }
}
