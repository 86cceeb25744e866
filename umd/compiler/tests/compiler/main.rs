//! Tests of what the compiler writes and refuses. What its code computes is tested through Vulkan, in `tests/`.

mod bad_input;
mod code_quality;
mod filetests;
mod interfaces;

use tuff_compiler::{Error, Request};
use tuff_isa::shader::{DescriptorArray, ResourceKind};
use tuff_isa::{Inst, Op, Shader, Stage};

fn layout(set: u32, binding: u32, _: ResourceKind) -> Option<DescriptorArray> {
    (set == 0).then_some(DescriptorArray { table: 0, offset: binding % 64 * 1024, stride: 64, count: 16 })
}

fn compile_words(stage: Stage, words: &[u32], specialization: &[(u32, u64)]) -> Result<Shader, Error> {
    tuff_compiler::compile(&Request {
        words,
        stage,
        entry: "main",
        specialization,
        is_view_device_index: false,
        layout: &layout,
    })
}

fn words(stage: Stage, glsl: &str) -> Vec<u32> {
    use tuff_tests::Stage::*;
    [Vertex, TessControl, TessEvaluation, Geometry, Task, Mesh, Fragment, Compute][stage as usize]
        .glsl(glsl)
        .words
}

#[track_caller]
fn compile(stage: Stage, glsl: &str) -> Shader {
    compile_words(stage, &words(stage, glsl), &[]).unwrap()
}

fn all(shader: &Shader, op: Op) -> Vec<&Inst> {
    shader.function.placed().filter(|inst| inst.op == op).collect()
}
