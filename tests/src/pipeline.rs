//! Graphics and compute pipelines, each with the resources that it is bound with.

use ash::prelude::VkResult;

use crate::{Binding, Gpu, Pass, Shader, Stage, Vertices, vk};

/// What every device has, and what every stage of every pipeline here may use.
const PUSH_CONSTANT_BYTES: u32 = 128;

/// The state of a graphics pipeline. [`Graphics::new`] draws plain triangles over the whole framebuffer.
#[derive(Clone, Copy)]
pub struct Graphics<'a> {
    pub shaders: &'a [Shader],
    pub bindings: &'a [Binding<'a>],
    pub vertices: &'a [Vertices<'a>],
    pub topology: vk::PrimitiveTopology,
    pub restart: bool,
    /// Control points per patch. Any but zero makes the topology a patch list.
    pub patch_size: u32,
    /// None means one that covers the framebuffer.
    pub viewports: &'a [vk::Viewport],
    pub raster: vk::PipelineRasterizationStateCreateInfo<'a>,
    /// The sample count comes from the subpass, unless this has one.
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'a>,
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'a>,
    /// One for each colour attachment. Those past the end are written as they are.
    pub blend: &'a [vk::PipelineColorBlendAttachmentState],
    pub logic_op: Option<vk::LogicOp>,
    pub advanced_blend: Option<vk::PipelineColorBlendAdvancedStateCreateInfoEXT<'a>>,
    pub dynamic: &'a [vk::DynamicState],
    pub subpass: u32,
    /// Draws with dynamic rendering into the pass's colour attachments, for these views.
    pub dynamic_views: Option<u32>,
    pub is_depth_symmetric: bool,
    /// Each of its four pieces is made as a library, and those are linked.
    pub is_from_libraries: bool,
}

impl<'a> Graphics<'a> {
    pub fn new(shaders: &'a [Shader]) -> Self {
        Self {
            shaders,
            bindings: &[],
            vertices: &[],
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            restart: false,
            patch_size: 0,
            viewports: &[],
            raster: vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            multisample: Default::default(),
            depth_stencil: Default::default(),
            blend: &[],
            logic_op: None,
            advanced_blend: None,
            dynamic: &[],
            subpass: 0,
            dynamic_views: None,
            is_depth_symmetric: false,
            is_from_libraries: false,
        }
    }

    /// Tests and writes depth.
    pub fn with_depth(mut self, compare: vk::CompareOp) -> Self {
        self.depth_stencil =
            self.depth_stencil.depth_test_enable(true).depth_write_enable(true).depth_compare_op(compare);
        self
    }

    fn vertex_input(
        &self,
    ) -> (Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>) {
        let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
        for (each, binding) in self.vertices.iter().zip(0..) {
            bindings.push(vk::VertexInputBindingDescription {
                binding,
                stride: each.stride,
                input_rate: each.rate,
            });
            for &(format, offset) in each.attributes {
                let location = attributes.len() as u32;
                attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
            }
        }
        (bindings, attributes)
    }

    fn input_assembly(&self) -> vk::PipelineInputAssemblyStateCreateInfo<'static> {
        vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(if self.patch_size > 0 { vk::PrimitiveTopology::PATCH_LIST } else { self.topology })
            .primitive_restart_enable(self.restart)
    }

    fn viewports_in(&self, area: vk::Rect2D) -> Vec<vk::Viewport> {
        let whole = vk::Viewport::default().width(area.extent.width as f32).height(area.extent.height as f32);
        if self.viewports.is_empty() { vec![whole.max_depth(1.0)] } else { self.viewports.to_vec() }
    }
}

/// Blends all channels as `source * fragment + destination * attachment`.
pub fn blending(
    source: vk::BlendFactor,
    destination: vk::BlendFactor,
) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(source)
        .dst_color_blend_factor(destination)
        .src_alpha_blend_factor(source)
        .dst_alpha_blend_factor(destination)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}

#[derive(Clone, Copy)]
pub struct Compute<'a> {
    pub shader: &'a Shader,
    pub bindings: &'a [Binding<'a>],
    /// The bits of specialisation constants 0, 1 and so on.
    pub constants: &'a [u32],
}

#[derive(Clone)]
pub struct Pipeline<'g> {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set: Option<vk::DescriptorSet>,
    pub(crate) bind_point: vk::PipelineBindPoint,
    pub(crate) vertex_buffers: Vec<vk::Buffer>,
    set_layout: vk::DescriptorSetLayout,
    gpu: &'g Gpu,
}

impl<'g> Pipeline<'g> {
    /// The same pipeline with other resources of the same kinds.
    pub fn with_bindings(&self, bindings: &[Binding]) -> Self {
        Self { set: self.gpu.set(self.set_layout, bindings), ..self.clone() }
    }

    /// Dispatches a compute pipeline, and waits for it.
    pub fn run(&self, groups: [u32; 3]) {
        self.gpu.run(|cmd| {
            cmd.bind(self);
            cmd.dispatch(groups);
        });
    }

    /// All but the pipeline object itself.
    pub(crate) fn prepare(gpu: &'g Gpu, bind_point: vk::PipelineBindPoint, bindings: &[Binding]) -> Self {
        let set_layout = gpu.set_layout(bindings);
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(PUSH_CONSTANT_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(std::slice::from_ref(&set_layout));
        let layout =
            create!(gpu, create_pipeline_layout, destroy_pipeline_layout, info.push_constant_ranges(&ranges));
        let set = gpu.set(set_layout, bindings);
        Self {
            raw: vk::Pipeline::null(),
            layout,
            set,
            bind_point,
            vertex_buffers: Vec::new(),
            set_layout,
            gpu,
        }
    }

    pub(crate) fn adopt(
        self,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> VkResult<Self> {
        let raw = created.map_err(|(_, error)| error)?[0];
        // SAFETY: this runs once, on an idle device.
        self.gpu.on_drop(move |device| unsafe { device.destroy_pipeline(raw, None) });
        Ok(Self { raw, ..self })
    }
}

impl Gpu {
    pub fn compute(&self, shader: &Shader, bindings: &[Binding]) -> Pipeline<'_> {
        self.try_compute(&Compute { shader, bindings, constants: &[] }).expect("the compute pipeline")
    }

    /// Returns the error of creating the shader module or the pipeline.
    pub fn try_compute(&self, compute: &Compute) -> VkResult<Pipeline<'_>> {
        let pipeline = Pipeline::prepare(self, vk::PipelineBindPoint::COMPUTE, compute.bindings);
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..compute.constants.len() as u32).map(entry).collect();
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(compute.constants));
        let stage = self.stage(compute.shader)?.specialization_info(&constants);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout);
        // SAFETY: the device is alive, and so is all that the create info borrows.
        pipeline
            .adopt(unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) })
    }

    /// Runs a GLSL compute shader over a row of workgroups, and waits for it.
    pub fn dispatch(&self, source: &str, bindings: &[Binding], groups: u32) {
        self.compute(&Stage::Compute.glsl(source), bindings).run([groups, 1, 1]);
    }

    pub fn stage(&self, shader: &Shader) -> VkResult<vk::PipelineShaderStageCreateInfo<'static>> {
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        // SAFETY: the device and the words are alive.
        let module = unsafe { self.device.create_shader_module(&info, None) }?;
        // SAFETY: this runs once, on an idle device.
        self.on_drop(move |device| unsafe { device.destroy_shader_module(module, None) });
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(shader.stage.names().1)
            .module(module)
            .name(c"main"))
    }
}

impl<'g> Pass<'g> {
    pub fn pipeline(&self, graphics: &Graphics) -> Pipeline<'g> {
        self.try_pipeline(graphics).expect("the graphics pipeline")
    }

    /// Returns the error of creating a shader module or the pipeline.
    pub fn try_pipeline(&self, graphics: &Graphics) -> VkResult<Pipeline<'g>> {
        let mut pipeline = Pipeline::prepare(self.gpu, vk::PipelineBindPoint::GRAPHICS, graphics.bindings);
        pipeline.vertex_buffers = graphics.vertices.iter().map(|each| each.buffer.raw).collect();
        let stages: Vec<_> =
            graphics.shaders.iter().map(|each| self.gpu.stage(each)).collect::<VkResult<_>>()?;
        let (bindings, attributes) = graphics.vertex_input();
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let input_assembly = graphics.input_assembly();
        let tessellation =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(graphics.patch_size);
        let viewports = graphics.viewports_in(self.area());
        let scissors = vec![self.area(); viewports.len()];
        let mut viewport = vk::PipelineViewportStateCreateInfo::default();
        if !graphics.dynamic.contains(&vk::DynamicState::VIEWPORT_WITH_COUNT) {
            viewport = viewport.viewports(&viewports).scissors(&scissors);
        }
        let mut symmetric =
            vk::PipelineViewportDepthClipControlCreateInfoEXT::default().negative_one_to_one(true);
        if graphics.is_depth_symmetric {
            viewport = viewport.push_next(&mut symmetric);
        }
        let mut multisample = graphics.multisample;
        if multisample.rasterization_samples.is_empty() {
            multisample.rasterization_samples = self.samples(graphics.subpass);
        }
        let attachments = self.blend_states(graphics);
        let mut advanced = graphics.advanced_blend;
        let mut blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&attachments)
            .logic_op_enable(graphics.logic_op.is_some())
            .logic_op(graphics.logic_op.unwrap_or_default());
        if let Some(advanced) = &mut advanced {
            blend = blend.push_next(advanced);
        }
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(graphics.dynamic);
        let colors =
            self.subpasses[0].colors.iter().map(|&index| self.attachments[index as usize].image.desc.format);
        let formats: Vec<_> = colors.collect();
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&input_assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&graphics.raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&graphics.depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(pipeline.layout)
            .render_pass(self.raw)
            .subpass(graphics.subpass);
        if let Some(views) = graphics.dynamic_views {
            rendering.view_mask = views;
            info = info.render_pass(vk::RenderPass::null()).push_next(&mut rendering);
        }
        let create = |info| {
            // SAFETY: the device is alive, and so is all that the create info borrows.
            unsafe { self.gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
        };
        if !graphics.is_from_libraries {
            return pipeline.adopt(create(info));
        }
        let (fragment, geometry): (Vec<_>, Vec<_>) =
            stages.iter().partition(|each| each.stage == vk::ShaderStageFlags::FRAGMENT);
        use vk::GraphicsPipelineLibraryFlagsEXT as Pieces;
        let mut pieces = [
            (Pieces::VERTEX_INPUT_INTERFACE, &[][..]),
            (Pieces::PRE_RASTERIZATION_SHADERS, &geometry),
            (Pieces::FRAGMENT_SHADER, &fragment),
            (Pieces::FRAGMENT_OUTPUT_INTERFACE, &[]),
        ]
        .map(|(piece, stages)| (vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(piece), stages));
        let mut libraries = Vec::new();
        for (piece, stages) in &mut pieces {
            let own = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).stages(stages).push_next(piece);
            libraries.push(pipeline.clone().adopt(create(own))?.raw);
        }
        let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let info = vk::GraphicsPipelineCreateInfo::default().layout(pipeline.layout).push_next(&mut linked);
        pipeline.adopt(create(info))
    }

    fn samples(&self, subpass: u32) -> vk::SampleCountFlags {
        let subpass = &self.subpasses[subpass as usize];
        let first = subpass.colors.first().or(subpass.depth.as_ref());
        vk::SampleCountFlags::from_raw(
            first.map_or(1, |&index| self.attachments[index as usize].image.desc.samples),
        )
    }

    fn blend_states(&self, graphics: &Graphics) -> Vec<vk::PipelineColorBlendAttachmentState> {
        let plain =
            vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
        let mut states = graphics.blend.to_vec();
        states.resize(self.subpasses[graphics.subpass as usize].colors.len(), plain);
        states
    }
}
