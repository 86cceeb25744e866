//! The lowerings that are particular to NEON.

mod facts;
mod float;
mod integer;
mod lanes;
mod memory;

use rustc_hash::FxHashMap;
use tuff_isa::Function;

use crate::translator::machine::Reg;

pub struct State {
    /// For a vector that is one lane of another in all its lanes, that other and the lane. A product can use it as it is.
    elements: FxHashMap<Reg, (Reg, usize)>,
}

impl State {
    pub fn new(_: &Function) -> State {
        State { elements: FxHashMap::default() }
    }
}
