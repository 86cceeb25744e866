//! The commands that build, copy and measure acceleration structures.

use ash::vk;
use tuff_spec::Wire;
use tuff_spec::bvh::{Header, PrimitiveKind};
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{Build, BuildStructures, CopyStructure, Geometry, QueryStructure, StructureCopy};

use super::Recorder;
use crate::abi::{In, Obj};
use crate::error::{Result, misuse, require};
use crate::query::{QueryPool, structure_property};
use crate::resource::{primitive_kind, serial_version};
use crate::translate::Translate;

type BuildInfo<'a> = In<vk::AccelerationStructureBuildGeometryInfoKHR<'a>>;
pub type BuildRanges = In<*const vk::AccelerationStructureBuildRangeInfoKHR>;

const RANGE_BYTES: u64 = size_of::<vk::AccelerationStructureBuildRangeInfoKHR>() as u64;

/// What the union in a geometry holds.
pub enum GeometryData {
    Triangles {
        vertices: u64,
        stride: u64,
        format: vk::Format,
        indices: u64,
        index_type: vk::IndexType,
        transform: u64,
    },
    Boxes {
        address: u64,
        stride: u64,
    },
    Instances {
        address: u64,
        has_pointers: bool,
    },
}

fn geometry(info: &In<vk::AccelerationStructureGeometryKHR>, range: u64) -> Result<Geometry> {
    let common = Geometry {
        is_opaque: info.flags.contains(vk::GeometryFlagsKHR::OPAQUE),
        range,
        ..Geometry::default()
    };
    Ok(match info.data() {
        GeometryData::Boxes { address, stride } => Geometry { address, stride, ..common },
        GeometryData::Instances { address, has_pointers } => Geometry { address, has_pointers, ..common },
        GeometryData::Triangles { vertices, stride, format, indices, index_type, transform } => {
            let (format, is_indexed) = (format.translate()?, index_type != vk::IndexType::NONE_KHR);
            require!(
                format.holds_positions(),
                "an acceleration structure cannot have vertices of format {format:?}"
            );
            let index_type = if is_indexed { index_type.translate()? } else { Default::default() };
            Geometry {
                address: vertices,
                stride,
                format,
                is_indexed,
                index_type,
                indices,
                transform,
                ..common
            }
        }
    })
}

impl Recorder {
    fn store_records<T: Wire>(&mut self, records: &[T]) -> Result<Range> {
        let mut bytes = vec![0; records.len() * T::SIZE];
        records.iter().zip(bytes.chunks_mut(T::SIZE)).for_each(|(record, bytes)| record.encode(bytes));
        self.stream.store(&bytes)
    }

    /// The geometries' ranges lie `stride` apart from `ranges` on.
    fn describe_build(
        &mut self,
        info: &BuildInfo,
        kind: PrimitiveKind,
        ranges: u64,
        stride: u64,
    ) -> Result<Build> {
        let geometries = info
            .geometries()?
            .into_iter()
            .zip(0..)
            .map(|(info, index): (_, u64)| geometry(info, ranges.wrapping_add(index * stride)));
        let geometries = self.store_records(&geometries.collect::<Result<Vec<_>>>()?)?;
        let is_update = info.mode == vk::BuildAccelerationStructureModeKHR::UPDATE;
        let source = if is_update { info.source()?.range()?.address } else { 0 };
        Ok(Build { kind, source, destination: info.destination()?.range()?, geometries })
    }

    fn push_builds(&mut self, builds: &[Build]) -> Result {
        self.require_outside_pass()?;
        let builds = self.store_records(builds)?;
        self.stream.push(BuildStructures { builds });
        Ok(())
    }

    pub fn build_structures(&mut self, infos: &[BuildInfo], ranges: &[BuildRanges]) -> Result {
        let mut builds = Vec::new();
        for (info, ranges) in infos.iter().zip(ranges) {
            let ranges = ranges
                .of(info)?
                .iter()
                .map(|it| [it.primitive_count, it.primitive_offset, it.first_vertex, it.transform_offset]);
            let ranges: Vec<[u32; 4]> = ranges.collect();
            let primitives = ranges.iter().map(|range| u64::from(range[0])).sum();
            let (kind, stored) = (primitive_kind(info, primitives)?, self.store_records(&ranges)?);
            let (build, needed) = (
                self.describe_build(info, kind, stored.address, RANGE_BYTES)?,
                Header::worst_case(kind, primitives as u32).bytes(),
            );
            require!(
                build.source != 0 || needed <= build.destination.size,
                "{} has {} bytes, but a build of {primitives} primitives needs {needed}",
                info.destination()?,
                build.destination.size
            );
            builds.push(build);
        }
        self.push_builds(&builds)
    }

    pub fn build_structures_indirect(
        &mut self,
        infos: &[BuildInfo],
        addresses: &[u64],
        strides: &[u32],
    ) -> Result {
        let builds = infos.iter().zip(addresses).zip(strides);
        let builds = builds.map(|((info, &address), &stride)| {
            self.describe_build(info, primitive_kind(info, 0)?, address, stride.into())
        });
        builds.collect::<Result<Vec<_>>>().and_then(|builds| self.push_builds(&builds))
    }

    fn push_structure_copy(&mut self, mode: StructureCopy, source: u64, destination: Range) -> Result {
        self.require_outside_pass()?;
        self.stream.push(CopyStructure { mode, source, destination, version: serial_version() });
        Ok(())
    }

    pub fn copy_structure(&mut self, info: &In<vk::CopyAccelerationStructureInfoKHR>) -> Result {
        self.push_structure_copy(
            StructureCopy::Clone,
            info.source()?.range()?.address,
            info.destination()?.range()?,
        )
    }

    pub fn serialise_structure(&mut self, info: &In<vk::CopyAccelerationStructureToMemoryInfoKHR>) -> Result {
        let to_its_end = Range { address: info.address(), size: u64::MAX };
        self.push_structure_copy(StructureCopy::Serialise, info.source()?.range()?.address, to_its_end)
    }

    pub fn deserialise_structure(
        &mut self,
        info: &In<vk::CopyMemoryToAccelerationStructureInfoKHR>,
    ) -> Result {
        self.push_structure_copy(StructureCopy::Deserialise, info.address(), info.destination()?.range()?)
    }

    pub fn query_structures(
        &mut self,
        structures: &[In<vk::AccelerationStructureKHR>],
        pool: &Obj<QueryPool>,
        first: u32,
    ) -> Result {
        self.require_outside_pass()?;
        let property = structure_property(pool.query_type)
            .ok_or_else(|| misuse!("{pool} is not for acceleration structures"))?;
        pool.range(first, structures.len() as u32)?;
        for (structure, query) in structures.iter().zip(first..) {
            self.stream.push(QueryStructure {
                address: structure.get()?.range()?.address,
                property,
                slot: pool.slot(query)?,
            });
        }
        Ok(())
    }
}
