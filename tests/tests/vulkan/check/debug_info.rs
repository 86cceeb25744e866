//! Lines and names from NonSemantic.Shader.DebugInfo.100.

use super::*;

const SOURCE: &str = "#version 450
    layout(local_size_x = 64) in;
    layout(binding = 1) buffer Out { uint dst[]; };
    shared uint cache[64];
    uint neighbour(uint t) {
        return cache[t ^ 9];
    }
    void main() {
        uint t = gl_LocalInvocationID.x, total«¦ = 0»;
        cache[t] = t; «¦barrier();»
        dst[gl_GlobalInvocationID.x] = neighbour(t) + total;
    }";

/// Without its `OpName`s and `OpMemberName`s, so that only the debug information names anything.
fn without_names(shader: Shader) -> Shader {
    let (mut words, mut rest) = (shader.words[..5].to_vec(), &shader.words[5..]);
    while let Some(first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16) as usize).unwrap();
        words.extend(instruction.iter().filter(|_| !matches!(first & 0xffff, 5 | 6)));
    }
    Shader { words, ..shader }
}

#[test]
fn findings_have_its_lines_texts_and_names() {
    let expected = [
        "read and write `cache`",
        "at source:6, called from source:11",
        "return cache[t ^ 9];",
        "at source:10",
        "a value from `total` that nothing wrote",
    ];
    assert_found(&expected, |gpu, has_bug| {
        run_kernel(gpu, &without_names(Stage::Compute.glsl_with_debug_info(&twin(SOURCE, has_bug))))
    });
}

#[test]
fn calls_that_an_optimiser_has_inlined_are_named() {
    let source = r#"
        OpCapability Shader
        %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %cell %index
        OpExecutionMode %main LocalSize 8 1 1
        %app = OpString "app.slang"
        %library = OpString "library.slang"
        OpDecorate %index BuiltIn LocalInvocationIndex
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %function = OpTypeFunction %void
        %shared = OpTypePointer Workgroup %uint
        %input = OpTypePointer Input %uint
        %cell = OpVariable %shared Workgroup
        %index = OpVariable %input Input
        %1 = OpConstant %uint 1
        %7 = OpConstant %uint 7
        %20 = OpConstant %uint 20
        %33 = OpConstant %uint 33
        %in_app = OpExtInst %void %debug DebugSource %app
        %in_library = OpExtInst %void %debug DebugSource %library
        %unit = OpExtInst %void %debug DebugCompilationUnit %1 %1 %in_app %1
        %type = OpExtInst %void %debug DebugTypeFunction %1 %void
        %outer = OpExtInst %void %debug DebugFunction %app %type %in_app %1 %1 %unit %app %1 %1
        %inner = OpExtInst %void %debug DebugFunction %library %type %in_library %1 %1 %unit %library %1 %1
        %block = OpExtInst %void %debug DebugLexicalBlock %in_library %1 %1 %inner
        %first_call = OpExtInst %void %debug DebugInlinedAt %33 %outer
        %second_call = OpExtInst %void %debug DebugInlinedAt %20 %block %first_call
        %main = OpFunction %void None %function
        %start = OpLabel
        %scope = OpExtInst %void %debug DebugScope %inner %second_call
        %line = OpExtInst %void %debug DebugLine %in_library %7 %7 %1 %1
        %own = OpLoad %uint %index
        OpStore %cell «%own¦%1»
        OpReturn
        OpFunctionEnd"#;
    assert_found(
        &["at library.slang:7, called from library.slang:20, called from app.slang:33"],
        |gpu, has_bug| run_kernel(gpu, &Stage::Compute.modern_assembly(&twin(source, has_bug))),
    );
}
