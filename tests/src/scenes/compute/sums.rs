//! A reduction and a scan, which are mostly barriers and shared memory.

use super::{Output, Scale, Workload, over_buffers, whole_numbers};
use crate::{Binding, Gpu, Stage};

const BINS: usize = 128;

const REDUCE: &str = "layout(local_size_x = 256) in;
    layout(binding = 0) readonly buffer In { uint words[]; };
    layout(binding = 1) buffer Out { uint totals[128]; };
    shared uint sums[256];
    void main() {
        uint me = gl_LocalInvocationIndex, first = 512 * gl_WorkGroupID.x + me;
        sums[me] = (words[first] >> 16) + (words[first + 256] >> 16);
        barrier();
        for (uint reach = 128; reach > 0; reach /= 2) {
            if (me < reach) sums[me] += sums[me + reach];
            barrier();
        }
        if (me == 0) atomicAdd(totals[gl_WorkGroupID.x % 128], sums[0]);
    }";

/// Blelloch's scan of each block of 256 words.
const SCAN: &str = "layout(local_size_x = 128) in;
    layout(binding = 0) readonly buffer In { uint words[]; };
    layout(binding = 1) writeonly buffer Out { uint prefixes[]; };
    shared uint sums[256];
    void main() {
        uint me = gl_LocalInvocationIndex, i = gl_GlobalInvocationID.x, step = 1;
        sums[2 * me] = words[2 * i];
        sums[2 * me + 1] = words[2 * i + 1];
        for (uint count = 128; count > 0; count /= 2, step *= 2) {
            barrier();
            if (me < count) sums[step * (2 * me + 2) - 1] += sums[step * (2 * me + 1) - 1];
        }
        if (me == 0) sums[255] = 0;
        for (uint count = 1; count < 256; count *= 2) {
            step /= 2;
            barrier();
            if (me < count) {
                uint left = step * (2 * me + 1) - 1, right = left + step, earlier = sums[left];
                sums[left] = sums[right];
                sums[right] += earlier;
            }
        }
        barrier();
        prefixes[2 * i] = sums[2 * me];
        prefixes[2 * i + 1] = sums[2 * me + 1];
    }";

pub fn reduce(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let count = 2 * scale.length(1024).pow(2);
    let (words, totals) = (whole_numbers(gpu, 1, count), gpu.zeroed::<u32>(BINS));
    let frame = gpu.record(|cmd| {
        cmd.fill(&totals, 0..totals.size as u64, 0);
        cmd.bind(&gpu.compute(&Stage::Compute.glsl(REDUCE), &[words, totals].map(Binding::Storage)));
        cmd.dispatch([count / 512, 1, 1]);
    });
    Workload { frame, output: Output::Buffer(totals) }
}

pub fn scan(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let count = scale.length(1024).pow(2);
    over_buffers(gpu, SCAN, &[1, 2].map(|seed| whole_numbers(gpu, seed, count)), count, [count / 256, 1])
}
