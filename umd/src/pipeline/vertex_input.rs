//! Vertex attributes and their buffers, from a pipeline or from `vkCmdSetVertexInputEXT`.

use ash::vk;
use tuff_isa::shader::SlotSet;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::{VERTEX_ATTRIBUTES, VERTEX_BUFFERS};
use tuff_spec::state::{VertexAttribute, VertexBuffer};

use crate::abi::In;
use crate::error::{Result, require};
use crate::physical::formats::wide_attribute;
use crate::translate::{Translate, index_below};

#[derive(Clone, Default)]
pub struct VertexInput {
    pub attributes: Vec<VertexAttribute>,
    /// Without their ranges.
    pub buffers: Vec<VertexBuffer>,
}

impl VertexInput {
    pub(super) fn of_pipeline(info: &In<vk::PipelineVertexInputStateCreateInfo>) -> Result<VertexInput> {
        let divisors = info.next::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>();
        let divisors = divisors.map(|info| info.divisors()).transpose()?.unwrap_or_default();
        let mut input = VertexInput::default();
        for own in info.bindings()? {
            let divisor = divisors.iter().find(|given| given.binding == own.binding);
            input.add_buffer(
                own.binding,
                own.stride,
                own.input_rate,
                divisor.map_or(1, |given| given.divisor),
            )?;
        }
        for own in info.attributes()? {
            input.add_attribute(own.location, own.binding, own.format, own.offset)?;
        }
        Ok(input)
    }

    pub fn of_command(
        bindings: &[vk::VertexInputBindingDescription2EXT],
        attributes: &[vk::VertexInputAttributeDescription2EXT],
    ) -> Result<VertexInput> {
        let mut input = VertexInput::default();
        for own in bindings {
            input.add_buffer(own.binding, own.stride, own.input_rate, own.divisor)?;
        }
        for own in attributes {
            input.add_attribute(own.location, own.binding, own.format, own.offset)?;
        }
        Ok(input)
    }

    fn add_buffer(&mut self, binding: u32, stride: u32, rate: vk::VertexInputRate, divisor: u32) -> Result {
        self.buffers.push(VertexBuffer {
            index: index_below(binding, VERTEX_BUFFERS, "vertex bindings")?,
            range: Range::default(),
            stride,
            is_per_instance: rate == vk::VertexInputRate::INSTANCE,
            divisor,
        });
        Ok(())
    }

    fn add_attribute(&mut self, location: u32, binding: u32, format: vk::Format, offset: u32) -> Result {
        let formats = match wide_attribute(format) {
            Some(parts) => parts,
            None => &[format.translate()?],
        };
        for (&format, part) in formats.iter().zip(0..) {
            require!(format.is_fetchable(), "a vertex attribute cannot have format {format:?}");
            self.attributes.push(VertexAttribute {
                location: index_below(location.saturating_add(part), VERTEX_ATTRIBUTES, "vertex attributes")?,
                buffer: index_below(binding, VERTEX_BUFFERS, "vertex bindings")?,
                format,
                offset: offset.saturating_add(part * formats[0].bytes()),
            });
        }
        Ok(())
    }

    /// An attribute without a format for each location that a shader reads and this lacks. Such a one reads as zero.
    pub fn missing_attributes(&self, inputs: SlotSet) -> impl Iterator<Item = VertexAttribute> {
        let slots = u128::from(inputs.0[0]) | u128::from(inputs.0[1]) << 64;
        let missing =
            self.attributes.iter().fold(slots, |slots, given| slots & !(0xf << (4 * given.location)));
        let locations = (0..(u128::BITS - missing.leading_zeros()).div_ceil(4))
            .filter(move |location| missing >> (4 * location) & 0xf != 0);
        locations.map(|location| VertexAttribute { location: location as u8, ..VertexAttribute::default() })
    }

    /// A bit for each buffer that a vertex shader with these inputs reads. The others need not be bound.
    pub fn buffers_read_by(&self, inputs: SlotSet) -> u32 {
        const _: () = assert!(VERTEX_BUFFERS <= u32::BITS as usize);
        let is_read = |attribute: &&VertexAttribute| {
            (0..4).any(|component| inputs.contains(4 * attribute.location + component))
        };
        self.attributes.iter().filter(is_read).fold(0, |bits, attribute| bits | 1 << attribute.buffer)
    }
}
