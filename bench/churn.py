# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One object made and destroyed over and over, with each driver's own provider."""

import sys

from lab import Config, Guest

from .table import Figure

QPS = 10_000
# A title, the case of bench-scale, and how many times it runs in a round
REGIONS = {
    "churn.4k": ("4 KiB", "kib4", 200),
    "churn.2m": ("2 MiB", "kib2048", 50),
    "churn.1g": ("1 GiB", "kib1048576", 1),
}
ROWS = ("churn.qp", *REGIONS)


def run_once(guest: Guest, case: str, count: int) -> tuple[float, float]:
    """Firmware commands and instructions for each object."""
    program = guest.spawn(f"exec bench-scale $HCA_A $HCA_B churn.{case} {count}")
    commands = []
    for pause in "ready", "destroyed":
        program.wait_for(pause, timeout=1800)
        commands.append(guest.counters("a")["commands"])
        program.write(b"\n")
    return (commands[1] - commands[0]) / count, int(program.wait().stdout.split()[-1]) / count


def measure_row(guest: Guest, row: str, rounds: int) -> Figure:
    if row not in REGIONS:
        return Figure("a QP's life: firmware commands", [run_once(guest, "qp", QPS)[0]], 0.5)
    size, case, count = REGIONS[row]
    return Figure(f"register and free {size}: instructions",
                  [run_once(guest, case, count)[1] for _ in range(rounds)], 1.0)


def measure(driver: str, rows: list[str], rounds: int) -> list[Figure]:
    sys.stderr.write(f"bench: {driver}: {' '.join(rows)}\n")
    with Guest(Config(driver=driver, provider="native", count=True)) as guest:
        guest.insmod("bench")
        guest.stop_opensm()
        guest.run("sleep 60")  # until nobody resends a MAD; idle time is skipped
        return [measure_row(guest, row, rounds) for row in rows]
