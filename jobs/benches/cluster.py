#!/usr/bin/env python3
"""Times `dream`, `replay` and `sql` on workers pinned to a core each, and counts what crosses the network.

Usage: cluster.py [dream] [queries] [traffic], with `dreamlog` on the PATH. `traffic` needs DREAMLOG_TEST_MINIO.
DREAMLOG_BENCH_STORES names a folder in which to keep the stores for the next run.
"""

import contextlib
import json
import os
import random
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))[:2]
TRIES = 3
DREAM = ["dream", "--task", "circle-packing", "--set", "dream.candidates=9000"]
IMPORTS, WORLDS, NODES = 8, 25, 10_000
GRID = ["--param", "width=1..64", "--param", "keep=0.2,0.3,0.4,0.5,0.6", "--budget", "400", "--beyond", "borrow"]
QUERIES = {
    "sql, one world's best": ["sql", "SELECT max(score) FROM nodes WHERE world = 'w3-7'"],
    "sql, a count over JSON": ["sql", "SELECT depth, count(*) FROM nodes WHERE name LIKE '%7' GROUP BY 1 ORDER BY 1"],
    "sql, a mean": ["sql", "SELECT task, avg(score) FROM nodes GROUP BY 1 ORDER BY 1", "--threads", "1"],
    "sql, every node": ["sql", "SELECT world, node, score, name FROM nodes", "--threads", "1"],
    "replay, one policy": ["replay", "halving", "--task", "small"],
    "replay, a grid": ["replay", "halving", "--task", "small", *GRID],
}


def dreamlog(store: object, *args: str) -> tuple[float, float, bytes]:
    """Its wall-clock and CPU seconds, and what it printed."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(["dreamlog", "--store", str(store), "--format", "csv", *args], capture_output=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or b"warning" in done.stderr:
        sys.exit(done.stderr.decode())
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


@contextlib.contextmanager
def workers(store: object, count: int, threads: int = 1) -> Iterator[dict[str, int]]:
    """The URL and process id of each."""
    with contextlib.ExitStack() as stack:
        found = {}
        for core in CORES[:count]:
            command = ["taskset", "-c", str(core), "dreamlog", "worker", "--store", str(store)]
            command += ["--listen", "127.0.0.1:0", "--log-format", "json", "--threads", str(threads)]
            worker = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
            stack.callback(worker.terminate)
            assert worker.stderr
            found[json.loads(worker.stderr.readline())["url"]] = worker.pid
        yield found


def cpu_of(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def make_stores(folder: Path) -> None:
    if not (folder / "lap").exists():
        dreamlog(folder / "lap", "deploy", "--task", "circle-packing")
    if (folder / "history").exists():
        return
    draw = random.Random(1)
    for part, (task, worlds, nodes) in enumerate([("large", WORLDS, NODES)] * IMPORTS + [("small", 200, 111)]):
        with open(folder / "worlds.csv", "w") as csv:
            print("world,node,parent,step,score,status", file=csv)
            for world in range(worlds):
                for node in range(nodes):
                    parent = f"n{max(0, node - 10)}" if node else ""
                    print(f"w{part}-{world},n{node},{parent},{node},{draw.random() * node},ok", file=csv)
        dreamlog(folder / "history", "import", str(folder / "worlds.csv"), "--task", task)
    # Opening a store reads its last commit, which in use is a small one.
    dreamlog(folder / "history", "deploy", "--task", "circle-packing")


def time_dreams(folder: Path) -> None:
    walls: dict[int, list[float]] = {0: [], 1: [], 2: []}
    printed = set()
    for count in [*walls] * TRIES:
        store = folder / "dreaming"
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(folder / "lap", store)
        with workers(store, count) as found:
            wall, cpu, rows = dreamlog(
                store, *DREAM, *(["--cluster", ",".join(found)] if found else ["--threads", "1"])
            )
            theirs = [cpu_of(process) for process in found.values()]
        print(f"dream, {count} workers: {wall:.2f} s; CPU {cpu:.2f} s here and {theirs} s on the workers", flush=True)
        walls[count].append(wall)
        printed.add(rows)
    assert len(printed) == 1, "the dreams differ"
    alone, one, two = map(statistics.median, walls.values())
    print(f"medians: one thread {alone:.2f} s, one worker {one:.2f} s, two {two:.2f} s: {one / two:.2f} times as fast")


def time_queries(folder: Path) -> None:
    store = folder / "history"
    with workers(store, 2) as found:
        ways = [[], ["--cluster", next(iter(found))], ["--cluster", ",".join(found)]]
        print(f"{'median ms':24} {'no cluster':>10} {'one worker':>10} {'two':>10}")
        for name, query in QUERIES.items():
            tries = [[dreamlog(store, *query, *way) for way in ways] for _ in range(TRIES)]
            assert len({rows for each in tries for _, _, rows in each}) == 1, f"{name} differs"
            medians = (statistics.median(wall for wall, _, _ in way) for way in zip(*tries, strict=True))
            print(f"{name:24}", *(f"{1000 * wall:10.0f}" for wall in medians), flush=True)


class Meter:
    """Passes connections on to a port of this machine, and counts."""

    def __init__(self, port: int) -> None:
        self.listener, self.port = socket.create_server(("127.0.0.1", 0)), port
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.seen: list[tuple[bool, int, int]] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            caller, server = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))
            for way in (caller, server, True), (server, caller, False):
                threading.Thread(target=self.copy, args=way, daemon=True).start()

    def copy(self, source: socket.socket, sink: socket.socket, is_call: bool) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                # A request to the store, or a task's plan.
                calls = len(re.findall(rb' HTTP/1\.1\r\n|\{"(?:Episodes|Events)":', data)) if is_call else 0
                self.seen.append((is_call, len(data), calls))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def take(self) -> str:
        seen, self.seen = self.seen, []
        out, back = (sum(size for is_call, size, _ in seen if is_call == way) / 1000 for way in (True, False))
        return f"{sum(calls for _, _, calls in seen)} requests, {out:,.0f} kB out, {back:,.0f} kB back"


def count_traffic(folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as data:
        Path(data, "bench").mkdir()
        keys = {"AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "bench-secret-key"}
        settings = dict(zip(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"], keys.values(), strict=True), HOME=data)
        settings |= {name: "off" for name in ("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE")}
        command = [os.environ["DREAMLOG_TEST_MINIO"], "server", data, "--address", f"127.0.0.1:{port}"]
        with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as minio:
            try:
                os.environ.update(keys, DREAMLOG_CACHE=str(Path(data, "cache")))
                count_on(folder, port)
            finally:
                minio.terminate()


def count_on(folder: Path, port: int) -> None:
    direct, store = f"http://127.0.0.1:{port}", Meter(port)
    user = f"{os.environ['AWS_ACCESS_KEY_ID']}:{os.environ['AWS_SECRET_ACCESS_KEY']}"
    upload = ["curl", "-sf", "--retry", "30", "--retry-all-errors", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", user]
    upload += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    dreams = {"dream": DREAM, "dream-as-on-100-cores": DREAM}
    for name, source in [*((name, "lap") for name in dreams), ("history", "history")]:
        for file in folder.glob(f"{source}/*/*"):
            url = f"{direct}/bench/{name}/{file.relative_to(folder / source)}"
            subprocess.run([*upload, "-T", str(file), url], check=True)
    sizes = [file.stat().st_size for file in folder.glob("history/segments/*")]
    print(f"{IMPORTS * WORLDS * NODES:,} nodes, in {len(sizes)} segments of {sum(sizes) / 1e6:.1f} MB")
    for name, query in {**dreams, **QUERIES}.items():
        location = "s3://bench/" + (name if name in dreams else "history")
        shutil.rmtree(os.environ["DREAMLOG_CACHE"], ignore_errors=True)
        os.environ["AWS_ENDPOINT_URL"] = store.url
        with workers(location, 1, 100 if name == "dream-as-on-100-cores" else 1) as found:
            os.environ["AWS_ENDPOINT_URL"] = direct
            ((url, process),) = found.items()
            wire, _ = Meter(int(url.rsplit(":", 1)[1])), store.take()
            _, cpu, _ = dreamlog(location, *query, "--cluster", wire.url, "--set", "store.cache_mb=0")
            print(f"{name}: CPU {cpu:.2f} s here and {cpu_of(process):.2f} s on the worker")
        print(f"  to the worker: {wire.take()}\n  from it to the store: {store.take()}", flush=True)


def main() -> None:
    parts = {"dream": time_dreams, "queries": time_queries, "traffic": count_traffic}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("DREAMLOG_BENCH_STORES", scratch))
        folder.mkdir(parents=True, exist_ok=True)
        make_stores(folder)
        for part in sys.argv[1:] or ["dream", "queries"]:
            parts[part](folder)


if __name__ == "__main__":
    main()
