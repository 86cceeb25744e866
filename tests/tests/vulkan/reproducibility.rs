//! Results are the same bytes for any number of threads, either engine and either render mode.

use tuff_tests::scenes::{Scale, Scene};

use crate::common::*;

const SETTINGS: [&[(&str, &str)]; 5] = [
    &[("TUFF_THREADS", "2")],
    &[("TUFF_THREADS", "5")],
    &[("TUFF_EXEC", "interp")],
    &[("TUFF_RENDER", "immediate"), ("TUFF_THREADS", "1")],
    &[("TUFF_RENDER", "immediate"), ("TUFF_THREADS", "5"), ("TUFF_EXEC", "interp")],
];

fn assert_reproducible(name: &str) {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let workload = (Scene::named(name).unwrap().prepare)(&gpu, Scale::Small);
        workload.frame.run();
        workload.result()
    });
    let first = child.run(&[("TUFF_THREADS", "1")]).result;
    let distinct: std::collections::HashSet<_> = first.chunks(4).collect();
    assert!(distinct.len() > 100, "the scene shows too little to compare");
    for settings in SETTINGS {
        let other = child.run(settings).result;
        let differing = first.iter().zip(&other).filter(|(a, b)| a != b).count();
        assert!(other == first, "{differing} bytes differ with {settings:?}");
    }
}

#[test]
fn blended_layers() {
    assert_reproducible("layers");
}

#[test]
fn lit_mesh() {
    assert_reproducible("mesh");
}

#[test]
fn matrix_product() {
    assert_reproducible("matmul");
}

#[test]
fn displaced_terrain() {
    assert_reproducible("terrain");
}

#[test]
fn geometry_shader_sprites() {
    assert_reproducible("sprites");
}

#[test]
fn multisampled_mesh() {
    assert_reproducible("msaa");
}

#[test]
fn anisotropic_ground() {
    assert_reproducible("ground");
}
