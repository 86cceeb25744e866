//! Numbers of 8, 16 and 64 bits in memory and between stages, dot products, and rounding.

use crate::common::*;

const EXTENSIONS: [&str; 3] =
    ["EXT_shader_explicit_arithmetic_types", "EXT_scalar_block_layout", "EXT_shader_atomic_int64"];

type IndexOf = fn(usize) -> usize;

/// Each lane's index in terms of `i`, such that lanes lie in a row, a constant distance apart, anywhere, or together.
const INDICES: [(&str, IndexOf); 4] = [
    ("i", |i| i),
    ("3 * i", |i| 3 * i),
    ("i * 5 % 16 + i / 16 * 16", |i| i * 5 % 16 + i / 16 * 16),
    ("i / 16", |i| i / 16),
];

#[test]
fn vectors_of_every_size_are_copied_exactly_wherever_the_lanes_lie() {
    let gpu = Gpu::open();
    let bytes: Vec<u8> = seeded_words(1, 96 * 32, 256).into_iter().map(|byte| byte as u8).collect();
    let input = gpu.buffer(&bytes);
    let types =
        [("uint8_t", 1), ("u8vec3", 3), ("u8vec4", 4), ("int16_t", 2), ("u16vec3", 6), ("i16vec4", 8)];
    for (ty, size) in
        types.into_iter().chain([("uvec3", 12), ("uvec4", 16), ("u64vec2", 16), ("u64vec3", 24)])
    {
        let (gathered, scattered) = (gpu.zeroed::<u8>(4 * 32 * size), gpu.zeroed::<u8>(3 * 96 * size));
        let mut body = String::new();
        for (place, (index, _)) in INDICES.iter().enumerate() {
            body += &format!("gathered[{place} * 32 + i] = inputs[{index}];");
            if place < 3 {
                body += &format!("if (i != 20) scattered[{place} * 96 + {index}] = inputs[i];");
            }
        }
        let source = format!(
            "layout(local_size_x = 16) in;
            layout(binding = 0, scalar) buffer A {{ {ty} inputs[]; }};
            layout(binding = 1, scalar) buffer B {{ {ty} gathered[]; }};
            layout(binding = 2, scalar) buffer C {{ {ty} scattered[]; }};
            void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        );
        let shader = Stage::Compute.modern_glsl(&EXTENSIONS, &source);
        gpu.compute(&shader, &[input, gathered, scattered].map(Binding::Storage)).run([2, 1, 1]);
        let element = |index: usize| &bytes[index * size..][..size];
        let expected: Vec<u8> =
            INDICES.iter().flat_map(|(_, index)| (0..32).flat_map(|i| element(index(i)).to_vec())).collect();
        assert_eq!(gathered.read::<u8>(), expected, "reading {ty}");
        let mut expected = vec![0; scattered.size];
        for (place, i) in (0..3).flat_map(|place| (0..32).filter(|&i| i != 20).map(move |i| (place, i))) {
            expected[(place * 96 + INDICES[place].1(i)) * size..][..size].copy_from_slice(element(i));
        }
        assert_eq!(scattered.read::<u8>(), expected, "writing {ty}");
    }
}

#[test]
fn neighbouring_elements_count_one_by_one_at_both_ends_of_a_buffer() {
    let gpu = Gpu::with_robustness(true);
    let (input, output) = (gpu.buffer(&[1_u32, 2, 3, 4, 5]), gpu.zeroed::<u32>(16));
    let source = "layout(local_size_x = 16) in;
        layout(binding = 0) readonly buffer A { uint a[]; };
        layout(binding = 1) buffer B { uint b[]; };
        void main() { int i = int(gl_LocalInvocationIndex), k = (i ^ 1) - 4; k = max(k, -3); b[i] = a[k] + 10 * a[k + 1] + 100 * a[k + 3]; }";
    gpu.dispatch(source, &[input, output].map(Binding::Storage), 1);
    let at = |k: i32| if (0..5).contains(&k) { k as u32 + 1 } else { 0 };
    let expected = (0..16).map(|i| ((i ^ 1) - 4).max(-3)).map(|k| at(k) + 10 * at(k + 1) + 100 * at(k + 3));
    assert_eq!(output.read::<u32>(), expected.collect::<Vec<_>>());
}

#[test]
fn narrow_numbers_pass_between_stages_and_through_push_constants() {
    let vertex = "layout(push_constant) uniform Push { int8_t small; uint8_t byte; float16_t half_float; };
        layout(location = 0) out i16vec2 integers;
        layout(location = 1) out float16_t real;
        void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
            integers = i16vec2(small, byte) * 100s;
            real = half_float * half_float;
        }";
    let fragment = "layout(location = 0) flat in i16vec2 integers;
        layout(location = 1) flat in float16_t real;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(integers, real, 1); }";
    let shaders =
        [Stage::Vertex.modern_glsl(&EXTENSIONS, vertex), Stage::Fragment.modern_glsl(&EXTENSIONS, fragment)];
    let picture: Picture<Color> = Gpu::open().canvas(8, 8).draw(&Graphics::new(&shaders), |cmd| {
        // 0x3c01 is 1 + 2^-10, whose square has a term that an f16 cannot hold.
        cmd.push(0, &[-3_i8 as u8, 200, 0x01, 0x3c]);
        cmd.draw(0..3);
    });
    picture.assert_eq(|_, _| [-300.0, 20000.0, 1.0 + 1.0 / 512.0, 1.0]);
}

#[test]
fn a_vertex_attribute_of_doubles_takes_two_locations() {
    let gpu = Gpu::open();
    let vertex = "layout(location = 0) in dvec3 wide;
        layout(location = 0) out vec4 value;
        void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
            value = vec4(wide - 1e12lf, 1);
        }";
    let shaders = [Stage::Vertex.glsl(vertex), varying("flat")];
    let vertices =
        [gpu.buffer(&[1e12 + 1.0_f64, 1e12 + 2.0, 1e12 + 3.0]).vertices(0, &[(Format::R64G64B64_SFLOAT, 0)])];
    draw(&gpu, &Graphics { vertices: &vertices, ..Graphics::new(&shaders) }, 3)
        .assert_eq(|_, _| [1.0, 2.0, 3.0, 1.0]);
}

#[test]
fn wide_atomics_work_in_workgroup_memory_that_starts_as_zeros() {
    let gpu = Gpu::open();
    let totals = gpu.zeroed::<u64>(2 * 40);
    let source = "layout(local_size_x = 20) in;
        layout(binding = 0) buffer B { uint64_t totals[]; };
        shared uint64_t sums[33] = {};
        void main() {
            atomicAdd(sums[32], uint64_t(gl_LocalInvocationIndex) << 30);
            atomicMax(sums[0], uint64_t(gl_LocalInvocationIndex) << 40);
            barrier();
            totals[2 * gl_WorkGroupID.x] = sums[32];
            totals[2 * gl_WorkGroupID.x + 1] = sums[0];
            barrier();
            sums[0] = -1ul;
        }";
    let shader = Stage::Compute.modern_glsl(&[&EXTENSIONS[..], &["EXT_null_initializer"]].concat(), source);
    gpu.compute(&shader, &[Binding::Storage(totals)]).run([40, 1, 1]);
    assert_eq!(totals.read::<[u64; 2]>(), [[190 << 30, 19 << 40]; 40]);
}

/// Gives `%result`, a `%uint`, for the words `%x`, `%y` and `%z` of each input.
fn evaluate(decorations: &str, body: &str, inputs: &[[u32; 4]]) -> Vec<u32> {
    let capabilities = [
        "Shader",
        "Float16",
        "Float64",
        "Int8",
        "Int16",
        "DenormFlushToZero",
        "DotProduct",
        "DotProductInputAll",
        "DotProductInput4x8BitPacked",
    ];
    let capabilities = capabilities.map(|name| format!("OpCapability {name}\n")).concat();
    let source = format!(
        r#"{capabilities}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index %data
        OpExecutionModeId %main LocalSizeId %count %c1 %c1
        {decorations}
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %array ArrayStride 16
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %ushort = OpTypeInt 16 0
        %uint = OpTypeInt 32 0
        %half = OpTypeFloat 16
        %float = OpTypeFloat 32
        %double = OpTypeFloat 64
        %ushort2 = OpTypeVector %ushort 2
        %uint2 = OpTypeVector %uint 2
        %uint4 = OpTypeVector %uint 4
        %c0 = OpConstant %uint 0
        %c1 = OpConstant %uint 1
        %count = OpConstant %uint {}
        %procedure = OpTypeFunction %void
        %array = OpTypeRuntimeArray %uint4
        %block = OpTypeStruct %array
        %to_block = OpTypePointer StorageBuffer %block
        %to_uint4 = OpTypePointer StorageBuffer %uint4
        %to_input = OpTypePointer Input %uint
        %index = OpVariable %to_input Input
        %data = OpVariable %to_block StorageBuffer
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        %i = OpLoad %uint %index
        %own = OpAccessChain %to_uint4 %data %c0 %i
        %words = OpLoad %uint4 %own
        %x = OpCompositeExtract %uint %words 0
        %y = OpCompositeExtract %uint %words 1
        %z = OpCompositeExtract %uint %words 2
        {body}
        %new = OpCompositeInsert %uint4 %result %words 3
        OpStore %own %new
        OpReturn
        OpFunctionEnd"#,
        inputs.len()
    );
    let gpu = Gpu::open();
    let data = gpu.buffer(inputs);
    gpu.compute(&Stage::Compute.modern_assembly(&source), &[Binding::Storage(data)]).run([1, 1, 1]);
    data.read::<[u32; 4]>().into_iter().map(|words| words[3]).collect()
}

#[test]
fn dot_products_extend_each_side_as_asked_and_saturate() {
    let accumulators = [0, u32::MAX - 5000, i32::MAX as u32 - 50, i32::MIN as u32 + 50];
    let words = seeded_words(2, 128, u32::MAX);
    let inputs: Vec<[u32; 4]> = (0..64).map(|i| [words[i], words[64 + i], accumulators[i % 4], 0]).collect();
    for (name, [is_x_signed, is_y_signed]) in
        [("S", [true, true]), ("U", [false, false]), ("SU", [true, false])]
    {
        let extend = |byte: u8, is_signed| if is_signed { i64::from(byte as i8) } else { byte.into() };
        let expected = inputs.iter().map(|&[x, y, z, _]| {
            let pairs = x.to_le_bytes().into_iter().zip(y.to_le_bytes());
            let dot: i64 = pairs.map(|(x, y)| extend(x, is_x_signed) * extend(y, is_y_signed)).sum();
            match is_x_signed {
                true => (dot + i64::from(z as i32)).clamp(i32::MIN.into(), i32::MAX.into()) as u32,
                false => z.saturating_add(dot as u32),
            }
        });
        let body = format!("%result = Op{name}DotAccSat %uint %x %y %z PackedVectorFormat4x8Bit");
        assert_eq!(evaluate("", &body, &inputs), expected.collect::<Vec<_>>(), "{name}");
    }
    let body = "%a = OpBitcast %ushort2 %x\n %b = OpBitcast %ushort2 %y\n %result = OpSUDot %uint %a %b";
    assert_eq!(evaluate("", body, &[[0xfffe_0003, 0x9000_0005, 0, 0]]), [(3 * 5 - 2 * 0x9000) as u32]);
}

const HALF_TO_RESULT: &str = "%bits = OpBitcast %ushort %narrow\n %result = OpUConvert %uint %bits";

#[test]
fn a_conversion_can_round_towards_zero() {
    let cases = [
        (1.0009, 0x3c00),
        (-1.0009, 0xbc00),
        (1.5, 0x3e00),
        (1e9, 0x7bff),
        (f32::INFINITY, 0x7c00),
        (5e-8, 0),
    ];
    let body = format!("%wide = OpBitcast %float %x\n %narrow = OpFConvert %half %wide\n {HALF_TO_RESULT}");
    let found =
        evaluate("OpDecorate %narrow FPRoundingMode RTZ", &body, &cases.map(|(x, _)| [x.to_bits(), 0, 0, 0]));
    assert_eq!(found, cases.map(|(_, half)| half));
}

#[test]
fn a_double_is_rounded_to_a_half_only_once() {
    let (step, nudge) = (1.0 / 1024.0, 1e-12_f64);
    let cases = [
        (0.5 * step + nudge, 0x3c01),
        (0.5 * step, 0x3c00),
        (1.5 * step - nudge, 0x3c01),
        (1.5 * step, 0x3c02),
    ];
    let inputs = cases.map(|(excess, _)| bytemuck::cast([1.0 + excess, 0.0]));
    let body = format!(
        "%pair = OpCompositeConstruct %uint2 %x %y\n %wide = OpBitcast %double %pair
        %narrow = OpFConvert %half %wide\n {HALF_TO_RESULT}"
    );
    assert_eq!(evaluate("", &body, &inputs), cases.map(|(_, half)| half));
}

#[test]
fn negation_flushes_a_denormal_if_the_shader_asks() {
    let body = "%real = OpBitcast %float %x\n %negated = OpFNegate %float %real\n %result = OpBitcast %uint %negated";
    let found =
        evaluate("OpExecutionMode %main DenormFlushToZero 32", body, &[[5, 0, 0, 0], [1 << 23, 0, 0, 0]]);
    assert_eq!(found, [1 << 31, 1 << 31 | 1 << 23]);
}
