//! Writes, installs and removes the manifest through which the Vulkan loader finds Tuff.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#![forbid(unsafe_code)]

mod files;
mod install;

use std::io;
use std::path::{Path, PathBuf};

pub use install::Installation;

pub const LIBRARY_NAME: &str = "libvulkan_tuff.so";
pub const MANIFEST_NAME: &str = "tuff_icd.json";
/// The newest Vulkan version that the driver offers.
pub const API_VERSION: &str = "1.4.321";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path:?}: {source}")]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("a manifest cannot name {0:?}, which is not valid UTF-8")]
    NotUnicode(PathBuf),
    #[error("neither XDG_DATA_HOME nor HOME names a folder; use --prefix DIR")]
    NoHome,
}

pub type Result<T> = std::result::Result<T, Error>;

/// The manifest for a library. The loader takes a relative path from the manifest's folder.
pub fn manifest(library: &Path) -> Result<String> {
    let library = library.to_str().ok_or_else(|| Error::NotUnicode(library.to_owned()))?;
    let manifest = serde_json::json!({
        "file_format_version": "1.0.1",
        "ICD": { "library_path": library, "library_arch": usize::BITS.to_string(), "api_version": API_VERSION },
    });
    Ok(format!("{manifest:#}\n"))
}

/// Writes the manifest for `library` to `path`, making its folder. No reader sees half a file.
pub fn write_manifest(path: &Path, library: &Path) -> Result<()> {
    files::replace(path, manifest(library)?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_survives_as_json() {
        let path = "/a \"b\"\\\n/é.so";
        let parsed: serde_json::Value = serde_json::from_str(&manifest(Path::new(path)).unwrap()).unwrap();
        assert_eq!(parsed["ICD"]["library_path"], path);
        assert_eq!(parsed["file_format_version"], "1.0.1");
    }
}
