//! The state of one class of host registers.

use crate::translator::machine::{MAX_REGISTERS, Reg};

/// The value in each register.
pub type Holders = [Reg; MAX_REGISTERS];
pub const EMPTY: Holders = [Reg::NONE; MAX_REGISTERS];

pub struct File {
    pub holders: Holders,
    pub next_uses: [u64; MAX_REGISTERS],
    /// The masks have a bit for each register.
    pub usable: u32,
    pub free: u32,
    /// Those that were loaded from their value's spill location.
    pub clean: u32,
    /// Those that the current loop's parameters will want back.
    pub reserved: u32,
}

impl File {
    pub fn new(usable: u32) -> File {
        File { holders: EMPTY, next_uses: [0; MAX_REGISTERS], usable, free: usable, clean: 0, reserved: 0 }
    }
}

/// The numbers of the set bits.
pub fn members(mut mask: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as u8);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

pub fn held(holders: &Holders) -> impl Iterator<Item = (u8, Reg)> {
    (0..).zip(holders.iter().copied()).filter(|(_, reg)| reg.is_virtual())
}

pub fn occupied(holders: &Holders) -> u32 {
    held(holders).fold(0, |mask, (register, _)| mask | 1 << register)
}

pub fn find(holders: &Holders, reg: Reg) -> Option<u8> {
    holders.iter().position(|&holder| holder == reg).map(|register| register as u8)
}
