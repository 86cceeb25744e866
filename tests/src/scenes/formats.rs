//! Objects whose textures are in RGBA16F, in BC7, or in both.

use super::mesh::{Torus, placed, scatter, surface};
use super::{Output, PROJECT, Scale, Workload, wavy_texture_of};
use crate::{Gpu, vk};

const COLORS: [&str; 3] = [
    "texture(light_map, uv * 0.5) * (0.5 + 0.5 * texture(light_map, normal.xy * 0.1))",
    "texture(albedo_map, uv * 0.5) * (0.5 + 0.5 * texture(albedo_map, uv.yx * 0.3))",
    "texture(albedo_map, uv * 0.5) * (0.5 + 0.5 * texture(light_map, uv * 0.2))",
];

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (torus, image) = (Torus::new(gpu, 48, 24), scale.color(gpu, 1));
    let pass = gpu.pass(&[scale.depth(gpu, 1), image]);
    let maps = [vk::Format::R16G16B16A16_SFLOAT, vk::Format::BC7_UNORM_BLOCK]
        .map(|format| wavy_texture_of(gpu, format, scale.length(1024), None));
    let pipelines = COLORS.map(|color| {
        let shader = surface(&format!(
            "layout(binding = 0) uniform sampler2D light_map;
            layout(binding = 1) uniform sampler2D albedo_map;
            void main() {{ color = {color}; }}"
        ));
        pass.pipeline(&torus.state(&[placed(PROJECT), shader], &maps))
    });
    let frame = torus.record_copies(gpu, &pass, &scatter(24, 0.7), &pipelines);
    Workload { frame, output: Output::Image(image.image) }
}
