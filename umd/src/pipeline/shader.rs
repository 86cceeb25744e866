//! Shader modules, and their compilation into GPU memory.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use ash::vk::{self, ShaderStageFlags as Flags};
use tuff_isa::Stage;
use tuff_isa::shader::SlotSet;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::PipelineCache;
use crate::abi::In;
use crate::descriptor::PipelineLayout;
use crate::device::Device;
use crate::error::{Error, Result, misuse};
use crate::gpu::Allocation;
use crate::insight;
use crate::physical::limits::DESCRIPTOR_SETS;

pub struct ShaderModule {
    words: Vec<u32>,
    fingerprint: u128,
}

/// Logs why SPIR-V was refused.
fn refusal(subject: std::fmt::Arguments, cause: impl std::fmt::Display) -> Error {
    tracing::error!(target: "shader", "{subject}: {cause}");
    Error::new(vk::Result::ERROR_UNKNOWN, format!("{subject}: {cause}")).already_logged()
}

impl ShaderModule {
    pub fn new(info: &In<vk::ShaderModuleCreateInfo>) -> Result<ShaderModule> {
        let bytes = info.bytes()?;
        let refuse = |cause: &dyn std::fmt::Display| refusal(format_args!("invalid SPIR-V"), cause);
        let (words, rest) = bytes.as_chunks();
        if !rest.is_empty() {
            return Err(refuse(&format_args!("its {} bytes are not a whole number of words", bytes.len())));
        }
        let words: Vec<u32> = words.iter().copied().map(u32::from_ne_bytes).collect();
        tuff_compiler::entry_points(&words).map_err(|error| refuse(&error))?;
        Ok(ShaderModule { words, fingerprint: xxh3_128(bytes) })
    }
}

/// The binary form of a compiled shader.
pub struct ShaderCode {
    pub stage: Stage,
    pub memory: Allocation,
    pub inputs: SlotSet,
    /// A bit for each descriptor set that it uses.
    pub sets: u8,
    /// As text, once the application has asked for it.
    pub machine_code: OnceLock<Option<String>>,
}

fn stage_of(flags: Flags) -> Result<Stage> {
    Ok(match flags {
        Flags::VERTEX => Stage::Vertex,
        Flags::TESSELLATION_CONTROL => Stage::TessControl,
        Flags::TESSELLATION_EVALUATION => Stage::TessEval,
        Flags::GEOMETRY => Stage::Geometry,
        Flags::FRAGMENT => Stage::Fragment,
        Flags::COMPUTE => Stage::Compute,
        _ => return Err(misuse!("shader stage {flags:?} is not supported")),
    })
}

/// Each specialisation constant's id and zero-extended bits.
fn constants(info: &In<vk::SpecializationInfo>) -> Result<Vec<(u32, u64)>> {
    let data = info.bytes()?;
    let constant = |entry: &vk::SpecializationMapEntry| {
        let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let bytes = bytes
            .ok_or_else(|| misuse!("specialisation constant {} lies outside the data", entry.constant_id))?;
        let bits =
            bytes.iter().take(size_of::<u64>()).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok((entry.constant_id, bits))
    };
    info.entries()?.iter().map(constant).collect()
}

/// The compiling of one pipeline's stages.
pub struct Compilation<'a> {
    pub device: &'a Device,
    pub may_compile: bool,
    pub cache: Option<&'a PipelineCache>,
    /// The application's cache has had every stage so far.
    pub is_hit: bool,
}

impl Compilation<'_> {
    pub fn compile(
        &mut self,
        info: &In<vk::PipelineShaderStageCreateInfo>,
        layout: &PipelineLayout,
    ) -> Result<Arc<ShaderCode>> {
        let (module, stage, entry) =
            (info.get_module()?, stage_of(info.stage)?, info.entry()?.to_string_lossy());
        let specialization = info.specialization()?.map(constants).transpose()?.unwrap_or_default();
        // For fault reports.
        let name = module.name();
        let mut key = Xxh3::new();
        name.hash(&mut key);
        (module.fingerprint, stage, &entry, &specialization, layout.fingerprint).hash(&mut key);

        let (device, key) = (self.device, key.digest128());
        self.is_hit &= self.cache.is_some_and(|cache| cache.note(key));
        device.shaders.get_or_compile(key, || {
            if !self.may_compile {
                return Err(Error::routine(
                    vk::Result::PIPELINE_COMPILE_REQUIRED,
                    format!("{module} is not compiled yet"),
                ));
            }
            self.is_hit = false;
            let request = tuff_compiler::Request {
                words: &module.words,
                stage,
                entry: &entry,
                specialization: &specialization,
                layout: &|set, binding, kind| layout.locate(set, binding, kind),
            };
            let compiling = insight::Compiling::begin();
            let mut shader = tuff_compiler::compile_with(&request, insight::marks()).map_err(|error| {
                refusal(format_args!("cannot compile {stage:?} shader {entry:?} of {module}"), error)
            })?;
            if let Some(name) = &name {
                shader.name = format!("{name}:{entry}");
            }
            compiling.end(&module.words, &shader);
            let memory = device.gpu.upload(&shader.to_bytes())?;
            tracing::debug!(
                target: "api",
                "compiled {stage:?} shader {entry:?}: {} words of SPIR-V gave {} bytes of ISA at {:#x}",
                module.words.len(), memory.size(), memory.address()
            );
            let tables = shader.resources.iter().map(|resource| usize::from(resource.array.table));
            let sets = tables.fold(0, |sets, table| sets | 1 << (table % DESCRIPTOR_SETS));
            Ok(ShaderCode { stage, memory, inputs: shader.inputs, sets, machine_code: OnceLock::new() })
        })
    }
}
