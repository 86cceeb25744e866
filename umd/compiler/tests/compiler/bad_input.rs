//! Whatever the words are, the answer is a shader or an error.

use std::fmt::Write;

use super::*;

const HEADER_WORDS: usize = 5;

const SOURCES: [(Stage, &str); 4] = [
    (
        Stage::Compute,
        "layout(local_size_x = 16) in;
        struct Item { mat3 m; double d; ivec2 pair[2]; };
        layout(binding = 0, row_major) buffer B { uint n; Item items[]; } b[2];
        layout(binding = 1, r32ui) uniform uimage2D counts;
        shared bool flags[16];
        float f(inout Item item, uint i) { if (i > 3) return determinant(inverse(item.m)); item.d += i; return 1; }
        void main() {
            uint i = gl_LocalInvocationIndex;
            Item local[2] = { b[0].items[i], b[i].items[1] };
            for (int k = 0; k < b[1].items.length(); k++) { if (f(local[i], k) < 0 && flags[k]) break; barrier(); }
            switch (i) { case 0: atomicAdd(b[0].n, 1); case 1: imageAtomicOr(counts, local[0].pair[i], i); }
            b[0].items[i] = local[bitfieldExtract(i, 1, 2) % 3];
        }",
    ),
    (
        Stage::Fragment,
        "layout(binding = 0) uniform sampler2DArrayShadow shadows[2];
        layout(binding = 1) uniform sampler2D picture;
        layout(location = 0) in vec4 uv[2];
        layout(location = 2) flat in int i;
        layout(location = 0) out vec4 color;
        void main() {
            color = textureProjGrad(picture, uv[i], dFdx(uv[0].xy), uv[1].yx) * texture(shadows[i], uv[0]) + uv[1];
            int e;
            while (frexp(color.x, e) < 0.7) { color = refract(color, uv[0], 0.5); if (e > 3) discard; }
            color[i] = ldexp(unpackUnorm4x8(packHalf2x16(interpolateAtOffset(uv[1], color.xy).zw)).y, e);
        }",
    ),
    (
        Stage::TessControl,
        "layout(vertices = 4) out;
        layout(location = 0) in Block { dvec3 d; mat2 m; } given[];
        layout(location = 0) out mat2 passed[];
        void main() { passed[gl_InvocationID] = given[1].m; barrier(); gl_TessLevelOuter[gl_PrimitiveID] = passed[0][1].x; }",
    ),
    (
        Stage::Geometry,
        "layout(lines) in;
        layout(points, max_vertices = 4) out;
        layout(location = 0, xfb_buffer = 1, xfb_offset = 0) out vec2 values[2];
        void main() { for (int k = 0; k < 2; k++) { values[k] = gl_in[k].gl_Position.xy * mat2(k); EmitVertex(); } }",
    ),
];

const MODERN_EXTENSIONS: [&str; 6] = [
    "EXT_buffer_reference2",
    "EXT_shader_explicit_arithmetic_types",
    "EXT_null_initializer",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_quad",
];

const MODERN: &str = "layout(local_size_x = 16) in;
    layout(buffer_reference) buffer Node;
    layout(buffer_reference) buffer Node { Node next; f16vec2 value; uint8_t bytes[]; };
    layout(binding = 0) buffer B { Node first; float results[]; };
    shared uint64_t total = {};
    void main() {
        uint i = gl_SubgroupInvocationID;
        for (Node node = Node(uint64_t(first) + 16 * i); ; node = node.next) if (subgroupBroadcastFirst(uint(node.bytes[i])) == node.bytes[i + 1]) {
            results[i] = subgroupExclusiveAdd(float(node.value.x)) + subgroupQuadSwapVertical(float(float16_t(double(total))));
            total = subgroupBallotBitCount(subgroupBallot(i > 2) & gl_SubgroupLtMask);
            break;
        }
    }";

#[test]
fn mutated_modules_never_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut modern = tuff_tests::Stage::Compute.modern_glsl(&MODERN_EXTENSIONS, MODERN).words;
    drop_source_text(&mut modern);
    let modules = SOURCES.iter().map(|&(stage, source)| (stage, words(stage, source)));
    for (stage, sound) in modules.chain([(Stage::Compute, modern)]) {
        compile_words(stage, &sound, &[]).unwrap();
        let (ids, mut accepted) = (sound[3], 0);
        for _ in 0..5000 {
            let mut words = sound.clone();
            for _ in 0..rng.u32(1..3) {
                let at = rng.usize(HEADER_WORDS..words.len());
                let (old, other) = (words[at], sound[rng.usize(..sound.len())]);
                let new = [
                    rng.u32(..ids),
                    old.wrapping_add(1),
                    old.wrapping_sub(1),
                    other,
                    old ^ 1 << rng.u32(..32),
                    !0,
                ];
                words[at] = new[rng.usize(..new.len())];
            }
            accepted += u32::from(compile_words(stage, &words, &[]).is_ok());
        }
        assert!(
            (100..4000).contains(&accepted),
            "{accepted} were accepted, so later passes are hardly tested"
        );
    }
}

/// So that mutations fall on instructions.
fn drop_source_text(words: &mut Vec<u32>) {
    let mut at = HEADER_WORDS;
    while let Some(&first) = words.get(at) {
        let length = (first >> 16) as usize;
        if [spirv::Op::Source, spirv::Op::ModuleProcessed].iter().any(|&op| op as u32 == first & 0xffff) {
            words.drain(at..at + length);
        } else {
            at += length;
        }
    }
}

fn refusal(declarations: &str, body: &str, functions: &str) -> String {
    let source = format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %t0 = OpTypeInt 32 0
        %bool = OpTypeBool
        %true = OpConstantTrue %bool
        {declarations}
        %main = OpFunction %void None %function
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd
        {functions}"
    );
    let words = tuff_tests::Stage::Compute.assembly(&source).words;
    compile_words(Stage::Compute, &words, &[]).map(drop).unwrap_err().to_string()
}

fn repeated(count: usize, line: &dyn Fn(usize, usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index, index + 1)).unwrap();
        text
    })
}

/// `%f0` calls `%f1` this often, and so on down to `%f{depth}`.
fn call_tree(depth: usize, calls: usize) -> String {
    repeated(depth + 1, &|this, next| {
        let calls = repeated(if this < depth { calls } else { 0 }, &|call, _| {
            format!("%c{this}_{call} = OpFunctionCall %void %f{next}")
        });
        format!(
            "%f{this} = OpFunction %void None %function\n%l{this} = OpLabel\n{calls}OpReturn\nOpFunctionEnd"
        )
    })
}

#[test]
fn errors_name_the_instruction_its_position_and_the_cause() {
    let call = "%call = OpFunctionCall %void %f0";
    let huge = "%n = OpConstant %t0 4000000000\n%huge = OpTypeArray %t0 %n\n%null = OpConstantNull %huge
        %pointer = OpTypePointer Function %huge\n%word = OpTypePointer Function %t0";
    let two_entries =
        "OpBranchConditional %true %a %b\n%a = OpLabel\nOpBranch %b\n%b = OpLabel\nOpBranch %a\n%c = OpLabel";
    let refusals = [
        (
            refusal("", "%call = OpFunctionCall %void %main", ""),
            "OpFunctionCall at word 42: the call is recursive",
        ),
        (refusal("", call, &call_tree(300, 1)), "nested more than 256 deep"),
        (refusal("", call, &call_tree(40, 2)), "too large"),
        (
            refusal(&repeated(99, &|this, next| format!("%t{next} = OpTypeStruct %t{this}")), "", ""),
            "more than 64 deep",
        ),
        (
            refusal(
                huge,
                "%local = OpVariable %pointer Function %null\n%first = OpAccessChain %word %local %n\nOpStore %first %n",
                "",
            ),
            "more than 262144 scalars",
        ),
        (refusal("", two_entries, ""), "a loop has more than one entry"),
    ];
    for (message, expected) in refusals {
        assert!(message.starts_with("Op") && message.contains(expected), "{message}");
    }
}

#[test]
fn a_binding_that_the_layout_lacks_is_named() {
    let words =
        words(Stage::Compute, "layout(set = 1, binding = 5) buffer B { uint n; }; void main() { n = 1; }");
    let message = compile_words(Stage::Compute, &words, &[]).unwrap_err().to_string();
    assert!(message.starts_with("OpVariable") && message.contains("set 1, binding 5, in `%"), "{message}");
}
