//! Post-processing at half size: a square of 64 taps, a line of 64 that is unrolled, and a disc of 64.

use super::{COLOR_FORMAT, Output, Scale, Workload, full_screen, textured, wavy_texture};
use crate::{Binding, Gpu, Graphics, ImageDesc, Shader, Stage, vk};

fn filter(taps: &str) -> Shader {
    Stage::Fragment.glsl(&format!(
        "layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        vec4 tap(vec2 texels) {{ return texture(picture, uv + texels / textureSize(picture, 0)); }}
        void main() {{
            vec4 sum = vec4(0);
            {taps}
            color = sum / 64;
        }}"
    ))
}

pub fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let line: String = (-32..32).map(|step| format!("sum += tap(vec2({step} * 0.75, 0));\n")).collect();
    let filters = [
        filter("for (int y = -4; y < 4; y++) for (int x = -4; x < 4; x++) sum += tap(vec2(x, y));"),
        filter(&line),
        filter(
            "vec2 way = vec2(1, 0);
            for (int i = 0; i < 64; i++) {
                sum += tap(way * sqrt(float(i)));
                way = mat2(-0.7374, 0.6755, -0.6755, -0.7374) * way;
            }",
        ),
    ];
    let sampler = gpu.sampler(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE, |info| info);
    let half = || gpu.image(ImageDesc::new(COLOR_FORMAT, scale.length(640), scale.length(360)));
    let (mut input, output) = (wavy_texture(gpu, 256, None), scale.color(gpu, 1).image);
    let steps = [textured()].into_iter().chain(filters).map(|shader| (shader, half()));
    let frame = gpu.record(|cmd| {
        for (shader, target) in steps.chain([(textured(), output)]) {
            let (pass, shaders) = (gpu.pass(&[target.loaded().overwritten()]), [full_screen(), shader]);
            cmd.bind(&pass.pipeline(&Graphics { bindings: &[input], ..Graphics::new(&shaders) }));
            cmd.render(&pass, || cmd.draw(0..3));
            input = Binding::Texture(target.view(), sampler);
        }
    });
    Workload { frame, output: Output::Image(output) }
}
