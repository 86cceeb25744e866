"""Installs real Vulkan applications, runs each on Tuff, checks its result and its device, and prints a table."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import checker
import compute
import engines
import opengl
import video
import windowed
from workshop import CheckError, Workshop

# Each returns a few words on what it saw, or raises CheckError.
CLIENTS: dict[str, Callable[[Workshop], str]] = {
    "wgpu": compute.wgpu,
    "taichi": compute.taichi,
    "ncnn": compute.ncnn,
    "llama": compute.llama,
    "vkd3d": windowed.vkd3d,
    "webgl": windowed.webgl,
    "compositor": windowed.compositor,
    "ffmpeg": video.ffmpeg,
    "sdl": lambda workshop: engines.sdl(workshop, "vulkan"),
    "sdl-gpu": lambda workshop: engines.sdl(workshop, "gpu"),
    "gtk": engines.gtk,
    "qt": engines.qt,
    "rerun": engines.rerun,
    "open3d": engines.open3d,
    "ray-query": lambda workshop: engines.slangpy(workshop, "query"),
    "ray-trace": lambda workshop: engines.slangpy(workshop, "pipeline"),
    "slang-bugs": checker.slang,
    "report": windowed.report,
    "glxinfo": opengl.glxinfo,
    "glxgears": opengl.glxgears,
    "glmark2": opengl.glmark2,
    "piglit": opengl.piglit,
    "glmark2-new": lambda workshop: opengl.glmark2(workshop, opengl.current_zink),
    "piglit-new": lambda workshop: opengl.piglit(workshop, opengl.current_zink),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuff", type=Path, required=True, help="the tuff command")
    parser.add_argument("--folder", type=Path, required=True, help="where clients, logs and pictures are kept")
    parser.add_argument(
        "--lavapipe", type=Path, help="the manifest of the driver that pictures and piglit are compared with"
    )
    parser.add_argument("clients", nargs="*", help=f"some of: {' '.join(CLIENTS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.clients if name not in CLIENTS]:
        parser.error(f"there is no client {unknown[0]!r}; there are: {' '.join(CLIENTS)}")

    rows = []
    with Workshop(arguments.tuff, arguments.folder, arguments.lavapipe) as workshop:
        for name in arguments.clients or CLIENTS:
            print(f"{name} ...", flush=True)
            workshop.begin(name)
            start = time.monotonic()
            try:
                outcome, detail = "pass", CLIENTS[name](workshop)
            except CheckError as failure:
                outcome, detail = "FAIL", f"{failure}; see {workshop.log}"
            rows.append((name, outcome, time.monotonic() - start - workshop.installing, detail))

    print(f"\n{'client':11} {'result':6} {'seconds':>8}")
    for name, outcome, seconds, detail in rows:
        print(f"{name:11} {outcome:6} {seconds:8.1f}  {detail}")
    return int(any(outcome != "pass" for _, outcome, _, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
