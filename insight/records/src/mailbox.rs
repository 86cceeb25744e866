//! How records travel from the GPU to umd: through a ring of bytes in GPU memory, so that the daemon needs no other way.
//!
//! Two words count the bytes that were ever written and read. A record is its length in four bytes, then its body.

use crate::Record;

pub const WRITTEN_OFFSET: u64 = 0;
pub const READ_OFFSET: u64 = 64;
/// The ring takes the rest of the mailbox.
pub const RING_OFFSET: u64 = 128;

const LENGTH_BYTES: usize = size_of::<u32>();

pub fn encode(record: &Record, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.extend([0; LENGTH_BYTES]);
    postcard::to_io(record, &mut *bytes).expect("a record is plain data");
    let length = (bytes.len() - start - LENGTH_BYTES) as u32;
    bytes[start..][..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}

/// Takes the whole records from the start of `bytes`. Fails at one that cannot be decoded.
pub fn decode(bytes: &mut Vec<u8>, take: &mut dyn FnMut(Record)) -> Result<(), String> {
    let mut rest = &bytes[..];
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((body, next)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        take(postcard::from_bytes(body).map_err(|error| error.to_string())?);
        rest = next;
    }
    bytes.drain(..bytes.len() - rest.len());
    Ok(())
}

/// The offsets in the mailbox, and the lengths, of the two parts of `length` bytes from `position` on.
pub fn parts(mailbox_bytes: u64, position: u64, length: u64) -> [(u64, usize); 2] {
    let ring = mailbox_bytes - RING_OFFSET;
    let first = length.min(ring - position % ring);
    [(RING_OFFSET + position % ring, first as usize), (RING_OFFSET, (length - first) as usize)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Span;

    #[test]
    fn records_come_out_whole_however_the_bytes_are_cut() {
        let mut stream = Vec::new();
        (0..100).for_each(|start| encode(&Record::Slice(Span { start, end: start << 40 }), &mut stream));
        for size in [1, 3, 7, 1000] {
            let (mut bytes, mut starts) = (Vec::new(), Vec::new());
            for piece in stream.chunks(size) {
                bytes.extend(piece);
                let mut take = |record| {
                    starts.extend(if let Record::Slice(span) = record { Some(span.start) } else { None })
                };
                decode(&mut bytes, &mut take).unwrap();
            }
            assert!(bytes.is_empty() && starts.into_iter().eq(0..100));
        }
        assert!(decode(&mut vec![1, 0, 0, 0, 99], &mut |_| {}).is_err());
    }
}
