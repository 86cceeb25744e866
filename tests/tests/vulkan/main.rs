//! Tests that reach the driver as an application does, through the system's Vulkan loader.
//!
//! They are one program, with a module for each topic, because linking is most of their build time.

mod common;

mod applications;
mod bad_spirv;
mod blending;
mod clipping;
mod compute;
mod control_flow;
mod daemon;
mod depth_stencil;
mod descriptors;
mod doctor;
mod dynamic_rendering;
mod dynamic_state;
mod endurance;
mod faults;
mod frame_hashes;
mod geometry_shaders;
mod hosts;
mod input_assembly;
mod insight;
mod lines_and_points;
mod logging;
mod math;
mod misuse;
mod modern_shaders;
mod multisampling;
mod narrow_types;
mod objects;
mod pointers;
mod queries;
mod random_shaders;
mod rasterisation;
mod render_passes;
mod reproducibility;
mod sampling;
mod sharing;
mod stream_out;
mod subgroups;
mod swapchain;
mod synchronisation;
mod tessellation;
mod texture_kinds;
mod time_slicing;
mod timelines;
mod transfers;
mod windows;
