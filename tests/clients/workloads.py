"""What each application does in a race."""

import re
import resource
import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import compute
import engines
import opengl
import video
from workshop import CHECKS, Command, Workshop, require

GLMARK_SCENES = ["build", "texture", "shading:shading=phong", "bump", "effect2d", "desktop", "jellyfish", "refract"]
PROMPT_TOKENS, NEW_TOKENS = 64, 16
# These programs sometimes fail after they print this, on lavapipe too: FFmpeg 9 crashes as it frees its filters, and
# Zink presents to a window that glmark2 has closed.
AFTER_THE_LAST_FRAME = ["All consumers returned EOF", "glmark2 Score"]


class Time(NamedTuple):
    """Milliseconds."""

    wall: float
    cpu: float


Times = dict[str, Time]


def stopwatch(workshop: Workshop, command: Command, frames: int, variables: Mapping[str, str] = {}) -> Times:
    """Runs a check that times its own frames."""
    report = workshop.run(command, {**variables, "RACE_FRAMES": str(frames)}).stdout
    times = {name: Time(float(wall), float(cpu)) for name, wall, cpu in re.findall(r"RACE (\S+) (\S+) (\S+)", report)}
    require(times, "it reported no time")
    return times


def whole_run(workshop: Workshop, command: Command, variables: Mapping[str, str]) -> Time:
    def now() -> Time:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Time(1e3 * time.monotonic(), 1e3 * (usage.ru_utime + usage.ru_stime))

    start = now()
    result = workshop.attempt(command, variables)
    has_finished = any(line in result.stdout + result.stderr for line in AFTER_THE_LAST_FRAME)
    require(result.returncode == 0 or has_finished, f"it ended with {result.returncode}")
    return Time(*(end - begin for begin, end in zip(start, now(), strict=True)))


def difference(
    workshop: Workshop, command: Callable[[int], Command], frames: int, variables: Mapping[str, str] = {}
) -> Time:
    """The time of a frame, from a short run and a long one. An untimed run fills any shader cache first."""
    _, short, long = (whole_run(workshop, command(count), variables) for count in [2, 2, 2 + frames])
    require(long.wall > short.wall and long.cpu > short.cpu, "more frames took no more time")
    return Time(*((more - less) / frames for less, more in zip(short, long, strict=True)))


def qt(workshop: Workshop, driver: Command) -> Times:
    command = [*driver, *engines.qt_command(workshop), workshop.folder / "race.png"]
    return {"Qt Quick 3D": stopwatch(workshop, command, 20)["frame"]}


def open3d(workshop: Workshop, driver: Command) -> Times:
    command = [*driver, *engines.open3d_command(workshop), workshop.folder / "race.png"]
    return {"Open3D": stopwatch(workshop, command, 20)["frame"]}


def sdl(workshop: Workshop, driver: Command) -> Times:
    command = [*driver, *engines.sdl_command(workshop, "gpu"), workshop.folder / "race.png"]
    return {"SDL 3": stopwatch(workshop, command, 60, engines.CERTIFIED)["frame"]}


def gtk(workshop: Workshop, driver: Command) -> Times:
    cards, page = (CHECKS / "cards.node").read_text(), workshop.folder / "page.node"
    places = [(420 * column, 160 * row) for row in range(4) for column in range(2)]
    page.write_text(
        "".join(f"transform {{ transform: translate{at}; child: container {{ {cards} }} }}" for at in places)
    )
    tool = [*driver, engines.gtk_tool(workshop), "benchmark", "--renderer=vulkan"]
    return {"GTK 4": difference(workshop, lambda runs: [*tool, f"--runs={runs}", page], 100, engines.GTK_VARIABLES)}


def rerun(workshop: Workshop, driver: Command) -> Times:
    viewer, variables = engines.rerun_viewer(workshop)
    command = [*driver, *engines.OFFLINE, workshop.python("rerun-sdk"), CHECKS / "rerun_frames.py", *viewer[1:]]
    return {"rerun": stopwatch(workshop, command, 40, variables)["frame"]}


def glmark2(workshop: Workshop, driver: Command) -> Times:
    workshop.packages("glmark2-x11")
    variables = {**opengl.system_zink(workshop), "MESA_SHADER_CACHE_DISABLE": "false"}
    require("zink" in workshop.run([*driver, "glxinfo", "-B"], variables).stdout, "Zink does not start")

    def frame(scene: str) -> Time:
        def command(frames: int) -> Command:
            return [*driver, "glmark2", "--size=1280x720", f"--benchmark={scene}:duration=600:nframes={frames}"]

        return difference(workshop, command, 15 if scene == "refract" else 100, variables)

    columns = zip(*map(frame, GLMARK_SCENES), strict=True)
    return {"glmark2": Time(*map(statistics.geometric_mean, columns))}


def ffmpeg(workshop: Workshop, driver: Command) -> Times:
    program = [*driver, *video.ffmpeg_command(workshop), "-init_hw_device", "vulkan=vk:0", "-filter_hw_device", "vk"]

    def frame(name: str, frames: int) -> Time:
        def command(count: int) -> Command:
            source = f"testsrc2=size=1280x720,format=yuv420p,loop=-1:1,trim=end_frame={count}"
            steps = f"hwupload,{name},hwdownload,format=yuv420p"
            return [*program, "-f", "lavfi", "-i", source, "-vf", steps, "-f", "null", "-"]

        return difference(workshop, command, frames)

    return {"FFmpeg, blur": frame("gblur_vulkan", 60), "FFmpeg, scale": frame("scale_vulkan=1920:1080", 60)}


def taichi(workshop: Workshop, driver: Command) -> Times:
    command = [*driver, workshop.python("taichi", "numpy"), CHECKS / "taichi_fluid.py"]
    return {"Taichi": stopwatch(workshop, command, 10, {"TI_SKIP_VERSION_CHECK": "ON"})["frame"]}


def resnet(workshop: Workshop, driver: Command, modes: list[str]) -> Times:
    return stopwatch(workshop, [*driver, compute.ncnn_python(workshop), CHECKS / "ncnn_resnet.py", *modes], 4)


def ncnn(workshop: Workshop, driver: Command) -> Times:
    return {f"ncnn, {mode}": time for mode, time in resnet(workshop, driver, ["fp32", "fp16"]).items()}


def ncnn_limit(workshop: Workshop) -> Times:
    return {"ncnn, fp32": resnet(workshop, [], ["cpu"])["cpu"]}


def llama(workshop: Workshop, driver: Command) -> Times:
    programs, model = compute.llama_programs(workshop)
    bench = [*driver, programs / "llama-bench", "-m", model, *compute.LLAMA_ON_VULKAN]

    def token(prompt: int, new: int) -> Time:
        def command(runs: int) -> Command:
            return [*bench, "-p", str(prompt), "-n", str(new), "-r", str(runs - 1)]

        return Time(*(it / (prompt + new) for it in difference(workshop, command, 2, compute.LLAMA_VARIABLES)))

    return {"llama.cpp, prompt": token(PROMPT_TOKENS, 0), "llama.cpp, generation": token(0, NEW_TOKENS)}


def llama_limit(workshop: Workshop) -> Times:
    package = workshop.folder / "node/node_modules/node-llama-cpp"
    if not package.exists():
        binaries = "@node-llama-cpp/linux-x64"
        options = ["--ignore-scripts", "--omit=optional"]
        workshop.install(["npm", "install", "--prefix", package.parents[1], *options, package.name, binaries])
    script: Command = [CHECKS / "llama_cpu.mjs", package / "dist/index.js", compute.llama_programs(workshop)[1]]
    times = stopwatch(workshop, ["node", *script, str(PROMPT_TOKENS), str(NEW_TOKENS)], 0)
    return {f"llama.cpp, {name}": time for name, time in times.items()}


WORKLOADS: dict[str, Callable[[Workshop, Command], Times]] = {
    workload.__name__: workload for workload in [qt, open3d, gtk, sdl, rerun, glmark2, ffmpeg, taichi, ncnn, llama]
}
# The same work in the application's own code for the CPU.
LIMITS: dict[str, Callable[[Workshop], Times]] = {"ncnn": ncnn_limit, "llama": llama_limit}
# The rows of the geometric mean.
HEADLINE = {
    *["Qt Quick 3D", "Open3D", "GTK 4", "SDL 3", "rerun", "glmark2"],
    *["FFmpeg, blur", "FFmpeg, scale", "Taichi", "ncnn, fp32"],
}
