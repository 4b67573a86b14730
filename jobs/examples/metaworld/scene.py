"""MetaWorld's button-press task, moved in steps of an eighth of a second and seen by one camera."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import mujoco  # type: ignore[import-untyped]
import numpy as np
from frames import SIDE, Array
from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE

ButtonPress: Any = ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE["button-press-v3-goal-observable"]

# A move holds one of MetaWorld's actions for so many of its steps.
STEPS_A_MOVE = 10


class Scene:
    """`seed` decides where the button stands."""

    def __init__(self, seed: int) -> None:
        self.env = ButtonPress(seed=seed % 2**32)
        self.state, _ = self.env.reset()
        self.solved = False

    def rearrange(self) -> None:
        """Starts again with the button elsewhere, which is quicker than making a new scene."""
        self.env._freeze_rand_vec, self.env.seeded_rand_vec = False, True
        self.state, _ = self.env.reset()
        self.solved = False

    def move(self, velocity: Array) -> None:
        """Moves the hand, with the gripper at rest. As in MetaWorld's benchmark, success at any step counts."""
        for _ in range(STEPS_A_MOVE):
            self.state, _, _, _, info = self.env.step(np.append(velocity, 0).astype(np.float32))
            self.solved |= bool(info["success"])

    @cached_property
    def renderer(self) -> mujoco.Renderer:
        # Smoothing, shadows and reflections would take most of the time.
        self.env.model.vis.quality.offsamples = self.env.model.vis.quality.shadowsize = 0
        renderer = mujoco.Renderer(self.env.model, SIDE, SIDE)
        for effect in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            renderer.scene.flags[effect] = False
        return renderer

    def look(self) -> Array:
        camera = mujoco.MjvCamera()
        camera.lookat, camera.distance, camera.azimuth, camera.elevation = (0, 0.63, 0.13), 0.85, 180, -45
        self.renderer.update_scene(self.env.data, camera)
        return np.array(self.renderer.render() / 255)
