//! Barriers and events. Outside a pass the hardware runs packets one after another, so barriers are free there.

use ash::vk;
use tuff_spec::packet::{Flush, WaitWord, WriteWord};

use super::Recorder;
use crate::abi::In;
use crate::error::Result;
use crate::sync::Event;

impl Recorder {
    pub fn barrier(&mut self) {
        if self.is_in_pass() {
            self.stream.push(Flush {});
        }
    }

    pub fn set_event(&mut self, event: &Event) {
        self.stream.push(WriteWord { address: event.address(), value: Event::SET });
    }

    pub fn reset_event(&mut self, event: &Event) {
        self.stream.push(WriteWord { address: event.address(), value: Event::RESET });
    }

    pub fn wait_events(&mut self, events: &[In<vk::Event>]) -> Result {
        // Inside a pass, only events that this queue set before the pass may be waited for.
        if !self.is_in_pass() {
            for event in events {
                self.stream.push(WaitWord { address: event.get()?.address(), value: Event::SET });
            }
        }
        Ok(())
    }
}
