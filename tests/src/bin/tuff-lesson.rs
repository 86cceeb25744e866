//! Small frames that each show one habit of GPUs. `docs/lessons.md` walks through them.

use std::ffi::CStr;

use clap::{Parser, ValueEnum};
use tuff_tests::{Binding, Commands, Gpu, Graphics, ImageDesc, Pass, Picture, Shader, Stage, blending, vk};

/// Draws one small frame, for `tuff profile` or `tuff explain` to look at.
#[derive(Parser)]
struct Arguments {
    lesson: Lesson,
}

#[derive(Clone, Copy, ValueEnum)]
enum Lesson {
    TextureCache,
    VertexOrder,
    DrawOrder,
    Divergence,
    Registers,
    Traffic,
    WrongPixel,
}

const SIDE: u32 = 256;
const COLOR: vk::Format = vk::Format::R8G8B8A8_UNORM;
const SHEETS: u32 = 8;
/// The quads along each side of a mesh, and the width of the columns that a good order goes down.
const MESH_SIDE: u32 = 128;
const COLUMN_WIDTH: u32 = 16;

fn main() {
    let (Arguments { lesson }, gpu) = (Arguments::parse(), Gpu::open());
    gpu.run(|cmd| match lesson {
        Lesson::TextureCache => texture_cache(&gpu, cmd),
        Lesson::VertexOrder => vertex_order(&gpu, cmd),
        Lesson::DrawOrder => draw_order(&gpu, cmd),
        Lesson::Divergence => divergence(&gpu, cmd),
        Lesson::Registers => registers(&gpu, cmd),
        Lesson::Traffic => traffic(&gpu, cmd),
        Lesson::WrongPixel => wrong_pixel(&gpu, cmd),
    });
}

fn canvas(gpu: &Gpu) -> Pass<'_> {
    let depth = gpu.image(ImageDesc::new(vk::Format::D32_SFLOAT, SIDE, SIDE)).cleared_depth(1.0, 0);
    gpu.pass(&[gpu.image(ImageDesc::new(COLOR, SIDE, SIDE)).cleared([0.0; 4]), depth.discarded()])
}

fn fragment(declarations: &str, body: &str) -> Shader {
    let interface = "layout(location = 0) in vec3 place; layout(location = 0) out vec4 color;";
    Stage::Fragment.modern_glsl(&[], &format!("{interface} {declarations}\nvoid main() {{\n{body}\n}}"))
}

/// A pass of its own, under a label.
fn pass(gpu: &Gpu, cmd: &Commands, label: &CStr, state: &Graphics, draw: impl FnOnce()) {
    let pass = canvas(gpu);
    cmd.bind(&pass.pipeline(state));
    cmd.region(label, || cmd.render(&pass, draw));
}

fn texture_cache(gpu: &Gpu, cmd: &Commands) {
    let texels = Picture::from_fn(4 * SIDE, 4 * SIDE, |x, y| [x as u8, y as u8, (x ^ y) as u8, 255]).texels;
    let image = gpu.image_with(ImageDesc::new(COLOR, 4 * SIDE, 4 * SIDE), &texels);
    let sampler = gpu.sampler(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT, |info| info);
    let cover = Stage::Vertex.glsl(
        "layout(location = 0) out vec3 place;
        void main() {
            place = vec3(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0) * 2;
            gl_Position = vec4(place.xy * 2 - 1, 0, 1);
        }",
    );
    for (label, scale) in [(c"1:1", 0.25), (c"minified", 1.0)] {
        let sample = format!("color = texture(picture, place.xy * {scale} + 0.5 / {});", 4 * SIDE);
        let shaders = [cover.clone(), fragment("layout(binding = 0) uniform sampler2D picture;", &sample)];
        let state =
            Graphics { bindings: &[Binding::Texture(image.view(), sampler)], ..Graphics::new(&shaders) };
        pass(gpu, cmd, label, &state, || cmd.draw(0..3));
    }
}

/// A grid of `side` by `side` quads over the canvas, and its triangles in a good order.
fn mesh(side: u32) -> ([Shader; 2], Vec<[u32; 3]>) {
    let row = side + 1;
    let vertex = Stage::Vertex.glsl(&format!(
        "layout(location = 0) out vec3 place;
        void main() {{
            place = vec3(gl_VertexIndex % {row}, gl_VertexIndex / {row}, {side}) / {side};
            gl_Position = vec4(place.xy * 2 - 1, 0, 1);
        }}"
    ));
    let firsts = (0..side * side).map(|quad| {
        let (column, within) = (quad / (side * COLUMN_WIDTH), quad % (side * COLUMN_WIDTH));
        within / COLUMN_WIDTH * row + column * COLUMN_WIDTH + within % COLUMN_WIDTH
    });
    let triangles = firsts.flat_map(|at| [[at, at + 1, at + row], [at + row, at + 1, at + row + 1]]);
    ([vertex, fragment("", "color = vec4(place, 1);")], triangles.collect())
}

fn vertex_order(gpu: &Gpu, cmd: &Commands) {
    let (shaders, mut triangles) = mesh(MESH_SIDE);
    let state = Graphics::new(&shaders);
    pass(gpu, cmd, c"good order", &state, || cmd.draw_indexed(triangles.as_flattened(), 0));
    fastrand::Rng::with_seed(1).shuffle(&mut triangles);
    pass(gpu, cmd, c"shuffled", &state, || cmd.draw_indexed(triangles.as_flattened(), 0));
}

/// Squares about the centre: the nearest is half as wide as the canvas, and each further one a sixteenth wider.
fn sheets(is_back_first: bool) -> Shader {
    Stage::Vertex.glsl(&format!(
        "layout(location = 0) out vec3 place;
        void main() {{
            float far = {is_back_first} ? {SHEETS} - 1 - gl_InstanceIndex : gl_InstanceIndex;
            place = vec3(gl_VertexIndex & 1, gl_VertexIndex >> 1, far / {SHEETS});
            gl_Position = vec4((place.xy * 2 - 1) * (0.5 + far / 16), place.z, 1);
        }}"
    ))
}

fn strips(shaders: &[Shader]) -> Graphics<'_> {
    let state = Graphics { topology: vk::PrimitiveTopology::TRIANGLE_STRIP, ..Graphics::new(shaders) };
    state.with_depth(vk::CompareOp::LESS)
}

fn draw_order(gpu: &Gpu, cmd: &Commands) {
    let (opaque, cut_out) = ("color = vec4(place, 1);", "if (place.z > 1) discard;\ncolor = vec4(place, 1);");
    for (label, is_back_first, body) in [
        (c"front to back", false, cut_out),
        (c"back to front", true, cut_out),
        (c"back to front <opaque>", true, opaque),
    ] {
        let shaders = [sheets(is_back_first), fragment("", body)];
        pass(gpu, cmd, label, &strips(&shaders), || cmd.draw_instanced(0..4, 0..SHEETS));
    }
}

fn dispatch(gpu: &Gpu, cmd: &Commands, label: &CStr, body: &str) {
    let source = format!(
        "layout(local_size_x = 64) in; layout(binding = 0) buffer Data {{ float data[]; }};
void main() {{ uint i = gl_GlobalInvocationID.x; float x = data[i];
{body}
data[i] = x; }}"
    );
    let bindings = [Binding::Storage(gpu.zeroed::<f32>(1 << 17))];
    cmd.bind(&gpu.compute(&Stage::Compute.modern_glsl(&[], &source), &bindings));
    cmd.region(label, || cmd.dispatch([16, 1, 1]));
}

fn divergence(gpu: &Gpu, cmd: &Commands) {
    for (label, run) in [(c"by lane", 1), (c"by 8 lanes", 8), (c"by 32 lanes", 32)] {
        let body = format!(
            "if (i / {run} % 2 == 0)
    for (int turn = 0; turn < 100; turn++) x = sin(x + 1);
else
    for (int turn = 0; turn < 100; turn++) x = sin(x + 2);"
        );
        dispatch(gpu, cmd, label, &body);
    }
}

fn registers(gpu: &Gpu, cmd: &Commands) {
    for (label, count) in [(c"8 sums", 8), (c"120 sums", 120)] {
        let each =
            |text: &str| -> String { (0..count).map(|sum| text.replace('#', &sum.to_string())).collect() };
        let body = format!(
            "{}\nfor (uint turn = 1; turn < 100; turn++) {{ float y = data[i + 1024 * turn]; {} }}\n{}",
            each("float s# = x + #; "),
            each("s# = s# * y + 1; "),
            each("x += s#; ")
        );
        dispatch(gpu, cmd, label, &body);
    }
}

fn traffic(gpu: &Gpu, cmd: &Commands) {
    let shaders = [sheets(true), fragment("", "color = vec4(place, 0.5);")];
    let blend = [blending(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA)];
    let state = Graphics { blend: &blend, ..strips(&shaders) };
    pass(gpu, cmd, c"overdraw", &state, || cmd.draw_instanced(0..4, 0..SHEETS));
    let (shaders, triangles) = mesh(SIDE);
    pass(gpu, cmd, c"dense", &Graphics::new(&shaders), || cmd.draw_indexed(triangles.as_flattened(), 0));
}

/// A lit ball whose shaded side comes out black, and not dimly red. `docs/explain.md` finds out why.
fn wrong_pixel(gpu: &Gpu, cmd: &Commands) {
    let ball = "layout(location = 0) in vec3 place; layout(location = 0) out vec4 color;
float diffuse(vec3 normal) {
    return dot(normal, vec3(-0.8, 0, 0.6));
}
void main() {
    vec2 at = place.xy * 2 - 1;
    if (dot(at, at) > 1) discard;
    vec3 normal = vec3(at, sqrt(1 - dot(at, at)));
    float light = 0.2 + diffuse(normal);
    color = vec4(light, 0, 0, 1);
}";
    let ([vertex, _], _) = mesh(1);
    let shaders = [vertex, Stage::Fragment.modern_glsl(&[], ball)];
    let state = Graphics { topology: vk::PrimitiveTopology::TRIANGLE_STRIP, ..Graphics::new(&shaders) };
    pass(gpu, cmd, c"ball", &state, || cmd.draw(0..4));
}
