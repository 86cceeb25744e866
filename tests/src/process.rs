//! What `/proc` says of a process.

use std::fs;

/// What a process holds of the system.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub resident_bytes: u64,
    pub mappings: usize,
    pub threads: usize,
    pub descriptors: usize,
}

/// A process, by its number.
#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn current() -> Self {
        Self(std::process::id())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.0)).unwrap_or_default()
    }

    fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(format!("/proc/{}/{name}", self.0)).expect("the process lives");
        entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    /// The number after `key` in a `status` file.
    fn figure(&self, file: &str, key: &str) -> u64 {
        let text = self.read(file);
        text.lines()
            .find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
            .unwrap_or(0)
    }

    pub fn footprint(&self) -> Footprint {
        Footprint {
            resident_bytes: (self.figure("status", "RssAnon:") + self.figure("status", "RssShmem:")) << 10,
            mappings: self.read("maps").lines().count(),
            threads: self.list("task").len(),
            descriptors: self.list("fd").len(),
        }
    }

    /// The most memory that it has had resident.
    pub fn peak_bytes(&self) -> u64 {
        self.figure("status", "VmHWM:") << 10
    }

    /// How often its living threads have given up a CPU. It stands still only while none of them runs.
    pub fn context_switches(&self) -> u64 {
        let keys = ["voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"];
        let of_thread = |thread: &String| keys.map(|key| self.figure(&format!("task/{thread}/status"), key));
        self.list("task").iter().flat_map(of_thread).sum()
    }

    /// Of all its threads, in clock ticks.
    pub fn cpu_ticks(&self) -> u64 {
        let stat = self.read("stat");
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().expect("a number")).sum()
    }
}
