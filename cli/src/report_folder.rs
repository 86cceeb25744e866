//! The folder that `tuff profile` writes to, which other runs may be using at the same time.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tuff_diag::claim::Claim;

use crate::Result;

pub struct ReportFolder {
    path: PathBuf,
    /// A hidden file that lasts for the run.
    claim: Claim,
}

fn cannot_write(folder: &Path, error: io::Error) -> String {
    format!("cannot write to {}: {error}", folder.display())
}

impl ReportFolder {
    pub fn claim(path: PathBuf) -> Result<ReportFolder> {
        let claim = fs::create_dir_all(&path)
            .and_then(|()| Claim::new(&|suffix| path.join(format!(".running{suffix}"))))
            .map_err(|error| cannot_write(&path, error))?;
        Ok(ReportFolder { path, claim })
    }

    /// Replaces a file in one step, so that a full disk leaves the old one whole. Gives its path.
    pub fn write(&self, stem: &str, extension: &str, contents: &str) -> Result<PathBuf> {
        let name = format!("{stem}{}.{extension}", self.claim.suffix);
        let (partial, path) = (self.path.join(format!(".{name}.partial")), self.path.join(name));
        if let Err(error) = fs::write(&partial, contents).and_then(|()| fs::rename(&partial, &path)) {
            let _ = fs::remove_file(partial);
            return Err(cannot_write(&self.path, error).into());
        }
        Ok(path)
    }
}

impl Drop for ReportFolder {
    fn drop(&mut self) {
        // One that is left behind is taken over by the next run.
        let _ = fs::remove_file(&self.claim.path);
    }
}
