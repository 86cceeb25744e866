//! Timeline semaphores, and several queues.

use std::time::Duration;

use crate::common::*;

/// Appends a digit to the buffer's number.
fn append<'g>(gpu: &'g Gpu, number: Buffer, digit: u32) -> Recording<'g> {
    let source =
        format!("layout(binding = 0) buffer B {{ uint n; }}; void main() {{ n = n * 10 + {digit}; }}");
    gpu.record(|cmd| {
        cmd.bind(&gpu.compute(&Stage::Compute.glsl(&source), &[Binding::Storage(number)]));
        cmd.dispatch([1; 3]);
    })
}

#[test]
fn a_wait_may_be_submitted_before_its_signal() {
    let gpu = Gpu::open();
    let (number, timeline) = (gpu.zeroed::<u32>(1), gpu.timeline(5));
    gpu.submit_to(gpu.queue, &[(timeline, 7)], &[append(&gpu, number, 2)], &[(timeline, u64::MAX)]).unwrap();
    gpu.raise(timeline, 6);
    assert_eq!(gpu.await_value(timeline, 7, Duration::from_millis(20)), Err(vk::Result::TIMEOUT));
    assert_eq!((gpu.counter(timeline), number.read::<u32>()), (Ok(6), vec![0]));
    number.write(&[1u32]);
    gpu.raise(timeline, 1 << 40);
    gpu.await_value(timeline, u64::MAX, PATIENCE).unwrap();
    assert_eq!(number.read::<u32>(), [12]);
}

#[test]
fn two_queues_take_turns_in_the_order_of_a_timeline() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let (number, timeline) = (gpu.zeroed::<u32>(1), gpu.timeline(0));
        for (queue, digits) in [(gpu.second_queue.unwrap(), [2, 4, 6]), (gpu.queue, [1, 3, 5])] {
            for digit in digits {
                let (step, job) = (u64::from(digit), append(&gpu, number, digit));
                gpu.submit_to(queue, &[(timeline, step - 1)], &[job], &[(timeline, step)]).unwrap();
            }
        }
        gpu.await_value(timeline, 6, PATIENCE).unwrap();
        number.read()
    });
    on_both_hosts(&child, &[]).iter().for_each(|output| assert_eq!(output.result, 123_456u32.to_ne_bytes()));
}

#[test]
fn a_fence_that_is_polled_in_a_spin_answers_every_time() {
    let gpu = Gpu::open();
    let gate = gpu.timeline(0);
    gpu.submit_to(gpu.queue, &[(gate, 1)], &[], &[]).unwrap();
    let fence = gpu.submit(&Submit::default());
    assert!((0..100).all(|_| !fence.is_signalled()));
    gpu.raise(gate, 1);
    while !fence.is_signalled() {}
    assert_eq!(gpu.counter(gate), Ok(1));
}

#[test]
fn the_old_submission_mixes_timeline_and_binary_semaphores() {
    let gpu = Gpu::open();
    let (binary, timeline) = (gpu.semaphore(), gpu.timeline(0));
    gpu.submit(&Submit { signal: &[binary], ..Submit::default() });
    let (semaphores, stages) = ([binary, timeline], [vk::PipelineStageFlags::ALL_COMMANDS; 2]);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[99, 2])
        .signal_semaphore_values(&[99, 3]);
    let info = vk::SubmitInfo::default().wait_semaphores(&semaphores).wait_dst_stage_mask(&stages);
    let info = info.signal_semaphores(&semaphores).push_next(&mut values);
    // SAFETY: all that `info` names is alive.
    unsafe { gpu.device.queue_submit(gpu.queue, &[info], vk::Fence::null()) }.unwrap();
    assert_eq!(gpu.await_value(timeline, 3, Duration::from_millis(5)), Err(vk::Result::TIMEOUT));
    gpu.raise(timeline, 2);
    gpu.submit(&Submit { wait: &[binary], ..Submit::default() }).wait();
    assert_eq!(gpu.counter(timeline), Ok(3));
}
