//! Work that comes in small pieces: workgroups of one invocation, and many short dispatches.

use super::{Scale, Workload, in_turn, whole_numbers};
use crate::Gpu;

const BUFFERS: &str = "layout(binding = 0) readonly buffer In { float inputs[]; };
    layout(binding = 1) buffer Out { uint results[]; };";

const SINGLE: [&str; 3] = [
    "results[y * n + x] = uint(3 * inputs[y * n + x] + 1000);",
    "float sum = 0;
    for (uint step = 0; step < 9; step++) sum += inputs[min(y + step / 3, n - 1) * n + min(x + step % 3, n - 1)];
    results[y * n + x] += uint(abs(sum));",
    "uint steps = 0;
    for (uint left = results[y * n + x]; left > 1 && steps < 24; steps++)
        left = (left & 1) == 0 ? left / 2 : 3 * left + 1;
    results[y * n + x] += steps;",
];

/// Each half of the results is made from the other.
const LINKS: [&str; 2] = [
    "results[n + i] = results[i] * 3 + results[(i + 1) % n] + uint(abs(inputs[i]));",
    "results[i] = results[n + i] ^ results[2 * n - 1 - i] >> 3;",
];

pub fn single_invocations(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let n = scale.length(512);
    let sources = SINGLE.map(|body| {
        format!("{BUFFERS}\nvoid main() {{ uint x = gl_GlobalInvocationID.x, y = gl_WorkGroupID.y; {body} }}")
    });
    let buffers = [whole_numbers(gpu, 1, n * n), gpu.zeroed::<u32>((n * n) as usize)];
    in_turn(gpu, &sources.each_ref().map(String::as_str), &buffers, n, [n, n], 1)
}

pub fn chain(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    const N: u32 = 1024;
    let sources = LINKS.map(|body| {
        format!("{BUFFERS}\nlayout(local_size_x = 64) in; void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}")
    });
    let buffers = [whole_numbers(gpu, 1, N), gpu.zeroed::<u32>(2 * N as usize)];
    in_turn(gpu, &sources.each_ref().map(String::as_str), &buffers, N, [N / 64, 1], scale.length(500))
}
