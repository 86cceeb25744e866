//! What functions take and give: products by value, and images.

use crate::common::*;

#[test]
fn a_product_is_passed_by_value_to_a_sum() {
    let functions = "float add(const float a, const float b) { return a + b; }
        vec2 subtract(const vec2 a, const vec2 b) { return b - a; }";
    let body = "float x = data[i]; data[i] = uint(add(x * x, 3) + subtract(vec2(x, 1) * x, vec2(100)).y);";
    assert_eq!(compute_over(&[2, 5], 2, functions, body), [105, 123]);
}

/// Each of four invocations stores the width of the image that `%choose` gives for its index.
fn widths(locals: &str, choose: &str) -> Vec<u32> {
    let source = format!(
        "OpCapability Shader
        OpCapability ImageQuery
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %index %widths %single %pair
        OpExecutionMode %main LocalSize 4 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %widths DescriptorSet 0
        OpDecorate %widths Binding 0
        OpDecorate %single DescriptorSet 0
        OpDecorate %single Binding 1
        OpDecorate %pair DescriptorSet 0
        OpDecorate %pair Binding 2
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %uvec2 = OpTypeVector %uint 2
        %float = OpTypeFloat 32
        %0 = OpConstant %uint 0
        %2 = OpConstant %uint 2
        %image = OpTypeImage %float 2D 0 0 0 1 Unknown
        %images = OpTypeArray %image %2
        %words = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %words
        %to_input = OpTypePointer Input %uint
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        %to_image = OpTypePointer UniformConstant %image
        %to_images = OpTypePointer UniformConstant %images
        %to_local_image = OpTypePointer Function %image
        %index = OpVariable %to_input Input
        %widths = OpVariable %to_block StorageBuffer
        %single = OpVariable %to_image UniformConstant
        %pair = OpVariable %to_images UniformConstant
        %procedure = OpTypeFunction %void
        %chooser = OpTypeFunction %image %uint
        %choose = OpFunction %image None %chooser
        %which = OpFunctionParameter %uint
        %start = OpLabel
        {choose}
        OpFunctionEnd
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        {locals}
        %i = OpLoad %uint %index
        %chosen = OpFunctionCall %image %choose %i
        %size = OpImageQuerySizeLod %uvec2 %chosen %0
        %width = OpCompositeExtract %uint %size 0
        %place = OpAccessChain %to_word %widths %0 %i
        OpStore %place %width
        OpReturn
        OpFunctionEnd"
    );
    let gpu = Gpu::open();
    let [single, first, second] =
        [3, 5, 7].map(|width| Binding::SampledImage(gpu.image(ImageDesc::new(RGBA8, width, 1)).view()));
    let buffer = gpu.zeroed::<u32>(4);
    let bindings = [Binding::Storage(buffer), single, Binding::Array(&[first, second])];
    gpu.compute(&Stage::Compute.modern_assembly(&source), &bindings).run([1; 3]);
    buffer.read()
}

const THE_SINGLE_IMAGE: &str = "%loaded = OpLoad %image %single\nOpReturnValue %loaded";

#[test]
fn a_function_returns_an_image() {
    assert_eq!(widths("%unused = OpVariable %to_local_image Function", THE_SINGLE_IMAGE), [3; 4]);
}

#[test]
fn a_function_returns_one_of_several_images() {
    let choose = format!(
        "%is_in_pair = OpULessThan %bool %which %2
        OpSelectionMerge %other None
        OpBranchConditional %is_in_pair %element %other
        %element = OpLabel
        %pointer = OpAccessChain %to_image %pair %which
        %of_pair = OpLoad %image %pointer
        OpReturnValue %of_pair
        %other = OpLabel
        {THE_SINGLE_IMAGE}"
    );
    if !Driver::current().skips_tuff_test() {
        assert_eq!(widths("", &choose), [5, 7, 3, 3]);
    }
}
