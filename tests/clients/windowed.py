"""The checks that need a window or a browser."""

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


def compositor(workshop: Workshop) -> str:
    workshop.packages("chromium")
    workshop.open_display()
    result = workshop.run([*workshop.on_tuff, workshop.python("pillow"), CHECKS / "compositor_check.py"])
    return result.stdout.strip()


def report(workshop: Workshop) -> str:
    """Not a client: Tuff's own pages."""
    workshop.packages("chromium")
    folder = workshop.folder / "report"
    workshop.run([workshop.tuff, "profile", "-o", folder, "--", workshop.tuff.with_name("tuff-lesson"), "draw-order"])
    workshop.run([sys.executable, CHECKS / "report_check.py", folder / "report.html", folder / "report.png"])
    lesson = (workshop.tuff.with_name("tuff-lesson"), "wrong-pixel")
    workshop.run([workshop.tuff, "explain", "--pixel", "240,128", "--html", folder / "trace.html", "--", *lesson])
    workshop.run([sys.executable, CHECKS / "trace_check.py", folder / "trace.html", folder / "trace.png"])
    return "in Chromium, the profiler's report shows its pictures and sorts its draws, and a trace can be stepped"
