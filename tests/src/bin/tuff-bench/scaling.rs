//! How Tuff's time changes with a second worker, and with ten times the work, and how much of it is serial.

use std::process::Output;

use serde_json::Value;
use tuff_tests::scenes::Scene;
use tuff_tests::{Driver, Gpu, Graphics, ImageDesc, Recording, Stage, vk};

use crate::measure::{frame_times, median};

const ROUNDS: usize = 5;

/// A frame of a grid of lit quads.
#[derive(Clone, Copy)]
struct Load {
    quads: [u32; 2],
    draws: u32,
    size: [u32; 2],
    lights: u32,
}

const PLAIN: Load = Load { quads: [10, 10], draws: 1, size: [1280, 720], lights: 1 };
/// What grows is nearly all the work, so that no fixed cost hides its growth.
const FEW_PIXELS: Load = Load { size: [320, 180], ..PLAIN };
const GROWTHS: [(&str, [Load; 2]); 4] = [
    ("triangles", [Load { quads: [500, 200], ..FEW_PIXELS }, Load { quads: [2000, 500], ..FEW_PIXELS }]),
    (
        "draws",
        [
            Load { quads: [100, 50], draws: 5000, ..FEW_PIXELS },
            Load { quads: [250, 200], draws: 50_000, ..FEW_PIXELS },
        ],
    ),
    ("pixels", [PLAIN, Load { size: [3200, 2880], ..PLAIN }]),
    ("shader length", [Load { lights: 16, ..FEW_PIXELS }, Load { lights: 160, ..FEW_PIXELS }]),
];

fn frame(
    gpu: &Gpu,
    Load { quads: [columns, rows], draws, size: [width, height], lights }: Load,
) -> Recording<'_> {
    let vertex = Stage::Vertex.glsl(&format!(
        "layout(push_constant) uniform Push {{ float height; }};
        layout(location = 0) out vec3 place;
        void main() {{
            place = vec3(vec2(gl_VertexIndex % ({columns} + 1), gl_VertexIndex / ({columns} + 1)) / vec2({columns}, {rows}), height);
            gl_Position = vec4(place.xy * 2 - 1, 0, 1);
        }}"
    ));
    let sum: String = (0..lights)
        .map(|light| format!("color += normalize(vec3({light}, 1, 2) - place).xyzz / {lights};"))
        .collect();
    let fragment = Stage::Fragment.glsl(&format!(
        "layout(location = 0) in vec3 place; layout(location = 0) out vec4 color; void main() {{ color = vec4(0); {sum} }}"
    ));
    let corners = [0, 1, columns + 1, columns + 1, 1, columns + 2];
    let indices: Vec<u32> =
        (0..columns * rows).flat_map(|quad| corners.map(|at| quad + quad / columns + at)).collect();
    let pass =
        gpu.pass(&[gpu.image(ImageDesc::new(vk::Format::R8G8B8A8_UNORM, width, height)).cleared([0.0; 4])]);
    gpu.record(|cmd| {
        cmd.bind(&pass.pipeline(&Graphics::new(&[vertex, fragment])));
        cmd.bind_indices(&indices);
        cmd.render(&pass, || {
            for quad in 0..draws {
                cmd.push(0, &(quad as f32 / draws as f32));
                cmd.draw_bound_indices(indices.len() / draws as usize, (quad + quad / columns) as i32);
            }
        });
    })
}

/// The medians of two measurements that take turns.
fn in_turn(measure: impl Fn(usize) -> f64) -> [f64; 2] {
    let rounds = [(); ROUNDS].map(|()| [0, 1].map(&measure));
    [0, 1].map(|which| median(&rounds.map(|round| round[which])))
}

fn run_with(settings: &[(&str, &str)], scene: &Scene, seconds: f64) -> Output {
    let mut command = Driver::tuff().command(std::env::current_exe().expect("the program has a path"));
    command.envs(settings.iter().copied()).args(["run", scene.name, "--seconds", &seconds.to_string()]);
    command.output().expect("it starts")
}

fn time_with(workers: &str, scene: &Scene, seconds: f64) -> f64 {
    let output = run_with(&[("TUFF_THREADS", workers)], scene, seconds);
    let report: Value = serde_json::from_slice(&output.stdout).expect("a run prints JSON");
    report["ms"].as_f64().expect("Tuff runs every scene")
}

/// The share of the GPU's time in which only one of two workers had work. The earlier half of the slices is left out,
/// since they upload and compile.
fn serial_share(scene: &Scene, seconds: f64) -> f64 {
    let output = run_with(&[("TUFF_THREADS", "2"), ("TUFF_LOG", "sched=debug")], scene, seconds);
    let log = String::from_utf8_lossy(&output.stderr);
    let [serial, whole] = [" serial=", " microseconds="].map(|field| {
        let slices = log.lines().filter(|line| line.contains("a slice has run"));
        let values: Vec<f64> =
            slices.filter_map(|line| line.split_once(field)?.1.split(' ').next()?.parse().ok()).collect();
        values[values.len() / 2..].iter().sum::<f64>()
    });
    serial / whole
}

/// With no names, it measures every scene, and the growth.
pub fn run(names: &[String], seconds: f64) {
    println!("{:14} {:>10} {:>10} {:>15} {:>7}", "scene", "1 worker", "2 workers", "", "serial");
    let is_wanted = |scene: &&Scene| names.iter().any(|name| name == scene.name) || names.is_empty();
    for scene in Scene::all().filter(is_wanted) {
        let [one, two] = in_turn(|which| time_with(["1", "2"][which], scene, seconds));
        let serial = 100.0 * median(&[(); 3].map(|()| serial_share(scene, seconds)));
        println!("{:14} {one:7.2} ms {two:7.2} ms {:6.2}x as fast {serial:6.1}%", scene.name, one / two);
    }
    if !names.is_empty() {
        return;
    }
    println!("\n{:14} {:>10} {:>10}", "growth", "once", "ten times");
    for (name, loads) in GROWTHS {
        let gpu = Gpu::open();
        let frames = loads.map(|load| frame(&gpu, load));
        let [once, tenfold] = in_turn(|which| median(&frame_times(&frames[which], seconds).0));
        println!("{name:14} {once:7.2} ms {tenfold:7.2} ms {:6.2}x as long", tenfold / once);
    }
}
