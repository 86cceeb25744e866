//! Whether a window could be shown.

use std::env;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use super::Finding::{self, Bad, Good, Note};

pub fn check() -> Finding {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let servers =
        [variable("DISPLAY").map(|name| x11(&name)), variable("WAYLAND_DISPLAY").map(|name| wayland(&name))];
    match servers.into_iter().flatten().collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Note(
            "neither DISPLAY nor WAYLAND_DISPLAY is set".into(),
            "Compute and offscreen work need neither. Run an application with a window under xvfb-run."
                .into(),
        ),
        Ok(found) => Good(found.join("; ")),
        Err(finding) => finding,
    }
}

fn require_library(name: &str, package: &str) -> Result<(), Finding> {
    // SAFETY: these system libraries do nothing when they are loaded.
    let library = unsafe { libloading::Library::new(name) };
    library
        .map(drop)
        .map_err(|error| Bad(error.to_string(), format!("Install {package} (on Debian or Ubuntu).")))
}

fn silent(variable: &str, name: &str, error: std::io::Error) -> Finding {
    Bad(
        format!("no server answers at {variable}={name:?}: {error}"),
        format!("Start the server, unset {variable}, or use xvfb-run."),
    )
}

fn x11(name: &str) -> Result<String, Finding> {
    require_library("libxcb.so.1", "libxcb1")?;
    let Some(local) = name.strip_prefix("unix").unwrap_or(name).strip_prefix(':') else {
        return Ok(format!("the X server {name:?} is remote, and was not tried"));
    };
    let path = format!("/tmp/.X11-unix/X{}", local.split('.').next().unwrap_or(local));
    let by_name =
        SocketAddr::from_abstract_name(&path).and_then(|address| UnixStream::connect_addr(&address));
    by_name.or_else(|_| UnixStream::connect(&path)).map_err(|error| silent("DISPLAY", name, error))?;
    Ok(format!("the X server {name:?} answers"))
}

fn wayland(name: &str) -> Result<String, Finding> {
    require_library("libwayland-client.so.0", "libwayland-client0")?;
    let path = tuff_diag::path("XDG_RUNTIME_DIR").unwrap_or_default().join(name);
    UnixStream::connect(path).map_err(|error| silent("WAYLAND_DISPLAY", name, error))?;
    Ok(format!("the Wayland compositor {name:?} answers"))
}
