# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A process's posts and polls: the native provider on hermon, beside the stock one on mlx4."""

import sys
from dataclasses import dataclass
from statistics import median_low

from lab import Config, Guest, LabError

from .table import align, mean_line, verdict

ROW_TARGET = 1.0

ROWS = {
    "user.post.write": "post an RDMA write",
    "user.post.read": "post an RDMA read",
    "user.post.inline": "post an inline send",
    "user.post.ud": "post a UD send",
    "user.post.chain": "post a chain of 16 sends",
    "user.post.receive": "post a receive",
    "user.post.srq": "post an SRQ receive",
    "user.poll.one": "poll 1 receive",
    "user.poll.batch": "poll 16 receives",
    "user.poll.empty": "poll an empty CQ",
    "user.post.calls": "an RDMA write by ibv_wr_*",
}
# The stock provider lacks the first, which stands beside the second and has no target.
STAND_INS = {"user.post.calls": "user.post.write"}


@dataclass(frozen=True)
class Cost:
    instructions: int
    serialising: int  # fences and locked instructions
    registers: int


@dataclass(frozen=True)
class Row:
    name: str
    stock: Cost
    floor: Cost
    native: Cost
    lockless: Cost  # in a thread domain

    @property
    def ratio(self) -> float:
        return self.native.instructions / self.stock.instructions

    @property
    def met(self) -> bool:
        return (self.ratio <= ROW_TARGET and self.native.serialising <= self.stock.serialising
                and self.native.registers <= self.stock.registers)


def count(guest: Guest, row: str, environment: str = "") -> Cost:
    output = guest.run(f"LD_PRELOAD={guest.provider} {environment} "
                       f"bench-user $HCA_A $HCA_B {row.removeprefix('user.')}").stdout
    samples = [Cost(*map(int, line.split())) for line in output.splitlines()]
    usual = median_low(sample.instructions for sample in samples)
    typical = [sample for sample in samples if sample.instructions == usual]
    if 2 * len(typical) <= len(samples):
        raise LabError(f"the count of {row} does not repeat: {samples}")
    return typical[0]


def count_twice(config: Config, rows: list[str], environment: str) -> list[tuple[Cost, Cost]]:
    """Each row as it is, and with the setting."""
    with Guest(config) as guest:
        sys.stderr.write(f"bench: {config.driver}: the {config.provider} provider\n")
        return [(count(guest, row), count(guest, row, environment)) for row in rows]


def measure(rows: list[str]) -> list[Row]:
    stock = count_twice(Config(driver="mlx4", cpus=1), [STAND_INS.get(row, row) for row in rows],
                        "BENCH_FLOOR=1")
    native = count_twice(Config(provider="native", cpus=1), rows, "VERBS_STYLE=lockless")
    return [Row(name, *theirs, *ours) for name, theirs, ours in zip(rows, stock, native)]


def cells(row: Row) -> list[str]:
    costs = row.stock, row.native, row.lockless
    return [ROWS[row.name], f"{row.stock.instructions:,}", f"{row.native.instructions:,}",
            f"{row.ratio:.2f}", f"{row.lockless.instructions:,}", f"{row.floor.instructions:,}",
            "/".join(str(cost.serialising) for cost in costs),
            "/".join(str(cost.registers) for cost in costs),
            "" if row.name in STAND_INS else verdict(row.met)]


def render(rows: list[Row]) -> str:
    heading = ["instructions", "stock", "native", "ratio", "lockless", "floor", "fences",
               "registers", ""]
    lines = [*align([heading, *map(cells, rows)], "<>>>>>>><"), "",
             "fences (with locked instructions) and register accesses: stock/native/lockless",
             "a row's target: none of the three counts is above the stock provider's"]
    ratios = [row.ratio for row in rows if row.name not in STAND_INS]
    return "\n".join(lines + mean_line(ratios))
