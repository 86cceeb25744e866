//! `a * x + y`: once over more than the caches hold, and again and again over less.

use super::{Output, Scale, Workload, over_buffers, whole_numbers};
use crate::{Binding, Gpu, Stage};

const FLOATS: &str = "layout(local_size_x = 256) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) readonly buffer Y { float y[]; };
    layout(binding = 2) writeonly buffer Z { float z[]; };
    void main() { uint i = gl_GlobalInvocationID.x; if (i < n) z[i] = 3 * x[i] + y[i]; }";

const VECTORS: &str = "layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer X { vec4 x[]; };
    layout(binding = 1) buffer Y { vec4 y[]; };
    void main() {
        for (uint i = gl_GlobalInvocationID.x; i < y.length(); i += 64 * gl_NumWorkGroups.x) y[i] += 3 * x[i];
    }";

pub fn floats(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let count = scale.length(2000).pow(2);
    over_buffers(
        gpu,
        FLOATS,
        &[1, 2, 3].map(|seed| whole_numbers(gpu, seed, count)),
        count,
        [count.div_ceil(256), 1],
    )
}

pub fn vectors(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let [x, y] = [1, 2].map(|seed| whole_numbers(gpu, seed, scale.length(512).pow(2)));
    let frame = gpu.record(|cmd| {
        cmd.fill(&y, 0..y.size as u64, 0);
        cmd.bind(&gpu.compute(&Stage::Compute.glsl(VECTORS), &[x, y].map(Binding::Storage)));
        (0..16).for_each(|_| cmd.dispatch([128, 1, 1]));
    });
    Workload { frame, output: Output::Buffer(y) }
}
