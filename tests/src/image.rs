//! Images, their views and samplers.

use bytemuck::Pod;

use crate::{Gpu, Picture, vk};

#[derive(Clone, Copy)]
pub struct ImageDesc {
    pub format: vk::Format,
    /// The type of the whole image's view, from which the image's type follows.
    pub kind: vk::ImageViewType,
    pub size: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub samples: u32,
    pub flags: vk::ImageCreateFlags,
    /// Whether shaders write to it.
    pub storage: bool,
    /// Whether the host copies to or from it.
    pub host_copies: bool,
}

impl ImageDesc {
    /// A plain 2D image.
    pub fn new(format: vk::Format, width: u32, height: u32) -> Self {
        let (kind, flags) = (vk::ImageViewType::TYPE_2D, vk::ImageCreateFlags::empty());
        Self {
            format,
            kind,
            size: [width, height, 1],
            levels: 1,
            layers: 1,
            samples: 1,
            flags,
            storage: false,
            host_copies: false,
        }
    }

    pub(crate) fn aspects(&self) -> vk::ImageAspectFlags {
        use vk::{Format, ImageAspectFlags as Aspect};
        match self.format {
            Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => Aspect::DEPTH,
            Format::S8_UINT => Aspect::STENCIL,
            Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => Aspect::DEPTH | Aspect::STENCIL,
            _ => Aspect::COLOR,
        }
    }

    fn type_and_flags(&self) -> (vk::ImageType, vk::ImageCreateFlags) {
        use vk::ImageViewType as Kind;
        match self.kind {
            Kind::TYPE_1D | Kind::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, self.flags),
            Kind::TYPE_3D => (vk::ImageType::TYPE_3D, self.flags),
            Kind::CUBE | Kind::CUBE_ARRAY => {
                (vk::ImageType::TYPE_2D, self.flags | vk::ImageCreateFlags::CUBE_COMPATIBLE)
            }
            _ => (vk::ImageType::TYPE_2D, self.flags),
        }
    }

    fn usage(&self, features: vk::FormatFeatureFlags) -> vk::ImageUsageFlags {
        use vk::{FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
        let uses = [
            (Feature::SAMPLED_IMAGE, Usage::SAMPLED),
            (Feature::COLOR_ATTACHMENT, Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT),
            (Feature::DEPTH_STENCIL_ATTACHMENT, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::INPUT_ATTACHMENT),
        ];
        let storage = if self.storage { Usage::STORAGE } else { Usage::empty() };
        let host = if self.host_copies { Usage::HOST_TRANSFER_EXT } else { Usage::empty() };
        uses.into_iter()
            .filter(|(feature, _)| features.contains(*feature))
            .fold(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | storage | host, |all, (_, usage)| all | usage)
    }

    fn extent(&self, level: u32) -> vk::Extent3D {
        let [width, height, depth] = self.size.map(|length| (length >> level).max(1));
        vk::Extent3D { width, height, depth }
    }
}

#[derive(Clone, Copy)]
pub struct Image<'g> {
    pub raw: vk::Image,
    pub desc: ImageDesc,
    pub(crate) gpu: &'g Gpu,
}

pub type View = vk::ImageView;

impl Gpu {
    /// An image of undefined contents in the general layout.
    pub fn image(&self, desc: ImageDesc) -> Image<'_> {
        self.image_in(desc, vk::ExternalMemoryHandleTypeFlags::empty(), &mut |needs| {
            self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)
        })
    }

    pub(crate) fn image_in(
        &self,
        desc: ImageDesc,
        handle_types: vk::ExternalMemoryHandleTypeFlags,
        allocate: &mut dyn FnMut(vk::MemoryRequirements) -> vk::DeviceMemory,
    ) -> Image<'_> {
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(handle_types);
        let (image_type, flags) = desc.type_and_flags();
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(desc.format)
            .extent(desc.extent(0))
            .mip_levels(desc.levels)
            .array_layers(desc.layers)
            .samples(vk::SampleCountFlags::from_raw(desc.samples))
            .usage(desc.usage(self.format_features(desc.format)));
        let raw = create!(self, create_image, destroy_image, info.push_next(&mut external));
        // SAFETY: the image is new, and the memory is made to its requirements.
        unsafe {
            let needs = self.device.get_image_memory_requirements(raw);
            let memory = allocate(needs);
            self.device.bind_image_memory(raw, memory, 0).expect("bind_image_memory");
        }
        let image = Image { raw, desc, gpu: self };
        self.run(|cmd| cmd.transition(&image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL));
        image
    }

    /// An image with these texels in its first level.
    pub fn image_with<T: Pod>(&self, desc: ImageDesc, texels: &[T]) -> Image<'_> {
        let image = self.image(desc);
        image.write(0, texels);
        image
    }

    /// A sampler that filters alike within and between levels, uses them all, and is then adjusted.
    pub fn sampler(
        &self,
        filter: vk::Filter,
        address: vk::SamplerAddressMode,
        adjust: impl FnOnce(vk::SamplerCreateInfo) -> vk::SamplerCreateInfo,
    ) -> vk::Sampler {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(filter.as_raw()))
            .address_mode_u(address)
            .address_mode_v(address)
            .address_mode_w(address)
            .max_lod(vk::LOD_CLAMP_NONE);
        create!(self, create_sampler, destroy_sampler, adjust(info))
    }
}

impl Image<'_> {
    /// A view of the whole image.
    pub fn view(&self) -> View {
        self.view_with(|info| info)
    }

    pub fn view_with(&self, adjust: impl FnOnce(vk::ImageViewCreateInfo) -> vk::ImageViewCreateInfo) -> View {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(self.desc.kind)
            .format(self.desc.format)
            .subresource_range(self.whole());
        create!(self.gpu, create_image_view, destroy_image_view, adjust(info))
    }

    pub fn whole(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.desc.aspects())
            .level_count(self.desc.levels)
            .layer_count(self.desc.layers)
    }

    /// All layers of one level.
    pub fn level(&self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(self.desc.aspects())
            .mip_level(level)
            .layer_count(self.desc.layers)
    }

    /// All layers of one level, tightly packed in a buffer.
    pub fn region(&self, level: u32) -> vk::BufferImageCopy {
        vk::BufferImageCopy::default()
            .image_subresource(self.level(level))
            .image_extent(self.desc.extent(level))
    }

    pub fn write<T: Pod>(&self, level: u32, texels: &[T]) {
        let staging = self.gpu.buffer(texels);
        self.gpu.run(|cmd| cmd.copy_to_image(&staging, self, self.region(level)));
    }

    /// The first level, with slices or layers stacked from top to bottom. `T` is one texel.
    pub fn read<T: Pod>(&self) -> Picture<T> {
        self.read_part(0, self.desc.aspects())
    }

    pub fn read_part<T: Pod>(&self, level: u32, aspect: vk::ImageAspectFlags) -> Picture<T> {
        let mut region = self.region(level);
        region.image_subresource.aspect_mask = aspect;
        let vk::Extent3D { width, height, depth } = region.image_extent;
        let staging = self.gpu.zeroed::<T>((width * height * depth * self.desc.layers) as usize);
        self.gpu.run(|cmd| cmd.copy_to_buffer(self, &staging, region));
        Picture { width, texels: staging.read() }
    }
}
