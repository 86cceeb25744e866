//! Shader objects, pipeline libraries, and the dynamic state that they need.

use ash::ext::{color_write_enable, graphics_pipeline_library, shader_object};
use vk::{ColorComponentFlags as Channels, ShaderStageFlags as Stages};

use crate::common::*;

struct Objects<'g> {
    gpu: &'g Gpu,
    api: shader_object::Device,
}

impl<'g> Objects<'g> {
    fn new(gpu: &'g Gpu) -> Self {
        Self { gpu, api: shader_object::Device::new(&gpu.instance, &gpu.device) }
    }

    fn create(
        &self,
        stage: Stages,
        kind: vk::ShaderCodeTypeEXT,
        code: &[u8],
    ) -> Result<vk::ShaderEXT, vk::Result> {
        let next = if stage == Stages::VERTEX { Stages::FRAGMENT } else { Stages::empty() };
        let info = vk::ShaderCreateInfoEXT::default()
            .stage(stage)
            .next_stage(next)
            .code_type(kind)
            .code(code)
            .name(c"main");
        let shader = call!(self.api.create_shaders(&[info], None)).map_err(|(_, error)| error)?[0];
        let api = self.api.clone();
        self.gpu.on_drop(move |_| call!(api.destroy_shader(shader, None)));
        Ok(shader)
    }

    fn compile(&self, stage: Stages, shader: &Shader) -> vk::ShaderEXT {
        self.create(stage, vk::ShaderCodeTypeEXT::SPIRV, bytemuck::cast_slice(&shader.words)).unwrap()
    }

    fn bind(&self, cmd: &Commands, vertex: vk::ShaderEXT, fragment: vk::ShaderEXT) {
        let stages = [
            Stages::VERTEX,
            Stages::FRAGMENT,
            Stages::TESSELLATION_CONTROL,
            Stages::TESSELLATION_EVALUATION,
            Stages::GEOMETRY,
        ];
        let none = vk::ShaderEXT::null();
        call!(self.api.cmd_bind_shaders(cmd.raw, &stages, &[vertex, fragment, none, none, none]));
    }

    /// All that a draw of triangles needs, but for its vertex input and its polygon mode.
    fn set_most_state(&self, cmd: &Commands) {
        let (api, cmd) = (&self.api, cmd.raw);
        call!(api.cmd_set_viewport_with_count(cmd, &[WHOLE.viewport()]));
        call!(api.cmd_set_scissor_with_count(cmd, &[WHOLE.as_vk()]));
        call!(api.cmd_set_primitive_topology(cmd, PrimitiveTopology::TRIANGLE_LIST));
        call!(api.cmd_set_cull_mode(cmd, vk::CullModeFlags::NONE));
        call!(api.cmd_set_front_face(cmd, vk::FrontFace::CLOCKWISE));
        call!(api.cmd_set_rasterization_samples(cmd, vk::SampleCountFlags::TYPE_1));
        call!(api.cmd_set_sample_mask(cmd, vk::SampleCountFlags::TYPE_1, &[1]));
        call!(api.cmd_set_color_blend_enable(cmd, 0, &[vk::FALSE]));
        call!(api.cmd_set_color_write_mask(cmd, 0, &[Channels::RGBA]));
        use shader_object::Device as Api;
        for set in [
            Api::cmd_set_primitive_restart_enable,
            Api::cmd_set_rasterizer_discard_enable,
            Api::cmd_set_depth_bias_enable,
            Api::cmd_set_depth_clamp_enable,
            Api::cmd_set_depth_test_enable,
            Api::cmd_set_depth_bounds_test_enable,
            Api::cmd_set_stencil_test_enable,
            Api::cmd_set_alpha_to_coverage_enable,
            Api::cmd_set_alpha_to_one_enable,
            Api::cmd_set_logic_op_enable,
        ] {
            call!(set(api, cmd, false));
        }
    }

    /// Attribute 0 is a position, `stride` bytes from the next.
    fn set_vertices(&self, cmd: &Commands, buffer: &Buffer, stride: u32) {
        let binding = vk::VertexInputBindingDescription2EXT::default().stride(stride).divisor(1);
        let attribute = vk::VertexInputAttributeDescription2EXT::default().format(RGBA32F);
        call!(self.api.cmd_set_vertex_input(cmd.raw, &[binding], &[attribute]));
        call!(self.gpu.device.cmd_bind_vertex_buffers(cmd.raw, 0, &[buffer.raw], &[0]));
    }

    fn render(&self, cmd: &Commands, image: Image, body: impl FnOnce()) {
        let color = [vk::RenderingAttachmentInfo::default()
            .image_view(image.view())
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let info =
            vk::RenderingInfo::default().render_area(WHOLE.as_vk()).layer_count(1).color_attachments(&color);
        call!(self.gpu.device.cmd_begin_rendering(cmd.raw, &info));
        self.set_most_state(cmd);
        body();
        call!(self.gpu.device.cmd_end_rendering(cmd.raw));
    }
}

#[test]
fn shaders_vertex_input_and_blending_change_between_draws() {
    let Some(gpu) = gpu_with(shader_object::NAME) else { return };
    let (objects, image) = (Objects::new(&gpu), square(&gpu, RGBA32F));
    let (left, top) = (rect(0, 0, 64, SIDE), rect(0, 0, SIDE, 32));
    let tight = gpu.buffer(&left.triangles(0.0));
    let spaced = gpu.buffer(&top.triangles(0.0).map(|corner| [corner, [f32::NAN; 4]]));
    let vertex = objects.compile(Stages::VERTEX, &positions());
    let [ones, fours] =
        ["vec4(1)", "vec4(4)"].map(|color| objects.compile(Stages::FRAGMENT, &fragment("", color)));
    let sum = vk::ColorBlendEquationEXT::default()
        .src_color_blend_factor(BlendFactor::ONE)
        .dst_color_blend_factor(BlendFactor::ONE);
    gpu.run(|cmd| {
        objects.render(cmd, image, || {
            let api = &objects.api;
            call!(api.cmd_set_polygon_mode(cmd.raw, vk::PolygonMode::FILL));
            objects.bind(cmd, vertex, ones);
            objects.set_vertices(cmd, &tight, 16);
            cmd.draw(0..6);
            call!(api.cmd_bind_shaders(cmd.raw, &[Stages::FRAGMENT], &[fours]));
            objects.set_vertices(cmd, &spaced, 32);
            call!(api.cmd_set_color_blend_enable(cmd.raw, 0, &[vk::TRUE]));
            call!(api.cmd_set_color_blend_equation(cmd.raw, 0, &[sum]));
            call!(api.cmd_set_color_write_mask(cmd.raw, 0, &[Channels::G]));
            cmd.draw(0..6);
        })
    });
    image.read().assert_eq(|x, y| {
        let one = f32::from(left.holds(x, y));
        [one, one + 4.0 * f32::from(top.holds(x, y)), one, one]
    });
}

#[test]
fn a_binary_gives_the_same_shader_and_a_foreign_one_is_refused() {
    let Some(gpu) = gpu_with(shader_object::NAME) else { return };
    let (objects, image) = (Objects::new(&gpu), square(&gpu, RGBA32F));
    let original = objects.compile(Stages::FRAGMENT, &fragment("", "vec4(0, 1, 0, 1)"));
    let mut binary = call!(objects.api.get_shader_binary_data(original)).unwrap();
    let copy = objects.create(Stages::FRAGMENT, vk::ShaderCodeTypeEXT::BINARY, &binary).unwrap();
    let vertex = objects.compile(Stages::VERTEX, &full_screen());
    gpu.run(|cmd| {
        objects.render(cmd, image, || {
            call!(objects.api.cmd_set_polygon_mode(cmd.raw, vk::PolygonMode::FILL));
            call!(objects.api.cmd_set_vertex_input(cmd.raw, &[], &[]));
            objects.bind(cmd, vertex, copy);
            cmd.draw(0..3);
        })
    });
    image.read().assert_eq(|_, _| GREEN);
    binary[0] ^= 1;
    let refusal = objects.create(Stages::FRAGMENT, vk::ShaderCodeTypeEXT::BINARY, &binary);
    assert_eq!(refusal, Err(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT));
}

#[test]
fn misuse_of_shader_objects_is_named() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let (objects, image) = (Objects::new(&gpu), square(&gpu, RGBA32F));
    let (vertex, fragment) =
        (objects.compile(Stages::VERTEX, &positions()), objects.compile(Stages::FRAGMENT, &white()));
    let buffer = gpu.buffer(&WHOLE.triangles(0.0));
    for (shaders, has_vertices, cause) in [
        ([vertex, fragment], false, "VK_DYNAMIC_STATE_VERTEX_INPUT_EXT, which was never set"),
        ([vertex, fragment], true, "VK_DYNAMIC_STATE_POLYGON_MODE_EXT, which was never set"),
        ([vk::ShaderEXT::null(), fragment], true, "no vertex shader"),
        ([fragment, vertex], true, "the shader for the VERTEX stage is of another"),
    ] {
        let errors = gpu.errors_during(&|| {
            let recording = gpu.try_record(|cmd| {
                objects.render(cmd, image, || {
                    objects.bind(cmd, shaders[0], shaders[1]);
                    if has_vertices {
                        objects.set_vertices(cmd, &buffer, 16);
                    }
                    cmd.draw(0..6);
                })
            });
            assert!(recording.is_err());
        });
        assert!(errors[0].contains(cause), "{errors:#?}");
    }
}

#[test]
fn a_pipeline_linked_from_four_libraries_has_the_state_of_each() {
    let Some(gpu) = gpu_with(graphics_pipeline_library::NAME) else { return };
    let attachments =
        [square(&gpu, RGBA32F).cleared(RED), square(&gpu, Format::D32_SFLOAT).cleared_depth(0.5, 0)];
    let (near, far, cut) = (rect(0, 0, 96, 96), rect(96, 0, SIDE, SIDE), rect(32, 0, SIDE, SIDE));
    let corners = [near.corners(0.25), far.corners(0.75)];
    let (shaders, vertices, blend) =
        ([positions(), white()], [gpu.vec4s(corners.as_flattened())], additive());
    let state = Graphics {
        vertices: &vertices,
        topology: PrimitiveTopology::TRIANGLE_STRIP,
        blend: &blend,
        dynamic: &[vk::DynamicState::SCISSOR],
        is_from_libraries: true,
        ..Graphics::new(&shaders).with_depth(CompareOp::LESS)
    };
    let picture = gpu.pass(&attachments).draw(&state, |cmd| {
        cmd.set_scissor(cut.as_vk());
        cmd.draw(0..4);
        cmd.draw(4..8);
    });
    picture.assert_eq(|x, y| if near.holds(x, y) && cut.holds(x, y) { [2.0, 1.0, 1.0, 2.0] } else { RED });
}

#[test]
fn a_disabled_attachment_is_not_written() {
    let Some(gpu) = gpu_with(color_write_enable::NAME) else { return };
    let api = color_write_enable::Device::new(&gpu.instance, &gpu.device);
    let (shaders, blend, dynamic) =
        ([full_screen(), white()], additive(), [vk::DynamicState::COLOR_WRITE_ENABLE_EXT]);
    let state = Graphics { blend: &blend, dynamic: &dynamic, ..Graphics::new(&shaders) };
    let picture = gpu.canvas(SIDE, SIDE).draw(&state, |cmd| {
        for flag in [vk::TRUE, vk::FALSE, vk::TRUE] {
            call!((api.fp().cmd_set_color_write_enable_ext)(cmd.raw, 1, &flag));
            cmd.draw(0..3);
        }
    });
    picture.assert_eq(|_, _| [2.0_f32; 4]);
}
