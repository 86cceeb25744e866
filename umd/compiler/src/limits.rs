//! The limits on a shader's size and nesting. Past one, compilation fails at once.

/// Instructions of the ISA before optimisation, with all calls inlined.
pub const INSTRUCTIONS: usize = 1 << 21;
/// SPIR-V instructions translated, plus the scalars that they pass around.
pub const WORK: usize = 1 << 25;
/// Scalars in a variable that belongs to one invocation, or in a value that cannot stay in memory.
pub const SCALARS: u32 = 1 << 18;
/// Variables that hold arrays and need memory, and constant tables, with all calls inlined.
pub const ARRAYS: usize = u16::MAX as usize;
pub const TYPE_DEPTH: u32 = 64;
pub const CALL_DEPTH: usize = 256;
/// After inlining.
pub const LOOP_DEPTH: u32 = 256;
