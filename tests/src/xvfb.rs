//! A private X server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::{Driver, Picture};

/// An Xvfb with one screen of 800x700, on a display number of its own choosing. It ends when dropped.
pub struct Xvfb {
    /// The value for `DISPLAY`.
    pub display: String,
    server: Child,
    /// Where the server keeps its screen as a file.
    folder: tempfile::TempDir,
}

impl Xvfb {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut server = Command::new("Xvfb")
            .args("-displayfd 1 -screen 0 800x700x24 -nolisten tcp -noreset -nocursor -fbdir".split(' '))
            .arg(folder.path())
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("Xvfb starts; `make test` installs it");
        let mut number = String::new();
        BufReader::new(server.stdout.as_mut().expect("a pipe")).read_line(&mut number).expect("Xvfb answers");
        assert!(!number.is_empty(), "Xvfb ended at once");
        Self { display: format!(":{}", number.trim()), server, folder }
    }

    /// A command line, split at spaces, that runs on this server and this driver.
    pub fn command(&self, driver: &Driver, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = driver.command(words.next().expect("a program"));
        // Without a runtime folder, the Khronos tools complain about Wayland.
        command.args(words).env("DISPLAY", &self.display).env("XDG_RUNTIME_DIR", self.folder.path());
        command.env_remove("WAYLAND_DISPLAY");
        command
    }

    /// What the screen shows now.
    pub fn screenshot(&self) -> Picture<[u8; 4]> {
        // The file is an X window dump: big-endian header words, a colour map, then the pixels.
        const WIDTH_WORD: usize = 4;
        const HEIGHT_WORD: usize = 5;
        let dump = std::fs::read(self.folder.path().join("Xvfb_screen0")).expect("the screen's file");
        let word = |index: usize| u32::from_be(bytemuck::pod_read_unaligned(&dump[4 * index..][..4]));
        let (width, height) = (word(WIDTH_WORD), word(HEIGHT_WORD));
        let pixels = dump[dump.len() - (4 * width * height) as usize..].chunks_exact(4);
        Picture { width, texels: pixels.map(|bgr| [bgr[2], bgr[1], bgr[0], u8::MAX]).collect() }
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        // SIGTERM lets it remove its socket, which `Child::kill` would leave behind.
        let pid = rustix::process::Pid::from_child(&self.server);
        _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        _ = self.server.wait();
    }
}
