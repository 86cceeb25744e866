"""A fluid in Taichi, by the material point method: particles scatter to a grid with float atomics, and gather again."""

import numpy as np
import taichi as ti
from stopwatch import repeat

ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)
PARTICLES, CELLS, STEPS = 32768, 128, 10
DT, STIFFNESS, GRAVITY, WALL = 1e-4, 400, 9.8, 3
position, velocity = (ti.Vector.field(2, ti.f32, PARTICLES) for _ in range(2))
shear, volume = ti.Matrix.field(2, 2, ti.f32, PARTICLES), ti.field(ti.f32, PARTICLES)
momentum, mass = ti.Vector.field(2, ti.f32, (CELLS, CELLS)), ti.field(ti.f32, (CELLS, CELLS))


@ti.func
def footprint(particle):
    """The first of its 3x3 cells, its place among them, and their quadratic B-spline weights."""
    corner = int(position[particle] * CELLS - 0.5)
    place = position[particle] * CELLS - corner
    return corner, place, ti.Matrix.rows([(1.5 - place) ** 2 / 2, 0.75 - (place - 1) ** 2, (place - 0.5) ** 2 / 2])


@ti.kernel
def step():
    for cell in ti.grouped(mass):
        momentum[cell], mass[cell] = [0, 0], 0
    for p in position:
        corner, place, weights = footprint(p)
        affine = shear[p] - ti.Matrix.identity(ti.f32, 2) * (4 * DT * STIFFNESS * CELLS**2 * (volume[p] - 1))
        for i, j in ti.static(ti.ndrange(3, 3)):
            weight, offset = weights[i, 0] * weights[j, 1], ti.Vector([i, j])
            momentum[corner + offset] += weight * (velocity[p] + affine @ ((offset - place) / CELLS))
            mass[corner + offset] += weight
    for cell in ti.grouped(mass):
        speed = momentum[cell] / ti.max(mass[cell], 1e-9) - ti.Vector([0, DT * GRAVITY])
        hits_wall = (cell < WALL) & (speed < 0) | (cell > CELLS - WALL) & (speed > 0)
        momentum[cell] = ti.select(hits_wall, 0, speed)
    for p in position:
        corner, place, weights = footprint(p)
        speed, gradient = ti.Vector.zero(ti.f32, 2), ti.Matrix.zero(ti.f32, 2, 2)
        for i, j in ti.static(ti.ndrange(3, 3)):
            share = weights[i, 0] * weights[j, 1] * momentum[corner + ti.Vector([i, j])]
            speed += share
            gradient += 4 * CELLS * share.outer_product(ti.Vector([i, j]) - place)
        velocity[p], shear[p] = speed, gradient
        position[p] += DT * speed
        volume[p] *= 1 + DT * gradient.trace()


def frame():
    for _ in range(STEPS):
        step()
    ti.sync()


position.from_numpy(np.random.default_rng(1).uniform(0.2, 0.7, (PARTICLES, 2)).astype("f4"))
volume.fill(1)
repeat("frame", frame)
if abs(mass.to_numpy().sum() / PARTICLES - 1) > 1e-3:
    raise SystemExit("FAIL: the grid does not hold the particles' mass")
