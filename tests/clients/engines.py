"""The clients whose pictures are compared with lavapipe's."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from workshop import CHECKS, CheckError, Command, Workshop, on_peer, require

# A network of its own with loopback alone, since rerun listens on a port and looks for updates.
OFFLINE: Command = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def compare(workshop: Workshop, name: str, draw: Callable[[Path], Command], variables: Mapping[str, str]) -> str:
    """`draw` gives the command that writes a picture."""
    if workshop.lavapipe is None:
        raise CheckError("it needs lavapipe to compare with")
    found, expected = (workshop.folder / f"{name}-{driver}.png" for driver in ["tuff", "lavapipe"])
    found.unlink(missing_ok=True)
    result = workshop.run([*workshop.on_tuff, *draw(found)], {**variables, "TUFF_LOG": "debug"})
    require(" draw" in result.stderr.lower(), "Tuff drew nothing")
    workshop.run([*on_peer(workshop.lavapipe), *draw(expected)], variables)
    python = workshop.python("numpy", "pillow")
    return workshop.run([python, CHECKS / "compare_pictures.py", found, expected]).stdout.strip()


def rerun(workshop: Workshop) -> str:
    workshop.packages("iproute2", "libxkbcommon-x11-0", "libxcursor1", "libxi6")
    workshop.open_display()
    python, recording = workshop.python("rerun-sdk", "numpy"), workshop.folder / "scene.rrd"
    viewer, home = python.with_name("rerun"), str(workshop.folder / "rerun")
    # What rerun logs, the name of the device included, also pops up in its window.
    variables = {"XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home, "RUST_LOG": "off"}
    variables["TUFF_CONFORMANCE_VERSION"] = "1.3.0.0"
    workshop.run([*OFFLINE, viewer, "analytics", "disable"], variables)
    workshop.run([*OFFLINE, python, CHECKS / "rerun_recording.py", recording], variables)
    options = ["--renderer=vulkan", "--hide-welcome-screen", "--window-size=1024x640", "--bind=127.0.0.1"]
    return compare(
        workshop,
        "rerun",
        lambda picture: [*OFFLINE, viewer, *options, "--screenshot-to", picture, recording],
        variables,
    )


def open3d(workshop: Workshop) -> str:
    workshop.packages("libgl1", "libegl1", "libgomp1", "libusb-1.0-0")
    workshop.open_display()
    workshop.python("numpy")
    python = workshop.python("--no-deps", "open3d-cpu")
    return compare(workshop, "open3d", lambda picture: [python, CHECKS / "open3d_picture.py", picture], {})


def sdl(workshop: Workshop, renderer: str) -> str:
    workshop.open_display()
    library = workshop.conda("sdl", "sdl3") / "lib/libSDL3.so.0"
    return compare(
        workshop,
        f"sdl-{renderer}",
        lambda picture: [sys.executable, CHECKS / "sdl_picture.py", library, renderer, picture],
        {"TUFF_CONFORMANCE_VERSION": "1.3.0.0"},
    )


def gtk(workshop: Workshop) -> str:
    workshop.open_display()
    tool = workshop.conda("gtk", "gtk4") / "bin/gtk4-rendernode-tool"
    command: Command = [tool, "render", "--renderer=vulkan", CHECKS / "cards.node"]
    return compare(workshop, "gtk", lambda picture: [*command, picture], {"GDK_DISABLE": "gl"})


def qt(workshop: Workshop) -> str:
    xcb = ["cursor0", "icccm4", "keysyms1", "shape0", "image0", "render-util0"]
    workshop.packages("libegl1", "libgl1", "libxkbcommon-x11-0", "libdbus-1-3", *(f"libxcb-{name}" for name in xcb))
    workshop.open_display()
    python = workshop.python("pyside6-essentials", "pyside6-addons")
    return compare(workshop, "qt", lambda picture: [python, CHECKS / "qt_picture.py", picture], {})
