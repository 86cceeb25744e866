//! Acceleration structures.

use std::ops::Range;

use ash::khr::acceleration_structure::Device as Table;
use bytemuck::{Pod, Zeroable};

use crate::{Binding, Buffer, Commands, Gpu, Queries, vk};

/// The three rows of a transform.
pub const IDENTITY: [[f32; 4]; 3] = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

/// `VkAccelerationStructureInstanceKHR`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Instance {
    pub transform: [[f32; 4]; 3],
    pub index_and_mask: u32,
    pub group_and_flags: u32,
    pub structure: u64,
}

/// One geometry of a structure.
#[derive(Clone)]
pub struct Shapes {
    geometry: vk::AccelerationStructureGeometryKHR<'static>,
    range: vk::AccelerationStructureBuildRangeInfoKHR,
}

fn address_of(buffer: Buffer) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR { device_address: buffer.address() }
}

impl Shapes {
    fn new(
        kind: vk::GeometryTypeKHR,
        data: vk::AccelerationStructureGeometryDataKHR<'static>,
        count: usize,
    ) -> Shapes {
        let geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(kind).geometry(data);
        let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count as u32);
        Shapes { geometry: geometry.flags(vk::GeometryFlagsKHR::OPAQUE), range }
    }

    /// Each vertex starts with three floats. `range` picks from the triples of 32-bit indices.
    pub fn triangles(vertices: Buffer, stride: usize, indices: Buffer, range: Range<u32>) -> Shapes {
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(address_of(vertices))
            .vertex_stride(stride as u64)
            .max_vertex((vertices.size / stride - 1) as u32)
            .index_type(vk::IndexType::UINT32)
            .index_data(address_of(indices));
        let data = vk::AccelerationStructureGeometryDataKHR { triangles };
        let mut shapes = Shapes::new(vk::GeometryTypeKHR::TRIANGLES, data, range.len());
        shapes.range.primitive_offset = 12 * range.start;
        shapes
    }

    /// Triangles that share no vertices, nine floats each.
    pub fn soup(corners: Buffer) -> Shapes {
        let count = corners.size as u32 / 36;
        Shapes::triangles(corners, 12, corners.gpu.buffer(&Vec::from_iter(0..3 * count)), 0..count)
    }

    /// Six floats each: the least corner and the greatest.
    pub fn boxes(corners: Buffer) -> Shapes {
        let aabbs =
            vk::AccelerationStructureGeometryAabbsDataKHR::default().data(address_of(corners)).stride(24);
        Shapes::new(
            vk::GeometryTypeKHR::AABBS,
            vk::AccelerationStructureGeometryDataKHR { aabbs },
            corners.size / 24,
        )
    }

    pub fn instances(records: Buffer) -> Shapes {
        let instances =
            vk::AccelerationStructureGeometryInstancesDataKHR::default().data(address_of(records));
        let data = vk::AccelerationStructureGeometryDataKHR { instances };
        Shapes::new(vk::GeometryTypeKHR::INSTANCES, data, records.size / size_of::<Instance>())
    }

    pub fn not_opaque(mut self) -> Shapes {
        self.geometry.flags = vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION;
        self
    }
}

pub struct Structure<'g> {
    pub raw: vk::AccelerationStructureKHR,
    pub buffer: Buffer<'g>,
    pub address: u64,
    scratch: Buffer<'g>,
    shapes: Vec<Shapes>,
    flags: vk::BuildAccelerationStructureFlagsKHR,
}

fn level(shapes: &[Shapes]) -> vk::AccelerationStructureTypeKHR {
    use vk::AccelerationStructureTypeKHR as Level;
    let is_top = shapes[0].geometry.geometry_type == vk::GeometryTypeKHR::INSTANCES;
    if is_top { Level::TOP_LEVEL } else { Level::BOTTOM_LEVEL }
}

impl Gpu {
    fn structure_table(&self) -> Table {
        Table::new(&self.instance, &self.device)
    }

    /// Builds a structure, and waits for it.
    pub fn structure(&self, shapes: &[Shapes]) -> Structure<'_> {
        self.structure_with(shapes, vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE)
    }

    pub fn structure_with(
        &self,
        shapes: &[Shapes],
        flags: vk::BuildAccelerationStructureFlagsKHR,
    ) -> Structure<'_> {
        let geometries: Vec<_> = shapes.iter().map(|each| each.geometry).collect();
        let counts: Vec<_> = shapes.iter().map(|each| each.range.primitive_count).collect();
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level(shapes)).flags(flags);
        let (place, mut sizes) = (vk::AccelerationStructureBuildTypeKHR::DEVICE, Default::default());
        // SAFETY: there is a count for each geometry.
        unsafe {
            let info = info.geometries(&geometries);
            self.structure_table().get_acceleration_structure_build_sizes(place, &info, &counts, &mut sizes);
        }
        let scratch = self.zeroed::<u8>(sizes.build_scratch_size.max(sizes.update_scratch_size) as usize);
        let structure = Structure::new(sizes.acceleration_structure_size, scratch, shapes.to_vec(), flags);
        self.run(|cmd| cmd.build(&structure));
        structure
    }

    /// Builds a top-level structure.
    pub fn scene(&self, instances: &[Instance]) -> Structure<'_> {
        self.structure(&[Shapes::instances(self.buffer(instances))])
    }
}

impl<'g> Structure<'g> {
    fn new(
        size: u64,
        scratch: Buffer<'g>,
        shapes: Vec<Shapes>,
        flags: vk::BuildAccelerationStructureFlagsKHR,
    ) -> Self {
        let (gpu, table) = (scratch.gpu, scratch.gpu.structure_table());
        let buffer = gpu.zeroed::<u8>(size as usize);
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer.raw)
            .size(size)
            .ty(level(&shapes));
        // SAFETY: the buffer is bound, and as long as the structure.
        let (raw, address) = unsafe {
            let raw =
                table.create_acceleration_structure(&info, None).expect("create_acceleration_structure");
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
            (raw, table.get_acceleration_structure_device_address(&info))
        };
        // SAFETY: this runs once, on an idle device.
        gpu.on_drop(move |_| unsafe { table.destroy_acceleration_structure(raw, None) });
        Structure { raw, buffer, address, scratch, shapes, flags }
    }

    /// Room for a copy of it.
    pub fn sibling(&self, size: u64) -> Structure<'g> {
        Structure::new(size, self.scratch, self.shapes.clone(), self.flags)
    }

    pub fn binding(&self) -> Binding<'static> {
        Binding::Structure(self.raw)
    }

    /// An instance that all rays see, with the first hit group.
    pub fn placed(&self, transform: [[f32; 4]; 3]) -> Instance {
        Instance { transform, index_and_mask: 0xff << 24, group_and_flags: 0, structure: self.address }
    }

    /// Asks for one of its sizes, and waits.
    pub fn size(&self, kind: vk::QueryType) -> u64 {
        let (gpu, table) = (self.buffer.gpu, self.buffer.gpu.structure_table());
        let queries: Queries = gpu.queries(kind, 1);
        gpu.run(|cmd| {
            record!(
                cmd,
                table,
                cmd_write_acceleration_structures_properties_khr(1, &self.raw, kind, queries.raw, 0)
            )
        });
        queries.results::<1>().expect("the query has ended")[0][0]
    }
}

impl Commands<'_> {
    pub fn build(&self, structure: &Structure) {
        self.build_in_mode(structure, vk::BuildAccelerationStructureModeKHR::BUILD);
    }

    /// Updates it in place.
    pub fn refit(&self, structure: &Structure) {
        self.build_in_mode(structure, vk::BuildAccelerationStructureModeKHR::UPDATE);
    }

    fn build_in_mode(&self, structure: &Structure, mode: vk::BuildAccelerationStructureModeKHR) {
        let (geometries, ranges): (Vec<_>, Vec<_>) =
            structure.shapes.iter().map(|each| (each.geometry, each.range)).unzip();
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level(&structure.shapes))
            .flags(structure.flags)
            .mode(mode)
            .src_acceleration_structure(structure.raw)
            .dst_acceleration_structure(structure.raw)
            .geometries(&geometries)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address: structure.scratch.address() });
        let table = self.gpu.structure_table();
        record!(self, table, cmd_build_acceleration_structures_khr(1, &info, &ranges.as_ptr()));
        self.barrier();
    }

    pub fn compact(&self, from: &Structure, to: &Structure) {
        let info = vk::CopyAccelerationStructureInfoKHR::default().src(from.raw).dst(to.raw);
        let (info, table) =
            (info.mode(vk::CopyAccelerationStructureModeKHR::COMPACT), self.gpu.structure_table());
        record!(self, table, cmd_copy_acceleration_structure_khr(&info));
        self.barrier();
    }

    pub fn serialise(&self, from: &Structure, to: &Buffer) {
        let info = vk::CopyAccelerationStructureToMemoryInfoKHR::default()
            .src(from.raw)
            .dst(vk::DeviceOrHostAddressKHR { device_address: to.address() })
            .mode(vk::CopyAccelerationStructureModeKHR::SERIALIZE);
        let table = self.gpu.structure_table();
        record!(self, table, cmd_copy_acceleration_structure_to_memory_khr(&info));
        self.barrier();
    }

    pub fn deserialise(&self, from: &Buffer, to: &Structure) {
        let info = vk::CopyMemoryToAccelerationStructureInfoKHR::default().src(address_of(*from)).dst(to.raw);
        let (info, table) =
            (info.mode(vk::CopyAccelerationStructureModeKHR::DESERIALIZE), self.gpu.structure_table());
        record!(self, table, cmd_copy_memory_to_acceleration_structure_khr(&info));
        self.barrier();
    }
}
