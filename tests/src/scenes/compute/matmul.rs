//! Matrix products with tiles in shared memory: the textbook one, and one whose threads each hold a block.

use super::{Scale, Workload, over_buffers, whole_numbers};
use crate::Gpu;

const TILED: &str = "layout(local_size_x = 16, local_size_y = 16) in;
    layout(binding = 0) readonly buffer A { float a[]; };
    layout(binding = 1) readonly buffer B { float b[]; };
    layout(binding = 2) writeonly buffer C { float c[]; };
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

const BLOCKED: &str = "layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0) readonly buffer A { vec4 a[]; };
    layout(binding = 1) readonly buffer B { vec4 b[]; };
    layout(binding = 2) writeonly buffer C { vec4 c[]; };
    shared vec4 tile_a[32][8], tile_b[32][8];
    void main() {
        uint x = gl_LocalInvocationID.x, y = 4 * gl_LocalInvocationID.y, pitch = n / 4;
        uint column = gl_GlobalInvocationID.x, row = 4 * gl_GlobalInvocationID.y;
        vec4 sums[4] = { vec4(0), vec4(0), vec4(0), vec4(0) };
        for (uint start = 0; start < n; start += 32) {
            for (uint r = 0; r < 4; r++) {
                tile_a[y + r][x] = a[(row + r) * pitch + start / 4 + x];
                tile_b[y + r][x] = b[(start + y + r) * pitch + column];
            }
            barrier();
            for (uint k = 0; k < 8; k++) {
                mat4 block = mat4(tile_b[4 * k][x], tile_b[4 * k + 1][x], tile_b[4 * k + 2][x], tile_b[4 * k + 3][x]);
                for (uint r = 0; r < 4; r++) sums[r] += block * tile_a[y + r][k];
            }
            barrier();
        }
        for (uint r = 0; r < 4; r++) c[(row + r) * pitch + column] = sums[r];
    }";

fn product<'g>(gpu: &'g Gpu, source: &str, side: u32, tile: u32) -> Workload<'g> {
    over_buffers(
        gpu,
        source,
        &[1, 2, 3].map(|seed| whole_numbers(gpu, seed, side * side)),
        side,
        [side / tile; 2],
    )
}

pub fn tiled(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    product(gpu, TILED, scale.length(512), 16)
}

pub fn blocked(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    product(gpu, BLOCKED, scale.length(384), 32)
}
