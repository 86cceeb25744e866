//! How the GPU is built. No setting changes a result.

pub use tuff_shader_core::Engine;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RenderMode {
    #[default]
    Tiled,
    Immediate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The number of workers, at least 1.
    pub threads: usize,
    pub engine: Engine,
    pub render_mode: RenderMode,
    /// The CPU time after which one warp or workgroup counts as hung; 0 for never.
    pub hang_ms: u64,
    /// Translated routines are named for `perf`.
    pub writes_perf_map: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: 1,
            engine: Engine::default(),
            render_mode: RenderMode::default(),
            hang_ms: 10_000,
            writes_perf_map: false,
        }
    }
}
