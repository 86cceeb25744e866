//! Jobs on different queues keep their order where they use the same memory, unless that could be a deadlock.

use crate::common::*;

/// Long enough for many time slices.
const GROUPS: u32 = 3000;

/// Submits the first job to one queue and the second to the other, with no semaphore between them.
fn submit_both(gpu: &Gpu, first: Recording, second: Recording) -> [Semaphore; 2] {
    [(gpu.queue, first), (gpu.second_queue.unwrap(), second)].map(|(queue, job)| {
        let done = gpu.timeline(0);
        gpu.submit_to(queue, &[], &[job], &[(done, 1)]).unwrap();
        done
    })
}

fn await_all(gpu: &Gpu, timelines: &[Semaphore]) {
    timelines.iter().for_each(|&done| gpu.await_value(done, 1, PATIENCE).unwrap());
}

/// A long job that in the end adds the first word of `source` to that of `target`, once for each workgroup.
fn slow_sum<'g>(gpu: &'g Gpu, source: Buffer, target: Buffer) -> Recording<'g> {
    let shader = Stage::Compute.glsl(
        "layout(local_size_x = 8) in;
        layout(binding = 0) buffer Source { uint term; };
        layout(binding = 1) buffer Target { uint sum; };
        void main() {
            uint x = gl_LocalInvocationIndex + 1;
            for (uint turn = 0; turn < 20000; turn++) x = x * 1664525 + (x >> 7) | 1;
            if (x != 0 && gl_LocalInvocationIndex == 0) atomicAdd(sum, term);
        }",
    );
    gpu.record(|cmd| {
        cmd.bind(&gpu.compute(&shader, &[Binding::Storage(source), Binding::Storage(target)]));
        cmd.dispatch([GROUPS, 1, 1]);
    })
}

fn on_tuff(body: fn(&Gpu)) {
    let child = Child::new(|| {
        body(&Gpu::open());
        Vec::new()
    });
    on_both_hosts(&child, &[("TUFF_HANG_MS", "0")]);
}

#[test]
fn a_read_follows_an_earlier_write() {
    on_tuff(|gpu| {
        let (sum, copy) = (gpu.zeroed::<u32>(1), gpu.zeroed::<u32>(1));
        let read = gpu.record(|cmd| cmd.copy_buffer(&sum, &copy, &[vk::BufferCopy::default().size(4)]));
        await_all(gpu, &submit_both(gpu, slow_sum(gpu, gpu.buffer(&[1u32]), sum), read));
        assert_eq!(copy.read::<u32>(), [GROUPS]);
    });
}

#[test]
fn a_write_follows_an_earlier_read() {
    on_tuff(|gpu| {
        let (term, sum) = (gpu.buffer(&[1u32]), gpu.zeroed::<u32>(1));
        await_all(
            gpu,
            &submit_both(gpu, slow_sum(gpu, term, sum), gpu.record(|cmd| cmd.fill(&term, 0..4, 0))),
        );
        assert_eq!(sum.read::<u32>(), [GROUPS]);
    });
}

#[test]
fn a_copy_of_an_image_follows_the_pass_that_draws_it() {
    on_tuff(|gpu| {
        const LAYERS: u32 = 3000;
        let (pass, shaders, copy) =
            (gpu.canvas(SIDE, SIDE), [full_screen(), white()], gpu.zeroed::<Color>((SIDE * SIDE) as usize));
        let draw = gpu.record(|cmd| {
            cmd.bind(&pass.pipeline(&Graphics { blend: &additive(), ..Graphics::new(&shaders) }));
            cmd.render(&pass, || cmd.draw_instanced(0..3, 0..LAYERS));
        });
        let image = pass.attachments[0].image;
        await_all(
            gpu,
            &submit_both(gpu, draw, gpu.record(|cmd| cmd.copy_to_buffer(&image, &copy, image.region(0)))),
        );
        assert!(copy.read::<Color>().iter().all(|texel| *texel == [LAYERS as f32; 4]));
    });
}

#[test]
fn a_job_does_not_follow_one_that_waits_for_it() {
    on_tuff(|gpu| {
        let (word, go, done) = (gpu.zeroed::<u32>(1), gpu.timeline(0), gpu.timeline(0));
        let [first, second] = [1, 2].map(|value| gpu.record(|cmd| cmd.fill(&word, 0..4, value)));
        gpu.submit_to(gpu.queue, &[(go, 1)], &[first], &[(done, 1)]).unwrap();
        gpu.submit_to(gpu.second_queue.unwrap(), &[], &[second], &[(go, 1)]).unwrap();
        await_all(gpu, &[done]);
        assert_eq!(word.read::<u32>(), [1]);
    });
}

#[test]
fn a_job_does_not_follow_one_that_spins_until_it_has_run() {
    on_tuff(|gpu| {
        let flags = gpu.zeroed::<u32>(2);
        let source = "layout(binding = 0) volatile buffer Flags { uint go, seen; }; void main() { while (go == 0); seen = go; }";
        let spin = gpu.record(|cmd| {
            cmd.bind(&gpu.compute(&Stage::Compute.glsl(source), &[Binding::Storage(flags)]));
            cmd.dispatch([1; 3]);
        });
        await_all(gpu, &submit_both(gpu, spin, gpu.record(|cmd| cmd.fill(&flags, 0..4, 9))));
        assert_eq!(flags.read::<u32>(), [9, 9]);
    });
}
