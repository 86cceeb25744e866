//! Large arrays and structures are values: a copy keeps what it had, however late it is read and whatever it costs.

use crate::common::*;

const WORDS: u32 = 300;

fn counting(count: u32) -> Vec<u32> {
    (0..count).collect()
}

/// Runs one invocation over two descriptors of one buffer, which holds two `Block`s of counting numbers and a result.
/// glslang copies between layouts part by part for Vulkan 1.0, and at once for Vulkan 1.3.
fn result_of(functions: &str, body: &str) -> u32 {
    let source = format!(
        "layout(local_size_x = 1) in;
        struct Block {{ uint w[{WORDS}]; }};
        layout(binding = 0) buffer Data {{ Block a, b; uint result; }};
        layout(binding = 1) readonly buffer View {{ uint zero; Block shifted; }};
        {functions}
        void main() {{ uint n = zero + 7; {body} }}"
    );
    let gpu = Gpu::open();
    let [old, new] = [Stage::Compute.glsl(&source), Stage::Compute.modern_glsl(&[], &source)].map(|shader| {
        let buffer = gpu.buffer(&counting(2 * WORDS + 1));
        gpu.compute(&shader, &[Binding::Storage(buffer); 2]).run([1; 3]);
        buffer.read::<u32>()[2 * WORDS as usize]
    });
    assert_eq!(old, new);
    new
}

#[test]
fn a_copy_keeps_its_value_when_its_source_changes() {
    assert_eq!(result_of("", "Block c = a; a.w[7] = 0; result = c.w[n];"), 7);
    assert_eq!(result_of("", "Block c = shifted; a.w[8] = 0; result = c.w[n];"), 8);
    assert_eq!(result_of("", "Block c = a; c.w[n] = 50; Block d = c; c.w[n] = 60; result = d.w[7];"), 50);
    assert_eq!(result_of("uint f(Block p, uint i) { a.w[i] = 0; return p.w[i]; }", "result = f(a, n);"), 7);
    let repeated =
        "Block c = a; uint sum = 0; for (uint k = 0; k < n; k++) { sum += c.w[n]; a.w[n]++; } result = sum;";
    assert_eq!(result_of("", repeated), 49);
}

#[test]
fn a_source_keeps_its_value_when_its_copy_changes() {
    let function = "uint f(Block p, uint i) { p.w[i] += 100; return p.w[7]; }";
    assert_eq!(result_of(function, "result = f(a, n) + f(a, n) + a.w[n];"), 221);
}

#[test]
fn a_variable_holds_what_it_was_given_last() {
    assert_eq!(
        result_of("", "Block c = a; uint first = c.w[n]; c = b; result = first + c.w[n];"),
        WORDS + 14
    );
    assert_eq!(result_of("", "Block c = a; if (n == 8) c = b; result = c.w[n];"), 7);
    let carried =
        "Block c = a; uint sum = 0; for (uint k = 0; k < n; k++) { sum += c.w[0]; c = b; } result = sum;";
    assert_eq!(result_of("", carried), 6 * WORDS);
    assert_eq!(
        result_of("Block f(uint i) { if (i == 7) return a; return b; }", "result = f(n).w[n] + f(0).w[1];"),
        WORDS + 8
    );
}

#[test]
fn two_structures_swap() {
    assert_eq!(
        result_of("", "Block c = a; a = b; b = c; result = 1000 * a.w[n] + b.w[n];"),
        1000 * (WORDS + 7) + 7
    );
}

#[test]
fn a_copy_between_overlapping_buffers_reads_before_it_writes() {
    if !Driver::current().skips_tuff_test() {
        let write = "layout(binding = 1) buffer Shifted { uint skipped; Block target; };";
        assert_eq!(result_of(write, "target = a; result = a.w[200];"), 199);
    }
}

#[test]
fn a_structure_larger_than_any_variable_is_copied() {
    const HUGE: u32 = 400_000;
    let gpu = Gpu::open();
    let (source, target) = (gpu.buffer(&counting(HUGE)), gpu.zeroed::<u32>(HUGE as usize));
    let text = format!(
        "struct Grid {{ uvec2 cells[{HUGE} / 200][100]; }};
        layout(binding = 0) buffer From {{ Grid from; }};
        layout(binding = 1) buffer To {{ Grid to; }};
        void main() {{ to = from; }}"
    );
    gpu.dispatch(&text, &[Binding::Storage(source), Binding::Storage(target)], 1);
    assert!(target.read::<u32>() == counting(HUGE));
}

#[test]
fn calls_in_turn_share_one_stack() {
    // Apart, the stacks of 100 calls would be over the limit of private memory.
    let function = "uint reverse(uint x) {
        uint stack[4096];
        for (uint k = 0; k <= x % 9; k++) stack[k * 500] = x + k;
        return stack[x % 9 * 500] + stack[0] % 2;
    }";
    let body =
        format!("for (uint turn = 0; turn < i; turn++) {{ {} }}", "data[i] = reverse(data[i]);".repeat(100));
    let expected = (0..8).map(|i| (0..100 * i).fold(i, |x, _| x + x % 9 + x % 2));
    assert_eq!(compute_over(&counting(8), 8, function, &body), expected.collect::<Vec<u32>>());
}

#[test]
fn a_read_only_buffer_may_be_the_one_that_is_written() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        for qualifier in ["", "restrict"] {
            let buffer = gpu.buffer(&(10..74).collect::<Vec<u32>>());
            let source = format!(
                "layout(local_size_x = 64) in;
                layout(binding = 0) {qualifier} readonly buffer Source {{ uint source[]; }};
                layout(binding = 1) buffer Target {{ uint target[]; }};
                void main() {{
                    uint i = gl_LocalInvocationIndex, first = source[0];
                    barrier();
                    for (uint turn = 0; turn < first; turn++) target[i] = source[i] + first;
                    target[i] = 2 * source[i];
                }}"
            );
            gpu.dispatch(&source, &[Binding::Storage(buffer); 2], 1);
            assert_eq!(buffer.read::<u32>(), (10..74).map(|x| 2 * (x + 100)).collect::<Vec<u32>>());
        }
        Vec::new()
    });
    if !Driver::current().skips_tuff_test() {
        ["auto", "interp"].into_iter().for_each(|engine| _ = child.run(&[("TUFF_EXEC", engine)]));
    }
}
