"""Usage: browser_check.py webgl|webgl2 [Chromium flags...]

Opens browser_check.html as a file page in headless Chromium, over the DevTools pipe.
Fails on a wrong result, or when EXPECT_DEVICE does not occur in the reported device."""

import fcntl
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time

page = pathlib.Path(__file__).resolve().with_suffix(".html").as_uri() + "?api=" + sys.argv[1]
flags = [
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
if os.geteuid() == 0:
    flags.append("--no-sandbox")
# Chromium reads commands on descriptor 3 and answers on 4.
ends = os.pipe() + os.pipe()
their_in, our_out, our_in, their_out = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in ends]
for fd in ends:
    os.close(fd)
os.dup2(their_in, 3)
os.dup2(their_out, 4)
pending = b""


def call(method, session=None, **params):
    global pending
    message = {"id": 1, "method": method, "params": params, **({"sessionId": session} if session else {})}
    os.write(our_out, json.dumps(message).encode() + b"\0")
    while True:
        while b"\0" not in pending:
            chunk = os.read(our_in, 65536)
            if not chunk:
                sys.exit("FAIL: Chromium exited")
            pending += chunk
        reply, pending = pending.split(b"\0", 1)
        if "id" in (reply := json.loads(reply)):
            return reply.get("result", {})


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
    browser = subprocess.Popen(
        ["chromium", *flags, "--user-data-dir=" + profile, *sys.argv[2:], "about:blank"], pass_fds=(3, 4)
    )
    for fd in (3, 4, their_in, their_out):
        os.close(fd)
    try:
        target = call("Target.createTarget", url=page)["targetId"]
        session = call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        result, deadline = None, time.time() + 60
        while not result and time.time() < deadline:
            time.sleep(0.1)
            reply = call("Runtime.evaluate", session, expression="window.result", returnByValue=True)
            result = reply.get("result", {}).get("value")
    finally:
        browser.terminate()
        browser.wait()
ok = result and result["ok"] and os.environ.get("EXPECT_DEVICE", "") in result["device"]
print("PASS" if ok else "FAIL", result)
sys.exit(not ok)
