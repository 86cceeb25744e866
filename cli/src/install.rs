//! `tuff install` and `tuff uninstall`.

use std::path::PathBuf;

use tuff_icd_manifest::Installation;

use crate::{Result, library};

#[derive(clap::Args)]
pub struct PrefixOptions {
    /// For all users, under /usr/local (needs root)
    #[arg(long, conflicts_with = "prefix")]
    system: bool,
    /// Under DIR/share and DIR/lib
    #[arg(long, value_name = "DIR", value_parser = crate::path_parser())]
    prefix: Option<PathBuf>,
    /// Name the library by a relative path, so that DIR can be moved
    #[arg(long, requires = "prefix")]
    relocatable: bool,
}

impl PrefixOptions {
    fn installation(&self) -> Result<Installation> {
        Ok(match &self.prefix {
            Some(prefix) if self.relocatable => Installation::relocatable(prefix),
            Some(prefix) => Installation::under(prefix),
            None if self.system => Installation::for_system(),
            None => Installation::for_user(),
        }?)
    }
}

pub fn install(place: &PrefixOptions) -> Result<String> {
    let installation = place.installation()?;
    installation.install(&library::find()?)?;
    let Installation { manifest, library, .. } = installation;
    let mut report = format!("Installed {library:?}\nInstalled {manifest:?}\n");
    if place.prefix.is_some() {
        report += &format!("If the loader does not search there, set VK_DRIVER_FILES={manifest:?}\n");
    }
    Ok(report)
}

pub fn uninstall(place: &PrefixOptions) -> Result<String> {
    let installation = place.installation()?;
    let Installation { manifest, library, .. } = &installation;
    Ok(if installation.uninstall()? {
        format!("Removed {manifest:?}\nRemoved {library:?}\n")
    } else {
        format!("Nothing to remove: there is no {manifest:?}\n")
    })
}
