RaytracingAccelerationStructure scene;
RWTexture2D<float4> picture;

static const float3 SUN = float3(0.48, 0.8, -0.36);

RayDesc from(float3 origin, float3 direction) { return { origin, 0.002, direction, 100 }; }

RayDesc through(uint2 pixel) {
    float2 p = (pixel + 0.5) / 256 - 0.5;
    return from(float3(0.3, 7, -9), normalize(float3(p.x, -0.6 - 0.8 * p.y, 0.8 - 0.6 * p.y)));
}

float3 sky_color(float3 direction) { return float3(0.3, 0.5, 0.9) + 0.3 * direction.y; }
float3 albedo(uint instance) { return 0.55 + 0.45 * sin(float3(1, 2, 3) * instance); }
bool is_hole(float2 b) { return all(frac(b * 3) > 0.3); }

float3 face_normal(uint primitive) {
    float3 normal = 0;
    normal[primitive / 4] = primitive % 4 < 2 ? -1 : 1;
    return normal;
}

// Where a ray enters the unit sphere, or -1.
float enter(float3 origin, float3 direction) {
    float a = dot(direction, direction), b = dot(origin, direction), d = b * b - a * (dot(origin, origin) - 1);
    return d < 0 ? -1 : (-b - sqrt(d)) / a;
}

struct Surface { float t; float3 normal; uint instance; }

Optional<Surface> find(RayDesc ray) {
    RayQuery<RAY_FLAG_NONE> q;
    q.TraceRayInline(scene, RAY_FLAG_NONE, 0xff, ray);
    float nearest = ray.TMax;
    while (q.Proceed()) {
        if (q.CommittedStatus() != COMMITTED_NOTHING) nearest = q.CommittedRayT();
        if (q.CandidateType() == CANDIDATE_NON_OPAQUE_TRIANGLE) {
            if (!is_hole(q.CandidateTriangleBarycentrics())) q.CommitNonOpaqueTriangleHit();
        } else {
            float t = enter(q.CandidateObjectRayOrigin(), q.CandidateObjectRayDirection());
            if (t > ray.TMin && t < nearest) q.CommitProceduralPrimitiveHit(t);
        }
    }
    if (q.CommittedStatus() == COMMITTED_NOTHING) return none;
    float3 own = q.CommittedObjectRayOrigin() + q.CommittedRayT() * q.CommittedObjectRayDirection();
    if (q.CommittedStatus() == COMMITTED_TRIANGLE_HIT) own = face_normal(q.CommittedPrimitiveIndex());
    float3 normal = normalize(mul(q.CommittedObjectToWorld3x4(), float4(own, 0)));
    return Surface(q.CommittedRayT(), normal, q.CommittedInstanceID());
}

[shader("compute")]
[numthreads(8, 8, 1)]
void query(uint2 pixel : SV_DispatchThreadID) {
    RayDesc ray = through(pixel);
    float3 color = sky_color(ray.Direction);
    if (let hit = find(ray)) {
        bool is_shadowed = find(from(ray.Origin + hit.t * ray.Direction, SUN)).hasValue;
        color = albedo(hit.instance) * (0.3 + (is_shadowed ? 0 : max(dot(hit.normal, SUN), 0)));
    }
    picture[pixel] = float4(color, 1);
}

struct Payload { float3 color; uint depth; }
struct Round { float3 normal; }

[shader("raygeneration")]
void generate() {
    Payload payload = {};
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, through(DispatchRaysIndex().xy), payload);
    picture[DispatchRaysIndex().xy] = float4(payload.color, 1);
}

void shade(inout Payload payload, float3 own_normal) {
    float3 normal = normalize(mul(ObjectToWorld3x4(), float4(own_normal, 0)));
    // lavapipe loses the hit's built-ins in a nested trace, so they are used first.
    payload.color = albedo(InstanceID()) * (0.2 + 0.5 * max(dot(normal, SUN), 0));
    Payload mirrored = { float3(0), payload.depth + 1 };
    if (mirrored.depth < 4) {
        RayDesc ray = from(WorldRayOrigin() + RayTCurrent() * WorldRayDirection(), reflect(WorldRayDirection(), normal));
        TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, mirrored);
    }
    payload.color += 0.3 * mirrored.color;
}

[shader("miss")]
void sky(inout Payload payload) { payload.color = sky_color(WorldRayDirection()); }

[shader("closesthit")]
void face(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) {
    shade(payload, face_normal(PrimitiveIndex()));
}

[shader("anyhit")]
void holes(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) {
    if (is_hole(hit.barycentrics)) IgnoreHit();
}

[shader("intersection")]
void sphere() {
    float t = enter(ObjectRayOrigin(), ObjectRayDirection());
    ReportHit(t, 0, Round(ObjectRayOrigin() + t * ObjectRayDirection()));
}

[shader("closesthit")]
void ball(inout Payload payload, Round hit) { shade(payload, hit.normal); }
