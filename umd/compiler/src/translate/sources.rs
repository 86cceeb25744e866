//! Follows a module's debug information, so that a fault can name its file and line.

use rustc_hash::FxHashMap;
use spirv::Op as Spv;

use super::{Origin, Translator};
use crate::error::Result;
use crate::marks::DEBUG_SOURCE;
use crate::marks::{self, Marks};
use crate::reader::Instruction;

/// Instructions of NonSemantic.Shader.DebugInfo.100.
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;
/// The end of a longer file name is kept.
const MAX_NAME_BYTES: usize = 256;

/// The index of the `OpString` that names a file, and a line of it.
pub type Line = (usize, u32);

#[derive(Default)]
pub struct Sources {
    /// For the ids of strings and of debug sources.
    files: FxHashMap<u32, usize>,
    numbers: FxHashMap<Line, u16>,
    pub current: Option<Line>,
    is_marked: bool,
    last_mark: Option<(Origin, Option<Line>)>,
}

impl Sources {
    pub fn new(marks: Marks) -> Sources {
        Sources { is_marked: marks != Marks::None, ..Sources::default() }
    }

    pub fn declare_file(&mut self, inst: &Instruction, index: usize) -> Result<()> {
        self.files.insert(inst.result_id()?, index);
        Ok(())
    }

    fn go_to(&mut self, file: u32, line: u32) {
        self.current = self.files.get(&file).map(|&file| (file, line));
    }
}

impl Translator<'_> {
    pub(super) fn line(&mut self, inst: &Instruction) -> Result<()> {
        match inst.op {
            Spv::Line => self.sources.go_to(inst.word(0)?, inst.word(1)?),
            _ => self.sources.current = None,
        }
        Ok(())
    }

    /// What is not understood is passed over, since none of this has a meaning for the shader.
    pub(super) fn debug_info(&mut self, inst: &Instruction) -> Result<()> {
        match *inst.rest(3) {
            [DEBUG_SOURCE, name, ..] => {
                if let Some(&file) = self.sources.files.get(&name) {
                    self.sources.files.insert(inst.result_id()?, file);
                }
            }
            [DEBUG_LINE, source, ..] => {
                let line = self.constant_operand(inst, 5).unwrap_or(0);
                self.sources.go_to(source, line);
            }
            [DEBUG_NO_LINE] => self.sources.current = None,
            _ => {}
        }
        Ok(())
    }

    /// Marks the code from here on, if marks are wanted and this is another line or block.
    pub(super) fn mark_line(&mut self) {
        let place = self.sources.is_marked.then(|| (self.frame().origin(), self.sources.current));
        if std::mem::replace(&mut self.sources.last_mark, place) != place {
            let (all, source) = (self.b.mask(true), self.source());
            marks::emit(&mut self.b, all, None, source.into());
        }
    }

    /// The number of the current line among the shader's sources, or zero.
    pub(super) fn source(&mut self) -> u16 {
        let (Some(line), Ok(next)) = (self.sources.current, u16::try_from(self.shader.sources.len() + 1))
        else {
            return 0;
        };
        *self.sources.numbers.entry(line).or_insert_with(|| {
            let words = self.instructions[line.0].rest(1);
            let end = Instruction {
                operands: &words[words.len().saturating_sub(MAX_NAME_BYTES / 4)..],
                ..self.instructions[line.0]
            };
            self.shader.sources.push((end.string(0).unwrap_or_default(), line.1));
            next
        })
    }
}
