//! Holds a shader's header to the limits.

use super::{Checked, require};
use crate::shader::{MeshModes, SlotSet, limits, slot};
use crate::{LANES, Shader, Stage};

pub fn check(shader: &Shader) -> Checked {
    let invocations =
        shader.workgroup_size.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
    let sizes = [
        ("bytes of private memory", shader.private_bytes, limits::PRIVATE_BYTES),
        ("bytes of shared memory", shader.shared_bytes, limits::SHARED_BYTES),
        ("bytes of scratch memory", shader.function.scratch_bytes, 0),
        ("invocations in a workgroup", invocations, limits::WORKGROUP_INVOCATIONS),
        ("output control points", shader.tess.output_vertices, limits::PATCH_VERTICES),
        ("geometry output vertices", shader.geometry.max_vertices, limits::GEOMETRY_VERTICES),
        ("geometry invocations", shader.geometry.invocations, limits::GEOMETRY_INVOCATIONS),
        ("mesh vertices", shader.mesh.max_vertices, limits::MESH_VERTICES),
        ("mesh primitives", shader.mesh.max_primitives, limits::MESH_PRIMITIVES),
        ("bytes of task payload", shader.mesh.payload_bytes, limits::TASK_PAYLOAD_BYTES),
        ("ray queries", shader.ray_records, limits::RAY_RECORDS),
        ("bytes of ray payload", shader.outgoing_payload_bytes, limits::PRIVATE_BYTES),
    ];
    for (what, size, limit) in sizes {
        require!(size <= limit, "the shader has {size} {what}; the limit is {limit}");
    }
    require!(!shader.stage.has_workgroups() || invocations != 0, "the workgroup is empty");
    let MeshModes { vertices_each, payload_offset, payload_bytes, .. } = shader.mesh;
    require!(
        shader.stage != Stage::Mesh || (1..=3).contains(&vertices_each),
        "the mesh has no kind of primitive"
    );
    require!(
        shader.stage != Stage::Task || payload_offset.saturating_add(payload_bytes) <= shader.shared_bytes,
        "the task's payload lies outside its shared memory"
    );
    let can_pack = || {
        shader.stage == Stage::Compute
            && matches!(shader.workgroup_size[0], 1 | 2 | 4)
            && shader.warps() <= limits::WORKGROUP_INVOCATIONS / LANES as u32
    };
    require!(!shader.packs_workgroups || can_pack(), "workgroups of this size cannot be packed");
    check_slots(shader.inputs.union(shader.outputs).union(shader.patch_outputs))?;
    for capture in &shader.captures {
        let is_in_range = usize::from(capture.stream.max(capture.buffer)) < limits::STREAMS;
        require!(is_in_range && usize::from(capture.slot) < slot::COUNT, "{capture:?} is out of range");
        let stride = shader.capture_strides[usize::from(capture.buffer)];
        let fits = u64::from(capture.offset) + size_of::<u32>() as u64 <= stride.into();
        require!(fits, "{capture:?} does not fit in a vertex of {stride} bytes");
    }
    Ok(())
}

fn check_slots(slots: SlotSet) -> Checked {
    let last = slots.iter().last().unwrap_or(0);
    require!(usize::from(last) < slot::COUNT, "slot {last} does not exist");
    Ok(())
}
