//! A tree or a table that is corrupt, cyclic or freed loses its device, with a report.

use tuff_spec::bvh::{BLOCK_BYTES, Child, Node, ROOT};

use super::*;
use crate::faults::{assert_reported, dangling_address};

/// Queries a mesh whose root has got this child in every slot. Close rays go as a packet.
fn through_root_with(gpu: &Gpu, child: Child, spread: f32) -> Recording<'_> {
    let mesh = gpu.structure(&[Shapes::soup(gpu.buffer(&random_triangles(1, 500, 1.0)))]);
    let (scene, mut nodes) = (gpu.scene(&[mesh.placed(IDENTITY)]), mesh.buffer.read::<Node>());
    nodes[ROOT.0 as usize].children.fill(child);
    mesh.buffer.write(&nodes);
    let rays: Vec<_> = (0..8).map(|i| ray([0.0; 3], [spread * i as f32, 0.1, 1.0])).collect();
    queries(gpu, &scene, &rays, "true").0
}

const CORRUPT: &[&str] = &[
    "bad acceleration structure at address",
    "corrupt",
    "Compute shader \"main\" at source:",
    "in dispatch 1",
];

#[test]
fn a_cycle_in_a_packets_way() {
    assert_reported(&[], |gpu| through_root_with(gpu, ROOT, 0.001), CORRUPT);
}

#[test]
fn a_cycle_in_a_single_rays_way() {
    assert_reported(&[], |gpu| through_root_with(gpu, ROOT, 1.0), CORRUPT);
}

#[test]
fn a_node_outside_the_structure() {
    assert_reported(&[("TUFF_EXEC", "interp")], |gpu| through_root_with(gpu, Child(1 << 30), 1.0), CORRUPT);
}

#[test]
fn a_leaf_outside_the_structure() {
    assert_reported(&[], |gpu| through_root_with(gpu, Child::leaf(499, 8), 0.001), CORRUPT);
}

#[test]
fn a_structure_that_was_overwritten() {
    assert_reported(
        &[],
        |gpu| {
            let scene = scene_of(gpu, Shapes::soup(gpu.buffer(&TRIANGLE)));
            scene.buffer.write(&[0xa5u8; BLOCK_BYTES as usize]);
            queries(gpu, &scene, &[ray([0.0; 3], [0.0, 0.0, 1.0])], "true").0
        },
        &["nothing was built there, or it was overwritten"],
    );
}

#[test]
fn an_instance_of_a_structure_that_was_freed() {
    assert_reported(
        &[],
        |gpu| {
            let scene = scene_of(gpu, Shapes::soup(gpu.buffer(&TRIANGLE)));
            let mut instances = scene.buffer.read::<tuff_spec::bvh::Instance>();
            instances[tuff_spec::bvh::PRIMITIVES_OFFSET as usize / size_of::<tuff_spec::bvh::Instance>()]
                .structure = dangling_address(gpu);
            scene.buffer.write(&instances);
            queries(gpu, &scene, &[ray([0.0; 3], [0.0, 0.0, 1.0])], "true").0
        },
        &["the acceleration structure at address", "is not mapped", "old lights"],
    );
}

/// Launches rays at a triangle whose shader has this body. `spoil` may change the binding table.
fn launch<'g>(gpu: &'g Gpu, body: &str, spoil: fn(&mut [u64])) -> Recording<'g> {
    let trace = "void trace() { traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(0), 0, vec3(0, 0, 1), 9, 0); }";
    let generation = tracing(
        Stage::RayGeneration,
        &format!("layout(location = 0) rayPayloadEXT uint v; {trace} void main() {{ trace(); }}"),
    );
    let hit = tracing(
        Stage::ClosestHit,
        &format!("layout(location = 0) rayPayloadInEXT uint v; {trace} void main() {{ {body} }}"),
    );
    let bindings = [
        scene_of(gpu, Shapes::soup(gpu.buffer(&TRIANGLE))).binding(),
        Binding::Storage(gpu.zeroed::<u32>(1)),
    ];
    let rays = gpu.ray_pipeline(&RayShaders::new(&generation, &[], &[&[&hit]]), &bindings);
    let mut table = rays.table.read();
    spoil(&mut table);
    rays.table.write(&table);
    gpu.record(|cmd| cmd.trace(&rays, [5, 3, 1]))
}

#[test]
fn recursion_without_end() {
    assert_reported(
        &[],
        |gpu| launch(gpu, "trace(); v++;", |_| {}),
        &["ray stack overflow", "ClosestHit shader", "in ray launch 1"],
    );
}

#[test]
fn a_handle_of_another_stage() {
    assert_reported(
        &[],
        |gpu| launch(gpu, "v++;", |table| table[8] = table[0]),
        &["bad shader binding table", "ClosestHit"],
    );
}

#[test]
fn a_hit_shader_that_hangs() {
    assert_reported(
        &[("TUFF_HANG_MS", "300")],
        |gpu| launch(gpu, "while (data[0] == 0) v++;", |_| {}),
        &["hang", "ClosestHit shader"],
    );
}
