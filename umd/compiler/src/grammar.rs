//! What rspirv's grammar says of each opcode, in a table that needs no search.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use spirv::Op;

/// The families of instructions that one part of the translator handles whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    Image,
    Atomic,
    Subgroup,
    #[default]
    Other,
}

/// The specification names the members of a family alike.
const PREFIXES: [(&str, Class); 4] = [
    ("Image", Class::Image),
    ("SampledImage", Class::Image),
    ("Atomic", Class::Atomic),
    ("GroupNonUniform", Class::Subgroup),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grammar {
    pub class: Class,
    /// The places among the operands of the result's type and of its id.
    pub result_type: Option<u8>,
    pub result_id: Option<u8>,
}

static BY_OPCODE: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for inst in INSTRUCTION_TABLE.iter() {
        let place = |kind| inst.operands.iter().position(|operand| operand.kind == kind).map(|at| at as u8);
        let family = PREFIXES.iter().find(|(prefix, _)| inst.opname.starts_with(prefix));
        table.resize(table.len().max(inst.opcode as usize + 1), Grammar::default());
        table[inst.opcode as usize] = Grammar {
            class: family.map_or(Class::Other, |&(_, class)| class),
            result_type: place(OperandKind::IdResultType),
            result_id: place(OperandKind::IdResult),
        };
    }
    table
});

pub fn of(op: Op) -> Grammar {
    BY_OPCODE.get(op as usize).copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_classes_are_those_of_the_specification() {
        let grammar = |class, result_type, result_id| Grammar { class, result_type, result_id };
        assert_eq!(of(Op::IAdd), grammar(Class::Other, Some(0), Some(1)));
        assert_eq!(of(Op::TypeImage), grammar(Class::Other, None, Some(0)));
        assert_eq!(of(Op::ImageWrite), grammar(Class::Image, None, None));
        assert_eq!(of(Op::AtomicFAddEXT), grammar(Class::Atomic, Some(0), Some(1)));
        assert_eq!(of(Op::GroupNonUniformQuadSwap), grammar(Class::Subgroup, Some(0), Some(1)));
    }
}
