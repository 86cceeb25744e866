//! The limits on a shader's size and nesting. Past one, compilation fails at once.

/// Instructions of the ISA before optimisation, with all calls inlined.
pub const INSTRUCTIONS: usize = 1 << 21;
/// SPIR-V instructions translated, plus the scalars that they pass around.
pub const WORK: usize = 1 << 25;
/// Scalars in a value, or in a variable that belongs to one invocation.
pub const SCALARS: u32 = 1 << 18;
pub const TYPE_DEPTH: u32 = 64;
pub const CALL_DEPTH: usize = 256;
/// After inlining.
pub const LOOP_DEPTH: u32 = 256;
