//! Full-screen layers, each turned and scaled, as a compositor or a 2D game draws them.

use super::{SKY, Scale, Workload, alpha_blending, textured, wavy_texture, wavy_texture_of};
use crate::{Gpu, Graphics, Stage, blending, vk};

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

/// Many small panels from an sRGB atlas, tinted and with premultiplied alpha, as a user interface draws them.
pub fn panels(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let vertex = Stage::Vertex.glsl(
        "layout(location = 0) in vec4 random;
        layout(location = 0) out vec2 uv;
        layout(location = 1) out vec4 tint;
        void main() {
            vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1), size = 0.03 + 0.2 * random.zw;
            uv = random.wz + corner * size * vec2(0.625, 0.35);
            tint = random * 0.5 + 0.3;
            gl_Position = vec4(random.xy * 2.1 - 1.1 + corner * size, 0, 1);
        }",
    );
    let fragment = Stage::Fragment.glsl(
        "layout(binding = 0) uniform sampler2D atlas;
        layout(location = 0) in vec2 uv;
        layout(location = 1) in vec4 tint;
        layout(location = 0) out vec4 color;
        void main() { color = texture(atlas, uv) * tint; color.rgb *= color.a; }",
    );
    let mut random = fastrand::Rng::with_seed(3);
    let panels: Vec<_> = (0..scale.length(1000)).map(|_| [(); 4].map(|()| random.f32())).collect();
    let shaders = [vertex, fragment];
    let state = Graphics {
        bindings: &[wavy_texture_of(gpu, vk::Format::R8G8B8A8_SRGB, scale.length(1024), None)],
        vertices: &[gpu.vec4s(&panels).per_instance()],
        topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
        blend: &[blending(vk::BlendFactor::ONE, vk::BlendFactor::ONE_MINUS_SRC_ALPHA)],
        ..Graphics::new(&shaders)
    };
    let target = scale.target(gpu, vk::Format::R8G8B8A8_SRGB, 1).cleared(SKY);
    Workload::drawing(gpu, &[target], &state, |cmd| cmd.draw_instanced(0..4, 0..panels.len() as u32))
}
