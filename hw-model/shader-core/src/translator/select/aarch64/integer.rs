//! The integer operations that NEON has in a way of its own.

use tuff_isa::Op;

use crate::translator::aarch64::forms::*;
use crate::translator::machine::Reg;
use crate::translator::select::Selector;
use crate::translator::select::integer::SIGN;

impl Selector<'_> {
    pub fn divide(&mut self, is_signed: bool, is_wide: bool, operands: [Reg; 2]) -> Reg {
        self.op(if is_signed { SDIV } else { UDIV }[usize::from(is_wide)], operands)
    }

    pub fn flip_bits(&mut self, a: Reg, bits: u32) -> Reg {
        match bits {
            u32::MAX => self.op(NOT_V, [a]),
            SIGN => self.op(FNEG, [a]),
            _ => self.op_word(XOR_V, a, bits),
        }
    }

    pub fn keep_bits(&mut self, a: Reg, bits: u32) -> Reg {
        if bits == !SIGN { self.op(FABS, [a]) } else { self.op_word(AND_V, a, bits) }
    }

    pub fn compare_words(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        let form = match op {
            Op::SLt => SLT_32,
            Op::SLe => SLE_32,
            Op::ULt => ULT_32,
            Op::ULe => ULE_32,
            _ => EQUAL_32,
        };
        let mask = self.op(form, [a, b]);
        if op == Op::INe { self.not(mask) } else { mask }
    }

    pub fn high_product(&mut self, is_signed: bool, a: Reg, b: Reg) -> Reg {
        self.op(if is_signed { SMUL_HIGH_32 } else { UMUL_HIGH_32 }, [a, b])
    }

    pub fn reverse_each_byte(&mut self, a: Reg) -> Reg {
        self.op(REVERSE_8, [a])
    }

    pub fn pop_count(&mut self, a: Reg) -> Reg {
        self.op(POP_COUNT_32, [a])
    }

    pub fn leading_zeros(&mut self, a: Reg) -> Reg {
        self.op(CLZ_32, [a])
    }
}
