//! Small extensions: maintenance 5 and 6, multi-draw, nested command buffers and shader hints.

use ash::{ext, khr};

use crate::common::*;

/// Adds up, in every pixel, the x that each point's vertex shader computes.
fn sum_over_points(gpu: &Gpu, expression: &str, record: impl FnOnce(&Commands)) -> f32 {
    let vertex = Stage::Vertex.modern_glsl(
        &["ARB_shader_draw_parameters"],
        &format!(
            "layout(location = 0) out vec4 value;
            void main() {{ value = vec4({expression}); gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }}"
        ),
    );
    let (shaders, blend, topology) = ([vertex, varying("")], additive(), PrimitiveTopology::POINT_LIST);
    let picture: Picture<Color> =
        gpu.canvas(1, 1).draw(&Graphics { blend: &blend, topology, ..Graphics::new(&shaders) }, record);
    picture.at(0, 0)[0]
}

#[test]
fn each_of_many_draws_has_its_index_whatever_the_stride() {
    let Some(gpu) = gpu_with(ext::multi_draw::NAME) else { return };
    let api = ext::multi_draw::Device::new(&gpu.instance, &gpu.device);
    let draws = [[1_u32, 2, 999], [7, 1, 999], [20, 1, 999]];
    let sum = sum_over_points(&gpu, "1000 * gl_DrawIDARB + gl_VertexIndex", |cmd| {
        call!((api.fp().cmd_draw_multi_ext)(cmd.raw, 3, draws.as_ptr().cast(), 1, 0, 12))
    });
    assert_eq!(sum, (1 + 2 + 1007 + 2020) as f32);
}

#[test]
fn indices_past_the_bound_size_or_of_a_null_buffer_are_zero() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let (api, indices) =
        (khr::maintenance5::Device::new(&gpu.instance, &gpu.device), gpu.buffer(&[1_u32, 2, 4, 8]));
    for (buffer, offset, size, expected) in [(indices.raw, 4, 8, 2.0 + 4.0), (vk::Buffer::null(), 0, 0, 0.0)]
    {
        let sum = sum_over_points(&gpu, "100 + gl_VertexIndex", |cmd| {
            call!(api.cmd_bind_index_buffer2(cmd.raw, buffer, offset, size, vk::IndexType::UINT32));
            cmd.draw_bound_indices(3, 0);
        });
        assert_eq!(sum, 300.0 + expected);
    }
}

#[test]
fn secondary_command_buffers_nest_as_deep_as_the_limit_says() {
    let Some(gpu) = gpu_with(ext::nested_command_buffer::NAME) else { return };
    let mut own = vk::PhysicalDeviceNestedCommandBufferPropertiesEXT::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut own);
    call!(gpu.instance.get_physical_device_properties2(gpu.physical_device, &mut all));
    let levels = own.max_command_buffer_nesting_level.min(40) + 1;
    let buffer = gpu.zeroed::<u32>(levels as usize);
    let outermost = (0..levels).fold(None, |inner, level| {
        Some(gpu.record_secondary(None, |cmd| {
            if let Some(inner) = &inner {
                cmd.execute(inner);
            }
            cmd.update(&buffer, 4 * u64::from(level), &[level + 1]);
        }))
    });
    gpu.run(|cmd| cmd.execute(&outermost.unwrap()));
    assert_eq!(buffer.read::<u32>(), (1..=levels).collect::<Vec<_>>());
}

#[test]
fn rotations_wrap_in_their_cluster_and_hints_change_nothing() {
    let Some(gpu) = gpu_with(khr::shader_subgroup_rotate::NAME) else { return };
    let shader = Stage::Compute.modern_assembly(
        r#"OpCapability Shader
        OpCapability GroupNonUniformRotateKHR
        OpCapability ExpectAssumeKHR
        OpExtension "SPV_KHR_subgroup_rotate"
        OpExtension "SPV_KHR_expect_assume"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index %out
        OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %out DescriptorSet 0
        OpDecorate %out Binding 0
        OpDecorate %pairs ArrayStride 8
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %pair = OpTypeVector %uint 2
        %pairs = OpTypeRuntimeArray %pair
        %block = OpTypeStruct %pairs
        %input = OpTypePointer Input %uint
        %to_block = OpTypePointer StorageBuffer %block
        %to_pair = OpTypePointer StorageBuffer %pair
        %index = OpVariable %input Input
        %out = OpVariable %to_block StorageBuffer
        %true = OpConstantTrue %bool
        %zero = OpConstant %uint 0
        %three = OpConstant %uint 3
        %four = OpConstant %uint 4
        %main = OpFunction %void None %function
        %start = OpLabel
        OpAssumeTrueKHR %true
        %loaded = OpLoad %uint %index
        %lane = OpExpectKHR %uint %loaded %four
        %whole = OpGroupNonUniformRotateKHR %uint %three %lane %three
        %clustered = OpGroupNonUniformRotateKHR %uint %three %lane %three %four
        %both = OpCompositeConstruct %pair %whole %clustered
        %place = OpAccessChain %to_pair %out %zero %lane
        OpStore %place %both
        OpReturn
        OpFunctionEnd"#,
    );
    let output = gpu.zeroed::<[u32; 2]>(8);
    gpu.compute(&shader, &[Binding::Storage(output)]).run([1; 3]);
    let expected: Vec<_> = (0..8).map(|lane| [(lane + 3) % 8, lane / 4 * 4 + (lane + 3) % 4]).collect();
    assert_eq!(output.read::<[u32; 2]>(), expected);
}

#[test]
fn clipping_adds_no_points_to_a_polygon_that_is_drawn_as_points() {
    let gpu = Gpu::open();
    let corners = [pixel(10.5, 10.5, 0.5), pixel(100.5, 10.5, -0.5), pixel(10.5, 100.5, 0.5)];
    let (shaders, vertices) = ([positions(), white()], [gpu.vec4s(&corners)]);
    let mut state = Graphics { vertices: &vertices, ..Graphics::new(&shaders) };
    state.raster.polygon_mode = vk::PolygonMode::POINT;
    let picture = gpu.canvas(SIDE, SIDE).draw(&state, |cmd| cmd.draw(0..3));
    picture.assert_eq(|x, y| white_if(x == 10 && (y == 10 || y == 100)));
}

#[test]
fn a_program_that_passes_the_device_over_gets_one_hint() {
    let child = Child::new(|| {
        if std::env::var_os("USES_DEVICE").is_some() {
            drop(Gpu::open());
        } else {
            let instance = call!(loader().create_instance(&Default::default(), None)).unwrap();
            call!(instance.enumerate_physical_devices()).unwrap();
        }
        Vec::new()
    });
    if Driver::current().skips_tuff_test() {
        return;
    }
    let hints = |variables| child.run(variables).stderr.matches("--conformance-version").count();
    assert_eq!(hints(&[("TUFF_HINTS", "1")]), 1);
    assert_eq!(hints(&[("TUFF_HINTS", "1"), ("USES_DEVICE", "1")]), 0);
    assert_eq!(hints(&[]), 0);
}
