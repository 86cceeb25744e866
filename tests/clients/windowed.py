"""The clients that draw through another API on Vulkan: Direct3D 12 and WebGL."""

import sys

from workshop import CHECKS, Workshop, require


def vkd3d(workshop: Workshop) -> str:
    workshop.packages("vkd3d-demos")
    for demo in ["vkd3d-triangle", "vkd3d-gears"]:
        log = workshop.watch([*workshop.on_tuff, demo], {"TUFF_LOG": "wsi=debug"})
        require("presented image" in log, "Tuff presented nothing")
    return "the triangle and the gears are on the screen"


def webgl(workshop: Workshop) -> str:
    workshop.packages("chromium")
    workshop.open_display()
    flags = ["--use-angle=vulkan", "--ignore-gpu-blocklist"]
    workshop.run([*workshop.on_tuff, sys.executable, CHECKS / "browser_check.py", "webgl2", *flags])
    return "WebGL 2 in Chromium draws the right pixel"
