//! An indexed, bumpy torus, lit at each pixel, with depth testing and back faces culled.

use std::f32::consts::TAU;

use super::{PROJECT, Scale, Workload};
use crate::{Attachment, Binding, Gpu, Graphics, Picture, Stage, vk};

const VERTEX: &str = "layout(binding = 0) uniform Scene { mat4 model; };
    layout(location = 0) in vec3 position;
    layout(location = 1) in vec3 normal;
    layout(location = 0) out vec3 seen_position;
    layout(location = 1) out vec3 seen_normal;
    void main() {
        seen_position = (model * vec4(position, 1)).xyz;
        seen_normal = mat3(model) * normal;
        gl_Position = project(seen_position);
    }";

const FRAGMENT: &str = "layout(location = 0) in vec3 position;
    layout(location = 1) in vec3 normal;
    layout(location = 0) out vec4 color;
    void main() {
        vec3 n = normalize(normal), to_light = normalize(vec3(-2, 3, -1) - position);
        float shine = pow(max(dot(n, normalize(to_light - normalize(position))), 0), 32);
        color = vec4(vec3(0.8, 0.5, 0.3) * (0.15 + max(dot(n, to_light), 0)) + 0.4 * shine, 1);
    }";

/// Tilts the torus and puts it before the eye.
const MODEL: [[f32; 4]; 4] =
    [[1.0, 0.0, 0.0, 0.0], [0.0, 0.6, 0.8, 0.0], [0.0, -0.8, 0.6, 0.0], [0.0, 0.3, 2.4, 1.0]];

pub fn plain(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    torus(gpu, &[scale.depth(gpu, 1), scale.color(gpu, 1)], scale.length(1000), scale.length(250))
}

pub fn multisampled(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let attachments =
        [scale.depth(gpu, 4), scale.color(gpu, 4).discarded(), scale.color(gpu, 1).overwritten()];
    torus(gpu, &attachments, scale.length(250), scale.length(100))
}

/// Position and normal, at two angles.
fn vertex(around: f32, across: f32) -> [[f32; 3]; 2] {
    let bump = (12.0 * around).sin() * (5.0 * across).sin();
    let outward = |across: f32| [around.cos() * across.cos(), around.sin() * across.cos(), across.sin()];
    let centre = [1.1 * around.cos(), 1.1 * around.sin(), 0.0];
    [
        [0, 1, 2].map(|axis| centre[axis] + outward(across)[axis] * (0.45 + 0.03 * bump)),
        outward(across + 0.4 * bump),
    ]
}

fn torus<'g>(gpu: &'g Gpu, attachments: &[Attachment<'g>], rings: u32, sides: u32) -> Workload<'g> {
    const VEC3: vk::Format = vk::Format::R32G32B32_SFLOAT;
    const CORNERS: [(u32, u32); 6] = [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)];
    let vertices = Picture::from_fn(sides, rings, |side, ring| {
        vertex(TAU * ring as f32 / rings as f32, TAU * side as f32 / sides as f32)
    });
    let quads = Picture::from_fn(sides, rings, |side, ring| {
        CORNERS.map(|(ds, dr)| (ring + dr) % rings * sides + (side + ds) % sides)
    });
    let shaders = [Stage::Vertex.glsl(&format!("{PROJECT}\n{VERTEX}")), Stage::Fragment.glsl(FRAGMENT)];
    let mut state = Graphics {
        bindings: &[Binding::Uniform(gpu.buffer(&MODEL))],
        vertices: &[gpu.buffer(&vertices.texels).vertices(24, &[(VEC3, 0), (VEC3, 12)])],
        ..Graphics::new(&shaders).with_depth(vk::CompareOp::LESS)
    };
    state.raster.cull_mode = vk::CullModeFlags::BACK;
    Workload::drawing(gpu, attachments, &state, |cmd| cmd.draw_indexed(quads.texels.as_flattened(), 0))
}
