//! Where an installed Tuff lies.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use crate::files::{self, failed};
use crate::{Error, LIBRARY_NAME, MANIFEST_NAME, Result};

/// A manifest and its own copy of the library, so that cleaning or moving a build breaks nothing.
#[derive(Debug)]
pub struct Installation {
    pub manifest: PathBuf,
    pub library: PathBuf,
    /// What the manifest calls the library.
    reference: PathBuf,
}

impl Installation {
    /// In the XDG data folder, where the loader looks for the user's drivers.
    pub fn for_user() -> Result<Self> {
        let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let data = folder("XDG_DATA_HOME").or_else(|| Some(folder("HOME")?.join(".local/share")));
        let data = data.ok_or(Error::NoHome)?;
        Ok(Self::new(&data, &data))
    }

    pub fn for_system() -> Result<Self> {
        Self::under(Path::new("/usr/local"))
    }

    pub fn under(prefix: &Path) -> Result<Self> {
        let prefix = path::absolute(prefix).map_err(failed("find", prefix))?;
        Ok(Self::new(&prefix.join("share"), &prefix.join("lib")))
    }

    /// As [`Self::under`], for a tree that can be moved as a whole.
    pub fn relocatable(prefix: &Path) -> Result<Self> {
        Ok(Self { reference: Path::new("../../../lib/tuff").join(LIBRARY_NAME), ..Self::under(prefix)? })
    }

    fn new(data: &Path, libraries: &Path) -> Self {
        let library = libraries.join("tuff").join(LIBRARY_NAME);
        Self { manifest: data.join("vulkan/icd.d").join(MANIFEST_NAME), reference: library.clone(), library }
    }

    /// Copies the library first, so that the manifest never names a missing file.
    pub fn install(&self, library: &Path) -> Result<()> {
        let manifest = crate::manifest(&self.reference)?;
        files::replace(&self.library, File::open(library).map_err(failed("read", library))?)?;
        files::replace(&self.manifest, manifest.as_bytes())
    }

    /// Whether anything was installed.
    pub fn uninstall(&self) -> Result<bool> {
        let removed = [files::remove(&self.manifest)?, files::remove(&self.library)?];
        // The folder stays if someone has put more in it.
        let _ = self.library.parent().map(fs::remove_dir);
        Ok(removed.contains(&true))
    }
}
