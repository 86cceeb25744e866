//! The pull of every body on every other.

use super::{Scale, Workload, over_buffers, whole_numbers};
use crate::Gpu;

const BUFFERS: &str = "layout(binding = 0) readonly buffer In { vec4 bodies[]; };
    layout(binding = 1) writeonly buffer Out { vec4 pulls[]; };";

const TILED: &str = "layout(local_size_x = 256) in;
    shared vec4 tile[256];
    void main() {
        vec3 own = bodies[gl_GlobalInvocationID.x].xyz, pull = vec3(0);
        for (uint start = 0; start < n; start += 256) {
            tile[gl_LocalInvocationIndex] = bodies[start + gl_LocalInvocationIndex];
            barrier();
            for (uint k = 0; k < 256; k++) {
                vec3 way = tile[k].xyz - own;
                float nearness = inversesqrt(dot(way, way) + 10);
                pull += way * (tile[k].w * nearness * nearness * nearness);
            }
            barrier();
        }
        pulls[gl_GlobalInvocationID.x] = vec4(pull, 0);
    }";

const DIRECT: &str = "layout(local_size_x = 64) in;
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i >= n) return;
        vec3 own = bodies[i].xyz, pull = vec3(0);
        for (uint k = 0; k < n; k++) {
            if (k == i) continue;
            vec3 way = bodies[k].xyz - own;
            float square = dot(way, way) + 10;
            pull += way * bodies[k].w / (square * sqrt(square));
        }
        pulls[i] = vec4(pull, 0);
    }";

fn pulls<'g>(gpu: &'g Gpu, main: &str, count: u32, group: u32) -> Workload<'g> {
    let buffers = [1, 2].map(|seed| whole_numbers(gpu, seed, 4 * count));
    over_buffers(gpu, &format!("{BUFFERS}\n{main}"), &buffers, count, [count.div_ceil(group), 1])
}

pub fn tiled(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    pulls(gpu, TILED, scale.length(4096), 256)
}

pub fn direct(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    pulls(gpu, DIRECT, scale.length(3000), 64)
}
