"""Requires that two pictures are colourful and nearly the same, and prints how they differ."""

import sys

import numpy as np
from PIL import Image

# Drivers may round, filter and place samples differently, which shows at edges.
TOLERANCE = 8
MAX_DIFFERING = 0.01
MIN_COLOURFUL = 0.02

found, expected = (np.asarray(Image.open(path).convert("RGB"), dtype=int) for path in sys.argv[1:3])
if found.shape != expected.shape:
    sys.exit(f"the sizes are {found.shape} and {expected.shape}")
if (np.ptp(expected, axis=2) > 50).mean() < MIN_COLOURFUL:
    sys.exit("the expected picture shows no scene")
differing = (np.abs(found - expected).max(axis=2) > TOLERANCE).mean()
print(f"{differing:.2%} of the pixels differ from lavapipe's by more than {TOLERANCE} of 255")
sys.exit(int(differing > MAX_DIFFERING))
