"""Compares `explore` on the circles portfolio with round-robin from cold starts, at equal calls.

Usage: portfolio.py DREAMLOG [FIRST_SEED LAST_SEED [--set KEY=VALUE ...]]. It needs SciPy.

The measures are the tasks that are validated, and the mean over all 28 of the best sum of radii as a share of the best
known. A task that got no lap has a share of 0.
"""

import json
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scipy.stats import wilcoxon

JOBS = Path(__file__).resolve().parents[1]
PORTFOLIO = JOBS / "portfolios/circles"
CALLS = 560  # Two laps of each task, for round-robin.

NO_REUSE = ["explore.reuse=false", "deploy.operators=vary"]
IN_TURN = ["explore.chooser=round_robin"]
# Whether all the tasks are there from the start, and the settings.
ARMS = {
    "`explore`": (False, []),
    "Round-robin, cold": (True, [*NO_REUSE, *IN_TURN, "explore.solved=compete"]),
    "Round-robin, cold, skipping solved tasks": (True, [*NO_REUSE, *IN_TURN]),
    "`explore` with no reuse": (False, NO_REUSE),
}


def best_known() -> "dict[str, float]":
    source = (JOBS / "tasks/circle-packing/src/records.rs").read_text()
    sums = re.findall(r"\d\.\d{3}_\d{3}_\d{3}", source)
    return {f"circles-{n:02}": float(text) for n, text in enumerate(sums, start=5)}


def declare_all(folder: Path, records: "dict[str, float]") -> None:
    """The same tasks with the same settings, but all within reach, and none opens another."""
    shutil.copytree(PORTFOLIO, folder)
    for name, record in records.items():
        (folder / name).mkdir(exist_ok=True)
        settings = f"[task]\ndata = {{ n = {int(name[-2:])} }}\ngoal = {math.floor(record * 1e5) / 1e5}\n"
        (folder / name / "dreamlog.toml").write_text(settings)


def measure(command: "list[str]", records: "dict[str, float]") -> "tuple[float, float]":
    with tempfile.TemporaryDirectory() as store:
        ran = subprocess.run([*command, "--store", store, "--format", "json"], capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    rows = json.loads(ran.stdout)
    assert sum(row["calls"] for row in rows) <= CALLS
    shares = [(row.get("best") or 0) / records[row["task"]] for row in rows]
    return sum(row["status"] == "validated" for row in rows), 100 * sum(shares) / len(records)


def cells(ours: "list[float]", theirs: "list[float]", places: int) -> "list[str]":
    leads = [a - b for a, b in zip(ours, theirs)]
    mean = f"{statistics.mean(theirs):.{places}f} ± {statistics.stdev(theirs) / math.sqrt(len(theirs)):.{places}f}"
    if not any(leads):
        return [mean, "", ""]
    return [
        mean,
        f"{sum(lead > 0 for lead in leads)}–{sum(lead < 0 for lead in leads)}",
        f"{wilcoxon(leads).pvalue:.2g}",
    ]


def main() -> None:
    first, last = map(int, sys.argv[2:4] or (1, 20))
    records, ours = best_known(), []
    print("| Method | Validated | Won–lost | p | Share of the best known, % | Won–lost | p |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(3) as pool:
        declared = Path(scratch) / "circles"
        declare_all(declared, records)
        for name, (is_declared, settings) in ARMS.items():
            command = [sys.argv[1], "explore", str(declared if is_declared else PORTFOLIO), "--calls", str(CALLS)]
            command += [*sys.argv[4:], *(f"--set={setting}" for setting in settings)]
            pending = [
                pool.submit(measure, [*command, "--seed", str(seed)], records) for seed in range(first, last + 1)
            ]
            runs = [run.result() for run in pending]
            theirs = [list(column) for column in zip(*runs)]
            ours = ours or theirs
            row = [name, *cells(ours[0], theirs[0], 1), *cells(ours[1], theirs[1], 3)]
            print(f"| {' | '.join(row)} |", flush=True)
            print(runs, file=sys.stderr)


main()
