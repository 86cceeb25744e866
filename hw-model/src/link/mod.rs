//! The linker: checks a shader and its descriptors, and fuses it with microcode into one routine.

mod bindings;
mod buffer_cache;
mod cache;
mod counting;
pub mod fault_site;
mod linker;
mod perf_map;
mod probe;
mod program;
mod shared_texture;
mod warps;

pub use bindings::{Bindings, Resources, read_descriptor};
pub use buffer_cache::BufferCache;
pub use cache::Cache;
pub use counting::{count, count_lanes};
pub use linker::{Linker, StageUnit};
pub use perf_map::PerfMap;
pub use probe::{CHECKS_RANGES, COUNTS, Observers, PROFILES, Reported, TRACES};
pub use program::{DescriptorUse, OperandKinds, Program, Programs};
pub use shared_texture::{TextureRequest, texture_routine};
pub use warps::{for_each_warp, lanes_below};
