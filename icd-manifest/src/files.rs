//! File operations that are safe while applications are running.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process;

use crate::{Error, Result};

const READABLE_BY_ALL: u32 = 0o644;

pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File { action, path: path.to_owned(), source }
}

/// Puts a new file in place by renaming, so that a process which has mapped the old one keeps it.
pub(crate) fn replace(path: &Path, mut contents: impl Read) -> Result<()> {
    let draft = path.with_extension(format!("new{}", process::id()));
    let mut write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(&draft)?;
        io::copy(&mut contents, &mut file)?;
        file.set_permissions(Permissions::from_mode(READABLE_BY_ALL))?;
        fs::rename(&draft, path)
    };
    write().map_err(failed("write", path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Whether there was a file to remove.
pub(crate) fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true).map_err(failed("remove", path)),
    }
}
