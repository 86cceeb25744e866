//! `tuff explain`: tells of one frame, one pixel or one invocation, or lists what there is.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, value_parser};
use tuff_models::sm::Sm;
use tuff_records::{Frames, Inspection, Request, Traced};
use tuff_report::{Frame, Inspected};

use crate::capture::Capturing;
use crate::scope::ScopeOptions;
use crate::{Result, offer, profile, run};

#[derive(Args)]
#[command(group = ArgGroup::new("subject").args(["list", "pixel", "vertex", "dispatch"]))]
pub struct Options {
    /// The frame to explain, counted from 1 [default: the first]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    frame: Option<u64>,
    #[command(flatten)]
    scope: ScopeOptions,
    /// End the application once that is captured
    #[arg(long)]
    stop: bool,
    /// List the submissions, passes, draws and dispatches, of all frames unless one is named
    #[arg(long)]
    list: bool,
    /// Print JSON, and send the application's own output to stderr
    #[arg(long, requires = "subject")]
    json: bool,
    #[command(flatten)]
    application: run::Application,
    #[command(flatten, next_help_heading = "One pixel, or one invocation")]
    subject: Subject,
}

#[derive(Args)]
struct Subject {
    /// Tell all that touched this pixel, counted from 0,0 at the top left
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel, allow_hyphen_values = true)]
    pixel: Option<[u32; 2]>,
    /// The pixel's layer or view
    #[arg(long, value_name = "N", default_value_t = 0, requires = "pixel")]
    layer: u32,
    /// Trace this fragment of the pixel's history, or with `last` the last that passed
    #[arg(long, value_name = "N", value_parser = parse_fragment, requires = "pixel")]
    fragment: Option<Traced>,
    /// Trace the vertex with this gl_VertexIndex
    #[arg(long, value_name = "N")]
    vertex: Option<u32>,
    /// The vertex's draw, as --list and histories number them
    #[arg(long, value_name = "N", default_value_t = 1, requires = "vertex")]
    draw: u32,
    /// The vertex's gl_InstanceIndex
    #[arg(long, value_name = "N", default_value_t = 0, requires = "vertex")]
    instance: u32,
    /// Trace an invocation of this dispatch, as --list numbers them
    #[arg(long, value_name = "N")]
    dispatch: Option<u32>,
    /// The invocation's gl_GlobalInvocationID [default: 0,0,0]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_invocation, requires = "dispatch")]
    invocation: Option<[u32; 3]>,
    /// Cut a trace after so many steps
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    steps: u32,
    /// Write a page on which to step through the trace; with --pixel alone, that of the last fragment
    #[arg(long, value_name = "FILE", value_parser = crate::path_parser(), requires = "subject", conflicts_with = "list")]
    html: Option<PathBuf>,
}

/// Takes `3,4`, `3x4`, `3 4` and `(3, 4)`.
fn parse_numbers(text: &str) -> Option<Vec<u32>> {
    let parts = text.trim().trim_matches(['(', ')', '[', ']']).split([',', 'x', ' ']);
    parts.filter(|part| !part.is_empty()).map(|part| part.parse().ok()).collect()
}

fn parse_pixel(text: &str) -> std::result::Result<[u32; 2], &'static str> {
    parse_numbers(text)
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or("expected two whole numbers from 0 on, such as 320,240")
}

fn parse_invocation(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    let numbers = parse_numbers(text)
        .filter(|numbers| (1..=3).contains(&numbers.len()))
        .ok_or("expected one to three whole numbers, such as 17,2")?;
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0)))
}

fn parse_fragment(text: &str) -> std::result::Result<Traced, &'static str> {
    match text.trim().parse() {
        Ok(number @ 1..) => Ok(Traced::Fragment(Some(number))),
        _ if text.trim().eq_ignore_ascii_case("last") => Ok(Traced::Fragment(None)),
        _ => Err("expected a number from 1 on, or `last`"),
    }
}

impl Subject {
    fn inspection(&self) -> Inspection {
        let &Subject { pixel, layer, fragment, vertex, draw, instance, dispatch, invocation, steps, .. } =
            self;
        let others = [
            vertex.map(|index| Traced::Vertex { draw, index, instance }),
            dispatch.map(|dispatch| Traced::Invocation { dispatch, id: invocation.unwrap_or_default() }),
            self.html.as_ref().map(|_| Traced::Fragment(None)),
        ];
        Inspection { pixel, layer, traced: fragment.or(others.into_iter().flatten().next()), steps }
    }
}

pub fn explain(
    Options { frame, scope, stop, list, json, application, subject }: &Options,
) -> Result<ExitCode> {
    let frames = match frame {
        Some(frame) => Frames::One(*frame),
        None if *list || scope.submissions.is_some() => Frames::All,
        None if scope.label.is_some() => Frames::First,
        None => Frames::One(1),
    };
    let inspection =
        Some(subject.inspection()).filter(|it| *list || it.pixel.is_some() || it.traced.is_some());
    let request = Request { inspection, ..profile::plain_request(frames) };
    // A file that cannot be written shows before a long run, and an old page lasts until there is a new one.
    let open = |path: &PathBuf| {
        File::options()
            .append(true)
            .create(true)
            .open(path)
            .map_err(|error| format!("cannot write {path:?}: {error}"))
    };
    let page = subject.html.as_ref().map(open).transpose()?;
    let status =
        Capturing { application, scope, request, stops: *stop, owns_stdout: *json }.run(&mut |capture| {
            let Some(inspection) = inspection else {
                return offer(&tuff_report::explain(&Frame::new(capture, request, Sm::DEFAULT))).map(drop);
            };
            let part = Some(scope.describe(capture.is_presented.then_some(capture.frame).or(*frame)))
                .filter(|part| !part.is_empty());
            let inspected = Inspected::new(capture, inspection, part.unwrap_or("the whole run".into()));
            if let Some(complaint) = inspected.complaint() {
                return Err(complaint.trim_end().into());
            }
            if let Some(((mut file, path), text)) =
                page.as_ref().zip(subject.html.as_ref()).zip(inspected.page())
            {
                // A pipe or a terminal has no length.
                _ = file.set_len(0);
                file.write_all(text.as_bytes()).map_err(|error| format!("cannot write {path:?}: {error}"))?;
                if !json {
                    return offer(&format!("Wrote {}\n", path.display())).map(drop);
                }
            }
            offer(&if *json { inspected.json() } else { inspected.text() }).map(drop)
        });
    let is_empty = |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0);
    subject.html.iter().filter(is_empty).try_for_each(std::fs::remove_file)?;
    status
}
