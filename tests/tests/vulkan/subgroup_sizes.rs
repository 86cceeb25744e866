//! `TUFF_SUBGROUP_SIZE`.

use crate::common::*;

const INVOCATIONS: u32 = 150;

#[test]
fn operations_span_the_subgroup_at_every_size_also_in_divergent_loops() {
    let child = Child::new(|| {
        let (gpu, mut limits) = (Gpu::open(), vk::PhysicalDeviceSubgroupProperties::default());
        call!(gpu.instance.get_physical_device_properties2(
            gpu.physical_device,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut limits)
        ));
        let source = format!(
            "layout(local_size_x = {INVOCATIONS}) in; layout(binding = 0) buffer Out {{ uint found[][8]; }};
            void main() {{
                uint t = gl_LocalInvocationIndex, sum = 0;
                for (uint k = 0; k < t / 8 % 4; k++) if (t % 3 != k) sum += subgroupAdd(t);
                uvec4 odd = subgroupBallot(t % 2 == 1);
                found[gl_GlobalInvocationID.x] = uint[](
                    gl_SubgroupID * 100 + gl_SubgroupInvocationID, gl_NumSubgroups, sum, subgroupExclusiveAdd(t),
                    subgroupShuffle(t, 1), subgroupBallotBitCount(odd & gl_SubgroupGeMask), subgroupClusteredMax(t, 4), uint(subgroupElect())
                );
            }}"
        );
        let extensions = ["arithmetic", "ballot", "shuffle", "clustered"]
            .map(|name| format!("KHR_shader_subgroup_{name}"));
        let (found, size) = (gpu.zeroed::<[u32; 8]>(3 * INVOCATIONS as usize), limits.subgroup_size);
        gpu.compute(
            &Stage::Compute.modern_glsl(&extensions.each_ref().map(String::as_str), &source),
            &[Binding::Storage(found)],
        )
        .run([3, 1, 1]);
        for (found, t) in found.read::<[u32; 8]>().into_iter().zip((0..INVOCATIONS).cycle()) {
            let members = t / size * size..(t / size * size + size).min(INVOCATIONS);
            let takes_part = |t: u32, k: u32| k < t / 8 % 4 && t % 3 != k;
            let sum = (0..4)
                .filter(|&k| takes_part(t, k))
                .flat_map(|k| members.clone().filter(move |&it| takes_part(it, k)))
                .sum();
            let (place, odd) =
                (t / size * 100 + t % size, (t..members.end).filter(|it| it % 2 == 1).count() as u32);
            let expected = [
                place,
                INVOCATIONS.div_ceil(size),
                sum,
                (members.start..t).sum(),
                members.start + 1,
                odd,
                (t | 3).min(INVOCATIONS - 1),
                (t % size == 0).into(),
            ];
            assert_eq!(found, expected, "invocation {t} at size {size}");
        }
        vec![size as u8]
    });
    if Driver::current().skips_tuff_test() {
        return;
    }
    assert_eq!(child.run(&[]).result, [8]);
    for (size, engine) in [4, 8, 16, 32, 64]
        .into_iter()
        .flat_map(|size| [(size, ("TUFF_THREADS", "2")), (size, ("TUFF_EXEC", "interp"))])
    {
        assert_eq!(child.run(&[("TUFF_SUBGROUP_SIZE", &size.to_string()), engine]).result, [size]);
    }
}
