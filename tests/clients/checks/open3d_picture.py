"""Renders lit meshes with shadows through Open3D's Filament renderer, to the file that the argument names."""

import sys
from unittest.mock import MagicMock

from stopwatch import repeat

# Open3D is installed without its web viewer's dependencies, which it imports all the same.
sys.modules.update({name: MagicMock() for name in ["dash", "plotly", "plotly.graph_objects", "open3d.ml"]})

import open3d  # noqa: E402

Mesh, rendering = open3d.geometry.TriangleMesh, open3d.visualization.rendering
renderer = rendering.OffscreenRenderer(640, 480)
shapes = {
    "floor": (Mesh.create_box(12, 0.2, 12).translate((-6, -1.2, -6)), [0.6, 0.6, 0.6, 1]),
    "ball": (Mesh.create_sphere(1, 32).translate((-1.6, 0, 0)), [0.9, 0.1, 0.1, 1]),
    "ring": (Mesh.create_torus(0.9, 0.3, 48, 24).translate((1.4, 0.3, 0)), [0.1, 0.3, 0.9, 1]),
    "cone": (Mesh.create_cone(0.6, 1.8).translate((0, -0.3, 1)), [0.1, 0.8, 0.2, 1]),
}
for name, (mesh, color) in shapes.items():
    material = rendering.MaterialRecord()
    material.shader, material.base_color = "defaultLit", color
    renderer.scene.add_geometry(name, mesh.compute_vertex_normals(), material)
renderer.scene.set_lighting(rendering.Open3DScene.LightingProfile.SOFT_SHADOWS, (0.3, -0.9, -0.3))
renderer.setup_camera(55, [0, 0, 0], [1, 3, 6], [0, 1, 0])
open3d.io.write_image(sys.argv[1], repeat("frame", renderer.render_to_image))
