//! The instruments that a job can ask for. kmd gives the GPU [`create`], so hw-model depends on none of them.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#![forbid(unsafe_code)]

mod check;
mod print;
mod ranges;
mod stepper;
mod tracer;

use tuff_instrument::{Instruments, Request};
use tuff_models::Profiler;

/// The instruments of each shader core.
pub fn create(request: &Request, cores: usize, device: &tuff_instrument::DeviceState) -> Vec<Instruments> {
    let mut all = if request.checks != 0 { check::create(request.checks, cores, device) } else { Vec::new() };
    all.resize_with(cores, Instruments::new);
    for (core, instruments) in all.iter_mut().enumerate() {
        if request.traces {
            instruments.push(Box::new(tracer::Tracer::new(core)));
        }
        if request.checks_ranges {
            instruments.push(Box::new(ranges::RangeChecker::default()));
        }
    }
    // Core 0 does all the work that these watch.
    if request.prints {
        all[0].push(Box::new(print::Printer::default()));
    }
    if request.follows_pixel || request.steps != 0 {
        all[0].push(Box::new(stepper::Stepper::new(request)));
    }
    if let Some(parameters) = request.profiles {
        all[0].push(Box::new(Profiler::new(parameters)));
    }
    all
}
