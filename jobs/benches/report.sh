#!/usr/bin/env bash
# Times `report` on 50,000 imported nodes, each with a 4 KB program of its own, after a dream.
# Usage: report.sh [RUNS] [FOLDER]. The nodes are split over RUNS runs, and FOLDER keeps the store and the page.
set -euo pipefail
runs=${1:-50}
work=${2:-$(mktemp -d)}
[[ -n ${2:-} ]] || trap 'rm -rf "$work"' EXIT
export DREAMLOG_STORE=$work/store

# OpenEvolve traces. A parent is any earlier node, so the programs that a diff needs lie far apart in the store.
python3 - "$work" "$runs" <<'PYTHON'
import json, pathlib, random, sys
work, runs, draw = pathlib.Path(sys.argv[1]), int(sys.argv[2]), random.Random(1)
for run in range(runs):
    made = [([f"weight_{line} = adjust(weights, {draw.random():.12f})\n" for line in range(90)], 0.0)]
    (work / f"runs/{run}").mkdir(parents=True)
    with open(work / f"runs/{run}/evolution_trace.jsonl", "w") as trace:
        for node in range(1, 50_000 // runs):
            parent, line = draw.randrange(node), draw.randrange(90)
            before, old_score = made[parent]
            after = [*before[:line], f"weight_{line} = adjust(weights, {draw.random():.12f})\n", *before[line + 1:]]
            made.append((after, old_score + draw.gauss(0, 1)))
            print(json.dumps({
                "iteration": node, "parent_id": f"{run}-{parent}", "child_id": f"{run}-{node}",
                "parent_code": "".join(before), "child_code": "".join(after),
                "parent_metrics": {"combined_score": old_score}, "child_metrics": {"combined_score": made[-1][1]},
                "metadata": {"changes": f"Adjusts weight {line}."},
            }), file=trace)
PYTHON
{ dreamlog import "$work/runs" --task t && dreamlog dream; } >/dev/null
rm -r "$work/runs"

TIMEFORMAT='%R s, %U s user, %S s system'
for _ in 1 2 3 4 5; do
  time dreamlog report --out "$work/report.html" 2>/dev/null
done
wc -c <"$work/report.html"

# The milliseconds until the page is drawn, and those of a click. This needs Playwright and Chromium.
echo '[["evaluate", "performance.now()"], ["time_click", "#worlds .tree", 0.5, 0.5]]' |
  "${DREAMLOG_TEST_PYTHON:-python3}" "$(dirname "$0")/../../tests/report/browser.py" "$work/report.html"
