//! Writes, copies and update templates.

use ash::vk;

use super::layout::Contents;
use super::set::{BufferSlice, DescriptorSet, Slot};
use crate::abi::{In, Obj, TemplateData};
use crate::error::{Result, misuse, require};

/// Where the application put the descriptors of one update.
trait Source {
    fn image(&self, index: usize) -> Result<&In<vk::DescriptorImageInfo>>;
    fn buffer(&self, index: usize) -> Result<&In<vk::DescriptorBufferInfo>>;
    fn texel_buffer(&self, index: usize) -> Result<&In<vk::BufferView>>;
    fn structure(&self, index: usize) -> Result<&In<vk::AccelerationStructureKHR>>;
    fn byte(&self, index: usize) -> Result<u8>;
}

impl Source for In<vk::WriteDescriptorSet<'_>> {
    fn image(&self, index: usize) -> Result<&In<vk::DescriptorImageInfo>> {
        Ok(&self.images()?[index])
    }

    fn buffer(&self, index: usize) -> Result<&In<vk::DescriptorBufferInfo>> {
        Ok(&self.buffers()?[index])
    }

    fn texel_buffer(&self, index: usize) -> Result<&In<vk::BufferView>> {
        Ok(&self.texel_buffers()?[index])
    }

    fn structure(&self, index: usize) -> Result<&In<vk::AccelerationStructureKHR>> {
        let all = self
            .next::<vk::WriteDescriptorSetAccelerationStructureKHR>()
            .map(|own| own.structures())
            .transpose()?;
        all.unwrap_or_default()
            .get(index)
            .ok_or_else(|| misuse!("the write has too few acceleration structures"))
    }

    fn byte(&self, index: usize) -> Result<u8> {
        let bytes =
            self.next::<vk::WriteDescriptorSetInlineUniformBlock>().map(|own| own.bytes()).transpose()?;
        let byte = bytes.unwrap_or_default().get(index).copied();
        byte.ok_or_else(|| misuse!("the write to an inline uniform block has too few bytes"))
    }
}

struct TemplateEntry<'a>(&'a vk::DescriptorUpdateTemplateEntry, TemplateData<'a>);

impl TemplateEntry<'_> {
    fn element<T>(&self, index: usize) -> Result<&In<T>> {
        // SAFETY: `Source` asks only for the entry's own descriptors, as the structure that its type has.
        Ok(unsafe { self.1.at(self.0.offset + index * self.0.stride) })
    }
}

impl Source for TemplateEntry<'_> {
    fn image(&self, index: usize) -> Result<&In<vk::DescriptorImageInfo>> {
        self.element(index)
    }

    fn buffer(&self, index: usize) -> Result<&In<vk::DescriptorBufferInfo>> {
        self.element(index)
    }

    fn texel_buffer(&self, index: usize) -> Result<&In<vk::BufferView>> {
        self.element(index)
    }

    fn structure(&self, index: usize) -> Result<&In<vk::AccelerationStructureKHR>> {
        self.element(index)
    }

    fn byte(&self, index: usize) -> Result<u8> {
        // SAFETY: the entry of an inline block has a byte for each of its descriptors.
        Ok(**unsafe { self.1.at(self.0.offset + index) })
    }
}

/// A set, and what messages call it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub set: &'a DescriptorSet,
    pub name: &'a dyn std::fmt::Display,
}

impl<'a> From<&'a Obj<DescriptorSet>> for Target<'a> {
    fn from(set: &'a Obj<DescriptorSet>) -> Target<'a> {
        Target { set, name: set }
    }
}

/// Exactly `count` descriptors of a set; an error takes the place of each that the set lacks.
fn slots(
    Target { set, name }: Target<'_>,
    binding: u32,
    element: u32,
    count: u32,
) -> impl Iterator<Item = Result<Slot<'_>>> {
    let mut slots = set.slots_from(binding, element);
    (0..count).map(move |_| {
        slots.next().ok_or_else(|| {
            misuse!("{name} has no {count} descriptor(s) from binding {binding}[{element}] on")
        })
    })
}

fn buffer_slice(info: &In<vk::DescriptorBufferInfo>) -> Result<BufferSlice> {
    let Some(buffer) = info.get_buffer()? else { return Ok(BufferSlice::default()) };
    let range = buffer.addressable_range(info.offset, info.range)?;
    Ok(BufferSlice { range, room: buffer.size() - info.offset })
}

pub fn write_to(target: Target, info: &In<vk::WriteDescriptorSet>) -> Result {
    write(
        slots(target, info.dst_binding, info.dst_array_element, info.descriptor_count),
        info.descriptor_type,
        info,
    )
}

fn write<'a>(
    slots: impl Iterator<Item = Result<Slot<'a>>>,
    ty: vk::DescriptorType,
    source: &impl Source,
) -> Result {
    let contents = Contents::of(ty)?;
    for (index, slot) in slots.enumerate() {
        let slot = slot?
            .holding(contents)
            .ok_or_else(|| misuse!("a {ty:?} is written to a binding of another type"))?;
        match contents {
            Contents::Sampler | Contents::Mutable(_) => {}
            Contents::Structure => {
                let range =
                    source.structure(index)?.optional().map(|structure| structure.range()).transpose()?;
                slot.set_structure(range.map_or(0, |range| range.address))
            }
            Contents::InlineByte => slot.set_byte(source.byte(index)?),
            Contents::Image | Contents::ImageAndSampler => slot
                .set_image(&source.image(index)?.view()?.map(|view| view.descriptor(ty)).unwrap_or_default()),
            Contents::TexelBuffer => slot.set_image(
                &source.texel_buffer(index)?.optional().map(|view| view.descriptor).unwrap_or_default(),
            ),
            Contents::Buffer | Contents::DynamicBuffer => {
                slot.set_buffer(buffer_slice(source.buffer(index)?)?)
            }
        }
        if slot.takes_sampler() {
            slot.set_sampler(&source.image(index)?.get_sampler()?.descriptor);
        }
    }
    Ok(())
}

fn copy(info: &In<vk::CopyDescriptorSet>) -> Result {
    let sources =
        slots(info.source()?.into(), info.src_binding, info.src_array_element, info.descriptor_count);
    let destinations =
        slots(info.destination()?.into(), info.dst_binding, info.dst_array_element, info.descriptor_count);
    for (source, destination) in sources.zip(destinations) {
        let (source, destination) = (source?, destination?);
        let (from, to) = (source.contents(), destination.contents());
        require!(from.accepts(to) || to.accepts(from), "descriptors are copied to a binding of another type");
        destination.copy_from(source);
    }
    Ok(())
}

/// One bad update does not hold up the others; the first error is returned.
pub fn update(writes: &[In<vk::WriteDescriptorSet>], copies: &[In<vk::CopyDescriptorSet>]) -> Result {
    let writes = writes.iter().map(|info| write_to(info.set()?.into(), info));
    writes.chain(copies.iter().map(copy)).fold(Ok(()), Result::and)
}

pub struct UpdateTemplate {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Only a template for push descriptors has a valid one.
    pub bind_point: vk::PipelineBindPoint,
}

impl UpdateTemplate {
    pub fn new(info: &In<vk::DescriptorUpdateTemplateCreateInfo>) -> Result<UpdateTemplate> {
        Ok(UpdateTemplate { entries: info.entries()?.to_vec(), bind_point: info.pipeline_bind_point })
    }

    pub fn apply(&self, set: &Obj<DescriptorSet>, data: TemplateData) -> Result {
        self.write_to(set.into(), data)
    }

    pub fn write_to(&self, target: Target, data: TemplateData) -> Result {
        self.entries.iter().try_for_each(|entry| {
            let slots = slots(target, entry.dst_binding, entry.dst_array_element, entry.descriptor_count);
            write(slots, entry.descriptor_type, &TemplateEntry(entry, data))
        })
    }
}
