//! The ring, through which kmd gives the GPU its work.
//!
//! An entry is three little-endian 64-bit words. The first holds the opcode in its low byte and the context
//! above it; the other two are operands.

/// The entries that the ring holds.
pub const RING_ENTRIES: u64 = 256;
pub const ENTRY_WORDS: usize = 3;

const OPCODE_BITS: u32 = 8;
const LOAD: u8 = 1;
const RUN: u8 = 2;
const NOTIFY: u8 = 3;
const ABORT: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The hardware context that the operation concerns, below 2^56.
    pub context: u64,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Adds an indirect buffer to the context's next job.
    Load { address: u64, size: u64 },
    /// Runs the context for one slice, then raises an interrupt. With `begin` it starts the job that was
    /// loaded; without, it goes on from its save area.
    Run { begin: bool, microseconds: u64 },
    /// Raises an interrupt, so that kmd can go on loading a job that is longer than the ring.
    Notify,
    /// As `Run` for a context that is parked, whose workers give the job up at their next checkpoint.
    Abort { microseconds: u64 },
}

impl Entry {
    pub fn encode(self) -> [u64; ENTRY_WORDS] {
        let (opcode, first, second) = match self.operation {
            Operation::Load { address, size } => (LOAD, address, size),
            Operation::Run { begin, microseconds } => (RUN, begin.into(), microseconds),
            Operation::Notify => (NOTIFY, 0, 0),
            Operation::Abort { microseconds } => (ABORT, 0, microseconds),
        };
        [self.context << OPCODE_BITS | u64::from(opcode), first, second]
    }

    /// `None` for an unknown opcode.
    pub fn decode([header, first, second]: [u64; ENTRY_WORDS]) -> Option<Self> {
        let operation = match header as u8 {
            LOAD => Operation::Load { address: first, size: second },
            RUN => Operation::Run { begin: first != 0, microseconds: second },
            NOTIFY => Operation::Notify,
            ABORT => Operation::Abort { microseconds: second },
            _ => return None,
        };
        Some(Self { context: header >> OPCODE_BITS, operation })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_have_the_documented_layout() {
        for (operation, words) in [
            (Operation::Load { address: 0x10000, size: 64 }, [0x501, 0x10000, 64]),
            (Operation::Run { begin: true, microseconds: 900 }, [0x502, 1, 900]),
            (Operation::Notify, [0x503, 0, 0]),
            (Operation::Abort { microseconds: 900 }, [0x504, 0, 900]),
        ] {
            let entry = Entry { context: 5, operation };
            assert_eq!(entry.encode(), words);
            assert_eq!(Entry::decode(words), Some(entry));
        }
        assert_eq!(Entry::decode([0; ENTRY_WORDS]), None);
    }
}
