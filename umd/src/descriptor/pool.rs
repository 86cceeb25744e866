//! Descriptor pools.

use std::mem::MaybeUninit;

use ash::vk;

use super::DescriptorSet;
use crate::abi::In;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::pool::Members;

/// Its sets take their memory from the device's heap, so it never fragments and only their number is limited.
pub struct DescriptorPool {
    max_sets: usize,
    sets: Members<DescriptorSet>,
}

impl DescriptorPool {
    pub fn new(info: &vk::DescriptorPoolCreateInfo) -> Result<DescriptorPool> {
        Ok(DescriptorPool { max_sets: info.max_sets as usize, sets: Members::default() })
    }

    pub fn allocate(
        device: &Device,
        info: &In<vk::DescriptorSetAllocateInfo>,
        out: &mut [MaybeUninit<vk::DescriptorSet>],
    ) -> Result {
        let (pool, layouts) = (info.pool()?, info.layouts()?);
        let counts = info.next::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>();
        let counts = counts.map(|own| own.counts()).transpose()?.unwrap_or_default();
        let room = pool.max_sets - pool.sets.count();
        pool.sets.add(out, |index| {
            if index >= room {
                let cause = format!("{pool} is full with {} sets", pool.max_sets);
                return Err(Error::routine(vk::Result::ERROR_OUT_OF_POOL_MEMORY, cause));
            }
            pool.child(DescriptorSet::new(
                &device.gpu,
                layouts[index].get()?,
                counts.get(index).copied().unwrap_or(0),
            )?)
        })
    }

    pub fn free(&self, sets: &[vk::DescriptorSet]) {
        self.sets.remove(sets);
    }

    pub fn reset(&self) {
        self.sets.clear();
    }
}
