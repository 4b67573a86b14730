"""Runs another tool's evaluator, and prints its result in dreamlog's protocol.

adapter.py openevolve EVALUATOR THRESHOLDS CANDIDATE    (THRESHOLDS is a JSON list, or null for no cascade)
adapter.py shinka EVALUATOR null CANDIDATE
"""

from __future__ import annotations

import functools
import importlib.machinery
import json
import numbers
import os
import sys
import types

# Whatever is imported here makes every fork slower.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ARTIFACT_CHARACTERS = 4000


class EvaluationResult:
    """Stands in for the class that OpenEvolve's and SkyDiscover's evaluators import."""

    def __init__(self, metrics: dict[str, Any], artifacts: dict[str, Any] | None = None) -> None:
        self.metrics = metrics
        self.artifacts = {} if artifacts is None else artifacts

    def __repr__(self) -> str:
        return f"EvaluationResult(metrics={self.metrics!r}, artifacts={self.artifacts!r})"

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)


def provide_result_class() -> None:
    """Makes the import work with neither tool installed, and without loading all of one that is."""
    for name in ("openevolve.evaluation_result", "skydiscover.evaluation.evaluation_result"):
        parts = name.split(".")
        installed = importlib.machinery.PathFinder.find_spec(parts[0])
        roots = (installed and installed.submodule_search_locations) or []
        for depth in range(1, len(parts) + 1):
            module = types.ModuleType(".".join(parts[:depth]))
            module.__path__ = [os.path.join(root, *parts[1:depth]) for root in roots]
            vars(module)["EvaluationResult"] = EvaluationResult
            sys.modules[module.__name__] = module
            if depth > 1:
                setattr(sys.modules[".".join(parts[: depth - 1])], parts[depth - 1], module)


@functools.lru_cache
def prepare(evaluator: str) -> types.CodeType:
    """All that can be done before a fork, and so only once: none of it runs the user's code."""
    sys.path[0] = os.path.dirname(evaluator)
    provide_result_class()
    with open(evaluator, "rb") as file:
        return compile(file.read(), evaluator, "exec", dont_inherit=True)


def run_as(name: str, evaluator: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = evaluator
    exec(prepare(evaluator), vars(module))
    return module


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def has_failed(metrics: dict[str, Any]) -> bool:
    """A number named `error` marks a failure only where there is no score beside it."""
    error = metrics.get("error")
    return not metrics.get("combined_score") if is_number(error) else bool(error)


def passes(metrics: dict[str, Any], threshold: float) -> bool:
    if is_number(metrics.get("combined_score")):
        return bool(metrics["combined_score"] >= threshold)
    values = [value for name, value in metrics.items() if is_number(value) and name != "error"]
    return bool(values and sum(values) / len(values) >= threshold)


def as_text(artifact: object) -> str:
    return (artifact.decode(errors="replace") if isinstance(artifact, bytes) else str(artifact))[:ARTIFACT_CHARACTERS]


def openevolve(evaluator: str, thresholds: list[float] | None, candidate: str) -> dict[str, Any]:
    module = run_as("evaluation_module", evaluator)
    cascade = thresholds is not None and hasattr(module, "evaluate_stage1")
    stages = [f"evaluate_stage{number}" for number in (1, 2, 3)] if cascade else ["evaluate"]
    metrics: dict[str, Any] = {}
    artifacts: dict[str, Any] = {}
    for number, stage in enumerate(stages):
        if number > 0:
            bar = (thresholds or [])[number - 1 : number]
            if not (bar and hasattr(module, stage) and passes(metrics, bar[0])) or has_failed(metrics):
                break
        result = getattr(module, stage)(candidate)
        metrics.update(getattr(result, "metrics", result))
        artifacts.update(getattr(result, "artifacts", None) or metrics.pop("artifacts", None) or {})
    if has_failed(metrics) and is_number(metrics["error"]):
        metrics["error"] = "the evaluator reported an error"
    elif not has_failed(metrics) and is_number(metrics.get("validity")) and metrics["validity"] == 0:
        metrics["error"] = "validity is 0"
    return {**metrics, "feedback": "\n".join(f"{name}: {as_text(value)}" for name, value in artifacts.items())}


def shinka(evaluator: str, _: None, candidate: str) -> dict[str, Any]:
    results = os.path.join(os.path.dirname(candidate), "results")
    os.makedirs(results)
    sys.argv = [evaluator, "--program_path", candidate, "--results_dir", results]
    try:
        run_as("__main__", evaluator)
    except SystemExit as stop:
        if stop.code:
            raise
    with open(os.path.join(results, "correct.json"), encoding="utf-8") as file:
        verdict = json.load(file)
    if not verdict.get("correct"):
        return {
            "error": str(verdict.get("error") or "the evaluator found the program incorrect"),
            **read_metrics(results),
        }
    return read_metrics(results)


def read_metrics(results: str) -> dict[str, Any]:
    path = os.path.join(results, "metrics.json")
    if not os.path.exists(path):
        return {}
    with open(path, encoding="utf-8") as file:
        metrics = json.load(file)
    public = {name: value for name, value in (metrics.pop("public", None) or {}).items() if name != "error"}
    shown = {"combined_score": metrics.pop("combined_score", None), "feedback": metrics.pop("text_feedback", None)}
    return {**public, **shown, "private": {**(metrics.pop("private", None) or {}), **metrics}}


def plain(value: Any) -> Any:
    """For what JSON does not know, such as NumPy's numbers."""
    return value.tolist() if hasattr(value, "tolist") else as_text(value)


def main() -> None:
    tool, evaluator, options, candidate = sys.argv[1:]
    stdout = os.dup(1)  # The evaluator or the candidate may redirect the original.
    try:
        result = (openevolve if tool == "openevolve" else shinka)(evaluator, json.loads(options), candidate)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        raise SystemExit(1) from None
    sys.stdout.flush()
    with open(stdout, "wb") as file:
        file.write(b"\n%s\n" % json.dumps(result, default=plain).encode())


if __name__ == "__main__":
    main()
