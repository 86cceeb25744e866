//! Paths as users write them.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A variable that names a file or folder. An empty one counts as unset.
pub fn path(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    // A file of variables that was saved on Windows leaves a carriage return.
    let bytes = value.as_bytes().strip_suffix(b"\r").unwrap_or(value.as_bytes());
    (!bytes.is_empty()).then(|| expand_home(OsStr::from_bytes(bytes).into()))
}

/// A [`path`] that this process writes to, with `%p` expanded.
pub fn output_path(name: &str) -> Option<PathBuf> {
    path(name).as_deref().map(expand_pid)
}

/// Replaces a leading `~`, which a shell leaves alone in quotes and after `--option=`.
pub fn expand_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

/// Replaces each `%p` with the id of this process.
pub fn expand_pid(path: &Path) -> PathBuf {
    let (mut expanded, pid) = (Vec::new(), std::process::id().to_string());
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        expanded.extend(chunk.valid().replace("%p", &pid).bytes());
        expanded.extend(chunk.invalid());
    }
    OsStr::from_bytes(&expanded).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_leading_tilde_is_the_home() {
        assert_eq!(expand_home("~/a/~".into()), env::home_dir().unwrap().join("a/~"));
        for kept in ["~a/b", "a/~/b", "./~"] {
            assert_eq!(expand_home(kept.into()), Path::new(kept));
        }
    }

    #[test]
    fn the_process_id_goes_into_any_bytes() {
        let pid = std::process::id().to_string();
        let expected = [pid.as_bytes(), b"/\xff%q", pid.as_bytes()].concat();
        assert_eq!(expand_pid(OsStr::from_bytes(b"%p/\xff%q%p").as_ref()).as_os_str().as_bytes(), expected);
    }
}
