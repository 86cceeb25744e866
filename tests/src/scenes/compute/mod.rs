//! The compute workloads, with two shaders of each kind.

mod filters;
mod matmul;
mod narrow;
mod nbody;
mod saxpy;
mod scatter;
mod small;
mod sums;

use super::{Agreement, Need, Output, Scale, Scene, Workload};
use crate::{Binding, Buffer, Gpu, Stage, vk};

const fn scene(
    name: &'static str,
    about: &'static str,
    prepare: fn(&Gpu, Scale) -> Workload<'_>,
    agreement: Agreement,
) -> Scene {
    Scene { name, about, needs: None, prepare, agreement }
}

const NARROW: Need = Some(("shaderInt16", |gpu| gpu.features.shader_int16 == vk::TRUE));
const ATOMICS: Need =
    Some(("VK_EXT_shader_atomic_float", |gpu| gpu.has_extension(ash::ext::shader_atomic_float::NAME)));

const FORCES: Agreement = Agreement::Floats(1e-4);
const PIXELS: Agreement = Agreement::Pixels { steps: 1, share: 0.0 };

pub const SCENES: &[Scene] = &[
    scene("matmul", "512x512 product, shared tiles", matmul::tiled, Agreement::Exact),
    scene("matmul4", "384x384 product, 4x4 a thread", matmul::blocked, Agreement::Exact),
    scene("nbody", "4,096 bodies, shared tiles", nbody::tiled, FORCES),
    scene("nbody2", "3,000 bodies, from the buffer", nbody::direct, FORCES),
    scene("reduce", "tree sum of 2M words, atomics", sums::reduce, Agreement::Exact),
    scene("scan", "prefix sums of 1M words", sums::scan, Agreement::Exact),
    scene("saxpy", "saxpy of 4M floats", saxpy::floats, Agreement::Exact),
    scene("saxpy4", "saxpy of 64K vec4, 16 times", saxpy::vectors, Agreement::Exact),
    scene("blur", "5x5 blur of a storage image", filters::blur, PIXELS),
    scene("sobel", "edges, from a tile with a halo", filters::sobel, PIXELS),
    scene("single", "workgroups of one invocation", small::single_invocations, Agreement::Exact),
    scene("chain", "1,000 small dependent dispatches", small::chain, Agreement::Exact),
    Scene { needs: NARROW, ..scene("half", "512x512 products in f16", narrow::halves, Agreement::Exact) },
    Scene {
        needs: NARROW,
        ..scene("quantised", "2,048 rows of 4 and 8 bits", narrow::quantised, Agreement::Exact)
    },
    Scene {
        needs: ATOMICS,
        ..scene("scatter", "128K particles, float atomics", scatter::prepare, Agreement::Exact)
    },
];

/// Small integers, which keep every sum exact, fused or not.
fn whole_numbers(gpu: &Gpu, seed: u64, count: u32) -> Buffer<'_> {
    let mut random = fastrand::Rng::with_seed(seed);
    gpu.buffer(&(0..count).map(|_| f32::from(random.i8(..))).collect::<Vec<_>>())
}

/// One dispatch over buffers, of which the last takes the result. The push constant is `n`.
fn over_buffers<'g>(
    gpu: &'g Gpu,
    source: &str,
    buffers: &[Buffer<'g>],
    n: u32,
    groups: [u32; 2],
) -> Workload<'g> {
    let bindings: Vec<Binding> = buffers.iter().copied().map(Binding::Storage).collect();
    let source = format!("layout(push_constant) uniform Size {{ uint n; }};\n{source}");
    let frame = gpu.record(|cmd| {
        cmd.bind(&gpu.compute(&Stage::Compute.glsl(&source), &bindings));
        cmd.push(0, &n);
        cmd.dispatch([groups[0], groups[1], 1]);
    });
    Workload { frame, output: Output::Buffer(buffers[buffers.len() - 1]) }
}

/// Clears the last buffer, which takes the result. Then runs each shader in turn, `rounds` times.
fn in_turn<'g>(
    gpu: &'g Gpu,
    sources: &[&str],
    buffers: &[Buffer<'g>],
    n: u32,
    groups: [u32; 2],
    rounds: u32,
) -> Workload<'g> {
    let (bindings, result): (Vec<_>, _) =
        (buffers.iter().copied().map(Binding::Storage).collect(), buffers[buffers.len() - 1]);
    let compile = |source: &&str| {
        let extensions = ["EXT_shader_explicit_arithmetic_types", "EXT_shader_atomic_float"];
        let source = format!("layout(push_constant) uniform Size {{ uint n; }};\n{source}");
        gpu.compute(&Stage::Compute.modern_glsl(&extensions, &source), &bindings)
    };
    let pipelines: Vec<_> = sources.iter().map(compile).collect();
    let frame = gpu.record(|cmd| {
        cmd.fill(&result, 0..result.size as u64, 0);
        for pipeline in (0..rounds).flat_map(|_| &pipelines) {
            cmd.bind(pipeline);
            cmd.push(0, &n);
            cmd.dispatch([groups[0], groups[1], 1]);
        }
    });
    Workload { frame, output: Output::Buffer(result) }
}
