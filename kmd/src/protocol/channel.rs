//! Messages and files over a Unix stream socket.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

use super::Message;

/// The longest request. Replies may be longer: the client trusts its daemon.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;

const LENGTH_BYTES: usize = size_of::<u32>();
/// A message's buffer grows by this much at a time, so that memory is spent only on bytes that have come.
const CHUNK_BYTES: usize = 64 << 10;

/// One end of a connection. One thread at a time may send, and one may receive.
#[derive(Clone, Copy)]
pub struct Channel<'a>(pub &'a UnixStream);

impl Channel<'_> {
    /// A peer that has gone is an error, and raises no signal.
    pub fn send(self, message: &impl Message, file: Option<BorrowedFd>) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(128);
        bytes.extend([0; LENGTH_BYTES]);
        message.encode(&mut bytes);
        let length = u32::try_from(bytes.len() - LENGTH_BYTES).map_err(io::Error::other)?;
        bytes[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if file.is_some() {
            control.push(SendAncillaryMessage::ScmRights(file.as_slice()));
        }
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let sent =
                retry_on_intr(|| sendmsg(self.0, &[IoSlice::new(rest)], &mut control, SendFlags::NOSIGNAL))?;
            rest = &rest[sent..];
            control.clear();
        }
        Ok(())
    }

    /// The end of the stream is `UnexpectedEof`, and bytes that are no message are `InvalidData`.
    pub fn receive<M: Message>(self, limit: usize) -> io::Result<(M, Option<OwnedFd>)> {
        let (mut length, mut file) = ([0; LENGTH_BYTES], None);
        self.fill(&mut length, &mut file)?;
        let length = u32::from_le_bytes(length) as usize;
        let invalid = |cause: String| io::Error::new(ErrorKind::InvalidData, cause);
        if length > limit {
            return Err(invalid(format!("a message of {length} bytes is over the limit of {limit}")));
        }
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let start = bytes.len();
            bytes.resize(length.min(start + CHUNK_BYTES), 0);
            self.fill(&mut bytes[start..], &mut file)?;
        }
        let message =
            M::decode(&bytes).ok_or_else(|| invalid(format!("a message of {length} bytes is malformed")))?;
        Ok((message, file))
    }

    /// Of several files, the last is kept and the others are closed.
    fn fill(self, mut rest: &mut [u8], file: &mut Option<OwnedFd>) -> io::Result<()> {
        while !rest.is_empty() {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let received = retry_on_intr(|| {
                recvmsg(self.0, &mut [IoSliceMut::new(rest)], &mut control, RecvFlags::CMSG_CLOEXEC)
            })?;
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(files) = message {
                    *file = files.last();
                }
            }
            if received.bytes == 0 {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection was closed"));
            }
            rest = &mut rest[received.bytes..];
        }
        Ok(())
    }
}
