//! A depth-only pass from the light, then the view with nine filtered comparisons for each pixel.

use super::mesh::{Torus, placed, scatter, surface};
use super::{Output, PROJECT, Scale, Workload};
use crate::{Binding, Commands, Gpu, ImageDesc, vk};

const FROM_LIGHT: &str =
    "vec4 project(vec3 p) { return vec4((p.xy + vec2(0.3, 0.5) * (p.z - 6)) / 11, p.z / 24, 1); }";

const FRAGMENT: &str = "layout(binding = 0) uniform sampler2DShadow map;
    void main() {
        vec3 at = project(position).xyz * vec3(0.5, 0.5, 1) + vec3(0.5, 0.5, -0.004);
        vec2 texel = 1.0 / textureSize(map, 0);
        float light = 0;
        for (int y = -1; y <= 1; y++) {
            for (int x = -1; x <= 1; x++) {
                light += texture(map, at + vec3(vec2(x, y) * texel, 0)) / 9;
            }
        }
        color = vec4(vec3(0.9, 0.8, 0.6) * (0.2 + light * max(dot(normalize(normal), vec3(0.26, 0.43, -0.86)), 0)), 1);
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (torus, image, side) = (Torus::new(gpu, 48, 24), scale.color(gpu, 1), scale.length(2048));
    let map = gpu.image(ImageDesc::new(vk::Format::D32_SFLOAT, side, side));
    let sampler = gpu.sampler(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE, |info| {
        info.compare_enable(true).compare_op(vk::CompareOp::LESS_OR_EQUAL)
    });
    let (light_pass, view_pass) =
        (gpu.pass(&[map.cleared_depth(1.0, 0)]), gpu.pass(&[scale.depth(gpu, 1), image]));
    let casting = light_pass.pipeline(&torus.state(&[placed(FROM_LIGHT)], &[]));
    let shaders = [placed(PROJECT), surface(&format!("{FROM_LIGHT}\n{FRAGMENT}"))];
    let receiving = view_pass.pipeline(&torus.state(&shaders, &[Binding::Texture(map.view(), sampler)]));
    let draw = |cmd: &Commands| {
        for object in scatter(32, 0.6) {
            cmd.push(0, &object);
            cmd.draw_bound_indices(torus.indices.len(), 0);
        }
    };
    let frame = gpu.record(|cmd| {
        cmd.bind_indices(&torus.indices);
        for (pass, pipeline) in [(&light_pass, &casting), (&view_pass, &receiving)] {
            cmd.bind(pipeline);
            cmd.render(pass, || draw(cmd));
        }
    });
    Workload { frame, output: Output::Image(image.image) }
}
