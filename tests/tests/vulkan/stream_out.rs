//! Transform feedback: what is captured, in which order, and how it is counted.

use crate::common::*;

const UNTOUCHED: u32 = u32::MAX;
const STREAM_QUERY: vk::QueryType = vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT;

/// Captures each vertex's index in the middle of three words.
fn capturing_indices() -> [Shader; 1] {
    let source = "layout(location = 0, xfb_buffer = 0, xfb_offset = 4, xfb_stride = 12) out uint index;
        void main() { index = gl_VertexIndex; gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }";
    [Stage::Vertex.glsl(source)]
}

fn capture(gpu: &Gpu, shaders: &[Shader], topology: PrimitiveTopology, record: impl FnOnce(&Commands)) {
    let mut state = Graphics { topology, ..Graphics::new(shaders) };
    state.raster.rasterizer_discard_enable = vk::TRUE;
    gpu.canvas(8, 8).draw(&state, record).assert_eq(|_, _| CLEAR);
}

fn records(indices: impl IntoIterator<Item = u32>) -> Vec<[u32; 3]> {
    indices.into_iter().map(|index| [UNTOUCHED, index, UNTOUCHED]).collect()
}

#[test]
fn a_long_strip_is_captured_as_separate_lines_in_order() {
    const LINES: u32 = 20_000;
    let gpu = Gpu::open();
    let buffer = gpu.buffer(&vec![[UNTOUCHED; 3]; 2 * LINES as usize]);
    capture(&gpu, &capturing_indices(), PrimitiveTopology::LINE_STRIP, |cmd| {
        cmd.stream_out(&[buffer], None, || cmd.draw(0..LINES + 1))
    });
    assert!(buffer.read::<[u32; 3]>() == records((0..LINES).flat_map(|line| [line, line + 1])));
}

#[test]
fn a_full_buffer_takes_whole_primitives_and_the_query_counts_the_rest() {
    let gpu = Gpu::open();
    let (buffer, queries) = (gpu.buffer(&[[UNTOUCHED; 3]; 8]), gpu.queries(STREAM_QUERY, 1));
    capture(&gpu, &capturing_indices(), PrimitiveTopology::TRIANGLE_LIST, |cmd| {
        cmd.query_stream(&queries, 0, 0, || cmd.stream_out(&[buffer], None, || cmd.draw(0..15)));
    });
    assert_eq!(buffer.read::<[u32; 3]>(), records((0..6).chain([UNTOUCHED; 2])));
    assert_eq!(queries.results(), Some(vec![[2, 5]]));
}

#[test]
fn a_counter_resumes_the_capture_and_sizes_a_later_draw() {
    let gpu = Gpu::open();
    let [first, second] = [(); 2].map(|()| gpu.buffer(&[[UNTOUCHED; 3]; 6]));
    let (shaders, counter) = (capturing_indices(), gpu.zeroed::<u32>(1));
    for vertices in [10..13, 20..22] {
        capture(&gpu, &shaders, PrimitiveTopology::POINT_LIST, |cmd| {
            cmd.stream_out(&[first], Some(&counter), || cmd.draw(vertices))
        });
    }
    assert_eq!(first.read::<[u32; 3]>(), records([10, 11, 12, 20, 21, UNTOUCHED]));
    assert_eq!(counter.read::<u32>(), [60]);
    capture(&gpu, &shaders, PrimitiveTopology::POINT_LIST, |cmd| {
        cmd.stream_out(&[second], None, || cmd.draw_captured(&counter, 12))
    });
    assert_eq!(second.read::<[u32; 3]>(), records((0..5).chain([UNTOUCHED])));
}

#[test]
fn four_streams_fill_their_own_buffers() {
    let gpu = Gpu::open();
    let for_streams =
        |line: &str| (0..4).map(|stream| line.replace('N', &stream.to_string())).collect::<String>();
    let outputs =
        for_streams("layout(location = N, stream = N, xfb_buffer = N, xfb_offset = 0) out uint outN;");
    let emits = for_streams("if (id % (N + 1) == 0) { outN = id; EmitStreamVertex(N); }");
    let geometry = format!(
        "layout(points) in; layout(points, max_vertices = 4) out; {outputs}
        void main() {{ int id = gl_PrimitiveIDIn; gl_PointSize = 1; {emits} }}"
    );
    let shaders = [Stage::Vertex.glsl("void main() {}"), Stage::Geometry.glsl(&geometry)];
    let (buffers, queries) =
        ([1, 2, 3, 4].map(|step| gpu.zeroed::<u32>(1200 / step)), gpu.queries(STREAM_QUERY, 1));
    capture(&gpu, &shaders, PrimitiveTopology::POINT_LIST, |cmd| {
        cmd.query_stream(&queries, 0, 2, || cmd.stream_out(&buffers, None, || cmd.draw(0..1200)));
    });
    for (buffer, step) in buffers.iter().zip(1..) {
        assert_eq!(buffer.read::<u32>(), (0..1200).step_by(step).collect::<Vec<_>>());
    }
    assert_eq!(queries.results(), Some(vec![[400, 400]]));
}
