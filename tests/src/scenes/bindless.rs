//! Images and buffers that are chosen from arrays as the shader runs.

use super::mesh::{Torus, placed, scatter, surface};
use super::{COLOR_FORMAT, Output, PROJECT, Scale, Workload, full_screen, wavy_texture, wavy_texture_of};
use crate::{Binding, Gpu, Graphics, Stage, vk};

const MATERIALS: usize = 96;

const MATERIAL: &str = "#extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform sampler2D maps[96];
    layout(binding = 1) readonly buffer Tints { vec4 tints[]; };
    layout(push_constant) uniform Object { vec4 place; vec4 tilt; };
    vec4 map(uint index, vec2 at) { return texture(maps[nonuniformEXT(index % 96)], at); }";

/// One material for each object, one for each patch of its surface, and one for each small block of pixels.
const CHOICES: [&str; 3] = [
    "uint(place.z * 1000)",
    "uint(place.z * 1000) + uint(uv.x * 4 + 8) + 5 * uint(uv.y * 4 + 8)",
    "uint(gl_FragCoord.x) / 6 * 7 + uint(gl_FragCoord.y) / 6 * 13",
];

pub fn materials(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (torus, image) = (Torus::new(gpu, 48, 24), scale.color(gpu, 1));
    let pass = gpu.pass(&[scale.depth(gpu, 1), image]);
    let format =
        |index: usize| if index.is_multiple_of(4) { vk::Format::R8G8B8A8_SRGB } else { COLOR_FORMAT };
    let maps: Vec<_> =
        (0..MATERIALS).map(|index| wavy_texture_of(gpu, format(index), 32 << (index % 3), None)).collect();
    let tint = |index: usize| [3, 5, 7, 1].map(|period| 1.0 - 0.1 * (index % period) as f32);
    // The shader reads its tint first, since lavapipe 26 crashes on a buffer read after a non-uniform sample.
    let tints: Vec<_> = (0..MATERIALS).map(tint).collect();
    let bindings = [Binding::Array(&maps), Binding::Storage(gpu.buffer(&tints))];
    let pipelines = CHOICES.map(|choice| {
        let shader = surface(&format!(
            "{MATERIAL}
            void main() {{
                uint material = {choice};
                vec3 base = tints[material % 96].rgb * map(material, uv).rgb;
                vec3 bent = normalize(normal + 0.4 * map(material + 1, uv).xyz);
                color = vec4(base * (0.3 + max(dot(bent, vec3(0.48, 0.6, -0.64)), 0)), 1);
            }}"
        ));
        pass.pipeline(&torus.state(&[placed(PROJECT), shader], &bindings))
    });
    let frame = torus.record_copies(gpu, &pass, &scatter(36, 0.6), &pipelines);
    Workload { frame, output: Output::Image(image.image) }
}

/// Four taps of one image and one buffer, whose `index` is 2.
fn indexed<'g>(gpu: &'g Gpu, scale: Scale, index: &str) -> Workload<'g> {
    let maps = [64, 128, 256, 512].map(|side| wavy_texture(gpu, side, None));
    let weights = [0.1f32, 0.2, 0.25, 0.3].map(|weight| Binding::Storage(gpu.buffer(&[weight; 4])));
    let shader = Stage::Fragment.glsl(&format!(
        "layout(binding = 0) uniform sampler2D maps[4];
        layout(binding = 1) readonly buffer Weights {{ float each[]; }} weights[4];
        layout(push_constant) uniform Choice {{ uint choice; }};
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() {{
            color = vec4(0);
            for (int tap = 0; tap < 4; tap++)
                color += weights[{index}].each[tap] * texture(maps[{index}], uv * (1 + 0.1 * tap));
        }}"
    ));
    let (shaders, bindings) = ([full_screen(), shader], [Binding::Array(&maps), Binding::Array(&weights)]);
    let state = Graphics { bindings: &bindings, ..Graphics::new(&shaders) };
    Workload::drawing(gpu, &[scale.color(gpu, 1).overwritten()], &state, |cmd| {
        cmd.push(0, &2u32);
        cmd.draw(0..3);
    })
}

pub fn constant_index(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    indexed(gpu, scale, "2")
}

pub fn uniform_index(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    indexed(gpu, scale, "choice")
}
