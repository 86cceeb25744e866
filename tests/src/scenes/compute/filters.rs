//! Filters from one storage image to another.

use super::super::COLOR_FORMAT;
use super::{Output, Scale, Workload};
use crate::{Binding, Gpu, Stage};

const IMAGES: &str = "layout(binding = 0, rgba8) readonly uniform image2D source;
    layout(binding = 1, rgba8) writeonly uniform image2D target;
    vec4 clamped(ivec2 at) { return imageLoad(source, clamp(at, ivec2(0), imageSize(source) - 1)); }";

const BLUR: &str = "layout(local_size_x = 8, local_size_y = 8) in;
    const float WEIGHTS[5] = { 0.0625, 0.25, 0.375, 0.25, 0.0625 };
    void main() {
        ivec2 own = ivec2(gl_GlobalInvocationID.xy);
        if (any(greaterThanEqual(own, imageSize(target)))) return;
        vec4 sum = vec4(0);
        for (int y = 0; y < 5; y++)
            for (int x = 0; x < 5; x++) sum += WEIGHTS[x] * WEIGHTS[y] * clamped(own + ivec2(x, y) - 2);
        imageStore(target, own, sum);
    }";

const SOBEL: &str = "layout(local_size_x = 16, local_size_y = 16) in;
    shared float tile[18][18];
    void main() {
        for (uint k = gl_LocalInvocationIndex; k < 18 * 18; k += 256) {
            ivec2 at = ivec2(16 * gl_WorkGroupID.xy + uvec2(k % 18, k / 18)) - 1;
            tile[k / 18][k % 18] = dot(clamped(at).rgb, vec3(0.3, 0.6, 0.1));
        }
        barrier();
        uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
        float rising = tile[y][x + 2] - tile[y + 2][x], falling = tile[y + 2][x + 2] - tile[y][x];
        vec2 slope = vec2(falling + rising, falling - rising)
            + 2 * vec2(tile[y + 1][x + 2] - tile[y + 1][x], tile[y + 2][x + 1] - tile[y][x + 1]);
        ivec2 own = ivec2(gl_GlobalInvocationID.xy);
        if (all(lessThan(own, imageSize(target)))) imageStore(target, own, vec4(abs(slope), length(slope), 1));
    }";

fn filter<'g>(gpu: &'g Gpu, scale: Scale, main: &str, group: u32) -> Workload<'g> {
    let [source, target] = [(); 2].map(|()| scale.target(gpu, COLOR_FORMAT, 1));
    let (width, height, mut random) = (scale.frame_width(), scale.length(720), fastrand::Rng::with_seed(1));
    source.write(0, &(0..width * height).map(|_| random.u32(..)).collect::<Vec<_>>());
    let shader = Stage::Compute.glsl(&format!("{IMAGES}\n{main}"));
    let frame = gpu.record(|cmd| {
        cmd.bind(&gpu.compute(&shader, &[source.view(), target.view()].map(Binding::StorageImage)));
        cmd.dispatch([width.div_ceil(group), height.div_ceil(group), 1]);
    });
    Workload { frame, output: Output::Image(target) }
}

pub fn blur(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    filter(gpu, scale, BLUR, 8)
}

pub fn sobel(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    filter(gpu, scale, SOBEL, 16)
}
