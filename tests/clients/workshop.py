"""What the client checks share: installing packages, a display, and running programs on a chosen driver."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHECKS = ROOT / "tests/clients/checks"
DEVICE = "Tuff"
PATIENCE_SECONDS = 900

Command = Sequence[str | Path]


class CheckError(Exception):
    """A client did not do what it should."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise CheckError(cause)


def on_peer(manifest: Path) -> Command:
    """What goes before a command that is to run on another driver."""
    # conda-forge's lavapipe needs its own xcb libraries, which are newer than the system's.
    libraries = (manifest.parent / f"../../../lib/libxcb-{name}.so.0" for name in ["dri3", "present"])
    preload = ":".join(str(library) for library in libraries if library.exists())
    return ["env", f"VK_DRIVER_FILES={manifest}", f"LD_PRELOAD={preload}", "NODEVICE_SELECT=1"]


class Workshop:
    def __init__(self, tuff: Path, folder: Path, lavapipe: Path | None) -> None:
        self.tuff = tuff.resolve()
        self.on_tuff: Command = [self.tuff, "run", "--"]
        self.folder = folder.resolve()
        self.lavapipe = lavapipe
        self.log = self.folder / "log"
        self.installing = 0.0
        self.installed: set[tuple[str | Path, ...]] = set()
        self.server: subprocess.Popen[bytes] | None = None
        self.environment = {**os.environ, "EXPECT_DEVICE": DEVICE}
        self.folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> "Workshop":
        return self

    def __exit__(self, *_: object) -> None:
        if self.server:
            self.server.terminate()
            self.server.wait()

    def begin(self, client: str) -> None:
        self.log = self.folder / f"{client}.log"
        self.log.write_text("")
        self.installing = 0.0

    def attempt(
        self, command: Command, variables: Mapping[str, str] = {}, seconds: float = PATIENCE_SECONDS
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program and logs its output. One that takes too long ends with status 124."""
        result = subprocess.run(
            ["timeout", "--kill-after=2", str(seconds), *command],
            env={**self.environment, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        with self.log.open("a") as log:
            log.write(f"$ {' '.join(map(str, command))}\n{result.stdout}{result.stderr}")
        return result

    def run(self, command: Command, variables: Mapping[str, str] = {}) -> subprocess.CompletedProcess[str]:
        result = self.attempt(command, variables)
        require(result.returncode == 0, f"a program ended with status {result.returncode}")
        return result

    def install(self, command: Command) -> None:
        if tuple(command) in self.installed:
            return
        start = time.monotonic()
        self.run(command)
        self.installed.add(tuple(command))
        self.installing += time.monotonic() - start

    def packages(self, *names: str) -> None:
        self.install([ROOT / "scripts/install-packages", *names])

    def python(self, *packages: str) -> Path:
        """An interpreter that has these packages from PyPI."""
        python = self.folder / "python/bin/python"
        if not python.exists():
            self.packages("python3-venv")
            self.install([sys.executable, "-m", "venv", python.parents[1]])
        self.install([python, "-m", "pip", "install", "--quiet", *packages])
        return python

    def conda(self, name: str, *packages: str) -> Path:
        """The folder of an environment that has these packages from conda-forge."""
        prefix = self.folder / name
        if not (prefix / "conda-meta/history").exists():
            require(shutil.which("micromamba"), f"{name} comes from conda-forge, so install micromamba")
            self.install(["micromamba", "create", "--yes", "-p", prefix, "-c", "conda-forge", *packages])
        return prefix

    def open_display(self) -> None:
        """Starts a private X server, whose screen is the file that `screen` reads."""
        if self.server:
            return
        self.packages("xvfb")
        ours, theirs = os.pipe()
        command: Command = ["Xvfb", "-displayfd", str(theirs), "-screen", "0", "1280x800x24", "-fbdir", self.folder]
        self.server = subprocess.Popen([*command, "-nolisten", "tcp", "-noreset"], pass_fds=[theirs])
        os.close(theirs)
        with os.fdopen(ours) as numbers:
            number = numbers.readline().strip()
        require(number, "Xvfb does not start")
        self.environment["DISPLAY"] = f":{number}"

    def screen(self) -> list[tuple[int, int, int]]:
        """Every pixel's red, green and blue. The file is in XWD format, and ends with them."""
        pixels = (self.folder / "Xvfb_screen0").read_bytes()[-1280 * 800 * 4 :]
        return list(zip(pixels[2::4], pixels[1::4], pixels[0::4], strict=True))

    def watch(self, command: Command, variables: Mapping[str, str] = {}, seconds: float = 20) -> str:
        """Runs a program until it shows red, green and blue, as the gears and the triangle do. Returns its output."""
        self.open_display()
        with self.log.open("a") as log:
            start = log.tell()
            program = subprocess.Popen(command, env={**self.environment, **variables}, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + seconds
            while not shows_each_primary(self.screen()):
                require(program.poll() is None, f"the program ended with status {program.returncode}")
                require(time.monotonic() < deadline, "the window does not show red, green and blue")
                time.sleep(0.2)
        finally:
            program.terminate()
            program.wait()
        return self.log.read_bytes()[start:].decode(errors="replace")


def shows_each_primary(pixels: list[tuple[int, int, int]]) -> bool:
    counts = [0, 0, 0]
    for pixel in pixels:
        strongest = max(pixel)
        if strongest > 100 and 2 * strongest > 1.2 * sum(pixel):
            counts[pixel.index(strongest)] += 1
    return min(counts) > 500
