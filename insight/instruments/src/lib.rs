//! The instruments that a job can ask for. kmd gives the GPU [`create`], so hw-model depends on none of them.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#![forbid(unsafe_code)]

mod check;
mod print;
mod ranges;
mod tracer;

use tuff_instrument::{Instruments, Request};
use tuff_models::Profiler;

/// The instruments of one shader core.
pub fn create(request: &Request, core: usize, device: &tuff_instrument::DeviceState) -> Instruments {
    let mut instruments = Instruments::new();
    if request.traces {
        instruments.push(Box::new(tracer::Tracer::new(core)));
    }
    if request.checks_ranges {
        instruments.push(Box::new(ranges::RangeChecker::default()));
    }
    if let Some(checks) = request.checks.filter(|_| core == 0) {
        instruments.push(Box::new(print::Printer::default()));
        if checks != 0 {
            instruments.push(Box::new(check::Checker::new(checks, device)));
        }
    }
    // The profiler has core 0 do all the work.
    if let Some(parameters) = request.profiles.filter(|_| core == 0) {
        instruments.push(Box::new(Profiler::new(parameters)));
    }
    instruments
}
