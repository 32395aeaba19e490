# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Split raw bytes into the fields that layouts.txt names, losing no bit."""

from dataclasses import dataclass, replace
from pathlib import Path

MASKS = {"", "address", "address?", "number", "number?", "size", "size?"}


@dataclass(frozen=True)
class Field:
    name: str
    first: int  # bits from the start, most significant first
    width: int
    mask: str


@dataclass(frozen=True)
class Value:
    raw: int
    mask: str = ""

    @property
    def compared(self) -> int:
        """What is left of the value once its mask is applied."""
        if not self.mask:
            return self.raw
        return int(self.raw != 0 and not self.mask.endswith("?"))


Layout = list[Field]
Fields = dict[str, Value]


def place(layout: Layout, offset: int, prefix: str = "") -> Layout:
    """The layout as part of a larger one, starting at a byte offset."""
    prefix += "." if prefix else ""
    return [replace(field, name=prefix + field.name, first=field.first + 8 * offset)
            for field in layout]


def parse_field(offset: int, bits: str, name: str, mask: str = "") -> Field:
    if mask not in MASKS:
        raise ValueError(f"field {name} has the unknown mask {mask!r}")
    ends = [int(bit) for bit in bits.split(":")]
    high, low = ends[0], ends[-1]
    return Field(name, 8 * offset + 31 - high % 32, high - low + 1, mask)


def parse_layouts(text: str) -> dict[str, Layout]:
    layouts: dict[str, Layout] = {}
    for line in text.splitlines():
        words = line.partition("#")[0].split()
        if len(words) == 1:
            current = layouts[words[0].strip("[]")] = []
        elif words and words[1].startswith("@"):
            current += place(layouts[words[1][1:]], int(words[0], 16), *words[2:])
        elif words:
            current.append(parse_field(int(words[0], 16), *words[1:]))
    return layouts


LAYOUTS = parse_layouts(Path(__file__).with_name("layouts.txt").read_text())


def split(data: bytes, layout: Layout, rest: str) -> Fields:
    """Every named field, then each dword with other bits set, as REST+OFFSET.

    Bytes missing from the end of the data are zero.
    """
    dwords = max([(len(data) + 3) // 4, *((f.first + f.width + 31) // 32 for f in layout)])
    whole = unnamed = int.from_bytes(data.ljust(4 * dwords, b"\0"))
    fields = {}
    for field in layout:
        shift = 32 * dwords - field.first - field.width
        ones = (1 << field.width) - 1
        fields[field.name] = Value(whole >> shift & ones, field.mask)
        unnamed &= ~(ones << shift)
    left = unnamed.to_bytes(4 * dwords)
    for offset in range(0, len(left.rstrip(b"\0")), 4):
        if dword := int.from_bytes(left[offset:offset + 4]):
            fields[f"{rest}+{offset:#04x}"] = Value(dword)
    return fields
