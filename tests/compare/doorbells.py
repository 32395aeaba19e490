# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Decode a store to a doorbell page."""

from .layout import LAYOUTS, Fields, Value, split

PAGE_BYTES = 4096
NAMES = {0x14: "SEND_DOORBELL", 0x20: "CQ_DOORBELL",
         **dict.fromkeys(range(0x800, 0x820, 8), "EQ_DOORBELL")}


def decode(bar_offset: int, data: bytes) -> tuple[str, Fields]:
    offset = bar_offset % PAGE_BYTES
    name = NAMES.get(offset, f"{offset:#x}_DOORBELL")
    layout = LAYOUTS.get(name.lower(), [])
    return name, {"store_bytes": Value(len(data))} | split(data, layout, "doorbell")
