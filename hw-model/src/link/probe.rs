//! Probes: calls that the linker adds to a shader for the profiler and the check of ranges, and the services they reach.

use std::mem::offset_of;

use rustc_hash::FxHashSet;
use tuff_isa::unit::{Field, Space, SystemValue, TextureAccess, TextureArgs, TextureOp};
use tuff_isa::{Builder, Elem, Inst, LANES, Op, Type, Value};
use tuff_models::{Lookup, Profiler, Row, WarpStart};
use tuff_records::{Record, Stray};
use tuff_spec::descriptor::Range;

use super::program::memory_access;
use super::{Bindings, Program, StageUnit};
use crate::base::{Fault, Service};
use crate::memory::AddressSpace;

/// A core reports no more sites than this.
const REPORTED_SITES: usize = 1 << 14;

#[repr(C)]
struct Message {
    rows: [Row; TextureArgs::COUNT],
    /// The instruction, and its source line.
    value: u32,
    source: u32,
    /// The lanes that run it, and those of them that are no helpers.
    lanes: u32,
    live: u32,
}

/// The probes of one splice of a shader.
pub struct Probes<'a> {
    program: &'a Program,
    wants: u8,
    message: Value,
    source: u64,
}

fn reads_texels(op: TextureOp) -> bool {
    matches!(op, TextureOp::Sample | TextureOp::Gather | TextureOp::Fetch)
}

fn has_no_sampler(op: TextureOp) -> bool {
    matches!(op, TextureOp::Fetch | TextureOp::Store | TextureOp::Atomic)
}

impl<'a> Probes<'a> {
    /// Emits what a warp does before its shader; none if no probes are wanted.
    pub fn begin(
        b: &mut Builder,
        program: &'a Program,
        wants: u8,
        unit: &mut dyn StageUnit,
    ) -> Option<Probes<'a>> {
        let probes = (wants != 0).then(|| Probes {
            program,
            wants,
            message: b.scratch(size_of::<Message>() as u32),
            source: 0,
        })?;
        if wants & PROFILES != 0 {
            let [x, y, subgroup] =
                [SystemValue::FragCoordX, SystemValue::FragCoordY, SystemValue::SubgroupId]
                    .map(|value| unit.system(b, value).unwrap_or_else(|| b.int(0)));
            let (active, slot) =
                (unit.system(b, SystemValue::Active).unwrap_or_else(|| b.mask(true)), warp_index(b));
            probes.send(b, unit, Service::ProbeWarp, 0, active, &[x, y, subgroup, slot]);
        }
        Some(probes)
    }

    fn send(
        &self,
        b: &mut Builder,
        unit: &mut dyn StageUnit,
        service: Service,
        value: usize,
        lanes: Value,
        rows: &[Value],
    ) {
        for (index, &row) in rows.iter().enumerate() {
            let row = if b.ty(row).elem == Elem::Bool { b.int(0) } else { row };
            let row = b.splat(row);
            b.store(self.message, index * size_of::<Row>(), row);
        }
        let live = unit.live_lanes(b);
        let live = b.and(live, lanes);
        let words = [
            (offset_of!(Message, value), b.int(value as i32)),
            (offset_of!(Message, source), b.int(self.source as i32)),
            (offset_of!(Message, lanes), b.mask_bits(lanes)),
            (offset_of!(Message, live), b.mask_bits(live)),
        ];
        words.into_iter().for_each(|(offset, word)| b.store(self.message, offset, word));
        service.call(b, self.message);
    }

    /// Emits what comes before one of the shader's unit instructions. `buffer_size` gives that of a buffer access.
    pub fn before(
        &mut self,
        b: &mut Builder,
        unit: &mut dyn StageUnit,
        (inst, args): (&Inst, &[Value]),
        buffer_size: &dyn Fn(&mut Builder) -> Value,
    ) {
        let first = self.program.shader.function.insts.as_ptr();
        let value = (std::ptr::from_ref(inst).addr() - first.addr()) / size_of::<Inst>();
        let (profiles, checks) = (self.wants & PROFILES != 0, self.wants & CHECKS_RANGES != 0);
        match inst.op {
            Op::Mark => {
                self.source = inst.imm;
                if profiles {
                    let bytes = [warp_index(b), b.mask_bits(args[1]), b.mask_bits(args[0])];
                    let low = bytes.into_iter().fold(b.int(0), |low, byte| {
                        let shifted = b.shl(low, 8);
                        b.or(shifted, byte)
                    });
                    let high = b.int(value as i32);
                    let argument = b.emit(Op::Pair, Type::POINTER, &[low, high], 0);
                    Service::ProbeMark.call(b, argument);
                }
            }
            Op::TextureRead | Op::TextureWrite => {
                let op = TextureAccess::from_bits(inst.imm).unwrap_or_default().op;
                if profiles && reads_texels(op) || checks && has_no_sampler(op) {
                    self.send(b, unit, Service::ProbeLookup, value, args[0], args);
                }
            }
            _ if checks && memory_access(inst).is_some_and(|access| access.space == Space::Buffer) => {
                let (size, offsets) = (buffer_size(b), b.uconvert(args[2], Elem::I32));
                let room = b.isub(size, access_bytes(self.program, inst) - 1);
                let (limit, offsets) = (b.smax(room, 0), b.splat(offsets));
                let is_inside = b.ult(offsets, limit);
                let outside = b.and_not(args[0], is_inside);
                let strays = b.any(outside);
                b.choose(strays, |b, strays| {
                    if strays {
                        b.mark_cold();
                        self.send(b, unit, Service::ProbeOutOfBounds, value, outside, &[offsets, args[1]]);
                    }
                    Vec::new()
                });
            }
            _ => {}
        }
    }
}

fn warp_index(b: &mut Builder) -> Value {
    b.emit(Op::WarpIndex, Elem::I32.scalar(), &[], 0)
}

fn access_bytes(program: &Program, inst: &Inst) -> u32 {
    match (inst.op, &inst.args[3..]) {
        (Op::Write, values) => {
            values.iter().map(|&value| program.shader.function.ty(value).elem.bytes()).sum()
        }
        _ => inst.ty.elem.bytes() * u32::from(memory_access(inst).map_or(1, |access| access.count.max(1))),
    }
}

/// The shaders and instructions that a core has reported.
pub type Reported = FxHashSet<(u128, u32)>;

/// What the services work with.
pub struct Observers<'a> {
    pub profiler: Option<&'a mut Profiler>,
    pub reported: &'a mut Reported,
    pub pending_records: &'a mut Vec<Record>,
}

impl Observers<'_> {
    /// # Safety
    /// A routine must be waiting for this call, which a probe of it made.
    pub unsafe fn serve(
        &mut self,
        (space, wants): (&AddressSpace, u8),
        bindings: &Bindings,
        service: Service,
        argument: u64,
    ) -> Result<(), Fault> {
        if service == Service::ProbeMark {
            let [lanes, taken, slot, ..] = argument.to_le_bytes();
            let value = (argument >> 32) as usize;
            self.profiler.iter_mut().for_each(|profiler| profiler.mark(slot.into(), value, lanes, taken));
            return Ok(());
        }
        // SAFETY: it lies in the routine's scratch memory, which is aligned, and any bytes make a message.
        let message = unsafe { &*std::ptr::with_exposed_provenance::<Message>(argument as usize) };
        match service {
            Service::ProbeWarp => self.begin_warp(message),
            Service::ProbeLookup => self.look_up(space, wants, bindings, message)?,
            _ => self.stray_in_buffer(space, bindings, message)?,
        }
        Ok(())
    }

    fn begin_warp(&mut self, Message { rows, lanes, live, .. }: &Message) {
        let warp = WarpStart {
            slot: rows[3][0] as usize,
            subgroup: rows[2][0],
            active: *lanes as u8,
            live: *live as u8,
            pixels: std::array::from_fn(|lane| [0, 1].map(|axis| f32::from_bits(rows[axis][lane]) as u32)),
        };
        self.profiler.iter_mut().for_each(|profiler| profiler.begin_warp(&warp));
    }

    fn look_up(
        &mut self,
        space: &AddressSpace,
        wants: u8,
        bindings: &Bindings,
        message: &Message,
    ) -> Result<(), Fault> {
        let (shader, rows) = (&bindings.program.shader, &message.rows);
        let access =
            TextureAccess::from_bits(shader.function.inst(Value(message.value)).imm).unwrap_or_default();
        let lookup = Lookup {
            access,
            resource: shader.resources[usize::from(access.image)],
            image: bindings.descriptor(space, access.image, rows[1][0])?,
            sampler: match has_no_sampler(access.op) {
                true => Default::default(),
                false => bindings.descriptor(space, access.sampler, rows[2][0])?,
            },
            lanes: message.lanes as u8,
            operands: rows,
        };
        self.profiler
            .iter_mut()
            .filter(|_| reads_texels(access.op))
            .for_each(|profiler| profiler.look_up(&lookup));
        let is_checked = wants & CHECKS_RANGES != 0 && has_no_sampler(access.op);
        let strays = |&lane: &usize| is_checked && message.live >> lane & 1 != 0 && !lookup.is_inside(lane);
        if let Some(lane) = (0..LANES).find(strays).filter(|_| self.is_new(bindings, message)) {
            let (([x, y, z], layer, lod), [width, height, depth]) = (lookup.texel(lane), lookup.extent(0));
            let (image, is_multisampled) = (&lookup.image, lookup.resource.is_multisampled);
            let (noun, lods) =
                if is_multisampled { ("sample", image.layout.samples) } else { ("level", image.levels) };
            let verb = if access.op == TextureOp::Fetch { "reads" } else { "writes" };
            let access_text = format!("{verb} texel ({x}, {y}, {z}) of layer {layer}, {noun} {lod}");
            let (layers, lods) = (image.layers.max(1), lods.max(1));
            let extent = format!("{width}x{height}x{depth} texels, {layers} layer(s) and {lods} {noun}(s)");
            self.report(bindings, message, access.image, (access_text, image.address, extent));
        }
        Ok(())
    }

    fn stray_in_buffer(
        &mut self,
        space: &AddressSpace,
        bindings: &Bindings,
        message: &Message,
    ) -> Result<(), Fault> {
        if message.live == 0 || !self.is_new(bindings, message) {
            return Ok(());
        }
        let inst = bindings.program.shader.function.inst(Value(message.value));
        let (resource, index) = (memory_access(inst).unwrap_or_default().resource, message.rows[1][0]);
        let named = match resource {
            tuff_isa::unit::BufferHandle::ANY => tuff_isa::unit::BufferHandle::split(index),
            _ => Some((resource, index)),
        };
        let named =
            named.filter(|&(resource, _)| usize::from(resource) < bindings.program.shader.resources.len());
        let range: Range = named
            .map_or(Ok(Range::default()), |(resource, index)| bindings.descriptor(space, resource, index))?;
        let verb = match inst.op {
            Op::Write => "writes",
            Op::Update => "updates",
            _ => "reads",
        };
        let offset = message.rows[0][message.live.trailing_zeros() as usize % LANES] as i32;
        let access = format!("{verb} {} bytes at offset {offset}", access_bytes(&bindings.program, inst));
        let resource = named.map_or(resource, |(resource, _)| resource);
        self.report(bindings, message, resource, (access, range.address, format!("{} bytes", range.size)));
        Ok(())
    }

    fn is_new(&mut self, bindings: &Bindings, message: &Message) -> bool {
        self.reported.len() < REPORTED_SITES && self.reported.insert((bindings.program.id, message.value))
    }

    fn report(
        &mut self,
        bindings: &Bindings,
        message: &Message,
        resource: u16,
        (access, address, extent): (String, u64, String),
    ) {
        let shader = &bindings.program.shader;
        let source = (message.source as usize).checked_sub(1).and_then(|index| shader.sources.get(index));
        let place = shader.describe(message.source);
        // Unrolling and inlining copy an access, which its line shows to be one.
        let op = shader.function.inst(Value(message.value)).op as u64;
        let by_line = 1 << 63 | op << 48 | u64::from(resource) << 32 | u64::from(message.source);
        let stray = Stray {
            shader: bindings.program.id as u64,
            site: if source.is_some() { by_line } else { message.value.into() },
            place,
            access,
            address,
            extent,
            set: shader.resources.get(usize::from(resource)).map_or(0, |resource| resource.array.table),
        };
        self.pending_records.push(Record::Stray(stray.into()));
    }
}

/// What is wanted of a job. Each bit comes with [`COUNTS`].
pub const COUNTS: u8 = 1;
pub const TRACES: u8 = 2;
pub const CHECKS_RANGES: u8 = 4;
pub const PROFILES: u8 = 8;
