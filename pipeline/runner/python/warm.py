"""Runs one script again and again, each time in a fresh fork, so that Python starts only once.

    warm.py SCRIPT SOURCE...    (the first SOURCE is the user's evaluator, which may be SCRIPT itself)

It imports in advance what the sources import, but only from packages that are safe to fork. None of the
user's code runs before the fork, so no job sees what another did. Standard input is the warden's socket.
"""

from __future__ import annotations

import ast
import atexit
import contextlib
import gc
import importlib
import json
import os
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

FORK_SAFE = {"numpy", "scipy", *getattr(sys, "stdlib_module_names", ())} - {"antigravity", "this", "__main__"}


def import_in_advance(path: str) -> bool:
    """Returns whether the files that run after this one may be imported from too."""
    with open(path, "rb") as file:
        statements = ast.parse(file.read()).body
    for statement in statements:
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            names = [statement.module]
        elif sets_environment(statement):
            return False  # What is imported after this may read it, as NumPy does its number of threads.
        else:
            continue
        for name in names:
            if name.partition(".")[0] in FORK_SAFE:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
    return True


def sets_environment(statement: ast.stmt) -> bool:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return False
    return any(isinstance(node, ast.Attribute) and node.attr in ("environ", "putenv") for node in ast.walk(statement))


def load(script: str, sources: list[str]) -> Callable[[], object]:
    """Returns what runs `script`. Our own adapter is imported here, and so only once."""
    if os.path.dirname(script) == os.path.dirname(__file__):
        adapter = importlib.import_module("adapter")
        adapter.prepare(sources[0])
        return lambda: adapter.main()
    with open(script, "rb") as file:
        code = compile(file.read(), script, "exec", dont_inherit=True)
    sys.path[0] = os.path.dirname(os.path.realpath(script))
    return lambda: exec(code, vars(sys.modules["__main__"]))


def run_script(script: str, run: Callable[[], object]) -> int:
    """Does what `python SCRIPT` would, but for tearing down the interpreter. Returns the exit code."""
    main = types.ModuleType("__main__")
    main.__file__ = script
    sys.modules["__main__"] = main
    status = 0
    try:
        run()
    except SystemExit as stop:
        if isinstance(stop.code, int):
            status = stop.code
        elif stop.code is not None:
            print(stop.code, file=sys.stderr)
            status = 1
    except BaseException as error:
        inner = error.__traceback__
        while inner and inner.tb_frame.f_globals is globals():
            inner = inner.tb_next
        sys.excepthook(type(error), error.with_traceback(inner), inner)
        status = 1
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    vars(main).clear()  # Closes the files that it left open.
    return status


def become_job(script: str, run: Callable[[], object], job: dict[str, str]) -> None:
    status = 1
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.chdir(job["cwd"])
        sys.argv = [script, *job["args"]]
        if "numpy.random" in sys.modules:  # Or every fork would draw the same numbers.
            sys.modules["numpy.random"].seed()
        status = run_script(script, run)
    finally:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__):
            with contextlib.suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        os._exit(status & 0xFF)


def serve(script: str, sources: list[str]) -> None:
    folders = {os.path.dirname(path) for path in sources}
    # A file of the user's own comes before a package of the same name.
    FORK_SAFE.difference_update(name.partition(".")[0] for folder in folders for name in os.listdir(folder))
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        all(import_in_advance(path) for path in sources)
    run = load(script, sources)
    gc.freeze()  # Or a collection in the fork would copy every page.
    with open(0, "rb", closefd=False) as jobs:
        for line in jobs:
            job = json.loads(line)
            child = os.fork()
            if child == 0:
                become_job(script, run, job)
            os.write(0, b"%d\n" % os.waitpid(child, 0)[1])


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2:])
