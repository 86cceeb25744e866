//! How records lie in GPU memory: fields in order, little-endian, with no padding.

/// Bytes that are not a valid record.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("{value} is not a valid {name}")]
    BadValue { name: &'static str, value: u32 },
    #[error("{name} needs {needed} bytes, but there are {found}")]
    Truncated { name: &'static str, needed: usize, found: usize },
}

/// A value with a fixed encoding.
pub trait Wire: Sized {
    const SIZE: usize;

    /// Fills the first `SIZE` bytes of `bytes`.
    fn encode(&self, bytes: &mut [u8]);

    /// Reads the first `SIZE` bytes of `bytes`, which must be that long.
    fn decode(bytes: &[u8]) -> Result<Self, DecodeError>;
}

/// What the manual says of a record.
pub struct Manual {
    pub meaning: &'static str,
    /// The name, type and meaning of each field.
    pub fields: &'static [[&'static str; 3]],
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Wire for $ty {
            const SIZE: usize = size_of::<$ty>();

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                bytes[..Self::SIZE].copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
                let mut own = [0; Self::SIZE];
                own.copy_from_slice(&bytes[..Self::SIZE]);
                Ok(<$ty>::from_le_bytes(own))
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, i32, f32);

impl Wire for bool {
    const SIZE: usize = 1;

    #[inline]
    fn encode(&self, bytes: &mut [u8]) {
        bytes[0] = (*self).into();
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(bytes[0] != 0)
    }
}

impl<T: Wire + Copy + Default, const N: usize> Wire for [T; N] {
    const SIZE: usize = N * T::SIZE;

    fn encode(&self, bytes: &mut [u8]) {
        self.iter().zip(bytes.chunks_mut(T::SIZE)).for_each(|(item, bytes)| item.encode(bytes));
    }

    fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut items = [T::default(); N];
        for (item, bytes) in items.iter_mut().zip(bytes.chunks(T::SIZE)) {
            *item = T::decode(bytes)?;
        }
        Ok(items)
    }
}

/// Declares structs along with their encoding. All zeros decode to the default.
macro_rules! records {
    ($($(#[doc = $doc:literal])* $(#[derive($($derived:ident),*)])?
        $name:ident { $($(#[doc = $field_doc:literal])* $field:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq $($(, $derived)*)?)]
        pub struct $name { $($(#[doc = $field_doc])* pub $field: $ty),* }

        impl $name {
            pub const MANUAL: $crate::Manual = $crate::Manual {
                meaning: concat!($($doc),*),
                fields: &[$([stringify!($field), stringify!($ty), concat!($($field_doc),*)]),*],
            };
        }

        impl $crate::Wire for $name {
            const SIZE: usize = 0 $(+ <$ty as $crate::Wire>::SIZE)*;

            fn encode(&self, mut _bytes: &mut [u8]) {
                $($crate::Wire::encode(&self.$field, _bytes);
                _bytes = &mut _bytes[<$ty as $crate::Wire>::SIZE..];)*
            }

            fn decode(mut _bytes: &[u8]) -> Result<Self, $crate::DecodeError> {
                Ok(Self { $($field: $crate::wire::take(&mut _bytes)?),* })
            }
        }
    )*};
}
pub(crate) use records;

pub(crate) fn take<T: Wire>(bytes: &mut &[u8]) -> Result<T, DecodeError> {
    let (own, rest) = bytes.split_at(T::SIZE);
    *bytes = rest;
    T::decode(own)
}

/// Declares one-byte enums, numbered from zero.
macro_rules! enums {
    ($($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name { #[default] $($(#[$variant_meta])* $variant),* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn from_code(code: u32) -> Option<$name> {
                Self::ALL.get(code as usize).copied()
            }
        }

        impl $crate::Wire for $name {
            const SIZE: usize = 1;

            fn encode(&self, bytes: &mut [u8]) {
                bytes[0] = *self as u8;
            }

            fn decode(bytes: &[u8]) -> Result<Self, $crate::DecodeError> {
                let value = bytes[0].into();
                Self::from_code(value).ok_or($crate::DecodeError::BadValue { name: stringify!($name), value })
            }
        }
    )*};
}
pub(crate) use enums;
