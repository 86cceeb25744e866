//! The embedded kmd, driven through the uapi.

use std::thread;
use std::time::Duration;

use tuff_spec::packet::{Packet, WaitWord, WriteWord};
use tuff_uapi::{ContextId, Device, Error, IndirectBuffer, Job, Point, Priority, WaitMode};

/// Takes a job through the ring without giving the GPU anything to do.
const NO_PACKETS: IndirectBuffer = IndirectBuffer { address: 0, size: 0 };
const PATIENCE: Duration = Duration::from_secs(60);

struct Client {
    device: Box<dyn Device>,
    context: ContextId,
}

impl Client {
    fn new() -> Self {
        let device = tuff_kmd::connect().unwrap().open_device(Box::new(|_| {})).unwrap();
        let context = device.create_context(Priority::Normal).unwrap();
        Self { device, context }
    }

    /// The first point of a new timeline.
    fn point(&self) -> Point {
        Point { timeline: self.device.create_timeline(0).unwrap(), value: 1 }
    }

    fn submit(&self, context: ContextId, waits: &[Point], buffers: &[IndirectBuffer]) -> Point {
        let done = self.point();
        self.device.submit(context, &Job { waits, buffers, signals: &[done] }).unwrap();
        done
    }

    fn upload(&self, packet: impl Into<Packet>) -> IndirectBuffer {
        let mut bytes = Vec::new();
        packet.into().append_to(&mut bytes);
        let buffer = self.device.create_buffer(bytes.len() as u64).unwrap();
        // SAFETY: the mapping is that long, and no job uses it yet.
        unsafe { buffer.host.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
        IndirectBuffer { address: buffer.address, size: buffer.size }
    }

    fn wait(&self, point: Point) -> Result<bool, Error> {
        self.device.wait(&[point], WaitMode::All, PATIENCE)
    }

    fn is_reached(&self, point: Point) -> bool {
        self.device.query_timeline(point.timeline).unwrap() >= point.value
    }
}

#[test]
fn a_job_waits_for_a_signal_that_comes_later_and_blocks_only_its_own_context() {
    let client = Client::new();
    let gate = client.point();
    let held = client.submit(client.context, &[gate], &[NO_PACKETS]);
    let behind = client.submit(client.context, &[], &[]);
    let other = client.device.create_context(Priority::Low).unwrap();
    let dependent = client.submit(other, &[behind], &[NO_PACKETS]);
    let free = client.device.create_context(Priority::Low).unwrap();
    assert_eq!(client.wait(client.submit(free, &[], &[NO_PACKETS])), Ok(true));
    assert!(!client.is_reached(held) && !client.is_reached(behind));

    client.device.signal_timeline(gate).unwrap();
    assert_eq!(client.wait(dependent), Ok(true));
    assert!(client.is_reached(held) && client.is_reached(behind));
}

#[test]
fn host_waits_take_any_or_all_and_expire() {
    let client = Client::new();
    let points = [client.point(), client.point()];
    client.device.signal_timeline(Point { value: 5, ..points[1] }).unwrap();
    client.device.signal_timeline(points[1]).unwrap();
    assert_eq!(client.device.query_timeline(points[1].timeline), Ok(5));
    assert_eq!(client.device.wait(&points, WaitMode::Any, Duration::ZERO), Ok(true));
    assert_eq!(client.device.wait(&points, WaitMode::All, Duration::from_millis(2)), Ok(false));
    thread::scope(|scope| {
        scope.spawn(|| client.device.signal_timeline(points[0]).unwrap());
        assert_eq!(client.device.wait(&points, WaitMode::All, Duration::MAX), Ok(true));
    });
}

#[test]
fn a_page_fault_loses_only_the_guilty_device() {
    let (guilty, bystander) = (Client::new(), Client::new());
    let buffer = guilty.device.create_buffer(4096).unwrap();
    guilty.device.free_buffer(buffer.address);
    // The bad buffer comes last in a job that is several times as long as the ring.
    let mut buffers = vec![NO_PACKETS; 1000];
    buffers.push(IndirectBuffer { address: buffer.address, size: 16 });
    let never = guilty.point();
    guilty.submit(guilty.context, &[], &buffers);

    let Err(Error::DeviceLost(reason)) = guilty.wait(never) else { panic!("the device was not lost") };
    assert!(reason.contains("page fault") && reason.contains(&format!("{:#x}", buffer.address)), "{reason}");
    assert_eq!(guilty.device.submit(guilty.context, &Job::default()), Err(Error::DeviceLost(reason)));
    assert_eq!(bystander.wait(bystander.submit(bystander.context, &[], &buffers[..1000])), Ok(true));
}

#[test]
fn a_device_cannot_use_anothers_context() {
    let (first, second) = (Client::new(), Client::new());
    assert!(matches!(first.device.submit(second.context, &Job::default()), Err(Error::InvalidArgument(_))));
    first.device.destroy_context(second.context);
    assert_eq!(second.wait(second.submit(second.context, &[], &[NO_PACKETS])), Ok(true));
}

#[test]
fn an_impossible_size_is_out_of_memory() {
    let client = Client::new();
    for size in [1 << 60, u64::MAX] {
        let error = client.device.create_buffer(size).err();
        assert!(matches!(error, Some(Error::Limit(_) | Error::OutOfMemory)), "{error:?}");
    }
}

#[test]
fn many_devices_submit_at_once_and_close_with_jobs_queued() {
    thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                let client = Client::new();
                for _ in 0..20 {
                    assert_eq!(client.wait(client.submit(client.context, &[], &[NO_PACKETS])), Ok(true));
                }
                client.submit(client.context, &[], &[NO_PACKETS]);
                client.submit(client.context, &[client.point()], &[NO_PACKETS]);
            });
        }
    });
}

#[test]
fn a_job_that_waits_on_memory_lets_others_run_and_does_not_keep_its_device_open() {
    let client = Client::new();
    let address = client.device.create_buffer(4).unwrap().address;
    let held = client.submit(client.context, &[], &[client.upload(WaitWord { address, value: 7 })]);
    assert_eq!(client.device.wait(&[held], WaitMode::All, Duration::from_millis(5)), Ok(false));
    let other = client.device.create_context(Priority::Low).unwrap();
    client.submit(other, &[], &[client.upload(WriteWord { address, value: 7 })]);
    assert_eq!(client.wait(held), Ok(true));
    client.submit(client.context, &[], &[client.upload(WaitWord { address, value: 8 })]);
}
