//! Tori in meshlets of 64 vertices and 98 triangles, which a task shader culls by their cones of normals.

use super::mesh::{FRAGMENT, scatter, torus_mesh};
use super::{LOOSE, PROJECT, Scale, Scene, Workload};
use crate::{Binding, Gpu, Graphics, Stage, vk};

pub const SCENES: &[Scene] = &[Scene {
    name: "meshlets",
    about: "10,240 meshlets, culled in tasks",
    needs: Some(("VK_EXT_mesh_shader", |gpu| gpu.has_extension(ash::ext::mesh_shader::NAME))),
    prepare,
    agreement: LOOSE,
}];

/// The quads along a meshlet's side.
const SIDE: u32 = 7;
const TASK_SIZE: u32 = 32;

const SHARED: &str = "struct Meshlet { vec4 centre, axis; uint vertices[64], triangles[100]; };
    layout(binding = 0) readonly buffer Meshlets { Meshlet meshlets[]; };
    layout(binding = 1) readonly buffer Vertices { float vertices[]; };
    layout(push_constant) uniform Object { vec4 place; vec4 tilt; };
    taskPayloadSharedEXT uint visible[32];
    vec3 turned(vec3 v) { return mat3(1, 0, 0, 0, tilt.x, tilt.y, 0, -tilt.y, tilt.x) * v; }
    layout(local_size_x = 32) in;";

const TASK: &str = "shared uint count;
    void main() {
        if (gl_LocalInvocationIndex == 0) count = 0;
        barrier();
        uint i = gl_GlobalInvocationID.x;
        vec3 centre = place.xyz + turned(meshlets[i].centre.xyz) * place.w;
        if (dot(normalize(centre), turned(meshlets[i].axis.xyz)) < 0.75) visible[atomicAdd(count, 1)] = i;
        barrier();
        EmitMeshTasksEXT(count, 1, 1);
    }";

const MESH: &str = "layout(triangles, max_vertices = 64, max_primitives = 98) out;
    layout(location = 0) out vec3 seen_position[];
    layout(location = 1) out vec3 seen_normal[];
    vec3 fetch(uint at) { return vec3(vertices[at], vertices[at + 1], vertices[at + 2]); }
    void main() {
        uint m = visible[gl_WorkGroupID.x];
        SetMeshOutputsEXT(64, 98);
        for (uint i = gl_LocalInvocationIndex; i < 64; i += 32) {
            uint at = 6 * meshlets[m].vertices[i];
            vec3 position = place.xyz + turned(fetch(at)) * place.w;
            seen_position[i] = position;
            seen_normal[i] = turned(fetch(at + 3));
            gl_MeshVerticesEXT[i].gl_Position = project(position);
        }
        for (uint i = gl_LocalInvocationIndex; i < 98; i += 32) {
            uint corners = meshlets[m].triangles[i];
            gl_PrimitiveTriangleIndicesEXT[i] = uvec3(corners & 255, corners >> 8 & 255, corners >> 16);
        }
    }";

/// The words of the meshlet whose first vertex is on this ring and side.
fn meshlet(vertices: &[[[f32; 3]; 2]], [rings, sides]: [u32; 2], [ring, side]: [u32; 2]) -> Vec<u32> {
    let vertex = |own: u32| (ring + own / 8) % rings * sides + (side + own % 8) % sides;
    let middle =
        vertices[vertex(36) as usize].into_iter().flat_map(|[x, y, z]| [x, y, z, 0.0].map(f32::to_bits));
    let corners = (0..SIDE * SIDE).map(|quad| quad / SIDE * 8 + quad % SIDE);
    let triangles = corners.flat_map(|it| [[it, it + 1, it + 8], [it + 8, it + 1, it + 9]]);
    middle
        .chain((0..64).map(vertex))
        .chain(triangles.map(|[a, b, c]| a | b << 8 | c << 16))
        .chain([0; 2])
        .collect()
}

fn prepare(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let [around, across] = [scale.length(32), 8];
    let size = [around * SIDE, across * SIDE];
    let (vertices, _) = torus_mesh(size[0], size[1]);
    let firsts = (0..around * across).map(|index| [index / across * SIDE, index % across * SIDE]);
    let meshlets: Vec<u32> = firsts.flat_map(|first| meshlet(&vertices, size, first)).collect();
    let compile = |stage: Stage, source| {
        stage.modern_glsl(&["EXT_mesh_shader"], &format!("{PROJECT}\n{SHARED}\n{source}"))
    };
    let shaders = [compile(Stage::Task, TASK), compile(Stage::Mesh, MESH), Stage::Fragment.glsl(FRAGMENT)];
    let bindings = [gpu.buffer(&meshlets), gpu.buffer(&vertices)].map(Binding::Storage);
    let mut state =
        Graphics { bindings: &bindings, ..Graphics::new(&shaders) }.with_depth(vk::CompareOp::LESS);
    state.raster.cull_mode = vk::CullModeFlags::BACK;
    Workload::drawing(gpu, &[scale.depth(gpu, 1), scale.color(gpu, 1)], &state, |cmd| {
        for object in scatter(40, 0.3) {
            cmd.push(0, &object);
            cmd.draw_meshlets([around * across / TASK_SIZE, 1, 1]);
        }
    })
}
