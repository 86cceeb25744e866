//! Acceleration structures, ray queries and ray tracing pipelines.

mod faults;
mod hits;
mod pipelines;
mod structures;

use bytemuck::{Pod, Zeroable};

use crate::common::*;

type Point = [f32; 3];
const FAR: f32 = 1000.0;
/// It lies in z = 1, around the z axis.
const TRIANGLE: [Point; 3] = [[-9.0, -9.0, 1.0], [30.0, -9.0, 1.0], [-9.0, 30.0, 1.0]];

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Ray {
    origin: Point,
    mask: u32,
    direction: Point,
    flags: u32,
}

fn ray(origin: Point, direction: Point) -> Ray {
    Ray { origin, mask: 0xff, direction, flags: 0 }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Hit {
    /// [`FAR`] for a miss.
    t: f32,
    barycentrics: [f32; 2],
    /// The instance, the geometry and the primitive.
    id: [u32; 3],
    is_front: u32,
    candidates: u32,
}

/// Records a ray query for each ray. `confirms` judges the candidate `primitive`.
fn queries<'g>(gpu: &'g Gpu, scene: &Structure, rays: &[Ray], confirms: &str) -> (Recording<'g>, Buffer<'g>) {
    let source = format!(
        "layout(local_size_x = 16) in;
        struct Ray {{ vec3 origin; uint mask; vec3 direction; uint flags; }};
        struct Hit {{ float t, u, v; uint instance, geometry, primitive, is_front, candidates; }};
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) readonly buffer Rays {{ Ray rays[]; }};
        layout(binding = 2) writeonly buffer Hits {{ Hit hits[]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x, candidates = 0;
            if (i >= rays.length()) return;
            rayQueryEXT q;
            rayQueryInitializeEXT(q, scene, rays[i].flags, rays[i].mask, rays[i].origin, 0, rays[i].direction, {FAR});
            for (; rayQueryProceedEXT(q); candidates++) {{
                int primitive = rayQueryGetIntersectionPrimitiveIndexEXT(q, false);
                if ({confirms}) rayQueryConfirmIntersectionEXT(q);
            }}
            hits[i] = Hit({FAR}, 0, 0, 0, 0, 0, 0, candidates);
            if (rayQueryGetIntersectionTypeEXT(q, true) == gl_RayQueryCommittedIntersectionNoneEXT) return;
            vec2 b = rayQueryGetIntersectionBarycentricsEXT(q, true);
            hits[i] = Hit(rayQueryGetIntersectionTEXT(q, true), b.x, b.y, rayQueryGetIntersectionInstanceIdEXT(q, true),
                rayQueryGetIntersectionGeometryIndexEXT(q, true), rayQueryGetIntersectionPrimitiveIndexEXT(q, true),
                uint(rayQueryGetIntersectionFrontFaceEXT(q, true)), candidates);
        }}"
    );
    let hits = gpu.zeroed::<Hit>(rays.len());
    let bindings = [scene.binding(), Binding::Storage(gpu.buffer(rays)), Binding::Storage(hits)];
    let pipeline = gpu.compute(&Stage::Compute.modern_glsl(&["EXT_ray_query"], &source), &bindings);
    let job = gpu.record(|cmd| {
        cmd.bind(&pipeline);
        cmd.dispatch([rays.len().div_ceil(16) as u32, 1, 1]);
    });
    (job, hits)
}

fn trace(gpu: &Gpu, scene: &Structure, rays: &[Ray], confirms: &str) -> Vec<Hit> {
    let (job, hits) = queries(gpu, scene, rays, confirms);
    job.run();
    hits.read()
}

/// A scene of one instance.
fn scene_of(gpu: &Gpu, shapes: Shapes) -> Structure<'_> {
    gpu.scene(&[gpu.structure(&[shapes]).placed(IDENTITY)])
}

fn random_point(random: &mut fastrand::Rng, reach: f32) -> Point {
    [(); 3].map(|()| reach * (2.0 * random.f32() - 1.0))
}

/// Triangles of all sizes up to `size`, within 1 of the origin.
fn random_triangles(seed: u64, count: usize, size: f32) -> Vec<[Point; 3]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let triangle = |_| {
        let (centre, size) = (random_point(&mut random, 1.0), size * (0.1 + 0.9 * random.f32().powi(3)));
        [(); 3].map(|()| {
            let offset = random_point(&mut random, size);
            [0, 1, 2].map(|axis| centre[axis] + offset[axis])
        })
    };
    (0..count).map(triangle).collect()
}

fn tracing(stage: Stage, source: &str) -> Shader {
    let shared = "layout(binding = 0) uniform accelerationStructureEXT scene; layout(binding = 1) buffer Data { uint data[]; };";
    stage.modern_glsl(&["EXT_ray_tracing"], &format!("{shared} {source}"))
}
