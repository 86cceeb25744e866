//! Branches, loops, switches and calls, where neighbouring invocations go different ways.

use crate::common::*;

const COUNT: usize = 256;

/// Requires that GLSL statements change `x` as the function does, for seeded values below a limit.
#[track_caller]
fn check(below: u32, declarations: &str, statements: &str, expected: impl Fn(u32) -> u32) {
    let inputs = seeded_words(1, COUNT, below);
    let found =
        compute_over(&inputs, 64, declarations, &format!("uint x = data[i]; {statements} data[i] = x;"));
    assert_eq!(found, inputs.into_iter().map(expected).collect::<Vec<_>>());
}

const COLLATZ: &str = "uint collatz(uint n) {
    uint steps = 0;
    for (; n > 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
}";

fn collatz(start: u32) -> u32 {
    let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() as u32 - 1
}

#[test]
fn each_invocation_leaves_a_loop_in_its_own_time() {
    check(10_000, COLLATZ, "x = collatz(x);", collatz);
}

#[test]
fn fragments_diverge_in_loops_too() {
    shade(&Gpu::open(), SIDE, &[], COLLATZ, "vec4(collatz(uint(gl_FragCoord.x) * uint(gl_FragCoord.y)))")
        .assert_eq(|x, y| [collatz(x * y) as f32; 4]);
}

#[test]
fn a_uniform_counter_is_captured_at_each_divergent_exit() {
    check(5000, "", "uint k = 0; for (; k < 60; k++) if (k * k >= x) break; x = k;", |x| {
        (0..60).find(|k| k * k >= x).unwrap_or(60)
    });
}

#[test]
fn nested_loops_break_continue_and_return() {
    let function = "uint f(uint x) {
        uint sum = 0;
        for (uint a = 0; a < x % 9; a++) {
            if ((x >> a & 1) == 0) continue;
            for (uint b = 0; ; b++) {
                if (b > a) break;
                sum += a * b + 1;
                if (sum > x / 16) return sum + 1000;
            }
        }
        return sum;
    }";
    check(1024, function, "x = f(x);", |x| {
        let terms = (0..x % 9).filter(|a| x >> a & 1 == 1).flat_map(|a| (0..=a).map(move |b| a * b + 1));
        let mut sum = 0;
        for term in terms {
            sum += term;
            if sum > x / 16 {
                return sum + 1000;
            }
        }
        sum
    });
}

#[test]
fn a_loop_of_200_000_turns_runs_to_its_end() {
    let statements = "uint turns = 200000 + x % 3; for (uint k = 0; k < turns; k++) x = x * 1664525 + k;";
    check(1000, "", statements, |x| {
        (0..200_000 + x % 3).fold(x, |x, k| x.wrapping_mul(1_664_525).wrapping_add(k))
    });
}

#[test]
fn switches_fall_through_and_share_cases() {
    let statements = "switch (x % 8) {
        case 0: x += 100;
        case 1: x *= 3; break;
        case 2: case 5: if (x > 50) break; x = 7; break;
        default: x += 1;
        case 4: x <<= 2;
    }";
    check(100, "", statements, |x| match x % 8 {
        0 => (x + 100) * 3,
        1 => x * 3,
        2 | 5 if x > 50 => x,
        2 | 5 => 7,
        4 => x << 2,
        _ => (x + 1) << 2,
    });
}

#[test]
fn a_switch_inside_a_loop_can_continue_it() {
    let statements = "uint sum = 0;
        for (uint k = 0; k < 8; k++) { switch (x >> 2 * k & 3) { case 0: continue; case 1: sum += k; break; } sum += 10; }
        x = sum;";
    check(1 << 16, "", statements, |x| {
        (0..8).map(|k| [0, k + 10, 10, 10][(x >> (2 * k) & 3) as usize]).sum()
    });
}

#[test]
fn values_that_swap_each_turn_do_not_overwrite_each_other() {
    let statements = "uint a = 0, b = 1; for (uint k = 0; k < x; k++) { uint t = a; a = b; b += t; } x = a;";
    check(40, "", statements, |x| (0..x).fold((0, 1), |(a, b), _| (b, a + b)).0);
}

#[test]
fn calls_short_circuit_and_write_through_parameters() {
    let function = "bool bump(inout uint n, out uint old) { old = n; n += 5; return n % 2 == 0; }";
    check(100, function, "uint old = 0; if (x > 50 && bump(x, old)) x += old;", |x| match x {
        ..=50 => x,
        _ if x % 2 == 1 => 2 * x + 5,
        _ => x + 5,
    });
}

#[test]
fn private_arrays_take_divergent_indices() {
    let statements = "uint counts[16];
        for (uint k = 0; k < 16; k++) counts[k] = k;
        for (uint k = 0; k < 6; k++) counts[x >> 4 * k & 15] += 100;
        x = counts[x & 15];";
    check(1 << 24, "", statements, |x| {
        (x & 15) + 100 * (0..6).filter(|k| x >> (4 * k) & 15 == x & 15).count() as u32
    });
}

#[test]
fn stores_in_a_branch_not_taken_do_not_happen() {
    let body = "if (i % 3 == 0) return; if (i > 1000) data[0] = 9; data[i] = 1;";
    assert_eq!(
        compute_over(&[0; COUNT], 64, "", body),
        (0..COUNT).map(|i| u32::from(i % 3 != 0)).collect::<Vec<_>>()
    );
}

#[test]
fn more_live_values_than_registers_survive_a_loop() {
    const VALUES: u32 = 48;
    let each = |line: &dyn Fn(u32) -> String| (0..VALUES).map(line).collect::<String>();
    let start = each(&|n| format!("uint v{n} = x + {n};"));
    let turn = each(&|n| format!("v{n} = v{n} * 3 + v{};", (n + 1) % VALUES));
    let statements =
        format!("{start} for (uint k = 0; k < x; k++) {{ {turn} }} {}", each(&|n| format!("x ^= v{n};")));
    check(12, "", &statements, |x| {
        let mut values: Vec<u32> = (x..x + VALUES).collect();
        for n in (0..x).flat_map(|_| 0..values.len()).collect::<Vec<_>>() {
            values[n] = values[n].wrapping_mul(3).wrapping_add(values[(n + 1) % values.len()]);
        }
        values.into_iter().fold(x, |x, value| x ^ value)
    });
}

/// Such loops run for two warps in step.
#[test]
fn short_divergent_loops_keep_neighbouring_warps_apart() {
    for size in [16, 24, 60] {
        let found = compute_over(&[0; 240], size, COLLATZ, "if (i % 50 > 20) data[i] = collatz(i);");
        assert_eq!(found, (0..240).map(|i| if i % 50 > 20 { collatz(i) } else { 0 }).collect::<Vec<_>>());
    }
    // Single pixels, some drawn twice in a row, make odd counts of warps and pairs that overlap.
    let pixels: Vec<(u32, u32)> =
        (0..201).map(|index| (index * 2 / 3 % 100, index * 2 / 3 / 100 * 70)).collect();
    let gpu = Gpu::open();
    let points: Vec<_> = pixels.iter().map(|&(x, y)| pixel(x as f32 + 0.5, y as f32 + 0.5, 0.0)).collect();
    let (vertices, blend) = ([gpu.vec4s(&points)], additive());
    let shaders = [positions(), fragment(COLLATZ, "vec4(collatz(uint(gl_FragCoord.x + gl_FragCoord.y)))")];
    let topology = PrimitiveTopology::POINT_LIST;
    let state = Graphics { vertices: &vertices, blend: &blend, topology, ..Graphics::new(&shaders) };
    draw(&gpu, &state, 201).assert_eq(|x, y| {
        [(pixels.iter().filter(|&&drawn| drawn == (x, y)).count() as u32 * collatz(x + y + 1)) as f32; 4]
    });
}
