//! The contents of a descriptor set.

use std::sync::Arc;

use parking_lot::Mutex;
use tuff_isa::shader::ResourceKind;
use tuff_spec::Wire;
use tuff_spec::descriptor::{ImageDescriptor, Range, SamplerDescriptor};

use super::layout::{Binding, Contents, SetLayout};
use crate::error::Result;
use crate::gpu::{Allocation, Gpu};

pub struct DescriptorSet {
    pub layout: Arc<SetLayout>,
    pub table: Allocation,
    /// In the order that their dynamic offsets are given in.
    pub dynamic_buffers: Mutex<Box<[BufferSlice]>>,
}

#[derive(Clone, Copy, Default)]
pub struct BufferSlice {
    pub range: Range,
    /// The bytes from the start of the range to the end of its buffer.
    pub room: u64,
}

impl BufferSlice {
    /// The range at a dynamic offset, cut so that it stays inside the buffer.
    pub fn at(&self, offset: u32) -> Range {
        let size = self.range.size.min(self.room.saturating_sub(offset.into()));
        if size == 0 {
            Range::default()
        } else {
            Range { address: self.range.address + u64::from(offset), size }
        }
    }
}

/// One descriptor of a set.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    set: &'a DescriptorSet,
    binding: &'a Binding,
    element: u32,
    /// What it holds, which for a mutable one is what it is being given.
    contents: Contents,
}

impl DescriptorSet {
    /// A set of null descriptors, but for its immutable samplers.
    pub fn new(gpu: &Arc<Gpu>, layout: &Arc<SetLayout>, variable_count: u32) -> Result<DescriptorSet> {
        let set = DescriptorSet {
            layout: layout.clone(),
            table: gpu.allocate_zeroed(layout.table_bytes(variable_count).into())?,
            dynamic_buffers: Mutex::new(vec![BufferSlice::default(); layout.dynamic_buffers as usize].into()),
        };
        for binding in &layout.bindings {
            for (sampler, slot) in binding.immutable_samplers.iter().zip(set.slots_from(binding.number, 0)) {
                slot.set_sampler(sampler);
            }
        }
        Ok(set)
    }

    pub fn slots_from(&self, binding: u32, element: u32) -> impl Iterator<Item = Slot<'_>> {
        let slots = self.layout.descriptors_from(binding, element).map(|(binding, element)| Slot {
            set: self,
            binding,
            element,
            contents: binding.contents,
        });
        // A variable binding ends with the table.
        slots.take_while(|slot| {
            slot.contents() == Contents::DynamicBuffer || slot.offset() < self.table.size()
        })
    }

    fn write<T: Wire>(&self, offset: u64, record: &T) {
        const LARGEST: usize = 64;
        const { assert!(T::SIZE <= LARGEST) };
        let mut bytes = [0; LARGEST];
        record.encode(&mut bytes);
        self.table.write(offset, &bytes[..T::SIZE]);
    }
}

impl Slot<'_> {
    pub fn contents(self) -> Contents {
        self.contents
    }

    /// The same descriptor, ready for these contents, if it can hold them.
    pub fn holding(self, contents: Contents) -> Option<Self> {
        if contents == self.contents {
            return Some(self);
        }
        self.contents.accepts(contents).then(|| {
            self.set.table.zero(self.offset(), self.contents.size() as usize);
            Slot { contents, ..self }
        })
    }

    pub fn takes_sampler(self) -> bool {
        self.contents().offset_of(ResourceKind::Sampler).is_some()
            && self.binding.immutable_samplers.is_empty()
    }

    fn offset(self) -> u64 {
        self.binding.offset_of(self.element).into()
    }

    fn dynamic_index(self) -> usize {
        self.offset() as usize / Range::SIZE
    }

    /// Writes the part of this kind, if the descriptor has one.
    fn write<T: Wire>(self, kind: ResourceKind, part: &T) {
        if let Some(within) = self.contents().offset_of(kind) {
            self.set.write(self.offset() + u64::from(within), part);
        }
    }

    pub fn set_byte(self, byte: u8) {
        self.set.write(self.offset(), &byte);
    }

    pub fn set_image(self, image: &ImageDescriptor) {
        self.write(ResourceKind::Image, image);
    }

    pub fn set_sampler(self, sampler: &SamplerDescriptor) {
        self.write(ResourceKind::Sampler, sampler);
    }

    pub fn set_structure(self, address: u64) {
        self.write(ResourceKind::Structure, &address);
    }

    pub fn set_buffer(self, buffer: BufferSlice) {
        match self.contents() {
            Contents::DynamicBuffer => self.set.dynamic_buffers.lock()[self.dynamic_index()] = buffer,
            _ => self.write(ResourceKind::Buffer, &buffer.range),
        }
    }

    /// Copies a descriptor with the same contents, or to or from a mutable one. An immutable sampler stays as it is.
    pub fn copy_from(self, source: Slot) {
        if self.contents() == Contents::DynamicBuffer {
            let buffer = source.set.dynamic_buffers.lock()[source.dynamic_index()];
            return self.set_buffer(buffer);
        }
        let immutable_part =
            self.contents().offset_of(ResourceKind::Sampler).filter(|_| !self.takes_sampler());
        let length = immutable_part.unwrap_or(self.contents().size()).min(source.contents().size());
        self.set.table.copy_from(self.offset(), &source.set.table, source.offset(), length as usize);
    }
}
