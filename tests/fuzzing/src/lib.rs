//! What each fuzz target does with an input. `fuzz/` drives these with libFuzzer, and `tests/mutants.rs` with a few
//! seeded mutations. Any panic, signal or endless run is a finding; an error is not.
//!
//! This crate offers no Rust API outside this repository.

mod jobs;
mod rays;
mod rig;
pub mod shaders;
mod socket;

pub use rig::PATIENCE_MS;

pub struct Target {
    pub name: &'static str,
    /// Says whether the input was accepted to its end.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that are all accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const SPIRV: Target = Target { name: "spirv", run: shaders::run_spirv, seeds: shaders::spirv_seeds };
pub const ISA: Target = Target { name: "isa", run: jobs::run_shader, seeds: shaders::isa_seeds };
pub const PACKETS: Target = Target { name: "packets", run: jobs::run_packets, seeds: jobs::seeds };
pub const STRUCTURES: Target =
    Target { name: "structures", run: jobs::run_structures, seeds: jobs::structure_seeds };
pub const SOCKET: Target = Target { name: "socket", run: socket::run, seeds: socket::seeds };
