//! Decides where local arrays live, once unrolling has made what indices it can constant: in registers if all are,
//! in a constant table if only constants are stored, and else in private memory.

use rustc_hash::FxHashMap;
use tuff_isa::shader::limits;
use tuff_isa::unit::{Field, MemoryAccess, Space};
use tuff_isa::{Args, Builder, Function, Inst, Op, Shader, Value, Var, passes};

use crate::error::{Result, ensure};

const WORD_BYTES: u32 = 4;
/// The place of the offset among a memory instruction's operands; the data follow.
const OFFSET: usize = 2;

#[derive(Clone, Default)]
struct Usage {
    is_indexed: bool,
    /// Whether a word can be given something other than one constant.
    varies: bool,
    constants: FxHashMap<u32, u32>,
}

#[derive(Clone, Copy)]
enum Home {
    Registers,
    /// From this byte on.
    Memory(Space, u32),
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
        usage.is_indexed |= first.is_none();
        for (&data, skipped) in inst.args[OFFSET + 1..].iter().zip(0..) {
            usage.varies |= first.zip(function.constant(data)).is_none_or(|(first, bits)| {
                *usage.constants.entry(first + skipped).or_insert(bits as u32) != bits as u32
            });
        }
    }
    usages
}

fn choose_home(shader: &mut Shader, usage: &Usage, words: u32) -> Result<Home> {
    if !usage.is_indexed {
        return Ok(Home::Registers);
    }
    let home = if usage.varies {
        shader.private_bytes += words * WORD_BYTES;
        Home::Memory(Space::Private, shader.private_bytes - words * WORD_BYTES)
    } else {
        let table: Vec<u32> =
            (0..words).map(|word| usage.constants.get(&word).copied().unwrap_or(0)).collect();
        // A front end copies a constant array at each use, so the same table tends to come again and again.
        if !shader.constants.ends_with(&table) {
            shader.constants.extend(&table);
        }
        Home::Memory(Space::Constants, (shader.constants.len() - table.len()) as u32 * WORD_BYTES)
    };
    let (bytes, limit) =
        (shader.private_bytes.max(shader.constants.len() as u32 * WORD_BYTES), limits::PRIVATE_BYTES);
    ensure!(bytes <= limit, "the arrays that are indexed at run time need more than {limit} bytes");
    Ok(home)
}

/// `sizes` are in words. What comes out needs optimising.
pub fn place(shader: &mut Shader, sizes: &[u32]) -> Result<()> {
    let usages = usages(&shader.function, sizes.len());
    let homes = usages.iter().zip(sizes).map(|(usage, &words)| choose_home(shader, usage, words));
    let homes = homes.collect::<Result<Vec<Home>>>()?;
    let mut registers = FxHashMap::default();
    shader.function = passes::lower_units(&shader.function, &mut |b, inst, args| {
        let access = array_access(inst)?;
        Some(match homes[usize::from(access.resource)] {
            Home::Registers => use_registers(b, &mut registers, inst, access, args),
            Home::Memory(Space::Constants, _) if inst.op == Op::Write => Args::new(),
            Home::Memory(space, start) => {
                let mut args = args.to_vec();
                args[OFFSET] = b.iadd(args[OFFSET], start);
                let op = if space == Space::Constants { Op::ReadConst } else { inst.op };
                let count = if op == Op::Write { 1 } else { access.count.into() };
                b.emit_parts(
                    op,
                    inst.ty,
                    &args,
                    MemoryAccess { space, resource: 0, ..access }.to_bits(),
                    count,
                )
            }
        })
    });
    Ok(())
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
