"""Makes an attempt's moves again, and gives MetaWorld's own verdict. So the truth is nowhere in the attempt."""

import json
import sys
from pathlib import Path

import numpy as np
from scene import Scene

rollout = json.loads(Path(sys.argv[-1], "rollout.json").read_text())
scene = Scene(rollout["seed"])
for move in np.array(rollout["moves"]):
    scene.move(move)
print(json.dumps({"score": int(scene.solved)}))
