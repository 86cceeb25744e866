//! Work that would keep the GPU to itself if it could.

use crate::{Binding, Buffer, Gpu, Graphics, Recording, Stage};

/// Each runs for hours at least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Hog {
    /// One dispatch of billions of short workgroups.
    Dispatch,
    /// A compute shader that never ends.
    Hang,
    /// A fragment shader that never ends.
    FragmentHang,
    /// One draw of billions of triangles, whose shaders have no loop.
    Pass,
}

/// A job, and a word that it raises as it works.
pub struct Work<'g> {
    pub job: Recording<'g>,
    counter: Buffer<'g>,
}

const COUNTER: &str = "layout(binding = 0) volatile buffer Counter { uint count; uint sink; };";

impl<'g> Work<'g> {
    /// Workgroups of about a tenth of a millisecond each, which count themselves.
    pub fn dispatch(gpu: &'g Gpu, groups: [u32; 3]) -> Self {
        let body = "uint x = gl_LocalInvocationIndex;
            for (uint turn = 0; turn < 4000; turn++) x = x * 1664525 + (x >> 7);
            if (x == 1) sink = x;
            if (gl_LocalInvocationIndex == 0) atomicAdd(count, 1);";
        Self::compute(gpu, body, groups)
    }

    pub fn hog(gpu: &'g Gpu, hog: Hog) -> Self {
        const FOR_EVER: &str = "count = 1; while (sink == 0);";
        match hog {
            Hog::Dispatch => Self::dispatch(gpu, [65535, 65535, 1]),
            Hog::Hang => Self::compute(gpu, FOR_EVER, [64, 1, 1]),
            Hog::FragmentHang => Self::draw(gpu, FOR_EVER, 1),
            Hog::Pass => Self::draw(gpu, "if (gl_FragCoord.x < 1) count = 1;", u32::MAX),
        }
    }

    pub fn count(&self) -> u32 {
        self.counter.read()[0]
    }

    pub fn await_start(&self) {
        while self.count() == 0 {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }

    /// Lets a shader that never ends end.
    pub fn release(&self) {
        self.counter.write(&[1u32, 1]);
    }

    fn compute(gpu: &'g Gpu, body: &str, groups: [u32; 3]) -> Self {
        let counter = gpu.zeroed::<u32>(2);
        let shader =
            Stage::Compute.glsl(&format!("layout(local_size_x = 64) in; {COUNTER} void main() {{ {body} }}"));
        let job = gpu.record(|cmd| {
            cmd.bind(&gpu.compute(&shader, &[Binding::Storage(counter)]));
            cmd.dispatch(groups);
        });
        Self { job, counter }
    }

    fn draw(gpu: &'g Gpu, body: &str, instances: u32) -> Self {
        let counter = gpu.zeroed::<u32>(2);
        let shaders = [
            Stage::Vertex.glsl("void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }"),
            Stage::Fragment.glsl(&format!("{COUNTER} layout(location = 0) out vec4 color; void main() {{ {body} color = vec4(1); }}")),
        ];
        let pass = gpu.canvas(256, 256);
        let job =
            gpu.record(|cmd| {
                cmd.bind(&pass.pipeline(&Graphics {
                    bindings: &[Binding::Storage(counter)],
                    ..Graphics::new(&shaders)
                }));
                cmd.render(&pass, || cmd.draw_instanced(0..3, 0..instances));
            });
        Self { job, counter }
    }
}
