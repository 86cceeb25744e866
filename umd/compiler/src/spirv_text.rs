//! SPIR-V as text, from rspirv's grammar and disassembler.

use rspirv::binary::Disassemble;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use spirv::Op;

use crate::error::{Error, Result};

/// An error shows no more words of an instruction than this.
const SHOWN_WORDS: usize = 16;

pub fn module(words: &[u32]) -> Result<String> {
    let module = rspirv::dr::load_words(words).map_err(|error| Error::new(error.to_string()))?;
    Ok(module.disassemble() + "\n")
}

/// One instruction, such as `%7 = OpIAdd %2 %5 %6`.
///
/// It may be malformed, which rspirv's parser would refuse. So the grammar only says which words are ids, up to the first
/// string, and the others are shown as numbers.
pub fn instruction(op: Op, operands: &[u32]) -> String {
    let grammar = INSTRUCTION_TABLE.get(op).operands;
    let repeated = grammar.last().filter(|last| last.quantifier == OperandQuantifier::ZeroOrMore);
    let mut text = format!("Op{op:?}");
    for (index, word) in operands.iter().enumerate() {
        match grammar.get(index).or(repeated).map(|operand| operand.kind) {
            kind if kind == Some(OperandKind::LiteralString) || index == SHOWN_WORDS => return text + " ...",
            Some(OperandKind::IdResult) => text = format!("%{word} = {text}"),
            Some(
                OperandKind::IdResultType
                | OperandKind::IdRef
                | OperandKind::IdScope
                | OperandKind::IdMemorySemantics,
            ) => text += &format!(" %{word}"),
            _ => text += &format!(" {word}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_literals_are_told_apart_however_many_there_are() {
        assert_eq!(instruction(Op::IAdd, &[2, 7, 5, 6]), "%7 = OpIAdd %2 %5 %6");
        assert_eq!(instruction(Op::CompositeExtract, &[2, 7, 5, 1, 0]), "%7 = OpCompositeExtract %2 %5 1 0");
        assert_eq!(instruction(Op::IAdd, &[2]), "OpIAdd %2");
        assert_eq!(instruction(Op::Name, &[3, 0x6261]), "OpName %3 ...");
        assert!(instruction(Op::CompositeConstruct, &[9; 5000]).len() < 100);
    }
}
