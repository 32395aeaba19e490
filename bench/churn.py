# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One object made and destroyed over and over, with each driver's own provider."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lab import Config, Guest, LabError

from .table import Figure

QPS = 10_000
# A title, the case of bench-scale, and how many times it runs in a round
REGIONS = {
    "churn.4k": ("4 KiB", "kib4", 200),
    "churn.2m": ("2 MiB", "kib2048", 50),
    "churn.1g": ("1 GiB", "kib1048576", 1),
}
ROWS = ("churn.qp", *REGIONS)
TRACING = "/sys/kernel/tracing"
# The RDMA core pins a region's pages and maps them for DMA in these, whichever driver asks.
PINNING = ("ib_umem_get", "ib_umem_release")


class Cost(NamedTuple):
    """Of each object"""

    commands: float
    instructions: float
    pinning: float  # the instructions that were spent in PINNING, if it is probed


@contextmanager
def pinning_probed(guest: Guest) -> Iterator[None]:
    probes = [f"{kind}:pinning/{edge}_{name} {name}" for name in PINNING
              for kind, edge in (("p", "enter"), ("r", "leave"))]
    guest.run(f"cd {TRACING} && cat >kprobe_events && echo 1 >events/pinning/enable",
              input="\n".join([*probes, ""]).encode())
    yield
    guest.run(f"cd {TRACING} && echo 0 >events/pinning/enable && : >kprobe_events")


def instructions_inside(trace: str) -> int:
    return sum(int(stamp) * (1 if edge == "leave" else -1)
               for stamp, edge in re.findall(r" (\d+): (enter|leave)_", trace))


def run_once(guest: Guest, case: str, count: int) -> Cost:
    program = guest.spawn(f"exec bench-scale $HCA_A $HCA_B churn.{case} {count}")
    commands = []
    for pause in "ready", "destroyed":
        program.wait_for(pause, timeout=1800)
        commands.append(guest.counters("a")["commands"])
        trace = guest.run(f"cd {TRACING} && cat trace && : >trace").stdout
        program.write(b"\n")
    totals = (commands[1] - commands[0], int(program.wait().stdout.split()[-1]),
              instructions_inside(trace))
    return Cost(*(total / count for total in totals))


def measure_row(guest: Guest, row: str, rounds: int) -> list[Figure]:
    if row not in REGIONS:
        commands = run_once(guest, "qp", QPS).commands
        return [Figure("a QP's life: firmware commands", [commands], 0.5)]
    size, case, count = REGIONS[row]
    whole = [run_once(guest, case, count).instructions for _ in range(rounds)]
    with pinning_probed(guest):
        costs = [run_once(guest, case, count) for _ in range(rounds)]
    if not all(cost.pinning for cost in costs):
        raise LabError(f"{row}: the probes on {' and '.join(PINNING)} saw no call")
    return [Figure(f"register and free {size}: instructions", whole, 1.0),
            Figure("  floor: the core's pinning and mapping", [cost.pinning for cost in costs]),
            Figure("  the rest", [cost.instructions - cost.pinning for cost in costs], 1.0)]


def measure(driver: str, rows: list[str], rounds: int) -> list[Figure]:
    sys.stderr.write(f"bench: {driver}: {' '.join(rows)}\n")
    with Guest(Config(driver=driver, provider="native", count=True)) as guest:
        guest.insmod("bench")
        guest.run(f"echo x86-tsc >{TRACING}/trace_clock")
        guest.stop_opensm()
        guest.run("sleep 60")  # until nobody resends a MAD; idle time is skipped
        return [figure for row in rows for figure in measure_row(guest, row, rounds)]
