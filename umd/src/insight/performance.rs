//! `VK_KHR_performance_query`. Every counter is counted in one pass, and for one queue alone, so no lock is needed.

use std::mem::MaybeUninit;

use ash::vk;
use tuff_records::Counter;

use crate::abi::{Enumeration, In};
use crate::error::{Result, misuse, require};
use crate::translate::fixed_text;

pub fn counters(
    family: u32,
    counters: Enumeration<vk::PerformanceCounterKHR>,
    descriptions: Enumeration<vk::PerformanceCounterDescriptionKHR>,
) -> Result<vk::Result> {
    require!(family == 0, "there is only queue family 0");
    let set_counter = |out: &mut vk::PerformanceCounterKHR, counter: Counter| {
        out.unit = match counter {
            Counter::BinBytes => vk::PerformanceCounterUnitKHR::BYTES,
            _ if counter.is_time() => vk::PerformanceCounterUnitKHR::NANOSECONDS,
            _ => vk::PerformanceCounterUnitKHR::GENERIC,
        };
        (out.scope, out.storage) =
            (vk::PerformanceCounterScopeKHR::COMMAND, vk::PerformanceCounterStorageKHR::UINT64);
        out.uuid = xxhash_rust::xxh3::xxh3_128(format!("Tuff {}", counter.name()).as_bytes()).to_le_bytes();
    };
    let set_description = |out: &mut vk::PerformanceCounterDescriptionKHR, counter: Counter| {
        out.flags = vk::PerformanceCounterDescriptionFlagsKHR::empty();
        (out.name, out.category) = (fixed_text(counter.name()), fixed_text(counter.unit()));
        out.description = fixed_text(counter.meaning());
    };
    let all = || Counter::FULL_SPEED.iter().copied();
    Ok(counters.fill_beside(
        descriptions,
        all,
        |out, it| set_counter(out, it),
        |out, it| set_description(out, it),
    ))
}

pub fn passes(out: &mut MaybeUninit<u32>) {
    out.write(1);
}

/// The counters that a pool reports, in their order.
pub fn selection(info: &In<vk::QueryPoolCreateInfo>) -> Result<Vec<u32>> {
    let chosen = info.next::<vk::QueryPoolPerformanceCreateInfoKHR>();
    let indices = chosen
        .ok_or_else(|| misuse!("a pool of performance queries needs VkQueryPoolPerformanceCreateInfoKHR"))?
        .indices()?;
    let count = Counter::FULL_SPEED.len();
    require!(
        indices.iter().all(|&index| (index as usize) < count),
        "there are only {count} performance counters"
    );
    Ok(indices.to_vec())
}
