//! A client's side of the daemon: the uapi as messages.

mod device;

use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use device::RemoteDevice;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use serde_json::Value;
use tuff_uapi::{Device, Error, Kernel, LossHandler, Result};

use crate::protocol::{Channel, Reply, Request, version};

/// How long a daemon may take to greet a client. After that a client waits for as long as it takes, so that a
/// daemon that is slow or stopped costs no one a device.
const GREETING_TIME: Duration = Duration::from_secs(10);

/// The daemon at `socket`, which is checked to be there, to admit this process and to be of this version.
pub fn connect(socket: &Path) -> Result<Arc<dyn Kernel>> {
    let memory_limit = match Connection::open(socket)?.call(&Request::MemoryLimit {}, None) {
        Ok((Reply::Number { number }, _)) => number,
        Ok(_) => return Err(unavailable(socket, &"its answer makes no sense")),
        Err(error) => return Err(unavailable(socket, &error)),
    };
    // The application may change its working folder before it opens a device.
    let socket = std::path::absolute(socket).unwrap_or_else(|_| socket.into());
    Ok(Arc::new(Remote { socket, memory_limit }))
}

/// What the daemon at `socket` says of itself and its clients.
pub fn status(socket: &Path) -> Result<Value> {
    match Connection::open(socket)?.call(&Request::Status {}, None) {
        Ok((Reply::Text { text }, _)) => {
            serde_json::from_str(&text).map_err(|error| unavailable(socket, &error))
        }
        Ok(_) => Err(unavailable(socket, &"its answer makes no sense")),
        Err(error) => Err(unavailable(socket, &error)),
    }
}

struct Remote {
    socket: PathBuf,
    memory_limit: u64,
}

impl Kernel for Remote {
    fn open_device(&self, on_loss: LossHandler) -> Result<Box<dyn Device>> {
        Ok(Box::new(RemoteDevice::open(Connection::open(&self.socket)?, on_loss)?))
    }

    fn memory_budget(&self, usage: u64) -> u64 {
        crate::headroom::memory_budget(usage, self.memory_limit)
    }
}

fn unavailable(socket: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::Unavailable(format!("cannot use the daemon at {}: {cause}", socket.display()))
}

struct Connection {
    stream: UnixStream,
    /// Held from a request to its reply.
    turn: Mutex<()>,
    /// The process that connected. A fork of it has the same socket, and must leave that alone.
    process: u32,
}

impl Connection {
    fn open(socket: &Path) -> Result<Connection> {
        Connection::greet(socket).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => unavailable(
                socket,
                &"none is running there; start `tuff daemon`, or unset TUFF_SOCKET to do without",
            ),
            ErrorKind::PermissionDenied => {
                unavailable(socket, &"permission denied; `tuff daemon --group` admits other users")
            }
            ErrorKind::WouldBlock => {
                unavailable(socket, &format!("it has not answered in {GREETING_TIME:?}"))
            }
            _ => unavailable(socket, &error),
        })
    }

    fn greet(socket: &Path) -> io::Result<Connection> {
        let stream = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        let connection =
            Connection { stream: stream.into(), turn: Mutex::new(()), process: std::process::id() };
        connection.set_timeout(Some(GREETING_TIME))?;
        let address = SocketAddrUnix::new(socket)?;
        rustix::io::retry_on_intr(|| net::connect(&connection.stream, &address))?;
        let channel = Channel(&connection.stream);
        // A daemon that refuses may close before this is sent, and its reason can still be read.
        let sent = channel.send(&Request::Hello { version: version() }, None);
        match channel.receive(usize::MAX)?.0 {
            Reply::Done {} => sent.and(connection.set_timeout(None)).map(|()| connection),
            Reply::Failed { error } => Err(io::Error::other(error)),
            _ => Err(io::Error::other("its answer makes no sense")),
        }
    }

    fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.stream.set_read_timeout(timeout).and(self.stream.set_write_timeout(timeout))
    }

    fn call(&self, request: &Request, file: Option<BorrowedFd>) -> io::Result<(Reply, Option<OwnedFd>)> {
        if self.process != std::process::id() {
            return Err(io::Error::new(
                ErrorKind::Unsupported,
                "it belongs to the process that this one was forked from",
            ));
        }
        let (_turn, channel) = (self.turn.lock(), Channel(&self.stream));
        channel.send(request, file)?;
        if request.has_reply() { channel.receive(usize::MAX) } else { Ok((Reply::Done {}, None)) }
    }

    fn is_closed(&self) -> bool {
        let mut watched = [PollFd::new(&self.stream, PollFlags::RDHUP)];
        poll(&mut watched, Some(&Timespec::default())).is_ok_and(|events| events > 0)
    }
}
