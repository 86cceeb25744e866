//! `tuff status` and `tuff top`.

use std::fmt::Write;
use std::io::{IsTerminal, stdout};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::Value;

use crate::Result;
use crate::daemon::SocketOption;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
/// The pending fences of one queue that are listed as text.
const LISTED_FENCES: usize = 4;

#[derive(clap::Args)]
pub struct StatusOptions {
    #[command(flatten)]
    place: SocketOption,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct TopOptions {
    #[command(flatten)]
    place: SocketOption,
    /// The time between updates
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_interval)]
    interval: Duration,
    /// End after this many updates [default: at Ctrl-C]
    #[arg(long)]
    count: Option<u64>,
}

fn parse_interval(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.01 to 3600")
}

pub fn once(options: &StatusOptions) -> Result<String> {
    let status = tuff_kmd::remote::status(&options.place.socket()?)?;
    Ok(if options.json { format!("{status:#}\n") } else { render(&status, &Value::Null) })
}

pub fn top(options: &TopOptions) -> Result<ExitCode> {
    let (socket, mut before) = (options.place.socket()?, Value::Null);
    let separator = if stdout().is_terminal() { CLEAR_SCREEN } else { "\n" };
    for update in 0..options.count.unwrap_or(u64::MAX) {
        if update > 0 {
            std::thread::sleep(options.interval);
        }
        let status = tuff_kmd::remote::status(&socket)?;
        if !crate::offer(&format!("{separator}{}", render(&status, &before)))? {
            break;
        }
        before = status;
    }
    Ok(ExitCode::SUCCESS)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Clients choose their names and labels, so control characters are escaped.
fn text(value: &Value) -> String {
    let escape = |character: char| match character {
        '"' | '\'' => character.to_string(),
        _ => character.escape_debug().to_string(),
    };
    value.as_str().unwrap_or_default().chars().map(escape).collect()
}

fn mebibytes(value: &Value) -> String {
    format!("{:.1} MiB", number(value) / f64::from(1 << 20))
}

/// Shares of the GPU are of the time since `before`, or since the daemon started if that is null.
fn render(status: &Value, before: &Value) -> String {
    let period = number(&status["uptime_ms"]) - number(&before["uptime_ms"]);
    let share = |now: &Value, then: &Value| {
        100.0 * (number(&now["gpu_ms"]) - number(&then["gpu_ms"])).max(0.0) / period
    };
    let mut out = format!(
        "Tuff {}, process {}, up {:.0} s, {} workers\nGPU {:.0}% busy, {:.2} s in all; {} of memory; ring read {}, write {}\n\n",
        text(&status["version"]),
        status["pid"],
        number(&status["uptime_ms"]) / 1e3,
        status["threads"],
        share(status, before),
        number(&status["gpu_ms"]) / 1e3,
        mebibytes(&status["memory_bytes"]),
        status["ring"]["read"],
        status["ring"]["write"],
    );
    let earlier = |client: &Value| {
        list(&before["clients"]).iter().find(|old| old["device"] == client["device"]).unwrap_or(&Value::Null)
    };
    let mut clients: Vec<_> =
        list(&status["clients"]).iter().map(|client| (share(client, earlier(client)), client)).collect();
    clients.sort_by(|a, b| b.0.total_cmp(&a.0));
    out += if clients.is_empty() {
        "No clients.\n"
    } else {
        "DEVICE      PID  NAME                    MEMORY  OBJECTS    GPU TIME   GPU\n"
    };
    for (share, client) in clients {
        // Writing to a string cannot fail.
        let _ = render_client(&mut out, client, share);
    }
    out
}

fn render_client(out: &mut String, client: &Value, share: f64) -> std::fmt::Result {
    writeln!(
        out,
        "{:6} {:8}  {:16} {:>13} {:8} {:9.2} s {share:4.0}%",
        number(&client["device"]),
        number(&client["pid"]),
        text(&client["name"]),
        mebibytes(&client["memory_bytes"]),
        number(&client["buffer_objects"]) + number(&client["timelines"]),
        number(&client["gpu_ms"]) / 1e3,
    )?;
    if let Some(cause) = client["lost"].as_str() {
        writeln!(out, "       lost: {}", text(&cause.replace('\n', "; ").into()))?;
    }
    for queue in list(&client["queues"]) {
        let [state, priority] = ["state", "priority"].map(|key| text(&queue[key]));
        let [context, queued, retired] = ["context", "queued_jobs", "retired_jobs"].map(|key| &queue[key]);
        writeln!(
            out,
            "       queue {context}: {state}, {priority} priority, {queued} jobs queued, {retired} retired"
        )?;
        for fence in list(&queue["pending_fences"]).iter().take(LISTED_FENCES) {
            let verb = if fence["kind"] == "wait" { "waits for" } else { "will signal" };
            let [job, timeline, value, now] = ["job", "timeline", "value", "now"].map(|key| &fence[key]);
            writeln!(out, "         job {job} {verb} {value} on timeline {timeline}, now at {now}")?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn shares_are_of_the_latest_period_and_names_stay_text() {
        let at = |uptime: u32, gpu: u32| json!({ "uptime_ms": uptime, "gpu_ms": gpu, "clients": [{ "device": 1, "name": "a\x1b[2J", "gpu_ms": gpu }] });
        let table = render(&at(3000, 1250), &at(2000, 1000));
        assert!(table.contains("GPU 25% busy") && table.ends_with("1.25 s   25%\n"), "{table}");
        assert!(table.contains(r"a\u{1b}[2J") && !table.contains('\x1b'), "{table}");
    }
}
