//! `tuff disasm`: shows what a SPIR-V module compiles to.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use tuff_compiler::{EntryPoint, Request};
use tuff_isa::shader::{DescriptorArray, ResourceKind};
use tuff_spec::Wire;
use tuff_spec::descriptor::{ImageDescriptor, Range, SamplerDescriptor};

use crate::Result;

/// With no pipeline layout to go by, every binding is taken to be an array this long.
const DESCRIPTORS_PER_BINDING: u32 = 64;

#[derive(clap::Args)]
pub struct Options {
    /// Print the host's machine code in place of the ISA
    #[arg(long)]
    host: bool,
    /// Print the module itself, in SPIR-V assembly
    #[arg(long, conflicts_with_all = ["host", "entry"])]
    spirv: bool,
    /// Only the entry point of this name
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// A SPIR-V module
    #[arg(value_name = "FILE.spv")]
    file: PathBuf,
}

pub fn disassemble(options: &Options) -> Result<String> {
    tuff_diag::init();
    listing(options).map_err(|error| format!("{:?}: {error}", options.file).into())
}

fn listing(options: &Options) -> Result<String> {
    let words = words_of(&fs::read(&options.file)?)?;
    if options.spirv {
        return Ok(tuff_compiler::disassemble(&words)?);
    }
    let mut entries = tuff_compiler::entry_points(&words)?;
    if entries.is_empty() {
        return Err("the module has no entry point for a stage that Tuff supports".into());
    }
    if let Some(wanted) = &options.entry {
        let names: Vec<String> = entries.iter().map(|entry| entry.name.clone()).collect();
        entries.retain(|entry| entry.name == *wanted);
        if entries.is_empty() {
            return Err(format!("the module has no entry point {wanted:?}, only {names:?}").into());
        }
    }
    let listings: Result<Vec<String>> =
        entries.iter().map(|entry| entry_listing(&words, entry, options.host)).collect();
    Ok(listings?.join("\n"))
}

/// A file may be in either byte order, which its magic number shows.
fn words_of(bytes: &[u8]) -> Result<Vec<u32>> {
    const BIG_ENDIAN_MAGIC: [u8; 4] = [0x07, 0x23, 0x02, 0x03];
    let (words, []) = bytes.as_chunks() else {
        return Err(format!("{} bytes are not a whole number of SPIR-V words", bytes.len()).into());
    };
    let decode = if bytes.starts_with(&BIG_ENDIAN_MAGIC) { u32::from_be_bytes } else { u32::from_le_bytes };
    Ok(words.iter().copied().map(decode).collect())
}

fn entry_listing(words: &[u32], entry: &EntryPoint, as_host_code: bool) -> Result<String> {
    let tables = RefCell::new(Tables::default());
    let layout = |set, binding, kind| tables.borrow_mut().place(set, binding, kind);
    let request = Request {
        words,
        stage: entry.stage,
        entry: &entry.name,
        specialization: &[],
        is_view_device_index: false,
        layout: &layout,
    };
    let shader = tuff_compiler::compile(&request)?;
    Ok(if as_host_code {
        format!("; {:?} shader {:?}\n{}", entry.stage, entry.name, tuff_hw_model::disassemble_host(&shader)?)
    } else {
        shader.to_string()
    })
}

/// A made-up pipeline layout, in which bindings lie in the order of their first use.
#[derive(Default)]
struct Tables {
    placed: HashMap<(u32, u32, ResourceKind), DescriptorArray>,
    ends: HashMap<u8, u32>,
}

impl Tables {
    fn place(&mut self, set: u32, binding: u32, kind: ResourceKind) -> Option<DescriptorArray> {
        let table = u8::try_from(set).ok()?;
        let stride = match kind {
            ResourceKind::Buffer => Range::SIZE,
            ResourceKind::Image => ImageDescriptor::SIZE,
            ResourceKind::Sampler => SamplerDescriptor::SIZE,
            ResourceKind::Structure => size_of::<u64>(),
        } as u32;
        Some(*self.placed.entry((set, binding, kind)).or_insert_with(|| {
            let end = self.ends.entry(table).or_default();
            let offset = *end;
            *end = offset.saturating_add(stride * DESCRIPTORS_PER_BINDING);
            DescriptorArray { table, offset, stride, count: DESCRIPTORS_PER_BINDING }
        }))
    }
}
