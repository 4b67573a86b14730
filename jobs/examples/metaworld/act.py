"""Makes one attempt: draws a plan from the first frame, follows it, and leaves both in the working folder."""

import json
import os
from pathlib import Path

import numpy as np
from frames import write_strip
from model import Model
from scene import Scene

seed = int(os.environ["DREAMLOG_SEED"])
model, scene = Model.load(Path(os.environ["DREAMLOG_MODEL"])), Scene(seed)
frames, moves = [scene.look()], []
plan = model.plan(frames[0], np.random.default_rng(seed))
for wanted in plan:
    moves.append(model.move_between(frames[-1], wanted))
    scene.move(moves[-1])
    frames.append(scene.look())

write_strip("plan.png", np.array([frames[0], *plan]))
write_strip("execution.png", np.array(frames))
write_strip("outcome.png", np.array([frames[0], frames[-1]]))
Path("rollout.json").write_text(json.dumps({"seed": seed, "moves": np.array(moves).tolist()}))
