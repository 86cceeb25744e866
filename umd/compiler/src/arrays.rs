//! Decides where local arrays live, once unrolling has made what indices it can constant: in registers if all are,
//! in a constant table if only constants are stored, and else in private memory.

use rustc_hash::FxHashMap;
use tuff_isa::shader::limits;
use tuff_isa::unit::{Field, MemoryAccess, Space};
use tuff_isa::{Args, Builder, Function, Inst, Op, Shader, Value, Var, passes};

use crate::error::{Result, ensure};
use crate::overlay;
use crate::types::WORD_BYTES;

/// The place of the offset among a memory instruction's operands; the data follow.
const OFFSET: usize = 2;

pub struct Array {
    pub words: u32,
    /// The number by which [`Op::Undefine`] names it.
    pub variable: Option<usize>,
    /// What it holds from the start, if nothing writes it.
    pub contents: Option<Vec<u32>>,
}

#[derive(Clone, Default)]
struct Usage {
    is_read: bool,
    is_indexed: bool,
    /// Whether a word can be given something other than one constant.
    varies: bool,
    constants: FxHashMap<u32, u32>,
}

enum Home {
    /// Nothing reads it.
    Nowhere,
    Registers,
    /// These words, which lie among the shader's constants from this byte on if an index is not known.
    Table(Vec<u32>, u32),
    /// From this byte on.
    Private(u32),
}

fn array_access(inst: &Inst) -> Option<MemoryAccess> {
    let access = matches!(inst.op, Op::Read | Op::Write).then(|| MemoryAccess::from_bits(inst.imm)).flatten();
    access.filter(|access| access.space == Space::Private)
}

fn usages(function: &Function, arrays: usize) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); arrays];
    for (inst, access) in function.placed().filter_map(|inst| Some((inst, array_access(inst)?))) {
        let usage = &mut usages[usize::from(access.resource)];
        let first = function.constant(inst.args[OFFSET]).map(|bytes| bytes as u32 / WORD_BYTES);
        usage.is_read |= inst.op == Op::Read;
        usage.is_indexed |= first.is_none();
        for (&data, skipped) in inst.args[OFFSET + 1..].iter().zip(0..) {
            usage.varies |= first.zip(function.constant(data)).is_none_or(|(first, bits)| {
                *usage.constants.entry(first + skipped).or_insert(bits as u32) != bits as u32
            });
        }
    }
    usages
}

fn choose_homes(shader: &mut Shader, arrays: &[Array]) -> Result<Vec<Home>> {
    let limit = limits::PRIVATE_BYTES;
    let (mut homes, mut starts) = (Vec::new(), FxHashMap::default());
    for (array, usage) in arrays.iter().zip(usages(&shader.function, arrays.len())) {
        let table = match &array.contents {
            _ if !usage.is_read => Err(Home::Nowhere),
            Some(contents) => Ok(contents.clone()),
            None if !usage.is_indexed => Err(Home::Registers),
            None if usage.varies => Err(Home::Private(0)),
            None => {
                Ok((0..array.words).map(|word| usage.constants.get(&word).copied().unwrap_or(0)).collect())
            }
        };
        homes.push(match table {
            Ok(table) if usage.is_indexed => {
                let start = *starts.entry(table.clone()).or_insert_with(|| {
                    shader.constants.extend(&table);
                    (shader.constants.len() - table.len()) as u32 * WORD_BYTES
                });
                Home::Table(table, start)
            }
            Ok(table) => Home::Table(table, 0),
            Err(home) => home,
        });
        let bytes = shader.constants.len() as u32 * WORD_BYTES;
        ensure!(
            bytes <= limit,
            "the constant tables that are indexed at run time need more than {limit} bytes"
        );
    }
    let is_private = |index: usize| matches!(homes[index], Home::Private(_));
    let requests = (0..arrays.len()).filter(|&index| is_private(index)).map(|index| overlay::Request {
        array: index as u16,
        variable: arrays[index].variable,
        bytes: arrays[index].words * WORD_BYTES,
    });
    let accessed = |inst: &Inst| array_access(inst).map(|access| access.resource);
    for (request, start) in overlay::allocate(&shader.function, requests.collect(), accessed, limit)? {
        homes[usize::from(request.array)] = Home::Private(start);
        shader.private_bytes = shader.private_bytes.max(start + request.bytes);
    }
    Ok(homes)
}

/// What comes out needs optimising.
pub fn place(shader: &mut Shader, arrays: &[Array]) -> Result<()> {
    let homes = choose_homes(shader, arrays)?;
    forget_lifetimes(&mut shader.function);
    let mut registers = FxHashMap::default();
    shader.function = passes::lower_units(&shader.function, &mut |b, _, inst, args| {
        let access = array_access(inst)?;
        let (space, op, start) = match &homes[usize::from(access.resource)] {
            Home::Registers => return Some(use_registers(b, &mut registers, inst, access, args)),
            Home::Private(start) => (Space::Private, inst.op, *start),
            Home::Table(words, start) if inst.op == Op::Read => match b.known(args[OFFSET]) {
                Some(offset) => {
                    let first = (offset as u32 / WORD_BYTES) as usize;
                    let word = |at: usize| b.constant(inst.ty, words.get(at).copied().unwrap_or(0).into());
                    return Some((first..first + usize::from(access.count)).map(word).collect());
                }
                None => (Space::Constants, Op::ReadConst, *start),
            },
            Home::Table(..) | Home::Nowhere => return Some(Args::new()),
        };
        let mut args = args.to_vec();
        args[OFFSET] = b.iadd(args[OFFSET], start);
        let count = if op == Op::Write { 1 } else { access.count.into() };
        Some(b.emit_parts(op, inst.ty, &args, MemoryAccess { space, resource: 0, ..access }.to_bits(), count))
    });
    Ok(())
}

/// Removes each [`Op::Undefine`].
pub fn forget_lifetimes(Function { insts, blocks, .. }: &mut Function) {
    for block in blocks {
        block.body.retain(|value| insts[value.index()].op != Op::Undefine);
    }
}

fn use_registers(
    b: &mut Builder,
    registers: &mut FxHashMap<(u16, u32), Var>,
    inst: &Inst,
    access: MemoryAccess,
    args: &[Value],
) -> Args {
    let first = b.known(args[OFFSET]).unwrap_or(0) as u32 / WORD_BYTES;
    let word = |skipped: u8| {
        let stored = args.get(OFFSET + 1 + usize::from(skipped)).copied();
        let ty = stored.map_or(inst.ty, |stored| b.ty(stored));
        let var =
            *registers.entry((access.resource, first + u32::from(skipped))).or_insert_with(|| b.var(ty));
        let Some(stored) = stored else { return b.get(var) };
        let stored = b.bitcast(stored, b.function().vars[var.0 as usize].elem);
        b.set(var, stored);
        stored
    };
    (0..access.count).map(word).collect()
}
