"""Usage: report_check.py REPORT PICTURE

Opens the profiler's report of the lesson `draw-order` in headless Chromium, uses it, and saves a picture of it."""

import base64
import pathlib
import sys

import chromium

LABELS = "[...document.querySelectorAll('#draw-table tbody tr')].map(row => row.cells[2].textContent)"
HEADING = "[...document.querySelectorAll('#draw-table th')].find(cell => cell.textContent == 'Fragments')"

with chromium.opened(pathlib.Path(sys.argv[1]).resolve().as_uri(), ["--window-size=1400,1500"]) as page:
    assert page.wait_for("document.title.startsWith('Tuff') && document.readyState == 'complete'")
    # Three passes, each with its result and three heat maps.
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [256] * 12
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert "fragments for each pixel" in page.evaluate("document.querySelector('#findings').innerText")
    pathlib.Path(sys.argv[2]).write_bytes(base64.b64decode(page.call("Page.captureScreenshot")["data"]))

    assert page.evaluate(LABELS)[:2] == ["front to back", "back to front"], page.evaluate(LABELS)
    assert page.evaluate(f"{HEADING}.click(), {LABELS}")[0] == "back to front"
    assert page.evaluate(f"{HEADING}.click(), {LABELS}")[2] == "back to front"

    # A label is text, whatever it looks like.
    assert "back to front <opaque>" in page.evaluate(LABELS)
    assert page.evaluate("document.querySelector('opaque')") is None

    page.evaluate("document.querySelectorAll('a[href^=\"#shader-\"]').forEach(link => link.click())")
    shaders = page.evaluate("document.querySelector('#shaders').innerText")
    assert "if (place.z > 1) discard;" in shaders and "interpolate" in shaders, shaders
print("PASS")
