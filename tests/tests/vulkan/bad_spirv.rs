//! Modules that are cut short, garbled or unsupported give an error and a reason, never a crash.

use crate::common::*;

const HEADER_WORDS: usize = 5;

fn sound_module() -> Shader {
    Stage::Compute.glsl(
        "layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { mat2 m; float values[]; };
        shared float partial[8];
        float twice(float x) { return x > 1 ? sqrt(x) : (m * vec2(x)).y; }
        void main() {
            uint i = gl_LocalInvocationIndex;
            for (int k = 0; k < values.length(); k++) partial[i] += twice(values[k]);
            barrier();
            switch (i) { case 0: values[0] = partial[7]; break; default: return; }
        }",
    )
}

fn is_accepted(gpu: &Gpu, buffer: Buffer, words: &[u32]) -> bool {
    let shader = &Shader { stage: Stage::Compute, words: words.to_vec() };
    gpu.try_compute(&Compute { shader, bindings: &[Binding::Storage(buffer)], constants: &[] }).is_ok()
}

/// Offers the modules in a child, then requires that its device still works. Gives the verdicts and the log.
fn offer(modules: impl FnOnce() -> Vec<Vec<u32>>) -> Option<(Vec<bool>, String)> {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let buffer = gpu.zeroed::<u32>(1);
        let verdicts = modules().iter().map(|words| u8::from(is_accepted(&gpu, buffer, words))).collect();
        gpu.dispatch(
            "layout(binding = 0) buffer B { uint n; }; void main() { n = 7; }",
            &[Binding::Storage(buffer)],
            1,
        );
        assert_eq!(buffer.read::<u32>(), [7]);
        verdicts
    });
    if Driver::current().skips_tuff_test() {
        return None;
    }
    let output = child.run(&[]);
    assert!(!output.stderr.contains("panic"), "{}", output.stderr);
    Some((output.result.iter().map(|&verdict| verdict == 1).collect(), output.stderr))
}

#[track_caller]
fn assert_refused_naming(instruction: &str, module: impl FnOnce() -> Vec<u32>) {
    let Some((accepted, log)) = offer(|| vec![module()]) else { return };
    assert_eq!(accepted, [false]);
    assert!(log.contains(instruction), "the log does not name {instruction}:\n{log}");
}

fn assembled(capabilities: &str, body: &str) -> Vec<u32> {
    let source = format!(
        "OpCapability Shader
        {capabilities}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %main = OpFunction %void None %function
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"
    );
    Stage::Compute.assembly(&source).words
}

#[test]
fn a_module_cut_at_any_word_is_refused_with_a_reason() {
    let Some((accepted, log)) = offer(|| {
        let words = sound_module().words;
        (1..words.len()).map(|length| words[..length].to_vec()).collect()
    }) else {
        return;
    };
    assert_eq!(accepted.iter().position(|&accepted| accepted), None);
    assert!(log.lines().count() >= accepted.len());
}

#[test]
fn a_cut_inside_an_instruction_names_it() {
    assert_refused_naming("OpIAdd", || {
        let words = assembled("", "%sum = OpIAdd %uint %one %one");
        words[..words.len() - 3].to_vec()
    });
}

#[test]
fn garbled_modules_never_crash() {
    let Some((accepted, log)) = offer(|| {
        let (words, mut random) = (sound_module().words, fastrand::Rng::with_seed(1));
        let garble = |_| {
            let mut words = words.clone();
            for _ in 0..random.u32(1..4) {
                let at = random.usize(HEADER_WORDS - 2..words.len());
                words[at] =
                    [random.u32(..), random.u32(..80), words[at] ^ 1 << random.u32(..32)][random.usize(..3)];
            }
            words
        };
        (0..2000).map(garble).collect()
    }) else {
        return;
    };
    let refused = accepted.iter().filter(|accepted| !**accepted).count();
    assert!(refused > accepted.len() / 4 && log.lines().count() >= refused, "{refused} refused");
}

#[test]
fn an_undefined_operand_names_its_instruction() {
    assert_refused_naming("OpIMul", || assembled("", "%product = OpIMul %uint %one %nowhere"));
}

#[test]
fn an_unsupported_instruction_is_named() {
    assert_refused_naming("OpSetMeshOutputsEXT", || assembled("", "OpSetMeshOutputsEXT %one %one"));
}

#[test]
fn an_unsupported_capability_is_named() {
    assert_refused_naming("SparseResidency", || assembled("OpCapability SparseResidency", ""));
}

#[test]
fn a_bad_stage_fails_a_graphics_pipeline() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let misplaced = Shader { stage: Stage::Fragment, ..full_screen() };
    assert!(gpu.canvas(1, 1).try_pipeline(&Graphics::new(&[full_screen(), misplaced])).is_err());
}
