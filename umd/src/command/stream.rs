//! A command buffer's packets, and the data that they point to.

use std::sync::Arc;

use tuff_spec::descriptor::Range;
use tuff_spec::packet::Packet;

use crate::error::Result;
use crate::gpu::{Allocation, Gpu};

const DATA_BLOCK_BYTES: u64 = 4 << 10;
const DATA_ALIGNMENT: u64 = 16;

pub struct Stream {
    gpu: Arc<Gpu>,
    /// On the host until recording ends, so that they can be uploaded in one piece.
    packets: Vec<u8>,
    /// GPU memory that the packets need. Data is added to the last block.
    blocks: Vec<Allocation>,
    used_in_last_block: u64,
}

impl Stream {
    pub fn new(gpu: Arc<Gpu>) -> Stream {
        Stream { gpu, packets: Vec::new(), blocks: Vec::new(), used_in_last_block: 0 }
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    #[inline]
    pub fn push(&mut self, packet: impl Into<Packet>) {
        packet.into().append_to(&mut self.packets);
    }

    /// Writes a state block, unless it is what `shadow` says was written last.
    #[inline]
    pub fn push_changed<T: Into<Packet> + Copy + PartialEq>(&mut self, shadow: &mut Option<T>, block: T) {
        if *shadow != Some(block) {
            *shadow = Some(block);
            self.push(block);
        }
    }

    /// Copies data to GPU memory that lasts until the stream is cleared.
    pub fn store(&mut self, bytes: &[u8]) -> Result<Range> {
        let size = bytes.len() as u64;
        let mut offset = self.used_in_last_block.next_multiple_of(DATA_ALIGNMENT);
        if self.blocks.last().is_none_or(|block| offset + size > block.size()) {
            self.blocks.push(self.gpu.allocate(size.max(DATA_BLOCK_BYTES))?);
            offset = 0;
        }
        let block = &self.blocks[self.blocks.len() - 1];
        block.write(offset, bytes);
        self.used_in_last_block = offset + size;
        Ok(Range { address: block.address() + offset, size })
    }

    /// Uploads the packets, if there are any.
    pub fn finish(&mut self) -> Result<Option<Range>> {
        if self.packets.is_empty() {
            return Ok(None);
        }
        let packets = std::mem::take(&mut self.packets);
        let range = self.store(&packets);
        self.packets = packets;
        range.map(Some)
    }

    pub fn clear(&mut self) {
        self.packets.clear();
        self.blocks.clear();
    }

    /// Frees the host memory that is kept for the next recording.
    pub fn trim(&mut self) {
        self.packets.shrink_to_fit();
    }
}
