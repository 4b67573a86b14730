"""Scores a pipeline of filters by how far it leaves a noisy, spiky signal from the true one."""

import json
import math
import random
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

plan = json.loads(Path(sys.argv[-1]).read_text())
reach: int = plan["width"] // 2
KERNELS: dict[str, Callable[[float], float]] = {
    "box": lambda _: 1.0,
    "triangle": lambda away: 1.0 - away,
    "bell": lambda away: math.exp(-4 * away * away),
}


def windows(signal: list[float]) -> list[list[float]]:
    padded = [signal[0]] * reach + signal + [signal[-1]] * reach
    return [padded[start : start + 2 * reach + 1] for start in range(len(signal))]


def smooth(signal: list[float]) -> list[float]:
    weights = [KERNELS[plan["kernel"]](abs(offset) / (reach + 1)) for offset in range(-reach, reach + 1)]
    return [sum(w * x for w, x in zip(weights, window, strict=True)) / sum(weights) for window in windows(signal)]


STEPS: dict[str, Callable[[list[float]], list[float]]] = {
    "smooth": smooth,
    "median": lambda signal: [statistics.median(window) for window in windows(signal)],
    "clip": lambda signal: [max(-plan["limit"], min(plan["limit"], x)) for x in signal],
    "sharpen": lambda signal: [2 * x - blurred for x, blurred in zip(signal, smooth(signal), strict=True)],
}

chance = random.Random(0)
truth = [math.sin(time / 12) + 0.5 * math.sin(time / 5) for time in range(600)]
signal = [x + chance.gauss(0, 0.3) + (chance.random() < 0.04) * chance.uniform(-9, 9) for x in truth]
for step in plan["steps"]:
    signal = STEPS[step](signal)
print(json.dumps({"score": math.dist(signal, truth) / math.sqrt(len(truth))}))
