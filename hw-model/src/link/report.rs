//! Microcode for `report`: it hands the instruction's operands to the core's instruments.

use std::cell::Cell;

use tuff_instrument::{Identities, Row};
use tuff_isa::check::{CheckSite, REPORT_ROWS, site_flag};
use tuff_isa::{Args, Builder, Elem, Inst, StructField, Value, field};

use super::fault_site;
use super::linker::StageUnit;
use crate::base::Service;

const RESULTS: usize = 4;

#[repr(C)]
pub struct ReportMessage {
    pub identities: Identities,
    pub results: [Cell<Row>; RESULTS],
    pub rows: [Row; REPORT_ROWS],
    pub row_count: u32,
    pub site: u32,
    pub lanes: u32,
    pub element: u32,
}

/// Gives a warp's message, with its identities filled in.
pub fn begin(b: &mut Builder, unit: &mut dyn StageUnit, stage: tuff_isa::Stage) -> Value {
    let message = b.scratch(size_of::<ReportMessage>() as u32);
    for (row, identifier) in fault_site::identifiers_of(b, unit, stage).into_iter().enumerate() {
        let identifier = b.splat(identifier);
        b.store(message, field!(ReportMessage, identities).at(row).offset(), identifier);
    }
    message
}

/// Turns a report of all outputs into one of the greatest origin among those that matter.
pub fn without_unused_outputs(
    b: &mut Builder,
    unit: &dyn StageUnit,
    site: Option<&CheckSite>,
    args: &[Value],
) -> Args {
    if !site.is_some_and(|site| site.has(site_flag::OUTPUTS)) {
        return args.into();
    }
    let used = args[2..].iter().zip(0..).filter(|&(_, slot)| unit.uses_output(slot));
    let none = b.constant(Elem::I32.vector(), 0);
    let origin = used.fold(none, |greatest, (&own, _)| b.umax(greatest, own));
    let is_suspect = b.ine(origin, 0);
    [b.and(args[0], is_suspect), args[1], origin].into_iter().collect()
}

/// Without a message, no instrument listens.
pub fn emit(
    b: &mut Builder,
    message: Option<Value>,
    unit: &mut dyn StageUnit,
    inst: &Inst,
    args: &[Value],
) -> Args {
    let Some(message) = message else { return Args::from_elem(b.constant(inst.ty, 0), RESULTS) };
    let (live, rows) = (unit.live_lanes(b), &args[2..]);
    let (lanes, has_lanes) = (b.and(args[0], live), b.any(args[0]));
    b.when(has_lanes, |b| {
        for (index, &row) in rows.iter().enumerate() {
            b.store_field(message, field!(ReportMessage, rows).at(index), row);
        }
        let words = [
            (field!(ReportMessage, row_count), b.int(rows.len() as i32)),
            (field!(ReportMessage, site), b.int(inst.imm as i32)),
            (field!(ReportMessage, lanes), b.mask_bits(lanes)),
            (field!(ReportMessage, element), args[1]),
        ];
        words.into_iter().for_each(|(field, word)| b.store_field(message, field, word));
        Service::ProbeReport.call(b, message);
    });
    let results = b.iadd(message, std::mem::offset_of!(ReportMessage, results) as u32);
    (0..RESULTS).map(|index| b.load_field(results, StructField::<[Row], Row>::element(index))).collect()
}
