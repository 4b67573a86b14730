"""A very small visual planner. All that it is given, and all that it draws, is pixels.

A frame is described by its first principal components, its code. The planner is one Gaussian over the codes of a whole
video, and a plan is a draw from it given the first frame. The inverse dynamics model is a ridge regression from the
difference between two codes to the move between them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from frames import MOVES, SIDE, Array

CODE = 64
# What the parent's videos count for in fine-tuning, in videos.
MEMORY = 2


@dataclass(frozen=True)
class Model:
    average: Array
    components: Array
    dynamics: Array
    # Of the videos' codes, laid end to end.
    mean: Array
    covariance: Array

    @classmethod
    def fit(cls, videos: Array, moves: Array) -> Model:
        pixels = videos.reshape(-1, SIDE * SIDE * 3)
        average = pixels.mean(0)
        # There are fewer frames than pixels, so the frames' products are the smaller matrix.
        variances, mixtures = np.linalg.eigh((pixels - average) @ (pixels - average).T)
        components = (mixtures[:, -CODE:] / np.sqrt(variances[-CODE:])).T @ (pixels - average)
        codes = ((pixels - average) @ components.T).reshape(len(videos), -1, CODE)
        changes = np.diff(codes, axis=1).reshape(-1, CODE)
        dynamics = np.linalg.solve(changes.T @ changes + 10 * np.eye(CODE), changes.T @ moves.reshape(-1, 3))
        flat = codes.reshape(len(videos), -1)
        return cls(average, components, dynamics, flat.mean(0), np.cov(flat.T, bias=True))

    def fine_tuned(self, videos: Array) -> Model:
        """Moves the planner towards `videos`. The code and the inverse dynamics stay as they are."""
        flat = self.encode(videos).reshape(len(videos), -1)
        mean = (MEMORY * self.mean + flat.sum(0)) / (MEMORY + len(flat))
        remembered = MEMORY * (self.covariance + np.outer(self.mean - mean, self.mean - mean))
        return replace(
            self, mean=mean, covariance=(remembered + (flat - mean).T @ (flat - mean)) / (MEMORY + len(flat))
        )

    def encode(self, frames: Array) -> Array:
        return (frames.reshape(*frames.shape[:-3], -1) - self.average) @ self.components.T

    def plan(self, frame: Array, rng: np.random.Generator) -> Array:
        """The frames that should follow `frame`: a draw of a whole video, corrected for how its start differs."""
        variances, axes = np.linalg.eigh(self.covariance)
        video = self.mean + axes @ (np.sqrt(variances.clip(0)) * rng.standard_normal(len(variances)))
        first, rest = self.covariance[:CODE, :CODE], self.covariance[CODE:, :CODE]
        codes = video[CODE:] + rest @ np.linalg.solve(first + 0.5 * np.eye(CODE), self.encode(frame) - video[:CODE])
        pixels: Array = codes.reshape(MOVES, CODE) @ self.components + self.average
        return pixels.reshape(MOVES, *frame.shape)

    def move_between(self, frame: Array, wanted: Array) -> Array:
        return ((self.encode(wanted) - self.encode(frame)) @ self.dynamics).clip(-1, 1)

    def save(self, folder: Path) -> None:
        for name, numbers in vars(self).items():
            np.save(folder / f"{name}.npy", numbers.astype(np.float32))

    @classmethod
    def load(cls, folder: Path) -> Model:
        return cls(**{file.stem: np.load(file).astype(np.float64) for file in folder.glob("*.npy")})
