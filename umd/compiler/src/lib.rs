//! Compiles SPIR-V to the virtual ISA.
//!
//! The SPIR-V is not trusted: whatever it holds, the answer is a verified shader or an [`Error`].
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod error;
mod reader;

pub use error::Error;
use tuff_isa::shader::{DescriptorArray, ResourceKind};
use tuff_isa::{Shader, Stage};

/// What to compile.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub words: &'a [u32],
    pub stage: Stage,
    pub entry: &'a str,
    /// Specialisation constant ids, each with its zero-extended bits.
    pub specialization: &'a [(u32, u64)],
    /// Where the descriptors of a set and binding lie. A combined image sampler is asked for as each of its kinds.
    pub layout: &'a dyn Fn(u32, u32, ResourceKind) -> Option<DescriptorArray>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub name: String,
    pub stage: Stage,
}

/// The entry points of a module, for the stages that Tuff has. This also checks the module's framing.
pub fn entry_points(words: &[u32]) -> Result<Vec<EntryPoint>, Error> {
    let mut found = Vec::new();
    for inst in reader::read(words)?.iter().filter(|inst| inst.op == spirv::Op::EntryPoint) {
        found.extend(inst.blame(reader::entry_point(inst))?);
    }
    Ok(found)
}

pub fn compile(request: &Request) -> Result<Shader, Error> {
    entry_points(request.words)?;
    Err(Error::new("code generation is not available"))
}
