# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Read the model's trace into decoded records."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from . import commands, doorbells, wqes
from .layout import LAYOUTS, Fields, split


@dataclass(frozen=True)
class Record:
    step: str
    name: str
    fields: Fields

    @cached_property
    def compared(self) -> frozenset[tuple[str, int]]:
        """The fields that are not zero once masked."""
        return frozenset((name, value.compared) for name, value in self.fields.items()
                         if value.compared)

    def __str__(self) -> str:
        shown = [f"    {name} {value.raw:#x}" + (f" ({value.mask})" if value.mask else "")
                 for name, value in self.fields.items() if value.raw]
        return "\n".join([f"  {self.name}", *shown])


def posted(line: dict[str, Any]) -> commands.Posted:
    return commands.Posted(
        opcode=line["opcode"], opcode_modifier=line["op_mod"], input_modifier=line["in_mod"],
        input=line["in_param"], output=line["out_param"], by_event=bool(line["event"]),
        status=line["status"], mailbox=bytes.fromhex(line["in"]) if "in" in line else None)


def service(line: dict[str, Any]) -> str:
    transport = line["transport"]
    return "RAW" if line.get("raw") else wqes.TRANSPORTS.get(transport, str(transport))


def decode(line: dict[str, Any]) -> tuple[str, Fields] | None:
    data = bytes.fromhex(line.get("data", ""))
    match line["kind"]:
        case "command":
            return commands.decode(posted(line))
        case "mpt":
            # Edited in place: it pairs with the command that would hand over the same entry.
            return "SW2HW_MPT", split(data, LAYOUTS["mpt"], "mailbox")
        case "send":
            return wqes.decode_send(service(line), data, bool(line.get("ethernet")))
        case "recv":
            return wqes.decode_receive(service(line), data, bool(line["srq"]))
        case "write":
            return doorbells.decode(line["offset"], line["value"].to_bytes(line["size"]))
    return None


def read(lines: Iterable[str]) -> list[Record]:
    """Each record belongs to the step that the last mark before it names."""
    step = "start"
    records = []
    for number, text in enumerate(lines, start=1):
        try:
            line = json.loads(text)
            if line["kind"] == "mark":
                step = line["text"]
            elif decoded := decode(line):
                records.append(Record(step, *decoded))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"line {number} is not a trace record: {error!r}") from error
    return records


def load(trace: Path) -> list[Record]:
    with trace.open() as lines:
        return read(lines)
