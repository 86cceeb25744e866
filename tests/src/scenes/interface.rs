//! A 2D interface: many widgets, each with a scissor of its own around a rounded box, an icon and a line of glyphs.

use super::{COLOR_FORMAT, Output, Scale, Workload, alpha_blending};
use crate::{Binding, Gpu, Graphics, ImageDesc, Picture, Stage, vk};

const WIDGETS: u32 = 1200;
const GLYPHS: u32 = 12;

/// Each instance is a quad, to the right of the last. `texel` counts from its corner.
const VERTEX: &str = "layout(push_constant) uniform Quad { vec2 corner; vec2 size; vec2 frame; };
    layout(location = 0) out vec2 texel;
    layout(location = 1) flat out vec4 tint;
    layout(location = 2) flat out vec4 box;
    void main() {
        texel = size * vec2(0x32 >> gl_VertexIndex & 1, 0x2c >> gl_VertexIndex & 1);
        tint = vec4(fract(corner.xyx * vec3(0.013, 0.017, 0.007)), 0.9);
        box = vec4(size, 8 * ((gl_InstanceIndex + int(corner.x)) % 24), 16);
        gl_Position = vec4((corner + texel + vec2(size.x * gl_InstanceIndex, 0)) / frame * 2 - 1, 0, 1);
    }";

const COLORS: [&str; 3] = [
    "vec4(tint.rgb, tint.a * clamp(6.5 - length(max(abs(texel - box.xy / 2) - box.xy / 2 + 6, 0)), 0, 1))",
    "texture(atlas, (box.zw + texel) / 256)",
    "vec4(1 - tint.rgb, texture(atlas, (box.zw + texel) / 256).a)",
];

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let image = scale.color(gpu, 1);
    let (pass, mut random) = (gpu.pass(&[image]), fastrand::Rng::with_seed(3));
    let atlas = Picture::from_fn(256, 256, |x, y| [x, y, x ^ y, x * y * 37].map(|channel| channel as u8));
    let atlas = gpu.image_with(ImageDesc::new(COLOR_FORMAT, 256, 256), &atlas.texels);
    let sampler = gpu.sampler(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE, |info| info);
    let pipelines = COLORS.map(|color| {
        let shader = Stage::Fragment.glsl(&format!(
            "layout(binding = 0) uniform sampler2D atlas;
            layout(location = 0) in vec2 texel;
            layout(location = 1) flat in vec4 tint;
            layout(location = 2) flat in vec4 box;
            layout(location = 0) out vec4 color;
            void main() {{ color = {color}; }}"
        ));
        pass.pipeline(&Graphics {
            bindings: &[Binding::Texture(atlas.view(), sampler)],
            blend: &alpha_blending(),
            dynamic: &[vk::DynamicState::SCISSOR],
            ..Graphics::new(&[Stage::Vertex.glsl(VERTEX), shader])
        })
    });
    let vk::Extent2D { width, height } = pass.area().extent;
    let parts = [([0, 0], [110, 24], 1), ([4, 4], [16, 16], 1), ([24, 6], [8, 12], GLYPHS)];
    let frame = gpu.record(|cmd| {
        cmd.render(&pass, || {
            for _ in 0..scale.length(scale.length(WIDGETS)) {
                let (x, y) = (random.u32(..width - 110), random.u32(..height - 24));
                let extent = vk::Extent2D { width: random.u32(60..110), height: 22 };
                cmd.set_scissor(vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent });
                for (pipeline, ([dx, dy], [across, down], quads)) in pipelines.iter().zip(parts) {
                    cmd.bind(pipeline);
                    cmd.push(0, &[x + dx, y + dy, across, down, width, height].map(|it| it as f32));
                    cmd.draw_instanced(0..6, 0..quads);
                }
            }
        });
    });
    Workload { frame, output: Output::Image(image.image) }
}
