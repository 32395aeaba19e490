# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Whether the cost of an object stays flat from 1,000 to 10,000 of them."""

from collections.abc import Iterator
from statistics import median

from lab import Guest

from .memory import kernel_bytes
from .table import Figure

OBJECTS = {"scale.qp": "QPs", "scale.srq": "SRQs", "scale.mr": "regions"}
FEW, MANY = 1_000, 10_000
MOST_ROUNDS = 2  # each is long, and a mean over thousands of objects already
GROWTH_TARGET = 1.2
KEPT_PERCENT_TARGET = 5
MEMORY_NOISE_BYTES = 256 * 1024


def run_once(guest: Guest, kind: str, count: int) -> tuple[float, float, int]:
    """Instructions and bytes for each object, and the bytes that stay after the last."""
    program = guest.spawn(f"exec bench-scale $HCA_A $HCA_B {kind} {count}")
    memory = []
    for pause in "ready", "created", "destroyed":
        program.wait_for(pause, timeout=900)
        memory.append(kernel_bytes(guest))
        program.write(b"\n")
    instructions = int(program.wait().stdout.split()[-1])
    ready, created, destroyed = memory
    return instructions / count, (created - ready) / count, destroyed - ready


def growth(title: str, few: list[float], many: list[float], noise: float) -> Iterator[Figure]:
    yield Figure(f"{title} each at {FEW:,}", few, noise=noise / FEW)
    yield Figure(f"{title} each at {MANY:,}", many, noise=noise / MANY)
    yield Figure(f"{title}, growth", [median(many) / median(few)], own_target=GROWTH_TARGET)


def measure(guest: Guest, kind: str, rounds: int) -> list[Figure]:
    name = OBJECTS[kind]
    few, many = ([list(column) for column in
                  zip(*(run_once(guest, kind, count) for _ in range(rounds)))]
                 for count in (FEW, MANY))
    # Summed, not a median: what a driver keeps for good, it takes in the first round.
    kept = 100 * max(0, sum(few[2] + many[2])) / (max(many[1]) * MANY)
    return [*growth(f"{name}: instructions", few[0], many[0], 0),
            *growth(f"{name}: bytes", few[1], many[1], MEMORY_NOISE_BYTES),
            Figure(f"{name}: % of memory kept after", [kept], own_target=KEPT_PERCENT_TARGET)]
