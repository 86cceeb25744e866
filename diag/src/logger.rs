//! The `tracing` subscriber. It knows only events, so it costs nothing to start.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Instant;

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::filter::Filter;
use crate::format::{Format, Record};
use crate::setting::{lookup, read};
use crate::{PerProcess, expand_pid, path};

const FORMATS: [(&str, Format); 2] = [("text", Format::Text), ("json", Format::Json)];

static IS_CAPTURED: AtomicBool = AtomicBool::new(false);

/// For tests that host the driver: lines for stderr go through the test runner, which shows them only if the test fails.
pub fn capture_in_test() {
    IS_CAPTURED.store(true, Ordering::Relaxed);
}

/// Starts the log as `TUFF_LOG`, `TUFF_LOG_FILE` and `TUFF_LOG_FORMAT` ask. Later calls do nothing.
pub fn init() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let filter = read("TUFF_LOG", &Filter::accepted(), Filter::parse);
        let format = read("TUFF_LOG_FORMAT", "text or json", |word| lookup(&FORMATS, word));
        let mut complaints = Vec::new();
        let logger = Arc::new(Logger {
            filter: or_complain(filter, &mut complaints).unwrap_or_default(),
            format: or_complain(format, &mut complaints).unwrap_or_default(),
            path: path("TUFF_LOG_FILE"),
            file: PerProcess::unset(),
            file_failed: AtomicBool::new(false),
            start: Instant::now(),
        });
        logger.file();
        complaints.into_iter().for_each(|complaint| logger.complain(complaint));
        // This fails only in a program that has a subscriber of its own, which then gets the events.
        let _ = tracing::subscriber::set_global_default(logger);
    });
}

fn or_complain<T>(result: Result<Option<T>, String>, complaints: &mut Vec<String>) -> Option<T> {
    result.map_err(|complaint| complaints.push(complaint)).ok().flatten()
}

struct Logger {
    filter: Filter,
    format: Format,
    path: Option<PathBuf>,
    /// A forked child opens it anew, since its name may hold the process id.
    file: PerProcess<io::Result<File>>,
    file_failed: AtomicBool,
    start: Instant,
}

impl Logger {
    fn new_record(&self, level: Level, area: &'static str, message: String) -> Record {
        Record { time: self.start.elapsed(), level, area, message, fields: Vec::new() }
    }

    /// Reports trouble with the log itself, whatever the filter says.
    fn complain(&self, message: String) {
        self.write(&self.new_record(Level::WARN, "api", message));
    }

    /// It is opened for appending, so that the processes of one application can share it.
    fn file(&self) -> Option<&File> {
        let path = self.path.as_ref().filter(|_| !self.file_failed.load(Ordering::Relaxed))?;
        let file = self.file.get_or_init(|| File::options().create(true).append(true).open(expand_pid(path)));
        file.as_ref()
            .inspect_err(|error| self.give_up_file(format!("open TUFF_LOG_FILE={}: {error}", path.display())))
            .ok()
    }

    fn give_up_file(&self, failure: String) {
        if !self.file_failed.swap(true, Ordering::Relaxed) {
            self.complain(format!("cannot {failure}; logging to stderr"));
        }
    }

    fn write(&self, record: &Record) {
        let line = record.line(self.format);
        if let Some(mut file) = self.file() {
            let Err(error) = file.write_all(line.as_bytes()) else { return };
            self.give_up_file(format!("write to TUFF_LOG_FILE: {error}"));
        }
        if IS_CAPTURED.load(Ordering::Relaxed) {
            return eprint!("{line}");
        }
        // With stderr closed there is nowhere left to say so.
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

impl Subscriber for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.filter.allows(metadata.target(), *metadata.level())
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.filter.most_verbose()
    }

    fn event(&self, event: &Event<'_>) {
        let metadata = event.metadata();
        let mut record = self.new_record(*metadata.level(), metadata.target(), String::new());
        event.record(&mut record);
        self.write(&record);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
