//! Memory, semaphores and fences that processes share by file.

use std::env;

use crate::common::*;

const BINARY: vk::SemaphoreType = vk::SemaphoreType::BINARY;
const TIMELINE: vk::SemaphoreType = vk::SemaphoreType::TIMELINE;

fn shared_desc() -> ImageDesc {
    ImageDesc::new(Format::R32G32B32A32_SFLOAT, SIDE, SIDE)
}

/// Makes all four objects, and draws once the reader has submitted its wait.
fn draw_for_reader(line: &Line) {
    let gpu = Gpu::open();
    let ((image, memory), (fence, fence_file)) = (gpu.exported_image(shared_desc()), gpu.exported_fence());
    let [(timeline, timeline_file), (binary, binary_file)] =
        [TIMELINE, BINARY].map(|kind| gpu.exported_semaphore(kind));
    [memory, timeline_file, binary_file, fence_file].into_iter().for_each(|file| line.send_file(file));
    let (pass, shaders) = (gpu.pass(&[image.cleared(CLEAR)]), [full_screen(), fragment("", "gl_FragCoord")]);
    let frame = gpu.record(|cmd| {
        cmd.bind(&pass.pipeline(&Graphics::new(&shaders)));
        cmd.render(&pass, || cmd.draw(0..3));
    });
    line.await_nudge();
    gpu.submit_to(gpu.queue, &[], &[frame], &[(timeline, 1)]).unwrap();
    gpu.submit_with(&Submit { signal: &[binary], ..Submit::default() }, &fence);
    line.nudge();
    gpu.await_value(timeline, 2, PATIENCE).unwrap();
    assert!(!fence.is_signalled(), "the reader has reset it");
}

fn read_what_is_drawn(line: &Line) {
    let gpu = Gpu::open();
    let image = gpu.imported_image(shared_desc(), line.receive_file());
    let [timeline, binary] =
        [gpu.timeline(0), gpu.semaphore()].map(|own| gpu.import_semaphore(own, line.receive_file()).unwrap());
    let (fence, texels) =
        (gpu.imported_fence(line.receive_file()), gpu.zeroed::<Color>((SIDE * SIDE) as usize));
    let copy = gpu.record(|cmd| cmd.copy_to_buffer(&image, &texels, image.region(0)));
    gpu.submit_to(gpu.queue, &[(timeline, 1)], &[copy], &[]).unwrap();
    assert!(!fence.is_signalled());
    line.nudge();
    line.await_nudge();
    gpu.submit(&Submit { wait: &[binary], ..Submit::default() }).wait();
    Picture { width: SIDE, texels: texels.read::<Color>() }
        .assert_eq(|x, y| [x as f32 + 0.5, y as f32 + 0.5, 0.0, 1.0]);
    fence.wait();
    fence.reset();
    gpu.raise(timeline, 2);
}

#[test]
fn one_process_draws_and_another_waits_and_reads() {
    let child = Child::new(|| {
        let play = if env::var_os("READER").is_some() { read_what_is_drawn } else { draw_for_reader };
        play(&Line::to_parent());
        Vec::new()
    });
    if Driver::current().skips_tuff_test() {
        return;
    }
    let daemon = Daemon::start(&[], &[]);
    let (embedded, client) = (("TUFF_SOCKET", ""), daemon.variable());
    for hosts in [[client, client], [embedded, embedded], [client, embedded], [embedded, client]] {
        let (drawer, reader) = (child.start(&[hosts[0]]), child.start(&[hosts[1], ("READER", "1")]));
        (0..4).for_each(|_| reader.line.send_file(drawer.line.receive_file()));
        for (from, to) in [(&reader, &drawer), (&drawer, &reader)] {
            from.line.await_nudge();
            to.line.nudge();
        }
        _ = (reader.finish(), drawer.finish());
    }
}

#[test]
fn a_killed_client_leaves_no_one_waiting_for_its_signal() {
    let child = Child::new(|| {
        let (gpu, line) = (Gpu::open(), Line::to_parent());
        let (timeline, file) = gpu.exported_semaphore(TIMELINE);
        gpu.submit_to(gpu.queue, &[], &[Work::hog(&gpu, Hog::Hang).job], &[(timeline, 4)]).unwrap();
        line.send_file(file);
        line.await_nudge();
        Vec::new()
    });
    if Driver::current().skips_tuff_test() {
        return;
    }
    let (daemon, gpu) = (Daemon::start(&[], &[("TUFF_HANG_MS", "0")]), Gpu::open());
    let victim = child.start(&[daemon.variable()]);
    let timeline = gpu.import_semaphore(gpu.timeline(0), victim.line.receive_file()).unwrap();
    assert_eq!(gpu.counter(timeline), Ok(0));
    drop(victim);
    assert_eq!(gpu.await_value(timeline, 4, PATIENCE), Ok(()));
}

#[test]
fn a_file_of_another_kind_is_refused() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        for file in [tempfile::tempfile().unwrap().into(), gpu.exported_image(shared_desc()).1] {
            assert_eq!(
                gpu.import_semaphore(gpu.semaphore(), file),
                Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)
            );
        }
        Vec::new()
    });
    for ChildOutput { stderr, .. } in on_both_hosts(&child, &[]) {
        assert!(
            stderr.contains("not a memory file") && stderr.contains("not a semaphore or a fence"),
            "{stderr}"
        );
    }
}
