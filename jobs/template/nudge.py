"""A stand-in agent. It runs in a copy of the program, ignores the prompt on standard input, and changes one gap."""

import json
import os
import random
import runpy
from pathlib import Path

draw = random.Random(os.environ["DREAMLOG_SEED"])
program = Path("gaps.py")
before = runpy.run_path(str(program))["GAPS"]
old = draw.choice(before[:-1] or [2])
new = max(1, round(old * draw.uniform(0.7, 1.4)) + draw.choice([-1, 1]))
after = sorted({*before, new} - {old}, reverse=True)
program.write_text(program.read_text().replace(str(before), str(after)))
print(json.dumps({"note": f"{old} becomes {new}", "usd": 0}))
