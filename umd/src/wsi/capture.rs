//! `TUFF_FRAMES`: writes each presented frame as a PNG file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tuff_diag::PerProcess;
use tuff_diag::claim::Claim;

use super::window::{BGRA_FORMATS, Config, Frame, PIXEL_BYTES, make_opaque};

/// Frames are numbered through all of the process's swapchains, so a resize overwrites none.
static SEQUENCE: PerProcess<Mutex<Sequence>> = PerProcess::unset();

#[derive(Default)]
struct Sequence {
    saved: u64,
    /// Whoever holds the first frame's file has the names of the later ones too.
    claim: Option<Claim>,
    has_failed: bool,
}

pub struct Capture {
    folder: PathBuf,
}

impl Capture {
    pub fn from_environment() -> Option<Capture> {
        tuff_diag::output_path("TUFF_FRAMES").map(|folder| Capture { folder })
    }

    /// A failure is reported once and ends the capture. The application goes on.
    pub fn save(&self, config: &Config, frame: &Frame) {
        let sequence = &mut *SEQUENCE.get_or_init(Mutex::default).lock();
        if sequence.has_failed {
            return;
        }
        sequence.saved += 1;
        let mut path = self.path(sequence.saved, "");
        let result = self.suffix(&mut sequence.claim).and_then(|suffix| {
            path = self.path(sequence.saved, suffix);
            write(&path, &encode(config, frame)?)
        });
        match result {
            Ok(()) => tracing::debug!(target: "wsi", "frame saved as {}", path.display()),
            Err(error) => {
                sequence.has_failed = true;
                tracing::warn!(target: "wsi", "TUFF_FRAMES: cannot write {}: {error}; saving no more frames", path.display());
            }
        }
    }

    fn path(&self, number: u64, suffix: &str) -> PathBuf {
        self.folder.join(format!("frame-{number:06}{suffix}.png"))
    }

    /// What sets this process's frames apart from those of others in the folder.
    fn suffix<'a>(&self, claim: &'a mut Option<Claim>) -> io::Result<&'a str> {
        fs::create_dir_all(&self.folder)?;
        if let Some(claim) = claim {
            return Ok(&claim.suffix);
        }
        let Claim { suffix, path, .. } = claim.insert(Claim::new(&|suffix| self.path(1, suffix))?);
        if !suffix.is_empty() {
            tracing::warn!(target: "wsi", "another process is writing to TUFF_FRAMES; writing {path:?} and so on");
        }
        Ok(suffix)
    }
}

/// Leaves no part of a picture behind.
fn write(path: &Path, png: &[u8]) -> io::Result<()> {
    File::create(path)?.write_all(png).inspect_err(|_| _ = fs::remove_file(path))
}

fn encode(config: &Config, frame: &Frame) -> io::Result<Vec<u8>> {
    let mut pixels = vec![0; config.frame_bytes()];
    frame.pack(config, &mut pixels);
    if BGRA_FORMATS.contains(&config.format) {
        pixels.chunks_exact_mut(PIXEL_BYTES).for_each(|pixel| pixel.swap(0, 2));
    }
    if config.is_opaque {
        make_opaque(&mut pixels);
    }
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, config.extent.width, config.extent.height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(png)
}
