//! The textbook matrix product, with tiles of 16x16 in shared memory.

use super::{Output, Scale, Workload};
use crate::{Binding, Gpu, Stage};

const TILE: u32 = 16;

const SHADER: &str = "layout(local_size_x = 16, local_size_y = 16) in;
    layout(binding = 0) readonly buffer A { float a[]; };
    layout(binding = 1) readonly buffer B { float b[]; };
    layout(binding = 2) writeonly buffer C { float c[]; };
    layout(push_constant) uniform Size { uint n; };
    shared float tile_a[16][16], tile_b[16][16];
    void main() {
        uvec2 local = gl_LocalInvocationID.xy, global = gl_GlobalInvocationID.xy;
        float sum = 0;
        for (uint start = 0; start < n; start += 16) {
            tile_a[local.y][local.x] = a[global.y * n + start + local.x];
            tile_b[local.y][local.x] = b[(start + local.y) * n + global.x];
            barrier();
            for (uint k = 0; k < 16; k++) sum += tile_a[local.y][k] * tile_b[k][local.x];
            barrier();
        }
        c[global.y * n + global.x] = sum;
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let side = scale.length(512);
    // Small integers keep every sum exact, fused or not.
    let mut random = fastrand::Rng::with_seed(1);
    let matrices =
        [(); 3].map(|()| gpu.buffer(&(0..side * side).map(|_| f32::from(random.i8(..))).collect::<Vec<_>>()));
    let frame = gpu.record(|cmd| {
        cmd.bind(&gpu.compute(&Stage::Compute.glsl(SHADER), &matrices.map(Binding::Storage)));
        cmd.push(0, &side);
        cmd.dispatch([side / TILE, side / TILE, 1]);
    });
    Workload { frame, output: Output::Buffer(matrices[2]) }
}
