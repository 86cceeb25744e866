//! How the GPU is built. No setting changes a result.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Shaders are translated to host vector code.
    #[default]
    Jit,
    Interp,
}

impl Engine {
    /// Whether this host can use the engine, and if not, why.
    pub fn check(self) -> Result<(), String> {
        self.of_shader_core().check().map_err(|error| error.to_string())
    }

    pub(crate) fn of_shader_core(self) -> tuff_shader_core::Engine {
        match self {
            Engine::Jit => tuff_shader_core::Engine::Translator,
            Engine::Interp => tuff_shader_core::Engine::Interpreter,
        }
    }
}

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
