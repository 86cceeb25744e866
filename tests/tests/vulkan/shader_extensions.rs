//! Atomics on halves and on 64-bit texels, overlapping workgroup blocks, and cooperative matrices.

use ash::{ext, khr};

use crate::common::*;

#[test]
fn atomics_on_halves_leave_their_neighbours_and_reach_the_last_of_an_odd_number() {
    let Some(gpu) = gpu_with(ext::shader_atomic_float2::NAME) else { return };
    let mut features = vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT::default();
    call!(gpu.instance.get_physical_device_features2(
        gpu.physical_device,
        &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut features)
    ));
    if features.shader_buffer_float16_atomic_add == vk::FALSE && skip("the driver lacks f16 atomics") {
        return;
    }
    let shader = Stage::Compute.modern_glsl(
        &["EXT_shader_atomic_float2", "EXT_shader_explicit_arithmetic_types"],
        "layout(local_size_x = 32) in;
        layout(binding = 0) buffer Halves { float16_t halves[3]; };
        void main() {
            float16_t own = float16_t(gl_GlobalInvocationID.x);
            atomicMax(halves[0], own);
            atomicMin(halves[1], -own);
            atomicAdd(halves[2], 1.0hf);
        }",
    );
    let halves = gpu.zeroed::<u16>(3);
    gpu.compute(&shader, &[Binding::Storage(halves)]).run([32, 1, 1]);
    // 1023, -1023 and 1024.
    assert_eq!(halves.read::<u16>(), [0x63fe, 0xe3fe, 0x6400]);
}

#[test]
fn a_64_bit_image_atomic_carries_and_returns_both_words() {
    let Some(gpu) = gpu_with(ext::shader_image_atomic_int64::NAME) else { return };
    let shader = Stage::Compute.modern_glsl(
        &["EXT_shader_image_int64", "EXT_shader_explicit_arithmetic_types"],
        "layout(local_size_x = 16) in;
        layout(binding = 0, r64ui) uniform u64image2D image;
        void main() { imageAtomicMax(image, ivec2(1, 0), imageAtomicAdd(image, ivec2(0), 3000000000ul)); }",
    );
    let image =
        gpu.image_with(ImageDesc { storage: true, ..ImageDesc::new(Format::R64_UINT, 2, 1) }, &[0_u64; 2]);
    gpu.compute(&shader, &[Binding::StorageImage(image.view())]).run([4, 1, 1]);
    assert_eq!(image.read::<u64>().texels, [64, 63].map(|count| count * 3_000_000_000));
}

#[test]
fn workgroup_blocks_overlap_at_their_declared_offsets() {
    let Some(gpu) = gpu_with(khr::workgroup_memory_explicit_layout::NAME) else { return };
    let shader = Stage::Compute.modern_glsl(
        &["EXT_shared_memory_block"],
        "layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data { uint data[]; };
        shared Words { uint words[32]; };
        layout(std140) shared Spaced { uint spaced[8]; };
        void main() { uint i = gl_LocalInvocationIndex; words[i] = 100 + i; barrier(); if (i < 8) data[i] = spaced[i]; }",
    );
    let data = gpu.zeroed::<u32>(8);
    gpu.compute(&shader, &[Binding::Storage(data)]).run([1; 3]);
    assert_eq!(data.read::<u32>(), [100, 104, 108, 112, 116, 120, 124, 128]);
}

/// Adds the product of two matrices to a third, which all follow each other. The second lies by columns.
///
/// Older assemblers lack these instructions, so those are given by their length and opcode.
fn multiply_add(side: usize) -> Shader {
    let [second, third] = [1, 2].map(|matrix| matrix * side * side);
    Stage::Compute.modern_assembly(&format!(
        r#"OpCapability Shader
        OpCapability VulkanMemoryModel
        OpCapability !6022
        OpExtension "SPV_KHR_cooperative_matrix"
        OpMemoryModel Logical Vulkan
        OpEntryPoint GLCompute %main "main" %data
        OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %floats ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0
        %0 = OpConstant %uint 0
        %1 = OpConstant %uint 1
        %2 = OpConstant %uint 2
        %subgroup = OpConstant %uint 3
        %side = OpConstant %uint {side}
        %second = OpConstant %uint {second}
        %third = OpConstant %uint {third}
        %floats = OpTypeRuntimeArray %float
        %block = OpTypeStruct %floats
        %to_block = OpTypePointer StorageBuffer %block
        %to_float = OpTypePointer StorageBuffer %float
        %data = OpVariable %to_block StorageBuffer
        OpNop
        !0x71168 %A %float %subgroup %side %side %0
        !0x71168 %B %float %subgroup %side %side %1
        !0x71168 %C %float %subgroup %side %side %2
        %main = OpFunction %void None %function
        %start = OpLabel
        %at_a = OpAccessChain %to_float %data %0 %0
        %at_b = OpAccessChain %to_float %data %0 %second
        %at_c = OpAccessChain %to_float %data %0 %third
        OpNop
        !0x61169 %A %a %at_a %0 %side
        !0x61169 %B %b %at_b %1 %side
        !0x61169 %C %c %at_c %0 %side
        !0x6116b %C %d %a %b %c
        !0x5116a %at_c %d %0 %side
        OpReturn
        OpFunctionEnd"#
    ))
}

#[test]
fn cooperative_matrices_of_both_sizes_multiply_as_the_host_does() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = gpu_with(khr::cooperative_matrix::NAME).unwrap();
    for side in [8, 16] {
        let numbers: Vec<f32> =
            seeded_words(1, 3 * side * side, 100).into_iter().map(|word| word as f32).collect();
        let (data, [a, b, c]) =
            (gpu.buffer(&numbers), [0, 1, 2].map(|matrix| &numbers[matrix * side * side..]));
        gpu.compute(&multiply_add(side), &[Binding::Storage(data)]).run([1; 3]);
        let product =
            |at: usize| (0..side).map(|k| a[at / side * side + k] * b[at % side * side + k]).sum::<f32>();
        let expected: Vec<f32> = (0..side * side).map(|at| c[at] + product(at)).collect();
        assert_eq!(data.read::<f32>()[2 * side * side..], expected);
    }
}
