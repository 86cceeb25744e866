//! `tuff doctor`: finds what keeps Tuff from working, and says how to mend it.

mod display;
mod manifest;
mod shader;

use std::env;
use std::process::{Command, ExitCode};

use ash::vk;
use tuff_hw_model::base::Engine;

use crate::{Result, library, offer, run};

#[derive(clap::Args)]
pub struct Options {
    /// Only run the shader. The doctor does that in a child, whose crash it can then report.
    #[arg(long, hide = true)]
    shader: bool,
}

/// What was found, and what to do about it.
enum Finding {
    Good(String),
    /// Tuff works all the same.
    Note(String, String),
    Bad(String, String),
}
use Finding::{Bad, Good, Note};

type Check = fn() -> Finding;

const CHECKS: [(&str, Check); 7] = [
    ("library", check_library),
    ("loader", check_loader),
    ("manifest", manifest::check),
    ("cpu", check_cpu),
    ("display", display::check),
    ("daemon", check_daemon),
    ("shader", check_shader),
];

pub fn run(options: &Options) -> Result<ExitCode> {
    if options.shader {
        return shader::run().and_then(crate::print);
    }
    let mut status = ExitCode::SUCCESS;
    for (name, check) in CHECKS {
        offer(&match check() {
            Good(found) => format!("ok    {name:9} {found}\n"),
            Note(found, remedy) => format!("note  {name:9} {found}\n{:16}{remedy}\n", ""),
            Bad(found, remedy) => {
                status = ExitCode::FAILURE;
                format!("FAIL  {name:9} {found}\n{:16}{remedy}\n", "")
            }
        })?;
    }
    Ok(status)
}

fn check_library() -> Finding {
    match library::find() {
        Ok(path) => Good(format!("{path:?}")),
        Err(error) => Bad(
            error.to_string(),
            "Keep the command and the library together, as `make install` does.".into(),
        ),
    }
}

fn check_loader() -> Finding {
    // SAFETY: the system's loader is a sound library, and this global command takes no pointers.
    let version = unsafe { ash::Entry::load().map(|loader| loader.try_enumerate_instance_version()) };
    match version.map(|version| version.ok().flatten().unwrap_or(vk::API_VERSION_1_0)) {
        Err(error) => {
            Bad(error.to_string(), "Install libvulkan1 (Debian, Ubuntu) or vulkan-loader (Fedora).".into())
        }
        Ok(version) => {
            let found = format!(
                "Vulkan {}.{}.{}",
                vk::api_version_major(version),
                vk::api_version_minor(version),
                vk::api_version_patch(version)
            );
            if version < vk::API_VERSION_1_3 {
                Note(found, "Applications that need 1.3 need a newer loader.".into())
            } else {
                Good(found)
            }
        }
    }
}

fn check_cpu() -> Finding {
    match Engine::Jit.check() {
        Ok(()) => Good(format!(
            "shaders are translated to {}, on {} CPUs",
            if cfg!(target_arch = "aarch64") { "NEON" } else { "AVX2" },
            std::thread::available_parallelism().map_or(1, usize::from)
        )),
        Err(cause) => Note(
            cause.to_string(),
            "Shaders will be interpreted, which is slow. In a virtual machine, pass the host's CPU model on."
                .into(),
        ),
    }
}

fn check_daemon() -> Finding {
    let Some(socket) = tuff_diag::path("TUFF_SOCKET") else {
        return Good("TUFF_SOCKET is unset, so each application has a GPU of its own".into());
    };
    match tuff_kmd::remote::status(&socket) {
        Ok(status) => Good(format!("process {} serves {socket:?}", status["pid"])),
        Err(error) => Bad(error.to_string(), "Until then, Tuff offers no device.".into()),
    }
}

fn check_shader() -> Finding {
    let run_child = || -> Result<_> {
        Ok(run::on_tuff_alone(Command::new(env::current_exe()?).args(["doctor", "--shader"]))?.output()?)
    };
    let cause = match run_child() {
        Ok(child) if child.status.success() => {
            return Good(String::from_utf8_lossy(&child.stdout).into_owned());
        }
        Ok(child) => String::from_utf8_lossy(&child.stderr)
            .lines()
            .last()
            .map_or(child.status.to_string(), str::to_owned),
        Err(error) => error.to_string(),
    };
    Bad(cause, "Mend what failed above. If nothing did, `VK_LOADER_DEBUG=all TUFF_LOG=debug tuff doctor --shader` shows each step.".into())
}
