//! Takes one barrier, initialiser or bounds check at a time out of correct programs.
//!
//! `‹check:text›` marks what can go, and the check that must then speak. `none` marks what the program does not need.

use super::*;

const PROGRAMS: &[(&str, &str, &str)] = &[
    ("a tree sum", "", "uint own‹uninit: = 0›; for (uint k = i; k < 128; k += 128) own += src[k]; tile[t] = own; ‹race:barrier();›
        for (uint reach = 32; reach > 0; reach /= 2) { ‹bounds:if (t < reach)› tile[t] += tile[t + reach]; ‹race:barrier();› }
        ‹none:barrier();› ‹race:if (t == 0)› dst[i / 64] = tile[0] + t;"),
    ("a scan", "", "tile[t] = src[i]; ‹race:barrier();›
        for (uint step = 1; step < 64; step *= 2) {
            uint left‹uninit: = 0›; ‹bounds:if (t >= step)› left = tile[t - step]; ‹race:barrier();› tile[t] += left; ‹race:barrier();›
        }
        dst[i] = tile[t];"),
    ("a product in tiles", "shared uint other[64];", "uint x = t % 8, y = t / 8, sum‹uninit: = 0›;
        for (uint start = 0; start < 2; start++) {
            tile[t] = src[64 * start + t]; other[t] = src[64 * start + 8 * x + y]; ‹race:barrier();›
            for (uint k = 0; k < 8; k++) sum += tile[8 * y + k] * other[8 * k + x];
            ‹race:barrier();›
        }
        dst[i] = sum;"),
    ("a histogram", "shared uint bins[10];", "‹uninit:if (t < 10) bins[t] = 0;› ‹race:barrier();›
        uint bin = src[i] / 12; ‹bounds:bin = min(bin, 9);› atomicAdd(bins[bin], 1); ‹race:barrier();›
        ‹bounds:if (t < 10)› atomicAdd(dst[t], bins[t]);"),
    ("a stencil with a halo", "shared uint wide[66];", "wide[t + 1] = src[i];
        ‹uninit:if (t == 0) wide[0] = src[max(i, 1) - 1];›
        if (t == 63) { uint next = i + 1; ‹bounds:next = min(next, 127);› wide[65] = src[next]; } ‹race:barrier();›
        dst[i] = wide[t] + wide[t + 1] + wide[t + 2];"),
    ("a bitonic sort", "", "tile[t] = src[i] * 37 % 101; ‹race:barrier();›
        for (uint size = 2; size <= 64; size *= 2) for (uint gap = size / 2; gap > 0; gap /= 2) {
            uint own = tile[t], other = tile[t ^ gap]; ‹race:barrier();›
            tile[t] = ((t & gap) == 0) == ((t & size) == 0) ? min(own, other) : max(own, other); ‹race:barrier();›
        }
        ‹none:barrier();› dst[i] = tile[t];"),
    ("a compaction", "shared uint kept, base;", "‹uninit:if (t == 0) kept = 0;› ‹race:barrier();›
        bool keeps = src[i] % 3 == 0; uint place‹none: = 0›; if (keeps) place = atomicAdd(kept, 1); ‹race:barrier();›
        if (t == 0) base = atomicAdd(dst[127], kept); ‹race:barrier();›
        if (keeps) dst[base + place] = i;"),
    ("a running maximum", "", "uint window[4], best‹uninit: = 0›; ‹uninit:window = uint[](0, 0, 0, 0);›
        for (uint k = 0; k < 4; k++) ‹bounds:if (i + k < 128)› window[k] = src[i + k];
        for (uint k = 0; k < 4; k++) best = max(best, window[k]);
        dst[i] = best;"),
    ("an exchange through a buffer", "", "src[i] = 3 * i; ‹race:memoryBarrierBuffer();› ‹race:barrier();› dst[i] = src[i ^ 33];"),
    ("a picture", "", "ivec2 own = ivec2(i % 16, i / 16); ‹uninit:imageStore(picture, own, uvec4(i));›
        ‹race:memoryBarrierImage();› ‹race:barrier();› dst[i] = imageLoad(picture, own ^ ivec2(5, 1)).x;"),
];

/// The program without the marked text at `removed`, and the check that this names.
fn without(source: &str, removed: Option<usize>) -> (String, Option<&str>) {
    let (mut text, mut check) = (String::new(), None);
    for (index, part) in source.split(['‹', '›']).enumerate() {
        match part.split_once(':').filter(|_| index % 2 == 1) {
            Some((named, _)) if removed == Some(index / 2) => check = Some(named),
            Some((_, kept)) => text += kept,
            None => text += part,
        }
    }
    (text, check)
}

#[test]
fn each_removal_that_makes_a_bug_is_found_and_no_other() {
    const VARIABLES: [&str; 2] = ["TEST_DECLARATIONS", "TEST_BODY"];
    let child = Child::new(|| {
        let [declarations, body] = VARIABLES.map(|name| std::env::var(name).unwrap());
        run_kernel(&Gpu::open(), &kernel(&declarations, &body));
        Vec::new()
    });
    if Driver::current().skips_tuff_test() {
        return;
    }
    for (name, declarations, source) in PROGRAMS {
        for removed in [None].into_iter().chain((0..source.matches('‹').count()).map(Some)) {
            let (body, check) = without(source, removed);
            let report = child
                .run(&[("TUFF_CHECK", "all"), (VARIABLES[0], declarations), (VARIABLES[1], &body)])
                .stderr;
            match check.filter(|&check| check != "none") {
                Some(check) => {
                    assert!(report.contains(&format!("{check}: ")), "no {check} in {name}:\n{body}\n{report}")
                }
                None => assert_eq!(report, "", "a false alarm in {name}:\n{body}"),
            }
        }
    }
}
