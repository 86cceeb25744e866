"""OpenGL, through the Zink of Debian's Mesa and of a current one."""

import os
import platform
import random
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workshop import DEVICE, CheckError, Command, Workshop, on_peer, require

Zink = Callable[[Workshop], Mapping[str, str]]
SWITCHES = {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_LOADER_DRIVER_OVERRIDE": "zink", "MESA_SHADER_CACHE_DISABLE": "true"}
RENDERER = rf"zink.*\({DEVICE}"
PIGLIT = Path(f"/usr/lib/{platform.machine()}-linux-gnu/piglit")
PIGLIT_SECONDS = 30
# How many shader tests are drawn from the folders that each pattern matches.
SHADER_TESTS = {
    "tests/spec/arb_tessellation_shader/execution/**": 150,
    "tests/spec/glsl-1.50/execution/geometry/**": 80,
    "tests/spec/arb_enhanced_layouts/**": 40,
    "tests/spec/**": 500,
    "generated_tests/**": 300,
}
# These make a NaN as `a * b - infinity`, with a product that overflows. A fused multiply-add, which the SPIR-V of a
# current Zink allows, gives an infinity. The tests say themselves that GLSL does not require what they check.
NEED_UNFUSED_PRODUCTS = re.compile(r"/[fv]s-nan-builtin-(min|max)\.shader_test$")
STREAM_OUT_TESTS = [
    *(f"ext_transform_feedback-{name}" for name in ["position", "interleaved", "separate", "generatemipmap discard"]),
    *(
        f"ext_transform_feedback-order {kind} {shape}"
        for kind in ["arrays", "elements"]
        for shape in ["points", "lines", "triangles"]
    ),
    *(
        f"ext_transform_feedback-tessellation {shape} {mode}"
        for shape in ["line_strip", "line_loop", "triangle_strip", "triangle_fan"]
        for mode in ["monochrome", "smooth", "flat_first", "flat_last"]
    ),
    "ext_transform_feedback-overflow-edge-cases",
    "ext_transform_feedback-geometry-shaders-basic",
    "arb_transform_feedback2-draw-auto",
    "arb_transform_feedback2-pause-counting",
    "arb_transform_feedback3-ext_interleaved_two_bufs gs",
    "arb_transform_feedback3-ext_interleaved_two_bufs vs",
]


def system_zink(workshop: Workshop) -> Mapping[str, str]:
    """Installs it, and gives the variables that choose it."""
    workshop.packages("libgl1-mesa-dri", "mesa-utils")
    workshop.open_display()
    return SWITCHES


def current_zink(workshop: Workshop) -> Mapping[str, str]:
    libraries = workshop.conda("mesa", "mesalib>=26") / "lib"
    return {**system_zink(workshop), "LD_LIBRARY_PATH": str(libraries), "__GLX_VENDOR_LIBRARY_NAME": "mesa"}


def glxinfo(workshop: Workshop, zink: Zink = system_zink) -> str:
    report = workshop.run([*workshop.on_tuff, "glxinfo", "-B"], zink(workshop)).stdout
    require(re.search(RENDERER, report), f"the renderer is not Zink on {DEVICE}")
    version = re.search(r"OpenGL core profile version string: 4\.6 .*(Mesa \d+)", report)
    if not version:
        raise CheckError("the version is not 4.6")
    return f"OpenGL 4.6 on {version[1]}"


def glxgears(workshop: Workshop) -> str:
    log = workshop.watch([*workshop.on_tuff, "stdbuf", "--output=L", "glxgears", "-info"], system_zink(workshop))
    require(re.search(RENDERER, log), f"the renderer is not Zink on {DEVICE}")
    return "the gears are on the screen"


def glmark2(workshop: Workshop, zink: Zink = system_zink) -> str:
    workshop.packages("glmark2-x11")
    version = glxinfo(workshop, zink)
    report = workshop.run([*workshop.on_tuff, "glmark2", "--validate"], zink(workshop)).stdout
    require(re.search(RENDERER, report), f"the renderer is not Zink on {DEVICE}")
    right, wrong = (report.count(f"Validation: {word}") for word in ["Success", "Failure"])
    require(right and not wrong, f"{wrong} scene(s) differ from glmark2's references")
    return f"{version}: {right} scenes match glmark2's references"


def piglit_sample() -> list[list[str]]:
    chooser = random.Random(1)
    files: set[Path] = set()
    for pattern, count in SHADER_TESTS.items():
        candidates = sorted(set(PIGLIT.glob(f"{pattern}/*.shader_test")) - files)
        files.update(chooser.sample(candidates, min(count, len(candidates))))
    return [["shader_runner", str(file)] for file in sorted(files)] + [test.split() for test in STREAM_OUT_TESTS]


def piglit_result(workshop: Workshop, zink: Mapping[str, str], driver: Command, test: list[str]) -> str:
    variables = {**zink, "PIGLIT_SOURCE_DIR": str(PIGLIT), "PIGLIT_PLATFORM": "glx"}
    command = [*driver, PIGLIT / "bin" / test[0], *test[1:], "-auto", "-fbo"]
    result = workshop.attempt(command, variables, PIGLIT_SECONDS)
    found = re.search(r'PIGLIT: \{"result": "(\w+)"', result.stdout)
    return found[1] if found and result.returncode == 0 else "fail"


def piglit(workshop: Workshop, zink: Zink = system_zink) -> str:
    workshop.packages("piglit")
    version, variables = glxinfo(workshop, zink), zink(workshop)
    tests = piglit_sample()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda test: piglit_result(workshop, variables, workshop.on_tuff, test), tests)
        others = [test for test, result in zip(tests, results, strict=True) if result != "pass"]
        if not workshop.lavapipe:
            raise CheckError("the tests that do not pass need lavapipe to be compared with")
        peer = on_peer(workshop.lavapipe)
        report = workshop.run([*peer, "glxinfo", "-B"], variables).stdout
        require(re.search(r"zink.*\(llvmpipe", report), "lavapipe does not run")
        results = pool.map(lambda test: piglit_result(workshop, variables, peer, test), others)
        lost = [" ".join(test) for test, result in zip(others, results, strict=True) if result == "pass"]
    wrong = [test for test in lost if not (zink is current_zink and NEED_UNFUSED_PRODUCTS.search(test))]
    require(not wrong, f"{len(wrong)} test(s) pass on lavapipe alone: {', '.join(wrong)}")
    more = f"{len(lost)} more, which need unfused products" if lost else "none of the others"
    return f"{version}: {len(tests) - len(others)} of {len(tests)} pass; lavapipe passes {more}"
