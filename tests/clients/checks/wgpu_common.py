"""Shared by the wgpu checks: open the one Vulkan adapter and refuse anything else.

EXPECT_DEVICE, when set, must occur in the adapter's name."""

import os
import sys

os.environ["WGPU_BACKEND_TYPE"] = "Vulkan"  # wgpu would otherwise fall back to OpenGL
import wgpu  # noqa: E402


def adapter():
    found = [a for a in wgpu.gpu.enumerate_adapters_sync() if a.info["backend_type"] == "Vulkan"]
    if len(found) != 1:
        sys.exit(f"FAIL: expected one Vulkan adapter, found {len(found)}")
    name = found[0].info["device"]
    print("adapter:", name)
    if os.environ.get("EXPECT_DEVICE", "") not in name:
        sys.exit("FAIL: wrong adapter")
    return found[0]


def check(what, ok):
    print("ok  " if ok else "FAIL", what)
    if not ok:
        sys.exit(1)
