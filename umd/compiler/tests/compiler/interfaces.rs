//! Locations, components and built-ins become the slots that the Vulkan specification's rules give.

use tuff_isa::shader::{SlotSet, slot};

use super::*;

fn slots(set: SlotSet) -> Vec<u8> {
    set.iter().collect()
}

#[test]
fn only_what_is_read_or_written_is_declared() {
    let shader = compile(
        Stage::Vertex,
        "layout(location = 1) in vec4 position;
        layout(location = 2) in vec4 unused;
        layout(location = 3, component = 2) out vec2 pair[2];
        layout(location = 6) out Block { dvec3 wide; float after; };
        void main() { gl_Position.x = position.z; pair[1].y = 1; wide.z = 1; after = 1; }",
    );
    assert_eq!(slots(shader.inputs), [6]);
    assert_eq!(slots(shader.outputs), [19, 28, 29, 32, slot::POSITION]);
}

#[test]
fn a_dynamic_index_declares_all_that_it_may_reach() {
    let shader = compile(
        Stage::TessControl,
        "layout(vertices = 3) out;
        layout(location = 0) in float given[][2];
        layout(location = 2) patch out float shared_value;
        void main() { shared_value = given[0][gl_InvocationID]; gl_TessLevelInner[gl_InvocationID] = 1; }",
    );
    assert_eq!((slots(shader.inputs), shader.tess.output_vertices), (vec![0, 4], 3));
    assert_eq!(slots(shader.patch_outputs), [8, slot::TESS_LEVEL_INNER, slot::TESS_LEVEL_INNER + 1]);
}

#[test]
fn captures_follow_offsets_and_streams() {
    let shader = compile(
        Stage::Geometry,
        "layout(points) in;
        layout(points, max_vertices = 1) out;
        layout(location = 0, stream = 1, xfb_buffer = 2, xfb_stride = 32) out Block {
            layout(xfb_offset = 4) vec2 pair;
            float skipped;
            layout(xfb_offset = 16) double wide;
        };
        void main() { pair = vec2(1); EmitStreamVertex(1); }",
    );
    let captures: Vec<_> =
        shader.captures.iter().map(|it| (it.slot, it.stream, it.buffer, it.offset)).collect();
    assert_eq!(captures, [(0, 1, 2, 4), (1, 1, 2, 8), (8, 1, 2, 16), (9, 1, 2, 20)]);
    assert_eq!(shader.capture_strides, [0, 0, 32, 0]);
}

#[test]
fn the_second_source_has_its_own_slots_and_a_sample_input_asks_for_sample_shading() {
    let shader = compile(
        Stage::Fragment,
        "layout(location = 0) sample in float unused;
        layout(location = 0, index = 1) out float factor;
        void main() { factor = 1; }",
    );
    assert_eq!((slots(shader.outputs), shader.fragment.is_per_sample), (vec![slot::SECOND_SOURCE], true));
}
