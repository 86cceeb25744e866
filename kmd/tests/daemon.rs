//! The daemon's side of the socket, with clients that ask too much or speak badly.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread;
use std::time::Duration;

use tuff_kmd::daemon::{Daemon, Socket};
use tuff_kmd::protocol::{Channel, MAX_MESSAGE_BYTES, Reply, Request, version};
use tuff_kmd::{Limits, remote};
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{BindShader, Packet};
use tuff_uapi::{Device, Error, IndirectBuffer, Job, Point, Priority, Result, WaitMode};

const NO_PACKETS: IndirectBuffer = IndirectBuffer { address: 0, size: 0 };
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs `test` with the socket of a daemon in this process, and then requires that the daemon still works.
fn with_daemon(limits: Limits, test: impl FnOnce(&Path)) {
    tuff_diag::capture_in_test();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let (daemon, socket) = (Daemon::start(limits, None).unwrap(), Socket::bind(&path, None).unwrap());
    thread::scope(|scope| {
        let (stop, _until_dropped) = UnixStream::pair().unwrap();
        let daemon = &daemon;
        scope.spawn(move || daemon.serve(socket, stop.as_fd()).unwrap());
        test(&path);
        assert_eq!(run(&*open(&path), NO_PACKETS), Ok(true));
    });
}

fn open(socket: &Path) -> Box<dyn Device> {
    remote::connect(socket).unwrap().open_device(Box::new(|_| {})).unwrap()
}

fn run(device: &dyn Device, buffer: IndirectBuffer) -> Result<bool> {
    let done = [Point { timeline: device.create_timeline(0)?, value: 1 }];
    device.submit(
        device.create_context(Priority::Normal)?,
        &Job { waits: &[], buffers: &[buffer], signals: &done },
    )?;
    device.wait(&done, WaitMode::All, PATIENCE)
}

fn greet(socket: &Path, version: String) -> (UnixStream, Reply) {
    let stream = UnixStream::connect(socket).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    Channel(&stream).send(&Request::Hello { version }, None).unwrap();
    let (reply, _) = Channel(&stream).receive(usize::MAX).unwrap();
    (stream, reply)
}

#[track_caller]
fn assert_limit<T>(result: Result<T>, named: &str) {
    let error = result.err();
    assert!(matches!(&error, Some(Error::Limit(text)) if text.contains(named)), "{error:?}");
}

#[test]
fn another_version_is_refused_with_both_versions_named() {
    with_daemon(Limits::client(), |socket| {
        let (_, Reply::Failed { error }) = greet(socket, "0.0.1".into()) else { panic!("it was admitted") };
        assert!(error.to_string().contains("0.0.1") && error.to_string().contains(&version()), "{error}");
    });
}

#[test]
fn clients_that_stall_hold_up_no_one() {
    let mut stalled = Vec::new();
    with_daemon(Limits::client(), |socket| {
        let silent = UnixStream::connect(socket).unwrap();
        let (mut halfway, _) = greet(socket, version());
        halfway.write_all(&[100, 0, 0, 0, 13]).unwrap();
        // It asks until the daemon has filled the socket with replies and stopped reading.
        let (deaf, _) = greet(socket, version());
        deaf.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
        while Channel(&deaf).send(&Request::Status {}, None).is_ok() {}
        stalled.extend([silent, halfway, deaf]);
        assert!(remote::status(socket).is_ok());
    });
}

#[test]
fn a_malformed_or_oversized_message_ends_its_connection() {
    with_daemon(Limits::client(), |socket| {
        for bytes in [&[1, 0, 0, 0, 200][..], &[0; 4], &(MAX_MESSAGE_BYTES as u32 + 1).to_le_bytes()] {
            let (mut stream, _) = greet(socket, version());
            stream.write_all(bytes).unwrap();
            assert_eq!(stream.read(&mut [0]).unwrap(), 0);
        }
    });
}

#[test]
fn objects_are_limited() {
    with_daemon(Limits { buffers: 2, contexts: 1, shared_timelines: 1, ..Limits::client() }, |socket| {
        let device = open(socket);
        let buffers = [(); 2].map(|()| device.create_buffer(1).unwrap());
        assert_limit(device.create_buffer(1), "2 memory allocations");
        device.free_buffer(buffers[0].address);
        device.create_buffer(1).unwrap();
        device.create_context(Priority::Low).unwrap();
        assert_limit(device.create_context(Priority::Low), "1 queues");
        let (_, file) = device.create_shared_timeline(0).unwrap();
        assert_limit(device.import_timeline(file.as_fd()), "1 shared semaphores");
    });
}

#[test]
fn connections_are_limited() {
    with_daemon(Limits { devices: 40, ..Limits::client() }, |socket| {
        let kernel = remote::connect(socket).unwrap();
        let mut devices = Vec::new();
        let refusal = loop {
            match kernel.open_device(Box::new(|_| {})) {
                Ok(device) => devices.push(device),
                Err(error) => break error.to_string(),
            }
        };
        // The connection that probed the daemon may still count.
        assert!(
            refusal.contains("allows a process 40 devices") && (39..=40).contains(&devices.len()),
            "{refusal}"
        );
    });
}

#[test]
fn queued_jobs_are_limited_in_number_and_size() {
    with_daemon(Limits { jobs: 3, job_parts: 100, ..Limits::client() }, |socket| {
        let device = open(socket);
        let context = device.create_context(Priority::Normal).unwrap();
        let gate = Point { timeline: device.create_timeline(0).unwrap(), value: 1 };
        let submit = |waits| device.submit(context, &Job { waits: &vec![gate; waits], ..Job::default() });
        assert_limit(submit(300_000), "a batch can have");
        assert_limit(submit(250_000), "100 queued waits");
        (0..3).for_each(|_| submit(1).unwrap());
        assert_limit(submit(1), "3 queued submissions");
        device.signal_timeline(gate).unwrap();
        assert_eq!(submit(100), Ok(()));
    });
}

#[test]
fn memory_cannot_shrink_under_the_daemon() {
    with_daemon(Limits::client(), |socket| {
        let device = open(socket);
        let (_, file) = device.create_shared_buffer(4096).unwrap();
        assert_eq!(rustix::fs::ftruncate(&file, 0), Err(rustix::io::Errno::PERM));
        let unsealed = rustix::fs::memfd_create("plain", rustix::fs::MemfdFlags::CLOEXEC).unwrap();
        rustix::fs::ftruncate(&unsealed, 1 << 20).unwrap();
        for (file, size) in [(&unsealed, 4096), (&file, 8192)] {
            assert!(matches!(device.import_buffer(file.as_fd(), size), Err(Error::BadFile(_))));
        }
    });
}

#[test]
fn malformed_packets_and_shaders_lose_only_their_device() {
    with_daemon(Limits::client(), |socket| {
        let bystander = open(socket);
        for cause in ["malformed packet", "bad shader"] {
            let device = open(socket);
            let buffer = device.create_buffer(64).unwrap();
            let mut bytes = vec![0xff];
            if cause == "bad shader" {
                bytes.clear();
                let code = Range { address: buffer.address, size: 64 };
                Packet::from(BindShader { code, ..BindShader::default() }).append_to(&mut bytes);
            }
            // SAFETY: the mapping is longer than that, and no job uses it yet.
            unsafe { buffer.host.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
            let result = run(&*device, IndirectBuffer { address: buffer.address, size: bytes.len() as u64 });
            assert!(matches!(&result, Err(Error::DeviceLost(text)) if text.starts_with(cause)), "{result:?}");
        }
        assert_eq!(run(&*bystander, NO_PACKETS), Ok(true));
    });
}
