//! Whether the loader would find Tuff for an application that `tuff run` did not start.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use tuff_icd_manifest::{LIBRARY_NAME, MANIFEST_NAME};

use super::Finding::{self, Bad, Good, Note};

pub fn check() -> Finding {
    let reinstall = || "Run `tuff install` again, or remove that manifest.".to_owned();
    let overriding = list("VK_DRIVER_FILES").or_else(|| list("VK_ICD_FILENAMES"));
    if let Some(missing) = overriding.iter().flatten().find(|path| !path.exists()) {
        return Bad(
            format!("VK_DRIVER_FILES names {missing:?}, which does not exist"),
            "Correct it, or unset it.".into(),
        );
    }
    for manifest in overriding.clone().unwrap_or_else(usual_places).into_iter().flat_map(manifests_at) {
        match library_of(&manifest) {
            Some(library) if !library.ends_with(LIBRARY_NAME) => {}
            Some(library) if library.exists() => return Good(format!("{manifest:?}")),
            Some(library) => {
                return Bad(format!("{manifest:?} names {library:?}, which does not exist"), reinstall());
            }
            None if manifest.ends_with(MANIFEST_NAME) => {
                return Bad(format!("{manifest:?} is not a manifest"), reinstall());
            }
            None => {}
        }
    }
    match overriding {
        Some(_) => Note(
            "VK_DRIVER_FILES names only other drivers".into(),
            "Unset it, or use `tuff run -- APP`.".into(),
        ),
        None => Note(
            "the loader finds none for Tuff".into(),
            "Use `tuff run -- APP`, or `tuff install` for all applications.".into(),
        ),
    }
}

fn list(variable: &str) -> Option<Vec<PathBuf>> {
    let paths = env::var_os(variable).filter(|value| !value.is_empty())?;
    Some(env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect())
}

/// In the loader's order.
fn usual_places() -> Vec<PathBuf> {
    let home = tuff_diag::path("HOME").unwrap_or_default();
    let bases = [
        list("XDG_CONFIG_HOME").unwrap_or(vec![home.join(".config")]),
        list("XDG_CONFIG_DIRS").unwrap_or(vec!["/etc/xdg".into()]),
        // A conda environment's own loader looks here.
        tuff_diag::path("CONDA_PREFIX").iter().map(|prefix| prefix.join("etc")).collect(),
        vec!["/etc".into()],
        list("XDG_DATA_HOME").unwrap_or(vec![home.join(".local/share")]),
        list("XDG_DATA_DIRS").unwrap_or(vec!["/usr/local/share".into(), "/usr/share".into()]),
    ];
    let folders =
        bases.into_iter().flatten().map(|base| base.join("vulkan/icd.d")).filter(|folder| folder.is_dir());
    list("VK_ADD_DRIVER_FILES").into_iter().flatten().chain(folders).collect()
}

fn manifests_at(place: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&place) else { return vec![place] };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("json".as_ref()))
        .collect()
}

fn library_of(manifest: &Path) -> Option<PathBuf> {
    let parsed: Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
    Some(manifest.parent()?.join(parsed["ICD"]["library_path"].as_str()?))
}
