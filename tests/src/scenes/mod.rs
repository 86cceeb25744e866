//! The workloads of the benchmark. At a small scale they also serve the tests of reproducibility.

mod bindless;
mod compute;
mod deferred;
mod engine;
mod formats;
mod ground;
mod interface;
mod layers;
mod march;
mod mesh;
mod meshlets;
mod overdraw;
mod pbr;
mod post;
pub mod rays;
mod shadow;
mod specks;
mod sprites;
mod terrain;
mod textures;
mod visibility;

use textures::{wavy_texture, wavy_texture_of};

use crate::{
    Attachment, Buffer, Commands, Gpu, Graphics, Image, ImageDesc, Recording, Shader, Stage, blending, vk,
};

const COLOR_FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const SKY: [f32; 4] = [0.2, 0.4, 0.6, 1.0];

/// GLSL that projects a point, given with y up and z away from the eye, for a 16:9 frame.
const PROJECT: &str = "vec4 project(vec3 p) { return vec4(p.x * 0.9, p.y * -1.6, p.z * 1.001 - 0.1, p.z); }";

/// A feature that a driver needs for a scene: its name, and whether a device has it.
type Need = Option<(&'static str, fn(&Gpu) -> bool)>;

pub struct Scene {
    pub name: &'static str,
    pub about: &'static str,
    needs: Need,
    pub prepare: fn(&Gpu, Scale) -> Workload<'_>,
    pub agreement: Agreement,
}

/// How closely two drivers' results must agree, given what Vulkan leaves to them.
#[derive(Clone, Copy)]
pub enum Agreement {
    /// At most `share` of the pixels differ by more than `steps` of 255 in some channel.
    Pixels { steps: u8, share: f64 },
    /// The results are exact in any order of summation.
    Exact,
    /// No float differs by more than this share of the largest.
    Floats(f32),
}

const CLOSE: Agreement = Agreement::Pixels { steps: 4, share: 0.002 };
const LOOSE: Agreement = Agreement::Pixels { steps: 8, share: 0.01 };
const BC: Need = Some(("textureCompressionBC", |gpu| gpu.features.texture_compression_bc == vk::TRUE));
const DYNAMIC_INDICES: Need = Some(("shaderSampledImageArrayDynamicIndexing", |gpu| {
    gpu.features.shader_sampled_image_array_dynamic_indexing == vk::TRUE
}));

pub const SCENES: &[Scene] = &[
    Scene {
        name: "layers",
        about: "8 blended, textured layers",
        needs: None,
        prepare: layers::prepare,
        agreement: CLOSE,
    },
    Scene {
        name: "mesh",
        about: "lit mesh, 500,000 triangles",
        needs: None,
        prepare: mesh::plain,
        agreement: CLOSE,
    },
    Scene {
        name: "terrain",
        about: "1,024 displaced patches",
        needs: Some(("tessellationShader", |gpu| gpu.features.tessellation_shader == vk::TRUE)),
        prepare: terrain::prepare,
        agreement: LOOSE,
    },
    Scene {
        name: "sprites",
        about: "50,000 geometry-shader sprites",
        needs: Some(("geometryShader", |gpu| gpu.features.geometry_shader == vk::TRUE)),
        prepare: sprites::prepare,
        agreement: CLOSE,
    },
    Scene {
        name: "msaa",
        about: "4x MSAA, 50,000 triangles",
        needs: None,
        prepare: mesh::multisampled,
        agreement: Agreement::Pixels { steps: 4, share: 0.01 },
    },
    Scene {
        name: "ground",
        about: "16x anisotropic ground",
        needs: Some(("samplerAnisotropy", |gpu| gpu.features.sampler_anisotropy == vk::TRUE)),
        prepare: ground::prepare,
        agreement: Agreement::Pixels { steps: 16, share: 0.02 },
    },
    Scene {
        name: "panels",
        about: "1,000 blended sRGB panels",
        needs: None,
        prepare: layers::panels,
        // Drivers round differently at each of many sRGB blends.
        agreement: Agreement::Pixels { steps: 4, share: 0.01 },
    },
    Scene {
        name: "overdraw",
        about: "16 opaque sheets, back to front",
        needs: None,
        prepare: overdraw::prepare,
        agreement: CLOSE,
    },
    Scene {
        name: "pbr",
        about: "4 textures, 4 lights",
        needs: None,
        prepare: pbr::prepare,
        agreement: LOOSE,
    },
    Scene { name: "march", about: "ray marching", needs: None, prepare: march::prepare, agreement: LOOSE },
    Scene {
        name: "engine",
        about: "5,000 draws, 16 materials",
        needs: None,
        prepare: engine::prepare,
        agreement: LOOSE,
    },
    Scene {
        name: "shadow",
        about: "shadow map, 3x3 PCF",
        needs: None,
        prepare: shadow::prepare,
        agreement: LOOSE,
    },
    Scene {
        name: "deferred",
        about: "float targets, sRGB and BC1",
        needs: BC,
        prepare: deferred::prepare,
        agreement: LOOSE,
    },
    Scene {
        name: "bindless",
        about: "96 materials, non-uniform indices",
        needs: DYNAMIC_INDICES,
        prepare: bindless::materials,
        agreement: LOOSE,
    },
    Scene {
        name: "fixed",
        about: "4 taps, a constant index",
        needs: None,
        prepare: bindless::constant_index,
        agreement: LOOSE,
    },
    Scene {
        name: "chosen",
        about: "the same, a run-time index",
        needs: DYNAMIC_INDICES,
        prepare: bindless::uniform_index,
        agreement: LOOSE,
    },
    Scene {
        name: "post",
        about: "3 filters of 64 taps",
        needs: None,
        prepare: post::prepare,
        agreement: CLOSE,
    },
    Scene {
        name: "formats",
        about: "RGBA16F and BC7 textures",
        needs: BC,
        prepare: formats::prepare,
        agreement: LOOSE,
    },
    Scene {
        name: "interface",
        about: "1,200 clipped widgets",
        needs: None,
        prepare: interface::prepare,
        agreement: CLOSE,
    },
    Scene {
        name: "specks",
        about: "900,000 triangles of a pixel",
        needs: None,
        prepare: specks::prepare,
        agreement: LOOSE,
    },
    Scene {
        name: "prepass",
        about: "a depth pre-pass, 96 objects",
        needs: None,
        prepare: visibility::prepass,
        agreement: LOOSE,
    },
    Scene {
        name: "queries",
        about: "1,000 occlusion queries",
        needs: None,
        prepare: visibility::queries,
        agreement: LOOSE,
    },
];

const GROUPS: [(&str, &[Scene]); 4] = [
    ("graphics", SCENES),
    ("compute", compute::SCENES),
    ("rays", rays::SCENES),
    ("meshes", meshlets::SCENES),
];

impl Scene {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        GROUPS.iter().flat_map(|(_, scenes)| *scenes)
    }

    pub fn group(&self) -> &'static str {
        let has_it = |scenes: &[Scene]| scenes.iter().any(|scene| scene.name == self.name);
        GROUPS.iter().find(|(_, scenes)| has_it(scenes)).expect("every scene is in a group").0
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|scene| scene.name == name)
    }

    /// The name of a feature that the scene needs and the device lacks.
    pub fn missing_feature(&self, gpu: &Gpu) -> Option<&'static str> {
        self.needs.filter(|(_, has)| !has(gpu)).map(|(name, _)| name)
    }
}

#[derive(Clone, Copy)]
pub enum Scale {
    /// A frame of 1280x720.
    Full,
    /// A quarter of each length.
    Small,
}

impl Scale {
    fn length(self, full: u32) -> u32 {
        match self {
            Self::Full => full,
            Self::Small => full / 4,
        }
    }

    pub fn frame_width(self) -> u32 {
        self.length(1280)
    }

    fn target(self, gpu: &Gpu, format: vk::Format, samples: u32) -> Image<'_> {
        gpu.image(ImageDesc { samples, ..ImageDesc::new(format, self.frame_width(), self.length(720)) })
    }

    fn color(self, gpu: &Gpu, samples: u32) -> Attachment<'_> {
        self.target(gpu, COLOR_FORMAT, samples).cleared(SKY)
    }

    fn depth(self, gpu: &Gpu, samples: u32) -> Attachment<'_> {
        self.target(gpu, vk::Format::D32_SFLOAT, samples).cleared_depth(1.0, 0).discarded()
    }
}

/// A scene that is ready to run. Each run of `frame` gives the same result.
pub struct Workload<'g> {
    pub frame: Recording<'g>,
    output: Output<'g>,
}

enum Output<'g> {
    Image(Image<'g>),
    Buffer(Buffer<'g>),
    /// A picture of what the frame made, which is drawn outside the measured time.
    Drawn(Recording<'g>, Image<'g>),
}

impl<'g> Workload<'g> {
    /// One pass with one pipeline, whose result is its last attachment.
    fn drawing(
        gpu: &'g Gpu,
        attachments: &[Attachment<'g>],
        state: &Graphics,
        draw: impl FnOnce(&Commands),
    ) -> Self {
        let pass = gpu.pass(attachments);
        let frame = gpu.record(|cmd| {
            cmd.bind(&pass.pipeline(state));
            cmd.render(&pass, || draw(cmd));
        });
        Self { frame, output: Output::Image(attachments[attachments.len() - 1].image) }
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        match &self.output {
            Output::Image(image) | Output::Drawn(_, image) => image.desc.size[0],
            Output::Buffer(_) => Scale::Full.frame_width(),
        }
    }

    /// The RGBA bytes of the frame, or the bytes that were computed.
    pub fn result(&self) -> Vec<u8> {
        match &self.output {
            Output::Image(image) => image.read::<[u8; 4]>().texels.into_flattened(),
            Output::Buffer(buffer) => buffer.read(),
            Output::Drawn(drawing, image) => {
                drawing.run();
                image.read::<[u8; 4]>().texels.into_flattened()
            }
        }
    }
}

/// Writes the texture at binding 0, sampled at the input `uv`.
fn textured() -> Shader {
    Stage::Fragment.glsl(
        "layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() { color = texture(picture, uv); }",
    )
}

fn alpha_blending() -> [vk::PipelineColorBlendAttachmentState; 1] {
    [blending(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA)]
}

/// Three vertices cover the frame at the far plane, with `uv` from 0 to 1.
fn full_screen() -> Shader {
    Stage::Vertex.glsl(
        "layout(location = 0) out vec2 uv;
        void main() {
            uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
            gl_Position = vec4(uv * 2 - 1, 1, 1);
        }",
    )
}
