"""Headless Chromium, driven over the DevTools pipe."""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PATIENCE_SECONDS = 60


class Page:
    def __init__(self, commands: int, answers: int, url: str) -> None:
        self.commands, self.answers, self.pending = commands, answers, b""
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url=url)["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)

    def call(self, method: str, **parameters: object) -> Any:
        message = {"id": 1, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.pending:
                chunk = os.read(self.answers, 65536)
                if not chunk:
                    sys.exit("FAIL: Chromium exited")
                self.pending += chunk
            text, self.pending = self.pending.split(b"\0", 1)
            if "id" in (reply := json.loads(text)):
                return reply.get("result", {})

    def evaluate(self, expression: str) -> Any:
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")

    def wait_for(self, expression: str) -> Any:
        """Its first true value, or its last one if time runs out."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := self.evaluate(expression)) and time.monotonic() < deadline:
            time.sleep(0.1)
        return value


@contextmanager
def opened(url: str, flags: Sequence[str] = ()) -> Iterator[Page]:
    # Chromium reads commands on descriptor 3 and answers on 4.
    ends = os.pipe() + os.pipe()
    their_in, our_out, our_in, their_out = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in ends]
    for fd in ends:
        os.close(fd)
    os.dup2(their_in, 3)
    os.dup2(their_out, 4)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = ["chromium", *FLAGS, *as_root, f"--user-data-dir={profile}", *flags, "about:blank"]
        browser = subprocess.Popen(command, pass_fds=(3, 4))
        for fd in (3, 4, their_in, their_out):
            os.close(fd)
        try:
            yield Page(our_out, our_in, url)
        finally:
            browser.terminate()
            browser.wait()
