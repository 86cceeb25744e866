//! What comes before a module's functions: capabilities, entry points, types, constants and global variables.

use spirv::{BuiltIn, Capability, Decoration, Dim, Op as Spv, StorageClass};
use tuff_isa::{Elem, Stage};

use super::pointer::Pointer;
use super::pointer_values::Pointee;
use super::{Item, Scalars, Translator, capabilities};
use crate::error::{Result, bail, ensure};
use crate::reader::{self, Instruction};
use crate::types::{ImageType, Kind, Member, Type};

const MAX_COMPONENTS: u32 = 4;

impl<'a> Translator<'a> {
    /// Reads the module as far as its functions, finds those, and gives the requested `OpEntryPoint`.
    pub(super) fn declarations(&mut self) -> Result<Instruction<'a>> {
        let instructions = self.instructions;
        let end = instructions.iter().position(|inst| inst.op == Spv::Function).unwrap_or(instructions.len());
        let mut entry = None;
        for (index, inst) in instructions[..end].iter().enumerate() {
            inst.blame(self.declaration(index, inst))?;
            if inst.op == Spv::EntryPoint
                && let Some(found) = inst.blame(reader::entry_point(inst))?
                && (found.stage, &*found.name) == (self.request.stage, self.request.entry)
            {
                entry = Some(*inst);
            }
        }
        let Some(entry) = entry else {
            bail!("the module has no {:?} entry point named {:?}", self.request.stage, self.request.entry)
        };
        self.execution_modes(entry.word(1)?, &instructions[..end])?;
        self.find_functions(&instructions[end..])?;
        entry.blame(self.declare_interface(&entry))?;
        Ok(entry)
    }

    fn declaration(&mut self, index: usize, inst: &Instruction) -> Result<()> {
        match inst.op {
            Spv::Capability => capabilities::check(inst.enumerant(0, Capability::from_u32)?),
            Spv::ExtInstImport => match inst.string(1)? {
                name if name == "GLSL.std.450" => self.bind(inst.result_id()?, Item::Glsl),
                name if name == "NonSemantic.Shader.DebugInfo.100" => {
                    self.bind(inst.result_id()?, Item::DebugInfo)
                }
                name if name == "NonSemantic.DebugPrintf" => self.bind(inst.result_id()?, Item::DebugPrintf),
                // The two older sets of debug information have no semantics either.
                name if name.starts_with("NonSemantic.")
                    || matches!(&*name, "OpenCL.DebugInfo.100" | "DebugInfo") =>
                {
                    self.bind(inst.result_id()?, Item::NonSemantic)
                }
                name => bail!("instruction set {name:?} is not supported"),
            },
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => {
                ensure!(
                    !matches!(self.item(inst.word(2)?)?, Item::Glsl | Item::DebugPrintf),
                    "it is outside any function"
                );
                self.extended(inst)
            }
            Spv::String => self.sources.declare_file(inst, index),
            Spv::Variable => {
                let is_shared =
                    inst.word(2)? == StorageClass::Workgroup as u32 && self.shader.stage.has_workgroups();
                if is_shared && self.pointee(&*self.ty(inst.result_type()?)?)?.1.ty.is_block() {
                    self.has_shared_blocks = true;
                    if self.shader.stage == Stage::Task {
                        // The payload must come after all of them.
                        let ty = self.pointee(&*self.ty(inst.result_type()?)?)?.1.ty;
                        self.reserve_shared_memory(Pointer::in_workgroup(ty, true).place.end()?)?;
                    }
                    // Blocks overlap, so the initialiser of one that is never used still shows in the others.
                    self.clears_shared_memory |= !inst.rest(3).is_empty();
                }
                self.bind(inst.result_id()?, Item::Declared(index))
            }
            Spv::Nop | Spv::Extension | Spv::MemoryModel | Spv::EntryPoint | Spv::ExecutionMode => Ok(()),
            Spv::ExecutionModeId | Spv::Line | Spv::NoLine | Spv::ModuleProcessed => Ok(()),
            Spv::Name => self.sources.declare_name(inst, index),
            Spv::MemberName => self.sources.declare_member_name(inst, index),
            op if op.is_debug() => Ok(()),
            op if op.is_annotation() => self.decorations.record(inst),
            op if op.is_type() => {
                // A forward declaration names the result of a later instruction.
                let id = if op == Spv::TypeForwardPointer { inst.word(0)? } else { inst.result_id()? };
                let ty = Type::new(self.type_kind(inst, id)?)?;
                self.types.insert(id, ty);
                Ok(())
            }
            op if op == Spv::Undef || op.is_constant() => self.constant(inst),
            _ => bail!("this instruction is not supported outside a function"),
        }
    }

    fn type_kind(&mut self, inst: &Instruction, id: u32) -> Result<Kind> {
        let decorations = self.decorations.of(id, None);
        Ok(match inst.op {
            Spv::TypeVoid | Spv::TypeFunction => Kind::Nothing,
            Spv::TypeBool => Kind::Scalar { elem: Elem::Bool, is_signed: false },
            Spv::TypeInt | Spv::TypeFloat => self.number_kind(inst)?,
            Spv::TypeVector | Spv::TypeMatrix => {
                let (part, count) = (self.ty(inst.word(1)?)?, inst.word(2)?);
                ensure!((2..=MAX_COMPONENTS).contains(&count), "{count} components are not supported");
                match (inst.op, &part.kind) {
                    (Spv::TypeVector, Kind::Scalar { .. }) => Kind::Vector(part, count),
                    (Spv::TypeMatrix, Kind::Vector(..)) if part.elem()?.is_float() => {
                        Kind::Matrix(part, count)
                    }
                    _ => bail!("%{} cannot be its component", inst.word(1)?),
                }
            }
            Spv::TypeArray | Spv::TypeRuntimeArray => {
                let count = if inst.op == Spv::TypeArray { self.constant_operand(inst, 2)? } else { 0 };
                Kind::Array {
                    element: self.ty(inst.word(1)?)?,
                    count,
                    stride: decorations.get(Decoration::ArrayStride),
                }
            }
            Spv::TypeStruct => {
                let member = |(&ty, index)| {
                    let decorations = self.decorations.of(id, Some(index));
                    Ok(Member { ty: self.ty(ty)?, decorations, first_scalar: 0, packed_offset: 0 })
                };
                Kind::Struct {
                    members: inst.rest(1).iter().zip(0..).map(member).collect::<Result<_>>()?,
                    decorations,
                }
            }
            Spv::TypeForwardPointer => {
                Kind::Pointer { class: inst.enumerant(1, StorageClass::from_u32)?, id }
            }
            Spv::TypePointer => {
                let pointee =
                    Pointee { ty: self.ty(inst.word(2)?)?, stride: decorations.get(Decoration::ArrayStride) };
                self.pointees.insert(id, pointee);
                Kind::Pointer { class: inst.enumerant(1, StorageClass::from_u32)?, id }
            }
            Spv::TypeImage => Kind::Image(ImageType {
                dim: inst.enumerant(2, Dim::from_u32)?,
                is_arrayed: inst.word(4)? != 0,
                is_multisampled: inst.word(5)? != 0,
            }),
            Spv::TypeSampledImage => match self.ty(inst.word(1)?)?.kind {
                Kind::Image(image) => Kind::Image(image),
                _ => bail!("%{} is no image type", inst.word(1)?),
            },
            Spv::TypeCooperativeMatrixKHR => self.matrix_kind(inst)?,
            Spv::TypeSampler => Kind::Sampler,
            Spv::TypeAccelerationStructureKHR => Kind::Structure,
            Spv::TypeRayQueryKHR => Kind::RayQuery,
            _ => bail!("this type is not supported"),
        })
    }

    fn number_kind(&mut self, inst: &Instruction) -> Result<Kind> {
        let (is_float, bits) = (inst.op == Spv::TypeFloat, inst.word(1)?);
        ensure!(!is_float || inst.rest(2).is_empty(), "only IEEE 754 floats are supported");
        let mut elems =
            Elem::ALL.into_iter().filter(|elem| if is_float { elem.is_float() } else { elem.is_int() });
        let Some(elem) = elems.find(|elem| elem.bits() == bits) else {
            bail!("a width of {bits} is not supported")
        };
        if elem == Elem::I64 {
            self.wide_integers.insert(inst.result_id()?);
        }
        Ok(Kind::Scalar { elem, is_signed: !is_float && inst.word(2)? != 0 })
    }

    fn constant(&mut self, inst: &Instruction) -> Result<()> {
        let (ty, id) = (self.ty(inst.result_type()?)?, inst.result_id()?);
        self.note_width(inst);
        let decorations = self.decorations.of(id, None);
        let default = match inst.op {
            Spv::ConstantTrue | Spv::SpecConstantTrue => 1,
            Spv::ConstantFalse | Spv::SpecConstantFalse => 0,
            Spv::Constant | Spv::SpecConstant => inst.literal(2, ty.elem()?.bits() > u32::BITS)?,
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                self.operation(&Instruction { op: Spv::CompositeConstruct, ..*inst })?;
                if decorations.get(Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
                    self.set_workgroup_size(inst, 2)?;
                }
                return Ok(());
            }
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                if decorations.get(Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
                    let operands = [inst.word(2)?; 3];
                    self.set_workgroup_size(&Instruction { operands: &operands, ..*inst }, 0)?;
                }
                return self.replicate(inst);
            }
            Spv::SpecConstantOp => {
                let op = inst.enumerant(2, Spv::from_u32)?;
                let operands = [&inst.operands[..2], inst.rest(3)].concat();
                return self.operation(&Instruction { op, operands: &operands, ..*inst });
            }
            _ => return self.operation(inst),
        };
        let spec_id = decorations.get(Decoration::SpecId);
        let given = self.request.specialization.iter().find(|(id, _)| Some(*id) == spec_id);
        let bits = given.map_or(default, |(_, bits)| *bits);
        let elem = ty.elem()?;
        let value =
            self.b.constant(elem.scalar(), if elem == Elem::Bool { (bits != 0).into() } else { bits });
        self.define(inst, Scalars::from_slice(&[value]))
    }

    /// Remembers an instruction's result if it is a 64-bit integer.
    pub(super) fn note_width(&mut self, inst: &Instruction) {
        if let [ty, id, ..] = *inst.operands
            && self.wide_integers.contains(&ty)
            && self.types.contains_key(&ty)
        {
            self.wide_integers.insert(id);
        }
    }
}
