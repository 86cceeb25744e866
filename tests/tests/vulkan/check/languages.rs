//! Bugs in HLSL and WGSL, and without debug information.

use super::*;

fn hlsl(gpu: &Gpu, has_bug: bool, body: &str) {
    let head = "[[vk::binding(0)]] RWStructuredBuffer<uint> src; [[vk::binding(1)]] RWStructuredBuffer<uint> dst; groupshared uint tile[64];
        [numthreads(64, 1, 1)] void run(uint i : SV_DispatchThreadID, uint t : SV_GroupIndex)";
    run_kernel(gpu, &Stage::Compute.hlsl(&format!("{head} {{ {} }}", twin(body, has_bug)), "run"));
}

fn wgsl(gpu: &Gpu, has_bug: bool, body: &str) {
    let head = "@group(0) @binding(0) var<storage, read_write> src: array<u32>; @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        var<workgroup> tile: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32)";
    let module =
        naga::front::wgsl::parse_str(&format!("{head} {{ let i = id.x; {} }}", twin(body, has_bug))).unwrap();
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
    run_kernel(gpu, &Shader { stage: Stage::Compute, words });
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
}
