"""Frames, and the strips that hold them side by side in a PNG file."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[np.float64]

# A frame has SIDE x SIDE x 3 numbers from 0 to 1. A rollout has its first frame, and one after each move.
SIDE = 64
MOVES = 6


def write_strip(path: str, frames: Array) -> None:
    Image.fromarray((np.hstack(list(frames)).clip(0, 1) * 255).round().astype(np.uint8)).save(path)


def read_strip(path: Path) -> Array:
    strip = np.asarray(Image.open(path).convert("RGB")) / 255
    return np.stack(np.hsplit(strip, strip.shape[1] // SIDE))
