"""Prints circles in the unit square."""

import json
import math

COUNT = 26


# EVOLVE-BLOCK-START
def pack() -> "list[tuple[float, float, float]]":
    """Each circle's x, y and radius."""
    side = math.isqrt(COUNT - 1) + 1
    radius = 1 / (2 * side)
    return [((2 * (at % side) + 1) * radius, (2 * (at // side) + 1) * radius, radius) for at in range(COUNT)]


# EVOLVE-BLOCK-END

print(json.dumps({"circles": [[float(number) for number in circle] for circle in pack()]}))
