"""Writes a recording of points, solid boxes and a line to the file that the argument names."""

import sys

import numpy as np
import rerun as rr

rr.init("tuff")
rr.save(sys.argv[1])
random = np.random.default_rng(7)
cloud = random.uniform(-1, 1, size=(8000, 3))
rr.log("world/cloud", rr.Points3D(cloud, colors=(cloud + 1) / 2, radii=0.025), static=True)
boxes = rr.Boxes3D(
    centers=[[2.5, 0, 0], [0, 2.5, 0.5]],
    half_sizes=[[0.7, 0.7, 0.7], [0.4, 0.9, 1.2]],
    colors=[[230, 40, 30], [30, 80, 240]],
    fill_mode="solid",
)
rr.log("world/boxes", boxes, static=True)
angles = np.linspace(0, 4 * np.pi, 300)
helix = np.stack([2 * np.cos(angles), 2 * np.sin(angles), angles / 4 - 1.5], axis=1)
rr.log("world/helix", rr.LineStrips3D([helix], colors=[40, 220, 60], radii=0.04), static=True)
