//! The table of results.

use crate::measure::median;

const NAME_WIDTH: usize = 10;
const ABOUT_WIDTH: usize = 34;
const CELL_WIDTH: usize = 35;

/// What one driver did with one scene.
#[derive(Clone, Default)]
pub struct Entry {
    /// Milliseconds, one figure for each round.
    pub times: Vec<f64>,
    pub peak_megabytes: Option<f64>,
    pub result: Vec<u8>,
    /// A feature that the scene needs.
    pub lacks: Option<String>,
    pub failed: bool,
}

impl Entry {
    fn time(&self) -> Option<f64> {
        (!self.failed && !self.times.is_empty()).then(|| median(&self.times))
    }

    /// The time, how far the rounds strayed from it, and its ratio to `baseline`.
    fn cell(&self, baseline: Option<f64>) -> String {
        let Some(time) = self.time() else {
            return self.lacks.as_ref().map_or("FAILED".to_owned(), |feature| format!("no {feature}"));
        };
        let spread = self.times.iter().map(|each| (each / time - 1.0).abs()).fold(0.0, f64::max);
        let ratio = baseline.map_or(String::new(), |baseline| format!("{:.2}x", time / baseline));
        let memory = self.peak_megabytes.map_or(String::new(), |peak| format!("{peak:.0} MB"));
        let decimals = if time < 1.0 { 3 } else { 2 };
        format!("{time:8.decimals$} ms ±{:2.0}% {memory:>6} {ratio:>7}", 100.0 * spread)
    }
}

fn print_line(name: &str, about: &str, cells: impl Iterator<Item = String>, note: &str) {
    let cells: String = cells.map(|cell| format!("{cell:CELL_WIDTH$}")).collect();
    println!("{}", format!("{name:NAME_WIDTH$}{about:ABOUT_WIDTH$}{cells}{note}").trim_end());
}

pub fn print_header(drivers: &[&str]) {
    println!(
        "Median time a frame, and peak memory. A ratio is the peer's time over Tuff's: above 1, Tuff is faster.\n"
    );
    print_line("scene", "", drivers.iter().map(|name| format!("  {name}")), "result against each peer's");
}

/// The first entry is Tuff's.
pub fn print_row(name: &str, about: &str, entries: &[Entry], note: &str) {
    let peers = entries[1..].iter().map(|entry| entry.cell(entries[0].time()));
    print_line(name, about, std::iter::once(entries[0].cell(None)).chain(peers), note);
}

/// The ratio of the faster peer.
pub fn lead(entries: &[Entry]) -> Option<f64> {
    Some(entries[1..].iter().filter_map(Entry::time).min_by(f64::total_cmp)? / entries[0].time()?)
}

pub fn print_mean(group: &str, leads: &[f64]) {
    if let Some(least) = leads.iter().copied().min_by(f64::total_cmp) {
        let mean = (leads.iter().map(|lead| lead.ln()).sum::<f64>() / leads.len() as f64).exp();
        println!("{group}: against the faster peer, geometric mean {mean:.2}x, least {least:.2}x\n");
    }
}
