//! Where each descriptor lies in its set's tables.

use std::hash::Hash;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use tuff_isa::shader::{DescriptorArray, ResourceKind};
use tuff_spec::Wire;
use tuff_spec::descriptor::{ImageDescriptor, Range, SamplerDescriptor};
use xxhash_rust::xxh3::Xxh3;

use crate::abi::{Chained, In};
use crate::device::Device;
use crate::error::{Result, misuse, require};
use crate::physical::limits::{
    BUFFER_DESCRIPTOR_BYTES, BUFFER_OFFSET_ALIGNMENT, DESCRIPTOR_SETS, IMAGE_DESCRIPTOR_BYTES,
    INLINE_BLOCK_BYTES, SAMPLER_DESCRIPTOR_BYTES, SET_DESCRIPTORS,
};

/// What one descriptor of a binding consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    Sampler,
    Image,
    ImageAndSampler,
    TexelBuffer,
    Buffer,
    /// The address of an acceleration structure, in the room of a buffer's descriptor.
    Structure,
    /// Not in the set's table: binding the set makes a second table, with the offsets added.
    DynamicBuffer,
    /// A byte of an inline uniform block.
    InlineByte,
    /// Any of the kinds before `DynamicBuffer` that has no more bytes than this.
    Mutable(u32),
}

impl Contents {
    pub fn of(ty: Type) -> Result<Contents> {
        Ok(match ty {
            Type::SAMPLER => Contents::Sampler,
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => Contents::Image,
            Type::COMBINED_IMAGE_SAMPLER => Contents::ImageAndSampler,
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Contents::TexelBuffer,
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => Contents::Buffer,
            Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => Contents::DynamicBuffer,
            Type::ACCELERATION_STRUCTURE_KHR => Contents::Structure,
            Type::INLINE_UNIFORM_BLOCK => Contents::InlineByte,
            _ => return Err(misuse!("descriptor type {ty:?} is not supported")),
        })
    }

    pub fn size(self) -> u32 {
        const {
            assert!(
                Range::SIZE as u32 == BUFFER_DESCRIPTOR_BYTES
                    && ImageDescriptor::SIZE as u32 <= IMAGE_DESCRIPTOR_BYTES
            );
            assert!(IMAGE_DESCRIPTOR_BYTES + SamplerDescriptor::SIZE as u32 <= SAMPLER_DESCRIPTOR_BYTES);
        }
        match self {
            Contents::Sampler | Contents::ImageAndSampler => SAMPLER_DESCRIPTOR_BYTES,
            Contents::Image | Contents::TexelBuffer => IMAGE_DESCRIPTOR_BYTES,
            Contents::Buffer | Contents::DynamicBuffer | Contents::Structure => BUFFER_DESCRIPTOR_BYTES,
            Contents::InlineByte => 1,
            Contents::Mutable(size) => size,
        }
    }

    /// What the binding at this place among a layout's holds.
    fn of_binding(info: &In<vk::DescriptorSetLayoutCreateInfo>, place: usize, ty: Type) -> Result<Contents> {
        if ty != Type::MUTABLE_EXT {
            return Contents::of(ty);
        }
        let lists =
            info.next::<vk::MutableDescriptorTypeCreateInfoEXT>().map(|own| own.lists()).transpose()?;
        let list = lists
            .unwrap_or_default()
            .get(place)
            .ok_or_else(|| misuse!("a mutable binding has no list of types"))?;
        let size = list.types()?.iter().try_fold(BUFFER_DESCRIPTOR_BYTES, |size, &ty| {
            let contents = Contents::of(ty)?;
            require!(
                Contents::Mutable(u32::MAX).accepts(contents),
                "a mutable descriptor cannot be a {ty:?}"
            );
            Ok(size.max(contents.size()))
        })?;
        Ok(Contents::Mutable(size))
    }

    pub fn accepts(self, other: Contents) -> bool {
        match (self, other) {
            (Contents::Mutable(_), Contents::DynamicBuffer | Contents::InlineByte) => false,
            (Contents::Mutable(size), _) => other.size() <= size,
            _ => self == other,
        }
    }

    /// Where in the descriptor the part of this kind is, if it has one.
    pub fn offset_of(self, kind: ResourceKind) -> Option<u32> {
        use Contents::*;
        match (self, kind) {
            (Sampler | ImageAndSampler | Mutable(SAMPLER_DESCRIPTOR_BYTES), ResourceKind::Sampler) => {
                Some(IMAGE_DESCRIPTOR_BYTES)
            }
            (
                Image | ImageAndSampler | TexelBuffer | Mutable(IMAGE_DESCRIPTOR_BYTES..),
                ResourceKind::Image,
            )
            | (Structure | Mutable(_), ResourceKind::Structure)
            | (Buffer | DynamicBuffer | Mutable(_), ResourceKind::Buffer) => Some(0),
            _ => None,
        }
    }
}

pub struct Binding {
    pub number: u32,
    pub contents: Contents,
    pub count: u32,
    /// Where the binding's first descriptor lies in its table.
    pub offset: u32,
    /// Empty, or one for each descriptor.
    pub immutable_samplers: Vec<SamplerDescriptor>,
}

impl Binding {
    pub fn offset_of(&self, element: u32) -> u32 {
        self.offset + element * self.contents.size()
    }
}

#[derive(Default)]
pub struct SetLayout {
    /// In the order of their numbers, without the empty ones.
    pub bindings: Vec<Binding>,
    table_bytes: u32,
    pub dynamic_buffers: u32,
    /// Each set says how many descriptors its last binding has.
    is_variable: bool,
    /// Equal for layouts that put every descriptor in the same place.
    fingerprint: u128,
}

/// The binding whose length each set chooses.
fn variable_binding<'a>(
    info: &'a In<vk::DescriptorSetLayoutCreateInfo>,
) -> Result<Option<&'a In<vk::DescriptorSetLayoutBinding<'a>>>> {
    let Some(own) = info.next::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>() else { return Ok(None) };
    let place = own
        .flags()?
        .iter()
        .position(|flags| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT));
    let bindings = info.get_bindings()?;
    Ok(place.and_then(|place| bindings.get(place)))
}

/// The bytes of an inline block count as the descriptors that would fill as much of a table.
fn weight(binding: &vk::DescriptorSetLayoutBinding) -> u64 {
    let is_inline = binding.descriptor_type == Type::INLINE_UNIFORM_BLOCK;
    binding.descriptor_count.div_ceil(if is_inline { Contents::ImageAndSampler.size() } else { 1 }).into()
}

fn descriptor_count(info: &In<vk::DescriptorSetLayoutCreateInfo>) -> Result<u64> {
    Ok(info.get_bindings()?.iter().map(|binding| weight(binding)).sum())
}

/// The bindings that have descriptors, in the order of their numbers.
fn used_bindings<'a>(
    info: &'a In<vk::DescriptorSetLayoutCreateInfo>,
) -> Result<Vec<(&'a In<vk::DescriptorSetLayoutBinding<'a>>, Contents)>> {
    let used = info.get_bindings()?.iter().enumerate().filter(|(_, binding)| binding.descriptor_count != 0);
    let mut bindings: Vec<_> = used
        .map(|(place, binding)| Ok((binding, Contents::of_binding(info, place, binding.descriptor_type)?)))
        .collect::<Result<_>>()?;
    bindings.sort_by_key(|(binding, _)| binding.binding);
    Ok(bindings)
}

impl SetLayout {
    /// Shared, because sets and pipeline layouts may outlive the handle.
    pub fn new(info: &In<vk::DescriptorSetLayoutCreateInfo>) -> Result<Arc<SetLayout>> {
        let count = descriptor_count(info)?;
        require!(
            count <= SET_DESCRIPTORS.into(),
            "a set holds at most {SET_DESCRIPTORS} descriptors, not {count}"
        );
        let mut layout = SetLayout::default();
        used_bindings(info)?
            .into_iter()
            .try_for_each(|(binding, contents)| layout.append(binding, contents))?;
        layout.is_variable = variable_binding(info)?.is_some_and(|binding| binding.descriptor_count != 0);
        let mut hasher = Xxh3::new();
        layout
            .bindings
            .iter()
            .for_each(|binding| (binding.number, binding.contents, binding.count).hash(&mut hasher));
        layout.fingerprint = hasher.digest128();
        Ok(Arc::new(layout))
    }

    /// Whether a set of this layout can serve as one of the other.
    pub fn is_like(&self, other: &SetLayout) -> bool {
        self.fingerprint == other.fingerprint
            && self
                .bindings
                .iter()
                .zip(&other.bindings)
                .all(|(own, other)| own.immutable_samplers == other.immutable_samplers)
    }

    /// The size of a set's table, if a variable binding is to have `variable_count` descriptors.
    pub fn table_bytes(&self, variable_count: u32) -> u32 {
        let variable = self.bindings.last().filter(|_| self.is_variable);
        variable.map_or(self.table_bytes, |last| last.offset_of(variable_count.min(last.count)))
    }

    /// The bytes that a set takes in a descriptor buffer, at the most.
    pub fn size_in_buffer(layout: &Arc<SetLayout>) -> u64 {
        layout.table_bytes.into()
    }

    pub fn binding_offset(layout: &Arc<SetLayout>, number: u32) -> u64 {
        layout.bindings_from(number).first().map_or(layout.table_bytes, |binding| binding.offset).into()
    }

    fn append(&mut self, info: &In<vk::DescriptorSetLayoutBinding>, contents: Contents) -> Result {
        let count = info.descriptor_count;
        let offset;
        if contents == Contents::DynamicBuffer {
            offset = self.dynamic_buffers * contents.size();
            self.dynamic_buffers += count;
        } else {
            offset = self.table_bytes.next_multiple_of(BUFFER_OFFSET_ALIGNMENT as u32);
            self.table_bytes = offset + count * contents.size();
        }
        let samplers = if matches!(contents, Contents::Sampler | Contents::ImageAndSampler) {
            info.samplers()?
        } else {
            None
        };
        let immutable_samplers = samplers
            .unwrap_or_default()
            .iter()
            .map(|sampler| Ok(sampler.get()?.descriptor))
            .collect::<Result<_>>()?;
        self.bindings.push(Binding { number: info.binding, contents, count, offset, immutable_samplers });
        Ok(())
    }

    pub fn support(
        info: &In<vk::DescriptorSetLayoutCreateInfo>,
        mut out: Chained<vk::DescriptorSetLayoutSupport>,
    ) -> Result {
        let count = descriptor_count(info)?;
        out.supported = (count <= SET_DESCRIPTORS.into() && used_bindings(info).is_ok()).into();
        if let Some(out) = out.next::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>() {
            out.max_variable_descriptor_count = variable_binding(info)?.map_or(0, |binding| {
                let others = count - weight(binding);
                let room = u64::from(SET_DESCRIPTORS).saturating_sub(others) as u32;
                let is_inline = binding.descriptor_type == Type::INLINE_UNIFORM_BLOCK;
                if is_inline { room.min(INLINE_BLOCK_BYTES) } else { room }
            });
        }
        Ok(())
    }

    /// The bindings whose number is `first` or more.
    fn bindings_from(&self, first: u32) -> &[Binding] {
        &self.bindings[self.bindings.partition_point(|binding| binding.number < first)..]
    }

    /// Each descriptor from this one on, running over into the following bindings as updates do.
    pub fn descriptors_from(&self, binding: u32, element: u32) -> impl Iterator<Item = (&Binding, u32)> {
        let mut to_skip = element;
        self.bindings_from(binding).iter().flat_map(move |binding| {
            let first = to_skip.min(binding.count);
            to_skip -= first;
            (first..binding.count).map(move |element| (binding, element))
        })
    }
}

/// The hardware's table for the dynamic buffers of a set. The set's own table has the set's number.
pub fn dynamic_table(set: u8) -> u8 {
    set + DESCRIPTOR_SETS as u8
}

pub struct PipelineLayout {
    sets: Vec<Arc<SetLayout>>,
    /// Equal for layouts that put every descriptor in the same place.
    pub fingerprint: u128,
}

impl PipelineLayout {
    pub fn new(device: &Device, info: &In<vk::PipelineLayoutCreateInfo>) -> Result<PipelineLayout> {
        if !device.behaviour.accepts_null_sets {
            info.sets()?.iter().try_for_each(|set| set.get().map(drop))?;
        }
        PipelineLayout::of_sets(info.sets()?)
    }

    /// A library's layout may have null in place of the sets that its shaders do not use.
    pub fn of_sets(sets: &[In<vk::DescriptorSetLayout>]) -> Result<PipelineLayout> {
        let count = sets.len();
        require!(
            count <= DESCRIPTOR_SETS,
            "a pipeline has at most {DESCRIPTOR_SETS} descriptor sets, not {count}"
        );
        let sets: Vec<Arc<SetLayout>> =
            sets.iter().map(|set| set.optional().map(|set| Arc::clone(set)).unwrap_or_default()).collect();
        let mut hasher = Xxh3::new();
        sets.iter().for_each(|set| set.fingerprint.hash(&mut hasher));
        Ok(PipelineLayout { sets, fingerprint: hasher.digest128() })
    }

    pub fn set(&self, index: u32) -> Result<&Arc<SetLayout>> {
        self.sets.get(index as usize).ok_or_else(|| misuse!("the pipeline layout has no set {index}"))
    }

    /// Where a shader finds the descriptors of one kind in a binding.
    pub fn locate(&self, set: u32, number: u32, kind: ResourceKind) -> Option<DescriptorArray> {
        let binding = self
            .sets
            .get(set as usize)?
            .bindings_from(number)
            .first()
            .filter(|found| found.number == number)?;
        if (binding.contents, kind) == (Contents::InlineByte, ResourceKind::Buffer) {
            return Some(DescriptorArray::inline_block(set as u8, binding.offset, binding.count));
        }
        let is_dynamic = binding.contents == Contents::DynamicBuffer;
        Some(DescriptorArray {
            table: if is_dynamic { dynamic_table(set as u8) } else { set as u8 },
            offset: binding.offset + binding.contents.offset_of(kind)?,
            stride: binding.contents.size(),
            count: binding.count,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_run_over_into_later_bindings() {
        let binding = |number, count| Binding {
            number,
            contents: Contents::Buffer,
            count,
            offset: 0,
            immutable_samplers: Vec::new(),
        };
        let layout =
            SetLayout { bindings: vec![binding(0, 1), binding(1, 2), binding(3, 2)], ..Default::default() };
        let places = |binding, element| -> Vec<_> {
            layout
                .descriptors_from(binding, element)
                .map(|(binding, element)| (binding.number, element))
                .collect()
        };
        assert_eq!(places(1, 1), [(1, 1), (3, 0), (3, 1)]);
        assert_eq!(places(1, 3), [(3, 1)]);
        assert_eq!(places(4, 0), []);
    }
}
