# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Two recorded traces, their differences, and the list that should explain those."""

from dataclasses import dataclass

from . import allowed, pairing, records
from .work import DRIVERS, trace_path

# Work on Ethernet also brings up the card, and "rules" also runs an interface.
BUILDS_ON = {"infiniband": [], "ethernet": ["infiniband"], "rules": ["infiniband", "ethernet"]}


@dataclass
class Verdict:
    card: str
    work: str
    mlx4: list[records.Record]
    hermon: list[records.Record]

    def __post_init__(self) -> None:
        self.method = pairing.differences if self.work == "infiniband" else pairing.set_differences
        self.found = self.method(self.mlx4, self.hermon)
        self.own = allowed.load(self.card, self.work)
        self.allowances = self.own + [allowance for work in BUILDS_ON[self.work]
                                      for allowance in allowed.load(self.card, work)]

    def unlisted(self) -> list[pairing.Difference]:
        return allowed.unlisted(self.found, self.allowances)

    def stale(self) -> list[pairing.Difference]:
        return allowed.stale(self.found, self.own)


def compare(card: str, work: str) -> Verdict:
    mlx4, hermon = (records.load(trace_path(card, work, driver)) for driver in DRIVERS)
    return Verdict(card, work, mlx4, hermon)
