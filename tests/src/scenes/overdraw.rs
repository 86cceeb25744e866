//! Opaque sheets, each nearer than the last, so that the depth test rejects nothing.

use super::{Scale, Workload, wavy_texture};
use crate::{Gpu, Graphics, Stage, vk};

/// Each sheet leaves a corner of the frame to those behind it.
const VERTEX: &str = "layout(push_constant) uniform Sheet { float near; };
    layout(location = 0) out vec2 uv;
    void main() {
        vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2 - 1, axis = vec2(cos(near * 5), sin(near * 5));
        uv = corner * (0.6 + near);
        gl_Position = vec4(mat2(axis, -axis.y, axis.x) * corner * (1.3 - 0.5 * near), 0.9 - 0.8 * near, 1);
    }";

const FRAGMENT: &str = "layout(binding = 0) uniform sampler2D picture;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() {
        vec3 normal = normalize(vec3(uv, 1));
        color = vec4(texture(picture, uv).rgb * (0.3 + max(dot(normal, vec3(0.3, 0.5, 0.8)), 0)), 1);
    }";

const SHEETS: u32 = 16;

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let shaders = [Stage::Vertex.glsl(VERTEX), Stage::Fragment.glsl(FRAGMENT)];
    let state = Graphics {
        bindings: &[wavy_texture(gpu, scale.length(512), None)],
        topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
        ..Graphics::new(&shaders).with_depth(vk::CompareOp::LESS)
    };
    Workload::drawing(gpu, &[scale.depth(gpu, 1), scale.color(gpu, 1)], &state, |cmd| {
        for sheet in 0..SHEETS {
            cmd.push(0, &(sheet as f32 / SHEETS as f32));
            cmd.draw(0..4);
        }
    })
}
