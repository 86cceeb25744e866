//! Misuse in making pipelines.

use crate::common::*;

fn empty(stage: Stage) -> Shader {
    stage.glsl(match stage {
        Stage::TessControl => "layout(vertices = 3) out; void main() {}",
        Stage::TessEvaluation => "layout(triangles) in; void main() {}",
        Stage::Geometry => "layout(triangles) in; layout(points, max_vertices = 1) out; void main() {}",
        _ => "void main() {}",
    })
}

fn graphics(gpu: &Gpu, state: &Graphics) {
    assert_eq!(
        gpu.canvas(SIDE, SIDE).try_pipeline(state).err(),
        Some(vk::Result::ERROR_VALIDATION_FAILED_EXT)
    );
}

fn with_stages(gpu: &Gpu, stages: &[Stage], patch_size: u32) {
    let shaders: Vec<_> = stages.iter().copied().map(empty).collect();
    graphics(gpu, &Graphics { patch_size, ..Graphics::new(&shaders) });
}

/// Makes a pipeline of one stage, with no more state than `adjust` gives it.
fn bare(
    gpu: &Gpu,
    flags: vk::ShaderStageFlags,
    adjust: &dyn Fn(vk::PipelineShaderStageCreateInfo, vk::PipelineLayout),
) {
    let (shader, layout) = (empty(Stage::Vertex), gpu.compute(&empty(Stage::Compute), &[]).layout);
    let module = call!(
        gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&shader.words), None)
    )
    .unwrap();
    adjust(vk::PipelineShaderStageCreateInfo::default().stage(flags).module(module).name(c"main"), layout);
    call!(gpu.device.destroy_shader_module(module, None));
}

fn compute(gpu: &Gpu, flags: vk::ShaderStageFlags, constants: &[vk::SpecializationMapEntry]) {
    bare(gpu, flags, &|stage, layout| {
        let constants = vk::SpecializationInfo::default().map_entries(constants);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.specialization_info(&constants))
            .layout(layout);
        assert!(
            call!(gpu.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)).is_err()
        );
    });
}

fn one_stage(gpu: &Gpu, flags: vk::ShaderStageFlags, samples: u32, subpass: u32) {
    bare(gpu, flags, &|stage, layout| {
        let (stages, assembly, input, raster) =
            ([stage], Default::default(), Default::default(), Default::default());
        let (viewports, scissors) = ([WHOLE.viewport()], [WHOLE.as_vk()]);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let samples = vk::SampleCountFlags::from_raw(samples);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .layout(layout)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .render_pass(gpu.canvas(1, 1).raw)
            .subpass(subpass);
        assert!(
            call!(gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)).is_err()
        );
    });
}

const TESSELLATED: [Stage; 3] = [Stage::Vertex, Stage::TessControl, Stage::TessEvaluation];

#[test]
fn stages_not_enabled() {
    let open = || Gpu::with_features(&|features| features.geometry_shader(false).tessellation_shader(false));
    super::expect("vkCreateGraphicsPipelines: without the geometryShader feature", &open, &|gpu| {
        with_stages(gpu, &[Stage::Vertex, Stage::Geometry], 0)
    });
    super::expect("vkCreateGraphicsPipelines: without the tessellationShader feature", &open, &|gpu| {
        with_stages(gpu, &TESSELLATED, 3)
    });
}

misuses! {
    no_vertex_shader: "vkCreateGraphicsPipelines: has no vertex shader" => |gpu| with_stages(gpu, &[Stage::Fragment], 0);
    compute_stage: "vkCreateGraphicsPipelines: has a Compute stage" => |gpu| with_stages(gpu, &[Stage::Compute], 0);
    half_of_tessellation: "vkCreateGraphicsPipelines: only one of the tessellation stages" =>
        |gpu| with_stages(gpu, &TESSELLATED[..2], 3);
    huge_patch: "vkCreateGraphicsPipelines: 1 to 32 control points, not 33" => |gpu| with_stages(gpu, &TESSELLATED, 33);
    unknown_stage: "vkCreateGraphicsPipelines: shader stage CLUSTER_CULLING_HUAWEI is not supported" =>
        |gpu| one_stage(gpu, vk::ShaderStageFlags::CLUSTER_CULLING_HUAWEI, 1, 0);
    two_samples: "vkCreateGraphicsPipelines: with 2 samples is not supported" => |gpu| one_stage(gpu, vk::ShaderStageFlags::VERTEX, 2, 0);
    no_such_subpass: "vkCreateGraphicsPipelines: has no subpass 1" => |gpu| one_stage(gpu, vk::ShaderStageFlags::VERTEX, 1, 1);
    unknown_dynamic_state: "vkCreateGraphicsPipelines: dynamic state DISCARD_RECTANGLE_EXT is not supported" =>
        |gpu| graphics(gpu, &Graphics { dynamic: &[vk::DynamicState::DISCARD_RECTANGLE_EXT], ..Graphics::new(&[positions()]) });
    depth_attribute: "vkCreateGraphicsPipelines: cannot have format D32_SFLOAT" => |gpu| {
        let vertices = [gpu.buffer(&RED).vertices(4, &[(Format::D32_SFLOAT, 0)])];
        graphics(gpu, &Graphics { vertices: &vertices, ..Graphics::new(&[positions()]) })
    };
    unknown_line_mode: "vkCreateGraphicsPipelines: line rasterisation mode" => |gpu| {
        let mode = vk::LineRasterizationModeEXT::from_raw(9);
        let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default().line_rasterization_mode(mode);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().push_next(&mut lines);
        graphics(gpu, &Graphics { raster, ..Graphics::new(&[positions()]) })
    };
    vertex_stage: "vkCreateComputePipelines: has a VERTEX stage" => |gpu| compute(gpu, vk::ShaderStageFlags::VERTEX, &[]);
    constant_outside: "vkCreateComputePipelines: constant 7 lies outside the data" => |gpu| {
        compute(gpu, vk::ShaderStageFlags::COMPUTE, &[vk::SpecializationMapEntry { constant_id: 7, offset: 0, size: 4 }])
    };
}
