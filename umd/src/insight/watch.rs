//! Tells the collector of calls, compiles and submissions, and asks the GPU for records.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tuff_collector::{Collector, Mailbox, Owner, Plan, Watched};
use tuff_compiler::Marks;
use tuff_isa::{Shader, Stage};
use tuff_records::{Compile, Inspection, Request, Span, Traced};
use tuff_spec::Wire;
use tuff_spec::check::Check;
use tuff_spec::descriptor::Range;
use tuff_spec::packet::{self, Packet, TracedKind};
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
        Some(collector) if collector.profile.is_some_and(|request| request.inspection.is_none()) => {
            Marks::Lines
        }
        _ => Marks::None,
    }
}

/// Whether an invocation of this stage is to be traced.
pub fn traces(stage: Stage) -> bool {
    let traced = tuff_collector::get().and_then(|collector| collector.profile?.inspection?.traced);
    matches!(
        (traced, stage),
        (Some(Traced::Fragment(_)), Stage::Fragment)
            | (Some(Traced::Vertex { .. }), Stage::Vertex)
            | (Some(Traced::Invocation { .. }), Stage::Compute)
    )
}

pub fn note_label(text: &std::ffi::CStr) {
    tuff_collector::get().inspect(|collector| collector.note_label(&text.to_string_lossy()));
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
            name: shader.describe(0),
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
    mailbox: Range,
    collector: &'static Collector,
}

/// Where a job stands among those of its device, for the checker.
pub struct JobOrder {
    pub queue: u64,
    pub submission: u64,
    pub follows: Vec<packet::Follows>,
}

fn inspect(inspection: Inspection, epoch: u64) -> packet::Inspect {
    let Inspection { pixel, layer, traced, steps } = inspection;
    let (traced, number, invocation) = match traced {
        None => (TracedKind::Nothing, 0, [0; 3]),
        Some(Traced::Fragment(number)) => (TracedKind::Fragment, number.unwrap_or(0), [0; 3]),
        Some(Traced::Vertex { draw, index, instance }) => (TracedKind::Vertex, draw, [index, instance, 0]),
        Some(Traced::Invocation { dispatch, id }) => (TracedKind::Invocation, dispatch, id),
    };
    let [x, y] = pixel.unwrap_or_default();
    packet::Inspect {
        epoch,
        has_pixel: pixel.is_some(),
        pixel: [x, y, layer],
        traced,
        number,
        invocation,
        steps,
    }
}

impl Watch {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Option<Watch>> {
        // A forked child may come here with an instance of its parent's.
        tuff_collector::start(tuff_collector::Host::Application);
        let Some(collector) = tuff_collector::get() else { return Ok(None) };
        let memory = gpu.allocate_whole(MAILBOX_BYTES)?;
        let mailbox = memory.range();
        Ok(Some(Watch {
            queue: collector.watch(Owner::this_process(), Some(Box::new(memory))),
            mailbox,
            collector,
        }))
    }

    /// Counts the next job. If it is watched, gives the packets that must come first in it, and the memory that holds them.
    pub fn announce(
        &self,
        gpu: &Arc<Gpu>,
        labels: Vec<String>,
        order: JobOrder,
    ) -> Result<Option<(IndirectBuffer, Allocation)>> {
        let prints = gpu.prints.load(Relaxed);
        let plan = self.queue.announce(labels, prints);
        plan.map(|plan| self.prologue(gpu, plan, prints, order).inspect_err(|_| self.retract())).transpose()
    }

    fn prologue(
        &self,
        gpu: &Arc<Gpu>,
        plan: Plan,
        prints: bool,
        order: JobOrder,
    ) -> Result<(IndirectBuffer, Allocation)> {
        let (&Collector { traces, checks_ranges, checks, profile, .. }, mut packets) =
            (self.collector, Vec::<Packet>::new());
        let (captured, plain) = (
            profile.filter(|_| plan.is_captured),
            packet::Watch { mailbox: self.mailbox, traces, checks_ranges, ..Default::default() },
        );
        packets.push(Packet::Watch(match captured {
            Some(Request { inspection: None, warp_width, sms, l1_kib, l2_kib, .. }) => {
                packet::Watch { warp_width, sms, l1_kib, l2_kib, ..plain }
            }
            _ => plain,
        }));
        let resources =
            if Check::Bounds.is_in(checks) { gpu.reporter.address_map.resources() } else { Vec::new() };
        if checks != 0 || prints {
            let JobOrder { queue, submission, follows } = order;
            packets.push(
                packet::Listen {
                    checks,
                    prints,
                    number: plan.number,
                    queue,
                    submission,
                    buffers: Range::default(),
                }
                .into(),
            );
            packets.extend(follows.into_iter().map(Packet::from));
        }
        packets.extend(
            captured.and_then(|request| request.inspection).map(|it| Packet::from(inspect(it, plan.epoch))),
        );
        packets.extend(
            plan.focus
                .map(|label| Packet::from(packet::Focus { label: packet::label_hash(label.as_bytes()) })),
        );
        // The table of buffers comes first.
        let mut bytes = vec![0; resources.len() * Range::SIZE];
        resources.iter().zip(bytes.chunks_mut(Range::SIZE)).for_each(|(range, place)| range.encode(place));
        let table_bytes = bytes.len() as u64;
        let memory = gpu.allocate(table_bytes + size_of_val(&packets[..]) as u64)?;
        for mut packet in packets {
            if let Packet::Listen(listen) = &mut packet {
                listen.buffers = Range { address: memory.address(), size: table_bytes };
            }
            packet.append_to(&mut bytes);
        }
        memory.write(0, &bytes);
        Ok((
            IndirectBuffer {
                address: memory.address() + table_bytes,
                size: bytes.len() as u64 - table_bytes,
            },
            memory,
        ))
    }

    pub fn retract(&self) {
        self.queue.retract();
    }
}

pub fn checks_sync() -> bool {
    Check::Sync.is_in(checks())
}
