//! The six ray tracing stages, and their binding tables.

use super::*;

/// Each invocation sends a ray along z, and stores the payload.
fn generation(flags: &str, group: &str) -> Shader {
    let source = format!(
        "layout(location = 0) rayPayloadEXT uint value;
        void main() {{
            uint i = gl_LaunchIDEXT.x;
            value = 0;
            traceRayEXT(scene, {flags}, 0xff, {group}, 1, i % 2, vec3(i, 0, 0), 0, vec3(0, 0, 1), 99, 0);
            data[i] = value;
        }}"
    );
    tracing(Stage::RayGeneration, &source)
}

/// `body` sees the payload `value`, and `place`, the first word of its record.
fn called(stage: Stage, declarations: &str, body: &str) -> Shader {
    let shared = "layout(location = 0) rayPayloadInEXT uint value; layout(shaderRecordEXT) buffer Record { uint place; };";
    tracing(stage, &format!("{shared} {declarations} void main() {{ {body} }}"))
}

fn launch(gpu: &Gpu, shaders: &RayShaders, scene: &Structure, count: u32) -> Vec<u32> {
    let data = gpu.zeroed::<u32>(count as usize);
    let pipeline = gpu.ray_pipeline(shaders, &[scene.binding(), Binding::Storage(data)]);
    gpu.run(|cmd| cmd.trace(&pipeline, [count, 1, 1]));
    data.read()
}

fn shifted(x: f32) -> [[f32; 4]; 3] {
    [[1.0, 0.0, 0.0, x], IDENTITY[1], IDENTITY[2]]
}

/// It is met by the ray at x = 0 alone.
fn narrow(z: f32) -> [Point; 3] {
    [[-0.2, -0.2, z], [0.4, -0.2, z], [-0.2, 0.4, z]]
}

#[test]
fn each_ray_reaches_its_own_of_500_hit_groups() {
    let gpu = Gpu::open();
    let mesh = gpu.structure(&[Shapes::soup(gpu.buffer(&narrow(1.0)))]);
    let instances: Vec<_> = (0..500)
        .map(|i| Instance { group_and_flags: i * 7 % 500, ..mesh.placed(shifted(i as f32)) })
        .collect();
    // One module is compiled, and copies of it get constants of their own.
    let module = called(Stage::ClosestHit, "", "value = 0x7357 * 1000 + place;");
    let patched = |i: u32| Shader {
        words: module.words.iter().map(|&it| if it == 0x7357 * 1000 { 1000 * i } else { it }).collect(),
        ..module
    };
    let hits: Vec<_> = (0..500).map(patched).collect();
    let (hits, miss) = (hits.iter().collect::<Vec<_>>(), called(Stage::Miss, "", "value = 1000000 + place;"));
    let (generation, misses, groups) = (generation("0", "0"), [&miss; 2], hits.chunks(1).collect::<Vec<_>>());
    let expected: Vec<_> =
        (0..505).map(|i| if i < 500 { i * 7 % 500 * 1001 } else { 1_000_000 + i % 2 }).collect();
    assert_eq!(
        launch(&gpu, &RayShaders::new(&generation, &misses, &groups), &gpu.scene(&instances), 505),
        expected
    );
}

#[test]
fn shaders_recurse_to_the_stated_depth_and_keep_their_locals() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let mut limits = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default();
        call!(gpu.instance.get_physical_device_properties2(
            gpu.physical_device,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut limits)
        ));
        let depth = limits.max_ray_recursion_depth;
        assert!(depth >= 31);
        // The ray goes up one layer a call. Invocation i stops i short of the limit.
        let body = format!(
            "uint level = gl_PrimitiveID + 1, kept[3] = uint[](level, 2 * level, 3 * level);
            next = 0;
            if (level < {depth} - gl_LaunchIDEXT.x) {{
                traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(0, 0, level), 0.5, vec3(0, 0, 1), 9, 1);
            }}
            value = next + kept[level % 3];"
        );
        let hit = called(Stage::ClosestHit, "layout(location = 1) rayPayloadEXT uint next;", &body);
        let layers: Vec<_> = (1..=depth).map(|z| TRIANGLE.map(|[x, y, _]| [x, y, z as f32])).collect();
        let (scene, generation) = (scene_of(&gpu, Shapes::soup(gpu.buffer(&layers))), generation("0", "0"));
        let shaders = RayShaders { depth, ..RayShaders::new(&generation, &[], &[]) };
        let sums: Vec<u32> =
            (0..11).map(|i| (1..=depth - i).map(|level| level * (level % 3 + 1)).sum()).collect();
        assert_eq!(launch(&gpu, &RayShaders { hits: &[&[&hit]], ..shaders }, &scene, 11), sums);
        Vec::new()
    });
    child.run(&[]);
    on_both_hosts(&child, &[("TUFF_EXEC", "interp")]);
}

#[test]
fn any_hit_shaders_ignore_and_accept() {
    let gpu = Gpu::open();
    let layers: Vec<_> = (1..=20).map(|z| TRIANGLE.map(|[x, y, _]| [x, y, z as f32])).collect();
    let scene = scene_of(&gpu, Shapes::soup(gpu.buffer(&layers)).not_opaque());
    let any = called(Stage::AnyHit, "", "if (gl_PrimitiveID < gl_LaunchIDEXT.x * 2) ignoreIntersectionEXT;");
    let closest = called(Stage::ClosestHit, "", "value = uint(gl_HitTEXT + 0.5);");
    let miss = called(Stage::Miss, "", "value = 99;");
    let run = |flags| {
        launch(&gpu, &RayShaders::new(&generation(flags, "0"), &[&miss; 2], &[&[&any, &closest]]), &scene, 12)
    };
    assert_eq!(run("0"), [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 99, 99]);
    assert_eq!(run("gl_RayFlagsOpaqueEXT"), [1; 12]);
    assert_eq!(run("gl_RayFlagsCullNoOpaqueEXT"), [99; 12]);
}

#[test]
fn intersection_and_callable_shaders_pass_their_data_on_also_from_a_library() {
    let gpu = Gpu::open();
    let scene =
        scene_of(&gpu, Shapes::boxes(gpu.buffer(&[[-1.0, -1.0, 1.0, 6.5, 1.0, 50.0f32]])).not_opaque());
    let intersection = tracing(
        Stage::Intersection,
        "hitAttributeEXT uint tag;
        void main() { for (uint k = 0; k < 4; k++) { tag = k + 1; reportIntersectionEXT(k == 3 ? 45 : 40 - 10 * k, k + 5); } }",
    );
    let any = called(
        Stage::AnyHit,
        "hitAttributeEXT uint tag;",
        "if (tag == 3 && gl_LaunchIDEXT.x < 3) ignoreIntersectionEXT;",
    );
    let closest = called(
        Stage::ClosestHit,
        "hitAttributeEXT uint tag; layout(location = 1) callableDataEXT uint number;",
        "number = 100 * uint(gl_HitTEXT) + 10 * gl_HitKindEXT + tag; executeCallableEXT(gl_LaunchIDEXT.x % 2, 1); value = number;",
    );
    let callable = |change| {
        tracing(
            Stage::Callable,
            &format!("layout(location = 1) callableDataInEXT uint n; void main() {{ {change}; }}"),
        )
    };
    let (generation, miss, callables) =
        (generation("0", "0"), called(Stage::Miss, "", "value = 7;"), ["n += 10000", "n *= 2"].map(callable));
    for library_payload in [None, Some(4)] {
        let (misses, hits): (_, [Group; 1]) = ([&miss; 2], [&[&intersection, &any, &closest]]);
        let shaders = RayShaders {
            callables: &callables.each_ref(),
            library_payload,
            ..RayShaders::new(&generation, &misses, &hits)
        };
        assert_eq!(launch(&gpu, &shaders, &scene, 8), [13062, 6124, 13062, 4146, 12073, 4146, 12073, 7]);
    }
}

#[test]
fn a_launch_runs_each_point_of_its_grid_once() {
    let gpu = Gpu::open();
    let source = "void main() {
        uvec3 p = gl_LaunchIDEXT, size = gl_LaunchSizeEXT;
        atomicAdd(data[(p.z * size.y + p.y) * size.x + p.x], 1);
    }";
    let (generation, scene) =
        (tracing(Stage::RayGeneration, source), scene_of(&gpu, Shapes::soup(gpu.buffer(&TRIANGLE))));
    for size in [[1, 1, 1], [1000, 1, 1], [1, 77, 3], [37, 19, 2], [130, 70, 1]] {
        let data = gpu.zeroed::<u32>(size.iter().product::<u32>() as usize);
        let pipeline = gpu.ray_pipeline(
            &RayShaders::new(&generation, &[], &[]),
            &[scene.binding(), Binding::Storage(data)],
        );
        gpu.run(|cmd| cmd.trace(&pipeline, size));
        assert!(data.read::<u32>().iter().all(|&count| count == 1), "{size:?}");
    }
}
