//! The lowerings that are particular to AVX2.

mod float;
mod integer;
mod lanes;
mod memory;

use rustc_hash::FxHashMap;
use tuff_isa::{Block, Function};

use crate::translator::machine::{Address, Reg};

/// For `vpermq`: exchanges the middle two quarters.
const SWAP_MIDDLE: i32 = 0b11_01_10_00;

pub struct State {
    /// How many instructions read one known lane of each value.
    lane_reads: Vec<u8>,
    /// For a vector that has been stored so that its lanes can be loaded, where, and in which block.
    stored: FxHashMap<Reg, (Address, Block)>,
}

impl State {
    pub fn new(function: &Function) -> State {
        State { lane_reads: lanes::count_lane_reads(function), stored: FxHashMap::default() }
    }
}
