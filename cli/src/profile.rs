//! `tuff profile` and `tuff explain`: run an application under the profiler, and tell of one frame.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, thread};

use clap::{Args, value_parser};
use tuff_models::sm::Sm;
use tuff_records::{CAPTURE_EXTENSION, Capture, Counter, PROFILE_VARIABLE, REQUEST_FILE, Request};
use tuff_report::Frame;

use crate::report_folder::ReportFolder;
use crate::signals::{self, POLL_PAUSE, SIGNAL};
use crate::{Result, offer, run};

const SMS: u8 = 4;
const L1_KIB: u16 = 16;
const L2_KIB: u32 = 1024;

#[derive(Args)]
pub struct ProfileOptions {
    /// The folder for report.html and profile.json; %p stands for the process id
    #[arg(short, long, value_name = "DIR", default_value = "tuff-profile", value_parser = crate::path_parser())]
    output: PathBuf,
    /// Model only this frame, counted from 1 [default: model all, and report the last]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    frame: Option<u64>,
    /// End the application once that frame is captured
    #[arg(long, requires = "frame")]
    stop: bool,
    /// Print no progress and no findings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    application: Application,
    #[command(flatten, next_help_heading = "The modelled GPU")]
    model: Model,
}

#[derive(Args)]
pub struct ExplainOptions {
    /// The frame to explain, counted from 1
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..))]
    frame: u64,
    /// End the application once that frame is captured
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    application: Application,
}

#[derive(Args)]
struct Application {
    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    command: Vec<OsString>,
}

#[derive(Args)]
struct Model {
    /// Lanes in a warp: 8, 16, 32, 64 or 128
    #[arg(long, value_name = "N", default_value_t = Sm::DEFAULT.warp_width as u8, value_parser = parse_width)]
    warp_width: u8,
    /// The register file of an SM
    #[arg(long, value_name = "KIB", default_value_t = Sm::DEFAULT.register_kib, value_parser = value_parser!(u32).range(1..=65536))]
    register_kib: u32,
    /// The shared memory of an SM
    #[arg(long, value_name = "KIB", default_value_t = Sm::DEFAULT.shared_kib, value_parser = value_parser!(u32).range(1..=65536))]
    shared_kib: u32,
    /// The most warps that an SM holds
    #[arg(long, value_name = "N", default_value_t = Sm::DEFAULT.max_warps, value_parser = value_parser!(u32).range(1..=4096))]
    max_warps: u32,
    /// The latency of memory
    #[arg(long, value_name = "CYCLES", default_value_t = Sm::DEFAULT.latency)]
    latency: u32,
    /// SMs, each with a texture cache of its own
    #[arg(long, value_name = "N", default_value_t = SMS, value_parser = value_parser!(u8).range(1..))]
    sms: u8,
    /// The first-level texture cache of an SM
    #[arg(long, value_name = "KIB", default_value_t = L1_KIB, value_parser = value_parser!(u16).range(1..=256))]
    l1_kib: u16,
    /// The second-level cache
    #[arg(long, value_name = "KIB", default_value_t = L2_KIB, value_parser = value_parser!(u32).range(1..=65536))]
    l2_kib: u32,
}

fn parse_width(text: &str) -> std::result::Result<u8, &'static str> {
    text.parse()
        .ok()
        .filter(|width: &u8| *width >= 8 && width.is_power_of_two())
        .ok_or("expected 8, 16, 32, 64 or 128")
}

pub fn profile(options: &ProfileOptions) -> Result<ExitCode> {
    let ProfileOptions { output, frame, stop, quiet, application, model } = options;
    let Model { warp_width, register_kib, shared_kib, max_warps, latency, sms, l1_kib, l2_kib } = *model;
    let sm = Sm { warp_width: warp_width.into(), register_kib, shared_kib, max_warps, latency };
    let request = Request { frame: *frame, warp_width, sms, l1_kib, l2_kib, shows_progress: !quiet };
    let folder = ReportFolder::claim(tuff_diag::expand_pid(output))?;
    application.capture(request, *stop, &mut |capture| {
        let frame = Frame::new(capture, request, sm);
        folder.write("profile", "json", &tuff_report::json(&frame))?;
        let report = folder.write("report", "html", &tuff_report::page(&frame))?;
        let findings = tuff_report::findings(&frame).into_iter().filter(|_| !quiet);
        let findings: String = findings.map(|finding| format!("- {finding}\n")).collect();
        offer(&format!("{findings}Wrote {}\n", report.display())).map(drop)
    })
}

pub fn explain(ExplainOptions { frame, stop, application }: &ExplainOptions) -> Result<ExitCode> {
    let warp_width = Sm::DEFAULT.warp_width as u8;
    let request = Request {
        frame: Some(*frame),
        warp_width,
        sms: SMS,
        l1_kib: L1_KIB,
        l2_kib: L2_KIB,
        shows_progress: false,
    };
    application.capture(request, *stop, &mut |capture| {
        offer(&tuff_report::explain(&Frame::new(capture, request, Sm::DEFAULT))).map(drop)
    })
}

fn capture_files(folder: &Path) -> Result<Vec<(PathBuf, std::time::SystemTime)>> {
    let entries = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|it| it == CAPTURE_EXTENSION));
    Ok(entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?))).collect())
}

/// Of several processes, the one that presented; and of those, the one that did most.
fn best_capture(folder: &Path) -> Result<Option<Capture>> {
    let load = |(path, _): (PathBuf, _)| {
        tuff_records::load(&path).map_err(|error| {
            format!("the capture cannot be read; are `tuff` and its library of one version? {error}")
        })
    };
    let captures: Vec<Capture> =
        capture_files(folder)?.into_iter().map(load).collect::<std::result::Result<_, _>>()?;
    let work = |capture: &Capture| -> u64 {
        capture
            .submissions
            .iter()
            .map(|job| job.end.counts.instructions() + job.end.counts[Counter::Packets])
            .sum()
    };
    Ok(captures.into_iter().max_by_key(|capture| (capture.is_presented, work(capture))))
}

impl Application {
    /// Runs it, and calls `tell` once: as soon as a frame that was asked for is presented, or else at the end.
    fn capture(
        &self,
        request: Request,
        stops: bool,
        tell: &mut dyn FnMut(&Capture) -> Result<()>,
    ) -> Result<ExitCode> {
        let folder = tempfile::Builder::new().prefix("tuff-profile-").tempdir();
        let folder = folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        tuff_records::save(&folder.path().join(REQUEST_FILE), &request)?;
        let (name, mut command) = (&self.command[0], Command::new(&self.command[0]));
        run::on_tuff_alone(command.args(&self.command[1..]).env(PROFILE_VARIABLE, folder.path()))?;
        signals::catch();
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => return Ok(run::cannot_run(name, &error)),
        };
        let (mut told, mut was_ended, mut seen) = (None, false, Vec::new());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if request.frame.is_some() && told.is_none() {
                let files = capture_files(folder.path())?;
                if std::mem::replace(&mut seen, files) != seen {
                    told = best_capture(folder.path())?
                        .filter(|capture| capture.is_presented)
                        .map(|capture| tell(&capture));
                }
                if stops && told.is_some() {
                    SIGNAL.store(libc::SIGTERM, Relaxed);
                }
            }
            was_ended |= signals::pass_on(&child);
            thread::sleep(POLL_PAUSE);
        };
        was_ended |= SIGNAL.load(Relaxed) != 0;
        if !status.success() && !was_ended {
            eprintln!("tuff: {name:?} ended with {status}");
        }
        told.unwrap_or_else(|| match (best_capture(folder.path())?, request.frame) {
            (Some(capture), _) => tell(&capture),
            (None, Some(frame @ 2..)) => {
                Err(format!("{name:?} ended before it had drawn frame {frame}").into())
            }
            (None, _) => Err(format!("{name:?} gave the GPU no work, so there is nothing to report").into()),
        })?;
        Ok(if was_ended { ExitCode::SUCCESS } else { signals::exit_code(status) })
    }
}
