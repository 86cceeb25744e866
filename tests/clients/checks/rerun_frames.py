"""Usage: rerun_frames.py [OPTION...] RECORDING

Starts rerun's viewer, and times the frames that it paints for a profile of itself."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rerun as rr
import rerun_cli
from stopwatch import FRAMES, report


def cpu_seconds(pid):
    """Linux numbers the CPU clock of a process by its id."""
    return time.clock_gettime(~pid << 3 | 2)


def connect():
    for _ in range(60):
        try:
            return rr.Viewer.connect()
        except Exception:
            time.sleep(0.5)
    sys.exit("FAIL: the viewer does not answer")


# The command named rerun only starts this program.
program = Path(rerun_cli.__file__).with_name("rerun")
with subprocess.Popen([program, *sys.argv[1:]]) as process, tempfile.TemporaryDirectory() as folder:
    try:
        viewer, trace = connect(), str(Path(folder) / "frames.puffin")
        for _ in range(3):
            viewer.capture_profile_trace(trace, num_frames=10)
        start = time.perf_counter(), cpu_seconds(process.pid)
        viewer.capture_profile_trace(trace, num_frames=FRAMES)
        report("frame", start, (time.perf_counter(), cpu_seconds(process.pid)))
    finally:
        process.kill()
