"""Taichi on Vulkan: a 2D stencil, an integer reduction and a float reduction, checked with numpy."""

import sys

import numpy as np
import taichi as ti

ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)
N = 512
a, b = ti.field(ti.f32, (N, N)), ti.field(ti.f32, (N, N))


@ti.kernel
def stencil():
    for i, j in b:
        b[i, j] = a[(i + 1) % N, j] + a[i, (j + 1) % N] - 2 * a[i, j]


@ti.kernel
def positives() -> ti.i32:
    n = 0
    for i, j in b:
        if b[i, j] > 0:
            n += 1
    return n


@ti.kernel
def total() -> ti.f32:
    s = 0.0
    for i, j in a:
        s += a[i, j]
    return s


x = np.random.default_rng(1).integers(0, 8, (N, N)).astype("f4")  # every partial sum is exact
a.from_numpy(x)
stencil()
want = np.roll(x, -1, 0) + np.roll(x, -1, 1) - 2 * x
results = np.array_equal(b.to_numpy(), want), positives() == (want > 0).sum(), total() == x.sum()
if not all(results):
    sys.exit(f"FAIL {results}")
print("PASS")
