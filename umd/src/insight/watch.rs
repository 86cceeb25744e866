//! Tells the collector of calls, compiles and submissions, and asks the GPU for records.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tuff_collector::{Collector, Mailbox, Owner, Watched};
use tuff_compiler::Marks;
use tuff_isa::Shader;
use tuff_records::{Compile, Span};
use tuff_spec::Wire;
use tuff_spec::check::Check;
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{self, Packet};
use tuff_uapi::IndirectBuffer;

use crate::error::Result;
use crate::gpu::{Allocation, Gpu};

const MAILBOX_BYTES: u64 = 4 << 20;

/// A Vulkan command, until it is dropped.
pub struct Call<'a> {
    collector: &'static Collector,
    name: &'a str,
    start: u64,
}

impl Call<'_> {
    #[inline]
    pub fn begin(name: &str) -> Option<Call<'_>> {
        tuff_collector::get().map(|collector| Call::watched(collector, name))
    }

    #[cold]
    fn watched<'a>(collector: &'static Collector, name: &'a str) -> Call<'a> {
        Call { collector, name, start: if collector.traces { tuff_collector::now() } else { 0 } }
    }
}

impl Drop for Call<'_> {
    #[cold]
    fn drop(&mut self) {
        self.collector.call(self.name, self.start);
    }
}

/// What shaders need for the probes that will be asked for.
pub fn marks() -> Marks {
    match tuff_collector::get() {
        Some(collector) if collector.checks_ranges => Marks::Accesses,
        Some(collector) if collector.profile.is_some() => Marks::Lines,
        _ => Marks::None,
    }
}

/// The set of checks that the process runs with.
#[inline]
pub fn checks() -> u8 {
    tuff_collector::get().map_or(0, |collector| collector.checks)
}

pub struct Compiling(Option<(&'static Collector, u64)>);

impl Compiling {
    pub fn begin() -> Compiling {
        Compiling(tuff_collector::get().map(|collector| (collector, tuff_collector::now())))
    }

    pub fn end(self, words: &[u32], shader: &Shader) {
        let Some((collector, start)) = self.0 else { return };
        let compile = Compile {
            name: format!("{:?} shader {:?}", shader.stage, shader.name),
            words: words.len() as u64,
            instructions: shader.function.placed().filter_map(tuff_models::code::unit_of).count() as u64,
            span: Span { start, end: tuff_collector::now() },
        };
        // The GPU knows a shader by this hash.
        let id = xxhash_rust::xxh3::xxh3_128(&shader.to_bytes()) as u64;
        collector.compiled(compile, id, || tuff_compiler::source_files(words));
    }
}

impl Mailbox for Allocation {
    fn size(&self) -> u64 {
        Allocation::size(self)
    }

    fn word(&self, offset: u64) -> &AtomicU64 {
        Allocation::word(self, offset)
    }

    fn read(&self, offset: u64, into: &mut [u8]) {
        Allocation::read(self, offset, into)
    }

    fn name_at(&self, address: u64) -> Option<String> {
        self.gpu().reporter.address_map.resource_at(address)
    }

    fn tell(&self, text: &str, is_error: bool) {
        use ash::vk::DebugUtilsMessageTypeFlagsEXT as Kind;
        // Applications know both from the validation layer.
        self.gpu().reporter.messengers.tell(is_error, Kind::VALIDATION | Kind::GENERAL, text);
    }
}

/// The watching of one queue.
pub struct Watch {
    queue: Watched,
    /// What goes before a job: without the profiler, and with it.
    packets: [Allocation; 2],
    collector: &'static Collector,
}

impl Watch {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Option<Watch>> {
        // A forked child may come here with an instance of its parent's.
        tuff_collector::start(tuff_collector::Host::Application);
        let Some(collector) = tuff_collector::get() else { return Ok(None) };
        let mailbox = gpu.allocate_whole(MAILBOX_BYTES)?;
        let (traces, checks_ranges) = (collector.traces, collector.checks_ranges);
        let plain = packet::Watch { mailbox: mailbox.range(), traces, checks_ranges, ..Default::default() };
        let profiled = collector.profile.map_or(
            plain,
            |tuff_records::Request { warp_width, sms, l1_kib, l2_kib, .. }| packet::Watch {
                warp_width,
                sms,
                l1_kib,
                l2_kib,
                ..plain
            },
        );
        let upload = |watch: packet::Watch| {
            let mut bytes = Vec::new();
            Packet::from(watch).append_to(&mut bytes);
            gpu.upload(&bytes)
        };
        let packets = [upload(plain)?, upload(profiled)?];
        Ok(Some(Watch {
            queue: collector.watch(Owner::this_process(), Some(Box::new(mailbox))),
            packets,
            collector,
        }))
    }

    /// Gives the buffer that must come first in the next job.
    pub fn announce(&self, labels: Vec<String>) -> IndirectBuffer {
        let packet = &self.packets[usize::from(self.queue.announce(labels))];
        IndirectBuffer { address: packet.address(), size: packet.size() }
    }

    /// The packets with which the next job starts, if it is listened to, in memory that also holds what they name.
    pub fn listen(
        &self,
        gpu: &Arc<Gpu>,
        [queue, submission]: [u64; 2],
        follows: &[packet::Follows],
    ) -> Result<Option<(IndirectBuffer, Allocation)>> {
        let (checks, prints) = (self.collector.checks, gpu.prints.load(Relaxed));
        if checks == 0 && !prints {
            return Ok(None);
        }
        let resources =
            if Check::Bounds.is_in(checks) { gpu.reporter.address_map.resources() } else { Vec::new() };
        let (table_bytes, packet_bytes) = (
            resources.len() * Range::SIZE,
            1 + packet::Listen::SIZE + follows.len() * (1 + packet::Follows::SIZE),
        );
        let (memory, mut bytes) = (gpu.allocate((table_bytes + packet_bytes) as u64)?, vec![0; table_bytes]);
        resources.iter().zip(bytes.chunks_mut(Range::SIZE)).for_each(|(range, place)| range.encode(place));
        let buffers = Range { address: memory.address(), size: table_bytes as u64 };
        Packet::from(packet::Listen { checks, prints, submission, queue, buffers }).append_to(&mut bytes);
        follows.iter().for_each(|&packet| Packet::from(packet).append_to(&mut bytes));
        memory.write(0, &bytes);
        Ok(Some((
            IndirectBuffer { address: buffers.address + buffers.size, size: packet_bytes as u64 },
            memory,
        )))
    }

    pub fn retract(&self) {
        self.queue.retract();
    }
}

pub fn checks_sync() -> bool {
    Check::Sync.is_in(checks())
}
