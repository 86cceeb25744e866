//! A sheet of triangles that each cover about one pixel, in a band for each of three shaders.

use super::pbr::LIGHTING;
use super::{Output, Scale, Workload, wavy_texture};
use crate::{Gpu, Graphics, Picture, Stage, vk};

const COLORS: [&str; 3] = [
    "vec4(normal * 0.5 + 0.5, 1)",
    "texture(picture, position.xy * 0.25) * -normal.z",
    "vec4(lit(position, normalize(normal), vec3(0.8, 0.5, 0.3), 0.5, 0.2), 1)",
];

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    const CORNERS: [(u32, u32); 6] = [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)];
    let (image, columns, rows) = (scale.color(gpu, 1), scale.length(900), scale.length(168));
    let pass = gpu.pass(&[scale.depth(gpu, 1), image]);
    let vertex = Stage::Vertex.glsl(&format!(
        "layout(location = 0) out vec3 position;
        layout(location = 1) out vec3 normal;
        void main() {{
            vec2 at = vec2(gl_VertexIndex % {0}, gl_VertexIndex / {0}) / vec2({columns}, 3 * {rows}) * 2 - 1;
            position = vec3(at, 3 + at.x * at.y);
            normal = vec3(0.5 * at.yx, -0.8);
            gl_Position = vec4(at, position.z / 8, 1);
        }}",
        columns + 1
    ));
    let cells =
        Picture::from_fn(columns, rows, |x, y| CORNERS.map(|(dx, dy)| (y + dy) * (columns + 1) + x + dx));
    let (indices, bindings) = (cells.texels.into_flattened(), [wavy_texture(gpu, 512, None)]);
    let frame = gpu.record(|cmd| {
        cmd.bind_indices(&indices);
        cmd.render(&pass, || {
            for (color, band) in COLORS.into_iter().zip(0..) {
                let fragment = Stage::Fragment.glsl(&format!(
                    "{LIGHTING}
                    layout(binding = 0) uniform sampler2D picture;
                    layout(location = 0) in vec3 position;
                    layout(location = 1) in vec3 normal;
                    layout(location = 0) out vec4 color;
                    void main() {{ color = {color}; }}"
                ));
                let shaders = [vertex.clone(), fragment];
                let state = Graphics { bindings: &bindings, ..Graphics::new(&shaders) };
                cmd.bind(&pass.pipeline(&state.with_depth(vk::CompareOp::LESS)));
                cmd.draw_bound_indices(indices.len(), (band * rows * (columns + 1)) as i32);
            }
        });
    });
    Workload { frame, output: Output::Image(image.image) }
}
