//! Bugs within one draw or dispatch, in GLSL.

use super::*;

macro_rules! kernels {
    ($($name:ident: $expected:expr, $(with $declarations:literal)? => $body:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_found(&$expected, |gpu, has_bug| {
                run_kernel(gpu, &kernel(&twin(concat!("" $(, $declarations)?), has_bug), &twin($body, has_bug)))
            });
        }
    )*};
}

kernels! {
    a_read_of_shared_memory_before_the_barrier: [
        "race: two invocations read and write `tile`", "at source:2", "dst[i] = tile[63 - t]", "of workgroup (0, 0, 0)",
        "in dispatch 1, inside \"step\", in submission",
    ], => "tile[t] = src[i]; «¦barrier();» dst[i] = tile[63 - t];";
    an_overwrite_of_shared_memory_that_others_still_read: ["race:", "`tile`"],
        => "tile[t] = i; barrier(); uint x = tile[t / 2]; «¦barrier();» tile[t] = x + 1; barrier(); dst[i] = tile[63 - t];";
    a_reader_who_also_writes: ["race:"], => "tile[t] = i; barrier(); dst[i] = tile[0]; «¦barrier();» if (t == 63) tile[0] = 9;";
    lanes_that_count_on_running_in_step: ["race:"], => "tile[t] = i; «¦subgroupBarrier();» dst[i] = tile[t ^ 1];";
    a_subgroup_barrier_for_a_workgroup: ["race:"], => "tile[t] = i; «subgroupBarrier¦barrier»(); dst[i] = tile[t ^ 8];";
    a_memory_barrier_alone: ["race:"], => "tile[t] = i; memoryBarrierShared(); «¦barrier();» dst[i] = tile[t ^ 8];";
    a_sum_without_atomics: ["race:", "`dst`", "in buffer \"output\""], => "«dst[0] += src[i];¦atomicAdd(dst[0], src[i]);»";
    different_values_for_one_flag: ["write different values to `dst`"], => "dst[0] = «i¦1»;";
    a_barrier_between_workgroups: ["race:", "workgroup (1, 0, 0)", "workgroup (0, 0, 0)"],
        => "src[i] = 7; groupMemoryBarrier(); barrier(); dst[i] = src[«127 - i¦i ^ 63»];";
    a_barrier_that_does_not_cover_buffers: ["race:", "`src`"], => "src[i] = 7; «¦memoryBarrierBuffer();» barrier(); dst[i] = src[i ^ 63];";
    a_flag_without_release_and_acquire: ["race:", "`src`"], =>
        "const int ORDER = «0¦gl_SemanticsAcquireRelease», MEMORY = «0¦gl_StorageSemanticsBuffer»; \
        if (t == 0) { src[i] = 1; if (atomicAdd(dst[0], 1, gl_ScopeDevice, MEMORY, ORDER) == 1) dst[1] = src[0] + src[64]; }";
    two_stores_to_one_texel: ["race:", "an image"], => "imageStore(picture, ivec2(i % 16, i / «32¦16»), uvec4(i));";

    a_local_that_one_branch_sets: ["uninit: a value from `x` that nothing wrote is stored to a buffer"],
        => "uint x«¦ = 0»; if (src[i] > 5) x = 1; dst[i] = x * 3 + 1;";
    a_local_that_decides_a_branch: ["uninit:", "decides a branch"], => "bool b; if (src[i] > 5) b = true; if («¦src[i] > 5 && »b) dst[i] = 1;";
    a_local_array_that_is_partly_set: ["uninit:", "`a`", "decides an address"],
        => "uint a[20]; for (uint k = 0; k < «19¦20»; k++) a[k] = k; dst[i] = src[a[src[i] % 20]];";
    a_component_that_is_never_set: ["uninit:", "`v`"], => "uvec4 v; v.xyz = uvec3(i); uvec4 w = v * 2; dst[i] = w.«w¦z»;";
    shared_counters_that_are_never_cleared: ["uninit:", "`tile`"],
        => "«¦tile[t] = 0; barrier();» atomicAdd(tile[src[i] % 4], 1); barrier(); dst[i] = tile[t % 4];";
    a_local_that_passes_through_shared_memory: ["uninit:", "`x`"],
        => "uint x; if (t > 0) x = t; tile[t] = x; barrier(); dst[i] = tile[«0¦1»];";
    a_texel_that_nothing_wrote: ["uninit:", "an image"],
        => "ivec2 p = ivec2(i % 16, i / 16); if («i != 9¦true») imageStore(picture, p, uvec4(1)); dst[i] = imageLoad(picture, p).x;";

    an_index_past_a_shared_array: ["bounds: an index is outside `tile`, which has 64 elements, as index 64 is", "invocation (63, 0, 0)"],
        => "tile[t] = i; barrier(); dst[i] = tile[«t + 1¦(t + 1) % 64»];";
    an_index_before_a_local_array: ["bounds:", "`a`", "index -1"], => "uint a[3] = uint[](i, t, 2); dst[i] = a[int(src[i] % 3) «- 1¦»];";
    an_index_past_a_descriptor: ["bounds: an access to `dst` is outside its descriptor's range, 4 bytes at offset 512 of 512, in buffer \"output\""],
        => "if («true¦i < 127») dst[i + 1] = i;";
    a_misaligned_pointer: ["bounds: a device address is no multiple of 4"], => "if (i == 0) src[0] = Words(uint64_t(raw) + «2¦4»).at[0];";

    a_barrier_after_a_return: ["barrier: only part of a workgroup reaches a barrier, 60 of 64"],
        => "if (t >= 60) «return¦dst[i] = 1»; barrier(); dst[i] = 2;";
    a_barrier_in_a_loop_of_uneven_length: ["barrier:"], => "for (uint k = 0; k < «t / 32 + 1¦2»; k++) barrier(); dst[i] = 1;";
    a_barrier_in_each_arm: ["barrier:"], => "if («t < 32¦i < 64») { dst[i] = 1; barrier(); }\nelse { barrier(); dst[i] = 2; }";

    pow_of_a_negative_number: ["nan: the result of `pow` of a negative", "is stored to a buffer", "made in", "at source:1, called from source:2"],
        with "float shape(float x) { return pow(«x¦abs(x)», 2.5); }" => "dst[i] = uint(shape(src[i] - 9.0));";
    a_normalised_zero: ["nan:", "`normalize` of a zero vector"], => "vec2 v = vec2(src[i]); dst[i] = uint(9 * («true¦v.x > 0» ? normalize(v) : v).x);";
    an_integer_division_by_zero: ["nan:", "a division by zero"], => "dst[i] = 100 / «src[i]¦max(src[i], 1)»;";
    a_stored_infinity: ["nan:", "a division by zero"], => "float r = 1.0 / src[i]; dst[i] = floatBitsToUint(«r¦1 / (1 + r)»);";
    an_oversized_shift: ["nan:", "a shift"], => "dst[i] = 1u << (src[i] % «33¦32»);";
    a_nan_that_decides_a_branch: ["nan:", "gave NaN", "decides a branch"],
        => "float big = exp2(2.0 * src[i]), d = big - big * 0.5; if («d < 1¦!isnan(d)») dst[i] = 1;";
}

/// A colour from `uv`, which is from 0 to 1.
fn draw_with(gpu: &Gpu, bindings: &[Binding], declarations: &str, body: &str) {
    let source = format!(
        "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; {declarations} void main() {{ {body} }}"
    );
    let shaders = [full_screen(), Stage::Fragment.modern_glsl(&[], &source)];
    gpu.canvas(16, 16).draw::<Color>(&Graphics { bindings, ..Graphics::new(&shaders) }, |cmd| cmd.draw(0..3));
}

#[test]
fn a_nan_in_a_colour() {
    assert_found(&["nan:", "is written to an attachment", "by pixel (", "in draw 1"], |gpu, has_bug| {
        draw_with(gpu, &[], "", &twin("color = vec4(sqrt(«uv.x - 0.5¦max(uv.x - 0.5, 0)»));", has_bug))
    });
}

#[test]
fn a_nan_counts_only_in_a_channel_that_the_attachment_has() {
    assert_found(&["nan:", "is written to an attachment"], |gpu, has_bug| {
        let source = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; \
            void main() { color = vec4(uv, sqrt(uv.x - 2), 1); }";
        let shaders = [full_screen(), Stage::Fragment.modern_glsl(&[], source)];
        let format = if has_bug { RGBA8 } else { Format::R16G16_UNORM };
        let pass = gpu.pass(&[gpu.image(ImageDesc::new(format, 16, 16)).cleared([0.0; 4])]);
        pass.draw::<u32>(&Graphics::new(&shaders), |cmd| cmd.draw(0..3));
    });
}

#[test]
fn a_colour_that_is_summed_from_nothing() {
    assert_found(&["uninit:", "`sum`"], |gpu, has_bug| {
        draw_with(
            gpu,
            &[],
            "",
            &twin("vec4 sum«¦ = vec4(0)»; for (int k = 0; k < 3; k++) sum += uv.x; color = sum;", has_bug),
        )
    });
}

#[test]
fn fragments_that_count_without_atomics() {
    assert_found(&["race:", "`count`", "pixel"], |gpu, has_bug| {
        let body = twin("«count++¦atomicAdd(count, 1)»; color = vec4(1);", has_bug);
        draw_with(
            gpu,
            &[Binding::Storage(gpu.zeroed::<u32>(1))],
            "layout(binding = 0) buffer Data { uint count; };",
            &body,
        )
    });
}

#[test]
fn a_texture_whose_contents_were_given_up() {
    assert_found(&["uninit:", "an image"], |gpu, has_bug| {
        let texture = gpu.image_with(ImageDesc::new(RGBA8, 4, 4), &[7u32; 16]);
        let pass = gpu.pass(&[if has_bug { texture.loaded().overwritten() } else { texture.loaded() }]);
        gpu.run(|cmd| cmd.render(&pass, || {}));
        let bindings = [Binding::Texture(
            texture.view(),
            gpu.sampler(Filter::LINEAR, SamplerAddressMode::REPEAT, |info| info),
        )];
        draw_with(gpu, &bindings, "layout(binding = 0) uniform sampler2D s;", "color = texture(s, uv);")
    });
}

#[test]
fn a_vertex_from_past_a_table() {
    assert_found(&["bounds:", "Vertex shader", "vertex 3 of instance 0"], |gpu, has_bug| {
        let source = "void main() { vec2 p[3] = vec2[](vec2(0), vec2(1, 0), vec2(0, 1)); gl_Position = vec4(p[gl_VertexIndex«¦ % 3»], 0, 1); }";
        draw(gpu, &Graphics::new(&[Stage::Vertex.modern_glsl(&[], &twin(source, has_bug)), white()]), 6);
    });
}

/// Two buffers of 512 bytes that lie side by side in one allocation, which nothing has written.
fn neighbours(gpu: &Gpu) -> [u64; 2] {
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let memory = object!(
        gpu,
        allocate_memory,
        free_memory,
        vk::MemoryAllocateInfo::default().allocation_size(1024).push_next(&mut flags)
    );
    [0, 512].map(|offset| {
        let info =
            vk::BufferCreateInfo::default().size(512).usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        let buffer = object!(gpu, create_buffer, destroy_buffer, info);
        call!(gpu.device.bind_buffer_memory(buffer, memory, offset)).unwrap();
        call!(gpu.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer)))
    })
}

fn run_on_first_neighbour(gpu: &Gpu, body: &str) {
    let (shader, address) = (
        kernel(
            "layout(buffer_reference, buffer_reference_align = 2) buffer Halves { uint16_t at[]; };",
            body,
        ),
        neighbours(gpu)[0],
    );
    gpu.run(|cmd| {
        cmd.bind(&gpu.compute(&shader, &[]));
        cmd.push(0, &address);
        cmd.dispatch([2, 1, 1]);
    });
}

#[test]
fn a_pointer_that_reaches_a_neighbour() {
    assert_found(
        &["bounds: a device address leaves its buffer, 4 bytes at offset 512 of 512"],
        |gpu, has_bug| run_on_first_neighbour(gpu, &twin("raw.at[i «+ 1¦»] = i;", has_bug)),
    );
}

#[test]
fn a_buffer_that_nothing_wrote() {
    assert_found(&["uninit:"], |gpu, has_bug| {
        run_on_first_neighbour(gpu, &twin("raw.at[i] «+¦»= i;", has_bug))
    });
}

#[test]
fn half_words_that_nothing_wrote() {
    assert_found(&["uninit:"], |gpu, has_bug| {
        let body =
            "Halves h = Halves(raw); if (i < «64¦128») h.at[i] = uint16_t(1); h.at[128 + i] = h.at[i];";
        run_on_first_neighbour(gpu, &twin(body, has_bug))
    });
}

/// The vertex shader makes `v` and `n` from `p`, its position. The fragment shader makes `color` from those.
fn draw_through(gpu: &Gpu, has_bug: bool, [vertex, fragment]: [&str; 2]) {
    let varyings = |way| format!("layout(location = 0) {way} vec2 v; layout(location = 1) flat {way} int n;");
    let vertex = format!(
        "{} void main() {{ vec2 p = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1); gl_Position = vec4(4 * p - 1, 0, 1);\n{vertex} }}",
        varyings("out")
    );
    let fragment =
        format!("{} layout(location = 0) out vec4 color; void main() {{ {fragment} }}", varyings("in"));
    let shaders = [(Stage::Vertex, vertex), (Stage::Fragment, fragment)]
        .map(|(stage, text)| stage.modern_glsl(&[], &twin(&text, has_bug)));
    gpu.canvas(16, 16).draw::<Color>(&Graphics::new(&shaders), |cmd| cmd.draw(0..3));
}

#[test]
fn a_nan_from_the_vertex_shader_counts_once_a_pixel_shows_it() {
    let expected = [
        "nan: the result of `normalize` of a zero vector is written to an attachment",
        "used in Fragment shader \"main\" at source:1",
        "made in Vertex shader \"main\" at source:2",
    ];
    assert_found(&expected, |gpu, has_bug| {
        draw_through(gpu, has_bug, ["v = normalize(p); n = 1;", "color = «v.xyxy¦vec4(n)»;"])
    });
}

#[test]
fn an_unset_integer_from_the_vertex_shader() {
    assert_found(&["uninit: a value from `k` that nothing wrote decides a branch"], |gpu, has_bug| {
        draw_through(
            gpu,
            has_bug,
            ["int k«¦ = 0»; if (p.x > 0) k = 1; n = k; v = p;", "if (n > 3) discard; color = v.xyxy;"],
        )
    });
}

#[test]
fn a_texture_that_was_not_stored() {
    assert_found(&["uninit:", "an image"], |gpu, has_bug| {
        let texture = gpu.image(ImageDesc::new(RGBA8, 4, 4));
        let pass = gpu.pass(&[if has_bug {
            texture.cleared([1.0; 4]).discarded()
        } else {
            texture.cleared([1.0; 4])
        }]);
        gpu.run(|cmd| cmd.render(&pass, || {}));
        let bindings = [Binding::Texture(
            texture.view(),
            gpu.sampler(Filter::LINEAR, SamplerAddressMode::REPEAT, |info| info),
        )];
        draw_with(gpu, &bindings, "layout(binding = 0) uniform sampler2D s;", "color = texture(s, uv);")
    });
}
