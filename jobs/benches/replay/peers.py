"""Prints the episodes a CPU-second of the Python replay engines, as JSON: peers.py WORLDS.csv WORKERS

Each gets the cheapest policy that reveals every node, so that no real policy would replay faster on it.
"""

import asyncio
import csv
import json
import sys
import time
from collections import defaultdict

from dreamrsi.discovery import DiscoveryTree as TheirTree
from dreamrsi.models.policy import PolicyDecision
from dreamrsi.replay import ReplayWorld, StrictReplay
from open_dream_rsi.core import policygen
from open_dream_rsi.core.tree import DiscoveryTree as OpenTree

SECONDS = 2


def rate(episode, worlds):
    started, episodes = time.process_time(), 0
    while time.process_time() - started < SECONDS:
        episode(worlds[episodes % len(worlds)])
        episodes += 1
    return episodes / (time.process_time() - started)


def dreamrsi(worlds, workers):
    depth = (len(worlds[0]) - 1) // workers

    class Refine:
        def decide(self, view):
            leaves = [node.id for node in view.frontier if 0 < node.depth < depth]
            roots = [node.id for node in view.frontier if node.depth == 0 and node.children_count < workers]
            return PolicyDecision(expand=(roots + leaves)[:workers])

    def world(rows):
        tree = TheirTree()
        tree.create_root(node_id=rows[0]["node"])
        for row in rows[1:]:
            tree.add_node(row["parent"], node_id=row["node"], score=float(row["score"]) if row["score"] else None)
        tree.commit()
        return ReplayWorld(tree)

    engine, loop = StrictReplay(max_parallelism=workers), asyncio.new_event_loop()

    def episode(world):
        trajectory = loop.run_until_complete(engine.replay(world, Refine()))
        assert len(trajectory.revealed_node_ids) >= workers * depth

    return rate(episode, [world(rows) for rows in worlds])


def open_dream_rsi(worlds):
    def world(rows):
        tree = OpenTree()
        for row in rows:
            tree.add_node(row["node"], "", None, float(row["score"] or 0), row["parent"] or None)
        return policygen.rollout_world_payload(tree), [row["parent"] for row in rows[1:]]

    def episode(world):
        payload, picks = world
        rewards, _, invalid, error = policygen._simulate_step_rewards(payload, lambda _, step: picks[step])
        assert (len(rewards), invalid, error) == (len(picks), 0, None)

    return rate(episode, [world(rows) for rows in worlds])


def main(path, workers):
    by_world = defaultdict(list)
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            by_world[row["world"]].append(row)
    worlds = list(by_world.values())[:8]
    print(json.dumps({"dreamrsi": dreamrsi(worlds, workers), "open-dream-rsi": open_dream_rsi(worlds)}))


main(sys.argv[1], int(sys.argv[2]))
