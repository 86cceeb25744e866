//! The integer operations that AVX2 lacks, or has in a way of its own.

use std::array::from_fn;

use tuff_isa::Op;

use crate::translator::machine::{Class, Constraints, Inst, Reg};
use crate::translator::select::Selector;
use crate::translator::x86::forms::*;

const ODD_LANES: i32 = 0b1010_1010;

impl Selector<'_> {
    pub fn divide(&mut self, is_signed: bool, is_wide: bool, operands: [Reg; 2]) -> Reg {
        let (opcode, constraints) =
            (Native::Divide { is_signed, is_wide }, Constraints { is_slow: true, ..Constraints::PURE });
        self.define(Class::Scalar, Inst::new(Opcode::Native(opcode), constraints, &operands))
    }

    pub fn flip_bits(&mut self, a: Reg, bits: u32) -> Reg {
        self.op_word(XOR_V, a, bits)
    }

    pub fn keep_bits(&mut self, a: Reg, bits: u32) -> Reg {
        self.op_word(AND_V, a, bits)
    }

    pub fn compare_words(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        let opposite = match (op, self.known_word(b)) {
            (Op::IEq, _) => return self.op(EQUAL_32, [a, b]),
            (Op::SLt, _) => return self.op(VPCMPGTD, [b, a]),
            (Op::ULe, _) => {
                let least = self.op(UMIN_32, [a, b]);
                return self.op(EQUAL_32, [least, a]);
            }
            (Op::ULt, Some(limit @ 1..)) => {
                let last = self.word(limit - 1);
                return self.compare_words(Op::ULe, a, last);
            }
            (Op::ULt, _) => {
                let greatest = self.op(UMAX_32, [a, b]);
                self.op(EQUAL_32, [greatest, a])
            }
            (Op::SLe, _) => self.op(VPCMPGTD, [a, b]),
            _ => self.op(EQUAL_32, [a, b]),
        };
        self.not(opposite)
    }

    pub fn high_product(&mut self, is_signed: bool, a: Reg, b: Reg) -> Reg {
        // It gives the 64-bit products of the even lanes.
        let form = if is_signed { VPMULDQ } else { VPMULUDQ };
        let even = self.op(form, [a, b]);
        let odd = [a, b]
            .map(|reg| if self.known_word(reg).is_some() { reg } else { self.op_imm(VPSRLQ, &[reg], 32) });
        let (even, odd) = (self.op_imm(VPSRLQ, &[even], 32), self.op(form, odd));
        self.op_imm(VPBLENDD, &[even, odd], ODD_LANES)
    }

    /// Each byte becomes the sum of a function of its low nibble and one of its high nibble.
    fn map_nibbles(&mut self, a: Reg, functions: [fn(u8) -> u8; 2]) -> Reg {
        let sources = [a, self.op_imm(LSHR_32, &[a], 4)];
        let mapped: [Reg; 2] = from_fn(|index| {
            let nibbles = self.op_word(AND_V, sources[index], 0x0f0f_0f0f);
            let table = self.byte_table(from_fn(|nibble| functions[index](nibble as u8)));
            self.op(SHUFFLE_BYTES, [table, nibbles])
        });
        self.op(VPADDB, mapped)
    }

    pub fn reverse_each_byte(&mut self, a: Reg) -> Reg {
        self.map_nibbles(a, [|low| low.reverse_bits(), |high| high.reverse_bits() >> 4])
    }

    pub fn pop_count(&mut self, a: Reg) -> Reg {
        let in_bytes = self.map_nibbles(a, [|nibble| nibble.count_ones() as u8; 2]);
        let summed = self.op_word(MUL_32, in_bytes, 0x0101_0101);
        self.op_imm(LSHR_32, &[summed], 24)
    }

    /// Reads the exponent of the number as a float, having cleared the bits that could round it up.
    pub fn leading_zeros(&mut self, a: Reg) -> Reg {
        const EXPONENT_OF_SIGN: u32 = 127 + 31;
        let lowered = self.op_imm(LSHR_32, &[a], 1);
        let sparse = self.op(ANDN_V, [lowered, a]);
        let float = self.op(VCVTDQ2PS, [sparse]);
        let (exponent, top) = (self.op_imm(LSHR_32, &[float], 23), self.word(EXPONENT_OF_SIGN));
        let count = self.op(SUB_32, [top, exponent]);
        let count = self.op_word(SMAX_32, count, 0);
        self.op_word(SMIN_32, count, u32::BITS)
    }
}
