//! The daemon's place in the file system.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

const OWNER_ONLY: u32 = 0o600;
const OWNER_AND_GROUP: u32 = 0o660;
const BACKLOG: i32 = 1024;
/// The room in `sockaddr_un`, less the closing zero.
const LONGEST_PATH: usize = 107;

/// A listening socket. Dropping it removes its files.
pub struct Socket {
    pub(super) listener: UnixListener,
    path: PathBuf,
    _lock: Lock,
}

impl Socket {
    /// Listens at `path`, in place of a socket that a killed daemon left there.
    pub fn bind(path: &Path, group: Option<u32>) -> io::Result<Socket> {
        if path.as_os_str().len() > LONGEST_PATH {
            return Err(io::Error::other(format!("a socket's path can have {LONGEST_PATH} bytes")));
        }
        let lock = Lock::take(path)?;
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
            Ok(found) if !found.file_type().is_socket() => {
                return Err(io::Error::other("something that is not a socket is there"));
            }
            Ok(_) => match UnixStream::connect(path) {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                _ => return Err(io::Error::other("another program is listening there")),
            },
        }
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let listener = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        net::bind(&listener, &SocketAddrUnix::new(path)?)?;
        let socket = Socket { listener: listener.into(), path: path.into(), _lock: lock };
        // No one can connect before `listen`, so the mode that `bind` gave does not matter.
        std::os::unix::fs::chown(path, None, group)?;
        fs::set_permissions(
            path,
            Permissions::from_mode(if group.is_some() { OWNER_AND_GROUP } else { OWNER_ONLY }),
        )?;
        net::listen(&socket.listener, BACKLOG)?;
        Ok(socket)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // One that stays is replaced by the next daemon.
        let _ = fs::remove_file(&self.path);
    }
}

/// A locked file beside the socket, so that of two daemons that start together only one replaces it.
struct Lock {
    _file: File,
    path: PathBuf,
}

impl Lock {
    fn take(socket: &Path) -> io::Result<Lock> {
        let mut path = socket.as_os_str().to_owned();
        path.push(".lock");
        let mut options = File::options();
        options.create(true).append(true).mode(OWNER_ONLY).custom_flags(libc::O_NOFOLLOW);
        loop {
            let file = options.open(&path)?;
            match flock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK) => return Err(io::Error::other("a daemon is already running there")),
                other => other?,
            }
            // A daemon that was ending may have removed the file since it was opened.
            let locked = file.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|named| named.ino() == locked) {
                return Ok(Lock { _file: file, path: path.into() });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One that stays does no harm.
        let _ = fs::remove_file(&self.path);
    }
}
