"""Times a client's frames for race.py, which asks for that by setting RACE_FRAMES."""

import os
import time

FRAMES = int(os.environ.get("RACE_FRAMES", "0"))
UNTIMED = 3


def report(name, starts, ends):
    """Prints the mean milliseconds of a frame. Both arguments are a wall time and a CPU time."""
    print("RACE", name, *(1e3 * (end - start) / FRAMES for start, end in zip(starts, ends, strict=True)), flush=True)


class Stopwatch:
    """Times frames, once the first few have warmed the driver."""

    def __init__(self, name):
        self.name, self.frames = name, 0

    def lap(self):
        """Ends a frame, and says whether another is wanted."""
        self.frames += 1
        now = time.perf_counter(), time.process_time()
        if self.frames == UNTIMED:
            self.start = now
        if FRAMES and self.frames == UNTIMED + FRAMES:
            report(self.name, self.start, now)
        return bool(FRAMES) and self.frames < UNTIMED + FRAMES


def repeat(name, frame):
    """Runs `frame` once, or as often as the race asks. Returns its last result."""
    stopwatch = Stopwatch(name)
    while True:
        result = frame()
        if not stopwatch.lap():
            return result
