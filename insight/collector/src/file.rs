//! A JSON file that grows, and is whole after every write: each addition overwrites the closing text, and ends with it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, fcntl_lock, flock};

pub struct JsonFile {
    file: File,
    /// The variable that named it, and its path.
    origin: (&'static str, PathBuf),
    /// A pipe or a terminal is not, and gets its closing text only at the end.
    is_regular: bool,
    /// The length of the closing text that the file now has.
    closing: u64,
    has_failed: bool,
}

/// Whether other processes may add to a file too. Its closing text is then the same for all.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Alone,
    WithOthers,
}

impl JsonFile {
    /// Begins the file anew, unless another process has it open. If that is not allowed, `.PID` is added to the name.
    pub fn open(
        variable: &'static str,
        path: &Path,
        sharing: Sharing,
        opening: &str,
        closing: &str,
    ) -> Option<JsonFile> {
        let attempt = |path: &Path| {
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            let (is_regular, origin) = (file.metadata()?.is_file(), (variable, path.to_owned()));
            let mut file =
                JsonFile { file, origin, is_regular, closing: closing.len() as u64, has_failed: false };
            Ok::<_, io::Error>(
                (file.begin(opening, closing)? || sharing == Sharing::WithOthers).then_some(file),
            )
        };
        let opened = attempt(path).and_then(|file| {
            file.map(|file| Ok(Some(file))).unwrap_or_else(|| {
                let mut own = path.as_os_str().to_owned();
                own.push(format!(".{}", std::process::id()));
                tracing::warn!(target: "api", "another process is writing {variable}={}; writing {own:?}", path.display());
                attempt(own.as_ref())
            })
        });
        opened
            .inspect_err(
                |error| tracing::warn!(target: "api", "cannot write {variable}={}: {error}", path.display()),
            )
            .ok()?
    }

    /// Says whether this process is the file's only user. Each user holds a shared `flock`.
    fn begin(&mut self, opening: &str, closing: &str) -> io::Result<bool> {
        if !self.is_regular {
            return self.file.write_all(opening.as_bytes()).map(|()| true);
        }
        self.in_turn(|file| {
            let is_first =
                flock(file, FlockOperation::NonBlockingLockExclusive) != Err(rustix::io::Errno::WOULDBLOCK);
            let _ = flock(file, FlockOperation::NonBlockingLockShared);
            if is_first {
                file.set_len(0)?;
                file.write_all_at([opening, closing].concat().as_bytes(), 0)?;
            }
            Ok(is_first)
        })
    }

    /// Where the file system has no locks, it goes on without.
    fn in_turn<T>(&self, work: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        while fcntl_lock(&self.file, FlockOperation::LockExclusive) == Err(rustix::io::Errno::INTR) {}
        let result = work(&self.file);
        let _ = fcntl_lock(&self.file, FlockOperation::Unlock);
        result
    }

    /// `closing` is no shorter than the last. After a failure, which is reported, nothing more is written.
    pub fn append(&mut self, text: &mut String, closing: &str) {
        let result = if self.has_failed {
            Ok(())
        } else if self.is_regular {
            text.push_str(closing);
            self.in_turn(|file| {
                file.write_all_at(text.as_bytes(), file.metadata()?.len().saturating_sub(self.closing))
            })
        } else {
            self.file.write_all(text.as_bytes())
        };
        text.clear();
        self.closing = closing.len() as u64;
        if let Err(error) = result {
            let (variable, path) = &self.origin;
            tracing::warn!(target: "api", "cannot write {variable}={}: {error}; it stays incomplete", path.display());
            self.has_failed = true;
        }
    }

    pub fn finish(mut self, closing: &str) {
        if !self.is_regular {
            self.append(&mut closing.to_owned(), "");
        }
    }
}
