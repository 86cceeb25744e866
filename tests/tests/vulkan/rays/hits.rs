//! What rays hit: against a brute-force intersector, at shared edges, and in ties.

use super::*;

type Wide = [f64; 3];
const OPAQUE: u32 = 1;
const CULL_BACK_FACES: u32 = 0x10;

fn minus(a: Wide, b: Wide) -> Wide {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

fn determinant(a: Wide, b: Wide, c: Wide) -> f64 {
    (0..3).map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])).sum()
}

/// The distance, the barycentrics and the facing, by Cramer's rule.
fn meet(ray: &Ray, [a, b, c]: [Wide; 3]) -> (f64, [f64; 2], bool) {
    let (back, offset) = (ray.direction.map(|it| -f64::from(it)), minus(ray.origin.map(f64::from), a));
    let (ab, ac) = (minus(b, a), minus(c, a));
    let whole = determinant(back, ab, ac);
    let barycentrics = [determinant(back, offset, ac) / whole, determinant(back, ab, offset) / whole];
    (determinant(offset, ab, ac) / whole, barycentrics, whole > 0.0)
}

/// Bundles of eight close rays, which go as packets, and then scattered ones.
fn mixed_rays(count: usize) -> Vec<Ray> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rays = Vec::new();
    while rays.len() < count {
        let (origin, target) = (random_point(&mut random, 3.0), random_point(&mut random, 1.5));
        let (mask, flags) =
            (random.u32(1..8), [0, OPAQUE, CULL_BACK_FACES, OPAQUE | CULL_BACK_FACES][random.usize(..4)]);
        for _ in 0..if rays.len() < count / 2 { 8 } else { 1 } {
            let spread = random_point(&mut random, 0.04);
            rays.push(Ray {
                origin,
                mask,
                flags,
                direction: [0, 1, 2].map(|i| target[i] - origin[i] + spread[i]),
            });
        }
    }
    rays
}

#[test]
fn hits_are_those_of_a_brute_force_intersector_however_they_are_traced() {
    let child = Child::new(|| {
        let (gpu, mut random) = (Gpu::open(), fastrand::Rng::with_seed(1));
        let geometries = [random_triangles(1, 400, 0.4), random_triangles(2, 100, 0.4)];
        let [opaque, judged] = [0, 1].map(|index| Shapes::soup(gpu.buffer(&geometries[index])));
        let mesh = gpu.structure(&[opaque, judged.not_opaque()]);
        let instance = |index: u32| {
            let ((s, c), [x, y, z]) = ((6.0 * random.f32()).sin_cos(), random_point(&mut random, 1.0));
            let transform = [[c, -s, 0.0, x], [0.5 * s, 0.5 * c, 0.2, y], [0.0, 0.0, 1.5, z]];
            Instance { index_and_mask: 1 << (24 + index % 3), ..mesh.placed(transform) }
        };
        let instances: Vec<_> = (0..5).map(instance).collect();
        let mut placed = Vec::new();
        for (instance, i) in instances.iter().zip(0..) {
            let apply = |p: Point| {
                instance.transform.map(|row| {
                    (0..3).map(|k| f64::from(row[k]) * f64::from(p[k])).sum::<f64>() + f64::from(row[3])
                })
            };
            for (triangles, g) in geometries.iter().zip(0..) {
                placed.extend(triangles.iter().zip(0..).map(|(corners, p)| ([i, g, p], corners.map(apply))));
            }
        }
        let rays = mixed_rays(1200);
        let (hits, mut checked) = (trace(&gpu, &gpu.scene(&instances), &rays, "primitive % 2 == 0"), 0);
        for (ray, hit) in rays.iter().zip(&hits) {
            let is_seen = |[i, g, p]: [u32; 3]| {
                ray.mask >> (i % 3) & 1 != 0 && (g == 0 || p % 2 == 0 || ray.flags & OPAQUE != 0)
            };
            let met =
                placed.iter().filter(|(id, _)| is_seen(*id)).map(|&(id, corners)| (meet(ray, corners), id));
            let margin = |[u, v]: [f64; 2]| u.min(v).min(1.0 - u - v);
            let met = met.filter(|&((t, b, is_front), _)| {
                t > 0.0 && margin(b) > -1e-4 && (is_front || ray.flags & CULL_BACK_FACES == 0)
            });
            match met.min_by(|a, b| a.0.0.total_cmp(&b.0.0)) {
                None => assert_eq!(hit.t, FAR, "{ray:?}"),
                // Rounding decides these.
                Some(((_, b, _), _)) if margin(b) < 1e-4 => {}
                Some(((t, b, is_front), id)) => {
                    assert_eq!((hit.id, hit.is_front), (id, is_front.into()), "{ray:?} {hit:?}");
                    let errors = [(hit.t, t), (hit.barycentrics[0], b[0]), (hit.barycentrics[1], b[1])];
                    assert!(
                        errors.iter().all(|&(a, b)| (f64::from(a) - b).abs() < 2e-3),
                        "{hit:?} for {t} {b:?}"
                    );
                    checked += 1;
                }
            }
        }
        assert!((400..1150).contains(&checked), "{checked} rays hit");
        hits.iter().flat_map(|hit| bytemuck::bytes_of(&Hit { candidates: 0, ..*hit }).to_vec()).collect()
    });
    let first = child.run(&[("TUFF_THREADS", "1")]).result;
    for setting in [("TUFF_THREADS", "5"), ("TUFF_EXEC", "interp"), ("TUFF_DEBUG", "no-ray-packets")] {
        assert!(on_both_hosts(&child, &[setting]).iter().all(|output| output.result == first), "{setting:?}");
    }
}

/// A closed, star-shaped surface about `centre`.
fn blob(centre: Point, radius: f32) -> (Vec<Point>, Vec<[u32; 3]>) {
    const SIDES: u32 = 24;
    let mut random = fastrand::Rng::with_seed(4);
    let mut vertex = |height: f32, around: f32| {
        let (r, across) = (radius * (0.9 + 0.2 * random.f32()), (1.0 - height * height).sqrt());
        [centre[0] + r * across * around.cos(), centre[1] + r * across * around.sin(), centre[2] + r * height]
    };
    let mut vertices: Vec<_> = (0..SIDES * SIDES)
        .map(|i| {
            vertex(
                (i / SIDES) as f32 / 12.0 - 0.96,
                (i % SIDES) as f32 * std::f32::consts::TAU / SIDES as f32,
            )
        })
        .collect();
    vertices.extend([vertex(-1.0, 0.0), vertex(1.0, 0.0)]);
    let at = |ring: u32, side: u32| match ring {
        0 => SIDES * SIDES,
        1..=SIDES => (ring - 1) * SIDES + side % SIDES,
        _ => SIDES * SIDES + 1,
    };
    let quads = (0..=SIDES).flat_map(|ring| (0..SIDES).map(move |side| (ring, side)));
    let halves =
        |(r, s)| [[at(r, s), at(r, s + 1), at(r + 1, s)], [at(r + 1, s), at(r, s + 1), at(r + 1, s + 1)]];
    (vertices, quads.flat_map(halves).filter(|[a, b, c]| a != b && a != c).collect())
}

#[test]
fn a_ray_through_a_shared_edge_or_corner_hits_exactly_one_triangle() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        for (centre, radius) in [([0.0; 3], 1.0), ([300.0, -70.0, 11.1], 0.7), ([1e-3; 3], 1e-4)] {
            let (vertices, triangles) = blob(centre, radius);
            let mut rays = Vec::new();
            for corners in triangles.iter().map(|indices| indices.map(|index| vertices[index as usize])) {
                for (edge, share) in
                    (0..3).flat_map(|edge| [0.0, 0.5, 0.01, 0.3f32].map(|share| (edge, share)))
                {
                    let [from, to] = [corners[edge], corners[(edge + 1) % 3]];
                    rays.push(ray(
                        centre,
                        [0, 1, 2].map(|i| from[i] + share * (to[i] - from[i]) - centre[i]),
                    ));
                }
            }
            let shapes = Shapes::triangles(
                gpu.buffer(&vertices),
                12,
                gpu.buffer(&triangles),
                0..triangles.len() as u32,
            );
            let slipped = trace(&gpu, &scene_of(&gpu, shapes.clone()), &rays, "true")
                .iter()
                .filter(|hit| hit.t == FAR)
                .count();
            let hits = trace(&gpu, &scene_of(&gpu, shapes.not_opaque()), &rays, "false");
            assert_eq!(
                (slipped, hits.iter().filter(|hit| hit.candidates != 1).count()),
                (0, 0),
                "about {centre:?}"
            );
        }
        Vec::new()
    });
    child.run(&[]);
    child.run(&[("TUFF_DEBUG", "no-ray-packets")]);
}

#[test]
fn axis_aligned_rays_find_no_gap_in_a_flat_grid() {
    let gpu = Gpu::open();
    let at = |x: usize, y: usize| [x as f32, y as f32, 2.0];
    let quad = |i: usize| {
        [[(0, 0), (1, 0), (0, 1)], [(0, 1), (1, 0), (1, 1)]]
            .map(|it| it.map(|(x, y)| at(i % 16 + x, i / 16 + y)))
    };
    let shapes = Shapes::soup(gpu.buffer(&(0..256).map(quad).collect::<Vec<_>>()));
    let rays: Vec<_> = (0..31 * 31)
        .map(|i| ray([(i % 31 + 1) as f32 / 2.0, (i / 31 + 1) as f32 / 2.0, 0.0], [0.0, 0.0, 1.0]))
        .collect();
    assert!(trace(&gpu, &scene_of(&gpu, shapes.clone()), &rays, "true").iter().all(|hit| hit.t == 2.0));
    assert!(
        trace(&gpu, &scene_of(&gpu, shapes.not_opaque()), &rays, "false")
            .iter()
            .all(|hit| hit.candidates == 1)
    );
}

#[test]
fn of_hits_at_one_distance_the_lowest_indices_win() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let copies = Shapes::soup(gpu.buffer(&[TRIANGLE; 40]));
    let mesh = gpu.structure(&[copies.clone(), copies]);
    let hidden = Instance { index_and_mask: 0, ..mesh.placed(IDENTITY) };
    let scene = gpu.scene(&[[hidden; 3].as_slice(), &[mesh.placed(IDENTITY); 20]].concat());
    for spread in [0.001, 0.3] {
        let rays: Vec<_> = (0..8).map(|i| ray([0.0; 3], [spread * i as f32, 0.0, 1.0])).collect();
        assert!(trace(&gpu, &scene, &rays, "true").iter().all(|hit| hit.id == [3, 0, 0]));
    }
}

#[test]
fn rays_that_are_not_finite_miss() {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let gpu = Gpu::open();
    let scene = scene_of(&gpu, Shapes::soup(gpu.buffer(&random_triangles(1, 300, 0.5))));
    let rays =
        [f32::NAN, f32::INFINITY].map(|bad| [[ray([bad; 3], [1.0; 3]); 8], [ray([0.0; 3], [bad; 3]); 8]]);
    let rays = [rays.as_flattened().as_flattened(), &[ray([0.0; 3], [0.0; 3]); 8]].concat();
    assert!(trace(&gpu, &scene, &rays, "true").iter().all(|hit| hit.t == FAR));
}

#[test]
fn a_fragment_shader_can_query() {
    let gpu = Gpu::open();
    let half = [[0.0, 0.0, 1.0], [1.01, 0.0, 1.0], [0.0, 1.01, 1.0f32]];
    let source = "layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() {
            rayQueryEXT q;
            rayQueryInitializeEXT(q, scene, 0, 0xff, vec3(uv, 0), 0, vec3(0, 0, 1), 9);
            rayQueryProceedEXT(q);
            color = vec4(rayQueryGetIntersectionTypeEXT(q, true));
        }";
    let shaders = [full_screen(), Stage::Fragment.modern_glsl(&["EXT_ray_query"], source)];
    let bindings = [scene_of(&gpu, Shapes::soup(gpu.buffer(&half))).binding()];
    draw(&gpu, &Graphics { bindings: &bindings, ..Graphics::new(&shaders) }, 3)
        .assert_eq(|x, y| white_if(centre(x) + centre(y) < 1.01));
}
