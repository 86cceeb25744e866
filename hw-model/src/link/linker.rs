//! Splices a shader into a routine, and replaces its unit instructions with microcode.

use std::mem::offset_of;

use tuff_diag::debug::Switch;
use tuff_isa::shader::limits::PUSH_BYTES;
use tuff_isa::unit::{Field, Space, SystemValue, TextureArgs, TextureOp};
use tuff_isa::{Args, Builder, Effect, Elem, Inst, Op, Type, Value, passes};

use super::bindings::{BindingKey, BufferData, Layout};
use super::probe::Probes;
use super::program::{TextureUse, buffer_operand, is_read_only, memory_access};
use super::{Program, TextureRequest, buffer_cache, fault_site, shared_texture};
use crate::base::{ACCESS_BYTES, Argument, Breadcrumb, Registers, Service, address_of};
use crate::lsu::{Access, Buffer, GlobalSite, Miss, Private, Window, pack_words};
use crate::texture;
use crate::texture::{Pointers, Site};

/// Once a shader's texture instructions weigh this much, which is 32 plain samples, the rest call shared routines. That
/// bounds the routine's size.
const INLINE_WEIGHT: usize = 2560;

/// A shader this long polls after each warp, though it may have no loop. Shorter ones soon reach a checkpoint.
const POLLED_WEIGHT: usize = 4096;

/// The fixed-function hardware on either side of a shader.
pub trait StageUnit {
    /// `None` for a value that the stage lacks.
    fn system(&mut self, b: &mut Builder, value: SystemValue) -> Option<Value>;

    /// Replaces an instruction for inputs or outputs, and gives its result if it has one.
    fn lower(&mut self, b: &mut Builder, linker: &mut Linker, inst: &Inst, args: &[Value]) -> Option<Value>;

    /// The lanes that may write buffers and images now.
    fn live_lanes(&mut self, b: &mut Builder) -> Value;
}

pub struct Linker<'a> {
    pub program: &'a Program,
    bound: &'a BindingKey,
    inlined_weight: usize,
    tables: Vec<Box<[u32]>>,
    /// The bits of [`crate::watch`] that need probes.
    pub probes: u8,
}

/// The memories that one splice of a shader may use.
struct Memories {
    private: Private,
    constants: Window,
    texture_request: Value,
    miss: Value,
    identities: Value,
    /// The TLB entries that have been given out.
    tlb_entries: usize,
}

impl<'a> Linker<'a> {
    pub fn new(program: &'a Program, bound: &'a BindingKey) -> Linker<'a> {
        Linker { program, bound, inlined_weight: 0, tables: Vec::new(), probes: 0 }
    }

    pub fn into_tables(self) -> Vec<Box<[u32]>> {
        self.tables
    }

    /// The address of `words`, which will live as long as the routine.
    pub fn table(&mut self, b: &mut Builder, words: Vec<u32>) -> Value {
        self.tables.push(words.into());
        b.constant(Type::POINTER, address_of(&*self.tables[self.tables.len() - 1]))
    }

    fn memories(&mut self, b: &mut Builder, unit: &mut dyn StageUnit) -> Memories {
        let shader = &self.program.shader;
        let padded = [&shader.constants[..], &[0; ACCESS_BYTES / 4]].concat();
        let request_bytes = if self.program.textures.is_empty() { 0 } else { size_of::<TextureRequest>() };
        let miss_bytes = if self.program.global_accesses == 0 { 0 } else { size_of::<Miss>() };
        Memories {
            private: Private::new(b, shader.private_bytes),
            constants: Window::constant(self.table(b, padded), 4 * shader.constants.len() as u32),
            texture_request: b.scratch(request_bytes as u32),
            miss: b.scratch(miss_bytes as u32),
            identities: match self.program.leaves_breadcrumbs {
                true => fault_site::identify(b, unit, shader.stage),
                false => b.scratch(0),
            },
            tlb_entries: 0,
        }
    }

    /// Emits the shader's code.
    pub fn run_shader(&mut self, b: &mut Builder, unit: &mut dyn StageUnit) {
        self.run_warps(b, &mut [unit]);
    }

    /// The same for one warp, or for two in step if the program [pairs](Program::pairs).
    pub fn run_warps(&mut self, b: &mut Builder, units: &mut [&mut dyn StageUnit]) {
        let program = self.program;
        let function =
            program.paired.as_ref().filter(|_| units.len() == 2).unwrap_or(&program.shader.function);
        let mut memories: Vec<Memories> = units.iter_mut().map(|unit| self.memories(b, *unit)).collect();
        let wants = if units.len() == 1 { self.probes } else { 0 };
        let (mut probes, mut turn) = (Probes::begin(b, program, wants, units[0]), 0);
        let mut lower = |b: &mut Builder, inst: &Inst, args: &[Value]| {
            let warp = turn % units.len();
            let (unit, memories) = (&mut *units[warp], &mut memories[warp]);
            turn += 1;
            if let Some(probes) = &mut probes {
                probes.before(b, unit, (inst, args), &|b| self.buffer(b, inst, args).size_word(b));
            }
            let result = match inst.op {
                Op::TextureRead | Op::TextureWrite => {
                    return self.texture(b, memories, unit, TextureUse::of(function, inst), args);
                }
                Op::Read | Op::ReadConst | Op::Write | Op::Update => {
                    return self.memory(b, memories, unit, inst, args);
                }
                Op::Clock => {
                    let nothing = b.constant(Type::POINTER, 0);
                    Some(Service::Clock.call(b, nothing))
                }
                Op::Locate => {
                    Breadcrumb::leave(b, memories.identities, args[0], inst.imm);
                    None
                }
                Op::Mark => None,
                Op::CheckBuffer => {
                    self.buffer(b, inst, args);
                    None
                }
                Op::BufferSize => Some(self.buffer(b, inst, args).size_word(b)),
                Op::System if SystemValue::from_bits(inst.imm) == Some(SystemValue::ViewIndex) => {
                    Some(Argument::Bindings.field(b, Elem::I32.scalar(), Layout(self.program).view()))
                }
                Op::System => SystemValue::from_bits(inst.imm).and_then(|value| unit.system(b, value)),
                _ => unit.lower(b, self, inst, args),
            };
            (inst.ty != Type::VOID)
                .then(|| result.unwrap_or_else(|| b.constant(inst.ty, 0)))
                .into_iter()
                .collect()
        };
        b.splice(function, &mut lower, &|b| report_progress(b, program));
        if program.weight >= POLLED_WEIGHT {
            b.poll(program.weight);
        }
    }

    fn buffer(&self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Buffer {
        let (resource, operand) = buffer_operand(inst).expect("the instruction names a buffer");
        let fixed = b.known(args[operand]).map(|index| (resource, index as u32));
        let fields = [offset_of!(BufferData, base), offset_of!(BufferData, size)];
        let place = self.program.buffers.iter().position(|&buffer| Some(buffer) == fixed);
        let is_bound =
            |place: &usize| !self.bound.bad_buffers.contains(place) && !Switch::GeneralMemory.is_on();
        let [base, size] = match place.filter(is_bound) {
            Some(place) => {
                let (bindings, start) = (Argument::Bindings.get(b), Layout(self.program).buffer(place));
                fields.map(|field| b.load_const(Type::POINTER, bindings, start + field))
            }
            None => {
                let may_be_speculative = inst.op.info().effect == Effect::Pure;
                let lanes = if may_be_speculative { b.mask(false) } else { args[0] };
                let data = buffer_cache::look_up(b, resource, args[operand], lanes);
                fields.map(|field| b.load(Type::POINTER, data, field))
            }
        };
        Buffer { base, size }
    }

    fn memory(
        &self,
        b: &mut Builder,
        memories: &mut Memories,
        unit: &mut dyn StageUnit,
        inst: &Inst,
        args: &[Value],
    ) -> Args {
        let memory = memory_access(inst).unwrap_or_default();
        let (mut mask, values) = (args[0], &args[3..]);
        if !values.is_empty() && memory.space != Space::Private {
            let live = unit.live_lanes(b);
            mask = b.and(mask, live);
        }
        let packed = (inst.op == Op::Write).then(|| pack_words(b, values)).flatten();
        let values = packed.as_deref().unwrap_or(values);
        let elem = values.first().map_or(inst.ty.elem, |&value| b.ty(value).elem);
        let op = match is_read_only(inst) {
            true if self.bound.may_alias || Switch::NoConstLoads.is_on() => Op::Read,
            true => Op::ReadConst,
            false => inst.op,
        };
        let access = Access { op, memory, elem, mask, offset: b.uconvert(args[2], Elem::I32), values };
        match memory.space {
            Space::Buffer => self.buffer(b, inst, args).access(b, &access),
            Space::Private => memories.private.access(b, &access),
            Space::Constants => memories.constants.access(b, &access),
            Space::Global => {
                let Memories { miss, identities, tlb_entries: entry, .. } = *memories;
                memories.tlb_entries += 1;
                let site = GlobalSite { entry, miss, identities, live: unit.live_lanes(b) };
                site.access(b, &Access { offset: args[2], ..access })
            }
            Space::Push => {
                let base = Argument::Core.field(b, Type::POINTER, offset_of!(Registers, push));
                Window::constant(base, PUSH_BYTES).access(b, &access)
            }
            Space::Shared => {
                let memory = Argument::Core.field(b, Type::POINTER, offset_of!(Registers, shared_memory));
                Window::shared(b, memory, self.program.shader.shared_bytes).access(b, &access)
            }
        }
    }

    fn texture(
        &mut self,
        b: &mut Builder,
        memories: &Memories,
        unit: &mut dyn StageUnit,
        texture: TextureUse,
        args: &[Value],
    ) -> Args {
        let program = self.program;
        let place =
            program.textures.iter().position(|known| *known == texture).expect("the program lists every use");
        let mut args = TextureArgs::from_slice(args).expect("the verifier counted the operands");
        if matches!(texture.access.op, TextureOp::Store | TextureOp::Atomic) {
            let live = unit.live_lanes(b);
            args.mask = b.and(args.mask, live);
        }
        let Some((image, sampler)) =
            self.bound.textures[place].filter(|_| self.inlined_weight < INLINE_WEIGHT)
        else {
            return shared_texture::emit_call(b, memories.texture_request, place, texture.operands, args);
        };
        let resource = program.shader.resources[usize::from(texture.access.image)];
        let site = Site { access: texture.access, resource, image, sampler };
        self.inlined_weight += passes::texture_weight(texture.access.op) * site.bulk();
        let (bindings, core, layout) = (Argument::Bindings.get(b), Argument::Core.get(b), Layout(program));
        let pointers = Pointers {
            image: b.iadd(bindings, layout.image(place) as u32),
            sampler: b.iadd(bindings, layout.sampler(place) as u32),
            unit: b.load_const(Type::POINTER, core, offset_of!(Registers, texture_unit)),
        };
        Args::from_buf(texture::emit(b, &site, &args, &pointers))
    }
}

/// Tells the watchdog that a warp has got further.
fn report_progress(b: &mut Builder, program: &Program) {
    // Without polls the watchdog never looks.
    if program.shader.function.blocks.len() > 1 || program.weight >= POLLED_WEIGHT {
        let (core, one) = (Argument::Core.get(b), b.int(1));
        b.store(core, offset_of!(Registers, has_progressed), one);
    }
}
