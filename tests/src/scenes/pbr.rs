//! Physically based shading: four textures, normal mapping and four lights.

use super::mesh::{Torus, placed, scatter, surface};
use super::{PROJECT, Scale, Workload, wavy_texture};
use crate::Gpu;

/// The light that four lamps make a surface send to the eye.
pub(super) const LIGHTING: &str =
    "vec3 lit(vec3 position, vec3 n, vec3 albedo, float roughness, float metal) {
        vec3 v = normalize(-position), f0 = mix(vec3(0.04), albedo, metal), sum = albedo * 0.03;
        float a2 = pow(roughness, 4), k = (roughness + 1) * (roughness + 1) / 8, nv = max(dot(n, v), 0.01);
        for (int i = 0; i < 4; i++) {
            vec3 to_light = vec3((i & 1) * 8 - 4, (i >> 1) * 6 - 2, 0.5) - position;
            vec3 l = normalize(to_light), h = normalize(l + v);
            float nl = max(dot(n, l), 0), nh = max(dot(n, h), 0), d = nh * nh * (a2 - 1) + 1;
            vec3 f = f0 + (1 - f0) * pow(1 - clamp(dot(h, v), 0, 1), 5);
            vec3 specular = f * a2 / (3.1416 * d * d) / (4 * (nl * (1 - k) + k) * (nv * (1 - k) + k));
            sum += ((1 - f) * (1 - metal) * albedo / 3.1416 + specular) * nl * 60 / dot(to_light, to_light);
        }
        return pow(sum / (sum + 1), vec3(1 / 2.2));
    }";

const MATERIAL: &str = "layout(binding = 0) uniform sampler2D albedo_map;
    layout(binding = 1) uniform sampler2D normal_map;
    layout(binding = 2) uniform sampler2D roughness_map;
    layout(binding = 3) uniform sampler2D occlusion_map;
    void main() {
        vec3 n = normalize(normal), t = normalize(cross(n, vec3(0.1, 1, 0.2)));
        vec2 bump = texture(normal_map, uv).xy * 0.4 - 0.2, rough = texture(roughness_map, uv).xy;
        n = normalize(n + t * bump.x + cross(n, t) * bump.y);
        vec3 albedo = texture(albedo_map, uv).rgb * (0.6 + 0.4 * texture(occlusion_map, uv).r);
        color = vec4(lit(position, n, albedo, 0.4 + 0.5 * rough.x, rough.y), 1);
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let torus = Torus::new(gpu, 48, 24);
    let shaders = [placed(PROJECT), surface(&format!("{LIGHTING}\n{MATERIAL}"))];
    let bindings = [1024, 1024, 512, 256].map(|side| wavy_texture(gpu, scale.length(side), None));
    Workload::drawing(
        gpu,
        &[scale.depth(gpu, 1), scale.color(gpu, 1)],
        &torus.state(&shaders, &bindings),
        |cmd| {
            cmd.bind_indices(&torus.indices);
            for object in scatter(24, 0.7) {
                cmd.push(0, &object);
                cmd.draw_bound_indices(torus.indices.len(), 0);
            }
        },
    )
}
