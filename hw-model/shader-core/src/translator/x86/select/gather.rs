//! Accesses with an address for each lane.

use std::arch::x86_64::__cpuid;
use std::array::from_fn;
use std::sync::LazyLock;

use tuff_isa::unit::{AtomicAccess, AtomicOp, Field};
use tuff_isa::{Effect, Elem, Inst as IsaInst};

use super::{Parts, Selector, is_wide, single};
use crate::translator::machine::{Address, Class, Constraints, Inst, Reg};
use crate::translator::x86::forms::VMOVMSKPS;
use crate::translator::x86::runtime::Stage;
use crate::translator::x86::{LaneAccess, LaneJob, Opcode};

/// AMD's gather instructions are microcoded, and slower than a load for each lane.
static HAS_SLOW_GATHER: LazyLock<bool> = LazyLock::new(|| {
    #[allow(unused_unsafe, reason = "older compilers ask for it")]
    // SAFETY: every x86-64 CPU has this leaf.
    let vendor = unsafe { __cpuid(0) };
    vendor.ebx.to_le_bytes() == *b"Auth"
});

const GATHER: Constraints =
    Constraints { scratch: [0, 1], is_early_clobber: true, is_slow: true, ..Constraints::PURE };
const LOAD_LANES: Constraints = Constraints { scratch: [2, 1], is_slow: true, ..Constraints::PURE };

impl Selector<'_> {
    pub(super) fn gather(&mut self, inst: &IsaInst) -> Parts {
        let (elem, address) = (inst.ty.elem, self.simple_address(inst.args[0], inst.imm));
        let ([offsets, high_offsets], [mask, _]) = (self.vector(inst.args[1]), self.vector(inst.args[2]));
        let (is_full, is_narrow) = (self.known_word(mask) == Some(u32::MAX), elem.bytes() < 4);
        if high_offsets.is_virtual() || is_narrow && !is_full {
            return self.each_lane_with_result(inst, LaneAccess::Read, address);
        }
        let by_loads = is_full && (is_narrow || *HAS_SLOW_GATHER);
        let load_lanes = |this: &mut Self, pair| {
            let loads = Inst::new(Opcode::LoadLanes { bytes: elem.bytes() as u8 }, LOAD_LANES, &[offsets]);
            this.define(Class::Vector, loads.at(address, Effect::Read).with_imm(pair))
        };
        let gather = |this: &mut Self, index, mask| {
            let gather = Inst::new(Opcode::Gather { is_wide: is_wide(elem) }, GATHER, &[mask]);
            let mut gather = gather.at(Address { index, ..address }, Effect::Read);
            gather.constraints.folds = u8::from(is_full);
            this.define(Class::Vector, gather)
        };
        let interleaved = match (is_wide(elem), by_loads) {
            (false, false) => return single(gather(self, offsets, mask)),
            (false, true) => return single(load_lanes(self, 0)),
            (true, true) => [0, 1].map(|pair| load_lanes(self, pair)),
            (true, false) => {
                let (offsets, masks) = (self.split_words(offsets), self.interleave([mask; 2]));
                from_fn(|half| gather(self, offsets[half], masks[half]))
            }
        };
        self.deinterleave(interleaved)
    }

    pub(super) fn scatter(&mut self, inst: &IsaInst) {
        let (address, elem) =
            (self.simple_address(inst.args[0], inst.imm), self.function.ty(inst.args[3]).elem);
        self.each_lane(inst, LaneAccess::Write, address, elem);
    }

    pub(super) fn atomic(&mut self, inst: &IsaInst) -> Parts {
        let (access, address) =
            (AtomicAccess::from_bits(inst.imm).unwrap_or_default(), self.simple_address(inst.args[0], 0));
        self.each_lane_with_result(inst, LaneAccess::Update(access), address)
    }

    fn each_lane_with_result(&mut self, inst: &IsaInst, access: LaneAccess, address: Address) -> Parts {
        let zero = self.each_part(inst.ty.elem, |this, _| this.word(0));
        self.stage(Stage::Result, zero);
        self.each_lane(inst, access, address, inst.ty.elem);
        self.staged_result(inst.ty.elem)
    }

    fn each_lane(&mut self, inst: &IsaInst, access: LaneAccess, address: Address, elem: Elem) {
        let offsets_and_values = inst.args[1..2].iter().chain(&inst.args[3..]);
        for (&arg, stage) in offsets_and_values.zip([Stage::A, Stage::B, Stage::C]) {
            let parts = self.vector(arg);
            self.stage(stage, parts);
        }
        let [mask, _] = self.vector(inst.args[2]);
        let adds_floats = matches!(access, LaneAccess::Update(AtomicAccess { op: AtomicOp::FAdd, .. }));
        let vectors = if adds_floats { 2 } else { 0 };
        let (bits, scratch) = match self.known_word(mask) {
            Some(u32::MAX) => (Reg::NONE, [2, vectors]),
            _ => (self.op(VMOVMSKPS, [mask]), [4, vectors]),
        };
        let job = LaneJob {
            access,
            bytes: elem.bytes() as u8,
            has_wide_offsets: is_wide(self.function.ty(inst.args[1]).elem),
        };
        self.push(
            Inst::new(Opcode::EachLane(job), Constraints { scratch, ..Constraints::WRITE }, &[bits])
                .at(address, Effect::Write),
        );
    }
}
