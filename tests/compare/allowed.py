# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The checked-in list of differences, and the verdict on a comparison."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from .pairing import Bits, Difference, Surplus

LISTS = Path(__file__).with_name("differences")
TEXT_BYTES = 64
COMMON_KEYS = {"records", "reason", "source"}
OPTIONAL_KEYS = {"steps", "cards"}
KEYS = {"bits": {"fields"}, "surplus": {"driver", "steps"}}


@dataclass(frozen=True)
class Allowance:
    """A difference whose step and record are shell patterns."""

    pattern: Difference

    def covers(self, difference: Difference) -> bool:
        wanted, found = dict(vars(self.pattern)), dict(vars(difference))
        named = [fnmatchcase(found.pop(key), wanted.pop(key)) for key in ("step", "record")]
        return all(named) and wanted == found


def number(value: int | str) -> int:
    """Text stands for one of the card's text fields, padded with zeros."""
    if isinstance(value, str):
        return int.from_bytes(value.encode().ljust(TEXT_BYTES, b"\0"))
    return value


def expand(kind: str, entry: dict[str, Any]) -> Iterator[Allowance]:
    """One allowance for each step, record and field, so that each can go stale by itself."""
    if kind not in KEYS:
        raise ValueError(f"[[{kind}]] is neither [[bits]] nor [[surplus]]")
    required = COMMON_KEYS | KEYS[kind]
    given = {key for key, value in entry.items() if value not in ("", [])}
    if wrong := required - given | entry.keys() - required - OPTIONAL_KEYS:
        raise ValueError(f"[[{kind}]] for {entry.get('records')}: "
                         f"missing or unknown: {', '.join(sorted(wrong))}")
    for step, record in product(entry.get("steps", ["*"]), entry["records"]):
        if kind == "bits":
            for field, mlx4, hermon in entry["fields"]:
                yield Allowance(Bits(step, record, field, number(mlx4), number(hermon)))
        else:
            yield Allowance(Surplus(step, record, entry["driver"]))


def parse(text: str, card: str) -> list[Allowance]:
    return [allowance for kind, entries in tomllib.loads(text).items() for entry in entries
            for allowance in expand(kind, entry) if card in entry.get("cards", [card])]


def load(card: str, work: str) -> list[Allowance]:
    return parse((LISTS / f"{work}.toml").read_text(), card)


def unlisted(found: list[Difference], allowances: list[Allowance]) -> list[Difference]:
    return [difference for difference in found
            if not any(allowance.covers(difference) for allowance in allowances)]


def stale(found: list[Difference], allowances: list[Allowance]) -> list[Difference]:
    return [allowance.pattern for allowance in allowances if not any(map(allowance.covers, found))]
