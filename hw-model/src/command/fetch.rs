//! Reads packets from a job's command buffers, copying each before it is decoded.

use tuff_spec::descriptor::Range;
use tuff_spec::limits::CALL_DEPTH;
use tuff_spec::packet::{MAX_PACKET_BYTES, Packet};

use crate::base::Fault;
use crate::memory::SpaceGuard;

#[derive(Default)]
pub struct Fetcher {
    /// What is left of each buffer, and how deep a call it is. The one that runs is last.
    stack: Vec<(Range, usize)>,
}

impl Fetcher {
    pub fn new(buffers: &[Range]) -> Fetcher {
        Fetcher { stack: buffers.iter().rev().map(|&buffer| (buffer, 0)).collect() }
    }

    /// The next packet and where it lies. It stays the next until [`Fetcher::advance`].
    pub fn peek(&mut self, space: &SpaceGuard) -> Result<Option<(Packet, Range)>, Fault> {
        while self.stack.pop_if(|(rest, _)| rest.size == 0).is_some() {}
        let Some(&(rest, _)) = self.stack.last() else { return Ok(None) };
        let malformed = |error| Fault::MalformedPacket(format!("at {:#x}: {error}", rest.address));
        let span = space.span(rest.address, rest.size)?;
        let opcode = span.read(0).unwrap_or_default();
        let size = (Packet::size(opcode).map_err(malformed)? as u64).min(rest.size);
        let mut copy = [0; MAX_PACKET_BYTES];
        let record = &mut copy[..size as usize - 1];
        span.read_bytes(1, record);
        Ok(Some((Packet::decode(opcode, record).map_err(malformed)?, Range { address: rest.address, size })))
    }

    /// Moves past the packet that [`Fetcher::peek`] gave, and into its buffer if it is a call.
    pub fn advance(&mut self, packet: &Packet, place: Range) -> Result<(), Fault> {
        let Some((rest, depth)) = self.stack.last_mut() else { return Ok(()) };
        *rest = Range { address: rest.address + place.size, size: rest.size - place.size };
        match (packet, *depth + 1) {
            (Packet::Call(call), depth) if depth <= CALL_DEPTH => self.stack.push((call.buffer, depth)),
            (Packet::Call(_), _) => {
                return Err(Fault::MalformedPacket(format!("calls nest deeper than {CALL_DEPTH}")));
            }
            _ => {}
        }
        Ok(())
    }
}
