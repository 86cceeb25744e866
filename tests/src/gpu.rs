//! The instance, the device and the lifetime of all that is made from them.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use ash::{ext, khr};

use crate::{Driver, vk};

/// Extensions that are enabled wherever the driver has them.
const INSTANCE_EXTENSIONS: [&CStr; 6] = [
    ext::debug_utils::NAME,
    khr::surface::NAME,
    ext::headless_surface::NAME,
    khr::xcb_surface::NAME,
    khr::xlib_surface::NAME,
    khr::wayland_surface::NAME,
];
const DEVICE_EXTENSIONS: [&CStr; 52] = [
    c"VK_KHR_device_address_commands",
    khr::acceleration_structure::NAME,
    khr::deferred_host_operations::NAME,
    khr::ray_query::NAME,
    khr::ray_tracing_pipeline::NAME,
    khr::ray_tracing_maintenance1::NAME,
    ext::mesh_shader::NAME,
    ext::blend_operation_advanced::NAME,
    ext::depth_bias_control::NAME,
    ext::descriptor_buffer::NAME,
    ext::fragment_shader_interlock::NAME,
    ext::host_image_copy::NAME,
    ext::image_sliced_view_of_3d::NAME,
    ext::image_view_min_lod::NAME,
    ext::multisampled_render_to_single_sampled::NAME,
    ext::mutable_descriptor_type::NAME,
    ext::non_seamless_cube_map::NAME,
    ext::shader_atomic_float::NAME,
    ext::shader_atomic_float2::NAME,
    ext::shader_image_atomic_int64::NAME,
    khr::cooperative_matrix::NAME,
    khr::dynamic_rendering_local_read::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
    ext::sample_locations::NAME,
    khr::pipeline_library::NAME,
    ext::color_write_enable::NAME,
    ext::graphics_pipeline_library::NAME,
    ext::multi_draw::NAME,
    ext::nested_command_buffer::NAME,
    ext::shader_object::NAME,
    khr::maintenance5::NAME,
    khr::maintenance6::NAME,
    khr::shader_expect_assume::NAME,
    khr::shader_subgroup_rotate::NAME,
    khr::external_fence_fd::NAME,
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
    khr::global_priority::NAME,
    ext::device_fault::NAME,
    khr::performance_query::NAME,
    khr::pipeline_executable_properties::NAME,
    khr::push_descriptor::NAME,
    khr::swapchain::NAME,
    ext::calibrated_timestamps::NAME,
    ext::conditional_rendering::NAME,
    ext::custom_border_color::NAME,
    ext::depth_clip_control::NAME,
    ext::index_type_uint8::NAME,
    ext::line_rasterization::NAME,
    ext::primitives_generated_query::NAME,
    ext::robustness2::NAME,
    ext::transform_feedback::NAME,
];

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// A device with one or two queues and every feature that it has. Dropping it destroys all its objects.
pub struct Gpu {
    pub instance: ash::Instance,
    pub physical_device: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    /// Present if the first family has another.
    pub second_queue: Option<vk::Queue>,
    pub properties: vk::PhysicalDeviceProperties,
    pub features: vk::PhysicalDeviceFeatures,
    extensions: Vec<&'static CStr>,
    destructors: RefCell<Vec<Destructor>>,
}

/// The system's loader, set to find [`Driver::current`] alone.
pub fn loader() -> &'static ash::Entry {
    static LOADER: OnceLock<ash::Entry> = OnceLock::new();
    Driver::current();
    // SAFETY: the system's loader is a sound library, and it is never unloaded.
    LOADER.get_or_init(|| unsafe { ash::Entry::load() }.expect("the Vulkan loader is installed"))
}

impl Gpu {
    /// Opens the device of [`Driver::current`], without robust buffer access, as most applications do.
    pub fn open() -> Self {
        Self::with_robustness(false)
    }

    pub fn with_robustness(robust: bool) -> Self {
        Self::with_features(&|features| features.robust_buffer_access(robust))
    }

    /// Opens the device with what `choose` leaves of its Vulkan 1.0 features.
    pub fn with_features(choose: &dyn Fn(vk::PhysicalDeviceFeatures) -> vk::PhysicalDeviceFeatures) -> Self {
        Self::create(choose, None)
    }

    pub fn with_priority(priority: vk::QueueGlobalPriorityKHR) -> Self {
        Self::create(&|features| features.robust_buffer_access(false), Some(priority))
    }

    fn create(
        choose: &dyn Fn(vk::PhysicalDeviceFeatures) -> vk::PhysicalDeviceFeatures,
        priority: Option<vk::QueueGlobalPriorityKHR>,
    ) -> Self {
        let instance = create_instance();
        // SAFETY: the instance is alive, and the physical device is its own.
        let (physical_device, properties, features, offered) = unsafe {
            let physical = instance.enumerate_physical_devices().expect("the driver has a device")[0];
            let offered = instance.enumerate_device_extension_properties(physical).expect("extensions");
            let features = choose(instance.get_physical_device_features(physical));
            (physical, instance.get_physical_device_properties(physical), features, offered)
        };
        let extensions = among(&DEVICE_EXTENSIONS, &offered);
        // SAFETY: the physical device is the instance's.
        let family = unsafe { instance.get_physical_device_queue_family_properties(physical_device) }[0];
        let mut queues = vk::DeviceQueueCreateInfo::default()
            .queue_priorities(&[1.0; 2][..family.queue_count.min(2) as usize]);
        let mut priority = priority
            .map(|level| vk::DeviceQueueGlobalPriorityCreateInfoKHR::default().global_priority(level));
        if let Some(priority) = &mut priority {
            queues = queues.push_next(priority);
        }
        let device = create_device(&instance, physical_device, &features, &extensions, queues);
        // SAFETY: the device was created with these queues.
        let (queue, second_queue) = unsafe {
            (device.get_device_queue(0, 0), (queues.queue_count > 1).then(|| device.get_device_queue(0, 1)))
        };
        let destructors = RefCell::default();
        let gpu = Self {
            instance,
            physical_device,
            device,
            queue,
            second_queue,
            properties,
            features,
            extensions,
            destructors,
        };
        assert_eq!(gpu.name().starts_with("Tuff"), Driver::current().is_tuff(), "opened {}", gpu.name());
        gpu
    }

    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().expect("the name ends").to_string_lossy().into_owned()
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.contains(&name)
    }

    /// What optimally tiled images of this format can do.
    pub fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        // SAFETY: the physical device is the instance's.
        unsafe { self.instance.get_physical_device_format_properties(self.physical_device, format) }
            .optimal_tiling_features
    }

    /// Has `destroy` run when the device is idle for the last time, before what was registered earlier.
    pub fn on_drop(&self, destroy: impl FnOnce(&ash::Device) + 'static) {
        self.destructors.borrow_mut().push(Box::new(destroy));
    }

    pub(crate) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> vk::DeviceMemory {
        // SAFETY: the physical device is the instance's.
        let memory = unsafe { self.instance.get_physical_device_memory_properties(self.physical_device) };
        let index = (0..memory.memory_type_count)
            .filter(|index| needs.memory_type_bits & (1 << index) != 0)
            .find(|&index| memory.memory_types[index as usize].property_flags.contains(flags))
            .expect("a memory type fits");
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let mut addressable =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        create!(self, allocate_memory, free_memory, info.push_next(&mut addressable))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // A test that has failed may have left a queue waiting for ever.
        if std::thread::panicking() {
            return;
        }
        // SAFETY: a `Gpu` is used by one thread. A lost device may be destroyed all the same.
        _ = unsafe { self.device.device_wait_idle() };
        for destroy in self.destructors.take().into_iter().rev() {
            destroy(&self.device);
        }
        // SAFETY: every object is gone, and every wrapper of one borrowed `self`.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

fn among(wanted: &[&'static CStr], offered: &[vk::ExtensionProperties]) -> Vec<&'static CStr> {
    let is_offered = |name: &&CStr| offered.iter().any(|each| each.extension_name_as_c_str() == Ok(name));
    wanted.iter().copied().filter(is_offered).collect()
}

fn pointers(names: &[&CStr]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

fn create_instance() -> ash::Instance {
    // SAFETY: a global command with no pointers.
    let offered = unsafe { loader().enumerate_instance_extension_properties(None) }.expect("extensions");
    let names = pointers(&among(&INSTANCE_EXTENSIONS, &offered));
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info =
        vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&names);
    // SAFETY: the names are static C strings.
    unsafe { loader().create_instance(&info, None) }.expect("the loader accepts the driver")
}

fn create_device(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
    features: &vk::PhysicalDeviceFeatures,
    extensions: &[&CStr],
    queues: vk::DeviceQueueCreateInfo,
) -> ash::Device {
    let queues = [queues];
    let names = pointers(extensions);
    let mut version_1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut version_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut others: [(&CStr, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); 40] = [
        (
            khr::acceleration_structure::NAME,
            &mut vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default(),
        ),
        (khr::ray_query::NAME, &mut vk::PhysicalDeviceRayQueryFeaturesKHR::default()),
        (khr::ray_tracing_pipeline::NAME, &mut vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default()),
        (
            khr::ray_tracing_maintenance1::NAME,
            &mut vk::PhysicalDeviceRayTracingMaintenance1FeaturesKHR::default(),
        ),
        (ext::mesh_shader::NAME, &mut vk::PhysicalDeviceMeshShaderFeaturesEXT::default()),
        (
            ext::blend_operation_advanced::NAME,
            &mut vk::PhysicalDeviceBlendOperationAdvancedFeaturesEXT::default(),
        ),
        (ext::depth_bias_control::NAME, &mut vk::PhysicalDeviceDepthBiasControlFeaturesEXT::default()),
        (ext::descriptor_buffer::NAME, &mut vk::PhysicalDeviceDescriptorBufferFeaturesEXT::default()),
        (
            ext::fragment_shader_interlock::NAME,
            &mut vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT::default(),
        ),
        (ext::host_image_copy::NAME, &mut vk::PhysicalDeviceHostImageCopyFeaturesEXT::default()),
        (
            ext::image_sliced_view_of_3d::NAME,
            &mut vk::PhysicalDeviceImageSlicedViewOf3DFeaturesEXT::default(),
        ),
        (ext::image_view_min_lod::NAME, &mut vk::PhysicalDeviceImageViewMinLodFeaturesEXT::default()),
        (
            ext::multisampled_render_to_single_sampled::NAME,
            &mut vk::PhysicalDeviceMultisampledRenderToSingleSampledFeaturesEXT::default(),
        ),
        (
            ext::mutable_descriptor_type::NAME,
            &mut vk::PhysicalDeviceMutableDescriptorTypeFeaturesEXT::default(),
        ),
        (ext::non_seamless_cube_map::NAME, &mut vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT::default()),
        (ext::shader_atomic_float::NAME, &mut vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default()),
        (ext::shader_atomic_float2::NAME, &mut vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT::default()),
        (
            ext::shader_image_atomic_int64::NAME,
            &mut vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT::default(),
        ),
        (khr::cooperative_matrix::NAME, &mut vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default()),
        (
            khr::dynamic_rendering_local_read::NAME,
            &mut vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR::default(),
        ),
        (
            khr::workgroup_memory_explicit_layout::NAME,
            &mut vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR::default(),
        ),
        (ext::color_write_enable::NAME, &mut vk::PhysicalDeviceColorWriteEnableFeaturesEXT::default()),
        (
            ext::graphics_pipeline_library::NAME,
            &mut vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default(),
        ),
        (ext::multi_draw::NAME, &mut vk::PhysicalDeviceMultiDrawFeaturesEXT::default()),
        (ext::nested_command_buffer::NAME, &mut vk::PhysicalDeviceNestedCommandBufferFeaturesEXT::default()),
        (ext::shader_object::NAME, &mut vk::PhysicalDeviceShaderObjectFeaturesEXT::default()),
        (khr::maintenance5::NAME, &mut vk::PhysicalDeviceMaintenance5FeaturesKHR::default()),
        (khr::maintenance6::NAME, &mut vk::PhysicalDeviceMaintenance6FeaturesKHR::default()),
        (khr::shader_expect_assume::NAME, &mut vk::PhysicalDeviceShaderExpectAssumeFeaturesKHR::default()),
        (
            khr::shader_subgroup_rotate::NAME,
            &mut vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR::default(),
        ),
        (khr::performance_query::NAME, &mut vk::PhysicalDevicePerformanceQueryFeaturesKHR::default()),
        (
            khr::pipeline_executable_properties::NAME,
            &mut vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default(),
        ),
        (ext::device_fault::NAME, &mut vk::PhysicalDeviceFaultFeaturesEXT::default()),
        (ext::conditional_rendering::NAME, &mut vk::PhysicalDeviceConditionalRenderingFeaturesEXT::default()),
        (ext::custom_border_color::NAME, &mut vk::PhysicalDeviceCustomBorderColorFeaturesEXT::default()),
        (ext::depth_clip_control::NAME, &mut vk::PhysicalDeviceDepthClipControlFeaturesEXT::default()),
        (ext::index_type_uint8::NAME, &mut vk::PhysicalDeviceIndexTypeUint8FeaturesEXT::default()),
        (ext::line_rasterization::NAME, &mut vk::PhysicalDeviceLineRasterizationFeaturesEXT::default()),
        (
            ext::primitives_generated_query::NAME,
            &mut vk::PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT::default(),
        ),
        (ext::transform_feedback::NAME, &mut vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default()),
    ];
    let mut all =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut version_1_1).push_next(&mut version_1_2);
    for (_, structure) in others.iter_mut().filter(|(name, _)| extensions.contains(name)) {
        all = all.push_next(*structure);
    }
    let mut version_1_3 = vk::PhysicalDeviceVulkan13Features::default();
    // SAFETY: the physical device is the instance's, and has Vulkan 1.3 and the extensions of the chains.
    unsafe {
        instance.get_physical_device_features2(physical_device, &mut all);
        instance.get_physical_device_features2(
            physical_device,
            &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut version_1_3),
        );
    }
    all.features = *features;
    // Robustness slows other drivers down, so it is on only when it is asked for.
    let is_robust = features.robust_buffer_access != vk::FALSE;
    let mut version_1_3 = version_1_3.robust_image_access(is_robust);
    let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default()
        .null_descriptor(true)
        .robust_buffer_access2(is_robust)
        .robust_image_access2(is_robust);
    let mut info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    info = info.push_next(&mut all).push_next(&mut version_1_3);
    if extensions.contains(&ext::robustness2::NAME) {
        info = info.push_next(&mut robustness);
    }
    // SAFETY: the physical device is the instance's, and all that `info` borrows is alive.
    unsafe { instance.create_device(physical_device, &info, None) }.expect("create_device")
}
