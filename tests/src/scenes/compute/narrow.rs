//! Products of narrow numbers, as inference engines compute them. All sums are exact.

use super::{Scale, Workload, in_turn};
use crate::Gpu;

const F16: [&str; 2] = [
    // Each invocation makes four neighbours in a row, with f16 sums.
    "layout(local_size_x = 16, local_size_y = 4) in;
    layout(binding = 0) readonly buffer A { f16vec4 a[]; };
    layout(binding = 1) readonly buffer B { f16vec4 b[]; };
    layout(binding = 2) buffer C { vec4 c[]; };
    void main() {
        uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, pitch = n / 4;
        f16vec4 sum = f16vec4(0);
        for (uint k = 0; k < pitch; k++) {
            uint row = 4 * k * pitch + x;
            sum += f16mat4(b[row], b[row + pitch], b[row + 2 * pitch], b[row + 3 * pitch]) * a[y * pitch + k];
        }
        c[y * pitch + x] = vec4(sum);
    }",
    // The same, from packed words and with f32 sums.
    "layout(local_size_x = 16, local_size_y = 4) in;
    layout(binding = 0) readonly buffer A { uint a[]; };
    layout(binding = 1) readonly buffer B { uvec2 b[]; };
    layout(binding = 2) buffer C { vec4 c[]; };
    vec4 widen(uvec2 words) { return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y)); }
    void main() {
        uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, pitch = n / 4;
        vec4 sum = c[y * pitch + x];
        for (uint k = 0; k < n; k += 2) {
            vec2 factors = unpackHalf2x16(a[(y * n + k) / 2]);
            sum += factors.x * widen(b[k * pitch + x]) + factors.y * widen(b[(k + 1) * pitch + x]);
        }
        c[y * pitch + x] = sum;
    }",
];

const QUANTISED: [&str; 2] = [
    // A workgroup sums one row of 4-bit weights, in blocks of 32 with a scale each.
    "layout(local_size_x = 32) in;
    struct Block { float16_t scale; uint16_t nibbles[8]; };
    layout(binding = 0) readonly buffer A { Block blocks[]; };
    layout(binding = 1) readonly buffer B { vec4 inputs[]; };
    layout(binding = 2) buffer C { float c[]; };
    shared float sums[32];
    void main() {
        uint own = gl_LocalInvocationID.x;
        float sum = 0;
        for (uint piece = own; piece < n / 4; piece += 32) {
            uint block = gl_WorkGroupID.x * (n / 32) + piece / 8;
            uvec4 weights = uvec4(blocks[block].nibbles[piece % 8]) >> uvec4(0, 4, 8, 12) & 15;
            sum += float(blocks[block].scale) * dot(vec4(weights) - 8, inputs[piece]);
        }
        sums[own] = sum;
        for (uint width = 16; width > 0; width /= 2) {
            barrier();
            if (own < width) sums[own] += sums[own + width];
        }
        if (own == 0) c[gl_WorkGroupID.x] = sums[0];
    }",
    // An invocation sums 32 pieces of a row of 8-bit weights, with 8-bit inputs.
    "layout(local_size_x = 32) in;
    layout(binding = 0) readonly buffer A { i8vec4 weights[]; };
    layout(binding = 1) readonly buffer B { i8vec4 inputs[]; };
    layout(binding = 2) buffer C { float c[]; };
    void main() {
        int sum = 0;
        for (uint piece = gl_LocalInvocationID.x; piece < n / 8; piece += 32) {
            ivec4 products = ivec4(weights[gl_WorkGroupID.x * (n / 8) + piece]) * ivec4(inputs[piece]);
            sum += products.x + products.y + products.z + products.w;
        }
        if (sum > 0) atomicAdd(c[gl_WorkGroupID.x], float(sum & 255));
    }",
];

pub fn halves(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (n, mut random) = (scale.length(512), fastrand::Rng::with_seed(1));
    let mut matrix = || {
        let number = |_| half::f16::from(random.i8(-2..=2)).to_bits();
        gpu.buffer(&(0..n * n).map(number).collect::<Vec<_>>())
    };
    let buffers = [matrix(), matrix(), gpu.zeroed::<f32>((n * n) as usize)];
    in_turn(gpu, &F16, &buffers, n, [n / 64, n / 4], 1)
}

pub fn quantised(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (n, mut random) = (scale.length(2048), fastrand::Rng::with_seed(1));
    let word =
        |index| if index % 9 == 0 { half::f16::from(random.u8(1..4)).to_bits() } else { random.u16(..) };
    let weights: Vec<u16> = (0..n * n / 32 * 9).map(word).collect();
    let inputs: Vec<f32> = (0..n).map(|_| random.i8(..).into()).collect();
    let buffers = [gpu.buffer(&weights), gpu.buffer(&inputs), gpu.zeroed::<f32>(n as usize)];
    in_turn(gpu, &QUANTISED, &buffers, n, [n, 1], 1)
}
