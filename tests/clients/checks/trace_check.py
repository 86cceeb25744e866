"""Usage: trace_check.py PAGE PICTURE

Steps through the trace of the lesson `wrong-pixel` in headless Chromium, and saves a picture of it."""

import base64
import pathlib
import sys

import chromium

LINE = "document.querySelector('#source .current').textContent.trim()"

with chromium.opened(pathlib.Path(sys.argv[1]).resolve().as_uri(), ["--window-size=1200,620"]) as page:

    def click(button: str) -> str:
        return str(page.evaluate(f"document.getElementById('{button}').click(), {LINE}"))

    def press(key: str) -> str:
        page.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        return str(page.evaluate(LINE))

    def text(name: str) -> str:
        return str(page.evaluate(f"document.getElementById('{name}').innerText"))

    assert page.wait_for("document.getElementById('position')?.textContent.startsWith('Step 1 of')")
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert click("last").startswith(("color = ", "}")) and "light" in text("variables")
    assert page.evaluate("document.getElementById('forward').disabled")
    click("first")
    assert "light" not in text("variables")

    # A click on a line goes to it, here into a call.
    page.evaluate("[...document.querySelectorAll('#source .ran')].find(row => /return/.test(row.textContent)).click()")
    assert "float light" in text("callers") and "-0.4" in text("step"), text("step")
    assert press("ArrowRight").startswith("float light") and text("callers") == ""
    pathlib.Path(sys.argv[2]).write_bytes(base64.b64decode(page.call("Page.captureScreenshot")["data"]))
    assert press("ArrowLeft").startswith("return dot")
    while text("callers"):
        click("back")
    assert click("over").startswith("float light") and text("callers") == ""
print("PASS")
