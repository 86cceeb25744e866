//! Loads and stores of Rust structs' fields, whose offsets and types the Rust compiler works out.

use std::cell::Cell;
use std::marker::PhantomData;

use super::Builder;
use crate::{Elem, LANES, Type, Value};

/// A field of type `T` in an `S`. [`field!`](crate::field) makes one.
pub struct StructField<S: ?Sized, T> {
    offset: usize,
    types: PhantomData<fn(&S) -> &T>,
}

/// The [`StructField`] of a struct's member, such as `field!(Primitive, shape.origin)`.
#[macro_export]
macro_rules! field {
    ($owner:ty, $($member:tt).+) => {
        $crate::StructField::new(::std::mem::offset_of!($owner, $($member).+), |owner: &$owner| &owner.$($member).+)
    };
}

impl<S: ?Sized, T> Clone for StructField<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: ?Sized, T> Copy for StructField<S, T> {}

impl<S: ?Sized, T> StructField<S, T> {
    /// For the macro, which passes the accessor only to fix the types.
    #[doc(hidden)]
    pub fn new(offset: usize, _accessor: fn(&S) -> &T) -> Self {
        StructField { offset, types: PhantomData }
    }

    fn further<U>(self, bytes: usize) -> StructField<S, U> {
        StructField { offset: self.offset + bytes, types: PhantomData }
    }

    pub fn offset(self) -> usize {
        self.offset
    }

    /// A field of this field.
    pub fn then<U>(self, inner: StructField<T, U>) -> StructField<S, U> {
        self.further(inner.offset)
    }

    /// Sees the field's bytes as an array of `U`, and gives an element.
    pub fn part<U>(self, index: usize) -> StructField<S, U> {
        assert!((index + 1) * size_of::<U>() <= size_of::<T>(), "the part lies outside the field");
        self.further(index * size_of::<U>())
    }
}

impl<S: ?Sized, T, const N: usize> StructField<S, [T; N]> {
    pub fn at(self, index: usize) -> StructField<S, T> {
        self.part(index)
    }
}

impl<T> StructField<[T], T> {
    /// An element of a slice.
    pub fn element(index: usize) -> Self {
        StructField { offset: index * size_of::<T>(), types: PhantomData }
    }
}

impl<T> StructField<[u8], T> {
    /// A value in a record that is laid out at run time.
    pub fn in_bytes(offset: usize) -> Self {
        StructField { offset, types: PhantomData }
    }
}

/// A Rust type that a routine holds in one value.
pub trait Loadable {
    const TYPE: Type;
}

macro_rules! loadable {
    ($($rust:ty => $elem:ident),*) => {
        $(impl Loadable for $rust {
            const TYPE: Type = Elem::$elem.scalar();
        })*
    };
}

loadable!(bool => I8, u8 => I8, u16 => I16, u32 => I32, i32 => I32, u64 => I64, f32 => F32);

impl<T: Loadable> Loadable for [T; LANES] {
    const TYPE: Type = T::TYPE.elem.vector();
}

impl<T> Loadable for Box<T> {
    const TYPE: Type = Type::POINTER;
}

impl<T: Loadable> Loadable for Cell<T> {
    const TYPE: Type = T::TYPE;
}

/// In each of these, `owner` points at an `S`.
impl Builder {
    pub fn load_field<S: ?Sized, T: Loadable>(&mut self, owner: Value, field: StructField<S, T>) -> Value {
        self.load(T::TYPE, owner, field.offset)
    }

    /// For a field that nothing writes while the routine runs.
    pub fn load_const_field<S: ?Sized, T: Loadable>(
        &mut self,
        owner: Value,
        field: StructField<S, T>,
    ) -> Value {
        self.load_const(T::TYPE, owner, field.offset)
    }

    pub fn store_field<S: ?Sized, T: Loadable>(
        &mut self,
        owner: Value,
        field: StructField<S, T>,
        value: Value,
    ) {
        let ty = self.ty(value);
        let fits = (ty.is_vector, ty.elem.bits()) == (T::TYPE.is_vector, T::TYPE.elem.bits());
        assert!(fits, "a {ty} is stored in a {}", T::TYPE);
        self.store(owner, field.offset, value);
    }

    pub fn field_address<S: ?Sized, T>(&mut self, owner: Value, field: StructField<S, T>) -> Value {
        self.iadd(owner, field.offset as u32)
    }
}
