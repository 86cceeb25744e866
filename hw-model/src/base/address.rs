//! Hands Rust data to routines, which know it by its address.

/// Where a routine may read `value`.
pub fn address_of<T: ?Sized>(value: &T) -> u64 {
    (&raw const *value).expose_provenance() as u64
}

/// Where a routine may read and write `value`.
pub fn address_of_mut<T: ?Sized>(value: &mut T) -> u64 {
    (&raw mut *value).expose_provenance() as u64
}
