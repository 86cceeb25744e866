//! A textured plane that runs from under the eye to the horizon, where anisotropic filtering works hardest.

use super::{PROJECT, Scale, Workload, textured, wavy_texture};
use crate::{Gpu, Graphics, Stage, vk};

const VERTEX: &str = "layout(location = 0) out vec2 uv;
    void main() {
        vec2 ground = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * vec2(80, 40) - vec2(40, 1);
        uv = mat2(0.4, 0.1, -0.1, 0.4) * ground;
        gl_Position = project(vec3(ground.x, 0.4 * ground.y - 1, ground.y + 0.4));
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let shaders = [Stage::Vertex.glsl(&format!("{PROJECT}\n{VERTEX}")), textured()];
    let state = Graphics {
        bindings: &[wavy_texture(gpu, scale.length(1024), Some(16.0))],
        topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
        ..Graphics::new(&shaders)
    };
    Workload::drawing(gpu, &[scale.color(gpu, 1)], &state, |cmd| cmd.draw(0..4))
}
