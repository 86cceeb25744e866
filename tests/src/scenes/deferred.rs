//! Deferred shading: sRGB and block-compressed textures into float targets, which a second pass lights.

use super::mesh::{Torus, placed, scatter, surface};
use super::pbr::LIGHTING;
use super::{Output, PROJECT, Scale, Workload, full_screen, wavy_texture_of};
use crate::{Binding, Gpu, Graphics, Stage, vk};

const GEOMETRY: &str = "layout(binding = 0) uniform sampler2D albedo_map;
    layout(binding = 1) uniform sampler2D detail_map;
    layout(location = 1) out vec4 normal_and_roughness;
    layout(location = 2) out vec4 position_and_metal;
    void main() {
        vec3 detail = texture(detail_map, uv).rgb;
        color = texture(albedo_map, uv);
        normal_and_roughness = vec4(normalize(normal), 0.4 + 0.5 * detail.r);
        position_and_metal = vec4(position, detail.g);
    }";

const LIGHT: &str = "layout(binding = 0) uniform sampler2D targets[3];
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() {
        vec4 albedo = texture(targets[0], uv), normal = texture(targets[1], uv), position = texture(targets[2], uv);
        color = vec4(lit(position.xyz, normal.xyz, albedo.rgb, normal.w, position.w), 1);
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    use vk::Format;
    let (torus, image) = (Torus::new(gpu, 48, 24), scale.color(gpu, 1).overwritten());
    let targets = [Format::R8G8B8A8_SRGB, Format::R16G16B16A16_SFLOAT, Format::R32G32B32A32_SFLOAT]
        .map(|format| scale.target(gpu, format, 1).cleared([0.2, 0.4, -0.6, 1.0]));
    let geometry_pass = gpu.pass(&[targets[0], targets[1], targets[2], scale.depth(gpu, 1)]);
    let maps = [Format::R8G8B8A8_SRGB, Format::BC1_RGB_UNORM_BLOCK]
        .map(|format| wavy_texture_of(gpu, format, scale.length(1024), None));
    let geometry = geometry_pass.pipeline(&torus.state(&[placed(PROJECT), surface(GEOMETRY)], &maps));

    let sampler = gpu.sampler(vk::Filter::NEAREST, vk::SamplerAddressMode::CLAMP_TO_EDGE, |info| info);
    let inputs = targets.map(|target| Binding::Texture(target.image.view(), sampler));
    let shaders = [full_screen(), Stage::Fragment.glsl(&format!("{LIGHTING}\n{LIGHT}"))];
    let light_pass = gpu.pass(&[image]);
    let light =
        light_pass.pipeline(&Graphics { bindings: &[Binding::Array(&inputs)], ..Graphics::new(&shaders) });
    let frame = gpu.record(|cmd| {
        cmd.bind(&geometry);
        cmd.bind_indices(&torus.indices);
        cmd.render(&geometry_pass, || {
            for object in scatter(24, 0.7) {
                cmd.push(0, &object);
                cmd.draw_bound_indices(torus.indices.len(), 0);
            }
        });
        cmd.bind(&light);
        cmd.render(&light_pass, || cmd.draw(0..3));
    });
    Workload { frame, output: Output::Image(image.image) }
}
