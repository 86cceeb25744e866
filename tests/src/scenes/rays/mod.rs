//! The ray tracing workloads. Each can also log its rays, for another tracer to repeat.

mod world;

use bytemuck::{Pod, Zeroable};
use world::MATERIALS;
pub use world::World;

use super::{Agreement, CLOSE, COLOR_FORMAT, Need, Output, Scale, Scene, Workload};
use crate::{Binding, Buffer, Gpu, Image, ImageDesc, RayShaders, Recording, Shader, Stage};

const QUERIES: Need = Some(("VK_KHR_ray_query", |gpu| gpu.has_extension(ash::khr::ray_query::NAME)));
const PIPELINES: Need =
    Some(("VK_KHR_ray_tracing_pipeline", |gpu| gpu.has_extension(ash::khr::ray_tracing_pipeline::NAME)));
/// After a bounce, a ray that differs in its last bits may end somewhere else.
const NOISY: Agreement = Agreement::Pixels { steps: 4, share: 0.02 };

pub const SCENES: &[Scene] = &[
    Scene {
        name: "camera",
        about: "camera rays, 200,000 triangles",
        needs: QUERIES,
        prepare: |gpu, scale| Tracer::Camera.prepare(gpu, scale),
        agreement: CLOSE,
    },
    Scene {
        name: "bounce",
        about: "shadow and bounce rays",
        needs: QUERIES,
        prepare: |gpu, scale| Tracer::Bounce.prepare(gpu, scale),
        agreement: NOISY,
    },
    Scene {
        name: "paths",
        about: "2,500 instances, 16 materials",
        needs: PIPELINES,
        prepare: |gpu, scale| Tracer::Paths.prepare(gpu, scale),
        agreement: NOISY,
    },
    Scene {
        name: "build",
        about: "a tree of 200,000 triangles",
        needs: QUERIES,
        prepare: build,
        agreement: CLOSE,
    },
];

/// The most rays that a pixel traces.
const RAYS_A_PIXEL: usize = 8;

const SHARED: &str = "layout(binding = 0) uniform accelerationStructureEXT world;
    layout(binding = 1) readonly buffer Vertices { float vertices[]; };
    layout(binding = 2) readonly buffer Triangles { uint corners[]; };
    layout(binding = 3, rgba8) writeonly uniform image2D picture;
    layout(binding = 4) writeonly buffer Log { vec4 log[]; };
    const vec3 EYE = vec3(0, 4.5, -7.5), SUN = vec3(0.48, 0.8, -0.36);
    const float FAR = 100;
    const uint SHADOW = gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
    uint logged;
    vec3 through(uvec2 pixel) {
        vec2 size = imageSize(picture), p = (2 * vec2(pixel) + 1 - size) / size.x;
        logged = 2 * RAYS_A_PIXEL * (pixel.y * uint(size.x) + pixel.x);
        return normalize(vec3(0.7 * p.x, -0.6 - 0.56 * p.y, 0.8 - 0.42 * p.y));
    }
    void note(vec3 origin, vec3 direction, uint flags, float t) {
        if (!LOGS) return;
        log[logged++] = vec4(origin, flags == 0 ? 0 : 1);
        log[logged++] = vec4(direction, t);
    }
    vec3 normal_at(uint triangle, vec2 b) {
        vec3 sum = vec3(0), weights = vec3(1 - b.x - b.y, b);
        for (uint i = 0; i < 3; i++) {
            uint at = 6 * corners[3 * triangle + i] + 3;
            sum += weights[i] * vec3(vertices[at], vertices[at + 1], vertices[at + 2]);
        }
        return sum;
    }
    float random(inout uint state) {
        state = state * 747796405u + 2891336453u;
        uint mixed = (state ^ state >> 15) * 2246822519u;
        return float((mixed ^ mixed >> 13) >> 8) / 8388608 - 1;
    }
    vec3 scattered(inout uint state) { return normalize(vec3(random(state), random(state), random(state))); }
    vec3 sky(vec3 direction) { return vec3(0.5, 0.6, 0.8) + 0.2 * direction.y; }";

const QUERY: &str = "layout(local_size_x = 8, local_size_y = 8) in;
    float trace(vec3 origin, vec3 direction, uint flags, out vec3 normal) {
        rayQueryEXT query;
        rayQueryInitializeEXT(query, world, flags | gl_RayFlagsOpaqueEXT, 0xff, origin, 0, direction, FAR);
        while (rayQueryProceedEXT(query)) {}
        bool hits = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
        float t = hits ? rayQueryGetIntersectionTEXT(query, true) : FAR;
        note(origin, direction, flags, t);
        if (hits && flags == 0) {
            uint triangle = rayQueryGetIntersectionPrimitiveIndexEXT(query, true);
            normal = normalize(normal_at(triangle, rayQueryGetIntersectionBarycentricsEXT(query, true)));
        }
        return t;
    }
    void main() {
        uvec2 pixel = gl_GlobalInvocationID.xy;
        if (any(greaterThanEqual(pixel, imageSize(picture)))) return;
        uint state = pixel.y * 4099 + pixel.x;
        vec3 origin = EYE, direction = through(pixel), color = vec3(0), weight = vec3(1), normal, unused;
        for (uint bounce = 0; bounce <= BOUNCES; bounce++) {
            float t = trace(origin, direction, 0, normal);
            if (t == FAR) { color += weight * sky(direction); break; }
            origin += t * direction + 0.01 * normal;
            weight *= 0.5 + 0.2 * normal;
            float lit = max(dot(normal, SUN), 0);
            if (BOUNCES > 0 && lit > 0 && trace(origin, SUN, SHADOW, unused) < FAR) lit = 0;
            color += weight * lit;
            direction = normalize(normal + 0.99 * scattered(state));
        }
        imageStore(picture, ivec2(pixel), vec4(color, 1));
    }";

const PATH: &str = "struct Path { vec3 normal, direction, albedo; float t; uint state; };";

const GENERATION: &str = "layout(location = 0) rayPayloadEXT Path path;
    layout(location = 1) rayPayloadEXT bool is_lit;
    void main() {
        uvec2 pixel = gl_LaunchIDEXT.xy;
        path.state = pixel.y * 4099 + pixel.x;
        vec3 origin = EYE, direction = through(pixel), color = vec3(0), weight = vec3(1);
        for (uint bounce = 0; bounce < 4; bounce++) {
            traceRayEXT(world, 0, 0xff, 0, 0, 0, origin, 0, direction, FAR, 0);
            note(origin, direction, 0, path.t);
            if (path.t == FAR) { color += weight * sky(direction); break; }
            origin += path.t * direction + 0.002 * path.normal;
            weight *= path.albedo;
            direction = path.direction;
            if (dot(path.normal, SUN) <= 0) continue;
            is_lit = false;
            traceRayEXT(world, SHADOW, 0xff, 0, 0, 1, origin, 0, SUN, FAR, 1);
            note(origin, SUN, SHADOW, is_lit ? FAR : 0);
            if (is_lit) color += weight * dot(path.normal, SUN);
        }
        imageStore(picture, ivec2(pixel), vec4(color, 1));
    }";

/// From matt to a mirror, some with a pattern.
fn material(index: u32) -> String {
    let (gloss, stripes) = ((index % 4) as f32 / 3.0, index / 4 * 3);
    format!(
        "layout(location = 0) rayPayloadInEXT Path path;
        hitAttributeEXT vec2 b;
        void main() {{
            vec3 n = normalize(mat3(gl_ObjectToWorldEXT) * normal_at(gl_InstanceCustomIndexEXT + gl_PrimitiveID, b));
            vec3 p = gl_ObjectRayOriginEXT + gl_HitTEXT * gl_ObjectRayDirectionEXT;
            vec3 matt = normalize(n + 0.99 * scattered(path.state));
            path.direction = normalize(mix(matt, reflect(gl_WorldRayDirectionEXT, n), {gloss}));
            path.albedo = 0.55 + 0.3 * sin(vec3(1, 2, 3) * {index} + {stripes} * p.x);
            path.normal = n;
            path.t = gl_HitTEXT;
        }}"
    )
}

/// A ray as it was traced. It reaches from 0 to [`FAR`].
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct LoggedRay {
    pub origin: [f32; 3],
    /// 1 if any hit would do.
    pub is_shadow: f32,
    pub direction: [f32; 3],
    /// [`FAR`] for a miss.
    pub t: f32,
}

pub const FAR: f32 = 100.0;

#[derive(Clone, Copy)]
pub enum Tracer {
    Camera,
    Bounce,
    Paths,
}

impl Tracer {
    pub fn world(self, scale: Scale) -> World {
        if matches!(self, Tracer::Paths) { World::instanced(scale) } else { World::merged(scale) }
    }

    fn picture(self, gpu: &Gpu, scale: Scale) -> Image<'_> {
        let [width, height] = if matches!(self, Tracer::Camera) { [1280, 720] } else { [640, 360] };
        gpu.image(ImageDesc {
            storage: true,
            ..ImageDesc::new(COLOR_FORMAT, scale.length(width), scale.length(height))
        })
    }

    fn prepare(self, gpu: &Gpu, scale: Scale) -> Workload<'_> {
        let picture = self.picture(gpu, scale);
        let frame = self.record(gpu, self.world(scale).build(gpu).1, picture, None);
        Workload { frame, output: Output::Image(picture) }
    }

    /// The rays of one frame, pixel by pixel.
    pub fn rays(self, gpu: &Gpu, scale: Scale) -> Vec<LoggedRay> {
        let picture = self.picture(gpu, scale);
        let log = gpu.zeroed::<LoggedRay>(RAYS_A_PIXEL * picture.desc.size.iter().product::<u32>() as usize);
        self.record(gpu, self.world(scale).build(gpu).1, picture, Some(log)).run();
        log.read::<LoggedRay>().into_iter().filter(|ray| ray.direction != [0.0; 3]).collect()
    }

    fn record<'g>(
        self,
        gpu: &'g Gpu,
        mut bindings: Vec<Binding<'g>>,
        picture: Image,
        log: Option<Buffer<'g>>,
    ) -> Recording<'g> {
        let ([width, height, _], logs) = (picture.desc.size, log.is_some());
        bindings.extend([
            Binding::StorageImage(picture.view()),
            Binding::Storage(log.unwrap_or_else(|| gpu.zeroed::<u32>(4))),
        ]);
        let compile = |stage: Stage, source: &str| -> Shader {
            let extension = if stage == Stage::Compute { "EXT_ray_query" } else { "EXT_ray_tracing" };
            let constants = format!("const bool LOGS = {logs}; const uint RAYS_A_PIXEL = {RAYS_A_PIXEL};");
            stage.modern_glsl(&[extension], &format!("{constants}\n{SHARED}\n{PATH}\n{source}"))
        };
        if !matches!(self, Tracer::Paths) {
            let bounces = if matches!(self, Tracer::Bounce) { 2 } else { 0 };
            let shader = compile(Stage::Compute, &format!("const uint BOUNCES = {bounces};\n{QUERY}"));
            return gpu.record(|cmd| {
                cmd.bind(&gpu.compute(&shader, &bindings));
                cmd.dispatch([width.div_ceil(8), height.div_ceil(8), 1]);
            });
        }
        let generation = compile(Stage::RayGeneration, GENERATION);
        let misses = [
            &compile(
                Stage::Miss,
                "layout(location = 0) rayPayloadInEXT Path path; void main() { path.t = FAR; }",
            ),
            &compile(
                Stage::Miss,
                "layout(location = 1) rayPayloadInEXT bool is_lit; void main() { is_lit = true; }",
            ),
        ];
        let materials: Vec<_> =
            (0..MATERIALS).map(|index| compile(Stage::ClosestHit, &material(index))).collect();
        let materials: Vec<_> = materials.iter().collect();
        let hits: Vec<_> = materials.chunks(1).collect();
        let pipeline = gpu.ray_pipeline(&RayShaders::new(&generation, &misses, &hits), &bindings);
        gpu.record(|cmd| cmd.trace(&pipeline, [width, height, 1]))
    }
}

fn build(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let ((meshes, bindings), picture) = (World::merged(scale).build(gpu), Tracer::Bounce.picture(gpu, scale));
    let drawing = Tracer::Camera.record(gpu, bindings, picture, None);
    Workload { frame: gpu.record(|cmd| cmd.build(&meshes[0])), output: Output::Drawn(drawing, picture) }
}
