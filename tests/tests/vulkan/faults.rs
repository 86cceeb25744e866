//! A fault loses one device, with a report that names the culprit, and the process goes on.

use ash::ext::device_fault;

use crate::common::*;

const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;

/// Shaders get `p`, a pushed address of words.
const POINTER: &str = "layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint w[]; }; \
    layout(push_constant) uniform Push { Words p; };";

fn with_pointer(stage: Stage, source: &str) -> Shader {
    stage.modern_glsl(&["EXT_buffer_reference"], &format!("{POINTER} {source}"))
}

/// What `VK_EXT_device_fault` gives, a line for each record.
fn fault_info(gpu: &Gpu) -> String {
    let query = device_fault::Device::new(&gpu.instance, &gpu.device).fp().get_device_fault_info_ext;
    let mut counts = vk::DeviceFaultCountsEXT::default();
    // SAFETY: only the counts are asked for.
    assert_eq!(unsafe { query(gpu.device.handle(), &mut counts, std::ptr::null_mut()) }, vk::Result::SUCCESS);
    let mut addresses = vec![vk::DeviceFaultAddressInfoEXT::default(); counts.address_info_count as usize];
    let mut records = vec![vk::DeviceFaultVendorInfoEXT::default(); counts.vendor_info_count as usize];
    let (p_address_infos, p_vendor_infos) = (addresses.as_mut_ptr(), records.as_mut_ptr());
    let mut info = vk::DeviceFaultInfoEXT { p_address_infos, p_vendor_infos, ..Default::default() };
    // SAFETY: the arrays are as long as the counts.
    assert_eq!(unsafe { query(gpu.device.handle(), &mut counts, &mut info) }, vk::Result::SUCCESS);
    let lines: Vec<_> =
        records.iter().map(|record| record.description_as_c_str().unwrap().to_str().unwrap()).collect();
    assert!(info.description_as_c_str().unwrap().to_str().unwrap().starts_with(lines[0]));
    for address in addresses {
        assert!(lines[0].contains(&format!("{:#x}", address.reported_address)));
    }
    lines.join("\n")
}

/// Requires that the job loses its device and no other, and that the log and the extension say all of `expected`.
pub fn assert_reported(settings: &[(&str, &str)], job: fn(&Gpu) -> Recording<'_>, expected: &[&str]) {
    let child = Child::new(|| {
        let (gpu, bystander) = (Gpu::open(), Gpu::open());
        let (job, never, fence) = (job(&gpu), gpu.timeline(0), gpu.fence(false));
        gpu.submit_to(gpu.second_queue.unwrap(), &[(never, 1)], &[], &[]).unwrap();
        gpu.label_queue(c"frame 7");
        gpu.submit_with(&Submit { recordings: &[job], ..Submit::default() }, &fence);
        // SAFETY: all these objects are alive.
        unsafe {
            assert_eq!(gpu.device.wait_for_fences(&[fence.raw], true, u64::MAX), Err(LOST));
            assert_eq!(gpu.device.get_fence_status(fence.raw), Err(LOST));
            assert_eq!(gpu.device.queue_wait_idle(gpu.second_queue.unwrap()), Err(LOST));
        }
        assert_eq!(gpu.await_value(never, 1, PATIENCE), Err(LOST));
        assert_eq!(gpu.submit_to(gpu.queue, &[], &[], &[]), Err(LOST));
        let info = fault_info(&gpu);
        assert!(info.contains(&format!("in process {}", std::process::id())), "{info}");
        drop(gpu);
        shade(&bystander, 8, &[], "", "vec4(1)").assert_eq(|_, _| WHITE);
        assert_eq!(compute_over(&[1], 1, "", "data[i] += 1;"), [2]);
        info.into_bytes()
    });
    for ChildOutput { result, stderr } in on_both_hosts(&child, settings) {
        let info = String::from_utf8(result).unwrap();
        assert_eq!(stderr.matches("the device is lost").count(), 1, "{stderr}");
        for text in expected.iter().chain([&"to queue 0, inside \"frame 7\""]) {
            assert!(stderr.contains(text) && info.contains(text), "no {text:?} in\n{stderr}\nor in\n{info}");
        }
    }
}

#[test]
fn a_store_past_the_end_of_a_buffer() {
    assert_reported(
        &[],
        |gpu| {
            let particles = gpu.zeroed::<u32>(256);
            gpu.set_name(particles.raw, c"particles");
            let source = "layout(local_size_x = 8) in;
                void main() {
                    p.w[gl_GlobalInvocationID.x == 21 ? 256 + 16 : 0] = 1;
                }";
            let pipeline = gpu.compute(&with_pointer(Stage::Compute, source), &[]);
            gpu.set_name(pipeline.raw, c"integrate");
            gpu.record(|cmd| {
                cmd.bind(&pipeline);
                cmd.push(0, &particles.address());
                cmd.region(c"physics", || {
                    cmd.region(c"harmless", || cmd.dispatch([2, 1, 1]));
                    cmd.region(c"a \"step\"\n", || cmd.dispatch([3, 1, 1]));
                });
            })
        },
        &[
            "page fault: 4 bytes",
            "64 bytes past the end of buffer \"particles\"",
            "Compute shader \"main\" at source:3, invocation (5, 0, 0) of workgroup (2, 0, 0)",
            r#"in dispatch 2 with pipeline "integrate", inside "physics" > "a \"step\"\n""#,
            "in submission 1 to",
        ],
    );
}

/// The address of a buffer that is gone, with its memory.
pub fn dangling_address(gpu: &Gpu) -> u64 {
    let info = vk::BufferCreateInfo::default().size(4096).usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    // SAFETY: both objects are used only here.
    unsafe {
        let buffer = gpu.device.create_buffer(&info, None).unwrap();
        gpu.set_name(buffer, c"old lights");
        let info = vk::MemoryAllocateInfo::default().allocation_size(4096).push_next(&mut flags);
        let memory = gpu.device.allocate_memory(&info, None).unwrap();
        gpu.device.bind_buffer_memory(buffer, memory, 0).unwrap();
        let address =
            gpu.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
        gpu.device.destroy_buffer(buffer, None);
        gpu.device.free_memory(memory, None);
        address
    }
}

/// The second of three queued draws is given `address`, and the others a good one.
fn three_draws<'g>(gpu: &'g Gpu, shaders: &[Shader], address: u64) -> Recording<'g> {
    let (good, pass) = (gpu.zeroed::<u32>(16).address(), gpu.canvas(SIDE, SIDE));
    gpu.record(|cmd| {
        // Blended, since a fragment that a later one hides is never shaded.
        cmd.bind(&pass.pipeline(&Graphics { blend: &additive(), ..Graphics::new(shaders) }));
        cmd.render(&pass, || {
            for (text, address) in [(c"sky", good), (c"lights", address), (c"menu", good)] {
                cmd.push(0, &address);
                cmd.region(text, || cmd.draw(0..3));
            }
        });
    })
}

#[test]
fn a_fragment_reads_freed_memory() {
    assert_reported(
        &[],
        |gpu| {
            let source = "layout(location = 0) out vec4 color;
                void main() { if (ivec2(gl_FragCoord) == ivec2(70, 9)) color = vec4(p.w[3]); }";
            three_draws(gpu, &[full_screen(), with_pointer(Stage::Fragment, source)], dangling_address(gpu))
        },
        &[
            "in memory freed earlier, 12 bytes into buffer \"old lights\"",
            "Fragment shader \"main\" at source:2, pixel (70, 9)",
            "in draw 2, inside \"lights\"",
        ],
    );
}

#[test]
fn a_vertex_follows_a_null_pointer() {
    assert_reported(
        &[],
        |gpu| {
            let source = "void main() { gl_Position = vec4(p.w[gl_VertexIndex]); }";
            three_draws(gpu, &[with_pointer(Stage::Vertex, source), white()], 0)
        },
        &[
            "null",
            "Vertex shader \"main\" at source:1, vertex 0 of instance 0",
            "in draw 2, inside \"lights\"",
        ],
    );
}

#[test]
fn a_compute_shader_hangs() {
    let expected = ["hang", "TUFF_HANG_MS", "in Compute shader \"main\"", "in dispatch 1"];
    assert_reported(&[("TUFF_HANG_MS", "100")], |gpu| Work::hog(gpu, Hog::Hang).job, &expected);
}

#[test]
fn a_fragment_shader_hangs() {
    let expected = ["hang", "in Fragment shader \"main\"", "in draw 1"];
    assert_reported(&[("TUFF_HANG_MS", "100")], |gpu| Work::hog(gpu, Hog::FragmentHang).job, &expected);
}

#[test]
fn a_job_that_is_only_long_keeps_its_device() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let work = Work::dispatch(&gpu, [4000, 1, 1]);
        work.job.run();
        work.count().to_ne_bytes().into()
    });
    for output in on_both_hosts(&child, &[("TUFF_HANG_MS", "50")]) {
        assert_eq!(output.result, 4000u32.to_ne_bytes());
    }
}

#[test]
fn accesses_outside_a_descriptor_are_harmless_without_robustness() {
    if !Driver::current().skips_tuff_test() {
        let body = "data[i + 1000000 * data[i]] = 9; data[i] = data[i - 77777777] + 5;";
        assert_eq!(compute_over(&[1; 8], 8, "", body), [5; 8]);
    }
}
