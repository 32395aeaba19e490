# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Pair the records of two traces, and find where they differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations

from .records import Record

# Records about different ports or table blocks never pair, in whatever order they come.
SUBJECT_FIELDS = ("input_modifier", "port", "attribute_modifier")
# Retries by timer make the number and order of MADs here a matter of timing.
UNORDERED_STEPS = ("ports-up",)
# How many of these it takes depends on which pages happen to be free.
UNCOUNTED_RECORDS = ("MAP_FA", "MAP_ICM_AUX", "MAP_ICM")
# Here nothing but the step itself rings a QP or a CQ.
DOORBELL_STEPS = "kernel.post."
WHOLE_RUN = "whole run"
RUNNING_COUNTS = ("sequence", "consumer_index")
# rdma_cm draws the first four at random, and the order of a chain follows that of timers.
UNREPEATABLE_FIELDS = ("send_psn", "receive_psn", "primary.flow_label", "grh.flow_label", "next",
                       *RUNNING_COUNTS)
# In other steps the stack sends what it likes, and drivers choose their moderation.
ONLY_IN_STEPS = {"RAW SEND": "frames", "RAW LSO": "frames", "MODIFY_CQ moderation": "coalescing"}
PROVIDERS_WQES = ("RC ", "UD ")


@dataclass(frozen=True)
class Bits:
    """A field that differs. A masked field counts as 1 when it is not zero."""

    step: str
    record: str
    field: str
    mlx4: int
    hermon: int

    @property
    def finding(self) -> str:
        return f"{self.field} is {self.mlx4:#x} under mlx4, {self.hermon:#x} under hermon"


@dataclass(frozen=True)
class Surplus:
    """A record that one driver issues more often in a step, or that only it issues."""

    step: str
    record: str
    driver: str

    @property
    def finding(self) -> str:
        return f"more often under {self.driver}"


Difference = Bits | Surplus


def describe(found: list[Difference]) -> str:
    """A line for each finding, with the steps that show it."""
    steps = defaultdict(list)
    for difference in found:
        steps[f"{difference.record}: {difference.finding}"].append(difference.step)
    return "\n".join(f"  {line} ({', '.join(steps[line])})" for line in sorted(steps))


def distance(one: Record, other: Record) -> int:
    return len(one.compared ^ other.compared)


def differing_bits(step: str, mlx4: Record, hermon: Record) -> Iterator[Bits]:
    theirs, ours = dict(mlx4.compared), dict(hermon.compared)
    for field in sorted({name for name, _ in mlx4.compared ^ hermon.compared}):
        yield Bits(step, mlx4.name, field, theirs.get(field, 0), ours.get(field, 0))


def align(few: list[Record], many: list[Record]) -> dict[int, Record]:
    """Give each of the few a place among the many, in order, at the least distance."""
    spare = len(many) - len(few)
    # best[n] is the cheapest way to place the records so far with at most n of the many skipped.
    best: list[tuple[int, tuple[int, ...]]] = [(0, ())] * (spare + 1)
    for index, record in enumerate(few):
        for skipped, (cost, places) in enumerate(best):
            place = index + skipped
            here = cost + distance(record, many[place]), (*places, place)
            best[skipped] = min(here, best[skipped - 1]) if skipped else here
    return dict(zip(best[spare][1], few))


def distinct(trace: list[Record]) -> Iterable[Record]:
    return {(record.name, record.compared): record for record in trace}.values()


def untimed(record: Record) -> Record:
    """Of a doorbell that follows interrupts, only the kind counts: not when, nor how often."""
    by_the_step = record.step.startswith(DOORBELL_STEPS) and record.name != "EQ_DOORBELL"
    if by_the_step or not record.name.endswith("_DOORBELL"):
        return record
    return Record(WHOLE_RUN, record.name, {name: value for name, value in record.fields.items()
                                           if name not in RUNNING_COUNTS})


def by_subject(trace: list[Record]) -> dict[tuple[str, str, tuple[int, ...]], list[Record]]:
    groups = defaultdict(list)
    for record in trace:
        subject = tuple(record.fields[name].raw for name in SUBJECT_FIELDS if name in record.fields)
        groups[record.step, record.name, subject].append(record)
    for (step, name, _), group in groups.items():
        if step in (*UNORDERED_STEPS, WHOLE_RUN) or name in UNCOUNTED_RECORDS:
            group[:] = sorted(distinct(group), key=lambda record: sorted(record.compared))
    return groups


def by_name(trace: list[Record]) -> dict[str, list[Record]]:
    kinds = defaultdict(list)
    for record in distinct(trace):
        kinds[record.name].append(record)
    return kinds


def differences(mlx4: list[Record], hermon: list[Record]) -> list[Difference]:
    """Each distinct difference once.

    A surplus record is still compared, with the nearest of its name in the other
    trace: leave to issue a command more often must not excuse what it holds.
    """
    mlx4, hermon = (list(map(untimed, trace)) for trace in (mlx4, hermon))
    groups = {"mlx4": by_subject(mlx4), "hermon": by_subject(hermon)}
    kinds = {"mlx4": by_name(mlx4), "hermon": by_name(hermon)}
    found: list[Difference] = []
    for key in groups["mlx4"] | groups["hermon"]:
        step, name, _ = key
        fewer, more = sorted(groups, key=lambda driver: len(groups[driver][key]))
        partners = align(groups[fewer][key], groups[more][key])
        for place, record in enumerate(groups[more][key]):
            partner = partners.get(place)
            if partner is None:
                found.append(Surplus(step, name, more))
                partner = min(kinds[fewer][name], key=lambda r: distance(record, r), default=None)
            if partner is not None:
                found += differing_bits(step, **{more: record, fewer: partner})
    return list(dict.fromkeys(found))


def is_repeatable(record: Record) -> bool:
    return (record.step.startswith(ONLY_IN_STEPS.get(record.name, ""))
            and not record.name.startswith(PROVIDERS_WQES))


def kinds_of(trace: list[Record]) -> dict[str, list[Record]]:
    """The first of each distinct record, by name."""
    return by_name([
        Record(record.step, record.name, {name: value for name, value in record.fields.items()
                                          if name not in UNREPEATABLE_FIELDS})
        for record in reversed(trace) if is_repeatable(record)])


def set_differences(mlx4: list[Record], hermon: list[Record]) -> list[Difference]:
    """For work that runs on timers: each record against the nearest in the whole other trace."""
    kinds = {"mlx4": kinds_of(mlx4), "hermon": kinds_of(hermon)}
    found: list[Difference] = []
    for driver, other in permutations(kinds):
        for name, group in sorted(kinds[driver].items()):
            partners = sorted(kinds[other].get(name, []), key=lambda r: sorted(r.compared))
            for record in group:
                if partners:
                    partner = min(partners, key=partial(distance, record))
                    found += differing_bits(record.step, **{driver: record, other: partner})
                else:
                    found.append(Surplus(WHOLE_RUN, name, driver))
    return list(dict.fromkeys(found))
