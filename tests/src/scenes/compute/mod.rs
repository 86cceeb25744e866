//! The compute workloads, with two shaders of each kind.

mod filters;
mod matmul;
mod nbody;
mod saxpy;
mod sums;

use super::{Agreement, Output, Scale, Scene, Workload};
use crate::{Binding, Buffer, Gpu, Stage};

const fn scene(
    name: &'static str,
    about: &'static str,
    prepare: fn(&Gpu, Scale) -> Workload<'_>,
    agreement: Agreement,
) -> Scene {
    Scene { name, about, needs: None, prepare, agreement }
}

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
