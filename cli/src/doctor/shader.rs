//! Runs one compute shader through the loader. The process ends right after, so nothing is destroyed.

use ash::vk;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op, StorageClass,
};

use crate::Result;

const INPUT: u32 = 12;

/// A shader that squares the first word of the buffer at binding 0.
#[rustfmt::skip]
fn module() -> Vec<u32> {
    const VERSION_1_3: u32 = 0x1_0300;
    const STORAGE: u32 = StorageClass::StorageBuffer as u32;
    let [main, void, signature, word, block, to_block, to_word, buffer, zero, start, place, input, square, bound] =
        std::array::from_fn(|index| index as u32 + 1);
    let instructions: &[(Op, &[u32])] = &[
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        (Op::EntryPoint, &[ExecutionModel::GLCompute as u32, main, u32::from_le_bytes(*b"main"), 0]),
        (Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, 1, 1, 1]),
        (Op::Decorate, &[block, Decoration::Block as u32]),
        (Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]),
        (Op::Decorate, &[buffer, Decoration::DescriptorSet as u32, 0]),
        (Op::Decorate, &[buffer, Decoration::Binding as u32, 0]),
        (Op::TypeVoid, &[void]),
        (Op::TypeFunction, &[signature, void]),
        (Op::TypeInt, &[word, 32, 0]),
        (Op::TypeStruct, &[block, word]),
        (Op::TypePointer, &[to_block, STORAGE, block]),
        (Op::TypePointer, &[to_word, STORAGE, word]),
        (Op::Variable, &[to_block, buffer, STORAGE]),
        (Op::Constant, &[word, zero, 0]),
        (Op::Function, &[void, main, 0, signature]),
        (Op::Label, &[start]),
        (Op::AccessChain, &[to_word, place, buffer, zero]),
        (Op::Load, &[word, input, place]),
        (Op::IMul, &[word, square, input, input]),
        (Op::Store, &[place, square]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let mut words = vec![spirv::MAGIC_NUMBER, VERSION_1_3, 0, bound, 0];
    for &(op, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words
}

pub fn run() -> Result<String> {
    // SAFETY: the system's loader is a sound library, and each call is given what was made before it.
    unsafe {
        let loader = Box::leak(Box::new(ash::Entry::load()?));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let instance = loader
            .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let physical = *instance
            .enumerate_physical_devices()
            .unwrap_or_default()
            .first()
            .ok_or("Tuff offers no device")?;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [ash::khr::push_descriptor::NAME.as_ptr()];
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let answer = square(&instance, &instance.create_device(physical, &info, None)?)?;
        if answer != INPUT * INPUT {
            return Err(format!("the square of {INPUT} came out as {answer}").into());
        }
        let properties = instance.get_physical_device_properties(physical);
        Ok(format!(
            "{} says that the square of {INPUT} is {answer}",
            properties.device_name_as_c_str()?.to_string_lossy()
        ))
    }
}

/// # Safety
/// The device is Tuff's, with a queue and push descriptors.
unsafe fn square(instance: &ash::Instance, device: &ash::Device) -> ash::prelude::VkResult<u32> {
    const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
    const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
    // SAFETY: each call is given what was made before it, and Tuff's one memory type is coherent.
    unsafe {
        let info = vk::BufferCreateInfo::default().size(4).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = device.create_buffer(&info, None)?;
        let size = device.get_buffer_memory_requirements(buffer).size;
        let memory =
            device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let word = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u32>();
        word.write(INPUT);

        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(STORAGE).descriptor_count(1);
        let bindings = [binding.stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        let sets = [device.create_descriptor_set_layout(&info.bindings(&bindings), None)?];
        let layout = device
            .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None)?;
        let module =
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&module()), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
        let info =
            vk::ComputePipelineCreateInfo::default().stage(stage.module(module).name(c"main")).layout(layout);
        let pipelines = device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            .map_err(|(_, error)| error)?;

        let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
        let commands = device.allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
        )?;
        device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
        device.cmd_bind_pipeline(commands[0], COMPUTE, pipelines[0]);
        let range = [vk::DescriptorBufferInfo::default().buffer(buffer).range(vk::WHOLE_SIZE)];
        let writes = [vk::WriteDescriptorSet::default().descriptor_type(STORAGE).buffer_info(&range)];
        ash::khr::push_descriptor::Device::new(instance, device).cmd_push_descriptor_set(
            commands[0],
            COMPUTE,
            layout,
            0,
            &writes,
        );
        device.cmd_dispatch(commands[0], 1, 1, 1);
        device.end_command_buffer(commands[0])?;
        let queue = device.get_device_queue(0, 0);
        device.queue_submit(
            queue,
            &[vk::SubmitInfo::default().command_buffers(&commands)],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(queue)?;
        Ok(word.read())
    }
}
