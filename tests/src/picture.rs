//! Texels read back to the host, and checks on them.

use std::fmt::Debug;
use std::fs::File;
use std::path::Path;

/// Rows of texels, from the top.
#[derive(Clone, PartialEq)]
pub struct Picture<T> {
    pub width: u32,
    pub texels: Vec<T>,
}

impl<T: Copy> Picture<T> {
    pub fn from_fn(width: u32, height: u32, mut texel: impl FnMut(u32, u32) -> T) -> Self {
        Self { width, texels: (0..width * height).map(|index| texel(index % width, index / width)).collect() }
    }

    pub fn height(&self) -> u32 {
        self.texels.len() as u32 / self.width
    }

    pub fn at(&self, x: u32, y: u32) -> T {
        self.texels[(y * self.width + x) as usize]
    }

    pub fn count(&self, wanted: impl Fn(T) -> bool) -> usize {
        self.texels.iter().filter(|texel| wanted(**texel)).count()
    }
}

impl<T: Copy + Debug> Picture<T> {
    /// Requires that each texel equals `expected(x, y)`.
    #[track_caller]
    pub fn assert_eq(&self, expected: impl Fn(u32, u32) -> T)
    where
        T: PartialEq,
    {
        self.assert_matches(&expected, &|found, wanted| found == wanted);
    }

    #[track_caller]
    fn assert_matches(&self, expected: &dyn Fn(u32, u32) -> T, matches: &dyn Fn(T, T) -> bool) {
        const SHOWN: usize = 8;
        let places = (0..self.height()).flat_map(|y| (0..self.width).map(move |x| (x, y)));
        let wrong: Vec<_> = places.filter(|&(x, y)| !matches(self.at(x, y), expected(x, y))).collect();
        let describe = |&(x, y)| format!("\n  ({x}, {y}) is {:?}, not {:?}", self.at(x, y), expected(x, y));
        let shown: String = wrong.iter().take(SHOWN).map(describe).collect();
        assert!(wrong.is_empty(), "{} of {} texels are wrong:{shown}", wrong.len(), self.texels.len());
    }
}

impl<C: Copy + Debug + Into<f64>, const N: usize> Picture<[C; N]> {
    /// Requires that each channel is within `tolerance` of that of `expected(x, y)`.
    #[track_caller]
    pub fn assert_near(&self, tolerance: f64, expected: impl Fn(u32, u32) -> [C; N]) {
        self.assert_matches(&expected, &|found, wanted| {
            found.into_iter().zip(wanted).all(|(a, b)| (a.into() - b.into()).abs() <= tolerance)
        });
    }
}

impl Picture<[u8; 4]> {
    /// Reads an 8-bit RGB or RGBA file.
    pub fn load_png(path: &Path) -> Self {
        let file = File::open(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut reader = png::Decoder::new(file).read_info().expect("a PNG header");
        let mut bytes = vec![0; reader.output_buffer_size()];
        let info = reader.next_frame(&mut bytes).expect("a PNG image");
        let pixels = bytes.chunks_exact(info.color_type.samples());
        let texels = pixels.map(|pixel| [0, 1, 2, 3].map(|c| *pixel.get(c).unwrap_or(&u8::MAX))).collect();
        Self { width: info.width, texels }
    }

    pub fn save_png(&self, path: &Path) {
        let file = File::create(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut encoder = png::Encoder::new(file, self.width, self.height());
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header().expect("the disk has room");
        writer.write_image_data(self.texels.as_flattened()).expect("the disk has room");
    }

    /// The share of pixels that differ from the other picture's by more than `tolerance` in some channel.
    pub fn share_differing(&self, other: &Self, tolerance: u8) -> f64 {
        assert_eq!((self.width, self.height()), (other.width, other.height()), "the sizes differ");
        let differs =
            |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > tolerance);
        self.texels.iter().zip(&other.texels).filter(differs).count() as f64 / self.texels.len() as f64
    }
}
