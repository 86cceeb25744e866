//! Ray marching through a distance field, in loops that each pixel leaves at its own turn.

use super::{Scale, Workload, full_screen};
use crate::{Gpu, Graphics, Stage};

const FRAGMENT: &str = "layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    float field(vec3 p) {
        vec3 cell = vec3(mod(p.x, 2) - 1, p.y, mod(p.z, 2) - 1), box = abs(cell) - vec3(0.3, 0.6, 0.3);
        float pillar = length(max(box, 0)) - 0.08, ball = length(cell - vec3(0, 0.9, 0)) - 0.35;
        return min(min(pillar, ball), p.y + 0.6);
    }
    void main() {
        vec3 eye = vec3(0.1, 2.2, 0), ray = normalize(vec3((uv - vec2(0.5, 0.1)) * vec2(1.78, -1), 1.2));
        float t = 0, d = 1;
        for (int turn = 0; turn < 64 && d > 0.002 && t < 24; turn++) {
            d = field(eye + ray * t);
            t += d;
        }
        color = vec4(0.6, 0.7, 0.9, 1);
        if (t < 24) {
            vec3 p = eye + ray * t;
            vec2 e = vec2(0.02, 0);
            vec3 n = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p));
            color.rgb = mix(vec3(0.9, 0.7, 0.5) * (0.3 + 0.7 * max(dot(n, vec3(0.5, 0.7, -0.5)), 0)), color.rgb, t / 24);
        }
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let shaders = [full_screen(), Stage::Fragment.glsl(FRAGMENT)];
    Workload::drawing(gpu, &[scale.color(gpu, 1)], &Graphics::new(&shaders), |cmd| cmd.draw(0..3))
}
