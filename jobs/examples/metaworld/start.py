"""Trains the first model on clumsy demonstrations, most of which miss the button: start.py DEMONSTRATIONS"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from frames import MOVES
from model import Model
from scene import Scene

seed = int(os.environ["DREAMLOG_SEED"])
rng, scene = np.random.default_rng(seed), Scene(seed)
videos, moves, solved = [], [], []
for _ in range(int(sys.argv[1])):
    scene.rearrange()
    # The demonstrator alone reads the state. It aims behind the button, and is some centimetres off.
    aim = scene.state[4:7] + rng.normal([0, 0.08, -0.06], [0.08, 0.04, 0.06])
    frames = [scene.look()]
    for _ in range(MOVES):
        heading = np.minimum(10 * (aim - scene.state[:3]), [np.inf, 0.7, np.inf])
        moves.append(rng.normal(heading, 0.25).clip(-1, 1))
        scene.move(moves[-1])
        frames.append(scene.look())
    videos.append(frames)
    solved.append(scene.solved)

Model.fit(np.array(videos), np.array(moves)).save(Path(os.environ["DREAMLOG_OUTPUT"]))
print(json.dumps({"note": f"Trained on {len(solved)} demonstrations, of which {sum(solved)} pressed the button."}))
