//! A verified shader, and what the GPU learns from its code.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tuff_isa::unit::{Field, MemoryAccess, Space, TextureAccess, TextureArgs, TextureOp};
use tuff_isa::{Elem, Function, Inst, Op, Shader, passes};
use tuff_spec::limits::DESCRIPTOR_TABLES;

/// A shader that has needed this many routines stops inlining its textures, so that it needs no more for them.
const VARIANT_LIMIT: u32 = 24;

pub struct Program {
    /// A hash of the shader's binary form.
    pub id: u128,
    pub shader: Shader,
    /// The buffers that are named by a constant index, as resource and index.
    pub(super) buffers: Vec<(u16, u32)>,
    pub(super) textures: Vec<TextureUse>,
    /// The descriptor tables that it uses.
    pub(super) tables: Vec<u8>,
    pub(super) global_accesses: usize,
    /// It may fault or hang, and so says where it is.
    pub(super) leaves_trail: bool,
    /// It writes buffers or images.
    pub has_side_effects: bool,
    pub discards: bool,
    pub has_barriers: bool,
    /// Its code for two warps in step, if it has any.
    pub(super) paired: Option<Function>,
    /// A bit for each stream that it emits vertices to.
    pub streams: u32,
    variants: AtomicU32,
}

/// Texture instructions that need the same microcode and the same descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TextureUse {
    pub access: TextureAccess,
    /// The array indices of the image and the sampler, if both are constant.
    pub indices: Option<[u32; 2]>,
    pub operands: OperandKinds,
}

/// One bit for each operand of a texture instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct OperandKinds {
    pub zeros: u32,
    pub floats: u32,
}

impl TextureUse {
    pub fn of(function: &Function, inst: &Inst) -> TextureUse {
        let bits = |test: &dyn Fn(&Inst) -> bool| {
            inst.args.iter().rev().fold(0, |bits, &arg| bits << 1 | u32::from(test(function.inst(arg))))
        };
        let operands = OperandKinds {
            zeros: bits(&|arg| arg.op == Op::Const && arg.imm == 0),
            floats: bits(&|arg| arg.ty.elem == Elem::F32),
        };
        let indices = TextureArgs::from_slice(&inst.args).and_then(|args| {
            Some([function.constant(args.image_index)? as u32, function.constant(args.sampler_index)? as u32])
        });
        TextureUse { access: TextureAccess::from_bits(inst.imm).unwrap_or_default(), indices, operands }
    }

    pub fn has_sampler(&self) -> bool {
        matches!(self.access.op, TextureOp::Sample | TextureOp::Gather | TextureOp::QueryLod)
    }
}

/// The buffer resource that an instruction names, and the operand that indexes it.
pub(super) fn buffer_operand(inst: &Inst) -> Option<(u16, usize)> {
    match inst.op {
        Op::BufferSize => Some((inst.imm as u16, 0)),
        _ => memory_access(inst)
            .filter(|access| access.space == Space::Buffer)
            .map(|access| (access.resource, 1)),
    }
}

pub(super) fn memory_access(inst: &Inst) -> Option<MemoryAccess> {
    matches!(inst.op, Op::Read | Op::ReadConst | Op::Write | Op::Update)
        .then(|| MemoryAccess::from_bits(inst.imm))?
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Program {
    pub fn new(id: u128, shader: Shader) -> Program {
        let function = &shader.function;
        let (mut buffers, mut textures, mut streams) = (Vec::new(), Vec::new(), 0);
        for inst in function.placed() {
            if let Some((resource, operand)) = buffer_operand(inst)
                && let Some(index) = function.constant(inst.args[operand])
            {
                push_new(&mut buffers, (resource, index as u32));
            }
            match inst.op {
                Op::TextureRead | Op::TextureWrite => push_new(&mut textures, TextureUse::of(function, inst)),
                Op::EmitVertex => streams |= 1 << inst.imm,
                _ => {}
            }
        }
        let is_used = |&table: &u8| shader.resources.iter().any(|resource| resource.array.table == table);
        let tables = (0..DESCRIPTOR_TABLES as u8).filter(is_used).collect();
        let has = |test: &dyn Fn(&Inst) -> bool| function.placed().any(test);
        let is_in = |inst: &Inst, space| memory_access(inst).is_some_and(|access| access.space == space);
        Program {
            id,
            buffers,
            textures,
            tables,
            global_accesses: function.placed().filter(|inst| is_in(inst, Space::Global)).count(),
            leaves_trail: has(&|inst| inst.op == Op::Locate || is_in(inst, Space::Global)),
            has_side_effects: has(&|inst| {
                inst.op == Op::TextureWrite
                    || matches!(inst.op, Op::Write | Op::Update)
                        && (is_in(inst, Space::Buffer) || is_in(inst, Space::Global))
            }),
            discards: has(&|inst| inst.op == Op::Discard),
            has_barriers: has(&|inst| inst.op == Op::Barrier),
            paired: shader.may_pair.then(|| passes::pair(function)).flatten(),
            streams,
            variants: AtomicU32::new(0),
            shader,
        }
    }

    /// Whether [`super::Linker::run_warps`] may be given two.
    pub fn pairs(&self) -> bool {
        self.paired.is_some()
    }

    pub fn without_inlined_textures(self) -> Program {
        Program { variants: AtomicU32::new(VARIANT_LIMIT), ..self }
    }

    pub(super) fn count_variant(&self) {
        self.variants.fetch_add(1, Relaxed);
    }

    pub(super) fn inlines_textures(&self) -> bool {
        self.variants.load(Relaxed) < VARIANT_LIMIT
    }
}
