//! The types of random programs. A value is a flat list of `i64`s: integers extended as their type says, and floats,
//! which only ever hold whole numbers, as those numbers.

use std::rc::Rc;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bool,
    Uint,
    Int,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub kind: Kind,
    pub bits: u32,
}

pub const BOOL: Scalar = Scalar { kind: Kind::Bool, bits: 32 };
pub const U32: Scalar = Scalar { kind: Kind::Uint, bits: 32 };
pub const I32: Scalar = Scalar { kind: Kind::Int, bits: 32 };
pub const F32: Scalar = Scalar { kind: Kind::Float, bits: 32 };

impl Scalar {
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits;
        match self.kind {
            Kind::Uint => ((value as u64) << unused >> unused) as i64,
            Kind::Int => value << unused >> unused,
            Kind::Bool | Kind::Float => value,
        }
    }

    /// The magnitude up to which a float holds every whole number, and fits an `int`. No rounding then happens, so
    /// it does not matter what a compiler fuses or reorders.
    pub fn exact_bound(self) -> i64 {
        if self.bits == 16 { 1 << 11 } else { 1 << (self.bits / 4 + 14) }
    }

    /// The magnitude of a float in a variable. Twice its square is exact.
    pub fn stored_bound(self) -> i64 {
        (self.exact_bound() / 2).isqrt()
    }

    fn encode(self, value: i64) -> u64 {
        match (self.kind, self.bits) {
            (Kind::Float, 16) => f16::from_f64(value as f64).to_bits().into(),
            (Kind::Float, 32) => (value as f32).to_bits().into(),
            (Kind::Float, _) => (value as f64).to_bits(),
            _ => value as u64,
        }
    }

    fn decode(self, bits: u64) -> Option<i64> {
        let float = match (self.kind, self.bits) {
            (Kind::Float, 16) => f16::from_bits(bits as u16).into(),
            (Kind::Float, 32) => f32::from_bits(bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(bits),
            _ => return Some(self.wrap(bits as i64)),
        };
        (float.fract() == 0.0).then_some(float as i64)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A scalar, if it has one component.
    Vector(Scalar, u32),
    /// A column, and how many there are.
    Matrix(Rc<Type>, u32),
    Array(Rc<Type>, u32),
    /// The number in its name, and its members.
    Struct(usize, Rc<[Type]>),
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        Type::Vector(scalar, 1)
    }
}

impl Type {
    pub fn array(&self, count: u32) -> Type {
        Type::Array(Rc::new(self.clone()), count)
    }

    /// The component and count of a scalar or vector.
    pub fn vector(&self) -> Option<(Scalar, u32)> {
        if let Type::Vector(scalar, count) = *self { Some((scalar, count)) } else { None }
    }

    pub fn part_count(&self) -> u32 {
        match self {
            Type::Vector(_, 1) => 0,
            Type::Vector(_, count) | Type::Matrix(_, count) | Type::Array(_, count) => *count,
            Type::Struct(_, members) => members.len() as u32,
        }
    }

    pub fn part(&self, index: u32) -> Type {
        match self {
            Type::Vector(scalar, _) => (*scalar).into(),
            Type::Matrix(part, _) | Type::Array(part, _) => (**part).clone(),
            Type::Struct(_, members) => members[index as usize].clone(),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Type> {
        (0..self.part_count()).map(|index| self.part(index))
    }

    pub fn scalar_count(&self) -> usize {
        match self {
            Type::Vector(_, count) => *count as usize,
            Type::Matrix(part, count) | Type::Array(part, count) => part.scalar_count() * *count as usize,
            Type::Struct(_, members) => members.iter().map(Type::scalar_count).sum(),
        }
    }

    /// Whether it is `wanted`, or has a part that is.
    pub fn holds(&self, wanted: &Type) -> bool {
        self == wanted
            || match self {
                Type::Struct(_, members) => members.iter().any(|member| member.holds(wanted)),
                _ => self.part_count() > 0 && self.part(0).holds(wanted),
            }
    }

    /// By the std430 rules, which are also those of WGSL.
    fn alignment(&self) -> usize {
        match self {
            Type::Vector(scalar, count) => (scalar.bits / 8 * count.next_power_of_two()) as usize,
            Type::Struct(_, members) => members.iter().map(Type::alignment).max().unwrap(),
            _ => self.part(0).alignment(),
        }
    }

    /// Lists each scalar with its offset, and gives the offset at which the value ends.
    fn lay_out(&self, mut offset: usize, scalars: &mut Vec<(usize, Scalar)>) -> usize {
        offset = offset.next_multiple_of(self.alignment());
        if let Type::Vector(scalar, count) = *self {
            let bytes = scalar.bits as usize / 8;
            scalars.extend((0..count as usize).map(|index| (offset + index * bytes, scalar)));
            return offset + count as usize * bytes;
        }
        self.parts().fold(offset, |end, part| part.lay_out(end, scalars)).next_multiple_of(self.alignment())
    }

    /// Each scalar, with its offset in a buffer.
    pub fn scalars(&self) -> Vec<(usize, Scalar)> {
        let mut scalars = Vec::new();
        self.lay_out(0, &mut scalars);
        scalars
    }

    pub fn pack(&self, values: &[i64]) -> Vec<u8> {
        let mut bytes = vec![0; self.lay_out(0, &mut Vec::new()).next_multiple_of(16)];
        for ((offset, scalar), &value) in self.scalars().into_iter().zip(values) {
            let size = scalar.bits as usize / 8;
            bytes[offset..][..size].copy_from_slice(&scalar.encode(value).to_le_bytes()[..size]);
        }
        bytes
    }

    /// A float that is no whole number gives nothing.
    pub fn unpack(&self, bytes: &[u8]) -> Vec<Option<i64>> {
        let read = |(offset, scalar): (usize, Scalar)| {
            let bytes = bytes[offset..][..scalar.bits as usize / 8].iter().rev();
            scalar.decode(bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        };
        self.scalars().into_iter().map(read).collect()
    }
}
