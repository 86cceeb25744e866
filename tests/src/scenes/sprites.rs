//! Particles: a geometry shader turns each point into a blended, textured square.

use super::{Scale, Workload, alpha_blending, textured, wavy_texture};
use crate::{Gpu, Graphics, Stage, vk};

const VERTEX: &str = "layout(location = 0) in vec4 random;
    layout(location = 0) out vec4 sprite;
    void main() { sprite = vec4(random.xy * 2 - 1, 0.003 + 0.005 * random.z, random.w); }";

const GEOMETRY: &str = "layout(points) in;
    layout(triangle_strip, max_vertices = 4) out;
    layout(location = 0) in vec4 sprite[];
    layout(location = 0) out vec2 uv;
    void main() {
        for (int i = 0; i < 4; i++) {
            vec2 corner = vec2(i & 1, i >> 1) * 2 - 1;
            gl_Position = vec4(sprite[0].xy + corner * vec2(1, 1.78) * sprite[0].z, 0, 1);
            uv = sprite[0].ww + corner / 32;
            EmitVertex();
        }
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let count = scale.length(50_000);
    let mut random = fastrand::Rng::with_seed(1);
    let sprites: Vec<_> = (0..count).map(|_| [(); 4].map(|()| random.f32())).collect();
    let shaders = [Stage::Vertex.glsl(VERTEX), Stage::Geometry.glsl(GEOMETRY), textured()];
    let state = Graphics {
        bindings: &[wavy_texture(gpu, 128, None)],
        vertices: &[gpu.vec4s(&sprites)],
        topology: vk::PrimitiveTopology::POINT_LIST,
        blend: &alpha_blending(),
        ..Graphics::new(&shaders)
    };
    Workload::drawing(gpu, &[scale.color(gpu, 1)], &state, |cmd| cmd.draw(0..count))
}
