//! Pipelines: shaders in GPU memory and, for graphics, a set of values for the command buffer's state.

mod cache;
mod graphics;
mod shader;
mod state;

use std::mem::MaybeUninit;
use std::sync::Arc;

use ash::vk;
pub use cache::{PipelineCache, ShaderCache};
pub use graphics::GraphicsPipeline;

pub use shader::{ShaderCode, ShaderModule};
pub use state::{FixedState, scissor, viewport};

use crate::abi::In;
use crate::abi::entry::Factory;
use crate::device::Device;
use crate::error::{Result, require};

pub enum Pipeline {
    Graphics(Arc<GraphicsPipeline>),
    Compute(Arc<ShaderCode>),
}

impl Pipeline {
    pub fn create_graphics(
        device: &Device,
        infos: &[In<vk::GraphicsPipelineCreateInfo>],
        factory: Factory,
        out: &mut [MaybeUninit<vk::Pipeline>],
    ) -> Result {
        create_each(infos, factory, out, |info| {
            Ok(Pipeline::Graphics(Arc::new(GraphicsPipeline::new(device, info)?)))
        })
    }

    pub fn create_compute(
        device: &Device,
        infos: &[In<vk::ComputePipelineCreateInfo>],
        factory: Factory,
        out: &mut [MaybeUninit<vk::Pipeline>],
    ) -> Result {
        create_each(infos, factory, out, |info| {
            let stage = info.get_stage();
            require!(
                stage.stage == vk::ShaderStageFlags::COMPUTE,
                "a compute pipeline has a {:?} stage",
                stage.stage
            );
            shader::compile(device, stage, info.get_layout()?).map(Pipeline::Compute)
        })
    }
}

/// Tries every pipeline, leaves null handles for those that fail, and returns the first error.
fn create_each<Info>(
    infos: &[Info],
    factory: Factory,
    out: &mut [MaybeUninit<vk::Pipeline>],
    create: impl Fn(&Info) -> Result<Pipeline>,
) -> Result {
    out.fill(MaybeUninit::new(vk::Pipeline::null()));
    let outcomes = infos.iter().zip(out).map(|(info, out)| {
        out.write(factory.create(create(info)?)?);
        Ok(())
    });
    outcomes.fold(Ok(()), Result::and)
}
