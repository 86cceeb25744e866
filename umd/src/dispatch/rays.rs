//! The table of commands for rays and meshlets, and the pointers and unions in their structures.

use ash::vk::{self, GeometryTypeKHR as GeometryType};

use super::Gate::Extension;
use super::{Group, nothing_to_do};
use crate::abi::convert::convert;
use crate::abi::handle::destroy;
use crate::abi::input::members;
use crate::abi::{In, Obj};
use crate::command::{BuildRanges, GeometryData};
use crate::descriptor::PipelineLayout;
use crate::dispatch::entry::commands;
use crate::error::{Error, Result};
use crate::extensions::Extension::*;
use crate::pipeline::{Pipeline, RayPipeline};
use crate::resource::{AccelerationStructure, Buffer};

pub const DEVICE: &[Group] = commands! {
    Extension(KhrAccelerationStructure) => {
        vkCreateAccelerationStructureKHR(device, info, allocator, out) creates AccelerationStructure::new(info);
        vkDestroyAccelerationStructureKHR(device, structure, allocator) calls destroy(structure);
        vkGetAccelerationStructureDeviceAddressKHR(device, info) calls AccelerationStructure::device_address(info);
        vkGetAccelerationStructureBuildSizesKHR(device, build_type, info, counts, out)
            calls AccelerationStructure::build_sizes(info, counts[geometry_count(info)], out);
        vkGetDeviceAccelerationStructureCompatibilityKHR(device, info, out)
            returns AccelerationStructure::compatibility(info);

        vkCmdBuildAccelerationStructuresKHR(cmd, count, infos, ranges) records build_structures(infos[count], ranges[count]);
        vkCmdBuildAccelerationStructuresIndirectKHR(cmd, count, infos, addresses, strides, limits)
            records build_structures_indirect(infos[count], addresses[count], strides[count]);
        vkCmdCopyAccelerationStructureKHR(cmd, info) records copy_structure(info);
        vkCmdCopyAccelerationStructureToMemoryKHR(cmd, info) records serialise_structure(info);
        vkCmdCopyMemoryToAccelerationStructureKHR(cmd, info) records deserialise_structure(info);
        vkCmdWriteAccelerationStructuresPropertiesKHR(cmd, count, structures, query_type, pool, first)
            records query_structures(structures[count], pool, first);

        vkBuildAccelerationStructuresKHR(device, operation, count, infos, ranges) calls no_host_commands();
        vkCopyAccelerationStructureKHR(device, operation, info) calls no_host_commands();
        vkCopyAccelerationStructureToMemoryKHR(device, operation, info) calls no_host_commands();
        vkCopyMemoryToAccelerationStructureKHR(device, operation, info) calls no_host_commands();
        vkWriteAccelerationStructuresPropertiesKHR(device, count, structures, query_type, size, data, stride)
            calls no_host_commands();
    }
    Extension(KhrRayTracingPipeline) => {
        vkCreateRayTracingPipelinesKHR(device, operation, cache, count, infos, allocator, out)
            calls Pipeline::create_ray_tracing(device, operation, cache, infos[count], allocator[device], out[count]);
        vkGetRayTracingShaderGroupHandlesKHR(device, pipeline, first, count, size, data)
            calls RayPipeline::handles(pipeline, first, count, data[size]);
        vkGetRayTracingCaptureReplayShaderGroupHandlesKHR(device, pipeline, first, count, size, data)
            calls no_handle_replay();
        vkGetRayTracingShaderGroupStackSizeKHR(device, pipeline, group, shader)
            calls RayPipeline::stack_size(pipeline, group, shader);
        vkCmdSetRayTracingPipelineStackSizeKHR(cmd, size) calls nothing_to_do();
        vkCmdTraceRaysKHR(cmd, generation, miss, hit, callable, width, height, depth)
            records trace_rays(generation, miss, hit, callable, width[(height, depth)]);
        vkCmdTraceRaysIndirectKHR(cmd, generation, miss, hit, callable, address)
            records trace_rays_indirect(generation, miss, hit, callable, address);
    }
    Extension(KhrRayTracingMaintenance1) => {
        vkCmdTraceRaysIndirect2KHR(cmd, address) records trace_rays_indirect2(address);
    }
    Extension(ExtMeshShader) => {
        vkCmdDrawMeshTasksEXT(cmd, x, y, z) records draw_mesh(x, y, z);
        vkCmdDrawMeshTasksIndirectEXT(cmd, buffer, offset, count, stride)
            records draw_mesh_indirect(buffer, offset, count, stride);
        vkCmdDrawMeshTasksIndirectCountEXT(cmd, buffer, offset, counter, counter_offset, limit, stride)
            records draw_mesh_indirect_count(buffer, offset, counter, counter_offset, limit, stride);
    }
};

fn no_host_commands() -> Result {
    Err(Error::misuse("the accelerationStructureHostCommands feature is not supported"))
}

fn no_handle_replay() -> Result {
    Err(Error::misuse("the rayTracingPipelineShaderGroupHandleCaptureReplay feature is not supported"))
}

/// # Safety
/// `info` is the application's.
unsafe fn geometry_count(info: *const vk::AccelerationStructureBuildGeometryInfoKHR) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { info.as_ref() }.map_or(0, |info| info.geometry_count)
}

members! {
    vk::AccelerationStructureCreateInfoKHR<'_> { get_buffer: &Obj<Buffer> = buffer }
    vk::AccelerationStructureDeviceAddressInfoKHR<'_> { structure: &Obj<AccelerationStructure> = acceleration_structure }
    vk::AccelerationStructureVersionInfoKHR<'_> { version: &[u8; 2 * vk::UUID_SIZE] = p_version_data }
    vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        source: &Obj<AccelerationStructure> = src_acceleration_structure,
        destination: &Obj<AccelerationStructure> = dst_acceleration_structure,
    }
    vk::CopyAccelerationStructureInfoKHR<'_> {
        source: &Obj<AccelerationStructure> = src,
        destination: &Obj<AccelerationStructure> = dst,
    }
    vk::CopyAccelerationStructureToMemoryInfoKHR<'_> { source: &Obj<AccelerationStructure> = src }
    vk::CopyMemoryToAccelerationStructureInfoKHR<'_> { destination: &Obj<AccelerationStructure> = dst }
    vk::WriteDescriptorSetAccelerationStructureKHR<'_> {
        structures: &[In<vk::AccelerationStructureKHR>] = p_acceleration_structures[acceleration_structure_count],
    }
    vk::RayTracingPipelineCreateInfoKHR<'_> {
        get_stages: &[In<vk::PipelineShaderStageCreateInfo<'_>>] = p_stages[stage_count],
        get_groups: &[vk::RayTracingShaderGroupCreateInfoKHR<'_>] = p_groups[group_count],
        libraries: Option<&In<vk::PipelineLibraryCreateInfoKHR<'_>>> = p_library_info,
        get_layout: &PipelineLayout = layout,
    }
}

impl In<vk::AccelerationStructureBuildGeometryInfoKHR<'_>> {
    /// From whichever of its two lists it has.
    pub fn geometries(&self) -> Result<Vec<&In<vk::AccelerationStructureGeometryKHR<'_>>>> {
        // SAFETY: the pointers and the count are the application's.
        unsafe {
            if self.p_geometries.is_null() {
                let pointers: &[*const _] =
                    convert((self.pp_geometries, self.geometry_count), "ppGeometries")?;
                return pointers.iter().map(|&pointer| convert(pointer, "a geometry")).collect();
            }
            Ok(convert::<_, &[In<_>]>((self.p_geometries, self.geometry_count), "pGeometries")?
                .iter()
                .collect())
        }
    }
}

impl BuildRanges {
    /// One for each of its build's geometries.
    pub fn of(
        &self,
        info: &In<vk::AccelerationStructureBuildGeometryInfoKHR>,
    ) -> Result<&[vk::AccelerationStructureBuildRangeInfoKHR]> {
        // SAFETY: the pointer is the application's, and it has a range for each geometry.
        unsafe { convert((**self, info.geometry_count), "the build's ranges") }
    }
}

impl In<vk::AccelerationStructureGeometryKHR<'_>> {
    /// For a build on the device.
    pub fn data(&self) -> GeometryData {
        // SAFETY: the type selects the member of the union, and a command for the device has device addresses.
        unsafe {
            match self.geometry_type {
                GeometryType::TRIANGLES => {
                    let own = self.geometry.triangles;
                    GeometryData::Triangles {
                        vertices: own.vertex_data.device_address,
                        stride: own.vertex_stride,
                        format: own.vertex_format,
                        indices: own.index_data.device_address,
                        index_type: own.index_type,
                        transform: own.transform_data.device_address,
                    }
                }
                GeometryType::AABBS => {
                    let own = self.geometry.aabbs;
                    GeometryData::Boxes { address: own.data.device_address, stride: own.stride }
                }
                _ => {
                    let own = self.geometry.instances;
                    GeometryData::Instances {
                        address: own.data.device_address,
                        has_pointers: own.array_of_pointers != vk::FALSE,
                    }
                }
            }
        }
    }
}

impl In<vk::CopyAccelerationStructureToMemoryInfoKHR<'_>> {
    pub fn address(&self) -> u64 {
        // SAFETY: a command for the device has a device address.
        unsafe { self.dst.device_address }
    }
}

impl In<vk::CopyMemoryToAccelerationStructureInfoKHR<'_>> {
    pub fn address(&self) -> u64 {
        // SAFETY: a command for the device has a device address.
        unsafe { self.src.device_address }
    }
}
