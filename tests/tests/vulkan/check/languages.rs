//! Bugs in HLSL and WGSL, and without debug information.

use super::*;

fn hlsl(gpu: &Gpu, has_bug: bool, body: &str) {
    let head = "[[vk::binding(0)]] RWStructuredBuffer<uint> src; [[vk::binding(1)]] RWStructuredBuffer<uint> dst; groupshared uint tile[64];
        [numthreads(64, 1, 1)] void run(uint i : SV_DispatchThreadID, uint t : SV_GroupIndex)";
    run_kernel(gpu, &Stage::Compute.hlsl(&format!("{head} {{ {} }}", twin(body, has_bug)), "run"));
}

fn hlsl_pixels(gpu: &Gpu, has_bug: bool, body: &str) {
    let head = "[[vk::binding(0)]] RWStructuredBuffer<uint> data; float4 run(float2 uv : TEXCOORD, float4 at : SV_Position) : SV_Target";
    draw_pixels(gpu, Stage::Fragment.hlsl(&format!("{head} {{ {} }}", twin(body, has_bug)), "run"));
}

fn wgsl(gpu: &Gpu, has_bug: bool, body: &str) {
    let head = "@group(0) @binding(0) var<storage, read_write> src: array<u32>; @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @group(0) @binding(2) var picture: texture_storage_2d<r32uint, read_write>; var<workgroup> tile: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32)";
    run_kernel(
        gpu,
        &from_wgsl(Stage::Compute, &format!("{head} {{ let i = id.x; {} }}", twin(body, has_bug))),
    );
}

fn wgsl_pixels(gpu: &Gpu, has_bug: bool, body: &str) {
    let head = "@group(0) @binding(0) var<storage, read_write> data: array<u32>; @group(0) @binding(1) var picture: texture_storage_2d<r32uint, read_write>;
        @fragment fn main(@location(0) uv: vec2f, @builtin(position) at: vec4f) -> @location(0) vec4f";
    draw_pixels(gpu, from_wgsl(Stage::Fragment, &format!("{head} {{ {} }}", twin(body, has_bug))));
}

/// 16 by 16 pixels, with a zero for each in a buffer, and an image that nothing has written.
fn draw_pixels(gpu: &Gpu, shader: Shader) {
    let picture = gpu.image(ImageDesc { storage: true, ..ImageDesc::new(Format::R32_UINT, 16, 16) });
    let (bindings, shaders) = (
        [Binding::Storage(gpu.zeroed::<u32>(256)), Binding::StorageImage(picture.view())],
        [full_screen(), shader],
    );
    gpu.canvas(16, 16)
        .draw::<Color>(&Graphics { bindings: &bindings, ..Graphics::new(&shaders) }, |cmd| cmd.draw(0..3));
}

fn from_wgsl(stage: Stage, source: &str) -> Shader {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let info =
        naga::valid::Validator::new(naga::valid::ValidationFlags::empty(), naga::valid::Capabilities::all())
            .validate(&module)
            .unwrap();
    let words = naga::back::spv::write_vec(
        &module,
        &info,
        &naga::back::spv::Options { fake_missing_bindings: true, ..Default::default() },
        None,
    )
    .unwrap();
    Shader { stage, words }
}

macro_rules! bugs {
    ($($name:ident: $language:ident, $expected:expr => $body:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_found(&$expected, |gpu, has_bug| $language(gpu, has_bug, $body));
        }
    )*};
}

bugs! {
    a_race_in_hlsl: hlsl, ["race:", "= OpLoad %", "OpStore %", "for source lines, compile with"]
        => "tile[t] = i; «¦GroupMemoryBarrierWithGroupSync();» dst[i] = tile[63 - t];";
    an_unset_local_in_hlsl: hlsl, ["uninit:"] => "uint x«¦ = 0»; for (uint k = 0; k < src[i]; k++) x += k; dst[i] = x;";
    an_overrun_in_hlsl: hlsl, ["bounds:"] => "dst[i] = src[«i + 1¦i»];";
    a_divergent_barrier_in_hlsl: hlsl, ["barrier:"] => "if («t¦i» < «9¦64») GroupMemoryBarrierWithGroupSync(); dst[i] = 1;";
    a_nan_in_hlsl: hlsl, ["nan:"] => "dst[i] = asuint(log(src[i] «-¦+» 1.5));";
    a_race_in_wgsl: wgsl, ["race:"] => "tile[t] = i; «¦workgroupBarrier();» dst[i] = tile[63 - t];";
    a_storage_race_in_wgsl: wgsl, ["race:"] => "src[i] = 1; «workgroupBarrier¦storageBarrier»(); dst[i] = src[i ^ 1];";
    an_overrun_in_wgsl: wgsl, ["bounds:"] => "dst[i] = tile[«i¦t»];";
    a_divergent_barrier_in_wgsl: wgsl, ["barrier:"] => "if «t < 9¦i < 64» { workgroupBarrier(); } dst[i] = 1;";
    a_nan_in_wgsl: wgsl, ["nan:"] => "dst[i] = bitcast<u32>(acos(f32(src[i]) / «100.0¦200.0»));";
    an_unwritten_texel_in_wgsl: wgsl, ["uninit:"]
        => "let p = vec2u(i % 16, i / 16); if «i > 0¦true» { textureStore(picture, p, vec4u(1)); } dst[i] = textureLoad(picture, p).x;";

    racing_pixels_in_hlsl: hlsl_pixels, ["race:", "by pixel ("] => "«data[0] += 1¦InterlockedAdd(data[0], 1)»; return 1;";
    an_unset_colour_in_hlsl: hlsl_pixels, ["uninit:", "an attachment"] => "float4 c«¦ = 0»; for (uint k = 0; k <= data[0]; k++) c += uv.x; return c;";
    a_pixel_past_a_buffer_in_hlsl: hlsl_pixels, ["bounds:", "by pixel (15, 15)"] => "return data[uint(at.y) * 16 + uint(at.x)« + 1¦»];";
    a_nan_pixel_in_hlsl: hlsl_pixels, ["nan:", "`pow` of a negative"] => "return pow(«uv.x - 0.5¦uv.x», 2.2);";
    racing_pixels_in_wgsl: wgsl_pixels, ["race:", "by pixel ("] => "data[u32(at.x)«¦ + 16 * u32(at.y)»] += 1; return vec4f(1);";
    an_unwritten_pixel_in_wgsl: wgsl_pixels, ["uninit:", "an attachment"]
        => "«¦textureStore(picture, vec2u(at.xy), vec4u(1));» return vec4f(textureLoad(picture, vec2u(at.xy)));";
    a_pixel_past_a_table_in_wgsl: wgsl_pixels, ["bounds:"] => "var table = array(0.1, 0.5, 0.9); return vec4f(table[u32(uv.x * «4¦3»)]);";
    a_nan_pixel_in_wgsl: wgsl_pixels, ["nan:", "`normalize`"] => "return normalize(floor(at«¦ + 1»).xyxy);";
}
