"""Times whole applications on Tuff and its peers, with no shader cache on disk. docs/performance.md has the method."""

import argparse
import re
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import compute
import opengl
from workshop import CheckError, Command, Workshop, on_peer, require

COLD = {"MESA_SHADER_CACHE_DISABLE": "true", "EXPECT_DEVICE": ""}
GLMARK_SCENES = ["build", "texture", "shading:shading=phong", "bump", "effect2d", "desktop", "jellyfish", "refract"]
TOKENS = 8

# Milliseconds, by what was measured.
Times = dict[str, float]


def timed(workshop: Workshop, command: Command, variables: Mapping[str, str]) -> tuple[float, str]:
    start = time.monotonic()
    result = workshop.run(command, {**COLD, **variables})
    return 1e3 * (time.monotonic() - start), result.stdout + result.stderr


def glmark2(workshop: Workshop, driver: Command) -> Times:
    workshop.packages("glmark2-x11")
    scenes = [f"--benchmark={scene}:duration=2" for scene in GLMARK_SCENES]
    _, report = timed(workshop, [*driver, "glmark2", "--size=1280x720", *scenes], opengl.system_zink(workshop))
    frames = [float(figure) for figure in re.findall(r"FrameTime: ([\d.]+) ms", report)]
    require("zink" in report and len(frames) == len(scenes), "a scene did not run")
    return {"glmark2, a frame": statistics.geometric_mean(frames)}


def ncnn(workshop: Workshop, driver: Command) -> Times:
    whole, report = timed(workshop, [*driver, *compute.ncnn_command(workshop)], {})
    [second] = re.findall(r"vulkan=True fp16=False: .* ([\d.]+)\n", report)
    return {"ncnn, the whole run": whole, "ncnn, an inference": 1e3 * float(second)}


def llama(workshop: Workshop, driver: Command) -> Times:
    command = [*driver, *compute.llama_command(workshop, TOKENS), *compute.LLAMA_ON_VULKAN]
    whole, report = timed(workshop, command, compute.LLAMA_VARIABLES)
    token = re.findall(r"eval time = .*\( *([\d.]+) ms per token", report)[-1]
    return {"llama.cpp, the whole run": whole, "llama.cpp, a token": float(token)}


RACES: dict[str, Callable[[Workshop, Command], Times]] = {"glmark2": glmark2, "ncnn": ncnn, "llama": llama}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuff", type=Path, required=True, help="the tuff command")
    parser.add_argument("--folder", type=Path, required=True, help="where applications and logs are kept")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=MANIFEST", help="another driver")
    parser.add_argument("--only", action="append", choices=RACES, help="one application (default: all)")
    arguments = parser.parse_args()
    peers = {name: on_peer(Path(manifest)) for name, manifest in (peer.split("=", 1) for peer in arguments.peer)}
    with Workshop(arguments.tuff, arguments.folder, None) as workshop:
        for application in arguments.only or RACES:
            workshop.begin(f"{application}-race")
            ours = RACES[application](workshop, workshop.on_tuff)
            rows = {what: f"{what:26} Tuff {figure:9.1f} ms" for what, figure in ours.items()}
            for name, driver in peers.items():
                try:
                    theirs = RACES[application](workshop, driver)
                except CheckError:
                    theirs = {}
                for what, figure in ours.items():
                    cell = f"{theirs[what]:9.1f} ms {theirs[what] / figure:6.2f}x" if theirs else "does not run it"
                    rows[what] += f"    {name} {cell}"
            print(*rows.values(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
