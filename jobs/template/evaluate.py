"""Counts the comparisons that Shellsort makes with a candidate's gaps."""

import json
import random
import runpy
import sys


def shellsort(items: "list[int]", gaps: "list[int]") -> int:
    comparisons = 0
    for gap in gaps:
        for start in range(gap, len(items)):
            item, place = items[start], start
            while place >= gap:
                comparisons += 1
                if items[place - gap] <= item:
                    break
                items[place] = items[place - gap]
                place -= gap
            items[place] = item
    return comparisons


def evaluate(path: str) -> "dict[str, object]":
    gaps = runpy.run_path(path)["GAPS"]
    if any(gap < 1 for gap in gaps):
        return {"error": "every gap must be at least 1"}
    trials = [random.Random(seed).sample(range(1000), 1000) for seed in range(5)]
    counts = [shellsort(items, gaps) for items in trials]
    if any(items != sorted(items) for items in trials):
        return {"error": "the items were left unsorted", "feedback": "end with a gap of 1"}
    return {"comparisons": sum(counts) / len(counts), "worst": max(counts), "passes": len(gaps)}


print(json.dumps(evaluate(sys.argv[-1])))
