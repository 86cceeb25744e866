//! Where a job's records go: to the client's mailbox, and to a listener in the GPU's own process.

use tuff_records::{Record, mailbox};
use tuff_spec::descriptor::Range;

use crate::base::Fault;
use crate::memory::SpaceGuard;

/// With this much unread, the job waits for its client where it can.
const BACKLOG_BYTES: usize = 8 << 20;

/// Hears of every job of one context.
pub struct Listener {
    pub traces: bool,
    pub on_record: Box<dyn FnMut(Record) + Send>,
}

#[derive(Default)]
pub struct Outbox {
    pub listener: Option<Listener>,
    mailbox: Option<Range>,
    bytes: Vec<u8>,
    /// How many of them are in the mailbox.
    sent: usize,
}

impl Outbox {
    pub fn begin_job(&mut self) {
        *self = Outbox { listener: self.listener.take(), ..Outbox::default() };
        self.push(Record::Begin);
    }

    pub fn open(&mut self, mailbox: Range) -> Result<(), Fault> {
        if self.mailbox.replace(mailbox).is_some() || mailbox.size <= mailbox::RING_OFFSET {
            return Err(Fault::MalformedPacket(
                "the job has a mailbox already, or this one is too small".into(),
            ));
        }
        mailbox::encode(&Record::Begin, &mut self.bytes);
        Ok(())
    }

    pub fn has_readers(&self) -> bool {
        self.mailbox.is_some() || self.listener.is_some()
    }

    pub fn push(&mut self, record: Record) {
        if self.mailbox.is_some() {
            mailbox::encode(&record, &mut self.bytes);
        }
        if let Some(listener) = &mut self.listener {
            (listener.on_record)(record);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn is_backed_up(&self) -> bool {
        self.bytes.len() - self.sent > BACKLOG_BYTES
    }

    /// Writes as much as the mailbox has room for.
    pub fn deliver(&mut self, space: &SpaceGuard) -> Result<(), Fault> {
        let Some(Range { address, size }) = self.mailbox.filter(|range| range.size > mailbox::RING_OFFSET)
        else {
            return Ok(());
        };
        let span = space.span(address, size)?;
        let misaligned = || Fault::MalformedPacket("the mailbox is misaligned".into());
        let written = span.load_u64(mailbox::WRITTEN_OFFSET).ok_or_else(misaligned)?;
        let unread = written.wrapping_sub(span.load_u64(mailbox::READ_OFFSET).ok_or_else(misaligned)?);
        let length =
            (size - mailbox::RING_OFFSET).saturating_sub(unread).min((self.bytes.len() - self.sent) as u64);
        for (offset, length) in mailbox::parts(size, written, length) {
            span.write_bytes(offset, &self.bytes[self.sent..][..length]);
            self.sent += length;
        }
        span.store_u64(mailbox::WRITTEN_OFFSET, written.wrapping_add(length));
        if 2 * self.sent >= self.bytes.len() {
            self.bytes.drain(..std::mem::take(&mut self.sent));
        }
        Ok(())
    }
}
