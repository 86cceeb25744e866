//! A frame as a game engine draws it: thousands of small objects with changing materials, a sky, then glass.

use super::mesh::{Torus, placed, scatter, surface};
use super::{Output, PROJECT, Scale, Workload, alpha_blending, full_screen, textured, wavy_texture};
use crate::{Commands, Gpu, Graphics, Pipeline, vk};

const DRAWS: u32 = 5000;
const DRAWS_PER_MATERIAL: usize = 10;

/// What each of the pipelines does to the texture's colour.
const FINISHES: [&str; 3] = [
    "base * (0.3 + light)",
    "base * (0.2 + light) + pow(max(dot(reflect(normalize(position), n), sun), 0), 16)",
    "mix(base.bgr * light, vec3(0.2, 0.4, 0.6), smoothstep(3, 9, position.z))",
];

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (torus, image) = (Torus::new(gpu, 8, 4), scale.color(gpu, 1));
    let pass = gpu.pass(&[scale.depth(gpu, 1), image]);
    let textures = [64, 128, 256, 512].map(|side| [wavy_texture(gpu, side, None)]);
    let material = |finish: &str, is_glass: bool| {
        let shader = surface(&format!(
            "layout(binding = 0) uniform sampler2D picture;
            void main() {{
                vec3 base = texture(picture, uv * 0.1).rgb, n = normalize(normal), sun = vec3(0.48, 0.6, -0.64);
                float light = max(dot(n, sun), 0);
                color = vec4({finish}, 0.5);
            }}"
        ));
        let (shaders, blend) = ([placed(PROJECT), shader], alpha_blending());
        let mut state = torus.state(&shaders, &textures[0]);
        if is_glass {
            (state.blend, state.depth_stencil.depth_write_enable) = (&blend, vk::FALSE);
        }
        let pipeline = pass.pipeline(&state);
        textures.each_ref().map(|bindings| pipeline.with_bindings(bindings))
    };
    let opaque = FINISHES.map(|finish| material(finish, false));
    let glass = material(FINISHES[0], true);
    let shaders = [full_screen(), textured()];
    let sky = Graphics { bindings: &textures[3], ..Graphics::new(&shaders) };
    let sky = pass.pipeline(&sky.with_depth(vk::CompareOp::LESS_OR_EQUAL));

    let objects = scatter(scale.length(DRAWS), 0.04);
    let (solid, clear) = objects.split_at(objects.len() * 9 / 10);
    let draw = |cmd: &Commands, objects: &[[f32; 8]], materials: &[Pipeline]| {
        for (group, material) in objects.chunks(DRAWS_PER_MATERIAL).zip(materials.iter().cycle()) {
            cmd.bind(material);
            for object in group {
                cmd.push(0, object);
                cmd.draw_bound_indices(torus.indices.len(), 0);
            }
        }
    };
    let frame = gpu.record(|cmd| {
        cmd.bind_indices(&torus.indices);
        cmd.render(&pass, || {
            draw(cmd, solid, opaque.as_flattened());
            cmd.bind(&sky);
            cmd.draw(0..3);
            draw(cmd, clear, &glass);
        });
    });
    Workload { frame, output: Output::Image(image.image) }
}
