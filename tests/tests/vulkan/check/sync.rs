//! Missing barriers between commands. The harness adds its own, so these call Vulkan themselves.

use vk::{AccessFlags as Access, PipelineStageFlags as Stages};

use super::*;

type Scope = (Stages, Access);
const WRITES: Scope = (Stages::COMPUTE_SHADER, Access::SHADER_WRITE);
const READS: Scope = (Stages::COMPUTE_SHADER, Access::SHADER_READ);

fn barrier(gpu: &Gpu, cmd: &Commands, from: Scope, to: Scope) {
    let memory = [vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1)];
    call!(gpu.device.cmd_pipeline_barrier(cmd.raw, from.0, to.0, Default::default(), &memory, &[], &[]));
}

/// Runs `body` for 64 invocations, with `raw` pointing at the buffer.
fn dispatch(gpu: &Gpu, cmd: &Commands, buffer: Buffer, body: &str) {
    let bindings = [gpu.zeroed::<u32>(64); 2].map(Binding::Storage);
    cmd.bind(&gpu.compute(&kernel("", body), &bindings));
    cmd.push(0, &buffer.address());
    call!(gpu.device.cmd_dispatch(cmd.raw, 1, 1, 1));
}

const WRITE: &str = "raw.at[i] = 1;";
const READ: &str = "dst[i] = raw.at[i];";

/// Two dispatches over one buffer, with whatever `between` records.
fn pair(gpu: &Gpu, [first, second]: [&str; 2], between: impl FnOnce(&Commands)) {
    let buffer = gpu.zeroed::<u32>(128);
    gpu.set_name(buffer.raw, c"grid");
    gpu.run(|cmd| {
        dispatch(gpu, cmd, buffer, first);
        between(cmd);
        dispatch(gpu, cmd, buffer, second);
    });
}

#[test]
fn a_read_after_a_write() {
    let expected = [
        "sync: a command reads what an earlier one wrote, with no barrier",
        "in buffer \"grid\"",
        "in dispatch 2",
        "in dispatch 1",
    ];
    assert_found(&expected, |gpu, has_bug| {
        pair(gpu, [WRITE, READ], |cmd| {
            if !has_bug {
                barrier(gpu, cmd, WRITES, READS)
            }
        })
    });
}

#[test]
fn only_the_bytes_that_are_touched_count() {
    assert_found(&["sync:"], |gpu, has_bug| {
        pair(gpu, ["raw.at[2 * i] = 1;", &twin("dst[i] = raw.at[2 * i + «i % 2¦1»];", has_bug)], |_| {})
    });
}

#[test]
fn a_barrier_without_access_masks_serves_only_after_a_read() {
    assert_found(&["lack the access masks"], |gpu, has_bug| {
        let order = (Stages::COMPUTE_SHADER, Access::NONE);
        pair(gpu, if has_bug { [WRITE, READ] } else { [READ, WRITE] }, |cmd| barrier(gpu, cmd, order, order))
    });
}

#[test]
fn barriers_chain_only_through_a_common_stage() {
    assert_found(&["sync:"], |gpu, has_bug| {
        pair(gpu, [WRITE, READ], |cmd| {
            barrier(gpu, cmd, WRITES, (Stages::TRANSFER, Access::NONE));
            barrier(
                gpu,
                cmd,
                (if has_bug { Stages::FRAGMENT_SHADER } else { Stages::TRANSFER }, Access::NONE),
                READS,
            );
        })
    });
}

#[test]
fn a_transfer_over_what_is_being_read() {
    assert_found(&["overwrites what an earlier one read", "written by a transfer"], |gpu, has_bug| {
        let buffer = gpu.zeroed::<u32>(128);
        gpu.run(|cmd| {
            dispatch(gpu, cmd, buffer, READ);
            barrier(
                gpu,
                cmd,
                READS,
                (if has_bug { Stages::COMPUTE_SHADER } else { Stages::TRANSFER }, Access::NONE),
            );
            cmd.fill(&buffer, 0..16, 1);
        });
    });
}

#[test]
fn vertices_that_a_dispatch_wrote() {
    assert_found(&["sync:", "read as vertices", "in draw 1"], |gpu, has_bug| {
        let (vertices, canvas, shaders) =
            ([gpu.vec4s(&[[0.0; 4]; 16])], gpu.canvas(4, 4), [positions(), white()]);
        gpu.run(|cmd| {
            dispatch(gpu, cmd, vertices[0].buffer, WRITE);
            let fetch = (Stages::VERTEX_INPUT, Access::VERTEX_ATTRIBUTE_READ);
            barrier(
                gpu,
                cmd,
                WRITES,
                if has_bug { (Stages::VERTEX_SHADER, Access::SHADER_READ) } else { fetch },
            );
            cmd.bind(&canvas.pipeline(&Graphics { vertices: &vertices, ..Graphics::new(&shaders) }));
            cmd.render(&canvas, || cmd.draw(0..3));
        });
    });
}

#[test]
fn two_queues_without_a_semaphore() {
    assert_found(&["on another queue, with no semaphore"], |gpu, has_bug| {
        let (buffer, done) = (gpu.zeroed::<u32>(64), gpu.timeline(0));
        let [write, read] = [WRITE, READ].map(|body| gpu.record(|cmd| dispatch(gpu, cmd, buffer, body)));
        gpu.submit_to(gpu.queue, &[], &[write], &[(done, 1)]).unwrap();
        gpu.submit_to(gpu.second_queue.unwrap(), &[(done, 1)][..usize::from(!has_bug)], &[read], &[])
            .unwrap();
    });
}

#[test]
fn resets_of_queries_need_no_barrier_though_fills_do() {
    assert_found(&["overwrites what an earlier one wrote", "written by a transfer"], |gpu, has_bug| {
        let (buffer, queries) = (gpu.zeroed::<u32>(4), gpu.queries(vk::QueryType::OCCLUSION, 2));
        gpu.run(|cmd| {
            for _ in 0..2 {
                if has_bug {
                    call!(gpu.device.cmd_fill_buffer(cmd.raw, buffer.raw, 0, vk::WHOLE_SIZE, 1));
                } else {
                    call!(gpu.device.cmd_reset_query_pool(cmd.raw, queries.raw, 0, 2));
                }
            }
        });
    });
}
