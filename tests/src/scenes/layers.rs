//! Full-screen layers, each turned and scaled, as a compositor or a 2D game draws them.

use super::{Scale, Workload, alpha_blending, textured, wavy_texture};
use crate::{Gpu, Graphics, Stage, vk};

const LAYERS: u32 = 8;

/// From magnified to minified, so that both bilinear and trilinear filtering are measured.
const VERTEX: &str = "layout(push_constant) uniform Layer { float layer; };
    layout(location = 0) out vec2 uv;
    void main() {
        vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
        vec2 axis = vec2(1 + 0.3 * layer, 0.1 * layer);
        uv = mat2(axis, -axis.y, axis.x) * (corner * vec2(1, 0.5625)) + 0.13 * layer;
        gl_Position = vec4(corner * 2 - 1, 0, 1);
    }";

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let shaders = [Stage::Vertex.glsl(VERTEX), textured()];
    let state = Graphics {
        bindings: &[wavy_texture(gpu, scale.length(512), None)],
        topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
        blend: &alpha_blending(),
        ..Graphics::new(&shaders)
    };
    Workload::drawing(gpu, &[scale.color(gpu, 1)], &state, |cmd| {
        for layer in 0..LAYERS {
            cmd.push(0, &(layer as f32));
            cmd.draw(0..4);
        }
    })
}
