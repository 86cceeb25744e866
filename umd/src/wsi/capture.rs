//! `TUFF_FRAMES`: writes each presented frame as a PNG file.

use std::error::Error;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::window::{BGRA_FORMATS, Config, Frame, PIXEL_BYTES, make_opaque};

/// Frames are numbered through all of the process's swapchains, so a resize overwrites none.
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
static FAILED: AtomicBool = AtomicBool::new(false);

pub struct Capture {
    folder: PathBuf,
}

impl Capture {
    pub fn from_environment() -> Option<Capture> {
        tuff_diag::path("TUFF_FRAMES").map(|folder| Capture { folder })
    }

    /// A failure is reported once and ends the capture. The application goes on.
    pub fn save(&self, config: &Config, frame: &Frame) {
        if FAILED.load(Ordering::Relaxed) {
            return;
        }
        let path = self.folder.join(format!("frame-{:06}.png", NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)));
        match self.write(&path, config, frame) {
            Ok(()) => tracing::debug!(target: "wsi", "frame saved as {}", path.display()),
            Err(error) => {
                FAILED.store(true, Ordering::Relaxed);
                tracing::warn!(target: "wsi", "TUFF_FRAMES: cannot write {}: {error}; saving no more frames", path.display());
            }
        }
    }

    fn write(&self, path: &Path, config: &Config, frame: &Frame) -> Result<(), Box<dyn Error>> {
        let mut pixels = vec![0; config.frame_bytes()];
        frame.pack(config, &mut pixels);
        if BGRA_FORMATS.contains(&config.format) {
            pixels.chunks_exact_mut(PIXEL_BYTES).for_each(|pixel| pixel.swap(0, 2));
        }
        if config.is_opaque {
            make_opaque(&mut pixels);
        }
        fs::create_dir_all(&self.folder)?;
        let mut encoder =
            png::Encoder::new(BufWriter::new(File::create(path)?), config.extent.width, config.extent.height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        Ok(writer.finish()?)
    }
}
