//! Device addresses and variable pointers.

use crate::common::*;

const EXTENSIONS: [&str; 4] = [
    "EXT_buffer_reference2",
    "EXT_scalar_block_layout",
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_atomic_int64",
];

/// Runs `body` for 64 invocations `i`, with `addresses` in a buffer of that name.
fn run(gpu: &Gpu, declarations: &str, addresses: &[u64], body: &str) {
    let source = format!(
        "layout(local_size_x = 32) in;
        layout(binding = 0) buffer Addresses {{ uint64_t addresses[]; }};
        layout(buffer_reference, buffer_reference_align = 4) buffer Words {{ uint at[]; }};
        {declarations}
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
    );
    let shader = Stage::Compute.modern_glsl(&EXTENSIONS, &source);
    gpu.compute(&shader, &[Binding::Storage(gpu.buffer(addresses))]).run([2, 1, 1]);
}

#[test]
fn addresses_may_be_uniform_consecutive_or_scattered_over_buffers() {
    let gpu = Gpu::open();
    let values = [1, 2, 3].map(|seed| seeded_words(seed, 64, 64));
    let output = gpu.zeroed::<u32>(64);
    let addresses: Vec<u64> =
        values.iter().map(|each| gpu.buffer(each).address()).chain([output.address(), 0]).collect();
    let body = "Words first = Words(addresses[0]), own = Words(addresses[i % 3]), null = Words(addresses[4]);
        uint sum = first.at[9] + first.at[i] + own.at[first.at[i]] + Words(addresses[1] + 252).at[-int(i)];
        if (i > 64) sum += null.at[0] + null.at[i];
        Words(addresses[3]).at[i] = sum;";
    run(&gpu, "", &addresses, body);
    let expected = (0..64)
        .map(|i| values[0][9] + values[0][i] + values[i % 3][values[0][i] as usize] + values[1][63 - i]);
    assert_eq!(output.read::<u32>(), expected.collect::<Vec<_>>());
}

#[test]
fn each_invocation_walks_its_own_part_of_a_linked_list() {
    let gpu = Gpu::open();
    let (nodes, output) = (gpu.zeroed::<[u64; 2]>(64), gpu.zeroed::<u32>(64));
    let node = |i: u64| [if i == 0 { 0 } else { nodes.address() + 16 * (i - 1) }, i];
    nodes.write(&(0..64).map(node).collect::<Vec<_>>());
    let declarations = "layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; uint value; };";
    let body = "for (Node node = Node(addresses[0]) + i; uint64_t(node) != 0; node = node.next)
        Words(addresses[1]).at[i] += node.value;";
    run(&gpu, declarations, &[nodes.address(), output.address()], body);
    assert_eq!(output.read::<u32>(), (0..64).map(|i| i * (i + 1) / 2).collect::<Vec<_>>());
}

#[test]
fn atomics_and_narrow_stores_work_through_addresses() {
    let gpu = Gpu::open();
    let data = gpu.zeroed::<u64>(1 + 24);
    let declarations = "layout(buffer_reference, scalar) buffer Data { uint64_t total; u8vec3 triples[]; };";
    let body = "Data data = Data(addresses[0]);
        atomicAdd(data.total, uint64_t(i) << 30);
        data.triples[i] = u8vec3(3 * i + uvec3(0, 1, 2));";
    run(&gpu, declarations, &[data.address()], body);
    assert_eq!(data.read::<u64>()[0], (63 * 64 / 2) << 30);
    assert_eq!(data.read::<u8>()[8..], (0..192).collect::<Vec<u8>>());
}

/// `%i` is the invocation's index, and `%a`, `%b` and `%shared` point at the first words of two buffers and of an array.
fn with_variable_pointers(body: &str) -> [Vec<u32>; 2] {
    let source = format!(
        r#"OpCapability Shader
        OpCapability VariablePointers
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index %first %second %local
        OpExecutionMode %main LocalSize 16 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4
        OpDecorate %to_word ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %first DescriptorSet 0
        OpDecorate %first Binding 0
        OpDecorate %second DescriptorSet 0
        OpDecorate %second Binding 1
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %c0 = OpConstant %uint 0
        %c1 = OpConstant %uint 1
        %c2 = OpConstant %uint 2
        %c5 = OpConstant %uint 5
        %c16 = OpConstant %uint 16
        %barrier = OpConstant %uint 0x108
        %procedure = OpTypeFunction %void
        %words = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %words
        %array = OpTypeArray %uint %c16
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        %to_pointer = OpTypePointer Function %to_word
        %to_array = OpTypePointer Workgroup %array
        %to_shared = OpTypePointer Workgroup %uint
        %to_input = OpTypePointer Input %uint
        %null = OpConstantNull %to_word
        %index = OpVariable %to_input Input
        %first = OpVariable %to_block StorageBuffer
        %second = OpVariable %to_block StorageBuffer
        %local = OpVariable %to_array Workgroup
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        %variable = OpVariable %to_pointer Function
        %i = OpLoad %uint %index
        %a = OpAccessChain %to_word %first %c0 %c0
        %b = OpAccessChain %to_word %second %c0 %c0
        %shared = OpAccessChain %to_shared %local %c0
        %is_low = OpULessThan %bool %i %c5
        {body}
        OpReturn
        OpFunctionEnd"#
    );
    let gpu = Gpu::open();
    let buffers = [gpu.zeroed::<u32>(16), gpu.zeroed::<u32>(12)];
    gpu.compute(&Stage::Compute.modern_assembly(&source), &buffers.map(Binding::Storage)).run([1, 1, 1]);
    buffers.map(|buffer| buffer.read())
}

#[test]
fn a_variable_pointer_chooses_its_buffer_and_keeps_its_bounds() {
    let [first, second] = with_variable_pointers(
        "%chosen = OpSelect %to_word %is_low %a %b
        OpStore %variable %chosen
        %loaded = OpLoad %to_word %variable
        %own = OpPtrAccessChain %to_word %loaded %i
        %distance = OpPtrDiff %uint %own %chosen
        OpStore %own %distance",
    );
    assert_eq!(first, (0..16).map(|i| if i < 5 { i } else { 0 }).collect::<Vec<_>>());
    assert_eq!(second, (0..12).map(|i| if i < 5 { 0 } else { i }).collect::<Vec<_>>());
}

#[test]
fn variable_pointers_compare_and_lead_into_workgroup_memory() {
    let [first, _] = with_variable_pointers(
        "%own = OpPtrAccessChain %to_shared %shared %i
        OpStore %own %i
        OpControlBarrier %c2 %c2 %barrier
        %fifth = OpPtrAccessChain %to_shared %shared %c5
        %source = OpSelect %to_shared %is_low %own %fifth
        %value = OpLoad %uint %source
        %perhaps = OpSelect %to_word %is_low %null %a
        %is_null = OpPtrEqual %bool %perhaps %null
        %bonus = OpSelect %uint %is_null %c16 %c0
        %sum = OpIAdd %uint %value %bonus
        %target = OpPtrAccessChain %to_word %a %i
        OpStore %target %sum",
    );
    assert_eq!(first, (0..16).map(|i| if i < 5 { i + 16 } else { 5 }).collect::<Vec<_>>());
}

/// As DXC writes it, with `-fspv-debug=rich`, for a buffer variable that is never set.
#[test]
fn an_undefined_buffer_pointer_and_opencl_debug_information_compile() {
    let source = r#"OpCapability Shader
        %debug = OpExtInstImport "OpenCL.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %file = OpString "a.hlsl"
        OpDecorate %words ArrayStride 4
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %block BufferBlock
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %bool = OpTypeBool
        %zero = OpConstant %uint 0
        %seven = OpConstant %uint 7
        %words = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %words
        %to_block = OpTypePointer Uniform %block
        %to_word = OpTypePointer Uniform %uint
        %buffer = OpVariable %to_block Uniform
        %unset = OpUndef %to_block
        %source = OpExtInst %void %debug DebugSource %file
        %unit = OpExtInst %void %debug DebugCompilationUnit 1 4 %source HLSL
        %main = OpFunction %void None %function
        %start = OpLabel
        %scope = OpExtInst %void %debug DebugScope %unit
        %first = OpAccessChain %to_word %buffer %zero %zero
        %flag = OpLoad %uint %first
        OpStore %first %seven
        %is_set = OpINotEqual %bool %flag %zero
        OpSelectionMerge %end None
        OpBranchConditional %is_set %never %end
        %never = OpLabel
        %nowhere = OpAccessChain %to_word %unset %zero %zero
        %word = OpLoad %uint %nowhere
        OpStore %first %word
        OpBranch %end
        %end = OpLabel
        OpReturn
        OpFunctionEnd"#;
    let gpu = Gpu::open();
    let buffer = gpu.zeroed::<u32>(1);
    gpu.compute(&Stage::Compute.assembly(source), &[Binding::Storage(buffer)]).run([1; 3]);
    assert_eq!(buffer.read::<u32>(), [7]);
}
