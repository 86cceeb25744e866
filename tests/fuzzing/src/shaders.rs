//! The SPIR-V front end's target, and a shader of each stage for all targets to start from.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use tuff_compiler::Request;
use tuff_isa::Shader;
use tuff_isa::shader::{DescriptorArray, ResourceKind};

/// Every binding of a kind is the same array in table 0.
pub(crate) const DESCRIPTOR_STRIDE: u32 = 64;
pub(crate) const DESCRIPTORS_OF_A_KIND: u32 = 2;
pub(crate) const TABLE_BYTES: usize = (4 * DESCRIPTORS_OF_A_KIND * DESCRIPTOR_STRIDE) as usize;

/// In the order of the stages.
static MODULES: LazyLock<[Vec<u8>; 14]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let stages = [
        "vert", "tesc", "tese", "geom", "task", "mesh", "frag", "comp", "rgen", "rmiss", "rchit", "rahit",
        "rint", "rcall",
    ];
    stages.map(|stage| {
        let output = folder.path().join(stage);
        let source = format!("{}/shaders/seed.{stage}", env!("CARGO_MANIFEST_DIR"));
        let result = Command::new("glslangValidator")
            .args(["--target-env", "vulkan1.3", &source, "-o"])
            .arg(&output)
            .output();
        let result = result.expect("glslangValidator is installed");
        fs::read(output).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&result.stdout)))
    })
});

pub(crate) fn descriptor_offset(kind: ResourceKind) -> u32 {
    kind as u32 * DESCRIPTORS_OF_A_KIND * DESCRIPTOR_STRIDE
}

/// Compiles the module's first entry point.
pub fn compile(module: &[u8]) -> Option<Shader> {
    let words: Vec<u32> = module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let entry = tuff_compiler::entry_points(&words).ok()?.into_iter().next()?;
    let layout = |_, _, kind| {
        let offset = descriptor_offset(kind);
        Some(DescriptorArray { table: 0, offset, stride: DESCRIPTOR_STRIDE, count: DESCRIPTORS_OF_A_KIND })
    };
    let request = Request {
        words: &words,
        stage: entry.stage,
        entry: &entry.name,
        specialization: &[(0, 3)],
        is_view_device_index: false,
        layout: &layout,
    };
    tuff_compiler::compile(&request).ok()
}

pub(crate) fn run_spirv(module: &[u8]) -> bool {
    let Some(shader) = compile(module) else { return false };
    Shader::from_bytes(&shader.to_bytes()).expect("the GPU takes what the compiler makes");
    true
}

pub(crate) fn spirv_seeds() -> Vec<Vec<u8>> {
    MODULES.to_vec()
}

pub(crate) fn isa_seeds() -> Vec<Vec<u8>> {
    MODULES.iter().map(|module| compile(module).expect("the seed compiles").to_bytes()).collect()
}
