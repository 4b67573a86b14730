"""Judges by the first and last frames alone: the button is pressed if none of its grey stem is still to be seen."""

import json
import sys
from pathlib import Path

import numpy as np
from frames import SIDE, read_strip

first, last = read_strip(Path(sys.argv[-1], "outcome.png"))
red, green, blue = first.transpose(2, 0, 1)
plate = (red > 0.45) & (green > 0.3) & (blue < 0.12)
# The stem sticks out to the left of the yellow plate, and the arm starts in the other half of the frame.
beside_plate = plate.any(1, keepdims=True) & (plate.cumsum(1) == 0) & (np.arange(SIDE) >= SIDE // 2)
stem = beside_plate & (np.ptp(first, axis=2) < 0.04) & (red < 0.55)
left = int((stem & (np.abs(last - first).max(2) < 0.05)).sum())
print(json.dumps({"success": left == 0, "reason": f"{left} of the stem's {stem.sum()} pixels are unchanged."}))
