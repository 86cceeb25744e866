//! The types of values.

/// Lanes in a warp, on every host: two 2x2 quads.
pub const LANES: usize = 8;

/// What one lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Elem {
    /// The type of an instruction without a result.
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Elem {
    pub const ALL: [Elem; 9] =
        [Elem::Void, Elem::Bool, Elem::I8, Elem::I16, Elem::I32, Elem::I64, Elem::F16, Elem::F32, Elem::F64];

    pub const fn bits(self) -> u32 {
        match self {
            Elem::Void => 0,
            Elem::Bool => 1,
            Elem::I8 => 8,
            Elem::I16 | Elem::F16 => 16,
            Elem::I32 | Elem::F32 => 32,
            Elem::I64 | Elem::F64 => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// Ones in the bits that a lane uses; the others are always zero.
    pub const fn ones(self) -> u64 {
        match self.bits() {
            64 => u64::MAX,
            bits => (1 << bits) - 1,
        }
    }

    pub const fn is_float(self) -> bool {
        ElemSet::FLOAT.contains(self)
    }

    pub const fn is_int(self) -> bool {
        ElemSet::INT.contains(self)
    }

    /// The integer of a float's width; any other element as it is.
    pub const fn as_integer(self) -> Elem {
        match self {
            Elem::F16 => Elem::I16,
            Elem::F32 => Elem::I32,
            Elem::F64 => Elem::I64,
            _ => self,
        }
    }

    pub const fn scalar(self) -> Type {
        Type { elem: self, is_vector: false }
    }

    pub const fn vector(self) -> Type {
        Type { elem: self, is_vector: true }
    }
}

/// A scalar holds one element for the whole warp, a vector one for each lane. A vector of `Bool` is a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub elem: Elem,
    pub is_vector: bool,
}

impl Type {
    pub const VOID: Type = Elem::Void.scalar();
    pub const MASK: Type = Elem::Bool.vector();
    /// A host address; only routines have them.
    pub const POINTER: Type = Elem::I64.scalar();

    /// The same shape with another element.
    pub const fn with_elem(self, elem: Elem) -> Type {
        Type { elem, is_vector: self.is_vector }
    }
}

/// The elements that an operand accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElemSet(u16);

impl ElemSet {
    pub const VOID: ElemSet = ElemSet::of(Elem::Void);
    pub const BOOL: ElemSet = ElemSet::of(Elem::Bool);
    pub const I32: ElemSet = ElemSet::of(Elem::I32);
    pub const I64: ElemSet = ElemSet::of(Elem::I64);
    pub const F32: ElemSet = ElemSet::of(Elem::F32);
    pub const WORD: ElemSet = ElemSet::I32.or(ElemSet::F32);
    pub const WIDE_INT: ElemSet = ElemSet::I32.or(ElemSet::I64);
    pub const INT: ElemSet = ElemSet::of(Elem::I8).or(ElemSet::of(Elem::I16)).or(ElemSet::WIDE_INT);
    pub const FLOAT: ElemSet = ElemSet::of(Elem::F16).or(ElemSet::F32).or(ElemSet::of(Elem::F64));
    pub const NUMBER: ElemSet = ElemSet::INT.or(ElemSet::FLOAT);
    pub const BITS: ElemSet = ElemSet::INT.or(ElemSet::BOOL);
    pub const ANY: ElemSet = ElemSet::NUMBER.or(ElemSet::BOOL);

    pub const fn of(elem: Elem) -> ElemSet {
        ElemSet(1 << elem as u16)
    }

    pub const fn or(self, other: ElemSet) -> ElemSet {
        ElemSet(self.0 | other.0)
    }

    pub const fn contains(self, elem: Elem) -> bool {
        self.0 & ElemSet::of(elem).0 != 0
    }
}
