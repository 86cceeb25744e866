//! Reads the GPU's settings from the environment.

use std::num::NonZero;
use std::sync::Once;
use std::thread;

use tuff_diag::{choice, flag, milliseconds, number};
use tuff_hw_model::base::{Engine, RenderMode, Settings};

const MAX_THREADS: u64 = 256;
const ENGINES: [(&str, Engine); 7] = [
    ("jit", Engine::Jit),
    ("translator", Engine::Jit),
    ("native", Engine::Jit),
    ("interp", Engine::Interp),
    ("interpreter", Engine::Interp),
    ("interpret", Engine::Interp),
    ("interpreted", Engine::Interp),
];
const RENDER_MODES: [(&str, RenderMode); 4] = [
    ("tiled", RenderMode::Tiled),
    ("tile", RenderMode::Tiled),
    ("tiles", RenderMode::Tiled),
    ("immediate", RenderMode::Immediate),
];

pub(crate) fn from_environment() -> Settings {
    let default = Settings::default();
    Settings {
        threads: number("TUFF_THREADS", 1..=MAX_THREADS).unwrap_or_else(available_cpus) as usize,
        engine: usable(choice("TUFF_EXEC", &ENGINES).unwrap_or(default.engine)),
        render_mode: choice("TUFF_RENDER", &RENDER_MODES).unwrap_or(default.render_mode),
        hang_ms: milliseconds("TUFF_HANG_MS").unwrap_or(default.hang_ms),
        writes_perf_map: flag("TUFF_PERF_MAP").unwrap_or(default.writes_perf_map),
    }
}

fn usable(wanted: Engine) -> Engine {
    static WARNED: Once = Once::new();
    let Err(cause) = wanted.check() else { return wanted };
    WARNED.call_once(|| tracing::warn!(target: "hw", "shaders will be interpreted, which is slow: {cause}"));
    Engine::Interp
}

/// The standard library counts the affinity mask and the cgroup's quota.
fn available_cpus() -> u64 {
    (thread::available_parallelism().map_or(1, NonZero::get) as u64).min(MAX_THREADS)
}
