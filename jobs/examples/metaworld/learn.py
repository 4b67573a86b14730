"""Fine-tunes the planner on the videos of the attempts that were kept."""

import json
import os
from pathlib import Path

import numpy as np
from frames import read_strip
from model import Model

parent, dataset, output = (Path(os.environ[f"DREAMLOG_{name}"]) for name in ("MODEL", "DATASET", "OUTPUT"))
videos = np.array([read_strip(attempt / "execution.png") for attempt in sorted((dataset / "attempts").iterdir())])
Model.load(parent).fine_tuned(videos).save(output)
print(json.dumps({"note": f"Fine-tuned on {len(videos)} videos."}))
