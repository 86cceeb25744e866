//! What the ray scenes trace: tori above a floor, with y up.

use std::ops::Range;

use crate::scenes::Scale;
use crate::scenes::mesh::torus_mesh;
use crate::{Binding, Gpu, IDENTITY, Instance, Shapes, Structure};

pub const MATERIALS: u32 = 16;

#[derive(Default)]
pub struct World {
    /// A position and a normal each.
    pub vertices: Vec<[[f32; 3]; 2]>,
    pub triangles: Vec<[u32; 3]>,
    /// Ranges of `triangles`.
    pub meshes: Vec<Range<u32>>,
    /// A mesh and its transform each.
    pub instances: Vec<(usize, [[f32; 4]; 3])>,
}

/// Places for `side` by `side` tori, each turned at random, that fill the same patch of the floor.
fn places(side: u32) -> impl Iterator<Item = [[f32; 4]; 3]> {
    let (mut random, step) = (fastrand::Rng::with_seed(5), 10.0 / side as f32);
    (0..side * side).map(move |index| {
        let [(s, c), (t, d)] = [(); 2].map(|()| (6.3 * random.f32()).sin_cos());
        let [x, z] = [index % side, index / side].map(|cell| (cell as f32 + 0.5) * step - 5.0);
        let (k, y) = (0.33 * step, step * (0.5 + random.f32()));
        [[k * c, k * s * t, k * s * d, x], [0.0, k * d, -k * t, y], [-k * s, k * c * t, k * c * d, z]]
    })
}

impl World {
    /// One mesh of 200,000 triangles.
    pub fn merged(scale: Scale) -> World {
        let (mut world, torus) = (World::default(), torus_mesh(scale.length(100), scale.length(40)));
        places(5).for_each(|place| world.add(&torus, place));
        world.add_floor();
        world.instances.push((0, IDENTITY));
        world
    }

    /// 2,500 instances of three meshes, with 13 million triangles between them.
    pub fn instanced(scale: Scale) -> World {
        let mut world = World::default();
        world.add_floor();
        for rings in [40, 80, 112] {
            world.add(&torus_mesh(scale.length(rings), scale.length(rings * 2 / 5)), IDENTITY);
            world.end_mesh();
        }
        world.instances = vec![(0, IDENTITY)];
        world.instances.extend((1..4).cycle().zip(places(scale.length(50))));
        world
    }

    fn add(&mut self, (vertices, indices): &(Vec<[[f32; 3]; 2]>, Vec<u32>), transform: [[f32; 4]; 3]) {
        let first = self.vertices.len() as u32;
        let apply =
            |[x, y, z]: [f32; 3], w| transform.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3] * w);
        self.vertices
            .extend(vertices.iter().map(|&[position, normal]| [apply(position, 1.0), apply(normal, 0.0)]));
        self.triangles
            .extend(indices.as_chunks::<3>().0.iter().map(|corners| corners.map(|index| first + index)));
    }

    /// It ends a mesh.
    fn add_floor(&mut self) {
        let corners =
            [[-9.0, -9.0], [9.0, -9.0], [-9.0, 9.0], [9.0, 9.0]].map(|[x, z]| [[x, 0.0, z], [0.0, 1.0, 0.0]]);
        self.add(&(corners.to_vec(), vec![0, 1, 2, 2, 1, 3]), IDENTITY);
        self.end_mesh();
    }

    fn end_mesh(&mut self) {
        self.meshes.push(self.meshes.last().map_or(0, |last| last.end)..self.triangles.len() as u32);
    }

    /// Gives its meshes, and bindings for the top level, the vertices and the triangles. An instance's custom index
    /// is its first triangle.
    pub(super) fn build<'g>(&self, gpu: &'g Gpu) -> (Vec<Structure<'g>>, Vec<Binding<'g>>) {
        let (vertices, triangles) = (gpu.buffer(&self.vertices), gpu.buffer(&self.triangles));
        let build =
            |mesh: &Range<u32>| gpu.structure(&[Shapes::triangles(vertices, 24, triangles, mesh.clone())]);
        let meshes: Vec<_> = self.meshes.iter().map(build).collect();
        let instance = |(&(mesh, transform), index): (&(usize, _), u32)| Instance {
            index_and_mask: 0xff << 24 | self.meshes[mesh].start,
            group_and_flags: index * 7 % MATERIALS,
            ..meshes[mesh].placed(transform)
        };
        let scene = gpu.scene(&self.instances.iter().zip(0..).map(instance).collect::<Vec<_>>());
        (meshes, vec![scene.binding(), Binding::Storage(vertices), Binding::Storage(triangles)])
    }
}
