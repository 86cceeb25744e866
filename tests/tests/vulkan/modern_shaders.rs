//! Demotion, stencil export, layer output, and descriptors that each invocation chooses.

use crate::common::*;

#[test]
fn a_demoted_fragment_still_serves_derivatives_but_writes_nothing() {
    let gpu = Gpu::open();
    let count = gpu.zeroed::<u32>(1);
    let source = "layout(location = 0) out vec4 color;
        layout(binding = 0) buffer B { uint count; };
        void main() {
            bool was_helper = helperInvocationEXT();
            if (int(gl_FragCoord.x) % 2 == 0) demote;
            atomicAdd(count, 1);
            color = vec4(dFdx(helperInvocationEXT() ? 7 : 10), was_helper, helperInvocationEXT(), 1);
        }";
    let shaders = [full_screen(), Stage::Fragment.modern_glsl(&["EXT_demote_to_helper_invocation"], source)];
    let picture =
        draw(&gpu, &Graphics { bindings: &[Binding::Storage(count)], ..Graphics::new(&shaders) }, 3);
    picture.assert_eq(|x, _| if x % 2 == 0 { CLEAR } else { [3.0, 0.0, 0.0, 1.0] });
    assert_eq!(count.read::<u32>(), [SIDE * SIDE / 2]);
}

#[test]
fn an_exported_stencil_reference_is_compared_and_written() {
    let gpu = Gpu::open();
    let pass = gpu.pass(&[
        square(&gpu, RGBA32F).cleared(CLEAR),
        square(&gpu, Format::D32_SFLOAT_S8_UINT).cleared_depth(1.0, 40),
    ]);
    let source = "void main() { gl_FragStencilRefARB = 0x300 + int(gl_FragCoord.x); }";
    let shaders = [full_screen(), Stage::Fragment.modern_glsl(&["ARB_shader_stencil_export"], source)];
    let face = vk::StencilOpState::default().compare_op(CompareOp::GREATER).pass_op(vk::StencilOp::REPLACE);
    let (face, mut state) = (face.compare_mask(0xff).write_mask(0xff), Graphics::new(&shaders));
    state.depth_stencil = state.depth_stencil.stencil_test_enable(true).front(face).back(face);
    pass.draw::<Color>(&state, |cmd| cmd.draw(0..3));
    let stencils: Picture<u8> = pass.attachments[1].image.read_part(0, vk::ImageAspectFlags::STENCIL);
    stencils.assert_eq(|x, _| x.max(40) as u8);
}

#[test]
fn a_vertex_shader_chooses_the_viewport() {
    let source = "void main() {
        gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
        gl_ViewportIndex = 1;
    }";
    let shaders = [Stage::Vertex.modern_glsl(&["ARB_shader_viewport_layer_array"], source), white()];
    let area = rect(16, 32, 48, 64);
    let viewports = [WHOLE.viewport(), area.viewport()];
    draw(&Gpu::open(), &Graphics { viewports: &viewports, ..Graphics::new(&shaders) }, 3)
        .assert_eq(|x, y| white_if(area.holds(x, y)));
}

#[test]
fn each_invocation_indexes_a_run_time_array_of_buffers() {
    // More than a core remembers, so that some must be looked up again.
    const BUFFERS: u32 = 300;
    let gpu = Gpu::open();
    let (tables, output) = (seeded_words(1, BUFFERS as usize, 1000), gpu.zeroed::<u32>(640));
    let source = "layout(local_size_x = 64) in;
        layout(binding = 0) buffer Out { uint results[]; };
        layout(binding = 1) buffer In { uint values[]; } tables[];
        void main() {
            uint i = gl_GlobalInvocationID.x, k = i * 7 % 300;
            results[i] = tables[nonuniformEXT(k)].values[0] + 1000 * tables[nonuniformEXT(k)].values.length();
        }";
    let shader = Stage::Compute.modern_glsl(&["EXT_nonuniform_qualifier"], source);
    for added in [0, 5] {
        let table =
            |k: u32| Binding::Storage(gpu.buffer(&vec![tables[k as usize] + added; 1 + k as usize % 3]));
        let array: Vec<Binding> = (0..BUFFERS).map(table).collect();
        gpu.compute(&shader, &[Binding::Storage(output), Binding::Array(&array)]).run([10, 1, 1]);
        let expected =
            (0..640).map(|i| i * 7 % BUFFERS).map(|k| tables[k as usize] + added + 1000 * (1 + k % 3));
        assert_eq!(output.read::<u32>(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_released_flag_brings_its_payload_to_other_workgroups() {
    let gpu = Gpu::open();
    let data = gpu.zeroed::<[u32; 3]>(4096);
    let source = "#pragma use_vulkan_memory_model
        layout(local_size_x = 8) in;
        struct Slot { uint payload, flag, seen; };
        layout(binding = 0) devicecoherent buffer B { Slot slots[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x, other = 4095 - i;
            slots[i].payload = i + 1;
            atomicStore(slots[i].flag, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
            if (atomicLoad(slots[other].flag, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 1)
                slots[i].seen = 10000 + slots[other].payload;
        }";
    gpu.compute(
        &Stage::Compute.modern_glsl(&["KHR_memory_scope_semantics"], source),
        &[Binding::Storage(data)],
    )
    .run([512, 1, 1]);
    let seen: Vec<u32> = data.read::<[u32; 3]>().into_iter().map(|slot| slot[2]).collect();
    assert!((0..4096).all(|i| seen[i] == 0 || seen[i] == 10000 + 4096 - i as u32));
    assert!(seen.iter().any(|&payload| payload != 0));
}

#[test]
fn floats_are_added_atomically_in_buffers_workgroups_and_images() {
    let gpu = Gpu::open();
    let (totals, image) =
        (gpu.zeroed::<f64>(2), gpu.image_with(ImageDesc::new(Format::R32_SFLOAT, 2, 1), &[0.0_f32, 1.0]));
    let source = "layout(local_size_x = 20) in;
        layout(binding = 0) buffer B { double total, local_total; };
        layout(binding = 1, r32f) uniform image2D halves;
        shared float sum;
        void main() {
            uint me = gl_LocalInvocationIndex;
            sum = 0;
            barrier();
            atomicAdd(total, 1e9lf + 0.25);
            atomicAdd(sum, 0.5 * me);
            imageAtomicAdd(halves, ivec2(me % 2, 0), 0.5);
            barrier();
            if (me == 0) atomicAdd(local_total, double(sum));
        }";
    let shader = Stage::Compute.modern_glsl(&["EXT_shader_atomic_float"], source);
    gpu.compute(&shader, &[Binding::Storage(totals), Binding::StorageImage(image.view())]).run([100, 1, 1]);
    assert_eq!(totals.read::<f64>(), [2e12 + 500.0, 9500.0]);
    assert_eq!(image.read::<f32>().texels, [500.0, 501.0]);
}

#[test]
fn the_clock_advances_from_one_dispatch_to_the_next() {
    let gpu = Gpu::open();
    let time = gpu.zeroed::<u64>(1);
    let source =
        "layout(binding = 0) buffer B { uvec2 time; }; void main() { time = clockRealtime2x32EXT(); }";
    let pipeline = gpu.compute(
        &Stage::Compute.modern_glsl(&["EXT_shader_realtime_clock"], source),
        &[Binding::Storage(time)],
    );
    let [first, second] = [(); 2].map(|()| {
        pipeline.run([1, 1, 1]);
        time.read::<u64>()[0]
    });
    assert!(0 < first && first < second);
}
