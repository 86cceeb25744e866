//! Particles add their mass to a grid with float atomics. The masses are whole numbers, so any order gives one sum.

use super::{Scale, Workload, in_turn};
use crate::Gpu;

const SPLATS: [&str; 2] = [
    // To the 3x3 cells around each.
    "for (uint y = 0; y < 3; y++) for (uint x = 0; x < 3; x++)
        atomicAdd(grid[(cell.y + y) * n + cell.x + x], particle.z * float((1 + x % 2) * (1 + y % 2)));",
    // To a coarse histogram, and to one total.
    "atomicAdd(grid[cell.x / 16], particle.z);
    atomicAdd(grid[n], particle.w);",
];

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (n, count, mut random) = (scale.length(256), scale.length(1 << 17), fastrand::Rng::with_seed(1));
    let particle = |_| [n - 2, n - 2, 4, 2].map(|limit| random.u32(..limit) as f32);
    let sources = SPLATS.map(|body| {
        format!(
            "layout(local_size_x = 128) in;
            layout(binding = 0) readonly buffer In {{ vec4 particles[]; }};
            layout(binding = 1) buffer Out {{ float grid[]; }};
            void main() {{
                vec4 particle = particles[gl_GlobalInvocationID.x];
                uvec2 cell = uvec2(particle.xy);
                {body}
            }}"
        )
    });
    let particles = gpu.buffer(&(0..count).map(particle).collect::<Vec<_>>());
    let buffers = [particles, gpu.zeroed::<f32>((n * n) as usize)];
    in_turn(gpu, &sources.each_ref().map(String::as_str), &buffers, n, [count / 128, 1], 1)
}
