//! A grid of patches, tessellated more finely near the eye and displaced by a height map.

use super::{PROJECT, Scale, Workload, wavy_texture};
use crate::{Gpu, Graphics, Picture, Stage, vk};

const VERTEX: &str = "layout(location = 0) in vec2 corner;
    layout(location = 0) out vec2 place;
    void main() { place = corner; }";

const CONTROL: &str = "layout(vertices = 4) out;
    layout(location = 0) in vec2 corners[];
    layout(location = 0) out vec2 places[];
    float level(int a, int b) { return mix(24, 6, (corners[a].y + corners[b].y) / 2); }
    void main() {
        places[gl_InvocationID] = corners[gl_InvocationID];
        if (gl_InvocationID == 0) {
            gl_TessLevelOuter = float[](level(0, 2), level(0, 1), level(1, 3), level(2, 3));
            gl_TessLevelInner = float[](level(0, 3), level(0, 3));
        }
    }";

const EVALUATION: &str = "layout(quads, fractional_even_spacing) in;
    layout(binding = 0) uniform sampler2D map;
    layout(location = 0) in vec2 corners[];
    layout(location = 0) out vec3 normal;
    layout(location = 1) out vec2 place;
    float height(vec2 at) { return dot(textureLod(map, at, 0), vec4(0.3, 0.2, 0.15, 0.35)); }
    void main() {
        place = mix(corners[0], corners[3], gl_TessCoord.xy);
        float here = height(place);
        normal = vec3(here - height(place + vec2(0.02, 0)), 0.25, here - height(place + vec2(0, 0.02)));
        vec3 ground = vec3(place.x * 12 - 6, here - 2.4, place.y * 12 + 0.5);
        gl_Position = project(vec3(ground.x, 0.8 * ground.y + 0.6 * ground.z, 0.8 * ground.z - 0.6 * ground.y));
    }";

const FRAGMENT: &str = "layout(binding = 0) uniform sampler2D map;
    layout(location = 0) in vec3 normal;
    layout(location = 1) in vec2 place;
    layout(location = 0) out vec4 color;
    void main() {
        vec3 soil = mix(vec3(0.3, 0.6, 0.2), vec3(0.7, 0.6, 0.5), texture(map, place * 2).r);
        color = vec4(soil * (0.2 + max(dot(normalize(normal), vec3(0.6, 0.8, 0)), 0)), 1);
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let side = scale.length(32);
    let corners = |x, y| {
        [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]]
            .map(|at| at.map(|line: u32| line as f32 / side as f32))
    };
    let shaders = [
        Stage::Vertex.glsl(VERTEX),
        Stage::TessControl.glsl(CONTROL),
        Stage::TessEvaluation.glsl(&format!("{PROJECT}\n{EVALUATION}")),
        Stage::Fragment.glsl(FRAGMENT),
    ];
    let state = Graphics {
        bindings: &[wavy_texture(gpu, scale.length(512), None)],
        vertices: &[gpu
            .buffer(&Picture::from_fn(side, side, corners).texels)
            .vertices(8, &[(vk::Format::R32G32_SFLOAT, 0)])],
        patch_size: 4,
        ..Graphics::new(&shaders).with_depth(vk::CompareOp::LESS)
    };
    Workload::drawing(gpu, &[scale.depth(gpu, 1), scale.color(gpu, 1)], &state, |cmd| {
        // Lavapipe is many times slower, and draws wrongly, if all the patches come in one draw.
        (0..side).for_each(|row| cmd.draw(4 * side * row..4 * side * (row + 1)));
    })
}
