//! Descriptor sets. Each is a descriptor table in GPU memory, and a list of dynamic buffers on the host.

mod buffer;
mod layout;
mod pool;
mod set;
mod update;

pub use buffer::get;
pub use layout::{PipelineLayout, SetLayout, dynamic_table};
pub use pool::DescriptorPool;
pub use set::DescriptorSet;
pub use update::{Target, UpdateTemplate, update, write_to};
