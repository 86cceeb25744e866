//! Finds the driver that came with this command.

use std::env;
use std::path::PathBuf;

use tuff_icd_manifest::LIBRARY_NAME;

use crate::Result;

/// Relative to the executable's folder: a build folder, then an installed tree.
const FOLDERS: [&str; 3] = [".", "../lib", "../lib/tuff"];

pub fn find() -> Result<PathBuf> {
    let executable = env::current_exe().map_err(|error| format!("cannot find this executable: {error}"))?;
    let found = FOLDERS
        .iter()
        .find_map(|folder| executable.with_file_name(folder).join(LIBRARY_NAME).canonicalize().ok());
    found.ok_or_else(|| {
        format!("{LIBRARY_NAME} is neither beside {executable:?} nor in ../lib; `cargo build --release` makes both").into()
    })
}
