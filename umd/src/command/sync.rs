//! Barriers and events. Outside a pass the hardware runs packets one after another, so barriers are free there.
//! Only the checker hears of them, and it takes a wait for an event as a barrier in its place.

use ash::vk;
use tuff_spec::check::Check;
use tuff_spec::packet::{Flush, WaitWord, WriteWord};

use super::Recorder;
use crate::abi::In;
use crate::dependency::{ALL_MEMORY, Scope, dependency};
use crate::error::Result;
use crate::insight;
use crate::sync::Event;

impl Recorder {
    pub fn barrier(
        &mut self,
        (before, after): (vk::PipelineStageFlags, vk::PipelineStageFlags),
        memory: &[vk::MemoryBarrier],
        buffers: &[In<vk::BufferMemoryBarrier>],
        images: &[In<vk::ImageMemoryBarrier>],
    ) -> Result {
        if !self.begin_barrier() {
            return Ok(());
        }
        let mut push = |from, to, range| {
            self.stream.push(dependency(Scope::old(before, from), Scope::old(after, to), range))
        };
        push(vk::AccessFlags::NONE, vk::AccessFlags::NONE, ALL_MEMORY);
        memory.iter().for_each(|it| push(it.src_access_mask, it.dst_access_mask, ALL_MEMORY));
        for it in buffers {
            push(
                it.src_access_mask,
                it.dst_access_mask,
                it.get_buffer()?.range(it.offset, it.size).unwrap_or(ALL_MEMORY),
            );
        }
        for it in images {
            push(it.src_access_mask, it.dst_access_mask, it.get_image()?.whole_range().unwrap_or(ALL_MEMORY));
        }
        Ok(())
    }

    pub fn barrier2(&mut self, info: &In<vk::DependencyInfo>) -> Result {
        if !self.begin_barrier() {
            return Ok(());
        }
        macro_rules! push {
            ($it:ident, $range:expr) => {
                self.stream.push(dependency(
                    Scope($it.src_stage_mask, $it.src_access_mask),
                    Scope($it.dst_stage_mask, $it.dst_access_mask),
                    $range,
                ))
            };
        }
        info.memory()?.iter().for_each(|it| push!(it, ALL_MEMORY));
        for it in info.buffers()? {
            push!(it, it.get_buffer()?.range(it.offset, it.size).unwrap_or(ALL_MEMORY));
        }
        for it in info.images()? {
            push!(it, it.get_image()?.whole_range().unwrap_or(ALL_MEMORY));
        }
        Ok(())
    }

    /// Says whether the checker needs the barrier's details.
    fn begin_barrier(&mut self) -> bool {
        if self.is_in_pass() {
            self.stream.push(Flush {});
        }
        Check::Sync.is_in(insight::checks())
    }

    pub fn wait_events_old(
        &mut self,
        events: &[In<vk::Event>],
        stages: (vk::PipelineStageFlags, vk::PipelineStageFlags),
        memory: &[vk::MemoryBarrier],
        buffers: &[In<vk::BufferMemoryBarrier>],
        images: &[In<vk::ImageMemoryBarrier>],
    ) -> Result {
        self.wait_events(events)?;
        if Check::Sync.is_in(insight::checks()) {
            self.barrier(stages, memory, buffers, images)
        } else {
            Ok(())
        }
    }

    pub fn wait_events2(&mut self, events: &[In<vk::Event>], infos: &[In<vk::DependencyInfo>]) -> Result {
        self.wait_events(events)?;
        infos.iter().filter(|_| Check::Sync.is_in(insight::checks())).try_for_each(|info| self.barrier2(info))
    }

    pub fn set_event(&mut self, event: &Event) {
        self.stream.push(WriteWord { address: event.address(), value: Event::SET });
    }

    pub fn reset_event(&mut self, event: &Event) {
        self.stream.push(WriteWord { address: event.address(), value: Event::RESET });
    }

    fn wait_events(&mut self, events: &[In<vk::Event>]) -> Result {
        // Inside a pass, only events that this queue set before the pass may be waited for.
        if !self.is_in_pass() {
            for event in events {
                self.stream.push(WaitWord { address: event.get()?.address(), value: Event::SET });
            }
        }
        Ok(())
    }
}
