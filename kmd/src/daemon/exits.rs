//! Notices that a client's process has ended. Its socket does not tell while a child that it forked has a copy.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, epoll, poll};

use super::peer::Peer;

/// Readable when a watched process has ended.
pub(super) struct Exits(OwnedFd);

impl Exits {
    pub fn new() -> io::Result<Exits> {
        Ok(Exits(epoll::create(epoll::CreateFlags::CLOEXEC)?))
    }

    /// Watches the peer for as long as the result lives. Without one, only the end of the stream is noticed.
    pub fn watch(&self, stream: &UnixStream, peer: &Peer) -> Option<OwnedFd> {
        let flags = epoll::EventFlags::IN | epoll::EventFlags::ONESHOT;
        let watched = peer.pidfd(stream).and_then(|pidfd| {
            epoll::add(&self.0, &pidfd, epoll::EventData::new_u64(0), flags)?;
            Ok(pidfd)
        });
        watched.inspect_err(|error| tracing::info!(target: "sched", "cannot watch {peer}: {error}")).ok()
    }

    /// Takes one notice.
    pub fn acknowledge(&self) {
        let _ = epoll::wait(&self.0, &mut [MaybeUninit::uninit()], Some(&Timespec::default()));
    }
}

impl AsFd for Exits {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub(super) fn has_ended(pidfd: &OwnedFd) -> bool {
    poll(&mut [PollFd::new(pidfd, PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|events| events > 0)
}
