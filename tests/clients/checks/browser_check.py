"""Usage: browser_check.py webgl|webgl2 [Chromium flags...]

Opens browser_check.html as a file page in headless Chromium.
Fails on a wrong result, or when EXPECT_DEVICE does not occur in the reported device."""

import os
import pathlib
import sys

import chromium

url = pathlib.Path(__file__).resolve().with_suffix(".html").as_uri() + "?api=" + sys.argv[1]
with chromium.opened(url, sys.argv[2:]) as page:
    result = page.wait_for("window.result")
ok = result and result["ok"] and os.environ.get("EXPECT_DEVICE", "") in result["device"]
print("PASS" if ok else "FAIL", result)
sys.exit(not ok)
