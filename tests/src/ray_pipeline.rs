//! Ray tracing pipelines, each with its shader binding table.

use ash::khr::ray_tracing_pipeline::Device as Table;

use crate::{Binding, Buffer, Commands, Gpu, Pipeline, Shader, Stage, vk};

/// Every driver's handles have this size.
const HANDLE_BYTES: usize = 32;
/// A handle, and a record whose first word is its place in its table. It is a multiple of every alignment.
const STRIDE: usize = 64;

/// The shaders of a group. A hit group may have none.
pub type Group<'a> = &'a [&'a Shader];

#[derive(Clone, Copy)]
pub struct RayShaders<'a> {
    pub generation: &'a Shader,
    pub misses: &'a [&'a Shader],
    pub hits: &'a [Group<'a>],
    pub callables: &'a [&'a Shader],
    pub depth: u32,
    /// All but the ray generation shader are made as a library, for payloads of this many bytes.
    pub library_payload: Option<u32>,
}

impl<'a> RayShaders<'a> {
    pub fn new(generation: &'a Shader, misses: &'a [&'a Shader], hits: &'a [Group<'a>]) -> Self {
        RayShaders { generation, misses, hits, callables: &[], depth: 1, library_payload: None }
    }
}

pub struct RayPipeline<'g> {
    pub pipeline: Pipeline<'g>,
    pub table: Buffer<'g>,
    /// Ray generation, miss, hit and callable.
    regions: [vk::StridedDeviceAddressRegionKHR; 4],
}

/// Adds the group's shaders to `stages`.
fn describe(
    gpu: &Gpu,
    shaders: Group,
    stages: &mut Vec<vk::PipelineShaderStageCreateInfo<'static>>,
) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    use vk::RayTracingShaderGroupTypeKHR as Type;
    let mut group = vk::RayTracingShaderGroupCreateInfoKHR::default().ty(Type::TRIANGLES_HIT_GROUP);
    [group.general_shader, group.closest_hit_shader, group.any_hit_shader, group.intersection_shader] =
        [vk::SHADER_UNUSED_KHR; 4];
    for shader in shaders {
        let index = stages.len() as u32;
        stages.push(gpu.stage(shader).expect("the shader module"));
        group = match shader.stage {
            Stage::ClosestHit => group.closest_hit_shader(index),
            Stage::AnyHit => group.any_hit_shader(index),
            Stage::Intersection => group.intersection_shader(index).ty(Type::PROCEDURAL_HIT_GROUP),
            _ => group.general_shader(index).ty(Type::GENERAL),
        };
    }
    group
}

impl Gpu {
    pub fn ray_pipeline(&self, shaders: &RayShaders, bindings: &[Binding]) -> RayPipeline<'_> {
        let table = Table::new(&self.instance, &self.device);
        let [misses, callables] = [shaders.misses, shaders.callables]
            .map(|all| all.iter().map(std::slice::from_ref).collect::<Vec<_>>());
        let kinds: [&[Group]; 4] = [&[&[shaders.generation]], &misses, shaders.hits, &callables];
        let (groups, blank) =
            (kinds.concat(), Pipeline::prepare(self, vk::PipelineBindPoint::RAY_TRACING_KHR, bindings));
        let interface = shaders.library_payload.map(|bytes| {
            let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default();
            interface.max_pipeline_ray_payload_size(bytes).max_pipeline_ray_hit_attribute_size(32)
        });
        let create = |groups: &[Group], flags, libraries: &[vk::Pipeline]| {
            let mut stages = Vec::new();
            let groups: Vec<_> = groups.iter().map(|group| describe(self, group, &mut stages)).collect();
            let libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
            let mut info = vk::RayTracingPipelineCreateInfoKHR::default()
                .flags(flags)
                .stages(&stages)
                .groups(&groups)
                .max_pipeline_ray_recursion_depth(shaders.depth)
                .layout(blank.layout);
            if let Some(interface) = &interface {
                info = info.library_interface(interface).library_info(&libraries);
            }
            // SAFETY: the device is alive, and so is all that the create info borrows.
            let created = unsafe {
                table.create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None)
            };
            blank.clone().adopt(created).expect("the ray tracing pipeline")
        };
        let pipeline = if interface.is_some() {
            let library = create(&groups[1..], vk::PipelineCreateFlags::LIBRARY_KHR, &[]);
            create(&groups[..1], Default::default(), &[library.raw])
        } else {
            create(&groups, Default::default(), &[])
        };
        let count = groups.len();
        // SAFETY: the pipeline has so many groups.
        let handles = unsafe {
            table.get_ray_tracing_shader_group_handles(pipeline.raw, 0, count as u32, count * HANDLE_BYTES)
        };
        let mut records = vec![0; count * STRIDE];
        let places = kinds.iter().flat_map(|kind| 0..kind.len() as u32);
        for ((record, handle), place) in
            records.chunks_mut(STRIDE).zip(handles.expect("handles").chunks(HANDLE_BYTES)).zip(places)
        {
            record[..HANDLE_BYTES + 4].copy_from_slice(&[handle, &place.to_le_bytes()].concat());
        }
        let table = self.buffer(&records);
        let mut end = table.address();
        let regions = kinds.map(|kind| {
            let size = (kind.len() * STRIDE) as u64;
            end += size;
            let region =
                vk::StridedDeviceAddressRegionKHR { device_address: end - size, stride: STRIDE as u64, size };
            if size == 0 { Default::default() } else { region }
        });
        RayPipeline { pipeline, table, regions }
    }
}

impl Commands<'_> {
    /// Binds the pipeline, and launches it.
    pub fn trace(&self, rays: &RayPipeline, [x, y, z]: [u32; 3]) {
        self.bind(&rays.pipeline);
        let ([generation, miss, hit, callable], table) =
            (&rays.regions, Table::new(&self.gpu.instance, &self.gpu.device));
        record!(self, table, cmd_trace_rays_khr(generation, miss, hit, callable, x, y, z));
        self.barrier();
    }
}
