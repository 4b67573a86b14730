"""Runs every variation of the cup planner, and prints its tables in docs/benchmarks.md.

Usage: cups.py FOLDER, with `dreamlog` and `dreamlog-cups` on the PATH. Models and stores are kept in
FOLDER, and the same command goes on from where it was stopped.
"""

import json
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

WORK = Path(sys.argv[1]).resolve()
LAPS = 6
ROLLOUT = "agent.command=dreamlog-cups rollout"

# Each arm's number of seeds, first model and settings.
ARMS = {
    "main": (5, "good", []),
    "judge": (3, "good", ["learn.filter=judge"]),
    "no-filter": (3, "good", ["learn.filter=none"]),
    "no-composition": (3, "good", [f"{ROLLOUT} --general-weight 0"]),
    "poor-demonstrations": (3, "poor", []),
    "behaviour-cloning": (3, "policy", []),
    "heavy-composition": (3, "good", [f"{ROLLOUT} --general-weight 16"]),
}
MAIN_SEEDS = range(1, ARMS["main"][0] + 1)

# A model's attempts in a lap, and as the old side of the trial after it. Neither had a part in choosing it.
ATTEMPTS = """
    SELECT lap, score, metrics FROM nodes WHERE node > 0
    UNION ALL SELECT lap, score, metrics FROM trials
    WHERE arm = 'old' AND model IN (SELECT model FROM models WHERE role = 'learnt')"""


def call(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


def sql(store: Path, query: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(
        call("dreamlog", "sql", query, "--store", store, "--format", "json", "--threads", 1)
    )
    return rows


def first_model(kind: str, seed: int) -> Path:
    folder = WORK / f"{kind}-{seed}"
    if not (folder / "model.json").exists():
        options: list[object] = ["--policy"] if kind == "policy" else ["--demonstrations", kind]
        # One general model serves all seeds, as a pretrained one would.
        if kind != "policy" and (kind, seed) != ("good", 1):
            options += ["--general", first_model("good", 1)]
        call("dreamlog-cups", "start", "--seed", seed, "--output", folder, *options)
    return folder


def run(name: str, seed: int, laps: int, model: Path, settings: list[str]) -> Path:
    store, finished = WORK / f"{name}.store", WORK / f"{name}.finished"
    if not finished.exists():
        every = [f"learn.model={model}", "learn.patience=0", "learn.distil=", *settings]
        options = ["--laps", laps, "--seed", seed, "--store", store, "--threads", 1]
        call("dreamlog", "run", "--task", "cup-pushing", *options, *(f"--set={each}" for each in every))
        finished.touch()
    return store


def stores(arm: str) -> list[Path]:
    seeds, kind, settings = ARMS[arm]
    return [run(f"{arm}-{n}", n, LAPS, first_model(kind, n), settings) for n in range(1, seeds + 1)]


def spread(shares: list[float]) -> str:
    return f"{100 * statistics.mean(shares):.0f} ({100 * min(shares):.0f}–{100 * max(shares):.0f})"


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def iterations() -> None:
    query = f"SELECT avg(coalesce(score, 0)) AS success FROM ({ATTEMPTS}) GROUP BY lap ORDER BY lap"
    show("Arm", *range(LAPS))
    for arm in ARMS:
        laps = zip(*(sql(store, query) for store in stores(arm)), strict=True)
        show(arm, *(spread([row["success"] for row in lap]) for lap in laps))


def failures() -> None:
    show("Arm", "Attempts", "Wrong plan", "Wrong execution", "Errors", "Revisions refused")
    refusals = "SELECT model FROM models WHERE role = 'learnt' AND NOT deployed"
    for arm in ARMS:
        rows = [row for store in stores(arm) for row in sql(store, ATTEMPTS)]
        causes = Counter(json.loads(row.get("metrics") or "{}").get("failure") for row in rows)
        errors = sum(row.get("score") is None for row in rows)
        refused = sum(len(sql(store, refusals)) for store in stores(arm))
        show(arm, len(rows), causes["plan"], causes["execution"], errors, refused)


def agreement() -> None:
    rows = [row for store in stores("judge") for row in sql(store, "SELECT success, truth FROM verdicts")]
    show("Judge", "Truth", "Attempts")
    for (said, truth), count in sorted(Counter((row["success"], row["truth"]) for row in rows).items()):
        show(said, truth, count)


def saved(name: str, store: Path, condition: str) -> Path:
    """The folder of the store's latest revision that meets the condition."""
    if not (WORK / name).exists():
        [row] = sql(store, f"SELECT model FROM models WHERE {condition} ORDER BY lap DESC LIMIT 1")
        call("dreamlog", "model", row["model"], "--out", WORK / name, "--store", store)
    return WORK / name


def last_planner(seed: int) -> Path:
    return saved(f"last-of-main-{seed}", stores("main")[seed - 1], "role = 'learnt' AND deployed")


def distilled(seed: int) -> Path:
    settings = ["learn.command=", "learn.distil=dreamlog-cups distil"]
    return run(f"distilled-{seed}", 2000 + seed, 1, last_planner(seed), settings)


def distillation() -> None:
    columns = ["parent_success", "success", "parent_seconds", "seconds", "metrics"]
    show(*columns)
    for seed in MAIN_SEEDS:
        [row] = sql(distilled(seed), f"SELECT {', '.join(columns)} FROM models WHERE role = 'distilled'")
        show(*(row[column] for column in columns))


def success(name: str, seed: int, model: Path, colours: str, pushes: int) -> float:
    asked = f"--colours {colours} --pushes {pushes}"
    settings = [f"{ROLLOUT} {asked}", f"task.evaluate=dreamlog-cups evaluate {asked}", "learn.command="]
    # Another seed, for tables that the model has not trained on.
    store = run(f"{name}-of-main-{seed}-{colours}-{pushes}", 1000 + seed, 1, model, settings)
    [row] = sql(store, "SELECT avg(coalesce(score, 0)) AS success FROM nodes WHERE node > 0")
    return float(row["success"])


def other_instructions() -> None:
    kinds = [("new", 1), ("demonstrated", 1), ("new", 3), ("demonstrated", 3)]
    show("Model", *(f"{pushes} of the {colours} colours" for colours, pushes in kinds))
    models = {
        "first": [first_model("good", seed) for seed in MAIN_SEEDS],
        "last": [last_planner(seed) for seed in MAIN_SEEDS],
        "policy": [saved(f"policy-of-main-{n}", distilled(n), "role = 'distilled'") for n in MAIN_SEEDS],
    }
    for name, folders in models.items():
        shares = ([success(name, n, model, *kind) for n, model in enumerate(folders, 1)] for kind in kinds)
        show(name, *map(spread, shares))


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    for table in (distillation, iterations, failures, agreement, other_instructions):
        table()
        print()
