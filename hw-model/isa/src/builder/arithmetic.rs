//! Shorthands for arithmetic and lane instructions.

use super::Builder;
use crate::{Elem, LANES, Op, Type, Value};

/// A value, or a literal that takes the element type of the operand beside it.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Value(Value),
    Int(i64),
    Float(f64),
}

macro_rules! operands_from {
    ($($ty:ty => $variant:ident),*) => {$(
        impl From<$ty> for Operand {
            fn from(value: $ty) -> Operand { Operand::$variant(value.into()) }
        }
    )*};
}
operands_from!(Value => Value, i32 => Int, u32 => Int, i64 => Int, f32 => Float, f64 => Float);

macro_rules! unary {
    ($($name:ident $op:ident),*) => {$(
        pub fn $name(&mut self, a: Value) -> Value { self.lanewise(Op::$op, self.ty(a).elem, &[a], 0) }
    )*};
}

macro_rules! binary {
    ($($name:ident $op:ident),*) => {$(
        pub fn $name(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
            self.binary(Op::$op, a.into(), b.into())
        }
    )*};
}

macro_rules! conversions {
    ($($name:ident $op:ident),*) => {$(
        pub fn $name(&mut self, a: Value, to: Elem) -> Value { self.lanewise(Op::$op, to, &[a], 0) }
    )*};
}

impl Builder {
    unary!(iabs IAbs, not Not, popcount PopCount, clz Clz, ctz Ctz, fsqrt FSqrt, fneg FNeg, fabs FAbs);
    unary!(ffloor FFloor, fceil FCeil, ftrunc FTrunc, fround FRound);
    binary!(iadd IAdd, isub ISub, imul IMul, umulhi UMulHi, udiv UDiv, sdiv SDiv, urem URem, srem SRem);
    binary!(smin SMin, smax SMax, umin UMin, umax UMax, and And, or Or, xor Xor, and_not AndNot);
    binary!(shl Shl, lshr LShr, ashr AShr, fadd FAdd, fsub FSub, fmul FMul, fdiv FDiv, fmin FMin, fmax FMax);
    binary!(ieq IEq, ine INe, slt SLt, sle SLe, ult ULt, ule ULe, feq FEq, fne FNe, flt FLt, fle FLe);
    binary!(padd16 PAdd16, psub16 PSub16, pmul16 PMul16, pmulhi16 PMulHi16, pmulround16 PMulRound16);
    binary!(pdot16 PDot16, paddsat8 PAddSat8, psubsat8 PSubSat8);
    conversions!(bitcast Bitcast, uconvert UConvert, sconvert SConvert, fconvert FConvert);
    conversions!(stof SToF, utof UToF, ftos FToS, ftou FToU);

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Elem::I32.scalar(), value as u64)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(Elem::F32.scalar(), value.to_bits().into())
    }

    pub fn mask(&mut self, is_set: bool) -> Value {
        self.constant(Type::MASK, is_set.into())
    }

    /// Turns operands into values of one element type: that of the first value among them, else i32 or f32.
    fn resolve<const N: usize>(&mut self, operands: [Operand; N]) -> [Value; N] {
        let given = operands.iter().find_map(|operand| match operand {
            Operand::Value(value) => Some(self.ty(*value).elem),
            _ => None,
        });
        operands.map(|operand| match (operand, given) {
            (Operand::Value(value), _) => value,
            (Operand::Int(int), Some(elem)) if elem.is_float() => self.float_of(elem, int as f64),
            (Operand::Int(int), elem) => self.constant(elem.unwrap_or(Elem::I32).scalar(), int as u64),
            (Operand::Float(float), elem) => self.float_of(elem.unwrap_or(Elem::F32), float),
        })
    }

    pub fn float_of(&mut self, elem: Elem, value: f64) -> Value {
        let bits = match elem {
            Elem::F16 => half::f16::from_f64(value).to_bits().into(),
            Elem::F64 => value.to_bits(),
            _ => (value as f32).to_bits().into(),
        };
        self.constant(elem.scalar(), bits)
    }

    pub fn binary(&mut self, op: Op, a: Operand, b: Operand) -> Value {
        let args = self.resolve([a, b]);
        let elem = if (Op::IEq..=Op::FLe).contains(&op) { Elem::Bool } else { self.ty(args[0]).elem };
        self.lanewise(op, elem, &args, 0)
    }

    pub fn fma(&mut self, a: impl Into<Operand>, b: impl Into<Operand>, c: impl Into<Operand>) -> Value {
        let args = self.resolve([a.into(), b.into(), c.into()]);
        self.lanewise(Op::Fma, self.ty(args[0]).elem, &args, 0)
    }

    pub fn select(&mut self, condition: Value, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
        let [a, b] = self.resolve([a.into(), b.into()]);
        self.lanewise(Op::Select, self.ty(a).elem, &[condition, a, b], 0)
    }

    /// Clamps a float; NaN gives `low`.
    pub fn fclamp(&mut self, a: Value, low: impl Into<Operand>, high: impl Into<Operand>) -> Value {
        let raised = self.fmax(a, low);
        self.fmin(raised, high)
    }

    pub fn fround_to_int(&mut self, a: Value) -> Value {
        self.lanewise(Op::FRoundToS, Elem::I32, &[a], 0)
    }

    pub fn pair(&mut self, low: Value, high: Value) -> Value {
        self.lanewise(Op::Pair, Elem::I64, &[low, high], 0)
    }

    pub fn high(&mut self, a: Value) -> Value {
        self.lanewise(Op::High, Elem::I32, &[a], 0)
    }

    pub fn pshl16(&mut self, a: Value, bits: u8) -> Value {
        self.lanewise(Op::PShl16, Elem::I32, &[a], bits.into())
    }

    pub fn pshr16(&mut self, a: Value, bits: u8) -> Value {
        self.lanewise(Op::PShr16, Elem::I32, &[a], bits.into())
    }

    pub fn swizzle_bytes(&mut self, a: Value, sources: [u8; 4]) -> Value {
        self.lanewise(Op::SwizzleBytes, Elem::I32, &[a], u32::from_le_bytes(sources).into())
    }

    pub fn ramp(&mut self, first: Value, stride: i32) -> Value {
        self.emit(Op::Ramp, Elem::I32.vector(), &[first], (stride as u32).into())
    }

    pub fn lane_index(&mut self) -> Value {
        let zero = self.int(0);
        self.ramp(zero, 1)
    }

    pub fn lanes(&mut self, values: [i8; LANES]) -> Value {
        self.emit(Op::Lanes, Elem::I32.vector(), &[], u64::from_le_bytes(values.map(|value| value as u8)))
    }

    pub fn shuffle(&mut self, a: Value, b: Value, sources: [u8; LANES]) -> Value {
        self.emit(Op::Shuffle, self.ty(a).elem.vector(), &[a, b], u64::from_le_bytes(sources))
    }

    pub fn permute(&mut self, a: Value, sources: Value) -> Value {
        self.emit(Op::Permute, self.ty(a).elem.vector(), &[a, sources], 0)
    }

    pub fn read_lane(&mut self, a: Value, lane: Value) -> Value {
        self.emit(Op::ReadLane, self.ty(a).elem.scalar(), &[a, lane], 0)
    }

    /// A scalar as it is, or lane 0 of a vector.
    pub fn first_lane(&mut self, a: Value) -> Value {
        self.uniform(a).unwrap_or_else(|| {
            let lane = self.int(0);
            self.read_lane(a, lane)
        })
    }

    pub fn mask_bits(&mut self, mask: Value) -> Value {
        self.emit(Op::MaskBits, Elem::I32.scalar(), &[mask], 0)
    }

    pub fn bits_mask(&mut self, bits: Value) -> Value {
        self.emit(Op::BitsMask, Type::MASK, &[bits], 0)
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.emit(Op::AnyLane, Elem::Bool.scalar(), &[mask], 0)
    }

    pub fn all(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.ieq(bits, (1 << LANES) - 1)
    }
}
