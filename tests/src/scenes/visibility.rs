//! Two ways in which engines find what is visible: a depth pre-pass, and occlusion queries.

use super::mesh::{Torus, placed, scatter, surface};
use super::pbr::LIGHTING;
use super::{Output, PROJECT, Scale, Workload, wavy_texture};
use crate::{Commands, Gpu, Pass, Pipeline, vk};

const COLORS: [&str; 3] = [
    "vec4(lit(position, normalize(normal), texture(picture, uv).rgb, 0.5, 0.1), 1)",
    "texture(picture, uv * 0.3) * (0.3 + abs(normal.y))",
    "vec4(normal * 0.5 + 0.5, 1)",
];

fn materials<'g>(gpu: &'g Gpu, pass: &Pass<'g>, torus: &Torus, compare: vk::CompareOp) -> [Pipeline<'g>; 3] {
    let bindings = [wavy_texture(gpu, 256, None)];
    COLORS.map(|color| {
        let shader = surface(&format!(
            "{LIGHTING}
            layout(binding = 0) uniform sampler2D picture;
            void main() {{ color = {color}; }}"
        ));
        let shaders = [placed(&format!("invariant gl_Position;\n{PROJECT}")), shader];
        let mut state = torus.state(&shaders, &bindings).with_depth(compare);
        state.depth_stencil.depth_write_enable = (compare != vk::CompareOp::EQUAL).into();
        pass.pipeline(&state)
    })
}

fn draw(cmd: &Commands, pipeline: &Pipeline, torus: &Torus, object: &[f32; 8]) {
    cmd.bind(pipeline);
    cmd.push(0, object);
    cmd.draw_bound_indices(torus.indices.len(), 0);
}

pub fn prepass(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (torus, image, objects) = (Torus::new(gpu, 32, 16), scale.color(gpu, 1), scatter(96, 0.6));
    let pass = gpu.pass(&[scale.depth(gpu, 1), image]);
    let (shaders, no_color) = ([placed(&format!("invariant gl_Position;\n{PROJECT}"))], [Default::default()]);
    let depth_only = pass.pipeline(&crate::Graphics { blend: &no_color, ..torus.state(&shaders, &[]) });
    let materials = materials(gpu, &pass, &torus, vk::CompareOp::EQUAL);
    let frame = gpu.record(|cmd| {
        cmd.bind_indices(&torus.indices);
        cmd.render(&pass, || {
            objects.iter().for_each(|object| draw(cmd, &depth_only, &torus, object));
            for (object, material) in objects.iter().zip(materials.iter().cycle()) {
                draw(cmd, material, &torus, object);
            }
        });
    });
    Workload { frame, output: Output::Image(image.image) }
}

pub fn queries(gpu: &Gpu, scale: Scale) -> Workload<'_> {
    let (torus, image, count) = (Torus::new(gpu, 8, 4), scale.color(gpu, 1), scale.length(1000));
    let pass = gpu.pass(&[scale.depth(gpu, 1), image]);
    let materials = materials(gpu, &pass, &torus, vk::CompareOp::LESS);
    let (queries, counts) = (gpu.queries(vk::QueryType::OCCLUSION, count), gpu.zeroed::<u64>(count as usize));
    let frame = gpu.record(|cmd| {
        cmd.reset_queries(&queries);
        cmd.bind_indices(&torus.indices);
        cmd.render(&pass, || {
            for ((object, material), index) in
                scatter(count, 0.1).iter().zip(materials.iter().cycle()).zip(0..)
            {
                cmd.query(&queries, index, || draw(cmd, material, &torus, object));
            }
        });
        cmd.copy_query_results(&queries, &counts, vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
    });
    Workload { frame, output: Output::Image(image.image) }
}
