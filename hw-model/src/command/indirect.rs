//! Draws, dispatches and launches whose sizes lie in GPU memory.

use bytemuck::Pod;
use tuff_spec::packet::{
    Dispatch, Draw, DrawByteCount, DrawIndirect, DrawMesh, DrawMeshIndirect, Launch, TraceRays,
};

use crate::base::Fault;
use crate::memory::SpaceGuard;

pub fn read<T: Pod>(space: &SpaceGuard, address: u64) -> Result<T, Fault> {
    Ok(space.span(address, size_of::<T>() as u64)?.read(0).unwrap_or_else(T::zeroed))
}

/// `limit`, or the word at `address` if there is one and it is less.
pub fn draw_count(space: &SpaceGuard, limit: u32, address: u64) -> Result<u32, Fault> {
    Ok(if address == 0 { limit } else { limit.min(read(space, address)?) })
}

pub fn mesh_draw(space: &SpaceGuard, packet: &DrawMeshIndirect, index: u32) -> Result<DrawMesh, Fault> {
    let address = packet.address.wrapping_add(u64::from(index) * u64::from(packet.stride));
    Ok(DrawMesh { count: read(space, address)?, index })
}

pub fn launch(space: &SpaceGuard, packet: &TraceRays) -> Result<Launch, Fault> {
    let launch =
        if packet.launch_address == 0 { packet.launch } else { space.record(packet.launch_address)? };
    Ok(if packet.size_address == 0 {
        launch
    } else {
        Launch { size: read(space, packet.size_address)?, ..launch }
    })
}

pub fn draw(space: &SpaceGuard, packet: &DrawIndirect, index: u32) -> Result<Draw, Fault> {
    let address = packet.address.wrapping_add(u64::from(index) * u64::from(packet.stride));
    let [count, instances, first, vertex_offset, first_instance] = if packet.is_indexed {
        read::<[u32; 5]>(space, address)?
    } else {
        let [count, instances, first, first_instance] = read::<[u32; 4]>(space, address)?;
        [count, instances, first, 0, first_instance]
    };
    Ok(Draw {
        is_indexed: packet.is_indexed,
        first,
        count,
        vertex_offset: vertex_offset as i32,
        first_instance,
        instances,
        index,
    })
}

pub fn byte_count_draw(space: &SpaceGuard, packet: &DrawByteCount) -> Result<Draw, Fault> {
    let count = read::<u32>(space, packet.counter)?
        .saturating_sub(packet.offset)
        .checked_div(packet.stride)
        .unwrap_or(0);
    Ok(Draw { count, first_instance: packet.first_instance, instances: packet.instances, ..Draw::default() })
}

pub fn dispatch(space: &SpaceGuard, address: u64) -> Result<Dispatch, Fault> {
    Ok(Dispatch { first: [0; 3], count: read(space, address)? })
}
