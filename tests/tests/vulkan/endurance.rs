//! Long runs, in which nothing may grow. `make soak` sets `TEST_SOAK` for their full length.

use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Resource, Rlimit, setrlimit};
use tuff_tests::scenes::{Scale, Scene};

use crate::common::*;

const MIB: u64 = 1 << 20;
/// glibc would map an arena for each of the most threads that ever ran at once, which depends on chance.
const SETTINGS: [(&str, &str); 3] =
    [("TUFF_THREADS", "2"), ("TUFF_HANG_MS", "200"), ("MALLOC_ARENA_MAX", "2")];

fn length(short: u32, full: u32) -> u32 {
    if env::var_os("TEST_SOAK").is_some() { full } else { short }
}

/// The slack is for spare workers, cached stacks and the clients of the moment.
#[track_caller]
fn assert_flat(what: &str, before: Footprint, after: Footprint, slack_bytes: u64) {
    eprintln!("{what}: from {before:?} to {after:?}");
    assert!(after.resident_bytes <= before.resident_bytes + slack_bytes, "{what} grows");
    assert!(after.mappings <= before.mappings + 64 && after.threads <= before.threads + 8, "{what} grows");
    assert!(after.descriptors <= before.descriptors + 2, "{what} grows");
}

fn run_on_both_hosts(child: &Child) {
    on_both_hosts(child, &SETTINGS).iter().for_each(|output| eprint!("{}", output.stderr));
}

/// Sets the word at binding 0 to constant 0, by way of enough code to weigh in a cache.
fn marker() -> Shader {
    Stage::Compute.glsl(
        "layout(constant_id = 0) const uint mark = 0;
        layout(binding = 0) buffer B { uint word, zero; };
        void main() { word = mark + zero * uint(sin(float(zero + mark))); }",
    )
}

/// Makes a pipeline and a command buffer, has `submit` run them, and destroys them.
fn run_new_pipeline(
    device: &ash::Device,
    like: &Template,
    mark: u32,
    submit: impl FnOnce(vk::CommandBuffer),
) {
    let (entries, data) = ([vk::SpecializationMapEntry::default().size(4)], mark.to_ne_bytes());
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
    // SAFETY: each object is used only here, and the work has ended when they are destroyed.
    unsafe {
        let module = device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&like.words), None)
            .unwrap();
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.module(module).specialization_info(&constants));
        let pipeline = device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info.layout(like.layout)], None)
            .unwrap()[0];
        let pool = device.create_command_pool(&Default::default(), None).unwrap();
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let (cmd, point) =
            (device.allocate_command_buffers(&info).unwrap()[0], vk::PipelineBindPoint::COMPUTE);
        device.begin_command_buffer(cmd, &Default::default()).unwrap();
        device.cmd_bind_pipeline(cmd, point, pipeline);
        device.cmd_bind_descriptor_sets(cmd, point, like.layout, 0, &[like.set], &[]);
        device.cmd_dispatch(cmd, 1, 1, 1);
        device.end_command_buffer(cmd).unwrap();
        submit(cmd);
        device.destroy_command_pool(pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(module, None);
    }
}

/// What [`run_new_pipeline`] needs, in a form that threads can share.
struct Template {
    words: Vec<u32>,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
}

fn template(gpu: &Gpu, buffer: Buffer) -> Template {
    let pipeline = gpu.compute(&marker(), &[Binding::Storage(buffer)]);
    Template { words: marker().words, layout: pipeline.layout, set: pipeline.set.unwrap() }
}

fn submit_and_wait(device: &ash::Device, queue: &Mutex<vk::Queue>, cmd: vk::CommandBuffer) {
    // SAFETY: the queue is locked, and the fence is used only here.
    unsafe {
        let fence = device.create_fence(&Default::default(), None).unwrap();
        device
            .queue_submit(*queue.lock().unwrap(), &[vk::SubmitInfo::default().command_buffers(&[cmd])], fence)
            .unwrap();
        device.wait_for_fences(&[fence], true, PATIENCE.as_nanos() as u64).unwrap();
        device.destroy_fence(fence, None);
    }
}

#[test]
fn instances_and_devices_come_and_go() {
    run_on_both_hosts(&Child::new(|| {
        let footprint_after = |cycles| {
            (0..cycles).for_each(|_| Gpu::open().run(|_| {}));
            Process::current().footprint()
        };
        assert_flat("cycling", footprint_after(20), footprint_after(length(200, 10_000)), 2 * MIB);
        Vec::new()
    }));
}

#[test]
fn thirty_two_devices_live_in_a_small_address_space() {
    run_on_both_hosts(&Child::new(|| {
        setrlimit(Resource::As, Rlimit { current: Some(1024 * MIB), maximum: Some(1024 * MIB) }).unwrap();
        let devices: Vec<_> = (0..32).map(|_| Gpu::open()).collect();
        devices.iter().for_each(|gpu| shade(gpu, 8, &[], "", "vec4(1)").assert_eq(|_, _| WHITE));
        Vec::new()
    }));
}

#[test]
fn eight_threads_create_record_and_submit_at_once() {
    run_on_both_hosts(&Child::new(|| {
        let (gpu, rounds) = (Gpu::open(), length(40, 2000));
        let (device, queues) = (&gpu.device, [gpu.queue, gpu.second_queue.unwrap()].map(Mutex::new));
        let buffers = [(); 8].map(|()| gpu.zeroed::<u32>(2));
        thread::scope(|scope| {
            for (index, &buffer) in buffers.iter().enumerate() {
                let (like, queue) = (template(&gpu, buffer), &queues[index % 2]);
                // Neighbouring threads share most of their marks, and so race for the same entries of the caches.
                let marks = index as u32..=index as u32 + rounds;
                scope.spawn(move || {
                    marks.for_each(|mark| {
                        run_new_pipeline(device, &like, mark, |cmd| submit_and_wait(device, queue, cmd))
                    })
                });
            }
        });
        buffers.iter().zip(rounds..).for_each(|(buffer, last)| assert_eq!(buffer.read::<u32>()[0], last));
        Vec::new()
    }));
}

#[test]
fn pipelines_pass_through_bounded_caches() {
    let child = Child::new(|| {
        let (gpu, count) = (Gpu::open(), length(500, 100_000));
        let (buffer, queue) = (gpu.zeroed::<u32>(2), Mutex::new(gpu.queue));
        let (like, new, mut peak) = (template(&gpu, buffer), Process::current().footprint(), 0);
        for mark in 1..=count {
            run_new_pipeline(&gpu.device, &like, mark, |cmd| submit_and_wait(&gpu.device, &queue, cmd));
            assert_eq!(buffer.read::<u32>()[0], mark);
            if mark % (count / 10) == 0 {
                let now = Process::current().footprint();
                eprintln!("after {mark} pipelines: {now:?}");
                peak = peak.max(now.resident_bytes);
            }
        }
        // Two caches of 96 MiB in the GPU and one of 32 MiB in umd, and a half for the allocator's overhead.
        assert!(peak < new.resident_bytes + 336 * MIB);
        Vec::new()
    });
    if !Driver::current().skips_tuff_test() {
        eprint!("{}", child.run(&SETTINGS).stderr);
    }
}

/// Draws several scenes in turn, each on a new device, and now and then hangs one. It rests most of the time, so
/// that the soak can run beside other work. It nudges after its first round, and ends at a nudge.
fn be_a_mixed_client(line: &Line) -> Vec<u8> {
    let (resident, mut expected) = (Gpu::open(), Vec::new());
    let scenes =
        ["layers", "matmul", "terrain", "sprites", "msaa"].map(|name| Scene::named(name).unwrap().prepare);
    let (steady, done) = (scenes[0](&resident, Scale::Small), resident.timeline(0));
    let mut warm = None;
    for round in 1u64.. {
        let start = Instant::now();
        for (index, prepare) in scenes.iter().enumerate() {
            let gpu = Gpu::open();
            let workload = prepare(&gpu, Scale::Small);
            workload.frame.run();
            expected.resize_with(expected.len().max(index + 1), || workload.result());
            assert!(workload.result() == expected[index], "scene {index} differs in round {round}");
        }
        (0..20).for_each(|_| resident.submit_to(resident.queue, &[], &[steady.frame], &[]).unwrap());
        resident.submit_to(resident.queue, &[], &[], &[(done, round)]).unwrap();
        resident.await_value(done, round, PATIENCE).unwrap();
        if round % 8 == 1 {
            let gpu = Gpu::open();
            gpu.submit_to(gpu.queue, &[], &[Work::hog(&gpu, Hog::Hang).job], &[]).unwrap();
            assert_eq!(gpu.await_value(gpu.timeline(0), 1, PATIENCE), Err(vk::Result::ERROR_DEVICE_LOST));
        }
        let before = *warm.get_or_insert_with(|| {
            line.nudge();
            Process::current().footprint()
        });
        if line.is_nudged() {
            assert_flat(
                &format!("a client, in {round} rounds"),
                before,
                Process::current().footprint(),
                32 * MIB,
            );
            break;
        }
        thread::sleep((start.elapsed() * length(1, 8)).min(Duration::from_secs(20)));
    }
    Vec::new()
}

#[test]
fn mixed_clients_leave_memory_flat() {
    let child = Child::new(|| be_a_mixed_client(&Line::to_parent()));
    if Driver::current().skips_tuff_test() {
        return;
    }
    let daemon = Daemon::start(&[], &SETTINGS);
    let new = daemon.process().footprint();
    let footprint_after = |seconds: u32| {
        let sockets = [daemon.variable(), daemon.variable(), ("TUFF_SOCKET", "")];
        let clients = sockets.map(|socket| child.start(&[&SETTINGS[..], &[socket]].concat()));
        clients.iter().for_each(|client| client.line.await_nudge());
        thread::sleep(Duration::from_secs(seconds.into()));
        clients.iter().for_each(|client| client.line.nudge());
        clients
            .into_iter()
            .for_each(|client| eprintln!("{}", client.finish().stderr.lines().last().unwrap()));
        daemon.await_state(|daemon| daemon.process().footprint(), |now| now.threads == new.threads)
    };
    assert_flat("the daemon", footprint_after(0), footprint_after(length(6, 30 * 60)), 8 * MIB);
}
