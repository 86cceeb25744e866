//! `VK_EXT_calibrated_timestamps`. The device's clock is `CLOCK_MONOTONIC`.

use std::mem::MaybeUninit;
use std::time::Instant;

use ash::vk::{self, TimeDomainKHR as Domain};
use rustix::time::{ClockId, clock_gettime};

use crate::abi::Enumeration;
use crate::error::{Result, misuse};

const CLOCKS: [(Domain, ClockId); 3] = [
    (Domain::DEVICE, ClockId::Monotonic),
    (Domain::CLOCK_MONOTONIC, ClockId::Monotonic),
    (Domain::CLOCK_MONOTONIC_RAW, ClockId::MonotonicRaw),
];

pub fn domains(out: Enumeration<Domain>) -> vk::Result {
    out.fill(CLOCKS.map(|(domain, _)| domain))
}

/// Reads the clocks, and returns how many nanoseconds apart the readings may be.
pub fn read(infos: &[vk::CalibratedTimestampInfoKHR], out: &mut [MaybeUninit<u64>]) -> Result<u64> {
    let start = Instant::now();
    for (info, out) in infos.iter().zip(out) {
        let clock = CLOCKS.iter().find(|(domain, _)| *domain == info.time_domain);
        let &(_, clock) =
            clock.ok_or_else(|| misuse!("time domain {:?} is not supported", info.time_domain))?;
        let now = clock_gettime(clock);
        out.write(now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64);
    }
    Ok(start.elapsed().as_nanos() as u64 + 1)
}
