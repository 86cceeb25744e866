"""wgpu compute: tiled matrix product (shared memory, barriers) and an atomic histogram."""

import time

import numpy as np
from wgpu_common import adapter, check, wgpu

dev = adapter().request_device_sync()
USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC


def run(label, code, arrays, groups):
    """Bind the arrays in order, dispatch twice from fresh copies, return the last array."""
    start = time.perf_counter()
    pipe = dev.create_compute_pipeline(
        layout="auto", compute={"module": dev.create_shader_module(code=code), "entry_point": "main"}
    )
    times = []
    for _ in range(2):
        bufs = [dev.create_buffer_with_data(data=a, usage=USAGE) for a in arrays]
        group = dev.create_bind_group(
            layout=pipe.get_bind_group_layout(0),
            entries=[{"binding": i, "resource": {"buffer": b}} for i, b in enumerate(bufs)],
        )
        enc = dev.create_command_encoder()
        cp = enc.begin_compute_pass()
        cp.set_pipeline(pipe)
        cp.set_bind_group(0, group)
        cp.dispatch_workgroups(*groups)
        cp.end()
        dev.queue.submit([enc.finish()])
        out = dev.queue.read_buffer(bufs[-1])
        times.append(time.perf_counter() - start)
        start = time.perf_counter()
    print(f"{label}: first {times[0]:.3f} s, second {times[1]:.3f} s")
    return np.frombuffer(out, arrays[-1].dtype).reshape(arrays[-1].shape)


N = 512
rng = np.random.default_rng(1)
a, b = (rng.integers(-4, 5, (N, N)).astype("f4") for _ in range(2))  # small integers: exact in f32
c = run(
    "matmul",
    f"const N = {N}u;"
    + """
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
var<workgroup> ta: array<f32, 256>;
var<workgroup> tb: array<f32, 256>;
@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) g: vec3u, @builtin(local_invocation_id) l: vec3u) {
    var sum = 0.0;
    for (var t = 0u; t < N; t += 16u) {
        ta[l.y * 16u + l.x] = a[g.y * N + t + l.x];
        tb[l.y * 16u + l.x] = b[(t + l.y) * N + g.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) { sum += ta[l.y * 16u + k] * tb[k * 16u + l.x]; }
        workgroupBarrier();
    }
    c[g.y * N + g.x] = sum;
}""",
    [a, b, np.zeros((N, N), "f4")],
    (N // 16, N // 16),
)
check("matmul", np.array_equal(c, a @ b))

data = rng.integers(0, 256, 1 << 20).astype("u4")
h = run(
    "histogram",
    """
@group(0) @binding(0) var<storage, read> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) g: vec3u) { atomicAdd(&bins[data[g.x]], 1u); }
""",
    [data, np.zeros(256, "u4")],
    (len(data) // 64,),
)
check("histogram", np.array_equal(h, np.bincount(data, minlength=256)))
print("PASS")
