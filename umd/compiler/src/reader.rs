//! Splits a module into instructions, whose operands are read in place and always with a bounds check.

use spirv::{ExecutionModel, Op};
use tuff_isa::Stage;

use crate::error::{Result, ensure};
use crate::grammar::{self, Class};
use crate::{EntryPoint, Error, spirv_text};

const HEADER_WORDS: usize = 5;
const NEWEST_VERSION: u32 = 0x0001_0600;

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub op: Op,
    /// The index of its first word in the module.
    pub position: usize,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| Error::new("too few operands"))
    }

    pub fn class(&self) -> Class {
        grammar::of(self.op).class
    }

    pub fn has_typed_result(&self) -> bool {
        grammar::of(self.op).result_type.is_some()
    }

    pub fn result_type(&self) -> Result<u32> {
        self.word(grammar::of(self.op).result_type.ok_or_else(|| Error::new("it has no result type"))?.into())
    }

    pub fn result_id(&self) -> Result<u32> {
        self.word(grammar::of(self.op).result_id.ok_or_else(|| Error::new("it has no result"))?.into())
    }

    /// The operands from `index` on, if any.
    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// A number of one word, or of two.
    pub fn literal(&self, index: usize, is_wide: bool) -> Result<u64> {
        let high = if is_wide { self.word(index + 1)? } else { 0 };
        Ok(u64::from(high) << 32 | u64::from(self.word(index)?))
    }

    /// The operands after the string at `index`.
    pub fn after_string(&self, index: usize) -> &'a [u32] {
        let length = self.rest(index).iter().take_while(|word| !word.to_le_bytes().contains(&0)).count();
        self.rest(index + length + 1)
    }

    /// The operand at `index` as a member of one of SPIR-V's enumerations.
    pub fn enumerant<T>(&self, index: usize, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        decode(word).ok_or_else(|| {
            let kind = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
            Error::new(format!("{word} is no {kind}"))
        })
    }

    pub fn string(&self, index: usize) -> Result<String> {
        let mut bytes: Vec<u8> = self.rest(index).iter().flat_map(|word| word.to_le_bytes()).collect();
        let length = bytes.iter().position(|&byte| byte == 0);
        bytes.truncate(length.ok_or_else(|| Error::new("a string has no end"))?);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Names this instruction in an error.
    pub fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| {
            error
                .at(self.op as u32, self.position)
                .showing(|| spirv_text::instruction(self.op, self.operands))
        })
    }
}

pub fn read(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    ensure!(words.len() >= HEADER_WORDS, "the module is shorter than a SPIR-V header");
    ensure!(words[0] == spirv::MAGIC_NUMBER, "the module does not start with SPIR-V's magic number");
    ensure!(words[1] <= NEWEST_VERSION, "SPIR-V version {:#x} is newer than 1.6", words[1]);
    let mut instructions = Vec::with_capacity(words.len() / 4);
    let mut position = HEADER_WORDS;
    while let Some(&first) = words.get(position) {
        let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
        let refuse = |cause| Error::new(cause).at(opcode, position);
        let op = Op::from_u32(opcode).ok_or_else(|| refuse("unknown instruction"))?;
        if length == 0 {
            return Err(refuse("its word count is zero"));
        }
        let operands =
            words.get(position + 1..position + length).ok_or_else(|| refuse("the module ends inside it"))?;
        instructions.push(Instruction { op, position, operands });
        position += length;
    }
    Ok(instructions)
}

/// What an `OpEntryPoint` declares, if Tuff has its stage.
pub fn entry_point(inst: &Instruction) -> Result<Option<EntryPoint>> {
    let stage = match inst.enumerant(0, ExecutionModel::from_u32)? {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::TaskEXT => Stage::Task,
        ExecutionModel::MeshEXT => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::CallableKHR => Stage::Callable,
        _ => return Ok(None),
    };
    Ok(Some(EntryPoint { name: inst.string(2)?, stage }))
}
