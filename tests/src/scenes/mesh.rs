//! An indexed, bumpy torus, lit at each pixel, with depth testing and back faces culled.

use std::f32::consts::TAU;

use super::{PROJECT, Scale, Workload};
use crate::{
    Attachment, Binding, Gpu, Graphics, Pass, Picture, Pipeline, Recording, Shader, Stage, Vertices, vk,
};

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

pub(super) const FRAGMENT: &str = "layout(location = 0) in vec3 position;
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

/// The vertices and indices of a [`Torus`].
pub(super) fn torus_mesh(rings: u32, sides: u32) -> (Vec<[[f32; 3]; 2]>, Vec<u32>) {
    const CORNERS: [(u32, u32); 6] = [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)];
    let vertices = Picture::from_fn(sides, rings, |side, ring| {
        vertex(TAU * ring as f32 / rings as f32, TAU * side as f32 / sides as f32)
    });
    let quads = Picture::from_fn(sides, rings, |side, ring| {
        CORNERS.map(|(ds, dr)| (ring + dr) % rings * sides + (side + ds) % sides)
    });
    (vertices.texels, quads.texels.into_flattened())
}

/// A torus about the z axis, 3.2 across. A vertex has a position and a normal.
pub(super) struct Torus<'g> {
    pub vertices: [Vertices<'g>; 1],
    pub indices: Vec<u32>,
}

impl Torus<'_> {
    pub fn new(gpu: &Gpu, rings: u32, sides: u32) -> Torus<'_> {
        const VEC3: vk::Format = vk::Format::R32G32B32_SFLOAT;
        let (vertices, indices) = torus_mesh(rings, sides);
        Torus { vertices: [gpu.buffer(&vertices).vertices(24, &[(VEC3, 0), (VEC3, 12)])], indices }
    }

    /// Draws its front faces, with the depth test.
    pub fn state<'a>(&'a self, shaders: &'a [Shader], bindings: &'a [Binding]) -> Graphics<'a> {
        let mut state = Graphics { bindings, vertices: &self.vertices, ..Graphics::new(shaders) };
        state.raster.cull_mode = vk::CullModeFlags::BACK;
        state.with_depth(vk::CompareOp::LESS)
    }

    /// One pass that draws a copy for each of [`scatter`]'s objects, with the pipelines in turn.
    pub fn record_copies<'g>(
        &self,
        gpu: &'g Gpu,
        pass: &Pass,
        objects: &[[f32; 8]],
        pipelines: &[Pipeline],
    ) -> Recording<'g> {
        gpu.record(|cmd| {
            cmd.bind_indices(&self.indices);
            cmd.render(pass, || {
                for (object, pipeline) in objects.iter().zip(pipelines.iter().cycle()) {
                    cmd.bind(pipeline);
                    cmd.push(0, object);
                    cmd.draw_bound_indices(self.indices.len(), 0);
                }
            });
        })
    }
}

fn torus<'g>(gpu: &'g Gpu, attachments: &[Attachment<'g>], rings: u32, sides: u32) -> Workload<'g> {
    let torus = Torus::new(gpu, rings, sides);
    let shaders = [Stage::Vertex.glsl(&format!("{PROJECT}\n{VERTEX}")), Stage::Fragment.glsl(FRAGMENT)];
    let bindings = [Binding::Uniform(gpu.buffer(&MODEL))];
    Workload::drawing(gpu, attachments, &torus.state(&shaders, &bindings), |cmd| {
        cmd.draw_indexed(&torus.indices, 0)
    })
}

/// A vertex shader that places a torus by the push constants: its centre and scale, then its tilt.
pub(super) fn placed(projection: &str) -> Shader {
    Stage::Vertex.glsl(&format!(
        "{projection}
        layout(push_constant) uniform Object {{ vec4 place; vec4 tilt; }};
        layout(location = 0) in vec3 position;
        layout(location = 1) in vec3 normal;
        layout(location = 0) out vec3 seen_position;
        layout(location = 1) out vec3 seen_normal;
        layout(location = 2) out vec2 uv;
        void main() {{
            mat3 turn = mat3(1, 0, 0, 0, tilt.x, tilt.y, 0, -tilt.y, tilt.x);
            seen_position = place.xyz + turn * position * place.w;
            seen_normal = turn * normal;
            uv = position.xy * 0.5 + position.z * 0.3;
            gl_Position = project(seen_position);
        }}"
    ))
}

/// A fragment shader that takes the outputs of [`placed`].
pub(super) fn surface(rest: &str) -> Shader {
    Stage::Fragment.glsl(&format!(
        "layout(location = 0) in vec3 position;
        layout(location = 1) in vec3 normal;
        layout(location = 2) in vec2 uv;
        layout(location = 0) out vec4 color;
        {rest}"
    ))
}

/// Push constants for [`placed`], for objects scattered through the view. The widest is `width` of the frame's.
pub(super) fn scatter(count: u32, width: f32) -> Vec<[f32; 8]> {
    let mut random = fastrand::Rng::with_seed(2);
    let object = |_| {
        let [x, y, depth, size, angle] = [(); 5].map(|()| random.f32());
        let (z, (sine, cosine)) = (3.0 + 5.0 * depth, (3.0 * angle).sin_cos());
        [(2.0 * x - 1.0) * z, (1.1 * y - 0.55) * z, z, width * (1.0 + size), cosine, sine, 0.0, 0.0]
    };
    (0..count).map(object).collect()
}
