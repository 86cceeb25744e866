"""The clients whose pictures are compared with lavapipe's."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from workshop import CHECKS, CheckError, Command, Workshop, on_peer, require

# A network of its own with loopback alone, since rerun listens on a port and looks for updates.
OFFLINE: Command = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
CERTIFIED = {"TUFF_CONFORMANCE_VERSION": "1.3.0.0"}
GTK_VARIABLES = {"GDK_DISABLE": "gl"}


def compare(workshop: Workshop, name: str, draw: Callable[[Path], Command], variables: Mapping[str, str]) -> str:
    """`draw` gives the command that writes a picture."""
    if workshop.lavapipe is None:
        raise CheckError("it needs lavapipe to compare with")
    found, expected = (workshop.folder / f"{name}-{driver}.png" for driver in ["tuff", "lavapipe"])
    found.unlink(missing_ok=True)
    result = workshop.run([*workshop.on_tuff, *draw(found)], {**variables, "TUFF_LOG": "debug"})
    require(" draw" in result.stderr.lower() or " rays=" in result.stderr, "Tuff drew nothing")
    workshop.run([*on_peer(workshop.lavapipe), *draw(expected)], variables)
    python = workshop.python("numpy", "pillow")
    return workshop.run([python, CHECKS / "compare_pictures.py", found, expected]).stdout.strip()


def rerun_viewer(workshop: Workshop) -> tuple[Command, Mapping[str, str]]:
    """The command that shows a recording, and its variables."""
    workshop.packages("iproute2", "libxkbcommon-x11-0", "libxcursor1", "libxi6")
    workshop.open_display()
    python, recording = workshop.python("rerun-sdk", "numpy"), workshop.folder / "scene.rrd"
    viewer, home = python.with_name("rerun"), str(workshop.folder / "rerun")
    # What rerun logs, the name of the device included, also pops up in its window.
    variables = {"XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home, "RUST_LOG": "off", **CERTIFIED}
    workshop.run([*OFFLINE, viewer, "analytics", "disable"], variables)
    workshop.run([*OFFLINE, python, CHECKS / "rerun_recording.py", recording], variables)
    options = ["--renderer=vulkan", "--hide-welcome-screen", "--window-size=1024x640", "--bind=127.0.0.1"]
    return [viewer, *options, recording], variables


def rerun(workshop: Workshop) -> str:
    viewer, variables = rerun_viewer(workshop)
    return compare(workshop, "rerun", lambda picture: [*OFFLINE, *viewer, "--screenshot-to", picture], variables)


def open3d_command(workshop: Workshop) -> Command:
    workshop.packages("libgl1", "libegl1", "libgomp1", "libusb-1.0-0")
    workshop.open_display()
    workshop.python("numpy")
    return [workshop.python("--no-deps", "open3d-cpu"), CHECKS / "open3d_picture.py"]


def open3d(workshop: Workshop) -> str:
    command = open3d_command(workshop)
    return compare(workshop, "open3d", lambda picture: [*command, picture], {})


def sdl_command(workshop: Workshop, renderer: str) -> Command:
    workshop.open_display()
    return [sys.executable, CHECKS / "sdl_picture.py", workshop.conda("sdl", "sdl3") / "lib/libSDL3.so.0", renderer]


def sdl(workshop: Workshop, renderer: str) -> str:
    command = sdl_command(workshop, renderer)
    return compare(workshop, f"sdl-{renderer}", lambda picture: [*command, picture], CERTIFIED)


def gtk_tool(workshop: Workshop) -> Path:
    workshop.open_display()
    return workshop.conda("gtk", "gtk4") / "bin/gtk4-rendernode-tool"


def gtk(workshop: Workshop) -> str:
    command: Command = [gtk_tool(workshop), "render", "--renderer=vulkan", CHECKS / "cards.node"]
    return compare(workshop, "gtk", lambda picture: [*command, picture], GTK_VARIABLES)


def qt_command(workshop: Workshop) -> Command:
    xcb = ["cursor0", "icccm4", "keysyms1", "shape0", "image0", "render-util0"]
    workshop.packages("libegl1", "libgl1", "libxkbcommon-x11-0", "libdbus-1-3", *(f"libxcb-{name}" for name in xcb))
    workshop.open_display()
    return [workshop.python("pyside6-essentials", "pyside6-addons"), CHECKS / "qt_picture.py"]


def qt(workshop: Workshop) -> str:
    command = qt_command(workshop)
    return compare(workshop, "qt", lambda picture: [*command, picture], {})


def slangpy(workshop: Workshop, mode: str) -> str:
    command: Command = [workshop.python("slangpy", "numpy", "pillow"), CHECKS / "slangpy_rays.py", mode]
    return compare(workshop, f"slangpy-{mode}", lambda picture: [*command, picture], {})
