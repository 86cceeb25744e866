//! The counter table. Queries, `TUFF_STATS`, the report and the manual all derive from it.

use std::ops::{AddAssign, Index, IndexMut, Sub};

use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($variant:ident $name:literal $unit:literal $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Counter { $(#[doc = $meaning] $variant,)* }

        impl Counter {
            pub const ALL: &[Counter] = &[$(Counter::$variant,)*];

            /// Its key in JSON.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            /// The hardware unit that counts it.
            pub fn unit(self) -> &'static str {
                [$($unit,)*][self as usize]
            }

            pub fn meaning(self) -> &'static str {
                [$($meaning,)*][self as usize]
            }
        }
    };
}

// The first eleven are Vulkan's pipeline statistics, in its order.
counters! {
    InputVertices "vertices_assembled" "Input assembler" "Vertices or indices that draws read",
    InputPrimitives "primitives_assembled" "Input assembler" "Points, lines, triangles and patches that they form",
    VertexInvocations "vertices_shaded" "Geometry" "Vertex shader invocations",
    GeometryInvocations "geometry_invocations" "Geometry" "Geometry shader invocations",
    GeometryPrimitives "primitives_emitted" "Geometry" "Primitives that geometry shaders made",
    ClipperInputs "clipper_inputs" "Clip and cull" "Primitives that reached the clipper",
    ClipperOutputs "clipper_outputs" "Clip and cull" "Primitives that the clipper left, whole or in part",
    FragmentInvocations "fragments_shaded" "Fragment" "Fragments that reached the shader, without helpers",
    ControlPatches "patches" "Geometry" "Patches that the tessellation control shader ran on",
    EvaluationInvocations "evaluation_invocations" "Geometry" "Tessellation evaluation shader invocations",
    ComputeInvocations "compute_invocations" "Compute" "Compute shader invocations",
    SamplesPassed "samples_passed" "ROP" "Samples that passed every test",

    Packets "packets" "Command processor" "Packets decoded",
    StateChanges "state_changes" "Command processor" "Packets that set state or bind a shader",
    StateBinds "state_binds" "Command processor" "Draws that had to bind changed state",
    Passes "passes" "Command processor" "Render passes; each subpass is one",
    Draws "draws" "Command processor" "Draws that have vertices; each one of an indirect command counts",
    Dispatches "dispatches" "Command processor" "Compute dispatches",
    Transfers "transfers" "Copy engine" "Copies, blits, fills, clears and resolves outside passes",
    Batches "batches" "Input assembler" "Batches that the draws were cut into",
    VerticesReused "vertices_reused" "Input assembler" "Corners of primitives whose vertex was already in the batch",
    TessellatedPrimitives "primitives_tessellated" "Geometry" "Primitives that the tessellator made",
    CulledOutside "culled_outside" "Clip and cull" "Primitives outside the view volume, or a clip or cull distance",
    CulledFacing "culled_facing" "Clip and cull" "Polygons that the cull mode removed",
    CulledZeroArea "culled_zero_area" "Clip and cull" "Triangles with no area once snapped",
    CulledNoSample "culled_no_sample" "Clip and cull" "Shapes whose box holds no sample inside the scissor",
    PrimitivesClipped "primitives_clipped" "Clip and cull" "Primitives that really had to be cut",
    PrimitivesBinned "primitives_binned" "Rasteriser" "Shapes put in the bins; a cut triangle can make several",
    BinEntries "bin_entries" "Rasteriser" "Entries in the tiles' lists",
    BinBytes "bin_bytes" "Rasteriser" "Bytes of shapes, vertices and entries put in the bins",
    Tiles "tiles" "Rasteriser" "Visits to a tile, to clear, shade or resolve it",
    FragmentsRasterised "fragments_rasterised" "Rasteriser" "Covered pixels: those rejected before the shader, and those shaded",
    RejectedHiZ "fragments_rejected_hi_z" "Depth" "Covered pixels that the depth range of their block rejected",
    RejectedEarlyZ "fragments_rejected_early_z" "Depth" "Covered pixels that failed depth or stencil before the shader",
    RejectedHidden "fragments_rejected_hidden" "Depth" "Pixels that passed the depth test, but were hidden before their turn to be shaded",
    RejectedLateZ "fragments_rejected_late_z" "Depth" "Shaded fragments that then failed depth or stencil",
    FragmentsDiscarded "fragments_discarded" "Fragment" "Shaded fragments that discard, the sample mask or alpha to coverage removed",
    Quads "quads" "Fragment" "Quads of 2x2 pixels that reached the shader",
    HelperLanes "helper_lanes" "Fragment" "Lanes of those quads that only serve derivatives",
    Blends "blends" "ROP" "Samples blended, or combined by a logic operation, in each attachment",
    Workgroups "workgroups" "Compute" "Workgroups run",
    VertexWarps "vertex_warps" "Shader cores" "Warps of vertex, tessellation and geometry shaders",
    FragmentWarps "fragment_warps" "Shader cores" "Warps that reached the fragment shader",
    ComputeWarps "compute_warps" "Shader cores" "Warps of compute shaders",
    GeometryTime "geometry_ns" "Time" "Nanoseconds that workers spent from indices to bins, summed",
    PixelTime "pixel_ns" "Time" "Nanoseconds that workers spent on tiles, summed",
    ComputeTime "compute_ns" "Time" "Nanoseconds that workers spent on workgroups, summed",

    TaskInvocations "task_invocations" "Mesh" "Task shader invocations",
    MeshInvocations "mesh_invocations" "Mesh" "Mesh shader invocations",
    Meshlets "meshlets" "Mesh" "Mesh workgroups run",
    MeshPrimitives "mesh_primitives" "Mesh" "Primitives that they made, culled or not",
    CulledByMesh "culled_by_mesh_shader" "Mesh" "Primitives that a mesh shader culled, or whose indices named no vertex",
    Launches "launches" "Command processor" "Launches of ray tracing pipelines",
    RayInvocations "ray_generation_invocations" "Ray unit" "Ray generation shader invocations",
    ShaderCalls "ray_shader_calls" "Ray unit" "Invocations of the other ray tracing stages",
    ShaderCallWarps "ray_shader_warps" "Ray unit" "The warps that those ran in; lanes that call different shaders take turns",
    Rays "rays" "Ray unit" "Rays traced, by pipelines and by queries",
    PacketRays "rays_in_packets" "Ray unit" "Those that went the whole way together with their warp",
    NodesVisited "nodes_visited" "Ray unit" "Nodes of eight boxes that rays were tested against",
    TrianglesTested "triangles_tested" "Ray unit" "Triangles that rays were tested against",
    Builds "structures_built" "BVH builder" "Acceleration structures built or updated",
    PrimitivesBuilt "primitives_built" "BVH builder" "The triangles, boxes and instances that they were given",
    RayTime "ray_ns" "Time" "Nanoseconds that workers spent on launches, summed",
    BuildTime "build_ns" "Time" "Nanoseconds that workers spent on acceleration structures, summed",
    VertexInstructions "vertex_instructions" "Profiler" "Instructions that warps of the stages before the rasteriser ran",
    FragmentInstructions "fragment_instructions" "Profiler" "Instructions that warps of fragment shaders ran",
    ComputeInstructions "compute_instructions" "Profiler" "Instructions that warps of compute shaders ran",
    RayInstructions "ray_instructions" "Profiler" "Instructions that warps of ray tracing stages ran",
    LaneInstructions "lane_instructions" "Profiler" "All those instructions, once for each active lane",
    TextureSamples "texture_samples" "Profiler" "Lanes that sampled, gathered or fetched, helpers included",
    TexelsRequested "texels_requested" "Model" "Texels in the footprints of those lanes",
    TexelsMissed "l1_texels_missed" "Model" "Texels brought into the first-level caches",
    BlocksDecoded "blocks_decoded" "Model" "Compressed blocks decoded on their way there",
    L2Requests "l2_requests" "Model" "Lines that were asked of the second-level cache",
    L2Misses "l2_misses" "Model" "Lines that it read from memory",
}

impl Counter {
    /// Those that are counted at full speed. The others need the profiler.
    pub const FULL_SPEED: &[Counter] = Counter::ALL.split_at(Counter::VertexInstructions as usize).0;

    pub fn is_time(self) -> bool {
        self.unit() == "Time"
    }
}

/// A value for each [`Counter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<u64>", try_from = "Vec<u64>")]
#[repr(transparent)]
pub struct Counts(pub [u64; Counter::ALL.len()]);

impl Default for Counts {
    fn default() -> Counts {
        Counts([0; Counter::ALL.len()])
    }
}

impl Counts {
    /// Works out the counters that no unit counts, since they follow from others.
    pub fn completed(mut self) -> Counts {
        use Counter::*;
        self[FragmentsRasterised] =
            self[RejectedHiZ] + self[RejectedEarlyZ] + self[RejectedHidden] + self[FragmentInvocations];
        self[Quads] = (self[FragmentInvocations] + self[HelperLanes]) / 4;
        self
    }

    pub fn instructions(&self) -> u64 {
        use Counter::*;
        self[VertexInstructions]
            + self[FragmentInstructions]
            + self[ComputeInstructions]
            + self[RayInstructions]
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, count)| *sum = sum.wrapping_add(*count));
    }
}

impl Index<Counter> for Counts {
    type Output = u64;

    fn index(&self, counter: Counter) -> &u64 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Counts {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.0[counter as usize]
    }
}

impl Sub for Counts {
    type Output = Counts;

    fn sub(self, earlier: Counts) -> Counts {
        Counts(std::array::from_fn(|index| self.0[index].wrapping_sub(earlier.0[index])))
    }
}

impl From<Counts> for Vec<u64> {
    fn from(counts: Counts) -> Vec<u64> {
        counts.0.into()
    }
}

impl TryFrom<Vec<u64>> for Counts {
    type Error = &'static str;

    fn try_from(values: Vec<u64>) -> Result<Counts, &'static str> {
        values.try_into().map(Counts).map_err(|_| "the counters are those of another version")
    }
}
