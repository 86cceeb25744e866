//! Clones, serialises and measures acceleration structures.

use std::mem::offset_of;

use tuff_spec::bvh::{Instance, PRIMITIVES_OFFSET, PrimitiveKind, SerialHeader};
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{CopyStructure, StructureCopy, StructureProperty};

use super::sharing::Workers;
use crate::base::Fault;
use crate::memory::{SpaceGuard, Span};
use crate::ray::Structure;
use crate::sm::ExecContext;

const ADDRESS_BYTES: u64 = size_of::<u64>() as u64;
const CHUNK_BYTES: u64 = 1 << 20;

fn instances(structure: &Structure) -> u64 {
    if structure.kind() == PrimitiveKind::Instances { structure.header.primitives.into() } else { 0 }
}

/// Where a serialised structure has the address for an instance. The structure itself follows the last.
fn serial_offset(instance: u64) -> u64 {
    size_of::<SerialHeader>() as u64 + instance * ADDRESS_BYTES
}

/// Where a structure has that address.
fn address_offset(instance: u64) -> u64 {
    PRIMITIVES_OFFSET + instance * size_of::<Instance>() as u64 + offset_of!(Instance, structure) as u64
}

pub fn measure(space: &SpaceGuard, address: u64, property: StructureProperty) -> Result<u64, Fault> {
    let structure = Structure::open(space, address)?;
    Ok(match property {
        StructureProperty::Bytes => structure.bytes.len(),
        StructureProperty::SerialisedBytes => serial_offset(instances(&structure)) + structure.bytes.len(),
        StructureProperty::Instances => instances(&structure),
    })
}

/// The first `bytes` of a destination that must have them.
pub(super) fn room<'a>(space: &'a SpaceGuard, destination: Range, bytes: u64) -> Result<Span<'a>, Fault> {
    if destination.size < bytes {
        let why = format!("it has {} bytes, and what is put there needs {bytes}", destination.size);
        return Err(Fault::BadStructure { address: destination.address, why });
    }
    Ok(space.span(destination.address, bytes)?)
}

pub(super) fn copy_bytes(workers: Workers, source: Span, destination: Span) -> Result<(), Fault> {
    let chunk = |_: Workers, start: u64| {
        destination
            .copy_from(start, source.sub(start, CHUNK_BYTES.min(source.len() - start)).unwrap_or_default());
        Ok(())
    };
    workers.map((0..source.len()).step_by(CHUNK_BYTES as usize), chunk).map(drop)
}

pub fn copy(
    exec: &ExecContext,
    &CopyStructure { mode, source, destination, version }: &CopyStructure,
) -> Result<(), Fault> {
    let (space, workers) = (exec.space, Workers::all(exec));
    if mode == StructureCopy::Deserialise {
        return deserialise(workers, source, destination, version);
    }
    let structure = Structure::open(space, source)?;
    let (structure_bytes, addresses) = (structure.bytes.len(), instances(&structure));
    if mode == StructureCopy::Clone {
        return copy_bytes(workers, structure.bytes, room(space, destination, structure_bytes)?);
    }
    let serialised_bytes = serial_offset(addresses) + structure_bytes;
    let target = room(space, destination, serialised_bytes)?;
    target.write(0, SerialHeader { version, serialised_bytes, structure_bytes, addresses });
    for instance in 0..addresses {
        target.write(
            serial_offset(instance),
            structure.bytes.read::<u64>(address_offset(instance)).unwrap_or(0),
        );
    }
    copy_bytes(workers, structure.bytes, target.tail(serial_offset(addresses)).unwrap_or_default())
}

/// Each instance gets the address that the list now has for it.
fn deserialise(workers: Workers, source: u64, destination: Range, version: [u8; 32]) -> Result<(), Fault> {
    let space = workers.exec.space;
    let refuse = |why: &str| Fault::BadStructure { address: source, why: why.to_owned() };
    let header: Option<SerialHeader> = space.span_to_end(source)?.read(0);
    let header = header.filter(|header| header.version == version);
    let header = header.ok_or_else(|| refuse("it was not serialised by this build of Tuff"))?;
    let start = serial_offset(header.addresses.min(PrimitiveKind::Instances.limit().into()));
    let (whole, target) = (
        space.span(source, start.saturating_add(header.structure_bytes))?,
        room(space, destination, header.structure_bytes)?,
    );
    copy_bytes(workers, whole.tail(start).unwrap_or_default(), target)?;
    if instances(&Structure::open(space, destination.address)?) != header.addresses {
        return Err(refuse("its list of addresses does not fit its instances"));
    }
    for instance in 0..header.addresses {
        target.write(address_offset(instance), whole.read::<u64>(serial_offset(instance)).unwrap_or(0));
    }
    Ok(())
}
