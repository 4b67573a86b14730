"""Every command of a make-believe simulator: robot.py act|evaluate|judge|train|distil, and what they take."""

import base64
import json
import os
import random
import struct
import sys
import zlib
from pathlib import Path

draw = random.Random(os.environ.get("DREAMLOG_SEED"))


def png(width, height, rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def strip(side):
    """Four frames of noise, which cannot be compressed."""
    return png(4 * side, side, b"".join(b"\0" + draw.randbytes(4 * side) for _ in range(side)))


def act(side, words="Push the cup."):
    model = json.loads(Path(os.environ["DREAMLOG_MODEL"], "model.json").read_text())
    failure = draw.choice(["plan", "execution"]) if draw.random() > model["skill"] else None
    Path("instruction.txt").write_text(words)
    Path("result.json").write_text(json.dumps({"score": 0, "failure": failure} if failure else {"score": 1}))
    Path("execution.png").write_bytes(strip(int(side)))
    if model["plans"]:
        Path("plan.png").write_bytes(strip(int(side)))


def vandal(words):
    """Puts `words` wherever an attempt can, and leaves no plan that is a picture."""
    act(8, words)
    plans = [b"<svg onload=alert(1)>" + words.encode(), png(60_000, 60_000, b""), strip(8)[:30]]
    Path("plan.png").write_bytes(draw.choice(plans))
    Path("result.json").write_text(json.dumps({"score": 0, "failure": words, "private": {"test": "held-out-0.4711"}}))


def evaluate(attempt):
    ends = {file.stem: base64.b64encode(file.read_bytes())[-40:].decode() for file in Path(attempt).glob("*.png")}
    print(json.dumps({**json.loads(Path(attempt, "result.json").read_text()), **ends}))


def judge(attempt):
    print(json.dumps({"success": draw.random() < 0.7, "reason": Path(attempt, "instruction.txt").read_text()}))


def train(skill, note="Trained.", plans=True):
    Path(os.environ["DREAMLOG_OUTPUT"], "model.json").write_text(json.dumps({"skill": float(skill), "plans": plans}))
    print(json.dumps({"note": note, "loss": 0.125, "parent_ms": 6, "policy_ms": 0.5}))


def distil():
    train(0.7, plans=False)


globals()[sys.argv[1]](*sys.argv[2:])
