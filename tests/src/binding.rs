//! Descriptor sets, written from a list of resources.

use crate::{Buffer, Gpu, View, vk};

/// A resource at the binding whose number is its place in the list, in set 0.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Uniform(Buffer<'a>),
    Storage(Buffer<'a>),
    /// A window of this many bytes, placed when the set is bound.
    DynamicUniform(Buffer<'a>, u64),
    DynamicStorage(Buffer<'a>, u64),
    UniformTexels(vk::BufferView),
    StorageTexels(vk::BufferView),
    Texture(View, vk::Sampler),
    /// A texture whose sampler is a part of the layout.
    ImmutableTexture(View, vk::Sampler),
    SampledImage(View),
    Sampler(vk::Sampler),
    StorageImage(View),
    Input(View),
    Structure(vk::AccelerationStructureKHR),
    /// Resources of one kind.
    Array(&'a [Binding<'a>]),
}

enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    Texels(vk::BufferView),
    Image(vk::DescriptorImageInfo),
    Structure(vk::AccelerationStructureKHR),
}

impl Binding<'_> {
    fn elements(&self) -> &[Self] {
        match self {
            Self::Array(elements) => elements,
            single => std::slice::from_ref(single),
        }
    }

    fn descriptor(&self) -> (vk::DescriptorType, Descriptor) {
        use vk::DescriptorType as Type;
        let buffer = |buffer: Buffer, range| {
            Descriptor::Buffer(vk::DescriptorBufferInfo { buffer: buffer.raw, offset: 0, range })
        };
        let image = |image_view, sampler| {
            let image_layout = vk::ImageLayout::GENERAL;
            Descriptor::Image(vk::DescriptorImageInfo { sampler, image_view, image_layout })
        };
        match *self {
            Self::Uniform(whole) => (Type::UNIFORM_BUFFER, buffer(whole, vk::WHOLE_SIZE)),
            Self::Storage(whole) => (Type::STORAGE_BUFFER, buffer(whole, vk::WHOLE_SIZE)),
            Self::DynamicUniform(whole, range) => (Type::UNIFORM_BUFFER_DYNAMIC, buffer(whole, range)),
            Self::DynamicStorage(whole, range) => (Type::STORAGE_BUFFER_DYNAMIC, buffer(whole, range)),
            Self::UniformTexels(view) => (Type::UNIFORM_TEXEL_BUFFER, Descriptor::Texels(view)),
            Self::StorageTexels(view) => (Type::STORAGE_TEXEL_BUFFER, Descriptor::Texels(view)),
            Self::Texture(view, sampler) | Self::ImmutableTexture(view, sampler) => {
                (Type::COMBINED_IMAGE_SAMPLER, image(view, sampler))
            }
            Self::SampledImage(view) => (Type::SAMPLED_IMAGE, image(view, vk::Sampler::null())),
            Self::Sampler(sampler) => (Type::SAMPLER, image(View::null(), sampler)),
            Self::StorageImage(view) => (Type::STORAGE_IMAGE, image(view, vk::Sampler::null())),
            Self::Input(view) => (Type::INPUT_ATTACHMENT, image(view, vk::Sampler::null())),
            Self::Structure(raw) => (Type::ACCELERATION_STRUCTURE_KHR, Descriptor::Structure(raw)),
            Self::Array(elements) => elements[0].descriptor(),
        }
    }

    fn layout(&self, binding: u32) -> vk::DescriptorSetLayoutBinding<'_> {
        let is_input = matches!(self.elements()[0], Self::Input(_));
        let mut layout = vk::DescriptorSetLayoutBinding::default();
        if let Self::ImmutableTexture(_, sampler) = self {
            layout = layout.immutable_samplers(std::slice::from_ref(sampler));
        }
        layout
            .binding(binding)
            .descriptor_type(self.descriptor().0)
            .descriptor_count(self.elements().len() as u32)
            .stage_flags(if is_input { vk::ShaderStageFlags::FRAGMENT } else { vk::ShaderStageFlags::ALL })
    }
}

impl Gpu {
    pub(crate) fn set_layout(&self, bindings: &[Binding]) -> vk::DescriptorSetLayout {
        let layouts: Vec<_> = bindings.iter().zip(0..).map(|(each, number)| each.layout(number)).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&layouts);
        create!(self, create_descriptor_set_layout, destroy_descriptor_set_layout, info)
    }

    /// A set that holds these resources, if there are any.
    pub(crate) fn set(
        &self,
        layout: vk::DescriptorSetLayout,
        bindings: &[Binding],
    ) -> Option<vk::DescriptorSet> {
        if bindings.is_empty() {
            return None;
        }
        let size = |each: &Binding| vk::DescriptorPoolSize {
            ty: each.descriptor().0,
            descriptor_count: each.elements().len() as u32,
        };
        let sizes: Vec<_> = bindings.iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let pool = create!(self, create_descriptor_pool, destroy_descriptor_pool, info);
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool is new and has room for this set.
        let set =
            unsafe { self.device.allocate_descriptor_sets(&info) }.expect("allocate_descriptor_sets")[0];
        for (binding, number) in bindings.iter().zip(0..) {
            for (element, index) in binding.elements().iter().zip(0..) {
                let place = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number);
                self.write_descriptor(place.dst_array_element(index), element);
            }
        }
        Some(set)
    }

    fn write_descriptor(&self, place: vk::WriteDescriptorSet, element: &Binding) {
        use std::slice::from_ref;
        let (kind, descriptor) = element.descriptor();
        let mut structures = vk::WriteDescriptorSetAccelerationStructureKHR::default();
        let write = match &descriptor {
            Descriptor::Buffer(info) => place.buffer_info(from_ref(info)),
            Descriptor::Texels(view) => place.texel_buffer_view(from_ref(view)),
            Descriptor::Image(info) => place.image_info(from_ref(info)),
            Descriptor::Structure(raw) => {
                structures = structures.acceleration_structures(from_ref(raw));
                place.descriptor_count(1).push_next(&mut structures)
            }
        };
        // SAFETY: the set is not in use, and its layout has this kind of resource here.
        unsafe { self.device.update_descriptor_sets(&[write.descriptor_type(kind)], &[]) };
    }
}
