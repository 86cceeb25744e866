//! Compiles GLSL, HLSL and SPIR-V assembly with the Khronos tools, and keeps the results in the target folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::{build_folder, vk};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Miss,
    ClosestHit,
    AnyHit,
    Intersection,
    Callable,
}

impl Stage {
    /// The stage as glslang and as Vulkan name it.
    pub(crate) fn names(self) -> (&'static str, vk::ShaderStageFlags) {
        match self {
            Self::Vertex => ("vert", vk::ShaderStageFlags::VERTEX),
            Self::TessControl => ("tesc", vk::ShaderStageFlags::TESSELLATION_CONTROL),
            Self::TessEvaluation => ("tese", vk::ShaderStageFlags::TESSELLATION_EVALUATION),
            Self::Geometry => ("geom", vk::ShaderStageFlags::GEOMETRY),
            Self::Task => ("task", vk::ShaderStageFlags::TASK_EXT),
            Self::Mesh => ("mesh", vk::ShaderStageFlags::MESH_EXT),
            Self::Fragment => ("frag", vk::ShaderStageFlags::FRAGMENT),
            Self::Compute => ("comp", vk::ShaderStageFlags::COMPUTE),
            Self::RayGeneration => ("rgen", vk::ShaderStageFlags::RAYGEN_KHR),
            Self::Miss => ("rmiss", vk::ShaderStageFlags::MISS_KHR),
            Self::ClosestHit => ("rchit", vk::ShaderStageFlags::CLOSEST_HIT_KHR),
            Self::AnyHit => ("rahit", vk::ShaderStageFlags::ANY_HIT_KHR),
            Self::Intersection => ("rint", vk::ShaderStageFlags::INTERSECTION_KHR),
            Self::Callable => ("rcall", vk::ShaderStageFlags::CALLABLE_KHR),
        }
    }

    /// Compiles GLSL, as version 450 unless it names one.
    pub fn glsl(self, source: &str) -> Shader {
        let version = if source.contains("#version") { "" } else { "#version 450\n" };
        self.compile("glslangValidator", &["-V", "-S", self.names().0], &format!("{version}{source}"))
    }

    /// Compiles GLSL 4.6 to SPIR-V 1.6, with line numbers. The extensions are named without `GL_`.
    pub fn modern_glsl(self, extensions: &[&str], source: &str) -> Shader {
        let lines: String =
            extensions.iter().map(|name| format!("#extension GL_{name} : require\n")).collect();
        let arguments = ["--target-env", "vulkan1.3", "-g", "-S", self.names().0];
        self.compile("glslangValidator", &arguments, &format!("#version 460\n{lines}#line 1\n{source}"))
    }

    /// Compiles GLSL with NonSemantic.Shader.DebugInfo.100, which holds its text too.
    pub fn glsl_with_debug_info(self, source: &str) -> Shader {
        self.compile("glslangValidator", &["--target-env", "vulkan1.1", "-gVS", "-S", self.names().0], source)
    }

    /// Assembles SPIR-V 1.6.
    pub fn modern_assembly(self, source: &str) -> Shader {
        self.compile("spirv-as", &["--target-env", "vulkan1.3"], source)
    }

    /// Compiles the HLSL function `entry`, which becomes `main`.
    pub fn hlsl(self, source: &str, entry: &str) -> Shader {
        let arguments = ["-V", "-D", "-S", self.names().0, "-e", "main", "--source-entrypoint", entry];
        self.compile("glslangValidator", &arguments, source)
    }

    /// Assembles SPIR-V 1.0.
    pub fn assembly(self, source: &str) -> Shader {
        self.compile("spirv-as", &["--target-env", "vulkan1.0"], source)
    }

    fn compile(self, tool: &str, arguments: &[&str], source: &str) -> Shader {
        let mut hasher = DefaultHasher::new();
        (tool, arguments, source).hash(&mut hasher);
        let cached = build_folder().join(format!("test-shaders/{:016x}.spv", hasher.finish()));
        let bytes = fs::read(&cached).unwrap_or_else(|_| {
            let bytes = run_tool(tool, arguments, source);
            write_atomically(&cached, &bytes);
            bytes
        });
        Shader { stage: self, words: bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect() }
    }
}

/// A SPIR-V module whose entry point is `main`.
#[derive(Clone)]
pub struct Shader {
    pub stage: Stage,
    pub words: Vec<u32>,
}

fn run_tool(tool: &str, arguments: &[&str], source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("source"), source).expect("the disk has room");
    let output =
        Command::new(tool).current_dir(&folder).args(arguments).args(["source", "-o", "out.spv"]).output();
    let output = output.unwrap_or_else(|error| panic!("{tool}: {error}; `make test` installs it"));
    let messages = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{tool} refuses the shader:\n{messages}\n{source}");
    fs::read(folder.path().join("out.spv")).expect("the tool leaves a module")
}

/// Writes a file that other test processes may be reading.
fn write_atomically(path: &Path, contents: &[u8]) {
    let folder = path.parent().expect("the file lies in a folder");
    fs::create_dir_all(folder).expect("the target folder is writable");
    let mut file = tempfile::NamedTempFile::new_in(folder).expect("the target folder is writable");
    file.write_all(contents).expect("the disk has room");
    file.persist(path).expect("the file can be replaced");
}
